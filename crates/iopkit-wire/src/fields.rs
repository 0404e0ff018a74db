//! Builds decoded messages, and reads the fields of messages to encode.

use iopkit_ir::{CONNECTION_FIELD, ConnectionId, DecodeError, Message, MessageKind, Text, Value};

use crate::CodecError;

/// Creates a message with a placeholder for [`set_connection`], and capacity for `field_count` more fields. `name`
/// must not be that of a link event.
#[inline(always)]
pub(crate) fn create_message(name: &'static str, field_count: usize) -> Message {
    let (kind, fields) = (MessageKind::Named(Text::new_static(name)), Vec::with_capacity(field_count + 1));
    Message { kind, fields }.with(CONNECTION_FIELD, Value::None)
}

/// Makes `connection` the first field of `message`.
#[inline(always)]
pub(crate) fn set_connection(message: &mut Message, connection: ConnectionId) {
    match message.fields.first_mut() {
        Some((name, value)) if name == CONNECTION_FIELD => *value = connection.into(),
        _ => message.fields.insert(0, (Text::new_static(CONNECTION_FIELD), connection.into())),
    }
}

/// Returns opaque `bytes`, such as a token, as hexadecimal text.
pub(crate) fn encode_hex_value(bytes: &[u8]) -> Value {
    hex::encode(bytes).as_str().into()
}

/// Returns the bytes of a string, and the display text of any other value. An absent value is empty.
pub(crate) fn format_value(value: &Value) -> Vec<u8> {
    match value.as_bytes() {
        Some(bytes) => bytes.to_vec(),
        None if *value == Value::None => Vec::new(),
        None => value.to_string().into_bytes(),
    }
}

/// Reads the fields of a message that is to be encoded.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'a>(pub &'a Message);

impl<'a> Fields<'a> {
    pub fn has(self, field: &str) -> bool {
        *self.0.get(field) != Value::None
    }

    pub fn flag(self, field: &str) -> bool {
        *self.0.get(field) == Value::Bool(true)
    }

    pub fn bytes(self, field: &str) -> Vec<u8> {
        format_value(self.0.get(field))
    }

    pub fn text(self, field: &str) -> Option<String> {
        self.has(field).then(|| String::from_utf8_lossy(&self.bytes(field)).into_owned())
    }

    /// Inverts [`encode_hex_value`].
    pub fn opaque(self, field: &str) -> Result<Vec<u8>, CodecError> {
        hex::decode(self.bytes(field)).map_err(|_| self.error(format!("`{field}` must be hexadecimal")))
    }

    pub fn list(self, field: &str) -> &'a [Value] {
        self.0.get(field).as_list().unwrap_or_default()
    }

    /// The field as a number of `bits` bits, or `default` if it is absent.
    pub fn number(self, field: &str, bits: u32, default: u32) -> Result<u32, CodecError> {
        if self.has(field) { self.item(field, self.0.get(field), bits) } else { Ok(default) }
    }

    pub fn item(self, field: &str, value: &Value, bits: u32) -> Result<u32, CodecError> {
        let number = value.as_int().filter(|number| (0..1 << bits).contains(number));
        number
            .map(|number| number as u32)
            .ok_or_else(|| self.error(format!("`{field}` must fit {bits} bits")))
    }

    pub fn error(self, reason: impl Into<String>) -> CodecError {
        CodecError::encode(self.0, reason)
    }

    /// Encodes a decode error as the example of the first of `errors` that has one and matches its `reason`.
    pub fn encode_decode_error(self, errors: &[DecodeError]) -> Result<Vec<u8>, CodecError> {
        let errors = errors.iter().filter(|error| error.example.is_some());
        let example =
            errors.clone().find(|error| error.is_requested_by(self.0)).and_then(|error| error.example);
        example.map(<[u8]>::to_vec).ok_or_else(|| {
            let reasons: Vec<_> = errors.map(|error| format!("{:?}", error.reason)).collect();
            self.error(format!("the reason must be one of {}", reasons.join(", ")))
        })
    }
}
