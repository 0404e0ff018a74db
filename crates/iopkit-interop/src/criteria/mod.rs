//! The interoperability criteria of Desmoulin and Viho, on models of implementations.

mod conformance;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use iopkit_ir::{EventLabel, Machine, StepKind, Text, Wiring};
use iopkit_lts::SliceSet;
use smallvec::SmallVec;

use self::conformance::conforms;
use crate::configuration::Configuration;
use crate::network::{Freedom, Moves, Network};
use crate::parties::{EventId, Move, Parties, PortId, StateId};
use crate::search::Search;
use crate::suite::{Action, PlanStep};
use crate::{Extent, Limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Criterion {
    /// Each party's outputs are held against its own specification.
    Bilateral,
    /// All outputs are held against the composed specifications.
    Global,
}

/// An output or a silence that the specifications do not allow after `run`.
#[derive(Clone, Debug)]
pub struct Violation {
    pub party: Text,
    pub seen: EventLabel,
    pub allowed: Vec<EventLabel>,
    pub run: Vec<PlanStep>,
}

#[derive(Clone, Debug)]
pub enum Interoperability {
    /// Each completed implementation is `ioco` to its specification, so no search was needed.
    Conforming,
    /// The criterion holds as far as the search went.
    NoViolation(Extent),
    Violated(Violation),
}

/// Decides a criterion for one implementation of each party.
pub fn interoperate(
    wiring: &Wiring,
    implementations: &[Arc<dyn Machine>],
    criterion: Criterion,
    limits: &Limits,
) -> Interoperability {
    let labels = (0..)
        .zip(implementations)
        .flat_map(|(party, machine)| machine.alphabet().into_iter().map(move |label| (party, label)));
    let network = Network::from(Parties::new(wiring, labels));
    network.memory.reset(limits.memory);
    let conforms =
        |(party, machine): (usize, &Arc<dyn Machine>)| conforms(&network, party, &**machine, limits);
    if network.are_graphs() && implementations.iter().enumerate().all(conforms) {
        return Interoperability::Conforming;
    }
    let mut start = Configuration::default();
    for (party, machine) in implementations.iter().enumerate() {
        network.set_state(&mut start, party, network.add_machine(party, machine.clone(), true));
    }
    let (sets, next, listening, is_cut) = Default::default();
    Judge { network: &network, criterion, limits, sets, next, listening, is_cut }.search(start)
}

/// A set of a party's states, or of tuples with a state of each party, one after the other.
type SetId = u32;

type Tuple = SmallVec<StateId, 4>;

struct Judge<'a> {
    network: &'a Network,
    criterion: Criterion,
    limits: &'a Limits,
    sets: RefCell<SliceSet<StateId>>,
    next: RefCell<HashMap<(SetId, EventId, usize), Option<SetId>>>,
    listening: RefCell<HashMap<(SetId, PortId), bool>>,
    is_cut: Cell<bool>,
}

/// Where the specifications' states after a trace are kept.
#[derive(Clone, Copy)]
struct View {
    slot: usize,
    /// The length of a tuple, and the party's place in it.
    width: usize,
    place: usize,
}

