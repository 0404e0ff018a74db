//! The parties' machines behind a cache, with states, events and ports as small numbers.
//!
//! Each question is put to a machine once, so a specification that is costly to interpret is searched
//! about as fast as a graph.

mod steps;

use std::cell::{Ref, RefCell};
use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;
use iopkit_ir::{
    Direction, EventLabel, LinkEvent, LinkFaults, Machine, RuleId, StepKind, Text, Wiring, unpack_state,
};
use iopkit_lts::SliceSet;

use crate::budget::SharedGauge;
use crate::suite::{Action, PlanStep};

/// A state of one machine of one party.
pub(crate) type StateId = u32;
/// A label of one party.
pub(crate) type EventId = u32;
pub(crate) type PortId = u32;

#[derive(Clone)]
pub(crate) struct Port {
    pub party: usize,
    pub name: Text,
    /// The other end of its link. An upper port has none.
    pub peer: Option<PortId>,
    pub faults: LinkFaults,
    pub takes_inputs: bool,
    /// Its bit in a state's sets of ports. Only a party's first few ports have one.
    bit: u16,
}

#[derive(Clone, Copy)]
pub(crate) struct Event {
    pub party: usize,
    pub action: Action,
    pub port: Option<PortId>,
    /// For a send, the peer's reception of it.
    pub reception: Option<EventId>,
}

/// One step of one party, or of the link that leads to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Move {
    pub party: u32,
    pub event: EventId,
    pub target: StateId,
    /// Stands for a list of rules; see [`Parties::rules`].
    pub rules: u32,
    /// Here `Duplicate` takes a message and leaves it queued, and `Receive` also takes a queued stimulus.
    pub action: Action,
    pub step_kind: StepKind,
}

impl Move {
    pub fn party(&self) -> usize {
        self.party as usize
    }

    /// Internal steps come first.
    fn sorting_key(&self) -> Option<EventId> {
        (self.action != Action::Internal).then_some(self.event)
    }

    pub fn is_link_fault(&self) -> bool {
        matches!(self.action, Action::Drop | Action::Duplicate)
    }

    /// Nothing obliges the system to make this move.
    pub fn is_choice(&self) -> bool {
        self.action == Action::Stimulus || self.is_link_fault() || self.step_kind != StepKind::Ordinary
    }

    pub fn is_output(&self) -> bool {
        matches!(self.action, Action::Send | Action::Response)
    }

    pub fn is_observable(&self) -> bool {
        self.is_output() || matches!(self.action, Action::Stimulus | Action::Quiescence)
    }
}

struct Member {
    party: usize,
    machine: Arc<dyn Machine>,
    /// With iop-input completion, the error state.
    error: Option<StateId>,
}

#[derive(Clone, Default)]
struct State {
    member: u32,
    is_final: Option<bool>,
    due: Option<Range<u32>>,
    spontaneous: Option<Range<u32>>,
    diverges: Option<bool>,
    /// All its spontaneous steps are stimuli.
    only_waits: bool,
    /// The ports for which it is known whether it listens, and those on which it does.
    asked_ports: u16,
    listening_ports: u16,
}

#[derive(Default)]
struct Cache {
    members: Vec<Member>,
    /// A member's index, then the machine's own bytes.
    packed: SliceSet<u8>,
    states: Vec<State>,
    moves: Vec<Move>,
    receptions: HashMap<(StateId, EventId), Range<u32>>,
    /// For the ports that have no bit.
    listening: HashMap<(StateId, PortId), bool>,
    /// For a state with many spontaneous steps: the same, sorted by [`Move::sorting_key`].
    sorted: HashMap<StateId, Range<u32>>,
    /// For each state within a chain of internal steps, where the chain ends.
    chain_ends: HashMap<StateId, StateId>,
    rules: SliceSet<RuleId>,
    events: Vec<Event>,
    labels: Vec<EventLabel>,
    event_ids: Vec<HashMap<EventLabel, EventId>>,
    questions: usize,
}

pub(crate) struct Parties {
    pub wiring: Wiring,
    pub ports: Vec<Port>,
    pub ports_of: Vec<Vec<PortId>>,
    pub memory: SharedGauge,
    port_ids: Vec<HashMap<Text, PortId>>,
    are_graphs: bool,
    cache: RefCell<Cache>,
}

