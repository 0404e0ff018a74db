use iopkit_wire::Side;

use crate::support::{assert_holds, assert_round_trip, bytes, connection, decode, protocol};

#[test]
fn packets_have_the_standards_bytes() {
    assert_eq!(
        bytes("mqtt", "CONNECT{client: c, clean: true, keep_alive: 10}"),
        b"\x10\x0D\0\x04MQTT\x04\x02\0\x0A\0\x01c"
    );
    assert_eq!(
        bytes("mqtt", "PUBLISH{topic: a, payload: x, qos: 1, id: 10, dup: true}"),
        b"\x3A\x06\0\x01a\0\x0Ax"
    );
    assert_eq!(bytes("mqtt", "PUBREL{id: 258}"), b"\x62\x02\x01\x02");
}

#[test]
fn illegal_values_survive_a_round_trip() {
    for text in [
        "CONNECT{flags: 3, reserved: true, client: c, will: true, will_topic: t, will_payload: p, will_qos: 3, password: s}",
        "CONNECT{protocol: MQTX, level: 9, client: c}",
        "CONNACK{reserved: 5, session_present: true, code: 200}",
        "PUBLISH{topic: \"#\", qos: 3, id: 0}",
        "SUBSCRIBE{flags: 0, id: 1, filters: [a, \"b/#/c\"], qos: [1, 200]}",
        "SUBSCRIBE{id: 1, filters: []}",
        "SUBACK{id: 1, codes: [128, 3]}",
        "UNSUBSCRIBE{id: 1, filters: [a]}",
        "DISCONNECT{flags: 15}",
        "malformed{reason: \"reserved packet type\"}",
        "malformed{reason: \"remaining length of more than four bytes\"}",
        "malformed{reason: \"packet ends inside a field\"}",
        "malformed{reason: \"bytes after the last field\"}",
        "malformed{reason: \"string is not UTF-8\"}",
        "malformed{reason: \"string holds U+0000\"}",
    ] {
        assert_round_trip("mqtt", text);
    }
}

#[test]
fn a_stream_may_be_cut_anywhere_even_inside_the_length() {
    let publish = format!("PUBLISH{{topic: t, payload: {}}}", "x".repeat(300));
    let stream = [bytes("mqtt", &publish), bytes("mqtt", "PINGREQ")].concat();
    for cut in 0..stream.len() {
        let mut connection = connection(&protocol("mqtt"));
        let pieces = [&stream[..cut], &stream[cut..]];
        let messages = pieces.map(|piece| decode(&mut connection, Side::Client, piece)).concat();
        assert_eq!(messages.len(), 2);
        assert_holds(&messages[0], &publish);
    }
}

#[test]
fn a_payload_that_is_not_utf8_keeps_its_bytes() {
    let text = r#"PUBLISH{topic: t, payload: "\xff\0\xf4\x8f\xbf\xbf"}"#;
    assert_eq!(bytes("mqtt", text), b"\x30\x09\0\x01t\xFF\0\xF4\x8F\xBF\xBF");
    assert_round_trip("mqtt", text);
    assert_round_trip("mqtt", r#"PUBLISH{topic: "\xf4\x8f\xbf\xbf"}"#);
}
