//! The monitor as a deterministic automaton, for searches that visit the same states many times.

use std::rc::Rc;

use hashbrown::HashMap;
use iopkit_ir::{EventLabel, PartyId, System};

use super::finding::{Finding, Severity};
use super::observation::Observation;
use super::party::PartySnapshot;
use super::system::Monitor;

/// A state of one party's monitor. Party `n` starts in state `n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MonitorStateId(pub u32);

/// The next state, or the finding for an event that the party's monitor does not explain.
pub(crate) type MonitorTransition = Result<MonitorStateId, Rc<Finding>>;

/// Memoises a [`Monitor`] under [`Observation::Model`].
pub(crate) struct MonitorAutomaton {
    monitor: Monitor,
    states: Vec<(PartyId, Rc<PartySnapshot>)>,
    state_ids: HashMap<(PartyId, Rc<PartySnapshot>), MonitorStateId>,
    transitions: HashMap<(MonitorStateId, EventLabel), MonitorTransition>,
    size: usize,
}

impl MonitorAutomaton {
    pub fn new(system: &System) -> Self {
        let monitor = Monitor::new(system, Observation::Model);
        let (states, state_ids, transitions) = Default::default();
        let mut automaton = Self { monitor, states, state_ids, transitions, size: 0 };
        system.party_ids().for_each(|party| _ = automaton.intern_state(party));
        automaton
    }

    pub fn is_unconstrained(&self, state: MonitorStateId) -> bool {
        self.states[state.0 as usize].1.is_unconstrained()
    }

    /// Returns the total size of all states so far: a measure of time and memory that is the same on every run.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Follows an input, an output or `delta` of the party to which `state` belongs.
    pub fn follow_event(&mut self, state: MonitorStateId, label: &EventLabel) -> MonitorTransition {
        let key = (state, label.clone());
        if let Some(known) = self.transitions.get(&key) {
            return known.clone();
        }
        let (party, snapshot) = self.states[state.0 as usize].clone();
        self.monitor.parties[party].restore_snapshot(&snapshot);
        self.monitor.observe_label(party, label, 0);
        let findings = self
            .monitor
            .take_findings()
            .into_iter()
            .rev()
            .filter(|finding| finding.severity >= Severity::Inconclusive);
        let transition = match findings.max_by_key(|finding| finding.severity) {
            Some(finding) => Err(Rc::new(finding)),
            None => Ok(self.intern_state(party)),
        };
        self.transitions.insert(key, transition.clone());
        transition
    }

    fn intern_state(&mut self, party: PartyId) -> MonitorStateId {
        let snapshot = self.monitor.parties[party].create_snapshot();
        self.size += snapshot.compute_size();
        *self.state_ids.entry((party, Rc::new(snapshot))).or_insert_with_key(|state| {
            self.states.push(state.clone());
            MonitorStateId(self.states.len() as u32 - 1)
        })
    }
}