impl Parties {
    /// Party `n` starts in state `n`. `other_labels` are events that implementations may add.
    pub fn new(wiring: &Wiring, other_labels: impl IntoIterator<Item = (usize, EventLabel)>) -> Self {
        let count = wiring.parties.len();
        let cache = RefCell::new(Cache { event_ids: vec![HashMap::new(); count], ..Cache::default() });
        let mut parties = Self {
            wiring: wiring.clone(),
            ports: Vec::new(),
            ports_of: vec![Vec::new(); count],
            memory: SharedGauge::default(),
            port_ids: vec![HashMap::new(); count],
            are_graphs: wiring.parties.iter().all(|party| party.machine.graph().is_some()),
            cache,
        };
        for link in &wiring.links {
            let first = parties.ports.len() as PortId;
            for ((party, name), peer) in link.ends.iter().zip([first + 1, first]) {
                parties.add_port(*party, name.clone(), Some(peer), link.faults);
            }
        }
        let alphabets = (wiring.parties.iter().enumerate())
            .flat_map(|(index, party)| party.machine.alphabet().into_iter().map(move |label| (index, label)));
        for (party, label) in alphabets.chain(other_labels) {
            let EventLabel::Event { port: name, direction, .. } = label else { continue };
            let port = parties
                .port(party, &name)
                .unwrap_or_else(|| parties.add_port(party, name, None, LinkFaults::default()));
            parties.ports[port as usize].takes_inputs |= direction == Direction::Input;
        }
        parties.cache.get_mut().rules.intern(&[]);
        for (index, party) in wiring.parties.iter().enumerate() {
            parties.add_machine(index, party.machine.clone(), false);
        }
        parties
    }

    fn add_port(&mut self, party: usize, name: Text, peer: Option<PortId>, faults: LinkFaults) -> PortId {
        let (id, bit) = (self.ports.len() as PortId, 1u16.unbounded_shl(self.ports_of[party].len() as u32));
        self.ports_of[party].push(id);
        self.port_ids[party].entry(name.clone()).or_insert(id);
        self.ports.push(Port { party, name, peer, faults, takes_inputs: peer.is_some(), bit });
        id
    }

    /// Adds another machine for a party, such as an implementation, and gives its initial state.
    pub fn add_machine(&self, party: usize, machine: Arc<dyn Machine>, completed: bool) -> StateId {
        let mut cache = self.cache.borrow_mut();
        let (member, initial) = (cache.members.len() as u32, machine.initial());
        cache.members.push(Member { party, machine, error: None });
        let initial = cache.state(member, &initial);
        if completed {
            let error = cache.state(!member, &[]);
            cache.states[error as usize].member = member;
            cache.members[member as usize].error = Some(error);
        }
        initial
    }

    pub fn count(&self) -> usize {
        self.ports_of.len()
    }

    pub fn name(&self, party: usize) -> &Text {
        &self.wiring.parties[party].name
    }

    pub fn machine(&self, party: usize) -> &dyn Machine {
        &*self.wiring.parties[party].machine
    }

    pub fn are_graphs(&self) -> bool {
        self.are_graphs
    }

    pub fn port(&self, party: usize, name: &str) -> Option<PortId> {
        self.port_ids[party].get(name).copied()
    }

    pub fn is_linked(&self, party: usize, name: &str) -> bool {
        self.port(party, name).is_some_and(|port| self.ports[port as usize].peer.is_some())
    }

    pub fn lower_ports(&self, party: usize) -> impl Iterator<Item = PortId> {
        self.ports_of[party].iter().copied().filter(|&port| self.ports[port as usize].peer.is_some())
    }

