//! The Aldebaran format: a header `des (initial, transitions, states)`, then one `(from, label, to)` a line.

use std::cell::LazyCell;
use std::io::{self, Write};
use std::sync::LazyLock;

use hashbrown::HashMap;
use regex::Regex;

use super::raw::Names;
use super::{
    RawLabel, RawModel, RawTransition, ReadError, Spelling, content_lines, excerpt, line_ends, one_line,
    unquoted, without_quotes,
};
use crate::{Lts, Model, StateId};

/// State numbers may exceed twice the file's length in lines by this much before they are taken as names.
const SPARE_NUMBERS: usize = 1024;

/// Reads a model with the default spelling. `file` names it in messages.
pub fn read(file: &str, text: &str) -> Result<Model, ReadError> {
    Ok(parse(file, text)?.into_model(&Spelling::default()))
}

pub fn parse(file: &str, text: &str) -> Result<RawModel, ReadError> {
    // A state's number is its id, unless a name or a huge number turns up.
    let line_count = line_ends(text).count() + 1;
    let limit = 2 * line_count + SPARE_NUMBERS;
    let by_number = |name: &str| name.parse().ok().filter(|&id: &StateId| (id as usize) < limit);
    if let Some(model) = parse_with(file, text, line_count, by_number)? {
        return Ok(model);
    }
    let mut names = Names::default();
    let by_name = |name: &str| {
        Some(match name.parse::<u64>() {
            Ok(number) => names.id(&smol_str::format_smolstr!("{number}")),
            Err(_) => names.id(name),
        })
    };
    let model = parse_with(file, text, line_count, by_name)?.unwrap_or_default();
    Ok(RawModel { state_names: names.iter().cloned().collect(), ..model })
}

/// Gives `None` if `state_id` does for some state.
fn parse_with(
    file: &str,
    text: &str,
    line_count: usize,
    mut state_id: impl FnMut(&str) -> Option<StateId>,
) -> Result<Option<RawModel>, ReadError> {
    let mut lines = content_lines(text);
    let Some((header_line, header)) = lines.next() else {
        return Err(ReadError::new(
            file,
            1,
            "the file is empty; expected `des (initial, transitions, states)`",
        ));
    };
    let Some((initial_name, announced)) = split_header(header) else {
        let cause = format!("expected `des (initial, transitions, states)`, found `{}`", excerpt(header));
        return Err(ReadError::new(file, header_line, cause));
    };
    let Some(initial) = state_id(initial_name) else { return Ok(None) };
    let mut model = RawModel { file: file.into(), initial, ..RawModel::default() };
    model.transitions.reserve(line_count.min(text.len() / "(0,a,0)".len()));
    let mut label_ids: HashMap<&str, u32> = HashMap::new();
    let mut last_state = initial;
    let has_one_transition_per_line =
        LazyCell::new(|| content_lines(text).skip(1).count() as u64 == announced);
    for (line, row) in lines {
        let malformed = |cause: &str| ReadError::new(file, line, format!("{cause} in `{}`", excerpt(row)));
        let [source, label, target] = split_transition(row).map_err(malformed)?;
        let (Some(source), Some(target)) = (state_id(source), state_id(target)) else { return Ok(None) };
        let label = match label_ids.get(label) {
            Some(id) => *id,
            None if spans_transitions(label) && !*has_one_transition_per_line => {
                return Err(malformed("expected one transition a line"));
            }
            None => {
                model.labels.push(RawLabel { text: label_text(label).map_err(malformed)?.into(), line });
                *label_ids.entry(label).or_insert(model.labels.len() as u32 - 1)
            }
        };
        last_state = last_state.max(source).max(target);
        model.transitions.push(RawTransition { source, label, target, line });
    }
    model.state_count = last_state as usize + 1;
    let found = model.transitions.len();
    if found > 0 && !model.transitions.iter().any(|raw| raw.source == initial || raw.target == initial) {
        let name = excerpt(initial_name);
        model
            .warnings
            .push(format!("{file}:{header_line}: no transition mentions the initial state `{name}`"));
    }
    if announced != found as u64 {
        model.warnings.push(format!(
            "{file}:{header_line}: the header announces {announced} transitions, but the file has {found}"
        ));
    }
    Ok(Some(model))
}

