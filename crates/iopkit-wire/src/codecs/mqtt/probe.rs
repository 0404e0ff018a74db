//! Distinguishes MQTT from other bytes, also in the middle of a connection.

use iopkit_ir::Value;

use super::{decode, fixed_flags};
use crate::{Decoded, ProbeConfidence};

pub const PROTOCOL_NAMES: [&[u8]; 2] = [b"\0\x04MQTT", b"\0\x06MQIsdp"];

/// The bytes must be packets from the first to the last, though the last may be incomplete.
pub fn probe_packets(mut bytes: &[u8]) -> ProbeConfidence {
    let mut best = ProbeConfidence::Incomplete;
    while let Some(&first) = bytes.first() {
        let (header, length) = match decode::lengths(bytes) {
            Ok(lengths) => lengths,
            Err(Decoded::Incomplete(_)) => break,
            Err(_) => return ProbeConfidence::Mismatch,
        };
        let body = &bytes[header..length.min(bytes.len())];
        if first >> 4 == 1 && PROTOCOL_NAMES.iter().any(|name| body.starts_with(name)) {
            return ProbeConfidence::Certain;
        }
        let confidence = if length <= bytes.len() {
            probe_complete_packet(first, body)
        } else {
            probe_partial_packet(first, body)
        };
        if confidence == ProbeConfidence::Mismatch
            || (confidence == ProbeConfidence::Incomplete && best < ProbeConfidence::Certain)
        {
            return confidence;
        }
        best = best.max(confidence);
        bytes = &bytes[header + body.len()..];
    }
    best
}

fn probe_complete_packet(first: u8, body: &[u8]) -> ProbeConfidence {
    let Ok(packet) = decode::packet(first, body) else { return ProbeConfidence::Mismatch };
    // MQTT 5 has more reason codes, and puts its properties before them.
    let codes = packet.get("codes").as_list().unwrap_or_default();
    if codes.iter().any(|code| !matches!(code, Value::Int(0..=2 | 0x80))) {
        return ProbeConfidence::Mismatch;
    }
    let topic = packet.get("filters").as_list().and_then(<[Value]>::first).unwrap_or(packet.get("topic"));
    match topic.as_text() {
        // In MQTT 5 an alias stands for the topic.
        Some("") => ProbeConfidence::Mismatch,
        Some(topic) if topic.contains(char::is_control) => ProbeConfidence::Possible,
        Some(_) => ProbeConfidence::Certain,
        None if packet.name() != "CONNECT" && first & 0xF == fixed_flags(packet.name()) => {
            ProbeConfidence::Likely
        }
        None => ProbeConfidence::Possible,
    }
}

fn probe_partial_packet(first: u8, body: &[u8]) -> ProbeConfidence {
    match first >> 4 {
        3 if probe_complete_packet(first, body) == ProbeConfidence::Certain => ProbeConfidence::Likely,
        0 | 15 => ProbeConfidence::Mismatch,
        _ => ProbeConfidence::Incomplete,
    }
}
