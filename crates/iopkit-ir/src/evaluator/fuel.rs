//! Bounds the work spent on one event, so that no specification can hang its monitor.

use std::cell::Cell;

use super::operations::elements;
use crate::value::Value;

/// The maximum number of calls, signals and loop iterations per event. Beyond it, results are unknown.
pub const MAX_STEPS: usize = 1_000_000;
/// Building or scanning this many items, or this many bytes of text, counts as one step.
const ITEMS_PER_STEP: usize = 16;
const BYTES_PER_STEP: usize = 4096;

/// The remaining work budget for one event, in items. Each charge returns whether any budget remains.
pub struct Fuel(Cell<usize>);

impl Default for Fuel {
    fn default() -> Self {
        Self::from_steps(MAX_STEPS)
    }
}

impl Fuel {
    pub fn from_steps(steps: usize) -> Self {
        Self(Cell::new(steps * ITEMS_PER_STEP))
    }

    pub fn is_exhausted(&self) -> bool {
        self.0.get() == 0
    }

    /// Charges for one step.
    pub fn charge_step(&self) -> bool {
        self.consume(ITEMS_PER_STEP)
    }

    /// Charges for one pass over a string or a list.
    #[inline]
    pub fn charge_scan(&self, value: &Value) -> bool {
        match value {
            Value::Text(text) => self.consume(text.len() / (BYTES_PER_STEP / ITEMS_PER_STEP)),
            Value::Bytes(bytes) => self.consume(bytes.len() / (BYTES_PER_STEP / ITEMS_PER_STEP)),
            Value::List(items) => self.consume(items.len()),
            _ => true,
        }
    }

    /// Charges for concatenating two strings or lists, including the allocation.
    pub fn charge_concatenation(&self, parts: [&Value; 2]) -> bool {
        parts.iter().all(|part| {
            self.charge_scan(part)
                && self.consume(part.as_bytes().map_or(0, <[u8]>::len) / size_of::<Value>())
        })
    }

    /// Charges for the deep size of `value`, and returns it, or unknown if the fuel is exhausted. Shared
    /// parts count once per occurrence, since a traversal visits each.
    #[inline]
    pub fn charge_value(&self, value: Value) -> Value {
        if self.charge_deep(&value) { value } else { Value::Unknown }
    }

    #[inline]
    fn charge_deep(&self, value: &Value) -> bool {
        let has_parts = matches!(value, Value::List(_) | Value::Set(_) | Value::Map(_) | Value::Record(_));
        self.consume(1) && if has_parts { self.charge_parts(value) } else { self.charge_scan(value) }
    }

    fn charge_parts(&self, value: &Value) -> bool {
        match value {
            Value::Map(entries) => {
                entries.iter().all(|(key, entry)| self.charge_deep(key) && self.charge_deep(entry))
            }
            Value::List(items) => items.iter().all(|item| self.charge_deep(item)),
            Value::Record(record) => record.fields().iter().all(|(_, field)| self.charge_deep(field)),
            _ => elements(value).all(|item| self.charge_deep(item)),
        }
    }

    fn consume(&self, items: usize) -> bool {
        self.0.set(self.0.get().saturating_sub(items));
        !self.is_exhausted()
    }
}
