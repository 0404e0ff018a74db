use iopkit_capture::SessionEvent;

use crate::support::{decode_capture, encode_message, format_events, pcap, protocol, udp};

/// Each step is its two ports and a message.
pub fn frames(codec: &str, steps: &[(u16, u16, String)]) -> Vec<Vec<u8>> {
    steps.iter().map(|(from, to, text)| udp(*from, *to, &encode_message(codec, text))).collect()
}

fn sip(from: u16, to: u16, what: &str, rest: &str) -> (u16, u16, String) {
    let start = what
        .parse::<u16>()
        .map_or(format!("{what}{{conn: 1"), |code| format!("RESPONSE{{code: {code}, method: INVITE"));
    (from, to, format!("{start}, call: c, {rest}}}"))
}

pub fn proxied_call() -> Vec<Vec<u8>> {
    let steps = [
        sip(1, 2, "INVITE", "from_tag: a, branch: one"),
        sip(2, 3, "INVITE", "from_tag: a, branch: two, previous: one"),
        sip(2, 4, "INVITE", "from_tag: a, branch: fork, previous: one"),
        sip(3, 2, "200", "from_tag: a, to_tag: b, branch: two, previous: one"),
        sip(2, 1, "200", "from_tag: a, to_tag: b, branch: one"),
        sip(1, 3, "ACK", "from_tag: a, to_tag: b, branch: ack"),
        sip(3, 1, "BYE", "from_tag: b, to_tag: a, branch: bye"),
    ];
    frames("sip", &steps)
}

#[test]
fn each_hop_of_a_call_is_a_session_and_a_request_past_the_proxy_is_in_both() {
    let (events, _) = decode_capture(&protocol("sip"), &[], &pcap(&proxied_call()));
    assert_eq!(
        format_events(&events),
        "1>INVITE 1=>2 2>INVITE 1=>3 3>INVITE 2<200 1<200 1>ACK 2>ACK 1<BYE 2<BYE"
    );
}

#[test]
fn a_call_on_a_chosen_port_is_followed_to_other_ports() {
    let steps = [
        sip(1, 2, "INVITE", "from_tag: a, branch: one"),
        sip(2, 1, "200", "from_tag: a, to_tag: b, branch: one"),
        sip(5, 6, "INVITE", "from_tag: other, branch: two"),
        sip(1, 3, "ACK", "from_tag: a, to_tag: b, branch: ack"),
    ];
    assert_eq!(
        format_events(&decode_capture(&protocol("sip"), &[2], &pcap(&frames("sip", &steps))).0),
        "1>INVITE 1<200 1>ACK"
    );
}

#[test]
fn a_coap_endpoint_can_be_client_and_server() {
    let steps = [
        (1, 2, "CON{code: 2, id: 1, path: \"/register\"}"),
        (2, 1, "CON{code: 1, id: 9, path: \"/battery\"}"),
        (2, 1, "ACK{id: 1}"),
        (1, 2, "ACK{id: 9}"),
        (1, 2, "CON{code: 205, id: 2}"),
        (2, 1, "ACK{id: 2}"),
    ];
    let file = pcap(&frames("coap", &steps.map(|(from, to, text)| (from, to, text.to_owned()))));
    assert_eq!(
        format_events(&decode_capture(&protocol("coap"), &[], &file).0),
        "1>CON 2>CON 1<ACK 2<ACK 2<CON 2>ACK"
    );
}

#[test]
fn only_an_address_that_cannot_be_a_host_is_multicast() {
    for (address, expected) in [([10, 0, 1, 255], false), ([255; 4], true), ([224, 0, 1, 187], true)] {
        let mut frame = udp(1, 2, &encode_message("coap", "CON{code: 1, id: 1, path: \"/battery\"}"));
        frame[16..20].copy_from_slice(&address);
        let (events, _) = decode_capture(&protocol("coap"), &[], &pcap(&[frame]));
        let SessionEvent::Message { message, .. } = &events[1] else { panic!("{events:?}") };
        assert_eq!(*message.get("multicast") == true.into(), expected, "{address:?}");
    }
}
