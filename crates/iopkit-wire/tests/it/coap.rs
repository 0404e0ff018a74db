use crate::support::{assert_round_trip, bytes};

#[test]
fn messages_have_the_standards_bytes() {
    assert_eq!(
        bytes("coap", "CON{code: 1, id: 32052, path: \"/temperature\"}"),
        b"\x40\x01\x7D\x34\xBBtemperature"
    );
    assert_eq!(
        bytes("coap", "ACK{code: 205, id: 32053, token: \"20\", payload: C}"),
        b"\x61\x45\x7D\x35\x20\xFFC"
    );
    assert_eq!(bytes("coap", "RST{id: 1}"), b"\x70\0\0\x01");
}

#[test]
fn options_and_illegal_values_survive_a_round_trip() {
    for text in [
        "CON{code: 3, token: ab, path: \"/a/b?c=1&d\", content_format: 0, accept: 11542, if_match: \"00ff\", payload: p}",
        "NON{code: 1, observe: 0, block2: 22, if_none_match: true, no_response: 26, proxy_uri: \"coap://example.org/\"}",
        "CON{code: 1, version: 2, token: abcdefabcdefabcdefabcdefabcdef, long_token: true}",
        "CON{code: 731, unknown_option: 63421, repeated_option: 17, misfit_option: 7}",
        "CON{code: 1, path: \"/a/..\", dot_segment: true}",
        r#"CON{code: 2, path: "/\xff", host: "\x80", payload: "a\xfe"}"#,
        "malformed{reason: \"shorter than the header\"}",
    ] {
        assert_round_trip("coap", text);
    }
}

#[test]
fn a_message_with_a_format_error_keeps_its_id() {
    for (code, error) in [
        (1, "token length 15"),
        (1, "ends inside the token"),
        (1, "option delta 15"),
        (1, "option length 15"),
        (1, "ends inside an option"),
        (1, "payload marker without payload"),
        (0, "empty message with more bytes"),
    ] {
        assert_round_trip("coap", &format!("CON{{code: {code}, id: 7, error: {error:?}}}"));
    }
}
