//! The built-in functions.

use std::ops::Range;

use super::Fuel;
use super::filter_index::find_matching_keys;
use super::operations::{MAX_SIZE, elements, find_offsets, is_uncertain};
use crate::value::Value;
use crate::value::iter_character_lengths;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    All,
    Any,
    EndsWith,
    First,
    Flatten,
    Indices,
    Int,
    Join,
    Last,
    Len,
    Lower,
    Matching,
    Max,
    Min,
    Prefixes,
    Slice,
    Split,
    StartsWith,
    Surely,
    Text,
}

/// Each function's name and signature.
pub const BUILTINS: &[(&str, Builtin, &str)] = &[
    ("all", Builtin::All, "all(list<bool>) -> bool"),
    ("any", Builtin::Any, "any(list<bool>) -> bool"),
    ("ends_with", Builtin::EndsWith, "ends_with(text, text) -> bool"),
    ("first", Builtin::First, "first(collection) -> item"),
    ("flatten", Builtin::Flatten, "flatten(list<collection>) -> list"),
    ("indices", Builtin::Indices, "indices(list) -> list<int>"),
    ("int", Builtin::Int, "int(text) -> int"),
    ("join", Builtin::Join, "join(list<text>, text) -> text"),
    ("last", Builtin::Last, "last(collection) -> item"),
    ("len", Builtin::Len, "len(text or collection) -> int"),
    ("lower", Builtin::Lower, "lower(text) -> text"),
    (
        "matching",
        Builtin::Matching,
        "matching(set or map, text, [separator, wildcard, wildcard]) -> list<text>",
    ),
    ("max", Builtin::Max, "max(a, b) or max(collection)"),
    ("min", Builtin::Min, "min(a, b) or min(collection)"),
    ("prefixes", Builtin::Prefixes, "prefixes(text, separator) -> list<text>"),
    ("slice", Builtin::Slice, "slice(text or list, from, to)"),
    ("split", Builtin::Split, "split(text, separator) -> list<text>"),
    ("starts_with", Builtin::StartsWith, "starts_with(text, text) -> bool"),
    ("surely", Builtin::Surely, "surely(bool) -> bool"),
    ("text", Builtin::Text, "text(value) -> text"),
];

impl Builtin {
    pub fn apply(self, arguments: &[&Value], fuel: &Fuel) -> Value {
        if self == Self::Surely {
            return (*arguments[0] == Value::Bool(true)).into();
        }
        let is_constant_time =
            matches!(self, Self::First | Self::Last | Self::Len) && arguments[0].as_bytes().is_none();
        if arguments
            .iter()
            .any(|value| **value == Value::Unknown || !(is_constant_time || fuel.charge_scan(value)))
        {
            return Value::Unknown;
        }
        fuel.charge_value(self.compute_result(arguments, fuel))
    }

