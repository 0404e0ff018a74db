//! The declared fields of a message, with their defaults, constraints and values for generation.

use std::sync::Arc;

use iopkit_lts::Text;

use super::{CONNECTION_FIELD, Message, MessageKind};
use crate::value::Value;

/// The values of an event: its fields in declared order, followed by its derived values.
pub type Fields = Vec<Value>;

#[derive(Clone, Debug)]
pub struct Field {
    pub name: Text,
    pub default: Value,
    pub source: ValueSource,
    pub constraint: ValueConstraint,
    /// Its values are redacted in all output.
    pub is_secret: bool,
}

/// The source of a generated value for a field that is otherwise unconstrained.
#[derive(Clone, Debug)]
pub enum ValueSource {
    Samples(Arc<[Value]>),
    /// The next value of one of the specification's fresh sequences, as a number or through a template.
    Fresh {
        sequence: usize,
        template: Option<Text>,
    },
}

#[derive(Clone, Debug)]
pub enum ValueConstraint {
    Any,
    Range(i64, i64),
    OneOf(Arc<[Text]>),
}

#[derive(Clone, Debug)]
pub struct MessageSchema {
    pub kind: MessageKind,
    pub fields: Vec<Field>,
}

impl MessageSchema {
    pub fn name(&self) -> &str {
        self.kind.name()
    }

    pub fn has_connection(&self) -> bool {
        self.fields.iter().any(|field| field.name == CONNECTION_FIELD)
    }

    /// Returns the values of `message` in declared order. Undeclared fields are dropped, and missing ones
    /// take their defaults.
    pub fn bind_fields(&self, message: &Message) -> Fields {
        let value = |field: &Field| {
            message.find_field(&field.name).map_or(&field.default, |index| &message.fields[index].1).clone()
        };
        self.fields.iter().map(value).collect()
    }

    /// Builds the message with these `values`, without the fields that are `none` and default to it.
    pub fn build_message(&self, values: &[Value]) -> Message {
        let present = self
            .fields
            .iter()
            .zip(values)
            .filter(|(field, value)| (*value, &field.default) != (&Value::None, &Value::None));
        Message {
            kind: self.kind.clone(),
            fields: present.map(|(field, value)| (field.name.clone(), value.clone())).collect(),
        }
    }
}
