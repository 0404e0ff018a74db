//! Messages: a kind and typed fields.

mod label;
mod link_event;
mod schema;
mod syntax;

use std::fmt;

use iopkit_lts::Text;

pub use self::label::{EventLabel, MessageLabel};
pub use self::link_event::{DecodeError, LinkEvent};
pub use self::schema::{Field, Fields, MessageSchema, ValueConstraint, ValueSource};
pub use self::syntax::{MessageSyntaxError, parse_string_literal};
use crate::ids::ConnectionId;
use crate::value::{Value, is_same_text, write_delimited};

/// The field that holds a message's [`ConnectionId`].
pub const CONNECTION_FIELD: &str = "conn";

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum MessageKind {
    /// A message of the protocol or of an upper interface. Its name is never that of a [`LinkEvent`].
    Named(Text),
    Link(LinkEvent),
}

impl MessageKind {
    pub fn from_name(name: impl Into<Text>) -> Self {
        let name = name.into();
        LinkEvent::from_name(&name).map_or(Self::Named(name), Self::Link)
    }

    #[inline]
    pub fn name(&self) -> &str {
        match self {
            Self::Named(name) => name,
            Self::Link(event) => event.name(),
        }
    }

    #[inline]
    pub fn link_event(&self) -> Option<LinkEvent> {
        if let Self::Link(event) = self { Some(*event) } else { None }
    }
}

impl Default for MessageKind {
    fn default() -> Self {
        Self::Named(Text::default())
    }
}

/// Displays as `NAME{field: value, ...}`, which [`str::parse`] reads back.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Message {
    pub kind: MessageKind,
    pub fields: Vec<(Text, Value)>,
}

impl Message {
    pub fn new(name: impl Into<Text>) -> Self {
        MessageKind::from_name(name).into()
    }

    #[inline]
    pub fn name(&self) -> &str {
        self.kind.name()
    }

    #[inline]
    pub fn link_event(&self) -> Option<LinkEvent> {
        self.kind.link_event()
    }

    pub fn connection(&self) -> Option<ConnectionId> {
        self.get(CONNECTION_FIELD).as_int().map(ConnectionId)
    }

    #[inline(always)]
    pub fn with(mut self, field: &'static str, value: impl Into<Value>) -> Self {
        self.fields.push((Text::new_static(field), value.into()));
        self
    }

    /// Returns the same message with other `values`, given in the order of its fields.
    pub fn with_values(&self, values: &[Value]) -> Self {
        let fields = self.fields.iter().zip(values).map(|((name, _), value)| (name.clone(), value.clone()));
        Self { kind: self.kind.clone(), fields: fields.collect() }
    }

    /// Returns the index of `field` in [`fields`](Self::fields).
    #[inline]
    pub fn find_field(&self, field: &str) -> Option<usize> {
        self.fields.iter().position(|(name, _)| is_same_text(name, field))
    }

    /// Returns the value of `field`, or [`Value::None`] if the message lacks it.
    #[inline]
    pub fn get(&self, field: &str) -> &Value {
        self.find_field(field).map_or(&Value::None, |index| &self.fields[index].1)
    }

    /// Whether the message has the kind of `pattern`, and each of its field values that is not unknown.
    pub fn matches(&self, pattern: &Self) -> bool {
        let mut constraints = pattern.fields.iter();
        constraints.all(|(field, value)| *value == Value::Unknown || self.get(field) == value)
            && self.kind == pattern.kind
    }

    /// Returns the kind that stands for this message and its values together.
    pub(crate) fn to_atomic_kind(&self) -> MessageKind {
        if self.fields.is_empty() { self.kind.clone() } else { MessageKind::Named(self.to_string().into()) }
    }
}

impl From<MessageKind> for Message {
    fn from(kind: MessageKind) -> Self {
        Self { kind, fields: Vec::new() }
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        if self.fields.is_empty() {
            return Ok(());
        }
        write_delimited(f, ["{", "}"], &self.fields, |f, (name, value)| write!(f, "{name}: {value}"))
    }
}
