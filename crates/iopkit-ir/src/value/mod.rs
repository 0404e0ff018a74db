//! The values that message fields and variables hold.

mod bytes;
mod json;
mod locality_hash;
mod record;
mod table;

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use iopkit_lts::Text;
use serde::{Deserialize, Serialize};

pub use self::bytes::ByteString;
pub(crate) use self::bytes::iter_character_lengths;
use self::bytes::write_string_literal;
pub use self::json::JsonValueError;
pub use self::locality_hash::{LocalityHasher, LocalityMap};
pub use self::record::Record;
pub use self::table::Table;
use crate::ids::ConnectionId;

/// Cheap to clone: collections are copy-on-write. The explicit discriminant makes a value a third larger, but
/// faster to match and to move.
#[derive(Debug, Default, Serialize, Deserialize)]
#[repr(u64)]
pub enum Value {
    /// An absent field or map entry.
    #[default]
    None,
    /// An unobserved value, which may equal any other.
    Unknown,
    Bool(bool),
    Int(i64),
    Text(Text),
    List(Arc<Vec<Value>>),
    Set(Arc<Table<()>>),
    Map(Arc<Table<Value>>),
    Bytes(ByteString),
    Record(Arc<Record>),
}

impl Value {
    /// Returns [`Value::Text`] if `bytes` are UTF-8, and otherwise [`Value::Bytes`].
    #[inline]
    pub fn from_bytes(bytes: &[u8]) -> Self {
        str::from_utf8(bytes).map_or_else(|_| Self::Bytes(ByteString(bytes.into())), Self::from)
    }

    /// Returns the bytes of a text or of a byte string.
    #[inline]
    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Text(text) => Some(text.as_bytes()),
            Self::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// Returns the bytes in `range` of a text or of a byte string.
    #[inline]
    pub(crate) fn slice_bytes(&self, range: Range<usize>) -> Self {
        match self.as_text().and_then(|text| text.get(range.clone())) {
            Some(text) => text.into(),
            None => Self::from_bytes(&self.as_bytes().unwrap_or_default()[range]),
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Self::Int(value) = self { Some(*value) } else { None }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(value) = self { Some(value) } else { None }
    }

    /// Returns the number of items or entries of a collection.
    pub fn item_count(&self) -> Option<usize> {
        match self {
            Self::List(items) => Some(items.len()),
            Self::Set(items) => Some(items.len()),
            Self::Map(entries) => Some(entries.len()),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }
}

// Monitors compare and hash integers and short texts on their hot path. The traits are implemented manually
// so that those cases are inlined, which the recursion in a derived implementation prevents.

/// Equivalent to `==`, but avoids a `memcmp` call for texts of 2 to 32 bytes.
#[inline(always)]
pub fn is_same_text(left: &str, right: &str) -> bool {
    fn has_equal_ends<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        left.first_chunk::<N>() == right.first_chunk() && left.last_chunk::<N>() == right.last_chunk()
    }
    let (left, right) = (left.as_bytes(), right.as_bytes());
    left.len() == right.len()
        && match left.len() {
            2..4 => has_equal_ends::<2>(left, right),
            4..8 => has_equal_ends::<4>(left, right),
            8..16 => has_equal_ends::<8>(left, right),
            16..=32 => has_equal_ends::<16>(left, right),
            _ => left == right,
        }
}

impl Value {
    fn variant_rank(&self) -> u8 {
        match self {
            Self::None => 0,
            Self::Unknown => 1,
            Self::Bool(_) => 2,
            Self::Int(_) => 3,
            Self::Text(_) | Self::Bytes(_) => 4,
            Self::List(_) => 5,
            Self::Set(_) => 6,
            Self::Map(_) => 7,
            Self::Record(_) => 8,
        }
    }

    #[inline(never)]
    fn clone_from_slow(&mut self, source: &Self) {
        match (self, source) {
            (Self::Text(target), Self::Text(new)) => *target = new.clone(),
            (target, _) => *target = source.clone(),
        }
    }

