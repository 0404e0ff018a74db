use iopkit_ir::{LinkEvent, Message};

use super::options::{DEFINITIONS, Format, URI_PATH, URI_QUERY, definition};
use super::{
    DECODE_ERRORS, NAMES, NO_PAYLOAD, NOT_EMPTY, OPTION_DELTA, OPTION_LENGTH, PAYLOAD_MARKER, SHORT_OPTION,
    SHORT_TOKEN, TOKEN_LENGTH,
};
use crate::CodecError;
use crate::fields::Fields;

pub fn message(message: &Message) -> Result<Vec<u8>, CodecError> {
    let fields = Fields(message);
    if message.link_event() == Some(LinkEvent::DecodeError) {
        return fields.encode_decode_error(&DECODE_ERRORS);
    }
    let kind = NAMES
        .iter()
        .position(|name| *name == message.name())
        .ok_or_else(|| fields.error("no such CoAP type"))?;
    let code = fields.number("code", 10, 0)?;
    if code / 100 > 7 || code % 100 > 31 {
        return Err(fields.error("`code` must have a class up to 7 and a detail up to 31, as in 205"));
    }
    let mut bytes = vec![(fields.number("version", 2, 1)? << 6) as u8 | (kind as u8) << 4];
    bytes.push((((code / 100) << 5) | (code % 100)) as u8);
    bytes.extend((fields.number("id", 16, 0)? as u16).to_be_bytes());

    let error = fields.text("error");
    let error = error.as_deref();
    let mut token = fields.opaque("token")?;
    if error == Some(TOKEN_LENGTH) {
        token.resize(15, b'0');
        bytes[0] |= 15;
    } else if error == Some(SHORT_TOKEN) {
        bytes[0] |= 8;
        bytes.extend(token.iter().take(4));
        return Ok(bytes);
    } else {
        bytes[0] |= extended(token.len(), &mut bytes);
    }
    bytes.extend(token);

    let mut previous = 0;
    for (number, value) in options(fields)? {
        let head = bytes.len();
        bytes.push(0);
        bytes[head] =
            extended((number - previous) as usize, &mut bytes) << 4 | extended(value.len(), &mut bytes);
        bytes.extend(value);
        previous = number;
    }
    let payload = fields.bytes("payload");
    match error {
        Some(OPTION_DELTA) => bytes.extend(b"\xF1x"),
        Some(OPTION_LENGTH) => bytes.extend(b"\x1F0123456789abcde"),
        Some(SHORT_OPTION) => bytes.extend(b"\x18x"),
        Some(NO_PAYLOAD) => bytes.push(PAYLOAD_MARKER),
        Some(NOT_EMPTY) => bytes.extend([PAYLOAD_MARKER, b'x']),
        None | Some(TOKEN_LENGTH) if payload.is_empty() => {}
        None | Some(TOKEN_LENGTH) => bytes.extend(std::iter::once(PAYLOAD_MARKER).chain(payload)),
        Some(_) => return Err(fields.error("no such format error")),
    }
    Ok(bytes)
}

fn options(fields: Fields) -> Result<Vec<(u32, Vec<u8>)>, CodecError> {
    let mut options = Vec::new();
    for definition in DEFINITIONS.iter().filter(|definition| fields.has(definition.field)) {
        let field = definition.field;
        let value = match definition.format {
            Format::Number => {
                fields.number(field, 32, 0)?.to_be_bytes().into_iter().skip_while(|byte| *byte == 0).collect()
            }
            Format::Opaque => fields.opaque(field)?,
            Format::Text => fields.bytes(field),
            Format::Flag if fields.flag(field) => Vec::new(),
            Format::Flag | Format::Segment => continue,
        };
        options.push((definition.number, value));
    }
    let uri = fields.bytes("path");
    let mut parts = uri.splitn(2, |byte| *byte == b'?');
    if let Some(path) = parts.next().filter(|path| !matches!(*path, b"" | b"/")) {
        let segments = path.strip_prefix(b"/").unwrap_or(path).split(|byte| *byte == b'/');
        options.extend(segments.map(|segment| (URI_PATH, segment.to_vec())));
    }
    options.extend(
        parts.flat_map(|query| query.split(|byte| *byte == b'&')).map(|part| (URI_QUERY, part.to_vec())),
    );

    let defined = |field| {
        let number = fields.number(field, 16, 0)?;
        definition(number).ok_or_else(|| fields.error(format!("`{field}` must be a known option's number")))
    };
    if fields.has("unknown_option") {
        options.push((fields.number("unknown_option", 16, 0)?, b"x".to_vec()));
    }
    if fields.has("misfit_option") {
        let definition = defined("misfit_option")?;
        options.push((definition.number, vec![0; definition.length.end() + 1]));
    }
    if fields.has("repeated_option") {
        let definition = defined("repeated_option")?;
        options.extend(std::iter::repeat_n((definition.number, vec![b'a'; *definition.length.start()]), 2));
    }
    options.sort_by_key(|(number, _)| *number);
    Ok(options)
}

/// Writes the extension bytes of `value`, and returns its nibble.
fn extended(value: usize, bytes: &mut Vec<u8>) -> u8 {
    match value {
        0..13 => value as u8,
        13..269 => {
            bytes.push((value - 13) as u8);
            13
        }
        _ => {
            bytes.extend(((value - 269) as u16).to_be_bytes());
            14
        }
    }
}
