//! Model files. A reader gives a [`RawModel`], whose labels are still text; [`Spelling`] says what they mean.

pub mod aut;
pub mod dot;
mod label_map;
pub mod mermaid;
mod raw;
mod spelling;

pub use label_map::LabelMap;
pub use raw::{RawLabel, RawModel, RawTransition};
pub use spelling::{Marks, Patterns, Spelling, from_basic_regex};

/// Why a file cannot be read. The line counts from 1.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}:{line}: {cause}")]
pub struct ReadError {
    pub file: String,
    pub line: u32,
    pub cause: String,
}

impl ReadError {
    fn new(file: &str, line: u32, cause: impl Into<String>) -> Self {
        Self { file: file.to_owned(), line, cause: cause.into() }
    }
}

/// The start of a user's text, for a message.
fn excerpt(text: &str) -> String {
    const SHOWN: usize = 60;
    text.char_indices().nth(SHOWN).map_or_else(|| text.to_owned(), |(end, _)| format!("{}...", &text[..end]))
}

/// A carriage return ends a line only in a text that has no line feed.
fn line_end(text: &str) -> u8 {
    if text.contains('\n') { b'\n' } else { b'\r' }
}

fn line_ends(text: &str) -> memchr::Memchr<'_> {
    memchr::memchr_iter(line_end(text), text.as_bytes())
}

/// The lines that are not blank, trimmed, with their numbers.
fn content_lines(text: &str) -> impl Iterator<Item = (u32, &str)> {
    let mut start = 0;
    let ends = line_ends(text).chain([text.len()]);
    let rows = ends.map(move |end| text[std::mem::replace(&mut start, end + 1)..end].trim_ascii());
    (1..).zip(rows).filter(|(_, row)| !row.is_empty())
}

fn unquoted(text: &str) -> Option<&str> {
    text.strip_prefix('"')?.strip_suffix('"')
}

/// A label or a name as every writer gives it: control characters are spelled out, so that none can end a line.
fn one_line(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

fn without_quotes(text: &str) -> &str {
    unquoted(text).unwrap_or(text)
}
