//! The size at which a construction that may explode gives up.

use std::fmt;

use crate::{MemoryBudget, MemoryGauge};

/// Transitions, or members of sets, that may be stored for each state.
const ITEMS_PER_STATE: usize = 16;
/// Steps of a search that stores nothing, for each state.
const STEPS_PER_STATE: usize = 500;

#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// The bounds on transitions, on members of sets and on time follow from this one.
    pub states: usize,
    pub memory: MemoryBudget,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub struct LimitReached {
    pub activity: &'static str,
    pub states: usize,
    /// Memory ran short before the limit of states was reached.
    pub is_memory: bool,
    /// For an inclusion: it has no counterexample with fewer events than this.
    pub shortest_left: Option<usize>,
}

impl fmt::Display for LimitReached {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_memory {
            true => write!(f, "{} needs more memory than it may use", self.activity)?,
            false => {
                write!(f, "{} needs more than the limit of {} states allows", self.activity, self.states)?
            }
        }
        self.shortest_left
            .map_or(Ok(()), |events| write!(f, "; no counterexample is shorter than {events} events"))
    }
}

impl Default for Limit {
    fn default() -> Self {
        Self { states: 10_000_000, memory: MemoryBudget::default() }
    }
}

impl Limit {
    pub fn meter(self, activity: &'static str) -> Meter {
        // Ids and offsets have 32 bits.
        let states = self.states.min(u32::MAX as usize / (2 * ITEMS_PER_STATE));
        Meter { activity, states, memory: MemoryGauge::new(self.memory) }
    }
}

/// Holds one construction to a [`Limit`].
pub struct Meter {
    activity: &'static str,
    states: usize,
    memory: MemoryGauge,
}

impl Meter {
    /// Each count is a total so far.
    pub fn check(&mut self, states: usize, items: usize, steps: usize) -> Result<(), LimitReached> {
        let stored = items / ITEMS_PER_STATE;
        let is_memory = self.memory.is_short(states + stored);
        if is_memory || states.max(stored).max(steps / STEPS_PER_STATE) > self.states {
            return Err(LimitReached {
                activity: self.activity,
                states: self.states,
                is_memory,
                shortest_left: None,
            });
        }
        Ok(())
    }
}
