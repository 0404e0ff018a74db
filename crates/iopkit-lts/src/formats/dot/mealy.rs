//! Edge labels of Mealy machines, as LearnLib and AALpy write them.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::syntax::Id;
use crate::Text;

/// The outputs that stand for no output.
const SILENCE: [&str; 2] = ["Empty", "TIMEOUT"];

/// One line of an edge's label.
#[derive(Debug)]
pub(super) enum Row {
    Text(String),
    /// An input and its outputs, which HTML markup has set apart.
    Split(String, Text),
}

impl Row {
    pub fn text_length(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Split(input, outputs) => input.len() + outputs.len(),
        }
    }

    /// A slash alone is not enough, since `net!PUBLISH{topic: "a/b"}` is one event.
    pub fn is_surely_mealy(&self) -> bool {
        let Self::Text(text) = self else { return true };
        text.split_once('/').is_some_and(|(before, after)| {
            let stands_apart = (before.ends_with(' ') && after.starts_with(' ')) || after.starts_with('!');
            !before.contains(['?', '!']) || (stands_apart && !before.contains(['{', '"', '!']))
        })
    }

    /// The labels that it stands for, in order. In a Mealy machine they are an input and its outputs.
    pub fn labels(&self, is_mealy: bool) -> Result<Vec<String>, &'static str> {
        let (input, outputs) = match self {
            Self::Split(input, outputs) => (input.as_str(), outputs.as_str()),
            Self::Text(text) => match text.split_once('/').filter(|_| is_mealy) {
                Some(sides) => sides,
                None if is_mealy && !text.contains(['?', '!']) && text != "tau" => {
                    return Err("expected `input / output`, as on the other edges of this Mealy machine");
                }
                None => return Ok(vec![text.clone()]),
            },
        };
        let input = input.trim();
        if input.is_empty() {
            return Err("expected an input before the `/`");
        }
        let outputs = outputs.split("__").flat_map(|part| part.split(" & ")).map(str::trim);
        let outputs: Vec<&str> =
            outputs.filter(|output| !output.is_empty() && !SILENCE.contains(output)).collect();
        let is_marked = input.contains('?') && outputs.iter().all(|output| output.contains('!'));
        let mark = |sign: char, text: &str| {
            if is_marked || text.starts_with(sign) { text.to_owned() } else { format!("{sign}{text}") }
        };
        Ok([mark('?', input)].into_iter().chain(outputs.iter().map(|output| mark('!', output))).collect())
    }
}

/// The transitions that one edge stands for. It has none if it has no label.
pub(super) fn rows(label: &Id) -> Vec<Row> {
    static TABLE_ROW: LazyLock<Regex> = LazyLock::new(|| pattern(r"<tr\b.*?</tr\s*>"));
    static CELL: LazyLock<Regex> = LazyLock::new(|| pattern(r"<td\b[^>]*?(/>|>.*?</td\s*>)"));
    static BREAK: LazyLock<Regex> = LazyLock::new(|| pattern(r"<br\b[^>]*>"));
    let with_inputs = |inputs: &str, outputs: &str| -> Vec<Row> {
        let outputs = Text::from(outputs);
        inputs.split('|').map(|input| Row::Split(input.to_owned(), outputs.clone())).collect()
    };
    if !label.is_html {
        return text_rows(label.text.lines().map(str::to_owned));
    }
    if TABLE_ROW.is_match(&label.text) {
        let rows = TABLE_ROW.find_iter(&label.text).flat_map(|row| {
            match &CELL.find_iter(row.as_str()).map(|cell| plain(cell.as_str())).collect::<Vec<_>>()[..] {
                [inputs, slash, outputs] if slash == "/" => with_inputs(inputs, outputs),
                cells => text_rows([cells.join(" ")].into_iter()),
            }
        });
        return rows.collect();
    }
    match &BREAK.split(&label.text).map(plain).collect::<Vec<_>>()[..] {
        [inputs, outputs] if !(inputs.contains(" / ") && outputs.contains(" / ")) => {
            with_inputs(inputs, outputs)
        }
        lines => text_rows(lines.iter().cloned()),
    }
}

/// Lines are transitions of their own if each is complete, and else one label that was wrapped.
fn text_rows(lines: impl Iterator<Item = String>) -> Vec<Row> {
    let lines: Vec<String> =
        lines.map(|line| line.trim().to_owned()).filter(|line| !line.is_empty()).collect();
    if lines.iter().all(|line| line.contains(['/', '?', '!']) && !line.starts_with('/')) {
        return lines.into_iter().map(Row::Text).collect();
    }
    vec![Row::Text(lines.join(" "))]
}

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?is){source}")).expect("the patterns are valid")
}

/// The text of some HTML.
fn plain(html: &str) -> String {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| pattern(r"<[^>]*>|&(#x?)?(\w+);|\s+"));
    let replace = |found: &Captures| {
        let code = |radix| u32::from_str_radix(&found[2], radix).ok().and_then(char::from_u32);
        let character =
            match (found.get(1).map(|prefix| prefix.len()), found.get(2).map(|name| name.as_str())) {
                (_, None) if found[0].starts_with('<') => return String::new(),
                (_, None | Some("nbsp")) => Some(' '),
                (Some(prefix), _) => code(if prefix == 1 { 10 } else { 16 }),
                (_, Some("amp")) => Some('&'),
                (_, Some("lt")) => Some('<'),
                (_, Some("gt")) => Some('>'),
                (_, Some("quot")) => Some('"'),
                (_, Some("apos")) => Some('\''),
                _ => None,
            };
        character.map_or_else(|| found[0].to_owned(), String::from)
    };
    MARKUP.replace_all(html, replace).trim().to_owned()
}