    pub fn event_id(&self, party: usize, label: &EventLabel) -> EventId {
        if let Some(&id) = self.cache.borrow().event_ids[party].get(label) {
            return id;
        }
        let mut event = Event { party, action: Action::Internal, port: None, reception: None };
        if let EventLabel::Event { port, direction, message } = label {
            event.port = self.port(party, port);
            let peer = event.port.and_then(|port| self.ports[port as usize].peer);
            event.action = match (direction, peer.map(|peer| &self.ports[peer as usize])) {
                (Direction::Input, None) => Action::Stimulus,
                (Direction::Input, Some(_)) => Action::Receive,
                (Direction::Output, None) => Action::Response,
                (Direction::Output, Some(peer)) => {
                    let (port, message) = (peer.name.clone(), message.clone());
                    let input = EventLabel::Event { port, direction: Direction::Input, message };
                    event.reception = Some(self.event_id(peer.party, &input));
                    Action::Send
                }
            };
        } else if *label == EventLabel::Delta {
            event.action = Action::Quiescence;
        }
        let mut cache = self.cache.borrow_mut();
        let id = cache.events.len() as EventId;
        cache.events.push(event);
        cache.labels.push(label.clone());
        cache.event_ids[party].insert(label.clone(), id);
        id
    }

    pub fn event(&self, event: EventId) -> Event {
        self.cache.borrow().events[event as usize]
    }

    pub fn label(&self, event: EventId) -> EventLabel {
        self.cache.borrow().labels[event as usize].clone()
    }

    /// The faults of the link that an event uses.
    pub fn faults(&self, event: EventId) -> LinkFaults {
        self.event(event).port.map(|port| self.ports[port as usize].faults).unwrap_or_default()
    }

    /// Whether a plan can count on the move only if the tester plays its party. A connection that a party
    /// may close is one that a cuttable link can cut instead.
    pub fn needs_player(&self, step: &Move) -> bool {
        let is_cut = || {
            self.faults(step.event).cuttable
                && self.label(step.event).message().and_then(|message| message.link_event())
                    == Some(LinkEvent::Close)
        };
        step.step_kind == StepKind::Violation || (step.step_kind == StepKind::Optional && !is_cut())
    }

    /// Let go of the result before asking anything else.
    pub fn rules(&self, step: &Move) -> Ref<'_, [RuleId]> {
        self.rule_list(step.rules)
    }

    pub fn rule_list(&self, rules: u32) -> Ref<'_, [RuleId]> {
        Ref::map(self.cache.borrow(), |cache| cache.rules.get(rules))
    }

    /// Puts a question to the state's machine. The error state has none.
    fn ask<T>(&self, state: StateId, question: impl FnOnce(&dyn Machine, &[u8]) -> T) -> Option<T> {
        let cache = self.cache.borrow();
        let member = &cache.members[cache.states[state as usize].member as usize];
        (member.error != Some(state)).then(|| question(&*member.machine, &cache.packed.get(state)[4..]))
    }

    pub fn describe(&self, state: StateId) -> String {
        self.ask(state, |machine, state| machine.describe(state)).unwrap_or_else(|| "error".to_owned())
    }

    /// The state's number in its machine, which must be a graph.
    pub fn graph_state(&self, state: StateId) -> u32 {
        self.ask(state, |_, state| unpack_state(state)).unwrap_or_default()
    }

    pub fn features(&self, state: StateId, features: &mut Vec<u64>) {
        self.ask(state, |machine, state| machine.features(state, features));
    }

    pub fn party_of(&self, state: StateId) -> usize {
        let cache = self.cache.borrow();
        cache.members[cache.states[state as usize].member as usize].party
    }

    /// The moves as people and other programs read them.
    pub fn plan(&self, moves: &[Move]) -> Vec<PlanStep> {
        let mut plan = Vec::new();
        for step in moves {
            let (party, label) = (self.name(step.party()).clone(), self.label(step.event));
            let rules = self.rules(step).to_vec();
            let mut shown = PlanStep { party, action: step.action, label, step_kind: step.step_kind, rules };
            if step.action == Action::Duplicate {
                plan.push(PlanStep { rules: Vec::new(), ..shown.clone() });
                shown.action = Action::Receive;
            }
            plan.push(shown);
        }
        plan
    }

    /// How much the machines have been asked so far: a measure of time that is the same on every run.
    pub fn questions(&self) -> usize {
        self.cache.borrow().questions
    }
}

impl Cache {
    fn state(&mut self, member: u32, packed: &[u8]) -> StateId {
        let mut key = smallvec::SmallVec::<u8, 256>::from(&member.to_le_bytes());
        key.extend(packed);
        let id = self.packed.intern(&key);
        if id as usize == self.states.len() {
            self.states.push(State { member, ..State::default() });
        }
        id
    }
}
