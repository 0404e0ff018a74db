use iopkit_wire::{Protocol, Side};

use crate::support::{assert_holds, connection, decode, encode, message};

pub fn mail() -> Protocol {
    let settings = r#"protocol{codec: lines, ports: [25],
        client_lines: ["MAIL = MAIL FROM:<{sender}>[ SIZE={size:int}]", "DATA = DATA", "QUIT = QUIT"],
        client_blocks: ["BODY = after GO_AHEAD until ."],
        server_lines: ["GO_AHEAD = 354[ {text}]", "REPLY = {code:int}[ {text}]"]}"#;
    Protocol::from_settings(&message(settings)).unwrap()
}

#[test]
fn lines_match_in_any_case_and_blocks_hide_their_lines() {
    let mut connection = connection(&mail());
    let first = decode(&mut connection, Side::Client, b"mail  from:<a@b> SIZE=12\nDATA\r\n");
    assert_holds(&first[0], "MAIL{sender: \"a@b\", size: 12}");
    assert_holds(&decode(&mut connection, Side::Server, b"354\r\n")[0], "GO_AHEAD{text: none}");
    assert_eq!(decode(&mut connection, Side::Client, b"one\r\nQUIT\r"), []);
    let rest = decode(&mut connection, Side::Client, b"\n.\r\nQUIT\r\nwhat\r\n");
    assert_holds(&rest[0], "BODY{text: \"one\\r\\nQUIT\"}");
    assert_holds(&rest[1], "QUIT");
    assert_holds(&rest[2], "malformed{line: what}");
}

#[test]
fn templates_also_write() {
    let mut connection = connection(&mail());
    assert_eq!(encode(&mut connection, Side::Client, "MAIL{sender: a}"), b"MAIL FROM:<a>\r\n");
    assert_eq!(encode(&mut connection, Side::Server, "REPLY{code: 250, text: ok}"), b"250 ok\r\n");
    assert_eq!(encode(&mut connection, Side::Client, "BODY{text: hello}"), b"hello\r\n.\r\n");
}

#[test]
fn a_wrong_setting_is_named() {
    let error = |settings| Protocol::from_settings(&message(settings)).err().unwrap().to_string();
    assert!(
        error(r#"p{codec: lines, client_lines: ["A = a {b"]}"#)
            .ends_with("`client_lines` has an unclosed brace in `a {b`")
    );
    assert!(
        error(r#"p{codec: lines, client_lines: "A = a", line_end: "\xff"}"#).contains("`line_end` must be")
    );
    assert!(error("p{codec: mqtt, ports: [70000]}").ends_with("`ports` must be a list of port numbers"));
    assert!(error(r#"p{codec: tshark, dissector: dns, messages: ["A = -w"]}"#).contains("no name in tshark"));
}

#[test]
fn templates_blocks_and_fields_hold_any_bytes() {
    // `\u{10fffb}` is how format version 1 spells the byte 0xFB.
    let settings = r#"protocol{codec: lines, client_blocks: "BODY = after WILL until \xfe",
        client_lines: ["WILL = \xff\u{10fffb} {option:word} {rest}", "PAIR = É{first:word}{second:word}"]}"#;
    let protocol = Protocol::from_settings(&message(settings)).unwrap();
    let (will, body) = (r#"WILL{option: "\x80a", rest: "b \xc3"}"#, r#"BODY{text: "\xfd"}"#);
    let mut sender = connection(&protocol);
    let stream = [will, body].map(|text| encode(&mut sender, Side::Client, text)).concat();
    assert_eq!(stream, b"\xFF\xFB \x80a b \xC3\r\n\xFD\r\n\xFE\r\n");

    let stream = [&stream, "éaß\n".as_bytes(), b"\x81\n"].concat();
    let decoded = decode(&mut connection(&protocol), Side::Client, &stream);
    let expected = [will, body, r#"PAIR{first: a, second: "ß"}"#, r#"malformed{line: "\x81"}"#];
    assert_eq!(decoded.len(), expected.len());
    decoded.iter().zip(expected).for_each(|(actual, expected)| assert_holds(actual, expected));
}
