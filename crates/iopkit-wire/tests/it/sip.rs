use iopkit_wire::{Addresses, Side, Transport};

use crate::support::{
    address, assert_holds, assert_round_trip, connection, decode, encode, message, protocol,
};

const INVITE: &str = "INVITE sip:bob@127.0.0.1:2000 SIP/2.0\r\n\
    v: SIP/2.0/UDP 127.0.0.1:1000;rport;branch=z9hG4bKtop ,\r\n SIP/2.0/UDP 127.0.0.1:10001;branch=z9hG4bKbelow\r\n\
    Record-Route: <sip:near.example;lr>, <sip:far.example;lr>\r\n\
    f: \"A; <b>, \\\"c\" <sip:Alice@127.0.0.1:1000;tag=no> ; TAG = yes\r\n\
    TO : sip:bob@example.org\r\n\
    i: one@127.0.0.1:1000\r\n\
    CSeq: 7\r\n\tINVITE\r\n\
    m: <sip:alice@127.0.0.1:1000>\r\n\
    Max-Forwards: 69\r\n\
    c: Application/SDP; x=y\r\n\
    l: 14\r\n\r\n\
    127.0.0.1:1000";

#[test]
fn compact_folded_and_quoted_headers_read_like_plain_ones() {
    assert_holds(
        &decode(&mut connection(&protocol("sip")), Side::Client, INVITE.as_bytes())[0],
        "INVITE{seq: 7, branch: top, previous: below, vias: 2, from_tag: yes, to_tag: none, hops: 69,
         from: \"sip:alice@127.0.0.1:1000\", record_routes: 2, contact: true, body: \"application/sdp\", missing: none}",
    );
}

#[test]
fn a_stream_is_cut_by_content_length_and_keep_alives_are_no_events() {
    let stream = format!("\r\n\r\n{INVITE}{INVITE}\r\n");
    let mut connection = protocol("sip").connection(Transport::Tcp, 1);
    let messages: Vec<_> =
        stream.as_bytes().chunks(7).flat_map(|piece| decode(&mut connection, Side::Client, piece)).collect();
    assert_eq!(messages.iter().map(|message| message.name()).collect::<Vec<_>>(), ["INVITE"; 2]);
    for keep_alive in [&b"\r\n\r\n"[..], b"jaK\0", b"\0\0\0\0", b""] {
        assert_eq!(decode(&mut protocol("sip").connection(Transport::Udp, 1), Side::Client, keep_alive), []);
    }
}

#[test]
fn a_played_callee_answers_along_the_vias_and_hangs_up_along_the_route() {
    let mut callee = connection(&protocol("sip"));
    decode(&mut callee, Side::Client, INVITE.as_bytes());
    let mut send = |text: &str| {
        let text = text.replace("CALL", "call: \"one@127.0.0.1:1000\"");
        String::from_utf8(encode(&mut callee, Side::Server, &text)).unwrap()
    };
    let answer = send(
        "RESPONSE{code: 200, method: INVITE, CALL, branch: top, seq: 7, from_tag: yes, to_tag: mine, contact: true, body: \"application/sdp\"}",
    );
    for part in [
        "10001;branch=z9hG4bKbelow\r\n",
        "To: sip:bob@example.org;tag=mine\r\n",
        "Record-Route: <sip:far",
        "m=audio",
    ] {
        assert!(answer.contains(part), "{part} in {answer}");
    }
    let bye = send("BYE{CALL, branch: own, seq: 1, from_tag: mine, to_tag: yes}");
    assert!(bye.starts_with("BYE sip:alice@127.0.0.1:1000 SIP/2.0\r\n"), "{bye}");
    assert!(bye.contains("Route: <sip:near.example;lr>\r\nRoute: <sip:far.example;lr>\r\nFrom: sip:bob@example.org;tag=mine"), "{bye}");
}

#[test]
fn violations_survive_a_round_trip() {
    for fields in [
        "OPTIONS{missing: Max-Forwards, hops: none",
        "OPTIONS{seq_method: INVITE, version: \"7.0\", scheme: unknown",
        "INVITE{require: \"a, b\", proxy_require: c, hops: 0, body: \"text/odd\"",
        "BYE{flaw: \"body shorter than Content-Length\"",
        "BYE{flaw: \"Content-Length is not a number\"",
        "BYE{flaw: \"CSeq is not a number and a method\"",
    ] {
        assert_round_trip("sip", &format!("{fields}, call: c, branch: b, from_tag: f}}"));
    }
}

#[test]
fn rerouting_changes_where_to_send_and_nothing_else() {
    let replacements = [(address(1000), address(3000)), (address(2000), address(1000))];
    let rerouted = connection(&protocol("sip")).reroute(INVITE.as_bytes(), &replacements).unwrap();
    let expected = INVITE
        .replace("UDP 127.0.0.1:1000;", "UDP 127.0.0.1:3000;")
        .replace("<sip:alice@127.0.0.1:1000>", "<sip:alice@127.0.0.1:3000>")
        .replace("bob@127.0.0.1:2000", "bob@127.0.0.1:1000");
    assert_eq!(String::from_utf8(rerouted).unwrap(), expected);
}

#[test]
fn rerouting_preserves_bytes_that_are_not_utf8() {
    let build_request = |port: &str| {
        [
            b"OPTIONS sip:a SIP/2.0\r\nm: \"\xE9\" <sip:127.0.0.1:",
            port.as_bytes(),
            b">\r\nX: \xFF\r\n\r\n\x80",
        ]
        .concat()
    };
    let rerouted =
        connection(&protocol("sip")).reroute(&build_request("1000"), &[(address(1000), address(3000))]);
    assert_eq!(rerouted, Some(build_request("3000")));
}

#[test]
fn a_line_break_in_a_field_is_an_encoding_error() {
    for call in [r"a\r\nX: y", r"\xff\nX: y"] {
        let request = message(&format!("OPTIONS{{branch: b, call: \"{call}\"}}"));
        let addresses = Addresses { local: address(1000), peer: address(2000) };
        let error = connection(&protocol("sip")).encode(Side::Client, &request, addresses).unwrap_err();
        assert!(error.to_string().ends_with("a header cannot hold a line break"), "{error}");
    }
}
