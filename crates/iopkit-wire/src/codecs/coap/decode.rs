use iopkit_ir::{DecodeError, Message, Text, Value};

use super::options::{Format, URI_PATH, definition};
use super::{
    NAMES, NO_PAYLOAD, NOT_EMPTY, OPTION_DELTA, OPTION_LENGTH, PAYLOAD_MARKER, SHORT_HEADER, SHORT_OPTION,
    SHORT_TOKEN, TOKEN_LENGTH,
};
use crate::fields::{create_message, encode_hex_value};

/// The value of the field `error`.
type FormatError = &'static str;
type Read<T> = Result<T, FormatError>;

/// A message with a format error keeps its header, since a reset has to echo the message ID.
pub fn message(bytes: &[u8]) -> Result<Message, DecodeError> {
    let Some((&[first, code, high, low], rest)) = bytes.split_first_chunk() else {
        return Err(SHORT_HEADER);
    };
    let mut message = create_message(NAMES[usize::from(first >> 4 & 3)], 8)
        .with("code", i64::from(code >> 5) * 100 + i64::from(code & 0x1F))
        .with("id", i64::from(u16::from_be_bytes([high, low])))
        .with("version", i64::from(first >> 6));
    let outcome = match code {
        0 if first & 0xF == 0 && rest.is_empty() => Ok(()),
        0 => Err(NOT_EMPTY),
        _ => body(&mut message, first & 0xF, rest),
    };
    Ok(match outcome {
        Ok(()) => message,
        Err(error) => message.with("error", error),
    })
}

fn body(message: &mut Message, token_length: u8, mut rest: &[u8]) -> Read<()> {
    // RFC 8974 extends the token length as RFC 7252 does an option's.
    let length = extended(token_length, &mut rest, TOKEN_LENGTH, SHORT_TOKEN)?;
    set(message, "token", encode_hex_value(rest.split_off(..length).ok_or(SHORT_TOKEN)?));
    if length > 8 {
        set(message, "long_token", true.into());
    }
    let mut path = Vec::new();
    let mut number = 0_u32;
    while let Some(&head) = rest.split_off_first() {
        if head == PAYLOAD_MARKER {
            if rest.is_empty() {
                return Err(NO_PAYLOAD);
            }
            set(message, "payload", Value::from_bytes(rest));
            break;
        }
        let delta = extended(head >> 4, &mut rest, OPTION_DELTA, SHORT_OPTION)?;
        let length = extended(head & 0xF, &mut rest, OPTION_LENGTH, SHORT_OPTION)?;
        let value = rest.split_off(..length).ok_or(SHORT_OPTION)?;
        number = number.saturating_add(delta as u32);
        option(message, &mut path, number, delta == 0, value);
    }
    if !path.is_empty() {
        set(message, "path", Value::from_bytes(&path));
    }
    Ok(())
}

fn option(message: &mut Message, path: &mut Vec<u8>, number: u32, repeated: bool, value: &[u8]) {
    let as_value = Value::Int(number.into());
    let Some(definition) = definition(number) else { return set(message, "unknown_option", as_value) };
    if repeated && !definition.repeatable {
        return set(message, "repeated_option", as_value);
    }
    if !definition.length.contains(&value.len()) {
        return set(message, "misfit_option", as_value);
    }
    let decoded = match definition.format {
        Format::Number => Value::Int(value.iter().fold(0, |sum, byte| sum << 8 | i64::from(*byte))),
        Format::Opaque => encode_hex_value(value),
        Format::Text => Value::from_bytes(value),
        Format::Flag => true.into(),
        Format::Segment => {
            if number == URI_PATH && matches!(value, b"." | b"..") {
                set(message, "dot_segment", true.into());
            }
            path.push(if number == URI_PATH {
                b'/'
            } else if repeated {
                b'&'
            } else {
                b'?'
            });
            return path.extend(value);
        }
    };
    set(message, definition.field, decoded);
}

/// The first value of a field stands.
fn set(message: &mut Message, field: &'static str, value: Value) {
    if *message.get(field) == Value::None {
        message.fields.push((Text::new_static(field), value));
    }
}

fn extended(nibble: u8, rest: &mut &[u8], reserved: FormatError, short: FormatError) -> Read<usize> {
    let mut byte = || rest.split_off_first().map(|byte| usize::from(*byte)).ok_or(short);
    match nibble {
        13 => Ok(byte()? + 13),
        14 => Ok((byte()? << 8 | byte()?) + 269),
        15 => Err(reserved),
        small => Ok(small.into()),
    }
}