fn without_comma(text: &str) -> &str {
    text.strip_suffix(',').map_or(text, str::trim_ascii_end)
}

fn inside_brackets(row: &str) -> Option<&str> {
    Some(without_comma(without_comma(row).strip_prefix('(')?.strip_suffix(')')?.trim_ascii()))
}

/// The initial state and the number of transitions.
fn split_header(row: &str) -> Option<(&str, u64)> {
    let (keyword, rest) = row.split_at_checked(3)?;
    let mut parts = inside_brackets(rest.trim_ascii_start())?.rsplitn(3, ',').map(str::trim_ascii);
    parts.next()?.parse::<u64>().ok()?;
    let announced = parts.next()?.parse().ok()?;
    let initial = state_name(parts.next()?)?;
    keyword.eq_ignore_ascii_case("des").then_some((initial, announced))
}

fn state_name(text: &str) -> Option<&str> {
    let plain = || !text.is_empty() && !text.bytes().any(|byte| matches!(byte, b'"' | b'(' | b')' | b','));
    unquoted(text).or_else(|| plain().then_some(text))
}

/// The label runs from the comma after the source to the comma before the target, whatever it holds.
fn split_transition(row: &str) -> Result<[&str; 3], &'static str> {
    const SHAPE: &str = "expected `(from, label, to)`";
    let inside = inside_brackets(row).ok_or(SHAPE)?;
    let first = outer_comma(inside.bytes()).ok_or(SHAPE)?;
    let (source, rest) = (&inside[..first], &inside[first + 1..]);
    let last = rest.len() - outer_comma(rest.bytes().rev()).ok_or(SHAPE)?;
    let [source, target] = [source, &rest[last..]].map(|text| state_name(text.trim_ascii()));
    let (source, target) = source.zip(target).ok_or("expected a state's number or name at each end")?;
    Ok([source, rest[..last - 1].trim_ascii(), target])
}

/// The place of the first comma outside quotes.
fn outer_comma(mut bytes: impl Iterator<Item = u8>) -> Option<usize> {
    let mut quoted = false;
    bytes.position(|byte| {
        quoted ^= byte == b'"';
        byte == b',' && !quoted
    })
}

fn label_text(label: &str) -> Result<&str, &'static str> {
    if label.starts_with('"') && unquoted(label).is_none() {
        return Err("the label's closing quote is missing");
    }
    let text = without_quotes(label).trim();
    if text.is_empty() { Err("the label is empty") } else { Ok(text) }
}

/// Whether the supposed label closes one transition and opens the next, as in `"a", 1) (1, "b"`.
/// Such text is part of the label if the header's count equals the number of lines.
fn spans_transitions(label: &str) -> bool {
    static SEAM: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r",\s*\w+\s*\)\s*,?\s*\(\s*\w+\s*,").expect("the pattern is valid"));
    let (mut depth, mut quoted) = (0, false);
    let closes_too_much = label.bytes().any(|byte| {
        quoted ^= byte == b'"';
        depth += i64::from(!quoted && byte == b'(') - i64::from(!quoted && byte == b')');
        depth < 0
    });
    closes_too_much && SEAM.is_match(label)
}

/// Writes every label in quotes, with `tau` for the internal step.
pub fn write(lts: &Lts, out: &mut dyn Write) -> io::Result<()> {
    let labels: Vec<String> = lts.labels().iter().map(|(_, label)| one_line(&label.to_string())).collect();
    writeln!(out, "des ({}, {}, {})", lts.initial_state(), lts.edge_count(), lts.state_count())?;
    lts.transitions().try_for_each(|(source, edge)| {
        writeln!(out, "({source}, \"{}\", {})", labels[edge.label.index()], edge.target)
    })
}
