use std::time::Duration;

use iopkit_capture::{FileDamage, Omission};

use crate::support::{RAW_IP, conversation, decode_capture, encode_message, pcap, pcap_every, protocol};

#[test]
fn a_record_past_the_limit_breaks_the_file_off() {
    let (_, summary) =
        decode_capture(&protocol("mqtt"), &[], &pcap(&[vec![0; 1 << 20], vec![0; (2 << 20) + 1]]));
    assert_eq!(summary.end.frame, 1);
    assert_eq!(summary.damage, Some(FileDamage::IncompleteRecord));
}

#[test]
fn too_much_data_behind_a_hole_makes_it_a_gap() {
    let connect = encode_message("mqtt", "CONNECT{client: c}");
    let publish = encode_message("mqtt", &format!("PUBLISH{{topic: t, payload: {}}}", "a".repeat(60_000)));
    let is_given_up = |segments: usize| {
        let sent = [vec![(0, &connect[..])], vec![(0, &publish[..]); segments]].concat();
        let mut frames = conversation([40_000, 1883], 1, &sent);
        // The first PUBLISH comes last.
        let first = frames.iter().position(|frame| frame.len() > 60_000).unwrap();
        frames[first..first + segments].rotate_left(1);
        let (_, summary) =
            decode_capture(&protocol("mqtt"), &[], &pcap_every(Duration::from_micros(1), RAW_IP, &frames));
        summary.omissions.contains_key(&Omission::Gap)
    };
    assert_eq!([270, 290].map(is_given_up), [false, true]);
}
