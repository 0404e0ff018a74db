//! Splits the bytes of one connection into messages.

use std::net::SocketAddr;

use iopkit_ir::{ConnectionId, DecodeError, Message, Text, Value};

use crate::fields::set_connection;
use crate::{Addresses, Codec, CodecError, Decoded, Side, Transport};

/// Admits a body of 256 MiB and a short header.
const MAX_MESSAGE_BYTES: usize = (256 << 20) + 8;

const MESSAGE_TOO_LONG: DecodeError = DecodeError::from_limit("longer than 256 MiB");
const INCOMPLETE_DATAGRAM: DecodeError = DecodeError::new("the datagram ends inside the message");

/// Both directions of a TCP connection, or of a pair of UDP addresses.
pub struct Connection {
    codec: Box<dyn Codec>,
    transport: Transport,
    id: ConnectionId,
    unread: [ReceiveBuffer; 2],
}

#[derive(Default)]
struct ReceiveBuffer {
    bytes: Vec<u8>,
    required_length: usize,
    is_unframed: bool,
}

impl Connection {
    pub fn new(codec: Box<dyn Codec>, transport: Transport, id: ConnectionId) -> Self {
        Self { codec, transport, id, unread: Default::default() }
    }

    /// Takes a chunk of the stream or one datagram, and calls `emit` with the bytes of each message that is now
    /// complete. Bytes that are no event come with `None`, because a relay must still forward them.
    pub fn feed(
        &mut self,
        sender: Side,
        bytes: &[u8],
        mut emit: impl FnMut(&[u8], Option<Message>),
    ) -> Result<(), CodecError> {
        let id = self.id;
        let mut emit = |bytes: &[u8], mut message: Option<Message>| {
            if let Some(message) = &mut message {
                set_connection(message, id);
            }
            emit(bytes, message);
        };
        if self.transport == Transport::Udp {
            let message = match self.codec.decode(sender, bytes)? {
                Decoded::Message(message, _) => Some(message),
                Decoded::Filler(_) => None,
                Decoded::Incomplete(_) => Some(INCOMPLETE_DATAGRAM.to_message()),
                Decoded::Malformed { error, details, .. } => Some(build_error_message(error, details)),
                Decoded::Unframed(error) => Some(error.to_message()),
            };
            emit(bytes, message);
            return Ok(());
        }
        let unread = &mut self.unread[sender as usize];
        if unread.is_unframed {
            emit(bytes, None);
            return Ok(());
        }
        // Most segments hold whole messages, which need no copy.
        let mut buffer = std::mem::take(&mut unread.bytes);
        let mut rest = bytes;
        if !buffer.is_empty() {
            buffer.extend_from_slice(bytes);
            if buffer.len() < unread.required_length {
                unread.bytes = buffer;
                return Ok(());
            }
            rest = &buffer;
        }
        while !rest.is_empty() {
            let (message, length) = match self.codec.decode(sender, rest)? {
                Decoded::Message(message, length) => (Some(message), length),
                Decoded::Malformed { error, details, length } => {
                    (Some(build_error_message(error, details)), length)
                }
                Decoded::Filler(length) => (None, length),
                Decoded::Incomplete(required_length) if required_length <= MAX_MESSAGE_BYTES => {
                    unread.required_length = required_length;
                    // A long message is not copied again with each of its segments.
                    unread.bytes = if rest.len() == buffer.len() { buffer } else { rest.to_vec() };
                    break;
                }
                unframed => {
                    unread.is_unframed = true;
                    let error =
                        if let Decoded::Unframed(error) = unframed { error } else { MESSAGE_TOO_LONG };
                    (Some(error.to_message()), rest.len())
                }
            };
            let (frame, after) = rest.split_at(length);
            emit(frame, message);
            rest = after;
        }
        Ok(())
    }

    /// Whether an error has hidden the message boundaries of `sender`, so that its further bytes are not decoded.
    pub fn is_unframed(&self, sender: Side) -> bool {
        self.unread[sender as usize].is_unframed
    }

    /// Removes and returns the incomplete message of `sender`. Its next bytes start a new message.
    pub fn take_unread(&mut self, sender: Side) -> Vec<u8> {
        self.codec.reset_stream(sender);
        std::mem::take(&mut self.unread[sender as usize]).bytes
    }

    /// See [`Codec::encode`]. Feed this connection what the simulated party receives, because a reply may depend on it.
    pub fn encode(
        &mut self,
        sender: Side,
        message: &Message,
        addresses: Addresses,
    ) -> Result<Vec<u8>, CodecError> {
        self.codec.encode(sender, message, addresses)
    }

    /// See [`Codec::reroute`].
    pub fn reroute(&self, bytes: &[u8], replacements: &[(SocketAddr, SocketAddr)]) -> Option<Vec<u8>> {
        self.codec.reroute(bytes, replacements)
    }

    /// See [`Codec::version`].
    pub fn version(&self) -> Option<&str> {
        self.codec.version()
    }
}

#[cold]
fn build_error_message(error: DecodeError, details: Vec<(Text, Value)>) -> Message {
    let mut message = error.to_message();
    message.fields.extend(details);
    message
}
