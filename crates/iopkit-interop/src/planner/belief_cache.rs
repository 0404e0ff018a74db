//! Memoised belief states of graphs, with which generation predicts what an observer will know of a party or of a
//! mutant. They steer searches and give no verdict. The rules that update them are the monitor's.

use std::cell::RefCell;
use std::rc::Rc;

use hashbrown::HashMap;
use iopkit_ir::StepKind;
use smallvec::SmallVec;

use crate::monitor::belief::{Behaviour, BeliefState};
use crate::parties::{EventId, Move, Parties, StateId};
use crate::suite::Action;

pub(crate) type PartyBelief = BeliefState<StateId, EventId>;

/// The steps of the parties' machines, on interned states and events.
#[derive(Clone, Copy)]
pub(crate) struct GraphBehaviour<'a> {
    pub parties: &'a Parties,
}

impl Behaviour for GraphBehaviour<'_> {
    type State = StateId;
    type Event = EventId;

    fn visit_unobserved_steps(&self, state: &StateId, visit: &mut impl FnMut(StateId)) {
        self.parties.unseen(*state).for_each(|step| visit(self.parties.end_of_chain(step.target)));
    }

    fn take(&self, state: &StateId, event: &EventId, visit: &mut impl FnMut(StateId)) {
        let steps = self.parties.steps_with(*state, *event);
        steps.filter(|step| step.step_kind != StepKind::Violation).for_each(|step| visit(step.target));
    }

    fn is_stable(&self, state: &StateId) -> bool {
        self.parties.is_stable(*state)
    }

    fn diverges(&self, state: &StateId) -> bool {
        self.parties.diverges(*state)
    }

    fn waits_for(&self, later: &EventId, earlier: &EventId) -> bool {
        let same_port = self.parties.event(*later).port == self.parties.event(*earlier).port;
        later == earlier || (same_port && !self.parties.faults(*later).reordering)
    }

    fn visit_heads(&self, pending: &[EventId], visit: &mut impl FnMut(usize)) {
        let mut seen_ports =
            SmallVec::<u64, 8>::from_iter(std::iter::repeat_n(0, self.parties.ports.len() / 64 + 1));
        for (index, input) in pending.iter().enumerate() {
            let port = self.parties.event(*input).port.map_or(self.parties.ports.len(), |port| port as usize);
            let is_first = seen_ports[port / 64] >> (port % 64) & 1 == 0;
            seen_ports[port / 64] |= 1 << (port % 64);
            let reorders = || self.parties.ports.get(port).is_some_and(|port| port.faults.reordering);
            if is_first || (reorders() && !pending[..index].contains(input)) {
                visit(index);
            }
        }
    }

    fn is_input(&self, event: &EventId) -> bool {
        matches!(self.parties.event(*event).action, Action::Stimulus | Action::Receive)
    }

    fn reads_at_once(&self, state: &StateId, _: &Self::Event) -> bool {
        let parties = self.parties;
        let mut inputs = parties.ports_of[parties.party_of(*state)]
            .iter()
            .map(|&port| &parties.ports[port as usize])
            .filter(|port| port.takes_inputs);
        let has_one_queue =
            inputs.next().is_some_and(|port| !port.faults.reordering && !port.faults.duplicating)
                && inputs.next().is_none();
        has_one_queue && parties.only_waits(*state)
    }
}

impl GraphBehaviour<'_> {
    /// Applies an output or a silence. If nothing explains it, returns false and changes nothing.
    fn explain(&self, belief: &mut PartyBelief, event: EventId) -> bool {
        if self.parties.event(event).action == Action::Quiescence {
            belief.observe_quiescence(self)
        } else {
            belief.observe_output(self, &event)
        }
    }

    /// The outputs that `belief` allows next.
    pub fn outputs(&self, belief: &PartyBelief) -> Vec<EventId> {
        let steps = belief.pairs().iter().flat_map(|pair| self.parties.spontaneous(pair.state));
        let is_seen = |step: &Move| step.is_output();
        let mut outputs: Vec<EventId> = steps
            .filter(|step| is_seen(step) && step.step_kind != StepKind::Violation)
            .map(|step| step.event)
            .collect();
        outputs.sort_unstable();
        outputs.dedup();
        outputs
    }
}

