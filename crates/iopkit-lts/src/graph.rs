//! Explicit graphs as offset arrays.

use crate::{Label, LabelId, Labels};

/// A state's index in one graph.
pub type StateId = u32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Edge {
    pub label: LabelId,
    pub target: StateId,
}

impl Edge {
    /// One number that sorts as the edge does.
    pub(crate) fn key(self) -> u64 {
        u64::from(self.label.0) << 32 | u64::from(self.target)
    }
}

/// A labelled transition system. Each state's edges are sorted by label, then target, without repeats.
#[derive(Clone, Debug)]
pub struct Lts {
    labels: Labels,
    initial: StateId,
    offsets: Vec<u32>,
    edges: Vec<Edge>,
}

impl Lts {
    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    pub fn initial_state(&self) -> StateId {
        self.initial
    }

    pub fn state_count(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn edge_count(&self) -> usize {
        self.edges.len()
    }

    pub fn states(&self) -> std::ops::Range<StateId> {
        0..self.state_count() as StateId
    }

    pub fn edges(&self, state: StateId) -> &[Edge] {
        &self.edges[self.edge_indices(state)]
    }

    /// The places of a state's edges among all the edges of the graph.
    pub fn edge_indices(&self, state: StateId) -> std::ops::Range<usize> {
        self.offsets[state as usize] as usize..self.offsets[state as usize + 1] as usize
    }

    /// The edges that leave `state` with `label`.
    pub fn edges_with(&self, state: StateId, label: LabelId) -> &[Edge] {
        let edges = self.edges(state);
        let edges = &edges[edges.partition_point(|edge| edge.label < label)..];
        &edges[..edges.iter().take_while(|edge| edge.label == label).count()]
    }

    /// Every edge with its source, in the order of their indices.
    pub fn transitions(&self) -> impl Iterator<Item = (StateId, Edge)> + Clone {
        self.states().flat_map(|state| self.edges(state).iter().map(move |edge| (state, *edge)))
    }

    /// Builds a graph from transitions in any order, which it reads twice. All states are below `state_count`.
    pub fn from_transitions(
        labels: Labels,
        initial: StateId,
        state_count: usize,
        transitions: impl Iterator<Item = (StateId, Edge)> + Clone,
    ) -> Self {
        let (offsets, edges) = group_by_state(state_count, transitions);
        Self::from_rows(labels, initial, offsets, edges)
    }

    /// Builds a graph in which state `s` has the edges at `offsets[s]..offsets[s + 1]`, in any order.
    pub(crate) fn from_rows(
        labels: Labels,
        initial: StateId,
        mut offsets: Vec<u32>,
        mut edges: Vec<Edge>,
    ) -> Self {
        let (state_count, mut kept) = (offsets.len() - 1, 0);
        for state in 0..state_count {
            let range = offsets[state] as usize..offsets[state + 1] as usize;
            offsets[state] = kept as u32;
            edges[range.clone()].sort_unstable_by_key(|edge| edge.key());
            for index in range.clone() {
                if index == range.start || edges[index] != edges[kept - 1] {
                    edges[kept] = edges[index];
                    kept += 1;
                }
            }
        }
        offsets[state_count] = kept as u32;
        edges.truncate(kept);
        Self { labels, initial, offsets, edges }
    }

    /// This graph with the states of `other` after its own.
    pub(crate) fn joined(mut self, other: &Self) -> Self {
        let ids: Vec<LabelId> = other.labels.iter().map(|(_, label)| self.labels.intern(label)).collect();
        let shift = self.state_count() as StateId;
        self.edges.reserve_exact(other.edge_count());
        for state in other.states() {
            let start = self.edges.len();
            let edges = other.edges(state).iter();
            self.edges.extend(
                edges.map(|edge| Edge { label: ids[edge.label.index()], target: edge.target + shift }),
            );
            self.edges[start..].sort_unstable_by_key(|edge| edge.key());
            self.offsets.push(self.edges.len() as u32);
        }
        self
    }
}

/// A counting sort: the items of state `s` end up at `offsets[s]..offsets[s + 1]`, in their first order.
pub fn group_by_state<T: Copy + Default>(
    state_count: usize,
    items: impl Iterator<Item = (StateId, T)> + Clone,
) -> (Vec<u32>, Vec<T>) {
    let mut offsets = vec![0u32; state_count + 2];
    items.clone().for_each(|(state, _)| offsets[state as usize + 2] += 1);
    for state in 1..offsets.len() {
        offsets[state] += offsets[state - 1];
    }
    let mut grouped = vec![T::default(); offsets[state_count + 1] as usize];
    items.for_each(|(state, item)| {
        let next = &mut offsets[state as usize + 1];
        grouped[*next as usize] = item;
        *next += 1;
    });
    offsets.pop();
    (offsets, grouped)
}

/// Collects transitions in any order. States exist by being mentioned.
#[derive(Clone, Debug, Default)]
pub struct LtsBuilder {
    pub labels: Labels,
    transitions: Vec<(StateId, Edge)>,
}

impl LtsBuilder {
    pub fn add(&mut self, source: StateId, label: &Label, target: StateId) {
        let label = self.labels.intern(label);
        self.add_interned(source, label, target);
    }

    pub fn add_interned(&mut self, source: StateId, label: LabelId, target: StateId) {
        self.transitions.push((source, Edge { label, target }));
    }

    pub fn build(self, initial: StateId) -> Lts {
        let last =
            self.transitions.iter().map(|(source, edge)| edge.target.max(*source)).fold(initial, u32::max);
        Lts::from_transitions(self.labels, initial, last as usize + 1, self.transitions.iter().copied())
    }
}
