//! A configured codec: everything about a protocol's encoding that does not belong to one connection.

use iopkit_ir::DecodeError;

use crate::dissector::DissectorMapping;
use crate::session::SessionRouter;
use crate::{Codec, Transport};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodecMode {
    /// [`Codec::encode`] will not be called, so the codec need not keep state for it.
    DecodeOnly,
    DecodeAndEncode,
}

/// Holds a codec's parsed settings, and creates a [`Codec`] for each connection.
pub trait CodecFactory: Send + Sync {
    fn create_codec(&self, transport: Transport, mode: CodecMode) -> Box<dyn Codec>;

    /// The transports that the codec supports. The first is the default.
    fn transports(&self) -> &[Transport] {
        &Transport::ALL
    }

    /// Every error that its codecs report.
    fn decode_errors(&self) -> &[DecodeError] {
        &[]
    }

    /// The values of [`Codec::version`] for which the codec decodes messages.
    fn versions(&self) -> &[&str] {
        &[]
    }

    /// Whether [`Codec::probe`] distinguishes the protocol from others on any port.
    fn is_detectable_by_content(&self) -> bool {
        false
    }

    /// Whether `bytes` of another protocol, such as a WebSocket handshake, show that it carries this one.
    fn has_signature(&self, _bytes: &[u8]) -> bool {
        false
    }

    /// The registered port of the protocol over TLS or DTLS.
    fn encrypted_port(&self) -> Option<u16> {
        None
    }

    /// Creates the router that groups captured messages into sessions. Without one, each flow is a session.
    fn create_session_router(&self) -> Option<Box<dyn SessionRouter>> {
        None
    }

    /// The command that the settings suggest, if the codec is an external program.
    fn declared_command(&self) -> Option<&[String]> {
        None
    }

    /// The mapping of tshark's fields, if tshark decodes captures in place of this factory's codecs.
    fn dissector(&self) -> Option<&DissectorMapping> {
        None
    }
}
