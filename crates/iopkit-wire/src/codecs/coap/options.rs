//! The options of RFC 7252, table 4, and of its common extensions.

use std::ops::RangeInclusive;

pub const URI_PATH: u32 = 11;
pub const URI_QUERY: u32 = 15;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Number,
    Opaque,
    Text,
    /// Only its presence matters.
    Flag,
    /// One part of `path`.
    Segment,
}

pub struct Definition {
    pub number: u32,
    pub field: &'static str,
    pub format: Format,
    pub length: RangeInclusive<usize>,
    pub repeatable: bool,
}

const fn once(number: u32, field: &'static str, format: Format, length: RangeInclusive<usize>) -> Definition {
    Definition { number, field, format, length, repeatable: false }
}

const fn many(number: u32, field: &'static str, format: Format, length: RangeInclusive<usize>) -> Definition {
    Definition { number, field, format, length, repeatable: true }
}

pub static DEFINITIONS: [Definition; 26] = [
    many(1, "if_match", Format::Opaque, 0..=8),
    once(3, "host", Format::Text, 1..=255),
    many(4, "etag", Format::Opaque, 1..=8),
    once(5, "if_none_match", Format::Flag, 0..=0),
    once(6, "observe", Format::Number, 0..=3),
    once(7, "port", Format::Number, 0..=2),
    many(8, "location_path", Format::Text, 0..=255),
    once(9, "oscore", Format::Flag, 0..=255),
    many(URI_PATH, "path", Format::Segment, 0..=255),
    once(12, "content_format", Format::Number, 0..=2),
    once(14, "max_age", Format::Number, 0..=4),
    many(URI_QUERY, "path", Format::Segment, 0..=255),
    once(16, "hop_limit", Format::Number, 1..=1),
    once(17, "accept", Format::Number, 0..=2),
    once(19, "quick_block1", Format::Number, 0..=3),
    many(20, "location_query", Format::Text, 0..=255),
    once(23, "block2", Format::Number, 0..=3),
    once(27, "block1", Format::Number, 0..=3),
    once(28, "size2", Format::Number, 0..=4),
    many(31, "quick_block2", Format::Number, 0..=3),
    once(35, "proxy_uri", Format::Text, 1..=1034),
    once(39, "proxy_scheme", Format::Text, 1..=255),
    once(60, "size1", Format::Number, 0..=4),
    once(252, "echo", Format::Opaque, 1..=40),
    once(258, "no_response", Format::Number, 0..=1),
    many(292, "request_tag", Format::Opaque, 0..=8),
];

pub fn definition(number: u32) -> Option<&'static Definition> {
    DEFINITIONS.iter().find(|definition| definition.number == number)
}
