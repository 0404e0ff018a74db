//! What a source of events guarantees, and what a part of a specification needs in order to be decided.

use std::ops::{BitOr, BitOrAssign};

/// A set of guarantees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Guarantees(u8);

impl Guarantees {
    pub const NONE: Self = Self(0);
    /// Every lower event since the party started is observed, on every connection.
    pub const HISTORY: Self = Self(1);
    /// The events on upper ports are observed.
    pub const UPPER: Self = Self(2);
    /// The party has the standard's default timers, and no policy such as access rules.
    pub const DEFAULTS: Self = Self(4);
    pub const ALL: Self = Self(7);

    /// Each guarantee with its name in the language.
    pub const NAMED: [(&str, Self); 3] =
        [("history", Self::HISTORY), ("upper", Self::UPPER), ("defaults", Self::DEFAULTS)];

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn contains(self, other: Self) -> bool {
        other.difference(self).is_empty()
    }

    pub fn difference(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn iter_names(self) -> impl Iterator<Item = &'static str> {
        Self::NAMED.into_iter().filter(move |(_, guarantee)| self.contains(*guarantee)).map(|(name, _)| name)
    }

    /// Returns a distinct index for each set, at most that of [`ALL`](Self::ALL).
    pub(crate) const fn index(self) -> usize {
        self.0 as usize
    }
}

impl BitOr for Guarantees {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Guarantees {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}
