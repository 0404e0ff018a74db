//! Splits text into tokens. Keywords are plain words, since suites use many of them as names.

use crate::vocabulary::{Name, Vocabulary, word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    /// `@` and a word.
    Modifier,
    Number,
    /// With its quotes.
    Text,
    /// A bit, hex or octet string, with its quotes and its letter.
    Binary,
    Punctuation,
    /// A `#` that starts a line.
    Directive,
    EndOfDirective,
    /// A stray character, or the start of something that never ends.
    Invalid,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    /// In the file's own vocabulary. Numbers and strings are not interned: each has a name of its own.
    pub text: Name,
    pub line: u32,
    pub kind: Kind,
    pub after_space: bool,
}

/// Where the bytes that `belong` end, from `at` on. It looks at many at once, which the compiler vectorises.
#[inline(always)]
fn run_end(bytes: &[u8], mut at: usize, belongs: impl Fn(u8) -> bool) -> usize {
    while let Some(chunk) = bytes[at..].first_chunk::<16>() {
        let mut others = [0; 16];
        for (other, &byte) in others.iter_mut().zip(chunk) {
            *other = if belongs(byte) { 0 } else { u8::MAX };
        }
        match u128::from_le_bytes(others) {
            0 => at += 16,
            others => return at + others.trailing_zeros() as usize / 8,
        }
    }
    at + bytes[at..].iter().take_while(|&&byte| belongs(byte)).count()
}

fn is_in_word(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10) | (byte == b'_')
}

/// The last token is always [`Kind::End`].
pub(super) fn tokens(text: &str, spellings: &mut Vocabulary) -> Vec<Token> {
    let bytes = text.as_bytes();
    let byte = |at: usize| bytes.get(at).copied().unwrap_or(0);
    let word_end = |at: usize| run_end(bytes, at, is_in_word);
    let mut tokens: Vec<Token> = Vec::with_capacity(bytes.len() / 6 + 1);
    let (mut at, mut line, mut last_end, mut in_directive) = (0, 1, 0, false);
    // Another search for the end of a string would only take as long to fail.
    let mut has_open_string = false;
    loop {
        // Most tokens have one blank before them or none, which needs no branch.
        at += usize::from(byte(at) == b' ');
        let Some(&first) = bytes.get(at) else { break };
        let start = at;
        let (kind, end) = match first {
            b'\n' if in_directive => {
                in_directive = false;
                (Kind::EndOfDirective, start)
            }
            b' ' | b'\t' | b'\n' | b'\r' | 0x0b | 0x0c => {
                line += u32::from(first == b'\n');
                at = run_end(bytes, at + 1, |byte| (byte == b' ') | (byte == b'\t'));
                continue;
            }
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => (Kind::Word, word_end(start + 1)),
            b'{' | b'}' | b'(' | b')' | b'[' | b']' | b',' | b';' => (Kind::Punctuation, start + 1),
            b'/' if byte(start + 1) == b'/' => {
                at = memchr::memchr(b'\n', &bytes[start..]).map_or(bytes.len(), |found| start + found);
                continue;
            }
            b'/' if byte(start + 1) == b'*' => match comment_length(&bytes[start..]) {
                Some(length) => {
                    at += length;
                    line += newlines(&bytes[start..at]);
                    continue;
                }
                None => (Kind::Invalid, bytes.len()),
            },
            b'\\' if matches!(bytes[start + 1..], [b'\n', ..] | [b'\r', b'\n', ..]) => {
                at += if byte(start + 1) == b'\r' { 3 } else { 2 };
                line += 1;
                continue;
            }
            b'0'..=b'9' => {
                let mut end = word_end(start);
                if byte(end) == b'.' && byte(end + 1).is_ascii_digit() {
                    end = word_end(end + 1);
                }
                let has_exponent = matches!(bytes[end - 1], b'e' | b'E') && matches!(byte(end), b'-' | b'+');
                (Kind::Number, if has_exponent { word_end(end + 1) } else { end })
            }
            b'"' => {
                let length = (!has_open_string).then(|| text_length(&bytes[start..])).flatten();
                has_open_string = length.is_none();
                length.map_or((Kind::Invalid, start + 1), |length| (Kind::Text, start + length))
            }
            b'\'' => binary_length(&bytes[start..])
                .map_or((Kind::Invalid, start + 1), |length| (Kind::Binary, start + length)),
            b'@' | b'%' if byte(start + 1).is_ascii_alphabetic() => {
                (if first == b'@' { Kind::Modifier } else { Kind::Word }, word_end(start + 1))
            }
            b'#' if !in_directive && tokens.last().is_none_or(|last| last.line < line) => {
                in_directive = true;
                (Kind::Directive, start + 1)
            }
            _ if first.is_ascii_punctuation() => {
                (Kind::Punctuation, start + punctuation_length(&bytes[start..]))
            }
            _ => {
                let character = text[start..].chars().next().unwrap_or_default();
                at += character.len_utf8();
                if character.is_whitespace() || matches!(character, '\u{feff}' | '\u{1a}') {
                    continue;
                }
                (Kind::Invalid, at)
            }
        };
        let name = match kind {
            Kind::Punctuation if end == start + 1 => Name::of_character(first),
            Kind::Punctuation if first == b':' => word!(":="),
            Kind::Number | Kind::Text | Kind::Binary => spellings.push(&text[start..end]),
            _ => spellings.intern(&text[start..end]),
        };
        tokens.push(Token { text: name, line, kind, after_space: start > last_end });
        if matches!(kind, Kind::Text | Kind::Binary) {
            line += newlines(&bytes[start..end]);
        }
        (at, last_end) = (end, end);
    }
    let line = tokens.last().map_or(1, |last| last.line);
    let closing = in_directive.then_some(Kind::EndOfDirective).into_iter().chain([Kind::End]);
    tokens.extend(closing.map(|kind| Token { text: Name::default(), line, kind, after_space: true }));
    tokens
}

fn newlines(bytes: &[u8]) -> u32 {
    memchr::memchr_iter(b'\n', bytes).count() as u32
}

fn comment_length(bytes: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b'/', bytes).find(|&at| at > 2 && bytes[at - 1] == b'*').map(|at| at + 1)
}

/// A quote is doubled, as the standard has it, or escaped, as Titan allows.
fn text_length(bytes: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)?;
        if bytes[at] == b'"' && bytes.get(at + 1) != Some(&b'"') {
            return Some(at + 1);
        }
        at += 2;
    }
}

fn binary_length(bytes: &[u8]) -> Option<usize> {
    let is_inside =
        |byte: &&u8| byte.is_ascii_hexdigit() || byte.is_ascii_whitespace() || b"?*\\".contains(byte);
    let inside = bytes[1..].iter().take_while(is_inside).count();
    matches!(bytes[inside + 1..], [b'\'', b'B' | b'H' | b'O' | b'b' | b'h' | b'o', ..]).then_some(inside + 3)
}

fn punctuation_length(bytes: &[u8]) -> usize {
    match bytes {
        [b'.', b'.', b'.', ..] => 3,
        [b':' | b'=' | b'!' | b'<' | b'>', b'=', ..]
        | [b'-' | b'=' | b'>' | b'@', b'>', ..]
        | [b'<', b'<' | b'@', ..]
        | [b'.', b'.', ..]
        | [b'#', b'#', ..]
        | [b'&', b'&', ..]
        | [b'|', b'|', ..] => 2,
        _ => 1,
    }
}
