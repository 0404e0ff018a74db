//! The composition of a system by its definition, with no cache and no reduction.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::Hash;

use iopkit_interop::Wiring;
use iopkit_interop::suite::{Action, PlanStep};
use iopkit_ir::{Direction, Text};
use iopkit_lts::Label;

use crate::systems::{Transition, transitions};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Configuration {
    pub states: Vec<u32>,
    /// The inputs that wait on each party's port. No queue is empty.
    pub queues: BTreeMap<(usize, Text), Vec<Label>>,
}

#[derive(Clone, Debug)]
pub struct Move {
    pub party: usize,
    pub action: Action,
    pub label: Label,
    pub rule: Option<u32>,
    pub next: Configuration,
    /// The bound holds it back.
    pub is_held: bool,
}

pub struct Naive<'a> {
    pub wiring: &'a Wiring,
    pub graphs: Vec<Vec<Transition>>,
}

pub fn port(label: &Label) -> Option<&Text> {
    if let Label::Event { port, .. } = label { Some(port) } else { None }
}

/// Everything that can be reached from `start`.
pub fn reach<T: Clone + Eq + Hash>(
    start: impl IntoIterator<Item = T>,
    mut next: impl FnMut(&T) -> Vec<T>,
) -> HashSet<T> {
    let (mut seen, mut work) = (HashSet::new(), Vec::from_iter(start));
    while let Some(item) = work.pop() {
        if seen.insert(item.clone()) {
            work.extend(next(&item));
        }
    }
    seen
}

impl<'a> Naive<'a> {
    pub fn new(wiring: &'a Wiring) -> Self {
        Self { wiring, graphs: wiring.parties.iter().map(|party| transitions(&party.machine)).collect() }
    }

    pub fn initial(&self) -> Configuration {
        Configuration { states: vec![0; self.graphs.len()], queues: BTreeMap::new() }
    }

    pub fn leaving(&self, party: usize, state: u32) -> impl Iterator<Item = &Transition> {
        self.graphs[party].iter().filter(move |transition| transition.0 == state)
    }

    pub fn after(&self, party: usize, state: u32, label: &Label) -> Vec<u32> {
        self.leaving(party, state)
            .filter(|transition| transition.1 == *label)
            .map(|transition| transition.2)
            .collect()
    }

    pub fn is_stable(&self, party: usize, state: u32) -> bool {
        self.leaving(party, state).all(|(_, label, _)| label.direction() == Some(Direction::Input))
    }

    pub fn closure(&self, party: usize, states: impl IntoIterator<Item = u32>) -> BTreeSet<u32> {
        reach(states, |&state| self.after(party, state, &Label::Internal)).into_iter().collect()
    }

    pub fn diverges(&self, party: usize, state: u32) -> bool {
        self.closure(party, self.after(party, state, &Label::Internal)).contains(&state)
    }

    pub fn action(&self, party: usize, label: &Label) -> Action {
        port(label)
            .zip(label.direction())
            .map_or(Action::Internal, |(port, direction)| self.wiring.action(party, port, direction))
    }

    /// The peer, and its input, that a send becomes.
    pub fn mirror(&self, party: usize, label: &Label) -> Option<(usize, Label)> {
        let Label::Event { port, direction: Direction::Output, message } = label else { return None };
        let (peer, port) = self.wiring.peer(party, port)?.clone();
        Some((peer, Label::Event { port, direction: Direction::Input, message: message.clone() }))
    }

    fn faults(&self, end: &(usize, Text)) -> iopkit_interop::LinkFaults {
        self.wiring.links.iter().find(|link| link.ends.contains(end)).unwrap().faults
    }

    /// The messages that may be delivered next, each with the configuration without it.
    pub fn heads(&self, from: &Configuration) -> Vec<(usize, Label, Configuration)> {
        let mut heads = Vec::new();
        for (end, queue) in &from.queues {
            for place in 0..if self.faults(end).reordering { queue.len() } else { 1 } {
                let mut rest = from.clone();
                rest.queues.get_mut(end).unwrap().remove(place);
                rest.queues.retain(|_, queue| !queue.is_empty());
                heads.push((end.0, queue[place].clone(), rest));
            }
        }
        heads
    }

    pub fn moves(&self, from: &Configuration) -> Vec<Move> {
        let (mut moves, heads) = (Vec::new(), self.heads(from));
        for (party, graph) in self.graphs.iter().enumerate() {
            for (rule, (_, label, target)) in
                (0..).zip(graph).filter(|(_, transition)| transition.0 == from.states[party])
            {
                let mut add = |action, mut next: Configuration| {
                    next.states[party] = *target;
                    let is_held = next.queues.values().any(|queue| queue.len() > self.wiring.bound);
                    moves.push(Move { party, action, label: label.clone(), rule: Some(rule), next, is_held });
                };
                for (.., rest) in heads.iter().filter(|head| (head.0, &head.1) == (party, label)) {
                    add(Action::Receive, rest.clone());
                    if self.faults(&(party, port(label).unwrap().clone())).duplicating {
                        add(Action::Duplicate, from.clone());
                    }
                }
                let mut next = from.clone();
                if let Some((peer, input)) = self.mirror(party, label) {
                    next.queues.entry((peer, port(&input).unwrap().clone())).or_default().push(input);
                }
                if self.action(party, label) != Action::Receive {
                    add(self.action(party, label), next);
                }
            }
        }
        let lost = heads
            .into_iter()
            .filter(|(party, label, _)| self.faults(&(*party, port(label).unwrap().clone())).lossy);
        moves.extend(lost.map(|(party, label, next)| Move {
            party,
            action: Action::Drop,
            label,
            rule: None,
            next,
            is_held: false,
        }));
        moves
    }

    /// The reachable configurations, and whether the bound held a send back.
    pub fn explore(&self) -> (HashSet<Configuration>, bool) {
        let mut is_cut = false;
        let reached = reach([self.initial()], |from| {
            let moves = self.moves(from);
            is_cut |= moves.iter().any(|step| step.is_held);
            moves.into_iter().filter(|step| !step.is_held).map(|step| step.next).collect()
        });
        (reached, is_cut)
    }

    /// Where a plan ends. Panics if it is no run of the system.
    pub fn replay(&self, plan: &[PlanStep]) -> Configuration {
        let (mut configuration, mut is_repeated) = (self.initial(), false);
        for step in plan.iter().filter(|step| step.action != Action::Quiescence) {
            let action = if is_repeated { Action::Duplicate } else { step.action };
            is_repeated = step.action == Action::Duplicate;
            let is_same = |other: &Move| {
                (
                    self.wiring.party(&step.party),
                    action,
                    &step.label.to_graph_label(),
                    step.rules.first().map(|rule| rule.0),
                ) == (Some(other.party), other.action, &other.label, other.rule)
            };
            if !is_repeated {
                configuration = self
                    .moves(&configuration)
                    .into_iter()
                    .find(is_same)
                    .unwrap_or_else(|| panic!("{step:?} in {plan:#?}"))
                    .next;
            }
        }
        configuration
    }
}
