//! Ways to follow two tests together.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
use iopkit_lts::StateId;

use crate::{LimitReached, TestGraph};

/// Two tests are followed through at most this many pairs of their states, beyond one for each state.
const MAX_STATE_PAIRS: usize = 2_000_000;

/// Visits each pair of states that it is given, once.
#[derive(Default)]
pub(crate) struct PairWalk {
    work: Vec<[StateId; 2]>,
    /// By state of the first test, the state that it was first seen with. Few have another.
    partners: Vec<Option<StateId>>,
    further_pairs: HashSet<[StateId; 2]>,
}

impl PairWalk {
    pub fn from(start: [StateId; 2]) -> Self {
        let mut walk = Self::default();
        walk.add(start);
        walk
    }

    pub fn add(&mut self, states: [StateId; 2]) {
        let at = states[0] as usize;
        if at >= self.partners.len() {
            self.partners.resize(2 * at + 1, None);
        }
        let partner = self.partners[at];
        self.partners[at].get_or_insert(states[1]);
        if partner.is_none_or(|partner| partner != states[1] && self.further_pairs.insert(states)) {
            self.work.push(states);
        }
    }

    pub fn next(&mut self) -> Result<Option<[StateId; 2]>, LimitReached> {
        if self.further_pairs.len() > MAX_STATE_PAIRS { Err(LimitReached) } else { Ok(self.work.pop()) }
    }
}

/// A hash of how the second graph differs after the first of the shortest runs that tell the two apart. It is the
/// same for equivalent second graphs.
///
/// As Hopcroft and Karp do, it takes the states of each pair for one from then on, and so visits fewer pairs than
/// there are states.
pub(crate) fn first_difference(graphs: [&TestGraph; 2], hasher: &DefaultHashBuilder) -> Option<u64> {
    let (mut work, mut merged) =
        (VecDeque::from([(graphs.map(TestGraph::initial), 0_usize)]), Merged::default());
    while let Some(([one, other], depth)) = work.pop_front() {
        if !merged.merge((0, one), (1, other)) {
            continue;
        }
        let (marks, events) = (graphs[1].marks(other), graphs[1].events(other));
        if graphs[0].marks(one) != marks || !graphs[0].events(one).eq(events.clone()) {
            return Some(hasher.hash_one((depth, one, marks, Vec::from_iter(events))));
        }
        let edges = graphs[0].edges(one).iter().zip(graphs[1].edges(other));
        work.extend(edges.map(|(first, second)| ([first.target, second.target], depth + 1)));
    }
    None
}

/// A state of the first or the second graph.
type SidedState = (u8, StateId);

/// Sets of states, as trees: each state that has been merged has a parent.
#[derive(Default)]
struct Merged(HashMap<SidedState, SidedState>);

impl Merged {
    /// Says whether the two were apart.
    fn merge(&mut self, one: SidedState, other: SidedState) -> bool {
        let (one, other) = (self.root(one), self.root(other));
        one != other && self.0.insert(other, one).is_none()
    }

    /// Shortens the way as it goes.
    fn root(&mut self, mut state: SidedState) -> SidedState {
        while let Some(&parent) = self.0.get(&state) {
            if let Some(&grandparent) = self.0.get(&parent) {
                self.0.insert(state, grandparent);
            }
            state = parent;
        }
        state
    }
}
