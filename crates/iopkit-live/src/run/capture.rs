//! The traffic of a run as a pcapng file.

use std::net::SocketAddr;
use std::time::Duration;

use iopkit_wire::{Recorder, Side, Transport};

use super::environment::TestEnvironment;
use crate::relay::{Content, RelayMessage};

const FIRST_CLIENT_PORT: u16 = 49152;

/// Writes `packets`, each with its time since the Unix epoch, as their senders put them on the wire. Each party
/// gets an address of its own, and servers get the protocol's usual port.
pub(super) fn write_capture<'a>(
    environment: &TestEnvironment,
    packets: impl Iterator<Item = (Duration, &'a RelayMessage)>,
) -> std::io::Result<Vec<u8>> {
    let server_port = environment.protocol.as_ref().and_then(|protocol| protocol.ports().first().copied());
    let mut recorder = Recorder::new(Vec::new())?;
    for (time, packet) in packets {
        let [from, to] = [packet.from, packet.from.other()].map(|side| {
            let port = match side {
                Side::Client => FIRST_CLIENT_PORT + packet.connection.0.rem_euclid(1 << 14) as u16,
                Side::Server => server_port.unwrap_or(1024),
            };
            SocketAddr::from((
                [127, 0, 1, (environment.get_endpoint(packet.link, side).party.0 + 1) as u8],
                port,
            ))
        });
        match (&packet.content, environment.transport()) {
            (Content::Open, _) => recorder.open(time, from, to),
            (Content::Bytes(bytes), Transport::Tcp) => recorder.stream(time, from, to, bytes),
            (Content::Bytes(bytes), Transport::Udp) => recorder.datagram(time, from, to, bytes),
            (Content::Close, _) => recorder.close(time, from, to),
        }?;
    }
    Ok(recorder.finish())
}
