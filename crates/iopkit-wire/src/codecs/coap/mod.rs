//! CoAP over UDP (RFC 7252).

mod decode;
mod encode;
mod options;
mod probe;
mod sessions;

use iopkit_ir::{DecodeError, Message};

use crate::session::SessionRouter;
use crate::{
    Addresses, Codec, CodecError, CodecFactory, CodecMode, Decoded, ProbeConfidence, Side, Transport,
};

/// By message type.
const NAMES: [&str; 4] = ["CON", "NON", "ACK", "RST"];
const PAYLOAD_MARKER: u8 = 0xFF;

const SHORT_HEADER: DecodeError = DecodeError::new("shorter than the header").with_example(b"\x40\x01");
const DECODE_ERRORS: [DecodeError; 1] = [SHORT_HEADER];

// The values of the field `error`, in a message whose header can be decoded.
const TOKEN_LENGTH: &str = "token length 15";
const SHORT_TOKEN: &str = "ends inside the token";
const OPTION_DELTA: &str = "option delta 15";
const OPTION_LENGTH: &str = "option length 15";
const SHORT_OPTION: &str = "ends inside an option";
const NO_PAYLOAD: &str = "payload marker without payload";
const NOT_EMPTY: &str = "empty message with more bytes";

pub struct CoapFactory;

impl CodecFactory for CoapFactory {
    fn create_codec(&self, _: Transport, _: CodecMode) -> Box<dyn Codec> {
        Box::new(Coap)
    }

    fn decode_errors(&self) -> &[DecodeError] {
        &DECODE_ERRORS
    }

    fn is_detectable_by_content(&self) -> bool {
        true
    }

    fn encrypted_port(&self) -> Option<u16> {
        Some(5684)
    }

    fn transports(&self) -> &[Transport] {
        &[Transport::Udp]
    }

    fn create_session_router(&self) -> Option<Box<dyn SessionRouter>> {
        Some(Box::<sessions::EndpointRouter>::default())
    }
}

struct Coap;

impl Codec for Coap {
    fn decode(&mut self, _: Side, bytes: &[u8]) -> Result<Decoded, CodecError> {
        // Some stacks keep a NAT binding alive with empty datagrams.
        Ok(if bytes.is_empty() {
            Decoded::Filler(0)
        } else {
            match decode::message(bytes) {
                Ok(message) => Decoded::Message(message, bytes.len()),
                Err(error) => Decoded::malformed(error, bytes.len()),
            }
        })
    }

    fn encode(&mut self, _: Side, message: &Message, _: Addresses) -> Result<Vec<u8>, CodecError> {
        encode::message(message)
    }

    fn probe(&mut self, sender: Side, bytes: &[u8]) -> Result<ProbeConfidence, CodecError> {
        self.probe_datagram(sender, bytes, &[])
    }

    fn probe_datagram(
        &mut self,
        sender: Side,
        bytes: &[u8],
        preceding: &[(Side, &[u8])],
    ) -> Result<ProbeConfidence, CodecError> {
        Ok(probe::probe_datagram(sender, bytes, preceding))
    }
}
