//! Keeping users' text as text in each format.

use std::borrow::Cow;

/// Control characters, those that reorder or break a line, and those that XML forbids.
pub(crate) fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

fn escape_where(text: &str, hidden: impl Fn(char) -> bool) -> Cow<'_, str> {
    let is_plain_ascii = text.bytes().fold(true, |is_plain, byte| is_plain & (b' '..=b'~').contains(&byte));
    if is_plain_ascii || !text.chars().any(&hidden) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    text.chars().for_each(|c| if hidden(c) { shown.extend(c.escape_default()) } else { shown.push(c) });
    shown.into()
}

/// One line that is safe on a terminal: control characters are spelled out.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape_where(text, is_unprintable)
}

/// As [`printable`], but line feeds and tabs stay.
pub fn printable_lines(text: &str) -> Cow<'_, str> {
    escape_where(text, |c| is_unprintable(c) && c != '\n' && c != '\t')
}

/// Splits `text` into lines that `git diff --check` accepts: with no trailing whitespace, and no tab in the indentation.
pub(crate) fn normalize_lines(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    text.lines().map(str::trim_ascii_end).map(|line| {
        let (indentation, content) = line.split_at(line.len() - line.trim_ascii_start().len());
        if indentation.contains('\t') {
            (indentation.replace('\t', "    ") + content).into()
        } else {
            line.into()
        }
    })
}

/// For the content and the attributes of XML and HTML elements.
pub(crate) fn xml(text: &str) -> String {
    let (text, mut escaped) = (printable_lines(text), String::with_capacity(text.len()));
    let mut done = 0;
    for (at, byte) in text.bytes().enumerate() {
        let entity = match byte {
            b'&' => "&amp;",
            b'<' => "&lt;",
            b'>' => "&gt;",
            b'"' => "&quot;",
            _ => continue,
        };
        escaped.extend([&text[done..at], entity]);
        done = at + 1;
    }
    escaped + &text[done..]
}

/// For one line of Markdown, table cells included. It begins no list, and no address in it becomes a link.
pub(crate) fn markdown(text: &str) -> String {
    let (text, mut escaped) = (printable(text.trim_start_matches(' ')), String::with_capacity(text.len()));
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    for (at, c) in text.char_indices() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '>' | '|' | '~' | '#' | '$' | '@' => {
                escaped.extend(['\\', c])
            }
            '-' | '+' if at == 0 => escaped.extend(['\\', c]),
            '.' | ')' if at == digits && text[at + 1..].starts_with(' ') => escaped.extend(['\\', c]),
            '.' if text[..at].ends_with("www") => escaped.extend(['\\', c]),
            ':' if text[at..].starts_with("://") => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// Cuts `text` to `width` characters, the last of them an ellipsis.
pub(crate) fn shortened(text: &str, width: usize) -> Cow<'_, str> {
    if text.len() <= width || text.chars().nth(width).is_none() {
        return text.into();
    }
    text.chars().take(width.saturating_sub(1)).chain(['…']).collect()
}
