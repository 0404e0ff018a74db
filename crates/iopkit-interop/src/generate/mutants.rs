//! Graphs with a single fault: one wrong output, one wrong target or one missing transition.

use std::sync::Arc;

use iopkit_ir::{
    Direction, EventLabel, Machine, PackedState, Rule, RuleId, Status, Step, pack_state, unpack_state,
};
use iopkit_lts::{Edge, LabelId, Lts};

/// A graph with one transition changed or removed.
pub struct Mutant {
    pub party: usize,
    pub rule: RuleId,
    pub replacement: Option<Edge>,
    source: u32,
    original: Arc<dyn Machine>,
}

impl Mutant {
    fn graph(&self) -> &Lts {
        self.original.graph().expect("only graphs are mutated")
    }

    /// Rewrites the steps from `first` on.
    fn mutate(&self, steps: &mut Vec<Step>, first: usize) {
        let Some(place) = steps[first..].iter().position(|step| step.rules[..] == [self.rule]) else {
            return;
        };
        match self.replacement {
            Some(edge) => {
                steps[first + place].label = EventLabel::from(&self.graph().labels()[edge.label]);
                steps[first + place].target = pack_state(edge.target);
            }
            None => drop(steps.remove(first + place)),
        }
    }
}

impl Machine for Mutant {
    fn initial(&self) -> PackedState {
        self.original.initial()
    }

    fn successors(&self, state: &[u8], is_linked: &dyn Fn(&str) -> bool, steps: &mut Vec<Step>) {
        let first = steps.len();
        self.original.successors(state, is_linked, steps);
        self.mutate(steps, first);
    }

    fn receive(&self, state: &[u8], input: &EventLabel, steps: &mut Vec<Step>) {
        let first = steps.len();
        self.original.receive(state, input, steps);
        self.mutate(steps, first);
    }

    fn listens(&self, state: &[u8], port: &str) -> bool {
        self.original.listens(state, port)
    }

    fn status(&self, state: &[u8]) -> Status {
        let (mut status, mut due) = (self.original.status(state), Vec::new());
        if unpack_state(state) == self.source {
            self.due(state, &mut due);
            status.stable = due.is_empty();
        }
        status
    }

    fn alphabet(&self) -> Vec<EventLabel> {
        self.original.alphabet()
    }

    fn rules(&self) -> Vec<Rule> {
        self.original.rules()
    }

    fn describe(&self, state: &[u8]) -> String {
        self.original.describe(state)
    }
}

/// Every single-fault mutant of the parties that are graphs, by number.
pub struct Mutants {
    machines: Vec<Arc<dyn Machine>>,
    outputs: Vec<Vec<LabelId>>,
    /// For each transition: the number of its first mutant, its party, rule, source and edge.
    transitions: Vec<(usize, usize, RuleId, u32, Edge)>,
    count: usize,
}

impl Mutants {
    pub fn of(wiring: &crate::Wiring) -> Self {
        let machines: Vec<_> = wiring.parties.iter().map(|party| party.machine.clone()).collect();
        let (mut outputs, mut transitions, mut count) = (vec![Vec::new(); machines.len()], Vec::new(), 0);
        for (party, graph) in
            machines.iter().enumerate().filter_map(|(party, machine)| Some((party, machine.graph()?)))
        {
            outputs[party].extend(
                graph
                    .labels()
                    .iter()
                    .filter(|(_, label)| label.direction() == Some(Direction::Output))
                    .map(|(id, _)| id),
            );
            for (rule, (source, edge)) in RuleId::enumerate(graph.transitions()) {
                transitions.push((count, party, rule, source, edge));
                count += graph.state_count()
                    + outputs[party].binary_search(&edge.label).map_or(0, |_| outputs[party].len() - 1);
            }
        }
        Self { machines, outputs, transitions, count }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn get(&self, number: usize) -> Mutant {
        let (first, party, rule, source, edge) =
            self.transitions[self.transitions.partition_point(|transition| transition.0 <= number) - 1];
        let mutant =
            Mutant { party, rule, replacement: None, source, original: self.machines[party].clone() };
        let replacement = match (number - first).checked_sub(mutant.graph().state_count()) {
            None => Some(Edge { target: (number - first) as u32, ..edge }).filter(|wrong| *wrong != edge),
            Some(nth) => self.outputs[party]
                .iter()
                .filter(|&&label| label != edge.label)
                .nth(nth)
                .map(|&label| Edge { label, ..edge }),
        };
        Mutant { replacement, ..mutant }
    }
}
