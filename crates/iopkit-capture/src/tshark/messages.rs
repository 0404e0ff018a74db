//! Converts the layers of a frame to messages.

use iopkit_ir::{Message, Value};
use iopkit_wire::dissector::{DissectorMapping, MessageRule};

use super::packet::{Layer, has_field, list_occurrences};
use super::types::{FieldType, FieldTypes, parse_number};

/// A protocol data unit: one layer of the protocol, and the layers of its payload.
pub struct Pdu<'a> {
    pub layers: &'a [Layer],
    /// The layers before the frame's first PDU, such as IP and TCP.
    shared_layers: &'a [Layer],
}

pub fn split_pdus<'a>(layers: &'a [Layer], mapping: &DissectorMapping) -> Vec<Pdu<'a>> {
    // A dissector may name its layers differently.
    let has_named_layer = layers.iter().any(|layer| layer.name == mapping.dissector);
    let is_start = |layer: &Layer| {
        if has_named_layer {
            layer.name == mapping.dissector
        } else {
            mapping.messages.iter().any(|rule| has_field(std::slice::from_ref(layer), &rule.field))
        }
    };
    let (shared_layers, rest) = layers.split_at(layers.iter().position(is_start).unwrap_or(layers.len()));
    rest.chunk_by(|_, next| !is_start(next)).map(|layers| Pdu { layers, shared_layers }).collect()
}

impl Pdu<'_> {
    fn list_occurrences(&self, field: &str) -> Vec<&str> {
        let own = list_occurrences(self.layers, field);
        if own.is_empty() { list_occurrences(self.shared_layers, field) } else { own }
    }

    /// Returns at least one item, which is `None` for a message that no rule names. Some dissectors put several
    /// messages in one layer, where the field of a rule then occurs once for each.
    pub fn build_messages(&self, mapping: &DissectorMapping, types: &FieldTypes) -> Vec<Option<Message>> {
        let counts = mapping.messages.iter().map(|rule| list_occurrences(self.layers, &rule.field).len());
        let message_count = counts.fold(1, usize::max);
        let build_message = |index: usize| {
            let is_applicable = |rule: &&MessageRule| {
                self.list_occurrences(&rule.field)
                    .get(index)
                    .is_some_and(|actual| has_expected_value(rule, actual))
            };
            let rule = mapping.messages.iter().find(is_applicable)?;
            let mut message = Message::new(rule.name.clone());
            message.fields.extend(mapping.fields.iter().map(|(name, field)| {
                let field_type =
                    types.get(&(rule.name.clone(), name.clone())).unwrap_or(&FieldType::Inferred);
                let occurrences = self.list_occurrences(field);
                let value = if occurrences.is_empty() || message_count == 1 {
                    field_type.parse_values(&occurrences)
                } else if occurrences.len() == message_count {
                    field_type.parse_values(&occurrences[index..=index])
                } else {
                    // The layer does not show which of its messages each value belongs to.
                    Value::Unknown
                };
                (name.clone(), value)
            }));
            Some(message)
        };
        (0..message_count).map(build_message).collect()
    }
}

fn has_expected_value(rule: &MessageRule, actual: &str) -> bool {
    rule.expected.as_deref().is_none_or(|expected| {
        let expected_number = str::from_utf8(expected).ok().and_then(parse_number);
        expected == actual.as_bytes()
            || (expected_number.is_some() && expected_number == parse_number(actual))
    })
}
