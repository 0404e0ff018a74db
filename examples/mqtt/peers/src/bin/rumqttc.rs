//! A JSON-lines adapter for the rumqttc client: `rumqttc HOST PORT`.

use std::collections::HashMap;
use std::error::Error;
use std::time::Duration;

use rumqttc::{AsyncClient, ClientError, Event, EventLoop, LastWill, MqttOptions, Outgoing, Packet, qos};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::task::JoinHandle;

/// How long a connection that has just been closed may take to notice.
const CLOSING: Duration = Duration::from_millis(500);

#[derive(Deserialize)]
#[serde(tag = "event", content = "fields", rename_all = "lowercase")]
enum Stimulus {
    Connect(Connect),
    Subscribe { conn: u32, filter: String, qos: u8 },
    Unsubscribe { conn: u32, filter: String },
    Publish { conn: u32, topic: String, payload: String, qos: u8, retain: bool },
    Disconnect { conn: u32 },
}

#[derive(Deserialize)]
struct Connect {
    conn: u32,
    client: String,
    clean: bool,
    keep_alive: u64,
    will: bool,
    will_topic: Option<String>,
    will_payload: Option<String>,
    will_qos: Option<u8>,
    will_retain: Option<bool>,
}

struct Adapter {
    host: String,
    port: u16,
    connections: HashMap<u32, AsyncClient>,
    /// By client id. The task hands back its event loop, which holds the session, when its connection ends.
    sessions: HashMap<String, (u32, JoinHandle<EventLoop>)>,
}

fn emit(event: &str, fields: Value) {
    println!("{}", json!({ "event": event, "fields": fields }));
}

async fn serve(conn: u32, mut events: EventLoop) -> EventLoop {
    loop {
        match events.poll().await {
            Ok(Event::Incoming(Packet::ConnAck(ack))) => {
                emit("connected", json!({ "conn": conn, "session_present": ack.session_present }));
            }
            Ok(Event::Incoming(Packet::Publish(message))) => emit(
                "message",
                json!({
                    "conn": conn,
                    "topic": message.topic,
                    "payload": String::from_utf8_lossy(&message.payload),
                    "qos": message.qos as u8,
                    "retain": message.retain,
                }),
            ),
            Ok(Event::Outgoing(Outgoing::Disconnect)) => break events.clean(),
            Ok(_) => {}
            Err(error) => break eprintln!("connection {conn}: {error}"),
        }
    }
    events
}

impl Adapter {
    /// A session whose connection is still open stays with that connection.
    async fn take_session(&mut self, client: &str) -> Option<(AsyncClient, EventLoop)> {
        let (conn, task) = self.sessions.remove(client)?;
        let events = tokio::time::timeout(CLOSING, task).await.ok()?.ok()?;
        Some((self.connections.remove(&conn)?, events))
    }

    async fn connect(&mut self, request: Connect) -> Result<(), Box<dyn Error>> {
        let mut options = MqttOptions::new(&request.client, &self.host, self.port);
        if request.client.is_empty() && !request.clean {
            return Err("rumqttc refuses a lasting session without a client id".into());
        }
        options.set_clean_session(request.clean).set_keep_alive(Duration::from_secs(request.keep_alive));
        if request.will {
            options.set_last_will(LastWill::new(
                request.will_topic.unwrap_or_default(),
                request.will_payload.unwrap_or_default(),
                qos(request.will_qos.unwrap_or(0))?,
                request.will_retain.unwrap_or(false),
            ));
        }
        let resumed = if request.clean { None } else { self.take_session(&request.client).await };
        let (client, mut events) = resumed.unwrap_or_else(|| AsyncClient::new(options.clone(), 100));
        events.mqtt_options = options;
        self.connections.insert(request.conn, client);
        let task = tokio::spawn(serve(request.conn, events));
        if request.clean {
            self.sessions.remove(&request.client);
        } else {
            self.sessions.insert(request.client, (request.conn, task));
        }
        Ok(())
    }

    async fn obey(&mut self, line: &str) -> Result<(), Box<dyn Error>> {
        let client = |conn| self.connections.get(&conn).ok_or("no such connection");
        match serde_json::from_str(line)? {
            Stimulus::Connect(request) => self.connect(request).await?,
            Stimulus::Subscribe { conn, filter, qos: level } => {
                client(conn)?.subscribe(filter, qos(level)?).await?
            }
            Stimulus::Unsubscribe { conn, filter } => client(conn)?.unsubscribe(filter).await?,
            Stimulus::Publish { conn, topic, payload, qos: level, retain } => {
                client(conn)?.publish(topic, qos(level)?, retain, payload).await?;
            }
            Stimulus::Disconnect { conn } => client(conn)?.disconnect().await?,
        }
        Ok(())
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [host, port] = &arguments[..] else { return Err("usage: rumqttc HOST PORT".into()) };
    let mut adapter = Adapter {
        host: host.clone(),
        port: port.parse()?,
        connections: HashMap::new(),
        sessions: HashMap::new(),
    };
    println!("{}", json!({ "control": "ready" }));
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    while let Some(line) = lines.next_line().await? {
        match adapter.obey(&line).await {
            Ok(()) => {}
            // The connection has ended, as the relay has seen.
            Err(error) if error.is::<ClientError>() => eprintln!("{error}"),
            Err(reason) => println!("{}", json!({ "control": "unsupported", "reason": reason.to_string() })),
        }
    }
    Ok(())
}
