//! Damaged input causes no panic and no hang, and loses no bytes.

use fastrand::Rng;
use iopkit_wire::{Side, Transport};

use crate::support::{address, bytes, protocol};

fn damaged(random: &mut Rng, original: &[u8]) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..random.usize(1..6).min(bytes.len()) {
        let index = random.usize(..bytes.len());
        match random.u8(..8) {
            0 => drop(bytes.remove(index)),
            1 => bytes.insert(index, *random.choice(b"\r\n\"<>;: \xC3\xFF").unwrap()),
            2..5 => bytes[index] ^= 1 << random.u8(..8),
            _ => bytes[index] = random.u8(..),
        }
    }
    bytes
}

#[test]
fn decoders_hand_back_every_byte() {
    let mut random = Rng::with_seed(7);
    let samples = [
        (protocol("mqtt"), bytes("mqtt", "CONNECT{client: c, will: true, will_topic: t, username: u}")),
        (protocol("mqtt"), bytes("mqtt", "SUBSCRIBE{id: 1, filters: [a, b], qos: [0, 1]}")),
        (protocol("coap"), bytes("coap", "CON{code: 2, token: ab, path: \"/a?b\", size1: 300, payload: x}")),
        (protocol("sip"), bytes("sip", "INVITE{call: c, branch: b, from_tag: f, contact: true, body: x}")),
        (crate::lines::mail(), b"MAIL FROM:<a> SIZE=12\r\nDATA\r\n".to_vec()),
    ];
    for (protocol, sample) in &samples {
        for transport in [Transport::Tcp, Transport::Udp].repeat(500) {
            let input = damaged(&mut random, sample);
            let (mut connection, mut output) = (protocol.connection(transport, 1), Vec::new());
            connection.feed(Side::Client, &input, |raw, _| output.extend_from_slice(raw)).unwrap();
            output.extend(connection.take_unread(Side::Client));
            assert_eq!(output, input);
            let unchanged = connection.reroute(&input, &[(address(1000), address(1000))]);
            assert_eq!(unchanged, None);
        }
    }
}
