//! Distinguishes CoAP from other datagrams. A quarter of all random datagrams have a valid header, and so does every
//! QUIC packet with a short header.

use iopkit_ir::{Message, Value};

use super::decode;
use crate::{ProbeConfidence, Side};

pub fn probe_datagram(sender: Side, bytes: &[u8], preceding: &[(Side, &[u8])]) -> ProbeConfidence {
    let Some(message) = decode_version_1(bytes) else { return ProbeConfidence::Mismatch };
    let confidence = probe_message(&message);
    let with_same_id = preceding.iter().rev().filter(|(_, earlier)| earlier.get(2..4) == bytes.get(2..4));
    for &(earlier_sender, earlier_bytes) in with_same_id {
        let Some(earlier) = decode_version_1(earlier_bytes) else { continue };
        if earlier_sender != sender && is_reply(&earlier, &message) {
            let has_same_token = message.get("token") == earlier.get("token")
                && message.get("token").as_bytes().is_some_and(|token| !token.is_empty());
            if has_same_token || confidence.max(probe_message(&earlier)) >= ProbeConfidence::Likely {
                return ProbeConfidence::Certain;
            }
        } else if earlier_sender == sender && earlier_bytes != bytes && confidence == ProbeConfidence::Likely
        {
            // A constant in the position of the message ID indicates another protocol's connection ID.
            return ProbeConfidence::Possible;
        }
    }
    confidence
}

fn decode_version_1(bytes: &[u8]) -> Option<Message> {
    decode::message(bytes).ok().filter(|_| bytes[0] >> 6 == 1)
}

/// Whether `later`, which has the message ID of `earlier`, acknowledges or resets it.
fn is_reply(earlier: &Message, later: &Message) -> bool {
    matches!((earlier.name(), later.name()), ("CON" | "NON", "ACK" | "RST"))
        && (later.get("code") != earlier.get("code") || later.get("code").as_int() == Some(0))
}

fn probe_message(message: &Message) -> ProbeConfidence {
    let has_field = |field| *message.get(field) != Value::None;
    let has_valid_code = matches!(
        (message.name(), message.get("code").as_int()),
        ("CON" | "ACK" | "RST", Some(0))
            | ("CON" | "NON", Some(1..=7))
            | ("CON" | "NON" | "ACK", Some(201..=205 | 231 | 400..=429 | 500..=508))
    );
    let has_valid_options =
        !["unknown_option", "misfit_option", "repeated_option"].into_iter().any(has_field);
    let path = message.get("path").as_bytes().unwrap_or_default();
    let readable_length = if path.iter().all(u8::is_ascii_graphic) { path.len() } else { 0 };
    match (has_valid_code && !has_field("error"), has_valid_options, readable_length) {
        (true, true, 4..) => ProbeConfidence::Certain,
        (true, true, _) | (true, false, 4..) => ProbeConfidence::Likely,
        _ => ProbeConfidence::Possible,
    }
}
