//! What the simulation game tells a search for a counterexample.

use smallvec::SmallVec;

use super::cost::Cost;
use super::weak_edges::WeakEdges;
use crate::graph::group_by_state;
use crate::{Edge, StateId};

/// The least that a win against a state of the specification costs, or `None` if there is no win.
type Bound = (StateId, Option<Cost>);

pub(super) struct Bounds<'a> {
    edges: WeakEdges<'a>,
    /// By state of the implementation.
    offsets: Vec<u32>,
    bounds: Vec<Bound>,
}

/// The least that a counterexample costs, and the member of the specification's set that holds out so long.
#[derive(Clone, Copy)]
pub(super) struct Estimate {
    pub cost: Cost,
    pub defender: Option<StateId>,
}

impl Estimate {
    pub const NONE: Self = Self { cost: Cost::LEAST, defender: None };
}

impl<'a> Bounds<'a> {
    /// The bounds come with their states of the implementation, in order.
    pub fn new(edges: WeakEdges<'a>, bounds: impl Iterator<Item = (StateId, Bound)> + Clone) -> Self {
        let (offsets, bounds) = group_by_state(edges.state_count(), bounds);
        Self { edges, offsets, bounds }
    }

    /// For `state` against the sorted `members`. Gives `None` if there is no counterexample.
    pub fn estimate(&self, state: StateId, members: &[StateId]) -> Option<Estimate> {
        let known =
            &self.bounds[self.offsets[state as usize] as usize..self.offsets[state as usize + 1] as usize];
        let dearer = |best: Estimate, &(member, bound): &Bound| {
            bound.map(|cost| if cost > best.cost { Estimate { cost, defender: Some(member) } } else { best })
        };
        if known.len() <= members.len() {
            known
                .iter()
                .filter(|(other, _)| members.binary_search(other).is_ok())
                .try_fold(Estimate::NONE, dearer)
        } else {
            let places =
                members.iter().filter_map(|member| known.binary_search_by_key(member, |entry| entry.0).ok());
            places.map(|place| &known[place]).try_fold(Estimate::NONE, dearer)
        }
    }

    /// The least that a counterexample costs after `step`, against any set that held `defender` before it.
    pub fn after(&mut self, defender: StateId, step: Edge) -> Option<Cost> {
        let answers = self.edges.with(defender, step.label);
        let members: SmallVec<StateId, 8> = answers.map(|answer| self.edges[answer].target).collect();
        if members.is_empty() {
            Some(Cost::default())
        } else {
            Some(self.estimate(step.target, &members)?.cost)
        }
    }
}
