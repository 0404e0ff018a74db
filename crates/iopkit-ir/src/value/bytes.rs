//! Strings that are not UTF-8.

use std::fmt::{self, Write};
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Bytes that are not valid UTF-8. Valid ones are [`Value::Text`](super::Value::Text), so that equal bytes are
/// always equal values. [`Value::from_bytes`](super::Value::from_bytes) chooses the variant.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ByteString(pub(super) Arc<[u8]>);

impl Deref for ByteString {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// Writes `bytes` as a string literal, with `\xNN` for each byte that is no part of a UTF-8 character.
pub(super) fn write_string_literal(f: &mut fmt::Formatter<'_>, bytes: &[u8]) -> fmt::Result {
    let write_bytes = |f: &mut fmt::Formatter<'_>, bytes: &[u8]| {
        bytes.iter().try_for_each(|byte| write!(f, "\\x{byte:02x}"))
    };
    f.write_char('"')?;
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\'' => f.write_char(character),
                // As an escape or a character, the parser would read one of these as a byte of format version 1.
                '\u{10ff00}'.. => write_bytes(f, character.encode_utf8(&mut [0; 4]).as_bytes()),
                _ => write!(f, "{}", character.escape_debug()),
            }?;
        }
        write_bytes(f, chunk.invalid())?;
    }
    f.write_char('"')
}

/// Iterates over the byte length of each character. A byte that is no part of a character counts as one.
pub(crate) fn iter_character_lengths(bytes: &[u8]) -> impl Iterator<Item = usize> {
    bytes.utf8_chunks().flat_map(|chunk| {
        chunk.valid().chars().map(char::len_utf8).chain(std::iter::repeat_n(1, chunk.invalid().len()))
    })
}
