//! SIP (RFC 3261) over UDP and TCP.

mod decode;
mod encode;
mod head;
mod reroute;
mod sessions;

use std::collections::VecDeque;
use std::net::SocketAddr;

use iopkit_ir::{DecodeError, Message};

use self::head::{Head, Start};
use super::signature::{contains_bytes, offers_websocket};
use crate::session::SessionRouter;
use crate::{
    Addresses, Codec, CodecError, CodecFactory, CodecMode, Decoded, ProbeConfidence, Side, Transport,
};

/// Starts every branch that is unique to one transaction.
const MAGIC_COOKIE: &str = "z9hG4bK";
/// The requests that are named after their method. Any other is `OTHER`.
const NAMED_METHODS: [&str; 5] = ["INVITE", "ACK", "CANCEL", "BYE", "OPTIONS"];
const MAX_HEAD_BYTES: usize = 64 << 10;
const REMEMBERED_MESSAGES: usize = 1024;

const LONG_HEADERS: DecodeError = DecodeError::from_limit("headers longer than 64 KiB");
const NO_START_LINE: DecodeError = DecodeError::new("no request line or status line");
const NO_CONTENT_LENGTH: DecodeError = DecodeError::new("no Content-Length on a stream");
const DECODE_ERRORS: [DecodeError; 3] = [LONG_HEADERS, NO_START_LINE, NO_CONTENT_LENGTH];

// The values of the field `flaw`, in a message that can otherwise be decoded.
const SHORT_BODY: &str = "body shorter than Content-Length";
const BAD_LENGTH: &str = "Content-Length is not a number";
const BAD_SEQUENCE: &str = "CSeq is not a number and a method";

pub struct SipFactory;

impl CodecFactory for SipFactory {
    fn create_codec(&self, transport: Transport, mode: CodecMode) -> Box<dyn Codec> {
        Box::new(Sip { transport, history: (mode == CodecMode::DecodeAndEncode).then(VecDeque::new) })
    }

    fn decode_errors(&self) -> &[DecodeError] {
        &DECODE_ERRORS
    }

    fn is_detectable_by_content(&self) -> bool {
        true
    }

    fn has_signature(&self, bytes: &[u8]) -> bool {
        // Every message has a Via header field, whose value starts with these bytes.
        contains_bytes(bytes, b"SIP/2.0/") || offers_websocket(bytes, "sip")
    }

    fn encrypted_port(&self) -> Option<u16> {
        Some(5061)
    }

    fn transports(&self) -> &[Transport] {
        &[Transport::Udp, Transport::Tcp]
    }

    fn create_session_router(&self) -> Option<Box<dyn SessionRouter>> {
        Some(Box::<sessions::HopRouter>::default())
    }
}

struct Sip {
    transport: Transport,
    /// Who sent which header block, latest last. A simulated party copies from them what the specification
    /// leaves out: addresses, Via, Contact and routes. `None` if nothing will be encoded.
    history: Option<VecDeque<(Side, String)>>,
}

impl Sip {
    fn remember(&mut self, from: Side, head: &str) {
        if let Some(history) = &mut self.history {
            if history.len() == REMEMBERED_MESSAGES {
                history.pop_front();
            }
            history.push_back((from, head.to_owned()));
        }
    }
}

impl Codec for Sip {
    fn decode(&mut self, from: Side, bytes: &[u8]) -> Result<Decoded, CodecError> {
        let stream = self.transport == Transport::Tcp;
        let blank = bytes.iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        if stream && blank > 0 {
            return Ok(Decoded::Filler(blank));
        }
        let bytes = &bytes[blank..];
        let head_length = match head::length(bytes) {
            Some(length) => length,
            None if !stream => bytes.len(),
            None if bytes.len() > MAX_HEAD_BYTES => {
                return Ok(Decoded::Unframed(LONG_HEADERS));
            }
            None => return Ok(Decoded::Incomplete(bytes.len() + 1)),
        };
        let text = String::from_utf8_lossy(&bytes[..head_length]);
        let Some(head) = Head::parse(&text) else {
            return Ok(if stream {
                Decoded::Unframed(NO_START_LINE)
            } else if text.lines().next().is_some_and(|line| line.contains("SIP/")) {
                Decoded::malformed(NO_START_LINE, bytes.len())
            } else {
                // STUN and home-made keep-alives share the port.
                Decoded::Filler(bytes.len())
            });
        };
        let present = bytes.len() - head_length;
        let (body, flaw) = match head.value("Content-Length").map(str::parse::<u32>) {
            Some(Ok(length)) if length as usize <= present => (length as usize, None),
            Some(Ok(length)) if stream => return Ok(Decoded::Incomplete(head_length + length as usize)),
            Some(Ok(_)) => (present, Some(SHORT_BODY)),
            _ if stream => return Ok(Decoded::Unframed(NO_CONTENT_LENGTH)),
            Some(Err(_)) => (present, Some(BAD_LENGTH)),
            None => (present, None),
        };
        let message = decode::message(&head, &bytes[head_length..][..body], flaw);
        self.remember(from, &text);
        Ok(Decoded::Message(message, head_length + body))
    }

    fn encode(&mut self, from: Side, message: &Message, at: Addresses) -> Result<Vec<u8>, CodecError> {
        let history = self.history.iter().flatten().rev();
        let earlier = history.filter_map(|(side, text)| Some((*side == from, Head::parse(text)?)));
        let text = encode::message(message, earlier, at, self.transport)?;
        self.remember(from, &text);
        Ok(text.into_bytes())
    }

    fn reroute(&self, bytes: &[u8], replacements: &[(SocketAddr, SocketAddr)]) -> Option<Vec<u8>> {
        reroute::message(bytes, replacements)
    }

    fn probe(&mut self, _: Side, bytes: &[u8]) -> Result<ProbeConfidence, CodecError> {
        let bytes = bytes.trim_ascii_start();
        let Some(end) = memchr::memchr(b'\n', bytes) else {
            let may_go_on =
                bytes.len() < 1024 && bytes.iter().all(|byte| matches!(byte, b' '..=b'~' | b'\r'));
            return Ok(if may_go_on { ProbeConfidence::Incomplete } else { ProbeConfidence::Mismatch });
        };
        let is_start = std::str::from_utf8(&bytes[..end]).ok().and_then(Start::parse).is_some();
        Ok(if is_start { ProbeConfidence::Certain } else { ProbeConfidence::Mismatch })
    }
}
