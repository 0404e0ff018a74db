//! The visible edges of a state, those after its internal steps included, found when they are first asked for.

use std::ops::{Index, Range};

use crate::subsets::InternalClosure;
use crate::{Edge, LabelId, Lts, StateId};

/// It gives places, which stay valid while more are found. Index it with them.
pub(super) struct WeakEdges<'a> {
    lts: &'a Lts,
    closure: InternalClosure<'a>,
    spans: Vec<Option<Range<u32>>>,
    edges: Vec<Edge>,
    /// A measure of the time spent so far.
    pub steps: usize,
}

impl<'a> WeakEdges<'a> {
    pub fn new(lts: &'a Lts) -> Self {
        Self {
            lts,
            closure: InternalClosure::new(lts),
            spans: vec![None; lts.state_count()],
            edges: Vec::new(),
            steps: 0,
        }
    }

    pub fn state_count(&self) -> usize {
        self.spans.len()
    }

    /// Sorted by label, then target.
    pub fn of(&mut self, state: StateId) -> Range<usize> {
        let span = self.spans[state as usize].get_or_insert_with(|| {
            let mut members = Vec::new();
            self.closure.of([state].into_iter(), &mut members);
            let mut edges: Vec<Edge> =
                members.iter().flat_map(|&member| self.lts.visible_edges(member)).copied().collect();
            self.steps += members.len() + 2 * edges.len();
            edges.sort_unstable_by_key(|edge| edge.key());
            edges.dedup();
            let start = self.edges.len() as u32;
            self.edges.extend(edges);
            start..self.edges.len() as u32
        });
        span.start as usize..span.end as usize
    }

    pub fn with(&mut self, state: StateId, label: LabelId) -> Range<usize> {
        let span = self.of(state);
        let first = span.start + self.edges[span.clone()].partition_point(|edge| edge.label < label);
        let count = self.edges[first..span.end].iter().take_while(|edge| edge.label == label).count();
        self.steps += 1 + count / 4;
        first..first + count
    }
}

impl Index<usize> for WeakEdges<'_> {
    type Output = Edge;

    fn index(&self, place: usize) -> &Edge {
        &self.edges[place]
    }
}