pub(crate) type BeliefId = u32;

/// In a search, the inputs beyond the bound that a party may have left unread.
const MAX_BACKLOG: usize = 2;

/// Interns belief states. The initial one of party `n` has the id `n`.
pub(crate) struct BeliefCache<'a> {
    pub behaviour: GraphBehaviour<'a>,

    table: RefCell<Table>,
}

#[derive(Default)]
struct Table {
    beliefs: Vec<Option<Rc<PartyBelief>>>,
    ids: HashMap<Rc<PartyBelief>, BeliefId>,
    next: HashMap<(BeliefId, EventId), Option<BeliefId>>,
    work: usize,
}

impl Table {
    fn new(parties: &Parties) -> Self {
        Self { beliefs: vec![None; parties.count()], ..Self::default() }
    }
}

impl<'a> BeliefCache<'a> {
    pub fn new(parties: &'a Parties) -> Self {
        Self { behaviour: GraphBehaviour { parties }, table: RefCell::new(Table::new(parties)) }
    }

    pub fn starting_in(&self, state: StateId) -> BeliefId {
        self.intern(PartyBelief::new(&self.behaviour, [state]))
    }

    pub fn get(&self, id: BeliefId) -> Rc<PartyBelief> {
        let known = self.table.borrow().beliefs[id as usize].clone();
        known.unwrap_or_else(|| {
            let mut belief = PartyBelief::new(&self.behaviour, [id]);
            belief.sort();
            let (belief, mut table) = (Rc::new(belief), self.table.borrow_mut());
            table.beliefs[id as usize] = Some(belief.clone());
            table.ids.insert(belief.clone(), id);
            belief
        })
    }

    pub fn intern(&self, mut belief: PartyBelief) -> BeliefId {
        belief.sort();
        let table = &mut *self.table.borrow_mut();
        let size = belief.compute_size();
        table.work += size;
        self.behaviour.parties.memory.charge(1 + size / 16);
        *table.ids.entry(Rc::new(belief)).or_insert_with_key(|belief| {
            table.beliefs.push(Some(belief.clone()));
            table.beliefs.len() as BeliefId - 1
        })
    }

    /// The belief state after one of its party's inputs, outputs or silences, if it can explain it.
    pub fn after(&self, id: BeliefId, event: EventId) -> Option<BeliefId> {
        if let Some(&next) = self.table.borrow().next.get(&(id, event)) {
            return next;
        }
        let (mut belief, is_input) = (PartyBelief::clone(&self.get(id)), self.behaviour.is_input(&event));
        if is_input {
            belief.enqueue(&self.behaviour, &event);
            belief.limit_lag(&self.behaviour, false);
        }
        let next = (is_input || self.behaviour.explain(&mut belief, event)).then(|| self.intern(belief));
        self.table.borrow_mut().next.insert((id, event), next);
        next
    }

    /// The belief state of `party` after any party's move, on a link without faults.
    pub fn observe(&self, id: BeliefId, party: usize, step: &Move) -> Option<BeliefId> {
        let parties = self.behaviour.parties;
        let own = (step.is_observable() && step.party() == party).then_some(step.event);
        let arriving =
            parties.event(step.event).reception.filter(|&input| parties.event(input).party == party);
        own.into_iter().chain(arriving).try_fold(id, |id, event| self.after(id, event))
    }

    /// As [`observe`](Self::observe), for a search. It also fails if the party
    /// may be far behind with its reading, since a belief state could otherwise grow without end.
    pub fn follow(&self, id: BeliefId, party: usize, step: &Move) -> Option<BeliefId> {
        let most = self.behaviour.parties.wiring.bound + MAX_BACKLOG;
        self.observe(id, party, step).filter(|&next| {
            next == id || self.get(next).pairs().iter().all(|pair| pair.pending.len() <= most)
        })
    }

    pub fn is_unconstrained(&self, id: BeliefId) -> bool {
        self.get(id).is_unconstrained()
    }

    /// The total size of all belief states so far: a measure of time and memory that is the same on every run.
    pub fn work(&self) -> usize {
        self.table.borrow().work
    }
}
