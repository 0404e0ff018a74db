//! The asynchronous composition of the parties: which moves a configuration has, and where they lead.

use std::cell::{OnceCell, RefCell};
use std::collections::VecDeque;
use std::ops::Deref;

use hashbrown::HashMap;
use iopkit_ir::{StepKind, Wiring};
use smallvec::SmallVec;

use crate::Limits;
use crate::causes::Causes;
use crate::configuration::{Configuration, Slot};
use crate::lists::{EMPTY, ListId, Lists};
use crate::parties::{EventId, Move, Parties, PortId, StateId};
use crate::suite::Action;

/// A system that still has something due after this many moves is taken never to come to rest.
const MAX_SETTLING_MOVES: usize = 100;

/// Which moves to list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Freedom {
    /// Only what happens when the system is left alone.
    Due,
    /// Also stimuli, optional outputs, timeouts and link faults.
    Specified,
    /// Also violations.
    All,
}

/// The moves of one configuration.
#[derive(Default)]
pub(crate) struct Moves {
    pub enabled: Vec<Move>,
    /// Sends that the bound holds back.
    pub held: Vec<Move>,
}

impl Moves {
    pub fn clear(&mut self) {
        self.enabled.clear();
        self.held.clear();
    }
}

pub(crate) struct Network {
    parties: Parties,
    pub lists: RefCell<Lists>,
    /// The parties that can move in their initial state with nothing queued.
    starters: OnceCell<Vec<usize>>,
    causes: OnceCell<Causes>,
}

impl Deref for Network {
    type Target = Parties;

    fn deref(&self) -> &Parties {
        &self.parties
    }
}

impl From<Parties> for Network {
    fn from(parties: Parties) -> Self {
        Self { parties, lists: RefCell::default(), starters: OnceCell::new(), causes: OnceCell::new() }
    }
}

impl Network {
    pub fn new(wiring: &Wiring) -> Self {
        Parties::new(wiring, []).into()
    }

    /// As [`new`](Self::new), for searches that share the memory that `limits` allows.
    pub fn within(wiring: &Wiring, limits: &Limits) -> Self {
        let network = Self::new(wiring);
        network.memory.reset(limits.memory);
        network
    }

    /// Only a system of graphs has them.
    pub fn causes(&self) -> Option<&Causes> {
        self.are_graphs().then(|| self.causes.get_or_init(|| Causes::of(self)))
    }

    /// A slot that no party and no queue uses, for what a search adds to a configuration.
    pub fn extra_slot(&self, index: usize) -> Slot {
        Slot((self.count() + self.ports.len() + index) as u32)
    }

    fn queue_slot(&self, port: PortId) -> Slot {
        Slot(self.count() as u32 + port)
    }

    pub fn state(&self, configuration: &Configuration, party: usize) -> StateId {
        configuration.get(Slot(party as u32)) ^ party as u32
    }

    pub fn set_state(&self, configuration: &mut Configuration, party: usize, state: StateId) {
        configuration.set(Slot(party as u32), state ^ party as u32);
    }

    /// The messages that wait on a port.
    pub fn queue(&self, configuration: &Configuration, port: PortId) -> ListId {
        configuration.get(self.queue_slot(port))
    }

    pub fn queue_length(&self, configuration: &Configuration, port: PortId) -> usize {
        self.lists.borrow().length(self.queue(configuration, port))
    }

    /// The messages that a port may deliver next.
    pub fn heads(&self, configuration: &Configuration, port: PortId) -> SmallVec<EventId, 4> {
        let (queue, lists) = (self.queue(configuration, port), self.lists.borrow());
        let mut heads = SmallVec::new();
        if self.ports[port as usize].faults.reordering {
            heads.extend(lists.items(queue));
            heads.dedup();
        } else if let Some(first) = lists.first(queue) {
            heads.push(first);
        }
        heads
    }

    pub fn enqueue(&self, configuration: &mut Configuration, input: EventId) {
        let Some(port) = self.event(input).port else { return };
        let (queue, mut lists) = (self.queue(configuration, port), self.lists.borrow_mut());
        let reorders = self.ports[port as usize].faults.reordering;
        let longer = if reorders { lists.insert_sorted(queue, input) } else { lists.push(queue, input) };
        configuration.set(self.queue_slot(port), longer);
    }

    /// The ports on which something waits.
    pub fn busy_ports(&self, configuration: &Configuration) -> impl Iterator<Item = PortId> {
        let slots = configuration.entries_from(self.queue_slot(0)).iter();
        slots
            .map(|(slot, _)| slot.0 - self.count() as u32)
            .take_while(|&port| (port as usize) < self.ports.len())
    }

    /// Those of one party, found from whichever are fewer: its ports or the busy ones.
    fn busy_ports_of(&self, configuration: &Configuration, party: usize) -> SmallVec<PortId, 4> {
        let (own, mut busy) = (&self.ports_of[party], SmallVec::new());
        if own.len() <= configuration.entries().len() {
            own.iter()
                .filter(|&&port| self.queue(configuration, port) != EMPTY)
                .for_each(|&port| busy.push(port));
        } else {
            self.busy_ports(configuration)
                .filter(|&port| self.ports[port as usize].party == party)
                .for_each(|port| busy.push(port));
        }
        busy
    }

