//! The tokens of the DOT language.

use crate::formats::{ReadError, excerpt, line_end};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    /// A bare name or number, which may be a keyword.
    Word(&'a str),
    /// What stands between the quotes, with its escapes.
    Quoted(&'a str),
    /// What stands between the outer angle brackets.
    Html(&'a str),
    Sign(&'a str),
    End,
}

pub(super) struct Tokens<'a> {
    file: &'a str,
    rest: &'a str,
    rest_line: u32,
    line_end: u8,
    pub current: Token<'a>,
    /// Where the current token starts.
    pub line: u32,
}

impl<'a> Tokens<'a> {
    pub fn new(file: &'a str, text: &'a str) -> Result<Self, ReadError> {
        let mut tokens =
            Self { file, rest: text, rest_line: 1, line_end: line_end(text), current: Token::End, line: 1 };
        tokens.advance()?;
        Ok(tokens)
    }

    pub fn error(&self, cause: impl Into<String>) -> ReadError {
        ReadError::new(self.file, self.line, cause)
    }

    pub fn expected(&self, what: &str) -> ReadError {
        self.error(match self.current {
            Token::End => format!("expected {what}, but the file ends"),
            Token::Word(text) | Token::Quoted(text) | Token::Html(text) | Token::Sign(text) => {
                format!("expected {what}, found `{}`", excerpt(text))
            }
        })
    }

    /// Passes the current token if it is this sign, or this keyword in any case.
    pub fn eat(&mut self, wanted: &str) -> Result<bool, ReadError> {
        let found = matches!(self.current, Token::Sign(text) | Token::Word(text) if text.eq_ignore_ascii_case(wanted));
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    pub fn advance(&mut self) -> Result<(), ReadError> {
        self.skip_blanks()?;
        let rest = self.rest;
        let is_word = |c: char| {
            c.is_ascii_alphanumeric() || c == '_' || c == '.' || !(c.is_ascii() || c.is_whitespace())
        };
        self.current = match rest.chars().next() {
            None => Token::End,
            Some('"') => {
                let mut escaped = false;
                let length = rest[1..].find(|c| {
                    let closes = c == '"' && !escaped;
                    escaped = c == '\\' && !escaped;
                    closes
                });
                Token::Quoted(self.take_enclosed(length, "this string has no closing quote")?)
            }
            Some('<') => {
                let mut depth = 1;
                let length = rest[1..].find(|c| {
                    depth += i64::from(c == '<') - i64::from(c == '>');
                    depth == 0
                });
                Token::Html(self.take_enclosed(length, "this HTML label has no closing `>`")?)
            }
            Some('-') if rest.starts_with("->") || rest.starts_with("--") => Token::Sign(self.take(2)),
            Some(first) if first == '-' || is_word(first) => {
                let tail = rest[first.len_utf8()..].trim_start_matches(is_word);
                Token::Word(self.take(rest.len() - tail.len()))
            }
            Some(first) => Token::Sign(self.take(first.len_utf8())),
        };
        Ok(())
    }

    fn skip_blanks(&mut self) -> Result<(), ReadError> {
        loop {
            self.take(self.rest.len() - self.rest.trim_start().len());
            self.line = self.rest_line;
            let length = if self.rest.starts_with("//") || self.rest.starts_with('#') {
                self.rest.find(['\n', '\r']).unwrap_or(self.rest.len())
            } else if let Some(comment) = self.rest.strip_prefix("/*") {
                comment.find("*/").ok_or_else(|| self.error("this comment has no end"))? + 4
            } else {
                return Ok(());
            };
            self.take(length);
        }
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        self.rest_line += taken.bytes().filter(|&byte| byte == self.line_end).count() as u32;
        taken
    }

    fn take_enclosed(&mut self, length: Option<usize>, unclosed: &str) -> Result<&'a str, ReadError> {
        let length = length.ok_or_else(|| self.error(unclosed))?;
        Ok(&self.take(length + 2)[1..=length])
    }
}
