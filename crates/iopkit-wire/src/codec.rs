//! The interface between a protocol's bytes and the messages of its specification.

use std::net::SocketAddr;

use iopkit_ir::{DecodeError, LinkEvent, Message, Text, Value};

use crate::{Addresses, CodecError, Side};

/// The result of decoding a prefix of some bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decoded {
    /// A message, and its length in bytes.
    Message(Message, usize),
    /// `length` bytes that form one message and cannot be decoded. `details` are further fields of its event.
    Malformed { error: DecodeError, details: Vec<(Text, Value)>, length: usize },
    /// This many bytes that are no event, such as a keep-alive.
    Filler(usize),
    /// Decoding requires at least this many bytes in total.
    Incomplete(usize),
    /// An error after which the start of the next message cannot be found.
    Unframed(DecodeError),
}

impl Decoded {
    pub fn malformed(error: DecodeError, length: usize) -> Self {
        Self::Malformed { error, details: Vec::new(), length }
    }
}

/// The evidence that some bytes start with a message of a protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProbeConfidence {
    Mismatch,
    /// More bytes are required.
    Incomplete,
    /// Sufficient on a port that is known to carry the protocol, unless the bytes are a datagram and the protocol
    /// is detectable by content.
    Possible,
    /// Sufficient on any port if it occurs twice in a row.
    Likely,
    Certain,
}

/// A protocol's encoding on one connection. It observes both directions, so it can keep state.
pub trait Codec: Send {
    /// Decodes the first message of a stream's unread bytes, or a whole datagram. Illegal values are preserved
    /// for the specification to judge.
    fn decode(&mut self, sender: Side, bytes: &[u8]) -> Result<Decoded, CodecError>;

    /// Encodes a message of a simulated party, including illegal values.
    fn encode(
        &mut self,
        sender: Side,
        message: &Message,
        addresses: Addresses,
    ) -> Result<Vec<u8>, CodecError>;

    /// Returns the message in `bytes` with the first address of each pair replaced by the second, in every field
    /// that tells the peer where to send. Returns `None` if nothing changes.
    fn reroute(&self, _bytes: &[u8], _replacements: &[(SocketAddr, SocketAddr)]) -> Option<Vec<u8>> {
        None
    }

    /// Discards the state of the sender's incomplete message. Its next bytes do not extend those of the last call.
    fn reset_stream(&mut self, _sender: Side) {}

    /// Used to detect the protocol in a capture, and to find the next message after a gap.
    fn probe(&mut self, sender: Side, bytes: &[u8]) -> Result<ProbeConfidence, CodecError> {
        Ok(match self.decode(sender, bytes)? {
            Decoded::Message(message, _) if message.link_event() != Some(LinkEvent::DecodeError) => {
                ProbeConfidence::Likely
            }
            Decoded::Filler(_) => ProbeConfidence::Possible,
            Decoded::Incomplete(_) => ProbeConfidence::Incomplete,
            Decoded::Message(..) | Decoded::Malformed { .. } | Decoded::Unframed(_) => {
                ProbeConfidence::Mismatch
            }
        })
    }

    /// Probes a datagram together with the preceding datagrams of its flow, which can confirm or contradict it.
    fn probe_datagram(
        &mut self,
        sender: Side,
        bytes: &[u8],
        _preceding: &[(Side, &[u8])],
    ) -> Result<ProbeConfidence, CodecError> {
        self.probe(sender, bytes)
    }

    /// Returns the only side that can send `message`, if there is one.
    fn infer_sender(&self, _message: &Message) -> Option<Side> {
        None
    }

    /// Returns the connection's protocol version, unless it is the codec's default version. The first message must
    /// determine it. A codec decodes a version that its factory does not list as [`Decoded::Filler`].
    fn version(&self) -> Option<&str> {
        None
    }
}