    /// In order, the parties that may have a move.
    pub fn active_parties(&self, configuration: &Configuration) -> SmallVec<usize, 8> {
        let starts = |party: &usize| self.spontaneous(*party as StateId).next().is_some();
        let mut parties = SmallVec::from(
            self.starters.get_or_init(|| (0..self.count()).filter(starts).collect()).as_slice(),
        );
        if parties.len() < self.count() {
            let slots = configuration.entries().iter().map(|(slot, _)| slot.0 as usize);
            parties.extend(slots.take_while(|&slot| slot < self.count()));
            parties.extend(self.busy_ports(configuration).map(|port| self.ports[port as usize].party));
            // This sort merges the runs.
            parties.sort();
            parties.dedup();
        }
        parties
    }

    pub fn list_moves(&self, configuration: &Configuration, freedom: Freedom, moves: &mut Moves) {
        moves.clear();
        for party in self.active_parties(configuration) {
            self.add_moves(configuration, party, freedom, moves);
        }
    }

    /// The internal steps and receptions, in the order of [`list_moves`](Self::list_moves).
    pub fn list_unseen_moves(&self, configuration: &Configuration, moves: &mut Moves) {
        moves.clear();
        for party in self.active_parties(configuration) {
            moves.enabled.extend(self.unseen(self.state(configuration, party)));
            self.add_receptions(configuration, party, Freedom::Due, moves);
        }
    }

    pub fn moves(&self, configuration: &Configuration, freedom: Freedom) -> Vec<Move> {
        let mut moves = Moves::default();
        self.list_moves(configuration, freedom, &mut moves);
        moves.enabled
    }

    /// Appends one party's moves: its own steps first, then its receptions.
    pub fn add_moves(
        &self,
        configuration: &Configuration,
        party: usize,
        freedom: Freedom,
        moves: &mut Moves,
    ) {
        let state = self.state(configuration, party);
        let add = |step: Move| match step.action {
            _ if step.step_kind == StepKind::Violation && freedom != Freedom::All => {}
            Action::Send | Action::Stimulus => {
                let port =
                    self.event(step.event).port.map(|port| self.ports[port as usize].peer.unwrap_or(port));
                let waiting = port.map_or(0, |port| self.queue_length(configuration, port));
                match step.action {
                    Action::Send if waiting >= self.wiring.bound => moves.held.push(step),
                    Action::Stimulus if waiting > 0 => {}
                    _ => moves.enabled.push(step),
                }
            }
            _ => moves.enabled.push(step),
        };
        if freedom == Freedom::Due {
            self.due(state).for_each(add)
        } else {
            self.spontaneous(state).for_each(add)
        }
        self.add_receptions(configuration, party, freedom, moves);
    }

    fn add_receptions(
        &self,
        configuration: &Configuration,
        party: usize,
        freedom: Freedom,
        moves: &mut Moves,
    ) {
        let state = self.state(configuration, party);
        for port in self.busy_ports_of(configuration, party) {
            let faults = self.ports[port as usize].faults;
            for head in self.heads(configuration, port) {
                let receptions = self.receptions(state, head);
                moves.enabled.extend(receptions.clone().map(|step| Move { action: Action::Receive, ..step }));
                if freedom != Freedom::Due && faults.duplicating {
                    moves.enabled.extend(receptions.map(|step| Move { action: Action::Duplicate, ..step }));
                }
                if freedom != Freedom::Due && faults.lossy {
                    moves.enabled.push(Move { action: Action::Drop, ..self.bare_move(head, state) });
                }
            }
        }
    }

    /// A quick test that fails only if the party does not have exactly one move, held back or not.
    pub fn may_be_forced(&self, configuration: &Configuration, party: usize, freedom: Freedom) -> bool {
        let state = self.state(configuration, party);
        let own = match freedom {
            Freedom::Due => self.due(state).len(),
            _ => self.spontaneous(state).filter(|step| step.step_kind != StepKind::Violation).take(2).count(),
        };
        own == 1 || (own == 0 && !self.busy_ports_of(configuration, party).is_empty())
    }

    /// Whether no move of another party can give `party` a reception that it lacks now. If none of its
    /// sends is held back either, its moves are a persistent set: a search may leave the others for later.
    pub fn is_self_contained(
        &self,
        configuration: &Configuration,
        party: usize,
        awaits: impl Fn(PortId) -> bool,
    ) -> bool {
        let settled =
            |port| self.queue(configuration, port) != EMPTY && !self.ports[port as usize].faults.reordering;
        self.lower_ports(party).all(|port| settled(port) || !awaits(port))
    }

