//! Predicts the outputs that conforming parties may have queued for a tester that reads each port only when its plan
//! says so. The parties run ahead of such a tester, so a configuration also holds the outputs that it has yet to read.

use std::collections::{BTreeSet, VecDeque};

use hashbrown::HashSet;
use iopkit_ir::{Direction, EventLabel, MessageLabel, PackedState, StepKind, Wiring};

use super::ports::PortTable;

/// Above this many configurations in one step, no later output of that test is treated as illegal.
const MAX_CONFIGURATIONS: usize = 3000;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Configuration {
    states: Vec<PackedState>,
    /// Each with its port, sorted by port and otherwise oldest first.
    inputs: Vec<(usize, MessageLabel)>,
    unread: Vec<(usize, MessageLabel)>,
    /// An optional output or a timeout has happened since the tester's last step. The prediction includes at most one.
    has_chosen: bool,
}

fn enqueue(queues: &mut Vec<(usize, MessageLabel)>, port: usize, message: &MessageLabel) {
    queues.insert(queues.partition_point(|queued| queued.0 <= port), (port, message.clone()));
}

fn find_oldest(queues: &[(usize, MessageLabel)], port: usize) -> Option<usize> {
    queues.iter().position(|queued| queued.0 == port)
}

#[derive(Clone, Debug)]
pub struct ExpectedOutputs {
    /// Each message that may be first in the queue of one of the ports, after the index of that port.
    pub outputs: BTreeSet<(usize, MessageLabel)>,
    pub may_be_quiescent: bool,
}

pub(super) struct OutputPredictor<'a> {
    wiring: &'a Wiring,
    ports: &'a PortTable,
    /// Empty once the specifications no longer say what happens, or the limit was reached.
    configurations: Vec<Configuration>,
}

impl<'a> OutputPredictor<'a> {
    pub fn new(wiring: &'a Wiring, ports: &'a PortTable) -> Self {
        let states = wiring.parties.iter().map(|party| party.machine.initial()).collect();
        Self {
            wiring,
            ports,
            configurations: vec![Configuration {
                states,
                inputs: Vec::new(),
                unread: Vec::new(),
                has_chosen: false,
            }],
        }
    }

    pub fn add_stimulus(&mut self, port: usize, message: &MessageLabel) {
        self.configurations
            .iter_mut()
            .for_each(|configuration| enqueue(&mut configuration.inputs, port, message));
    }

    /// Returns what may happen on `ports`, if that is known, and continues as if `planned`, or else quiescence, was observed.
    pub fn predict_outputs(
        &mut self,
        ports: &[usize],
        planned: Option<&MessageLabel>,
    ) -> Option<ExpectedOutputs> {
        let mut work = VecDeque::from(std::mem::take(&mut self.configurations));
        let mut visited: HashSet<Configuration> = work.iter().cloned().collect();
        let mut expected = ExpectedOutputs { outputs: BTreeSet::new(), may_be_quiescent: false };
        let mut kept = Vec::new();
        while let Some(mut configuration) = work.pop_front() {
            if let Some(index) = ports.iter().find_map(|&port| find_oldest(&configuration.unread, port)) {
                let output = configuration.unread.remove(index);
                kept.extend(
                    (Some(&output.1) == planned)
                        .then_some(Configuration { has_chosen: false, ..configuration }),
                );
                expected.outputs.insert(output);
                continue;
            }
            let (successors, may_be_quiescent) =
                self.list_successors(&configuration).filter(|_| visited.len() <= MAX_CONFIGURATIONS)?;
            work.extend(successors.into_iter().filter(|next| visited.insert(next.clone())));
            expected.may_be_quiescent |= may_be_quiescent;
            kept.extend((may_be_quiescent && planned.is_none()).then_some(configuration));
        }
        self.configurations = kept;
        (!self.configurations.is_empty()).then_some(expected)
    }

    /// Also returns whether the parties may be quiescent. Returns `None` if one gets an input that it does not specify.
    fn list_successors(&self, configuration: &Configuration) -> Option<(Vec<Configuration>, bool)> {
        let (mut successors, mut may_be_quiescent) = (Vec::new(), true);
        for (party, state) in configuration.states.iter().enumerate() {
            let machine = &self.wiring.parties[party].machine;
            let build_successor = |target: PackedState| {
                let mut next = configuration.clone();
                next.states[party] = target;
                next
            };
            let (mut steps, mut is_idle) = (Vec::new(), machine.status(state).stable);
            for port in self.ports.get_party_ports(party) {
                let Some(index) = find_oldest(&configuration.inputs, port) else { continue };
                let (name, message) =
                    (self.ports.entries[port].name.clone(), configuration.inputs[index].1.clone());
                machine.receive(
                    state,
                    &EventLabel::Event { port: name, direction: Direction::Input, message },
                    &mut steps,
                );
                if steps.is_empty() && machine.status(state).stable {
                    return None;
                }
                is_idle &= steps.is_empty();
                successors.extend(steps.drain(..).map(|step| {
                    let mut next = build_successor(step.target);
                    next.inputs.remove(index);
                    next
                }));
            }
            match configuration.has_chosen {
                true => machine.due(state, &mut steps),
                false => machine.successors(state, &|_| true, &mut steps),
            }
            for step in steps.into_iter().filter(|step| step.step_kind != StepKind::Violation) {
                let is_choice = step.step_kind != StepKind::Ordinary;
                let mut next = Configuration {
                    has_chosen: configuration.has_chosen || is_choice,
                    ..build_successor(step.target)
                };
                if let EventLabel::Event { port, message, .. } = &step.label {
                    let port = self.ports.find_port(party, port)?;
                    enqueue(&mut next.unread, port, message);
                    self.ports.entries[port]
                        .peer
                        .into_iter()
                        .for_each(|peer| enqueue(&mut next.inputs, peer, message));
                }
                successors.push(next);
            }
            may_be_quiescent &= is_idle || self.may_diverge(party, state);
        }
        Some((successors, may_be_quiescent))
    }

    /// Whether the party can come back to its state by internal steps alone.
    fn may_diverge(&self, party: usize, start: &PackedState) -> bool {
        let (mut work, mut visited, mut steps) = (vec![start.clone()], HashSet::new(), Vec::new());
        while let Some(state) = work.pop().filter(|_| visited.len() <= MAX_CONFIGURATIONS) {
            self.wiring.parties[party].machine.due(&state, &mut steps);
            let internal = steps.drain(..).filter(|step| step.label == EventLabel::Internal);
            work.extend(internal.map(|step| step.target).filter(|next| visited.insert(next.clone())));
        }
        visited.contains(start) || visited.len() > MAX_CONFIGURATIONS
    }
}
