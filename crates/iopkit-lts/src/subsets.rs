//! The subset construction: one core for determinising on demand and all at once.

use std::ops::Range;

use hashbrown::HashMap;

use crate::limit::Meter;
use crate::{Edge, LabelId, Limit, LimitReached, Lts, SliceSet, StateId};

/// Closes sets of states under internal steps, at a cost that depends on the set alone.
pub(crate) struct InternalClosure<'a> {
    lts: &'a Lts,
    is_member: Vec<bool>,
}

impl<'a> InternalClosure<'a> {
    pub fn new(lts: &'a Lts) -> Self {
        Self { lts, is_member: vec![false; lts.state_count()] }
    }

    /// Replaces `members` by the closure of `seeds`, in no particular order.
    pub fn of(&mut self, seeds: impl Iterator<Item = StateId>, members: &mut Vec<StateId>) {
        let mut is_new = |state: &StateId| !std::mem::replace(&mut self.is_member[*state as usize], true);
        members.clear();
        members.extend(seeds.filter(&mut is_new));
        let mut next = 0;
        while let Some(&state) = members.get(next) {
            members.extend(self.lts.internal_edges(state).iter().map(|edge| edge.target).filter(&mut is_new));
            next += 1;
        }
        members.iter().for_each(|&state| self.is_member[state as usize] = false);
    }
}

/// The deterministic graph of a graph's traces, built as far as it is asked for. Each of its states
/// is a set of the graph's states, and the first is number 0.
pub struct Subsets<'a> {
    closure: InternalClosure<'a>,
    sets: SliceSet<StateId>,
    /// By set: its place in `edges`, once that is known.
    expanded: Vec<Option<Range<u32>>>,
    edges: Vec<Edge>,
    lone_edges: HashMap<(StateId, LabelId), Option<StateId>>,
    steps: usize,
    meter: Meter,
}

impl<'a> Subsets<'a> {
    pub fn new(lts: &'a Lts, start: StateId, limit: Limit) -> Self {
        let (closure, meter) = (InternalClosure::new(lts), limit.meter("determinisation"));
        let (sets, expanded, edges, lone_edges) = Default::default();
        let mut subsets = Self { closure, sets, expanded, edges, lone_edges, steps: 0, meter };
        subsets.intern([start].into_iter(), &mut Vec::new());
        subsets
    }

    /// How many sets are known so far.
    pub fn count(&self) -> usize {
        self.sets.count()
    }

    /// A measure of the time spent so far.
    pub(crate) fn steps(&self) -> usize {
        self.steps
    }

    /// In ascending order.
    pub fn members(&self, set: StateId) -> &[StateId] {
        self.sets.get(set)
    }

    /// The set's edges, sorted by label: one for each visible label that a member has.
    pub fn edges(&mut self, set: StateId) -> Result<&[Edge], LimitReached> {
        let range = match self.expanded[set as usize].clone() {
            Some(range) => range,
            None => self.expand(set)?,
        };
        Ok(&self.edges[range.start as usize..range.end as usize])
    }

    /// The target of one of the set's [`edges`](Self::edges), without the work for the others.
    pub(crate) fn after(&mut self, set: StateId, label: LabelId) -> Result<Option<StateId>, LimitReached> {
        if let Some(&known) = self.lone_edges.get(&(set, label)) {
            return Ok(known);
        }
        let (lts, members) = (self.closure.lts, self.sets.get(set));
        self.steps += members.len();
        let targets: Vec<StateId> =
            members.iter().flat_map(|&state| lts.edges_with(state, label)).map(|edge| edge.target).collect();
        let target = (!targets.is_empty()).then(|| self.intern(targets.into_iter(), &mut Vec::new()));
        self.lone_edges.insert((set, label), target);
        self.check().map(|()| target)
    }

    fn check(&mut self) -> Result<(), LimitReached> {
        let items = self.sets.item_count() + self.edges.len() + 4 * self.lone_edges.len();
        self.meter.check(self.sets.count(), items, self.steps)
    }

    fn expand(&mut self, set: StateId) -> Result<Range<u32>, LimitReached> {
        let lts = self.closure.lts;
        let steps = self.members(set).iter().flat_map(|&state| lts.visible_edges(state));
        let mut steps: Vec<Edge> = steps.copied().collect();
        self.steps += 2 * steps.len();
        steps.sort_unstable_by_key(|edge| edge.label);
        let (start, mut members) = (self.edges.len() as u32, Vec::new());
        for alike in steps.chunk_by(|one, other| one.label == other.label) {
            let target = self.intern(alike.iter().map(|edge| edge.target), &mut members);
            self.edges.push(Edge { label: alike[0].label, target });
            self.check()?;
        }
        Ok(self.expanded[set as usize].insert(start..self.edges.len() as u32).clone())
    }

    fn intern(&mut self, seeds: impl Iterator<Item = StateId>, members: &mut Vec<StateId>) -> StateId {
        self.closure.of(seeds, members);
        self.steps += 4 * members.len();
        members.sort_unstable();
        let set = self.sets.intern(members);
        self.expanded.resize(self.sets.count(), None);
        set
    }
}

/// A deterministic graph with the same traces. For the suspension automaton, pass [`Lts::with_quiescence`].
pub fn determinise(lts: &Lts, limit: Limit) -> Result<Lts, LimitReached> {
    let mut subsets = Subsets::new(lts, lts.initial_state(), limit);
    let mut offsets = vec![0];
    while offsets.len() <= subsets.count() {
        offsets.push(subsets.expand(offsets.len() as StateId - 1)?.end);
    }
    Ok(Lts::from_rows(lts.labels().clone(), 0, offsets, subsets.edges))
}
