//! Reads the text form of messages, `NAME{field: value, ...}`.

use std::str::FromStr;

use iopkit_lts::Text;

use super::{Message, MessageKind};
use crate::value::{Record, Value};

const MAX_NESTING: usize = 32;
/// In format version 1, the code point with this value plus `n` denotes the byte `n`.
const VERSION_1_BYTE_BASE: u32 = 0x10_FF00;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {expected} at `{rest}`")]
pub struct MessageSyntaxError {
    expected: &'static str,
    rest: String,
}

type Parsed<T> = Result<T, MessageSyntaxError>;

impl FromStr for Message {
    type Err = MessageSyntaxError;

    /// Reads what `Display` writes. A bare word as a value is text.
    fn from_str(text: &str) -> Parsed<Self> {
        let Some((name, rest)) = text.split_once('{') else { return Ok(Self::new(text.trim())) };
        let mut parser = Parser { rest };
        let fields = parser.parse_fields(0)?;
        if !parser.rest.trim().is_empty() {
            return Err(parser.build_error("the end of the message"));
        }
        Ok(Self { kind: MessageKind::from_name(name.trim()), fields })
    }
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn build_error(&self, expected: &'static str) -> MessageSyntaxError {
        MessageSyntaxError { expected, rest: self.rest.chars().take(30).collect() }
    }

    fn consume_token(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect_token(&mut self, token: &'static str) -> Parsed<()> {
        if self.consume_token(token) { Ok(()) } else { Err(self.build_error(token)) }
    }

    fn parse_word(&mut self, expected: &'static str) -> Parsed<&'a str> {
        let text = self.rest.trim_start();
        let end = text.find(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).unwrap_or(text.len());
        self.rest = &text[end..];
        if end == 0 { Err(self.build_error(expected)) } else { Ok(&text[..end]) }
    }

    fn parse_items<T>(
        &mut self,
        close: &'static str,
        parse: impl Fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.consume_token(close) {
            items.push(parse(self)?);
            if !self.consume_token(",") {
                self.expect_token(close)?;
                break;
            }
        }
        Ok(items)
    }

    fn parse_fields(&mut self, depth: usize) -> Parsed<Vec<(Text, Value)>> {
        self.parse_items("}", |parser| {
            let field = parser.parse_word("a field name")?;
            parser.expect_token(":")?;
            Ok((field.into(), parser.parse_value(depth)?))
        })
    }

    fn parse_value(&mut self, depth: usize) -> Parsed<Value> {
        if depth > MAX_NESTING {
            return Err(self.build_error("at most 32 nested lists and records"));
        }
        if self.consume_token("[") {
            return Ok(self.parse_items("]", |parser| parser.parse_value(depth + 1))?.into());
        }
        if self.consume_token("{") {
            return Ok(Record::from_iter(self.parse_fields(depth + 1)?).into());
        }
        if self.consume_token("\"") {
            let literal = parse_string_literal(self.rest);
            let (value, rest) = literal.ok_or_else(|| self.build_error("a well-formed string"))?;
            self.rest = rest;
            return Ok(value);
        }
        Ok(match self.parse_word("a value")? {
            "none" => Value::None,
            "_" => Value::Unknown,
            "true" => true.into(),
            "false" => false.into(),
            word => word.parse().map_or_else(|_| word.into(), Value::Int),
        })
    }
}

/// Reads a string literal from just after its opening quote, and returns its value and the text after it.
///
/// The escapes are Rust's, and `\xNN` denotes any byte.
pub fn parse_string_literal(source: &str) -> Option<(Value, &str)> {
    let (mut bytes, mut characters) = (Vec::new(), source.chars());
    loop {
        let character = match characters.next()? {
            '"' => return Some((Value::from_bytes(&bytes), characters.as_str())),
            '\\' => match characters.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                '0' => '\0',
                'u' => {
                    let (digits, rest) = characters.as_str().strip_prefix('{')?.split_once('}')?;
                    characters = rest.chars();
                    char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
                }
                'x' => {
                    let (high, low) = (characters.next()?.to_digit(16)?, characters.next()?.to_digit(16)?);
                    bytes.push((high << 4 | low) as u8);
                    continue;
                }
                escaped @ ('"' | '\'' | '\\') => escaped,
                _ => return None,
            },
            plain => plain,
        };
        match u32::from(character).checked_sub(VERSION_1_BYTE_BASE) {
            Some(byte) => bytes.push(byte as u8),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_form_round_trips() {
        let record = Record::from_iter([("host".into(), "a".into()), ("port".into(), Value::Int(1))]);
        let message = Message::new("M")
            .with("topic", "a\"{b},\\\n\u{1b}é'")
            .with("id", -3)
            .with("via", record)
            .with("codes", vec![Value::None, true.into(), Value::Unknown]);
        assert_eq!(message.to_string().parse(), Ok(message));
    }

    #[test]
    fn any_bytes_round_trip() {
        let alphabet = [b'a', b'"', b'\\', 0, 0x80, 0xC3, 0xA9, 0xF4, 0x8F, 0xBF, 0xFF];
        let mut random = fastrand::Rng::with_seed(1);
        let mut samples = vec!["\u{10ff80}".as_bytes().to_vec()];
        samples
            .resize_with(5000, || (0..random.usize(..8)).map(|_| random.choice(alphabet).unwrap()).collect());
        for bytes in samples {
            let parsed: Message =
                Message::new("M").with("data", Value::from_bytes(&bytes)).to_string().parse().unwrap();
            assert_eq!(parsed.get("data").as_bytes(), Some(&bytes[..]));
        }
    }

    #[test]
    fn bytes_of_format_version_1_are_migrated() {
        let message: Message = r#"M{data: "a\u{10ffff}"}"#.parse().unwrap();
        assert_eq!(message.to_string(), r#"M{data: "a\xff"}"#);
    }

    #[test]
    fn a_syntax_error_names_the_expected_token() {
        assert_eq!("M{a 1}".parse::<Message>().unwrap_err().to_string(), "expected : at `1}`");
    }
}
