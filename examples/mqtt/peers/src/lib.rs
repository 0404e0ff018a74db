//! What the example brokers share.

use std::error::Error;

use serde_json::json;

/// Runs rumqttd for MQTT 3.1.1 on `address`, for ever.
pub fn run_rumqttd(address: &str) -> Result<(), Box<dyn Error>> {
    let config = serde_json::from_value(json!({
        "id": 0,
        "router": {
            "max_connections": 100,
            "max_outgoing_packet_count": 200,
            "max_segment_size": 1 << 20,
            "max_segment_count": 10,
        },
        "v4": { "1": {
            "name": "v4",
            "listen": address,
            "next_connection_delay_ms": 0,
            "connections": {
                "connection_timeout_ms": 60_000,
                "max_payload_size": 1 << 20,
                "max_inflight_count": 100,
                "dynamic_filters": true,
            },
        }},
    }))?;
    Ok(rumqttd::Broker::new(config).start()?)
}
