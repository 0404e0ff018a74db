//! An explicit graph as a machine.

use std::ops::Range;

use hashbrown::HashMap;
use iopkit_lts::{Direction, LabelId, Lts, Model, StateId};

use super::{Machine, PackedState, Rule, Status, Step, StepKind};
use crate::ids::RuleId;
use crate::message::EventLabel;

pub fn pack_state(state: StateId) -> PackedState {
    state.to_le_bytes().into()
}

/// Reads the packed state of a [`GraphMachine`].
pub fn unpack_state(state: &[u8]) -> StateId {
    StateId::from_le_bytes(state.try_into().expect("a graph's packed state has four bytes"))
}

/// Each transition of the graph is a rule, whose id is the index of its edge.
#[derive(Clone, Debug)]
pub struct GraphMachine {
    model: Model,
    /// Indexed by [`LabelId`].
    labels: Vec<EventLabel>,
    input_ids: HashMap<EventLabel, LabelId>,
}

impl From<Model> for GraphMachine {
    fn from(model: Model) -> Self {
        let labels: Vec<EventLabel> = model.lts().labels().iter().map(|(_, label)| label.into()).collect();
        let inputs = labels.iter().zip(0..).filter(|(label, _)| get_input_port(label).is_some());
        let input_ids = inputs.map(|(label, id)| (label.clone(), LabelId(id))).collect();
        Self { model, labels, input_ids }
    }
}

impl From<Lts> for GraphMachine {
    fn from(graph: Lts) -> Self {
        Model::from(graph).into()
    }
}

impl GraphMachine {
    /// Appends the steps of those edges of `state` that lie in `range` and pass `filter`.
    fn add_steps(
        &self,
        state: StateId,
        range: Range<usize>,
        filter: impl Fn(&EventLabel) -> bool,
        steps: &mut Vec<Step>,
    ) {
        let graph = self.model.lts();
        let first_rule = graph.edge_indices(state).start + range.start;
        for (rule, edge) in (first_rule..).zip(&graph.edges(state)[range]) {
            let label = &self.labels[edge.label.index()];
            if filter(label) {
                steps.push(Step {
                    label: label.clone(),
                    target: pack_state(edge.target),
                    step_kind: StepKind::Ordinary,
                    rules: [RuleId::from_index(rule)].into(),
                });
            }
        }
    }
}

fn get_input_port(label: &EventLabel) -> Option<&str> {
    if let EventLabel::Event { port, direction: Direction::Input, .. } = label { Some(port) } else { None }
}

impl Machine for GraphMachine {
    fn initial(&self) -> PackedState {
        pack_state(self.model.lts().initial_state())
    }

    fn successors(&self, state: &[u8], is_linked: &dyn Fn(&str) -> bool, steps: &mut Vec<Step>) {
        let state = unpack_state(state);
        let all_edges = 0..self.model.lts().edges(state).len();
        self.add_steps(state, all_edges, |label| !get_input_port(label).is_some_and(is_linked), steps);
    }

    fn receive(&self, state: &[u8], input: &EventLabel, steps: &mut Vec<Step>) {
        let (state, Some(&label)) = (unpack_state(state), self.input_ids.get(input)) else { return };
        let graph = self.model.lts();
        let first = graph.edges(state).partition_point(|edge| edge.label < label);
        self.add_steps(state, first..first + graph.edges_with(state, label).len(), |_| true, steps);
    }

    fn listens(&self, state: &[u8], port: &str) -> bool {
        let edges = self.model.lts().edges(unpack_state(state));
        edges.iter().any(|edge| get_input_port(&self.labels[edge.label.index()]) == Some(port))
    }

    fn status(&self, state: &[u8]) -> Status {
        let state = unpack_state(state);
        Status {
            stable: self.model.quiescence().is_stable(state),
            is_final: self.model.lts().edges(state).is_empty(),
        }
    }

    fn alphabet(&self) -> Vec<EventLabel> {
        self.labels
            .iter()
            .filter(|label| !matches!(label, EventLabel::Internal | EventLabel::Delta))
            .cloned()
            .collect()
    }

    fn rules(&self) -> Vec<Rule> {
        let model = &self.model;
        let rules = model.lts().transitions().enumerate().map(|(index, (source, edge))| Rule {
            text: format!(
                "{} -> {}: {}",
                model.state_name(source),
                model.state_name(edge.target),
                model.lts().labels()[edge.label]
            ),
            clause: None,
            source: model.line(index).map(|line| (model.file().into(), line)),
            is_coverable: true,
        });
        rules.collect()
    }

    fn describe(&self, state: &[u8]) -> String {
        self.model.state_name(unpack_state(state)).into()
    }

    fn graph(&self) -> Option<&Lts> {
        Some(self.model.lts())
    }
}
