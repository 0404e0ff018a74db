use std::time::Duration;

use fastrand::Rng;
use iopkit_capture::{Omission, SessionEvent};
use iopkit_wire::Side;

use crate::support::{
    RAW_IP, conversation, decode_capture, encode_message, format_events, pcap, pcap_every, protocol, tcp,
};

const PORTS: [u16; 2] = [40000, 7000];

/// A CONNECT and twenty numbered publications with their acknowledgements, cut up at random.
pub fn random_session(random: &mut Rng) -> Vec<Vec<u8>> {
    let mut turns =
        vec![(0, encode_message("mqtt", "CONNECT{client: c}")), (1, encode_message("mqtt", "CONNACK"))];
    for id in 1..=20 {
        let payload = "x".repeat(random.usize(1..200));
        turns.push((
            0,
            encode_message("mqtt", &format!("PUBLISH{{topic: t, qos: 1, id: {id}, payload: {payload}}}")),
        ));
        turns.push((1, encode_message("mqtt", &format!("PUBACK{{id: {id}}}"))));
    }
    let pieces = turns.iter().flat_map(|(end, bytes)| {
        bytes.chunks(random.usize(1..150)).map(|piece| (*end, piece)).collect::<Vec<_>>()
    });
    // Sequence numbers wrap round in the middle.
    conversation(PORTS, u32::MAX - 500, &pieces.collect::<Vec<_>>())
}

fn messages(frames: &[Vec<u8>]) -> Vec<(Side, String)> {
    let (events, _) = decode_capture(&protocol("mqtt"), &[], &pcap(frames));
    let messages = events.into_iter().filter_map(|event| match event {
        SessionEvent::Message { sender, message, .. } => Some((sender, message.to_string())),
        _ => None,
    });
    messages.collect()
}

#[test]
fn repeated_and_reordered_segments_change_nothing() {
    for seed in 0..100 {
        let mut random = Rng::with_seed(seed);
        let mut frames = random_session(&mut random);
        let expected = messages(&frames);
        assert_eq!(expected.len(), 45);
        for _ in 0..30 {
            let index = random.usize(2..frames.len() - 4);
            if random.bool() {
                frames.swap(index, index + random.usize(1..4));
            } else {
                frames.insert(index + random.usize(..4), frames[index].clone());
            }
        }
        assert_eq!(messages(&frames), expected, "seed {seed}");
    }
}

#[test]
fn missing_frames_are_a_gap_and_invent_no_message() {
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let mut frames = random_session(&mut random);
        let whole = messages(&frames);
        for _ in 0..random.usize(1..4) {
            frames.remove(random.usize(2..frames.len() - 2));
        }
        let mut rest = whole.iter();
        assert!(
            messages(&frames).iter().all(|message| rest.any(|original| original == message)),
            "seed {seed}"
        );
        assert!(
            decode_capture(&protocol("mqtt"), &[], &pcap(&frames)).1.omissions.contains_key(&Omission::Gap),
            "seed {seed}"
        );
    }
}

#[test]
fn every_suffix_finds_the_sides_and_invents_no_message() {
    let frames = random_session(&mut Rng::with_seed(1));
    let whole = messages(&frames);
    for start in 0..frames.len() {
        assert!(
            messages(&frames[start..]).iter().all(|message| whole.contains(message)),
            "from frame {start}"
        );
    }
    assert!(messages(&frames[frames.len() / 2..]).len() > 10);
}

#[test]
fn a_message_that_only_one_side_sends_corrects_a_wrong_guess() {
    let publish = encode_message("mqtt", "PUBLISH{topic: t}");
    let frames = conversation([9000, 40000], 0, &[(0, &publish), (0, &encode_message("mqtt", "PINGREQ"))]);
    assert_eq!(
        format_events(&decode_capture(&protocol("mqtt"), &[], &pcap(&frames[2..4])).0),
        "1<PUBLISH 2>PINGREQ"
    );
}

#[test]
fn reused_ports_make_a_new_session() {
    let connect = encode_message("mqtt", "CONNECT{client: c}");
    let [first, second] = [0, 5000].map(|number| conversation(PORTS, number, &[(0, &connect)]));
    let frames = [&first[..3], &second].concat();
    assert_eq!(
        format_events(&decode_capture(&protocol("mqtt"), &[], &pcap(&frames)).0),
        "1>open 1>CONNECT 2>open 2>CONNECT 2>close 2<close"
    );
}

#[test]
fn a_stalled_network_is_told_from_a_slow_party() {
    let connect = encode_message("mqtt", "CONNECT{client: c}");
    let delayed_since = |frames: &[Vec<u8>]| {
        let (events, _) =
            decode_capture(&protocol("mqtt"), &[], &pcap_every(Duration::from_secs(1), RAW_IP, frames));
        let Some(SessionEvent::End { delayed_since, .. }) = events.last() else { panic!("no session") };
        *delayed_since
    };
    let opening = &conversation(PORTS, 0, &[(0, &connect)])[..3];
    let receipt = [tcp([PORTS[1], PORTS[0]], 1, Some(1 + connect.len() as u32), "", &[])];
    assert_eq!(delayed_since(&[opening, &receipt].concat()), None);
    assert_eq!(delayed_since(&[opening, &opening[2..], &receipt].concat()), Some(Duration::from_secs(2)));
    assert_eq!(delayed_since(opening), Some(Duration::from_secs(2)));
}

#[test]
fn a_syn_that_follows_the_reset_of_a_half_open_connection_opens_a_new_one() {
    let (connect, connack) =
        (encode_message("mqtt", "CONNECT{client: c}"), encode_message("mqtt", "CONNACK"));
    let connection = conversation(PORTS, 5000, &[(0, &connect), (1, &connack)]);
    for old_number in [100, 9000] {
        let old_acknowledgement = tcp([PORTS[1], PORTS[0]], 300, Some(old_number), "", &[]);
        let prefix = [connection[0].clone(), old_acknowledgement, tcp(PORTS, old_number, None, "R", &[])];
        let (events, summary) =
            decode_capture(&protocol("mqtt"), &[PORTS[1]], &pcap(&[&prefix[..], &connection].concat()));
        assert_eq!(format_events(&events), "1>open 1>CONNECT 1<CONNACK 1>close 1<close");
        assert_eq!(summary.omissions, [].into());
    }
}
