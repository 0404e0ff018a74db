//! Which states of a graph can stay silent, and why.

use crate::{Direction, Edge, Label, LabelId, Lts, StateId};

/// Why a state is quiescent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Silence {
    /// It has no transition.
    Deadlock,
    /// It only waits for inputs.
    Outputlock,
    /// It lies on a cycle of internal steps.
    Livelock,
}

/// The quiescence marks of one graph's states.
#[derive(Clone, Debug)]
pub struct Quiescence(Vec<Option<Silence>>);

impl Quiescence {
    pub fn of(lts: &Lts) -> Self {
        let active: Vec<bool> = (lts.labels().iter())
            .map(|(id, label)| id == LabelId::INTERNAL || label.direction() == Some(Direction::Output))
            .collect();
        let components = lts.internal_components();
        let silence = |state: StateId| {
            let edges = lts.edges(state);
            let stays = |edge: &Edge| components[edge.target as usize] == components[state as usize];
            if edges.is_empty() {
                Some(Silence::Deadlock)
            } else if !edges.iter().any(|edge| active[edge.label.index()]) {
                Some(Silence::Outputlock)
            } else {
                lts.internal_edges(state).iter().any(stays).then_some(Silence::Livelock)
            }
        };
        Self(lts.states().map(silence).collect())
    }

    pub fn silence(&self, state: StateId) -> Option<Silence> {
        self.0[state as usize]
    }

    /// The state has no output and no internal step.
    pub fn is_stable(&self, state: StateId) -> bool {
        matches!(self.silence(state), Some(Silence::Deadlock | Silence::Outputlock))
    }

    /// The state lies on a cycle of internal steps.
    pub fn diverges(&self, state: StateId) -> bool {
        self.silence(state) == Some(Silence::Livelock)
    }

    pub fn is_quiescent(&self, state: StateId) -> bool {
        self.silence(state).is_some()
    }
}

impl Lts {
    pub fn internal_edges(&self, state: StateId) -> &[Edge] {
        let edges = self.edges(state);
        &edges[..edges.iter().take_while(|edge| edge.label == LabelId::INTERNAL).count()]
    }

    pub(crate) fn visible_edges(&self, state: StateId) -> &[Edge] {
        &self.edges(state)[self.internal_edges(state).len()..]
    }

    /// Δ: the graph with a `delta` self-loop on each quiescent state that has no `delta` yet.
    pub fn with_quiescence(&self) -> Self {
        self.with_loops(&Label::Delta, |lts, marks, state| {
            marks.is_quiescent(state) && lts.edges_with(state, LabelId::DELTA).is_empty()
        })
    }

    pub(crate) fn with_loops(
        &self,
        label: &Label,
        wanted: impl Fn(&Self, &Quiescence, StateId) -> bool,
    ) -> Self {
        let marks = Quiescence::of(self);
        let mut labels = self.labels().clone();
        let label = labels.intern(label);
        let states = self.states().filter(|&state| wanted(self, &marks, state));
        let transitions =
            self.transitions().chain(states.map(|state| (state, Edge { label, target: state })));
        Self::from_transitions(labels, self.initial_state(), self.state_count(), transitions)
    }

    /// Merges each cycle of internal steps into one state. Internal steps then lead to lower states.
    pub(crate) fn without_internal_cycles(&self) -> Self {
        let components = self.internal_components();
        self.merged(&components, components.iter().max().map_or(0, |last| *last as usize + 1))
    }

    /// Numbers the strongly connected components of the internal steps, by Tarjan's algorithm.
    /// An internal step never leads to a higher number.
    pub fn internal_components(&self) -> Vec<u32> {
        const NONE: u32 = u32::MAX;
        let mut components = vec![NONE; self.state_count()];
        let mut lowest = vec![NONE; self.state_count()];
        let mut open: Vec<StateId> = Vec::new();
        // Each frame is a state, its place in `open` and its edges still to follow.
        let mut path: Vec<(StateId, u32, &[Edge])> = Vec::new();
        let mut count = 0;
        for root in self.states() {
            let mut entered = (lowest[root as usize] == NONE).then_some(root);
            loop {
                if let Some(state) = entered.take() {
                    lowest[state as usize] = open.len() as u32;
                    path.push((state, open.len() as u32, self.internal_edges(state)));
                    open.push(state);
                }
                let Some((state, place, edges)) = path.last_mut() else { break };
                if let Some(edge) = edges.first() {
                    let target = edge.target as usize;
                    if lowest[target] == NONE {
                        entered = Some(edge.target);
                        continue;
                    }
                    if components[target] == NONE {
                        lowest[*state as usize] = lowest[*state as usize].min(lowest[target]);
                    }
                    *edges = &edges[1..];
                    continue;
                }
                if lowest[*state as usize] == *place {
                    open.drain(*place as usize..).for_each(|member| components[member as usize] = count);
                    count += 1;
                }
                path.pop();
            }
        }
        components
    }
}
