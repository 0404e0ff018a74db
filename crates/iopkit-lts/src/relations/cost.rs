//! What makes one counterexample better than another.

use std::ops::Add;

use crate::{Direction, LabelId, Lts};

/// The length of a trace and, to choose among equally long ones, its number of inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cost {
    pub events: u32,
    pub inputs: u32,
}

impl Cost {
    /// The least that a counterexample can cost.
    pub const LEAST: Self = Self { events: 1, inputs: 0 };

    /// Of one visible event.
    pub fn of(lts: &Lts, label: LabelId) -> Self {
        Self { events: 1, inputs: (lts.labels()[label].direction() == Some(Direction::Input)).into() }
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { events: self.events + other.events, inputs: self.inputs + other.inputs }
    }
}
