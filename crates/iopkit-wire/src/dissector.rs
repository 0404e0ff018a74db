//! The configuration of a protocol that tshark decodes.

use iopkit_ir::{DecodeError, Text};

/// The error of a frame that tshark marks as malformed.
pub const DISSECTOR_ERROR: DecodeError = DecodeError::new("tshark cannot decode it");

/// Maps tshark's fields to messages.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DissectorMapping {
    pub dissector: String,
    /// The first rule that applies names a message.
    pub messages: Vec<MessageRule>,
    /// The name of each message field, and the tshark field that holds its value.
    pub fields: Vec<(Text, String)>,
}

impl DissectorMapping {
    /// Returns each tshark field that a rule or a message field names.
    pub fn iter_fields(&self) -> impl Iterator<Item = &str> {
        let rule_fields = self.messages.iter().map(|rule| &rule.field);
        rule_fields.chain(self.fields.iter().map(|(_, field)| field)).map(String::as_str)
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MessageRule {
    pub name: Text,
    /// The tshark field that must be present.
    pub field: String,
    /// Its required value, as the specification spells it.
    pub expected: Option<Vec<u8>>,
}
