//! The evidence that a flow needs before it is decoded.

use iopkit_capture::Omission;

use crate::support::{decode_capture, encode_message, find_omission, format_events, pcap, protocol, udp};

/// Each datagram is sent by the client if its flag is set.
fn build_flow(client: u16, server: u16, datagrams: &[(bool, Vec<u8>)]) -> Vec<Vec<u8>> {
    let build_frame = |(is_from_client, bytes): &(bool, Vec<u8>)| {
        if *is_from_client { udp(client, server, bytes) } else { udp(server, client, bytes) }
    };
    datagrams.iter().map(build_frame).collect()
}

fn decode_coap(frames: &[Vec<u8>], ports: &[u16]) -> String {
    format_events(&decode_capture(&protocol("coap"), ports, &pcap(frames)).0)
}

#[test]
fn quic_is_not_confirmed_as_coap_on_any_port() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut frames = Vec::new();
    for client in 40000..40020 {
        // The worst case: each connection ID starts with an assigned response code.
        let ids = [0, 1].map(|_| [&[0x45][..], &random.u64(..).to_be_bytes()].concat());
        let datagrams: Vec<_> = (0..600)
            .map(|index| {
                let mut bytes = [&[0x40 | random.u8(..64)][..], &ids[index % 2]].concat();
                bytes.extend((0..random.usize(20..60)).map(|_| random.u8(..)));
                (index % 2 == 0, bytes)
            })
            .collect();
        frames.extend(build_flow(client, 443, &datagrams));
    }
    assert_eq!(decode_coap(&frames, &[]), "");
    // On a known port, a first datagram that is a valid message by chance is decoded, but it confirms nothing.
    let (events, summary) = decode_capture(&protocol("coap"), &[443], &pcap(&frames));
    assert_eq!(format_events(&events), "1<ACK");
    assert_eq!(find_omission(&summary, Omission::UnrecognisedPayload).1, frames.len() as u64 - 1);
}

#[test]
fn a_flawed_datagram_is_decoded_once_a_reply_confirms_the_protocol() {
    let flawed = (true, b"\x40\x01\x00\x07\xFF".to_vec());
    let reset = (false, encode_message("coap", "RST{id: 7}"));
    let unconfirmed = build_flow(40000, 7000, std::slice::from_ref(&flawed));
    let (events, summary) = decode_capture(&protocol("coap"), &[7000], &pcap(&unconfirmed));
    assert_eq!((events, find_omission(&summary, Omission::UnrecognisedPayload)), (vec![], (1, 1)));

    let confirmed = build_flow(40000, 7000, &[flawed, reset]);
    assert_eq!(decode_coap(&confirmed, &[]), "1>CON 1<RST");
    assert_eq!(
        decode_coap(&[&confirmed[..], &[udp(40001, 7000, b"\x40\x01\0\x08\xFF")]].concat(), &[7000]),
        "1>CON 1<RST 2>CON"
    );
}

#[test]
fn one_valid_datagram_on_a_known_port_does_not_confirm_the_next() {
    let datagrams =
        [(true, encode_message("coap", "NON{code: 205, id: 1}")), (true, b"\x7F\xEEother".to_vec())];
    let (events, summary) =
        decode_capture(&protocol("coap"), &[7000], &pcap(&build_flow(40000, 7000, &datagrams)));
    assert_eq!(format_events(&events), "1<NON");
    assert_eq!(find_omission(&summary, Omission::UnrecognisedPayload), (2, 1));
}

#[test]
fn two_valid_datagrams_confirm_any_port_unless_they_share_a_message_id() {
    let decode_pair = |second_id| {
        let texts =
            ["NON{code: 205, id: 1, payload: a}".into(), format!("NON{{code: 205, id: {second_id}}}")];
        decode_coap(&build_flow(40000, 7000, &texts.map(|text| (false, encode_message("coap", &text)))), &[])
    };
    assert_eq!(decode_pair(2), "1<NON 1<NON");
    assert_eq!(decode_pair(1), "");
}