impl Judge<'_> {
    /// The trace fixes the queues, so a state of the composed specifications is a tuple of their states.
    fn view(&self, party: usize) -> View {
        match self.criterion {
            Criterion::Bilateral => View { slot: party, width: 1, place: 0 },
            Criterion::Global => View { slot: 0, width: self.network.count(), place: party },
        }
    }

    fn close(&self, mut work: Vec<Tuple>) -> Option<SetId> {
        let mut found = HashSet::new();
        while let Some(tuple) = work.pop() {
            self.network.memory.charge(1);
            if found.len() > self.limits.states || self.is_in_doubt() {
                self.is_cut.set(true);
                return None;
            }
            if found.insert(tuple.clone()) {
                for (place, &state) in tuple.iter().enumerate() {
                    work.extend(self.network.unseen(state).map(|step| replaced(&tuple, place, step.target)));
                }
            }
        }
        let mut tuples = Vec::from_iter(found);
        tuples.sort_unstable();
        let states: Vec<StateId> = tuples.into_iter().flatten().collect();
        (!states.is_empty()).then(|| self.sets.borrow_mut().intern(&states))
    }

    /// The specifications' states after a move, if they allow it.
    fn after(&self, set: SetId, view: View, step: &Move) -> Option<SetId> {
        if matches!(step.action, Action::Internal | Action::Drop) {
            return Some(set);
        }
        *self.next.borrow_mut().entry((set, step.event, view.width)).or_insert_with(|| {
            let mut tuples = Vec::new();
            for tuple in self.sets.borrow().get(set).chunks(view.width) {
                let state = tuple[view.place];
                if step.action == Action::Quiescence {
                    tuples.extend(self.network.is_quiescent(state).then(|| tuple.into()));
                    continue;
                }
                let steps = self.network.steps_with(state, step.event).filter(is_specified);
                tuples.extend(steps.map(|other| replaced(tuple, view.place, other.target)));
            }
            self.close(tuples)
        })
    }

    /// The outputs of a state in Δ.
    fn outputs(&self, state: StateId) -> impl Iterator<Item = Move> {
        let outputs = self.network.spontaneous(state).filter(|step| step.is_output() && is_specified(step));
        outputs.chain(self.network.is_quiescent(state).then(|| self.network.silence(state)))
    }

    fn offending(&self, set: SetId, view: View, state: StateId) -> Option<Move> {
        self.outputs(state).find(|step| self.after(set, view, step).is_none())
    }

    fn listens(&self, set: SetId, port: PortId) -> bool {
        let listens = || self.sets.borrow().get(set).iter().any(|&state| self.network.listens(state, port));
        *self.listening.borrow_mut().entry((set, port)).or_insert_with(listens)
    }

    /// A limit may have left a set incomplete, so that no violation can be trusted.
    fn is_in_doubt(&self) -> bool {
        self.is_cut.get() || self.network.memory.is_short()
    }

    fn search(&self, mut start: Configuration) -> Interoperability {
        let network = self.network;
        for party in 0..network.count() {
            let View { slot, width, place } = self.view(party);
            let tuple = (party - place..party - place + width).map(|party| party as StateId).collect();
            start.set(network.extra_slot(slot), self.close(vec![tuple]).unwrap_or_default());
        }
        let (mut search, mut moves) = (Search::new(network, self.limits), Moves::default());
        search.start(&start, 0);
        while let Some((node, configuration, choices)) = search.pop().filter(|_| !self.is_in_doubt()) {
            let set = |party: usize| configuration.get(network.extra_slot(self.view(party).slot));
            moves.clear();
            for party in 0..network.count() {
                let (state, view) = (network.state(&configuration, party), self.view(party));
                if let Some(step) = self.offending(set(party), view, state).filter(|_| !self.is_in_doubt()) {
                    return Interoperability::Violated(self.violation(search.path(node), set(party), &step));
                }
                network.add_moves(&configuration, party, Freedom::Specified, &mut moves);
                if network.is_quiescent(state) {
                    let silence = network.silence(state);
                    moves.enabled.extend(
                        (self.after(set(party), view, &silence) != Some(set(party))).then_some(silence),
                    );
                }
            }
            let cost = |step: &Move| choices + u64::from(network.wiring.scope.is_some() && step.is_choice());
            let in_scope =
                |step: &Move| network.wiring.scope.is_none_or(|scope| cost(step) <= u64::from(scope));
            moves.enabled.retain(|step| {
                in_scope(step) && self.after(set(step.party()), self.view(step.party()), step).is_some()
            });
            moves.held.retain(in_scope);
            let ample = moves.enabled.iter().map(Move::party).find(|&party| {
                self.criterion == Criterion::Bilateral
                    && moves.held.iter().all(|step| step.party() != party)
                    && network.is_self_contained(&configuration, party, |port| self.listens(set(party), port))
            });
            search.expand(&moves, ample, |search, step| {
                let view = self.view(step.party());
                let next = network
                    .after(&configuration, step)
                    .with(network.extra_slot(view.slot), self.after(set(step.party()), view, step)?);
                let successor = search.offer(node, *step, &next, cost(step));
                (cost(step) == choices).then_some(successor)
            });
        }
        Interoperability::NoViolation(Extent {
            hit_limit: search.extent().hit_limit || self.is_in_doubt(),
            ..search.extent()
        })
    }

    fn violation(&self, run: Vec<Move>, set: SetId, step: &Move) -> Violation {
        let (network, view) = (self.network, self.view(step.party()));
        let states: Vec<StateId> =
            self.sets.borrow().get(set).chunks(view.width).map(|tuple| tuple[view.place]).collect();
        let outputs = states.into_iter().flat_map(|state| self.outputs(state));
        let mut allowed: Vec<EventLabel> = outputs.map(|step| network.label(step.event)).collect();
        allowed.sort();
        allowed.dedup();
        let run = network.causal_past(&run, run.iter().map(|other| other.party == step.party).collect());
        Violation {
            party: network.name(step.party()).clone(),
            seen: network.label(step.event),
            allowed,
            run: network.plan(&run),
        }
    }
}

fn is_specified(step: &Move) -> bool {
    step.step_kind != StepKind::Violation
}

fn replaced(tuple: &[StateId], place: usize, state: StateId) -> Tuple {
    let mut tuple = Tuple::from(tuple);
    tuple[place] = state;
    tuple
}
