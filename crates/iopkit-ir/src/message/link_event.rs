//! Events of a connection itself, as opposed to the messages that it carries.

use super::{CONNECTION_FIELD, Message, MessageKind};
use crate::ConnectionId;

/// A specification reacts to one of these by declaring a message with its [`name`](Self::name).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum LinkEvent {
    Open,
    Close,
    /// The observer missed the start of the connection, or a part of its traffic.
    Gap,
    /// The observer will see nothing more of the connection.
    End,
    /// The sender's bytes cannot be decoded. See [`DecodeError`].
    DecodeError,
}

impl LinkEvent {
    const ALL: [Self; 5] = [Self::Open, Self::Close, Self::Gap, Self::End, Self::DecodeError];

    /// Returns the message name that specifications and saved tests use.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Close => "close",
            Self::Gap => "joined",
            Self::End => "ended",
            Self::DecodeError => "malformed",
        }
    }

    #[inline]
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|event| event.name() == name)
    }

    /// Whether the event describes the observation, so that no party causes it.
    pub fn is_from_observer(self) -> bool {
        matches!(self, Self::Gap | Self::End)
    }

    pub fn to_message(self, connection: ConnectionId) -> Message {
        Message::from(MessageKind::Link(self)).with(CONNECTION_FIELD, connection)
    }
}

/// One way in which bytes can fail to decode. A codec declares each of its own once, as a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DecodeError {
    /// The value of the field `reason`, by which specifications and saved tests name the error.
    pub reason: &'static str,
    /// Bytes that cause the error, if a simulated party can send it.
    pub example: Option<&'static [u8]>,
    /// The bytes exceed a limit of the decoder, and may be legal.
    pub is_limit: bool,
}

impl DecodeError {
    const REASON_FIELD: &str = "reason";
    const LIMIT_FIELD: &str = "exceeds_limit";

    pub const fn new(reason: &'static str) -> Self {
        Self { reason, example: None, is_limit: false }
    }

    /// Creates an error for bytes that exceed a limit of the decoder, which is no party's fault.
    pub const fn from_limit(reason: &'static str) -> Self {
        Self { is_limit: true, ..Self::new(reason) }
    }

    pub const fn with_example(self, example: &'static [u8]) -> Self {
        Self { example: Some(example), ..self }
    }

    pub fn to_message(self) -> Message {
        let message =
            Message::from(MessageKind::Link(LinkEvent::DecodeError)).with(Self::REASON_FIELD, self.reason);
        if self.is_limit { message.with(Self::LIMIT_FIELD, true) } else { message }
    }

    /// Whether `message` stands for an error that [`from_limit`](Self::from_limit) created.
    pub fn reports_limit(message: &Message) -> bool {
        message.link_event() == Some(LinkEvent::DecodeError)
            && message.find_field(Self::LIMIT_FIELD).is_some()
    }

    /// Whether `message` is this error, or a decode error that names no reason.
    pub fn is_requested_by(self, message: &Message) -> bool {
        let reason = message.get(Self::REASON_FIELD).as_bytes().filter(|reason| !reason.is_empty());
        message.link_event() == Some(LinkEvent::DecodeError)
            && reason.is_none_or(|reason| reason == self.reason.as_bytes())
    }
}