    /// A party whose moves are a persistent set, and are all `harmless` to put first.
    pub fn ample_party(
        &self,
        configuration: &Configuration,
        moves: &Moves,
        harmless: impl Fn(&Move) -> bool,
    ) -> Option<usize> {
        let sets = moves.enabled.chunk_by(|left, right| left.party == right.party);
        let sets = sets.filter(|set| set.iter().all(&harmless)).filter(|set| {
            let party = set[0].party();
            moves.held.iter().all(|step| step.party() != party)
                && self.is_self_contained(configuration, party, |port| {
                    self.listens(self.state(configuration, party), port)
                })
        });
        sets.min_by_key(|set| set.len()).map(|set| set[0].party())
    }

    /// Lets all that is due happen, in the order that `choose` picks, and gives the moves.
    pub fn settle(
        &self,
        configuration: &mut Configuration,
        mut choose: impl FnMut(&[Move]) -> Option<Move>,
    ) -> Vec<Move> {
        let (mut run, mut moves) = (Vec::new(), Moves::default());
        while run.len() < MAX_SETTLING_MOVES {
            self.list_moves(configuration, Freedom::Due, &mut moves);
            let Some(step) = choose(&moves.enabled) else { break };
            self.apply(configuration, &step);
            run.push(step);
        }
        run
    }

    /// The party is stable and can take nothing that is queued, or is on a cycle of internal steps.
    pub fn is_silent(&self, configuration: &Configuration, party: usize) -> bool {
        let state = self.state(configuration, party);
        let mut heads = self
            .busy_ports_of(configuration, party)
            .into_iter()
            .flat_map(|port| self.heads(configuration, port));
        self.diverges(state)
            || (self.is_stable(state) && heads.all(|head| self.receptions(state, head).len() == 0))
    }

    /// The specification lets an observer see silence here.
    pub fn explains_silence(&self, configuration: &Configuration, party: usize) -> bool {
        let state = self.state(configuration, party);
        let nothing_pending = self.busy_ports_of(configuration, party).is_empty();
        self.diverges(state) || (self.is_stable(state) && nothing_pending)
    }

    /// The silences that an observer could wait for.
    pub fn silences(&self, configuration: &Configuration) -> impl Iterator<Item = Move> {
        let silent = (0..self.count()).filter(|&party| self.explains_silence(configuration, party));
        silent.map(|party| self.silence(self.state(configuration, party)))
    }

    pub fn apply(&self, configuration: &mut Configuration, step: &Move) {
        self.set_state(configuration, step.party(), step.target);
        let event = self.event(step.event);
        match (step.action, event.port, event.reception) {
            (Action::Send, _, Some(reception)) => self.enqueue(configuration, reception),
            (Action::Receive | Action::Drop, Some(port), _) => {
                let shorter = self.lists.borrow_mut().remove(self.queue(configuration, port), step.event);
                configuration.set(self.queue_slot(port), shorter);
            }
            _ => {}
        }
    }

    /// As [`apply`](Self::apply), with a link that delivers `copies` of a message that is sent.
    pub fn apply_with_copies(&self, configuration: &mut Configuration, step: &Move, copies: u8) {
        match self.event(step.event).reception {
            Some(input) => {
                self.set_state(configuration, step.party(), step.target);
                (0..copies).for_each(|_| self.enqueue(configuration, input));
            }
            None => self.apply(configuration, step),
        }
    }

    pub fn after(&self, configuration: &Configuration, step: &Move) -> Configuration {
        let mut next = configuration.clone();
        self.apply(&mut next, step);
        next
    }

    /// Where a run from the initial configuration ends.
    pub fn end_of(&self, run: &[Move]) -> Configuration {
        let mut configuration = Configuration::default();
        run.iter().for_each(|step| self.apply(&mut configuration, step));
        configuration
    }

    /// The part of a run from the start that its `wanted` moves depend on. It is a run too.
    pub fn causal_past(&self, run: &[Move], mut wanted: Vec<bool>) -> Vec<Move> {
        #[derive(Default)]
        struct Traffic {
            waiting: VecDeque<(EventId, usize)>,
            removals: Vec<usize>,
        }
        let (mut traffic, mut latest) = (HashMap::<_, Traffic>::new(), HashMap::new());
        let mut causes = Vec::with_capacity(run.len());
        for (index, step) in run.iter().enumerate() {
            let input = self.event(step.event).reception.unwrap_or(step.event);
            let Traffic { waiting, removals } = traffic.entry(self.event(input).port).or_default();
            let across = if step.action == Action::Send {
                waiting.push_back((input, index));
                // The reception that made room for this send.
                (removals.len() + waiting.len() - 1)
                    .checked_sub(self.wiring.bound)
                    .and_then(|nth| removals.get(nth).copied())
            } else {
                waiting.iter().position(|(message, _)| *message == input).map(|place| {
                    let sent = waiting[place].1;
                    if step.action != Action::Duplicate {
                        waiting.remove(place);
                        removals.push(index);
                    }
                    sent
                })
            };
            causes.push([latest.insert(step.party, index), across]);
        }
        for index in (0..run.len()).rev() {
            if wanted[index] {
                causes[index].iter().flatten().for_each(|&cause| wanted[cause] = true);
            }
        }
        run.iter().zip(wanted).filter_map(|(step, wanted)| wanted.then_some(*step)).collect()
    }
}
