//! Transition labels that carry typed messages.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use foldhash::fast::FixedState;
use iopkit_lts::{Direction, Label, Text};

use super::Message;

/// The message of an [`EventLabel`]. It is immutable, so cloning and hashing it take constant time.
#[derive(Clone, Debug)]
pub struct MessageLabel(Arc<SharedMessage>);

#[derive(Debug, PartialEq, Eq)]
struct SharedMessage {
    hash: u64,
    message: Message,
    /// The text of a model file's label, where it differs from how `message` displays.
    source_text: Option<Text>,
}

impl MessageLabel {
    /// Reads a label of a model file or a saved test. Text that is no message with fields is a name.
    pub fn from_text(text: &str) -> Self {
        match text.contains('{').then(|| text.parse::<Message>()) {
            Some(Ok(message)) => {
                let source_text = (message.to_string() != text).then(|| text.into());
                Self::new(message, source_text)
            }
            _ => Message::new(text).into(),
        }
    }

    fn new(message: Message, source_text: Option<Text>) -> Self {
        let hash = FixedState::default().hash_one(&message);
        Self(Arc::new(SharedMessage { hash, message, source_text }))
    }
}

impl From<Message> for MessageLabel {
    fn from(message: Message) -> Self {
        Self::new(message, None)
    }
}

impl Deref for MessageLabel {
    type Target = Message;

    fn deref(&self) -> &Message {
        &self.0.message
    }
}

impl PartialEq for MessageLabel {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0 == other.0
    }
}

impl Eq for MessageLabel {}

impl Hash for MessageLabel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl Ord for MessageLabel {
    fn cmp(&self, other: &Self) -> Ordering {
        let [own, other] = [self, other].map(|label| (label.name(), &label.fields, &label.0.source_text));
        own.cmp(&other)
    }
}

impl PartialOrd for MessageLabel {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for MessageLabel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0.source_text {
            Some(text) => f.write_str(text),
            None => self.0.message.fmt(f),
        }
    }
}

/// What a step of a [`Machine`](crate::Machine) does: a graph's [`Label`] with its message parsed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum EventLabel {
    Internal,
    /// Observed quiescence.
    Delta,
    Event {
        port: Text,
        direction: Direction,
        message: MessageLabel,
    },
    /// A label with no direction, such as a verdict mark. It is no behaviour of a party.
    Plain(Text),
}

impl EventLabel {
    /// Reads the syntax of [`Label::parse`].
    pub fn parse(text: &str) -> Self {
        Self::from(&Label::parse(text))
    }

    pub fn direction(&self) -> Option<Direction> {
        if let Self::Event { direction, .. } = self { Some(*direction) } else { None }
    }

    pub fn message(&self) -> Option<&MessageLabel> {
        if let Self::Event { message, .. } = self { Some(message) } else { None }
    }

    /// Returns the name of the message, or the empty string if the label has none.
    pub fn message_name(&self) -> &str {
        self.message().map_or("", |message| message.name())
    }

    pub fn to_graph_label(&self) -> Label {
        match self {
            Self::Internal => Label::Internal,
            Self::Delta => Label::Delta,
            Self::Event { port, direction, message } => Label::Event {
                port: port.clone(),
                direction: *direction,
                message: message.to_string().into(),
            },
            Self::Plain(text) => Label::Plain(text.clone()),
        }
    }
}

impl From<&Label> for EventLabel {
    fn from(label: &Label) -> Self {
        match label {
            Label::Internal => Self::Internal,
            Label::Delta => Self::Delta,
            Label::Event { port, direction, message } => Self::Event {
                port: port.clone(),
                direction: *direction,
                message: MessageLabel::from_text(message),
            },
            Label::Plain(text) => Self::Plain(text.clone()),
        }
    }
}

impl fmt::Display for EventLabel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Event { port, direction, message } => write!(f, "{port}{}{message}", direction.sign()),
            other => other.to_graph_label().fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Value;

    #[test]
    fn a_label_keeps_its_source_text_and_has_typed_fields() {
        for text in ["p!M{id:1, tag: a}", "p!M{id: 1}", "p?send{1}", "p?a b", "tau", "delta", "pass"] {
            assert_eq!(EventLabel::parse(text).to_string(), text);
        }
        assert_eq!(*MessageLabel::from_text("M{id:1}").get("id"), Value::Int(1));
        assert_eq!(MessageLabel::from_text("M{id: 1}"), Message::new("M").with("id", 1).into());
    }
}
