//! Numbers, strings and patterns.

use super::{Items, Parsed, Parser};
use crate::syntax::ast::{Alphabet, Expression};
use crate::syntax::lexer::{Kind, Token};
use crate::vocabulary::word;

impl<'t, 'a> Parser<'t, 'a> {
    pub(super) fn number(&mut self) -> Parsed<Expression<'a>> {
        let text = self.spelling(&self.token);
        let number = match text.bytes().all(|byte| byte.is_ascii_digit()) {
            true => {
                text.parse().map_or_else(|_| Expression::Form(self.intern(text), &[]), Expression::Integer)
            }
            false => Expression::Float(text.parse().map_err(|_| self.expected("a number"))?),
        };
        self.advance();
        Ok(number)
    }

    pub(super) fn text(&mut self) -> Expression<'a> {
        let quoted = self.take_spelling();
        let inside = &quoted[1..quoted.len() - 1];
        if !inside.contains(['"', '\\', '\r']) {
            return self.characters(inside);
        }
        let (mut text, mut rest) = (String::new(), inside.chars());
        while let Some(character) = rest.next() {
            match (character, if matches!(character, '"' | '\\') { rest.next() } else { None }) {
                ('\r', _) => {}
                (_, Some(same @ ('"' | '\\' | '\''))) => text.push(same),
                (_, Some('n')) => text.push('\n'),
                (_, Some('r')) => text.push('\r'),
                (_, Some('t')) => text.push('\t'),
                // What any other escape means is left open, so that it is never held to differ from a character.
                (_, Some(_)) => return self.verbatim(&quoted.replace('\r', ""), []),
                _ => text.push(character),
            }
        }
        self.characters(&text)
    }

    pub(super) fn binary_string(&mut self) -> Expression<'a> {
        let written = self.take_spelling().to_ascii_uppercase();
        let alphabet = match written.as_bytes()[written.len() - 1] {
            b'B' => Alphabet::Bits,
            b'H' => Alphabet::Hex,
            _ => Alphabet::Octets,
        };
        let mut digits = written[1..written.len() - 2].to_owned();
        digits.retain(|digit| !digit.is_ascii_whitespace() && digit != '\\');
        if digits.contains(['?', '*']) {
            return Expression::Form(
                word!("pattern"),
                self.keep([Expression::Form(self.intern(&written), &[])]),
            );
        }
        Expression::Text(alphabet, self.arena.alloc_str(&digits))
    }

    /// After `pattern`. The values that the pattern refers to become part of it.
    pub(super) fn pattern(&mut self) -> Parsed<Expression<'a>> {
        let mut parts = Items::from_iter(
            self.modifiers(word!("@nocase")).then_some(Expression::Form(word!("@nocase"), &[])),
        );
        loop {
            parts.push(match self.token.kind {
                Kind::Text => {
                    let quoted = self.take_spelling();
                    let references = quoted.split('{').skip(1).filter_map(|rest| rest.split_once('}'));
                    self.verbatim(&quoted.replace('\r', ""), references.map(|(inside, _)| inside))
                }
                _ => self.operand()?,
            });
            if !self.eat(word!("&")) {
                return Ok(Expression::Form(word!("pattern"), self.keep_all(&parts)));
            }
        }
    }

    /// An attribute's text, with the values of all the names in it.
    pub(super) fn attribute_text(&self, tokens: &[Token]) -> Expression<'a> {
        let texts = tokens.iter().filter(|token| token.text != word!(";")).map(|token| self.spelling(token));
        let words: Vec<&str> = texts.clone().flat_map(str::split_whitespace).collect();
        self.verbatim(&words.join(" "), texts.filter_map(|text| Some(text.split_once(":=")?.1)))
    }

    fn take_spelling(&mut self) -> &'t str {
        self.spellings.text(self.advance().text)
    }

    fn characters(&self, text: &str) -> Expression<'a> {
        undecoded(text).unwrap_or_else(|| Expression::Text(Alphabet::Characters, self.arena.alloc_str(text)))
    }

    /// Text that stands for itself, with the names that the `references` in it hold.
    fn verbatim(&self, text: &str, references: impl IntoIterator<Item = &'t str>) -> Expression<'a> {
        let is_between = |character: char| !character.is_ascii_alphanumeric() && character != '_';
        let words = references.into_iter().flat_map(|reference| reference.split(is_between));
        let names = words.filter(|word| word.starts_with(char::is_alphabetic));
        let names = Items::from_iter(names.map(|name| Expression::Name(self.intern(name))));
        undecoded(text).unwrap_or_else(|| Expression::Form(self.intern(text), self.keep_all(&names)))
    }
}

/// Bytes that were not UTF-8 have all become one character, so the string's value is not known.
fn undecoded(text: &str) -> Option<Expression<'static>> {
    (!text.is_ascii() && text.contains(char::REPLACEMENT_CHARACTER)).then_some(Expression::Undecoded)
}
