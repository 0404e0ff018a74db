//! MQTT 3.1.1.

mod decode;
mod encode;
mod probe;

use iopkit_ir::{DecodeError, Message};

use super::signature::{contains_bytes, offers_websocket};
use crate::{
    Addresses, Codec, CodecError, CodecFactory, CodecMode, Decoded, ProbeConfidence, Side, Transport,
};

/// By packet type. 0 and 15 are reserved.
const NAMES: [&str; 16] = [
    "",
    "CONNECT",
    "CONNACK",
    "PUBLISH",
    "PUBACK",
    "PUBREC",
    "PUBREL",
    "PUBCOMP",
    "SUBSCRIBE",
    "SUBACK",
    "UNSUBSCRIBE",
    "UNSUBACK",
    "PINGREQ",
    "PINGRESP",
    "DISCONNECT",
    "",
];

const RESERVED_TYPE: DecodeError = DecodeError::new("reserved packet type").with_example(b"\xF0\x00");
const LONG_LENGTH: DecodeError =
    DecodeError::new("remaining length of more than four bytes").with_example(b"\xC0\x80\x80\x80\x80\x00");
const TOO_SHORT: DecodeError =
    DecodeError::new("packet ends inside a field").with_example(b"\x30\x03\x00\x05a");
const TOO_LONG: DecodeError = DecodeError::new("bytes after the last field").with_example(b"\xC0\x01\x00");
const BAD_STRING: DecodeError =
    DecodeError::new("string is not UTF-8").with_example(b"\x30\x06\x00\x03\xED\xA0\x80x");
const NULL_IN_STRING: DecodeError =
    DecodeError::new("string holds U+0000").with_example(b"\x30\x06\x00\x03a\x00bx");
const DECODE_ERRORS: [DecodeError; 6] =
    [RESERVED_TYPE, LONG_LENGTH, TOO_SHORT, TOO_LONG, BAD_STRING, NULL_IN_STRING];

/// The flags that the standard fixes for every packet type but PUBLISH.
fn fixed_flags(name: &str) -> u8 {
    if matches!(name, "PUBREL" | "SUBSCRIBE" | "UNSUBSCRIBE") { 2 } else { 0 }
}

pub struct MqttFactory;

impl CodecFactory for MqttFactory {
    fn create_codec(&self, _: Transport, _: CodecMode) -> Box<dyn Codec> {
        Box::<Mqtt>::default()
    }

    fn decode_errors(&self) -> &[DecodeError] {
        &DECODE_ERRORS
    }

    fn is_detectable_by_content(&self) -> bool {
        true
    }

    fn has_signature(&self, bytes: &[u8]) -> bool {
        offers_websocket(bytes, "mqtt")
            || probe::PROTOCOL_NAMES.iter().any(|name| contains_bytes(bytes, name))
    }

    fn encrypted_port(&self) -> Option<u16> {
        Some(8883)
    }
}

#[derive(Default)]
struct Mqtt {
    started: bool,
    other_version: Option<&'static str>,
}

impl Codec for Mqtt {
    fn decode(&mut self, _: Side, bytes: &[u8]) -> Result<Decoded, CodecError> {
        let (header, length) = match decode::lengths(bytes) {
            Ok(lengths) => lengths,
            Err(decoded) => return Ok(decoded),
        };
        let Some(body) = bytes.get(header..length) else { return Ok(Decoded::Incomplete(length)) };
        if !std::mem::replace(&mut self.started, true) && bytes[0] >> 4 == 1 {
            self.other_version = decode::other_version(body);
        }
        if self.other_version.is_some() {
            return Ok(Decoded::Filler(length));
        }
        Ok(match decode::packet(bytes[0], body) {
            Ok(message) => Decoded::Message(message, length),
            Err(error) => Decoded::malformed(*error, length),
        })
    }

    fn encode(&mut self, _: Side, message: &Message, _: Addresses) -> Result<Vec<u8>, CodecError> {
        encode::packet(message)
    }

    fn probe(&mut self, _: Side, bytes: &[u8]) -> Result<ProbeConfidence, CodecError> {
        Ok(probe::probe_packets(bytes))
    }

    fn infer_sender(&self, message: &Message) -> Option<Side> {
        match message.name() {
            "CONNECT" | "SUBSCRIBE" | "UNSUBSCRIBE" | "PINGREQ" | "DISCONNECT" => Some(Side::Client),
            "CONNACK" | "SUBACK" | "UNSUBACK" | "PINGRESP" => Some(Side::Server),
            _ => None,
        }
    }

    fn version(&self) -> Option<&str> {
        self.other_version
    }
}
