//! Typed ids, so that an index of one kind cannot be used for another.

use std::fmt;
use std::iter::{Map, Zip};
use std::ops::{Index, IndexMut, RangeFrom};

use serde::{Deserialize, Serialize};

/// Defines a 32-bit index that can subscript slices and vectors.
macro_rules! define_index {
    ($(#[$documentation:meta])* $name:ident) => {
        $(#[$documentation])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub u32);

        impl $name {
            /// # Panics
            ///
            /// Panics if `index` exceeds 32 bits, which the limits on input files rule out.
            #[inline]
            pub fn from_index(index: usize) -> Self {
                Self(index.try_into().expect("the index exceeds u32::MAX"))
            }

            #[inline(always)]
            pub fn index(self) -> usize {
                self.0 as usize
            }

            /// Iterates over the first `count` ids.
            pub fn range(count: usize) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + Clone {
                (0..Self::from_index(count).0).map(Self)
            }

            /// Pairs each of `items` with the id of its position.
            pub fn enumerate<I: IntoIterator>(items: I) -> Zip<Map<RangeFrom<u32>, impl Fn(u32) -> Self + Clone>, I::IntoIter> {
                (0..).map(Self).zip(items)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        define_index!(@subscript $name, [T]);
        define_index!(@subscript $name, Vec<T>);
    };
    (@subscript $name:ident, $collection:ty) => {
        impl<T> Index<$name> for $collection {
            type Output = T;

            #[inline(always)]
            fn index(&self, id: $name) -> &T {
                &self[id.index()]
            }
        }

        impl<T> IndexMut<$name> for $collection {
            #[inline(always)]
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.index()]
            }
        }
    };
}

define_index! {
    /// The index of a party in its [`System`](crate::System).
    PartyId
}

define_index! {
    /// The index of a port in [`Role::ports`](crate::role::Role::ports).
    PortId
}

define_index! {
    /// The index of an event kind in [`Role::events`](crate::role::Role::events).
    EventKindId
}

define_index! {
    /// The index of a rule in [`Machine::rules`](crate::Machine::rules).
    RuleId
}

/// The number of a connection, or of a pair of datagram addresses. Specifications read it as the field `conn`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ConnectionId(pub i64);

impl fmt::Display for ConnectionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
