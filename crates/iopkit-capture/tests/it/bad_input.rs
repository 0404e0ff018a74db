//! A damaged capture causes no panic and no hang, and its sessions stay well-formed.

use fastrand::Rng;
use iopkit_capture::SessionEvent;

use crate::support::{pcap, protocol, try_decode_capture};

fn corrupt_file(random: &mut Rng, original: &[u8]) -> Vec<u8> {
    let mut file = original.to_vec();
    for _ in 0..random.usize(1..6) {
        let index = random.usize(..file.len());
        let replacement = match random.u8(..8) {
            0 => vec![],
            1 => vec![random.u8(..), file[index]],
            2..5 => vec![file[index] ^ 1 << random.u8(..8)],
            _ => vec![random.u8(..)],
        };
        file.splice(index..=index, replacement);
    }
    file
}

#[test]
fn every_session_of_a_damaged_capture_begins_before_its_events_and_ends() {
    let mut random = Rng::with_seed(8);
    let files = [
        ("mqtt", pcap(&crate::tcp::random_session(&mut random)[..40])),
        ("mqtt", crate::frames::recording()),
        ("coap", crate::frames::recording()),
        ("sip", pcap(&crate::sessions::proxied_call())),
    ];
    for (codec, file) in &files {
        for _ in 0..150 {
            let decoded = try_decode_capture(&protocol(codec), &[], &corrupt_file(&mut random, file));
            let mut open = Vec::new();
            for event in decoded.into_iter().flat_map(|(events, _)| events) {
                match event {
                    SessionEvent::Begin(session) => open.push(session.connection),
                    SessionEvent::Message { connection, .. } | SessionEvent::Gap { connection } => {
                        assert!(open.contains(&connection))
                    }
                    SessionEvent::Forward { upstream, downstream } => {
                        assert!(open.contains(&upstream) && open.contains(&downstream))
                    }
                    SessionEvent::End { connection, .. } => {
                        open.remove(open.iter().position(|open| *open == connection).unwrap());
                    }
                }
            }
            assert_eq!(open, []);
        }
    }
}
