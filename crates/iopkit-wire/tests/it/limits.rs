use iopkit_wire::{Side, Transport};

use crate::lines::mail;
use crate::support::{assert_holds, connection, decode, protocol};

#[test]
fn a_message_past_its_limit_is_malformed() {
    let long_head = format!("OPTIONS sip:a SIP/2.0\r\n{}", "X: y\r\n".repeat(11_000)).into_bytes();
    let long_body = b"OPTIONS sip:a SIP/2.0\r\nContent-Length: 4000000000\r\n\r\n".to_vec();
    for (protocol, input, reason) in [
        (protocol("sip"), long_head, "headers longer than 64 KiB"),
        (protocol("sip"), long_body, "longer than 256 MiB"),
        (mail(), vec![b'a'; (1 << 20) + 1], "a line longer than 1 MiB"),
    ] {
        let decoded = decode(&mut protocol.connection(Transport::Tcp, 1), Side::Client, &input);
        assert_holds(&decoded[0], &format!("malformed{{reason: {reason:?}}}"));
    }
}

/// Copying or searching from the start with each segment would make this take hours.
#[test]
fn a_long_block_in_small_segments_is_one_message() {
    let mut connection = connection(&mail());
    decode(&mut connection, Side::Server, b"354\r\n");
    let text = format!("{}.\r\n{}", "a".repeat(4 << 20), "b.\r\n".repeat(1 << 20));
    let whole = format!("{text}.\r\n");
    let decoded: Vec<_> =
        whole.as_bytes().chunks(61).flat_map(|piece| decode(&mut connection, Side::Client, piece)).collect();
    assert_eq!(decoded.len(), 1);
    assert!(decoded[0].get("text").as_text() == Some(text.trim_end()));
}

#[test]
fn a_line_after_a_gap_is_searched_from_its_start() {
    let mut connection = connection(&mail());
    decode(&mut connection, Side::Client, b"MAIL FR");
    connection.take_unread(Side::Client);
    assert_eq!(decode(&mut connection, Side::Client, b"DATA\r\nQUIT\r\n").len(), 2);
}
