#![cfg(unix)]

use std::path::Path;

use iopkit_wire::{Protocol, Side};

use crate::support::{assert_holds, connection, decode, encode, protocol};

fn decoder(script: &str) -> Protocol {
    let mut protocol = protocol("process");
    protocol.start_decoder(&["sh", "-c", script].map(str::to_owned), Path::new(".")).unwrap();
    protocol
}

fn error(protocol: &Protocol) -> String {
    connection(protocol).feed(Side::Client, b"ab", |_, _| {}).unwrap_err().to_string()
}

#[test]
fn a_decoder_frames_and_names_messages() {
    let protocol = decoder(
        r#"while read -r line; do case $line in
             *'"hex":"6162'*) echo '{"length": 2, "name": "AB", "fields": {"n": [1, "x"]}}';;
             *decode*) echo '{"need": 2}';;
           esac; done"#,
    );
    let mut connection = connection(&protocol);
    assert_eq!(decode(&mut connection, Side::Client, b"a"), []);
    assert_holds(&decode(&mut connection, Side::Client, b"ba")[0], "AB{n: [1, x], conn: 1}");
}

#[test]
fn a_decoder_that_misbehaves_is_an_error() {
    assert!(error(&decoder("read -r line")).ends_with("ended without an answer"));
    assert!(error(&decoder("read -r line; echo hello")).contains("not JSON"));
    assert!(error(&decoder(r#"read -r line; echo '{"length": 0}'"#)).ends_with("`length` from 1 to 2"));
    let invalid_bytes =
        r#"read -r line; echo '{"length": 2, "name": "A", "fields": {"key": {"$bytes": "x"}}}'"#;
    assert!(error(&decoder(invalid_bytes)).contains("invalid value for the field `key`"));
    assert!(error(&protocol("process")).ends_with("was not started"));
}

#[test]
fn bytes_records_and_unknown_values_cross_in_both_directions() {
    let fields = r#"{"key":{"$bytes":"ff00"},"via":{"host":"a","port":1},"id":{}}"#;
    let protocol = decoder(&format!(
        r#"while read -r line; do case $line in
             *decode*) echo '{{"length": 1, "name": "A", "fields": {fields}}}';;
             *'"fields":{fields}'*) echo '{{"hex": "2a"}}';;
             *encode*) echo '{{}}';;
           esac; done"#
    ));
    let (mut connection, text) =
        (connection(&protocol), r#"A{key: "\xff\0", via: {host: a, port: 1}, id: _}"#);
    assert_holds(&decode(&mut connection, Side::Client, b"a")[0], text);
    assert_eq!(encode(&mut connection, Side::Client, text), b"*");
}
