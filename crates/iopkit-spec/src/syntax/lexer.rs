//! Splits a source file into tokens. No word is reserved here: the parser knows keywords by their place.

use iopkit_ir::{Text, Value, parse_string_literal};

use crate::diagnostic::Diagnostic;
use crate::source::Span;

const MAX_NAME_BYTES: usize = 256;

/// Longer symbols come before their prefixes.
const SYMBOLS: &[&str] = &[
    "->", "..", "==", "!=", "<=", ">=", "+=", "-=", "??", "{", "}", "(", ")", "[", "]", "<", ">", ",", ":",
    ";", ".", "=", "?", "!", "|", "+", "-", "*", "/", "%", "~", "&", "^",
];

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Word(Text),
    Symbol(&'static str),
    Int(i64),
    Milliseconds(i64),
    Text(Value),
    /// Already reported.
    Invalid,
    End,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
    pub starts_line: bool,
    /// The `///` comment before it.
    pub doc: Option<Text>,
}

/// The last token is always [`Kind::End`].
pub fn tokenize(file: u32, text: &str, diagnostics: &mut Vec<Diagnostic>) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut rest = text;
    let mut starts_line = true;
    let mut doc: Vec<&str> = Vec::new();
    loop {
        let trimmed = rest.trim_start();
        starts_line |= rest[..rest.len() - trimmed.len()].contains('\n');
        rest = trimmed;
        if rest.starts_with("//") {
            let (comment, after) = rest.split_at(rest.find('\n').unwrap_or(rest.len()));
            doc.extend(comment.strip_prefix("///").map(str::trim));
            rest = after;
            continue;
        }
        if let Some((comment, after)) = rest.strip_prefix("/*").and_then(|body| body.split_once("*/")) {
            starts_line |= comment.contains('\n');
            rest = after;
            continue;
        }
        let (kind, length) = read_token(rest);
        let start = text.len() - rest.len();
        let span = Span { file, start: start as u32, end: (start + length) as u32 };
        let kind = kind.unwrap_or_else(|message| {
            diagnostics.push(Diagnostic::error(span, message));
            Kind::Invalid
        });
        let at_end = kind == Kind::End;
        let joined = (!doc.is_empty()).then(|| std::mem::take(&mut doc).join(" ").into());
        tokens.push(Token { kind, span, starts_line: starts_line || at_end, doc: joined });
        if at_end {
            return tokens;
        }
        rest = &rest[length..];
        starts_line = false;
    }
}

/// The token at the start of `text`, and its length in bytes.
fn read_token(text: &str) -> (Result<Kind, String>, usize) {
    let Some(first) = text.chars().next() else { return (Ok(Kind::End), 0) };
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    if is_word(first) {
        let word = &text[..text.find(|c| !is_word(c)).unwrap_or(text.len())];
        if word.len() > MAX_NAME_BYTES {
            return (Err(format!("a name has at most {MAX_NAME_BYTES} bytes")), word.len());
        }
        return (
            if first.is_ascii_digit() { read_number(word) } else { Ok(Kind::Word(word.into())) },
            word.len(),
        );
    }
    if first == '"' {
        let quoted = parse_string_literal(&text[1..]).map(|(value, after)| (value, text.len() - after.len()));
        return match quoted.filter(|(_, length)| !text[..*length].contains('\n')) {
            Some((value, length)) => (Ok(Kind::Text(value)), length),
            None => (
                Err("this string has no closing quote, or an unknown escape".to_owned()),
                text.find('\n').unwrap_or(text.len()),
            ),
        };
    }
    if text.starts_with("/*") {
        return (Err("this comment is never closed with `*/`".to_owned()), text.len());
    }
    match SYMBOLS
        .iter()
        .find(|symbol| symbol.as_bytes()[0] == text.as_bytes()[0] && text.starts_with(**symbol))
    {
        Some(symbol) => (Ok(Kind::Symbol(symbol)), symbol.len()),
        None if "“”‘’'".contains(first) => {
            (Err("strings take straight double quotes".to_owned()), first.len_utf8())
        }
        None => (Err(format!("unexpected character {first:?}")), first.len_utf8()),
    }
}

fn read_number(word: &str) -> Result<Kind, String> {
    let (digits, unit) = word.split_at(word.find(|c: char| !c.is_ascii_digit()).unwrap_or(word.len()));
    let scaled = |factor: i64| digits.parse::<i64>().ok()?.checked_mul(factor);
    match unit {
        "" => scaled(1).map(Kind::Int),
        "ms" => scaled(1).map(Kind::Milliseconds),
        "s" => scaled(1000).map(Kind::Milliseconds),
        "min" => scaled(60_000).map(Kind::Milliseconds),
        _ => word.strip_prefix("0x").and_then(|hex| i64::from_str_radix(hex, 16).ok()).map(Kind::Int),
    }
    .ok_or_else(|| format!("`{word}` is neither a 64-bit whole number nor a duration in `ms`, `s` or `min`"))
}