    fn compute_result(self, arguments: &[&Value], fuel: &Fuel) -> Value {
        let get_bytes = |index: usize| arguments[index].as_bytes().unwrap_or_default();
        let items = || elements(arguments[0]);
        let collect_slices = |ranges: &mut dyn Iterator<Item = Range<usize>>| {
            ranges.take(MAX_SIZE).map(|range| arguments[0].slice_bytes(range)).collect::<Vec<_>>().into()
        };
        match self {
            Self::All | Self::Any => {
                let short_circuit_value = self == Self::Any;
                if items().any(|item| {
                    *item != Value::Unknown && (*item == Value::Bool(true)) == short_circuit_value
                }) {
                    short_circuit_value.into()
                } else if items().any(|item| *item == Value::Unknown) {
                    Value::Unknown
                } else {
                    (!short_circuit_value).into()
                }
            }
            Self::Max | Self::Min => {
                let candidates: Vec<&Value> =
                    if arguments.len() == 1 { items().collect() } else { arguments.to_vec() };
                if candidates.iter().copied().any(is_uncertain) {
                    return Value::Unknown;
                }
                let present = candidates.into_iter().filter(|value| **value != Value::None);
                if self == Self::Max { present.max() } else { present.min() }.cloned().unwrap_or_default()
            }
            Self::Matching => {
                let Some([separator, one_level, all_levels]) = arguments[2].as_list() else {
                    return Value::Unknown;
                };
                let syntax =
                    [separator, one_level, all_levels].map(|part| part.as_bytes().unwrap_or_default());
                match arguments[0] {
                    _ if syntax.iter().any(|part| part.is_empty()) => Value::Unknown,
                    Value::Set(filters) => find_matching_keys(filters, get_bytes(1), syntax, fuel).into(),
                    Value::Map(filters) => find_matching_keys(filters, get_bytes(1), syntax, fuel).into(),
                    _ => Value::None,
                }
            }
            Self::Surely => unreachable!("`apply` handles the function that accepts an unknown argument"),
            Self::EndsWith => get_bytes(0).ends_with(get_bytes(1)).into(),
            Self::StartsWith => get_bytes(0).starts_with(get_bytes(1)).into(),
            Self::First => items().next().cloned().unwrap_or_default(),
            Self::Flatten if items().any(|part| *part == Value::Unknown) => Value::Unknown,
            Self::Flatten => items().flat_map(elements).cloned().collect::<Vec<_>>().into(),
            Self::Last => items().next_back().cloned().unwrap_or_default(),
            Self::Indices => {
                (0..compute_length(arguments[0]) as i64).map(Value::Int).collect::<Vec<_>>().into()
            }
            Self::Int => arguments[0].as_text().and_then(|text| text.trim().parse::<i64>().ok()).into(),
            Self::Len => Value::Int(compute_length(arguments[0]) as i64),
            Self::Lower => arguments[0].as_bytes().map(to_lowercase).into(),
            Self::Join => match items().map(Value::as_bytes).collect::<Option<Vec<_>>>() {
                Some(parts)
                    if parts.iter().map(|part| part.len() + get_bytes(1).len()).sum::<usize>()
                        <= MAX_SIZE =>
                {
                    Value::from_bytes(&parts.join(get_bytes(1)))
                }
                _ => Value::Unknown,
            },
            Self::Split => {
                let mut start = 0;
                let ends = find_offsets(get_bytes(0), get_bytes(1)).chain([get_bytes(0).len()]);
                collect_slices(
                    &mut ends.map(|end| std::mem::replace(&mut start, end + get_bytes(1).len())..end),
                )
            }
            Self::Prefixes
                if get_bytes(0).len().saturating_mul(find_offsets(get_bytes(0), get_bytes(1)).count())
                    > MAX_SIZE =>
            {
                Value::Unknown
            }
            Self::Prefixes => {
                let ends = find_offsets(get_bytes(0), get_bytes(1))
                    .chain([get_bytes(0).len()])
                    .filter(|&end| end > 0);
                collect_slices(&mut std::iter::once(0).chain(ends).map(|end| 0..end))
            }
            Self::Slice => {
                let [start, end] = [1, 2].map(|index| arguments[index].as_int().unwrap_or(0).max(0) as usize);
                match arguments[0].as_bytes() {
                    Some(string) => {
                        let find_offset = |count: usize| iter_character_lengths(string).take(count).sum();
                        arguments[0].slice_bytes(find_offset(start.min(end))..find_offset(end))
                    }
                    None => items().take(end).skip(start).cloned().collect::<Vec<_>>().into(),
                }
            }
            Self::Text => match arguments[0] {
                Value::Text(_) | Value::Bytes(_) | Value::None => arguments[0].clone(),
                other if is_uncertain(other) => Value::Unknown,
                other => other.to_string().as_str().into(),
            },
        }
    }
}

fn compute_length(value: &Value) -> usize {
    match value {
        Value::Text(text) => text.chars().count(),
        Value::Bytes(bytes) => iter_character_lengths(bytes).count(),
        _ => value.item_count().unwrap_or(0),
    }
}

fn to_lowercase(string: &[u8]) -> Value {
    let mut lowercase = Vec::with_capacity(string.len());
    for chunk in string.utf8_chunks() {
        lowercase.extend(chunk.valid().to_lowercase().as_bytes());
        lowercase.extend(chunk.invalid());
    }
    Value::from_bytes(&lowercase)
}
