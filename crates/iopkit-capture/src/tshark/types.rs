//! Converts tshark's values to the types that a specification declares.

use hashbrown::HashMap;
use iopkit_ir::{Field, System, Text, Value, ValueSource};

#[derive(Clone, Debug, Default)]
pub enum FieldType {
    /// The declaration has no value that shows its type, so the spelling of each value decides.
    #[default]
    Inferred,
    Bool,
    Int,
    Text,
    List(Box<FieldType>),
}

/// By message name and field name.
pub type FieldTypes = HashMap<(Text, Text), FieldType>;

pub fn collect_field_types(systems: &[System]) -> FieldTypes {
    let roles = systems.iter().flat_map(|system| system.party_ids().map(|party| system.role(party)));
    let schemas = roles.flat_map(|role| &role.events).map(|event| &event.message);
    let entries = schemas.flat_map(|schema| {
        let get_key = |field: &Field| (Text::from(schema.name()), field.name.clone());
        schema.fields.iter().map(move |field| (get_key(field), FieldType::from_field(field)))
    });
    entries.collect()
}

impl FieldType {
    /// A compiled field has no type, but its default and its samples have the declared one.
    fn from_field(field: &Field) -> Self {
        match &field.source {
            ValueSource::Fresh { template: Some(_), .. } => Self::Text,
            ValueSource::Fresh { template: None, .. } => Self::Int,
            ValueSource::Samples(samples) => Self::from_values(samples.iter().chain([&field.default])),
        }
    }

    fn from_values<'a>(mut values: impl Iterator<Item = &'a Value>) -> Self {
        let find_type = |value: &Value| match value {
            Value::Bool(_) => Some(Self::Bool),
            Value::Int(_) => Some(Self::Int),
            Value::Text(_) | Value::Bytes(_) => Some(Self::Text),
            Value::List(items) => Some(Self::List(Box::new(Self::from_values(items.iter())))),
            _ => None,
        };
        values.find_map(find_type).unwrap_or_default()
    }

    /// Converts the occurrences of a field in one message.
    pub fn parse_values(&self, occurrences: &[&str]) -> Value {
        let parse_list =
            |item: &Self| occurrences.iter().map(|text| item.parse_values(&[text])).collect::<Vec<_>>();
        match (self, occurrences) {
            (_, []) => Value::None,
            (Self::List(item), _) => parse_list(item).into(),
            (_, [text]) => match (self, parse_number(text)) {
                (Self::Bool, Some(number)) => Value::Bool(number != 0),
                (Self::Int, Some(number)) => Value::Int(number),
                // A decimal number with leading zeros is text, since tshark pads no integer.
                (Self::Inferred, Some(number)) if !matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]) => {
                    Value::Int(number)
                }
                _ => Value::from_bytes(text.as_bytes()),
            },
            _ => parse_list(self).into(),
        }
    }
}

/// tshark 4.0 prints booleans as 1 and 0, and later versions as True and False.
pub fn parse_number(text: &str) -> Option<i64> {
    match (text, text.strip_prefix("0x")) {
        ("True", _) => Some(1),
        ("False", _) => Some(0),
        (_, Some(digits)) => i64::from_str_radix(digits, 16).ok(),
        (_, None) => text.parse().ok(),
    }
}
