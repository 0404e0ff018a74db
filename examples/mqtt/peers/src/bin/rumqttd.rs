//! The rumqttd broker: `rumqttd HOST:PORT`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    iopkit_mqtt_peers::run_rumqttd(&std::env::args().nth(1).ok_or("usage: rumqttd HOST:PORT")?)
}
