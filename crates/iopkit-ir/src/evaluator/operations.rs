//! The semantics of the operators, including on unknown values.

use std::cmp::Ordering;
use std::sync::Arc;

use either::Either;

use super::Operator;
use crate::value::{Record, Table, Value, iter_character_lengths};

/// The maximum length of a string or list that an expression builds. A longer result is unknown.
pub const MAX_SIZE: usize = 1 << 24;

/// Iterates over the items of a list or set, or the keys of a map. Other values have no elements.
pub fn elements(value: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    match value {
        Value::Set(items) => Either::Left(Either::Left(items.keys())),
        Value::Map(entries) => Either::Left(Either::Right(entries.keys())),
        _ => Either::Right(value.as_list().unwrap_or_default().iter()),
    }
}

/// Whether `value` is unknown, or is a list, map or record with an unknown part at any depth.
#[inline]
pub fn is_uncertain(value: &Value) -> bool {
    match value {
        Value::Unknown => true,
        Value::List(items) => has_uncertain_item(items),
        Value::Record(record) => has_uncertain_field(record),
        Value::Map(entries) => has_uncertain_entry(entries),
        _ => false,
    }
}

#[inline(never)]
fn has_uncertain_field(record: &Record) -> bool {
    record.fields().iter().any(|(_, value)| is_uncertain(value))
}

#[inline(never)]
fn has_uncertain_entry(entries: &Table<Value>) -> bool {
    entries.iter().any(|(_, value)| is_uncertain(value))
}

#[inline(never)]
fn has_uncertain_item(items: &[Value]) -> bool {
    items.iter().any(is_uncertain)
}

/// `none` and an empty collection are the same value.
fn is_empty(value: &Value) -> bool {
    *value == Value::None || value.item_count() == Some(0)
}

#[inline]
pub fn look_up<'v>(container: &'v Value, index: &Value) -> &'v Value {
    match (container, index) {
        (Value::Unknown, _) => &Value::Unknown,
        _ if is_uncertain(index) => &Value::Unknown,
        (Value::Map(entries), _) => entries.get(index).unwrap_or(&Value::None),
        (Value::Record(record), Value::Text(name)) => record.get(name),
        (Value::List(items), Value::Int(index)) => {
            usize::try_from(*index).ok().and_then(|index| items.get(index)).unwrap_or(&Value::None)
        }
        _ => &Value::None,
    }
}

pub fn is_arithmetic(operator: Operator) -> bool {
    matches!(
        operator,
        Operator::Add | Operator::Subtract | Operator::Multiply | Operator::Divide | Operator::Remainder
    )
}

pub fn is_comparison(operator: Operator) -> bool {
    !is_arithmetic(operator)
        && !matches!(operator, Operator::And | Operator::Or | Operator::OrElse | Operator::Index)
}

#[inline]
pub fn compare(operator: Operator, left: &Value, right: &Value) -> Option<bool> {
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => Some(satisfies_ordering(operator, left.cmp(right))),
        _ => compare_non_integers(operator, left, right),
    }
}

fn compare_non_integers(operator: Operator, left: &Value, right: &Value) -> Option<bool> {
    if is_uncertain(left) || (operator != Operator::In && is_uncertain(right)) {
        return None;
    }
    Some(match operator {
        Operator::In if contains(right, left) => true,
        Operator::In if matches!(right, Value::Map(_)) => false,
        Operator::In => return (!is_uncertain(right)).then_some(false),
        Operator::Equal | Operator::NotEqual => {
            (left == right || (is_empty(left) && is_empty(right))) == (operator == Operator::Equal)
        }
        _ => *left != Value::None && *right != Value::None && satisfies_ordering(operator, left.cmp(right)),
    })
}

#[inline]
fn satisfies_ordering(operator: Operator, order: Ordering) -> bool {
    match operator {
        Operator::Equal => order.is_eq(),
        Operator::NotEqual => order.is_ne(),
        Operator::Less => order.is_lt(),
        Operator::LessOrEqual => order.is_le(),
        Operator::Greater => order.is_gt(),
        _ => order.is_ge(),
    }
}

/// Iterates over the byte offsets of `part` in `string`, without overlaps. An empty `part` is at every character
/// boundary. Most parts are one byte, for which a search needs no set-up.
pub fn find_offsets<'s>(string: &'s [u8], part: &'s [u8]) -> impl Iterator<Item = usize> + 's {
    let (mut next_start, mut character_lengths) = (0, None);
    std::iter::from_fn(move || {
        let rest = string.get(next_start..)?;
        let (distance, length) = match part {
            [] => (
                0,
                character_lengths.get_or_insert_with(|| iter_character_lengths(string)).next().unwrap_or(1),
            ),
            [byte] => (rest.iter().position(|other| other == byte)?, 1),
            _ => (memchr::memmem::find(rest, part)?, part.len()),
        };
        let offset = next_start + distance;
        next_start = offset + length;
        Some(offset)
    })
}

fn contains(container: &Value, item: &Value) -> bool {
    match (container, item) {
        (Value::Text(_) | Value::Bytes(_), _) => {
            let strings = container.as_bytes().zip(item.as_bytes());
            strings.is_some_and(|(string, part)| find_offsets(string, part).next().is_some())
        }
        (Value::List(items), _) => items.contains(item),
        (Value::Set(items), _) => items.get(item).is_some(),
        (Value::Map(entries), _) => entries.get(item).is_some(),
        _ => false,
    }
}

/// Overflow returns unknown, and division by zero returns `none`.
pub fn apply_arithmetic(operator: Operator, left: &Value, right: &Value) -> Value {
    match (left, right) {
        (Value::Unknown, _) | (_, Value::Unknown) => Value::Unknown,
        (Value::Int(left), Value::Int(right)) => match operator {
            Operator::Add => left.checked_add(*right).map_or(Value::Unknown, Value::Int),
            Operator::Subtract => left.checked_sub(*right).map_or(Value::Unknown, Value::Int),
            Operator::Multiply => left.checked_mul(*right).map_or(Value::Unknown, Value::Int),
            Operator::Divide => left.checked_div(*right).into(),
            _ => left.checked_rem_euclid(*right).into(),
        },
        (Value::Text(left), Value::Text(right)) if left.len() + right.len() <= MAX_SIZE => {
            Value::Text([left.as_str(), right.as_str()].into_iter().collect())
        }
        _ if let (Some(left), Some(right)) = (left.as_bytes(), right.as_bytes())
            && left.len() + right.len() <= MAX_SIZE =>
        {
            Value::from_bytes(&[left, right].concat())
        }
        (Value::List(left), Value::List(right)) if left.len() + right.len() <= MAX_SIZE => {
            Value::List(Arc::new([left.as_slice(), right.as_slice()].concat()))
        }
        (list @ Value::List(_), Value::None) | (Value::None, list @ Value::List(_)) => list.clone(),
        (Value::None, _) | (_, Value::None) => Value::None,
        _ => Value::Unknown,
    }
}
