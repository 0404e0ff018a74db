//! The template of a line: literal text, `{field}`, `{field:word}`, `{field:int}` and `[optional parts]`.

use iopkit_ir::{Message, Text, Value};
use regex::bytes::Regex;

use crate::fields::Fields;
use crate::settings::split_bytes;

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum TemplateError {
    #[error("nested or unpaired brackets")]
    UnpairedBracket,
    #[error("an unclosed bracket")]
    UnclosedBracket,
    #[error("an unclosed brace")]
    UnclosedBrace,
    #[error("a kind other than `word` and `int`")]
    UnknownFieldKind,
    #[error("a backslash at its end")]
    TrailingBackslash,
    #[error("too many parts")]
    TooLarge,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum FieldKind {
    Text,
    Word,
    Int,
}

enum Part {
    Literal(Vec<u8>),
    Field(Text, FieldKind),
}

/// Parts that are all present or all absent.
#[derive(Default)]
struct Group {
    parts: Vec<Part>,
    is_optional: bool,
}

pub struct Template {
    groups: Vec<Group>,
    /// Its fields match whole characters, so that none is split between two fields.
    utf8_pattern: Regex,
    /// For a line that is not UTF-8. Its fields match any bytes.
    byte_pattern: Regex,
}

impl Template {
    pub fn parse(mut rest: &[u8]) -> Result<Self, TemplateError> {
        let (mut groups, mut group) = (Vec::new(), Group::default());
        while let Some(&byte) = rest.split_off_first() {
            match byte {
                b'[' | b']' if group.is_optional == (byte == b'[') => {
                    return Err(TemplateError::UnpairedBracket);
                }
                b'[' | b']' => groups.push(std::mem::replace(
                    &mut group,
                    Group { parts: Vec::new(), is_optional: byte == b'[' },
                )),
                b'{' => {
                    let field;
                    (field, rest) = split_bytes(rest, "}").ok_or(TemplateError::UnclosedBrace)?;
                    let (name, kind) = match split_bytes(field, ":") {
                        None => (field, FieldKind::Text),
                        Some((name, b"word")) => (name, FieldKind::Word),
                        Some((name, b"int")) => (name, FieldKind::Int),
                        Some(_) => return Err(TemplateError::UnknownFieldKind),
                    };
                    group.parts.push(Part::Field(String::from_utf8_lossy(name).into(), kind));
                }
                b'\\' => group.push_literal(*rest.split_off_first().ok_or(TemplateError::TrailingBackslash)?),
                literal => group.push_literal(literal),
            }
        }
        if group.is_optional {
            return Err(TemplateError::UnclosedBracket);
        }
        groups.push(group);
        let compile_pattern = |field_flags| {
            let pattern: String = groups.iter().map(|group| group.build_pattern(field_flags)).collect();
            Regex::new(&format!(r"(?is)\A{pattern}[ \t]*\z")).map_err(|_| TemplateError::TooLarge)
        };
        Ok(Self { utf8_pattern: compile_pattern("u")?, byte_pattern: compile_pattern("-u")?, groups })
    }

    /// Returns the fields of `line`, if it matches.
    pub fn decode_line(&self, line: &[u8]) -> Option<Vec<(Text, Value)>> {
        let pattern = if str::from_utf8(line).is_ok() { &self.utf8_pattern } else { &self.byte_pattern };
        let captures = pattern.captures(line)?;
        let fields = self.groups.iter().flat_map(Group::fields).zip(captures.iter().skip(1));
        let present = fields.filter_map(|(field, capture)| Some((field, capture?.as_bytes())));
        let parse_value = |kind, bytes| match kind {
            FieldKind::Int => str::from_utf8(bytes).ok()?.parse().ok().map(Value::Int),
            FieldKind::Text | FieldKind::Word => Some(Value::from_bytes(bytes)),
        };
        present.map(|((name, kind), bytes)| Some((name.clone(), parse_value(kind, bytes)?))).collect()
    }

    pub fn encode_line(&self, message: &Message) -> Vec<u8> {
        let fields = Fields(message);
        let groups = self
            .groups
            .iter()
            .filter(|group| !group.is_optional || group.fields().any(|(name, _)| fields.has(name)));
        let bytes = groups.flat_map(|group| &group.parts).flat_map(|part| match part {
            Part::Literal(bytes) => bytes.clone(),
            Part::Field(name, _) => fields.bytes(name),
        });
        bytes.collect()
    }
}

impl Group {
    fn push_literal(&mut self, byte: u8) {
        match self.parts.last_mut() {
            Some(Part::Literal(bytes)) => bytes.push(byte),
            _ => self.parts.push(Part::Literal(vec![byte])),
        }
    }

    fn fields(&self) -> impl Iterator<Item = (&Text, FieldKind)> {
        self.parts
            .iter()
            .filter_map(|part| if let Part::Field(name, kind) = part { Some((name, *kind)) } else { None })
    }

    fn build_pattern(&self, field_flags: &str) -> String {
        let parts = self.parts.iter().map(|part| match part {
            Part::Literal(bytes) => build_literal_pattern(bytes),
            Part::Field(_, FieldKind::Text) => format!("((?{field_flags}:.*?))"),
            Part::Field(_, FieldKind::Word) => format!("((?{field_flags}:[^ \t]+))"),
            Part::Field(_, FieldKind::Int) => "(-?[0-9]+)".to_owned(),
        });
        format!("(?:{}){}", parts.collect::<String>(), if self.is_optional { "?" } else { "" })
    }
}

fn build_literal_pattern(bytes: &[u8]) -> String {
    let mut pattern = String::new();
    for chunk in bytes.utf8_chunks() {
        pattern += &regex::escape(chunk.valid()).replace(' ', "[ \t]+");
        pattern.extend(chunk.invalid().iter().map(|byte| format!(r"(?-u:\x{byte:02X})")));
    }
    pattern
}
