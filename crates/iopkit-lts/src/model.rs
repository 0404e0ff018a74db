//! A graph with what its file says of its states and transitions.

use std::sync::OnceLock;

use crate::subsets::InternalClosure;
use crate::{Label, LabelId, Lts, Quiescence, StateId, Text};

/// A graph with the state names and line numbers of its file.
#[derive(Clone, Debug)]
pub struct Model {
    lts: Lts,
    pub(crate) file: Text,
    /// Empty if each state is known by its number.
    pub(crate) names: Vec<Text>,
    /// By edge index. Empty if the graph came from no file.
    pub(crate) lines: Vec<u32>,
    pub(crate) inner_states: usize,
    quiescence: OnceLock<Quiescence>,
}

impl From<Lts> for Model {
    fn from(lts: Lts) -> Self {
        Self {
            lts,
            file: Text::default(),
            names: Vec::new(),
            lines: Vec::new(),
            inner_states: 0,
            quiescence: OnceLock::new(),
        }
    }
}

impl Model {
    pub fn lts(&self) -> &Lts {
        &self.lts
    }

    pub fn into_lts(self) -> Lts {
        self.lts
    }

    pub fn file(&self) -> &str {
        &self.file
    }

    /// The state's name or number in its file.
    pub fn state_name(&self, state: StateId) -> Text {
        self.names.get(state as usize).cloned().unwrap_or_else(|| smol_str::format_smolstr!("{state}"))
    }

    /// Whether the state lies between the input and the last output of a Mealy machine's transition.
    pub fn is_inner(&self, state: StateId) -> bool {
        state as usize + self.inner_states >= self.lts.state_count()
    }

    /// The initial state and those with a transition. A file's numbering may have gaps.
    pub fn mentioned_states(&self) -> Vec<StateId> {
        let mut is_mentioned = vec![false; self.lts.state_count()];
        let ends = self.lts.transitions().flat_map(|(source, edge)| [source, edge.target]);
        ends.chain([self.lts.initial_state()]).for_each(|state| is_mentioned[state as usize] = true);
        self.lts.states().filter(|&state| is_mentioned[state as usize]).collect()
    }

    /// The line, counted from 1, of the edge with one of [`Lts::edge_indices`].
    pub fn line(&self, edge_index: usize) -> Option<u32> {
        self.lines.get(edge_index).copied()
    }

    pub fn quiescence(&self) -> &Quiescence {
        self.quiescence.get_or_init(|| Quiescence::of(&self.lts))
    }

    /// A state from which the trace's last label can be taken after the rest of it, and the index of
    /// that edge. A `delta` that stands for quiescence has no edge.
    pub fn last_step(&self, trace: &[Label]) -> Option<(StateId, Option<usize>)> {
        let mut closure = InternalClosure::new(&self.lts);
        let (mut states, mut steps) = (Vec::new(), vec![(0, None, self.lts.initial_state())]);
        for label in trace {
            let label = self.lts.labels().find(label)?;
            closure.of(steps.drain(..).map(|(_, _, target)| target), &mut states);
            for &state in &states {
                let before = steps.len();
                let edges = self.lts.edges(state).iter().zip(self.lts.edge_indices(state));
                steps.extend(
                    edges
                        .filter(|(edge, _)| edge.label == label)
                        .map(|(edge, index)| (state, Some(index), edge.target)),
                );
                if label == LabelId::DELTA && steps.len() == before && self.quiescence().is_quiescent(state) {
                    steps.push((state, None, state));
                }
            }
        }
        steps.first().filter(|_| !trace.is_empty()).map(|&(state, edge, _)| (state, edge))
    }
}
