use std::net::SocketAddr;

use iopkit_ir::Message;
use iopkit_wire::{Addresses, Connection, Protocol, Side};

pub fn message(text: &str) -> Message {
    text.parse().unwrap()
}

pub fn protocol(codec: &str) -> Protocol {
    Protocol::from_settings(&Message::new("protocol").with("codec", codec)).unwrap()
}

pub fn address(port: u16) -> SocketAddr {
    SocketAddr::from(([127, 0, 0, 1], port))
}

pub fn connection(protocol: &Protocol) -> Connection {
    protocol.connection(protocol.transport(), 1)
}

pub fn decode(connection: &mut Connection, from: Side, bytes: &[u8]) -> Vec<Message> {
    let mut messages = Vec::new();
    connection.feed(from, bytes, |_, message| messages.extend(message)).unwrap();
    messages
}

/// The client is on port 1000 and the server on port 2000.
pub fn encode(connection: &mut Connection, from: Side, text: &str) -> Vec<u8> {
    let (local, peer) = if from == Side::Client { (1000, 2000) } else { (2000, 1000) };
    connection.encode(from, &message(text), Addresses { local: address(local), peer: address(peer) }).unwrap()
}

pub fn bytes(codec: &str, text: &str) -> Vec<u8> {
    encode(&mut connection(&protocol(codec)), Side::Client, text)
}

#[track_caller]
pub fn assert_holds(found: &Message, text: &str) {
    let expected = message(text);
    assert_eq!(found.name(), expected.name(), "{found}");
    for (field, value) in &expected.fields {
        assert_eq!(found.get(field), value, "`{field}` of {found}");
    }
}

#[track_caller]
pub fn assert_round_trip(codec: &str, text: &str) {
    let decoded = decode(&mut connection(&protocol(codec)), Side::Client, &bytes(codec, text));
    assert_eq!(decoded.len(), 1, "{text}");
    assert_holds(&decoded[0], text);
}