    #[inline(never)]
    fn eq_slow(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(this), Self::Text(other)) => is_same_text(this, other),
            _ => self.variant_rank() == other.variant_rank() && self.cmp_slow(other).is_eq(),
        }
    }

    #[inline(never)]
    fn cmp_slow(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Bool(this), Self::Bool(other)) => this.cmp(other),
            (Self::Text(this), Self::Text(other)) => this.cmp(other),
            (Self::Text(_) | Self::Bytes(_), Self::Text(_) | Self::Bytes(_)) => {
                self.as_bytes().cmp(&other.as_bytes())
            }
            (Self::Record(this), Self::Record(other)) => this.cmp(other),
            (Self::List(this), Self::List(other)) => this.cmp(other),
            (Self::Set(this), Self::Set(other)) => this.keys().cmp(other.keys()),
            (Self::Map(this), Self::Map(other)) => this.iter().cmp(other.iter()),
            _ => self.variant_rank().cmp(&other.variant_rank()),
        }
    }

    #[inline(never)]
    fn hash_slow<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Bool(value) => value.hash(state),
            Self::Bytes(bytes) => bytes.hash(state),
            Self::Record(record) => record.hash(state),
            Self::List(items) => items.hash(state),
            Self::Set(items) => items.keys().for_each(|item| item.hash(state)),
            Self::Map(entries) => entries.iter().for_each(|entry| entry.hash(state)),
            _ => self.variant_rank().hash(state),
        }
    }
}

impl Clone for Value {
    #[inline]
    fn clone(&self) -> Self {
        match self {
            Self::None => Self::None,
            Self::Unknown => Self::Unknown,
            Self::Bool(value) => Self::Bool(*value),
            Self::Int(value) => Self::Int(*value),
            Self::Text(text) => Self::Text(text.clone()),
            Self::List(items) => Self::List(items.clone()),
            Self::Set(items) => Self::Set(items.clone()),
            Self::Map(entries) => Self::Map(entries.clone()),
            Self::Bytes(bytes) => Self::Bytes(bytes.clone()),
            Self::Record(record) => Self::Record(record.clone()),
        }
    }

    /// A variable usually keeps its type, in which case no drop is needed.
    #[inline(always)]
    fn clone_from(&mut self, source: &Self) {
        if let Self::Int(new) = source
            && let Self::Int(target) = self
        {
            *target = *new;
        } else if let Self::Bool(new) = source
            && let Self::Bool(target) = self
        {
            *target = *new;
        } else {
            self.clone_from_slow(source);
        }
    }
}

impl Ord for Value {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        if let (Self::Int(this), Self::Int(other)) = (self, other) {
            this.cmp(other)
        } else {
            self.cmp_slow(other)
        }
    }
}

impl PartialOrd for Value {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        match other {
            Self::Int(other) => matches!(self, Self::Int(this) if this == other),
            Self::None => matches!(self, Self::None),
            Self::Unknown => matches!(self, Self::Unknown),
            _ => self.eq_slow(other),
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Int(value) => value.hash(state),
            Self::Text(text) => text.as_str().hash(state),
            _ => self.hash_slow(state),
        }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<ConnectionId> for Value {
    fn from(connection: ConnectionId) -> Self {
        Self::Int(connection.0)
    }
}

impl From<Record> for Value {
    fn from(record: Record) -> Self {
        Self::Record(Arc::new(record))
    }
}

impl From<&str> for Value {
    fn from(value: &str) -> Self {
        Self::Text(value.into())
    }
}

impl From<Vec<Value>> for Value {
    fn from(items: Vec<Value>) -> Self {
        Self::List(Arc::new(items))
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::None, Into::into)
    }
}

/// Writes `items` between two brackets, with commas.
pub(crate) fn write_delimited<T>(
    f: &mut fmt::Formatter<'_>,
    [open, close]: [&str; 2],
    items: impl IntoIterator<Item = T>,
    write: impl Fn(&mut fmt::Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    f.write_str(open)?;
    for (index, item) in items.into_iter().enumerate() {
        f.write_str(if index == 0 { "" } else { ", " })?;
        write(f, item)?;
    }
    f.write_str(close)
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("none"),
            Self::Unknown => f.write_str("_"),
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Text(text) => write_string_literal(f, text.as_bytes()),
            Self::Bytes(bytes) => write_string_literal(f, bytes),
            Self::Record(record) => write_delimited(f, ["{", "}"], record.fields(), |f, (name, value)| {
                write!(f, "{name}: {value}")
            }),
            Self::List(items) => write_delimited(f, ["[", "]"], items.iter(), |f, item| item.fmt(f)),
            Self::Set(items) => write_delimited(f, ["{", "}"], items.keys(), |f, item| item.fmt(f)),
            Self::Map(entries) => {
                write_delimited(f, ["{", "}"], entries.iter(), |f, (key, value)| write!(f, "{key}: {value}"))
            }
        }
    }
}
