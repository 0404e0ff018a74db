//! The belief state of the whole system: every configuration of the specifications that explains a run so far, each
//! with its state of the purpose. It tells when the purpose is met, and where to plan from.
//!
//! Events of different parties with no message between them may be observed in either order, so an event may match
//! a later purpose state early. Whatever follows from that event then carries the state as a mark, from party to
//! party along the messages, and can no longer match an earlier state.

use hashbrown::{HashMap, HashSet};
use iopkit_ir::{PartyId, Purpose, PurposeStateId};
use iopkit_lts::SliceSet;

use crate::Limits;
use crate::configuration::{Configuration, Slot};
use crate::lists::EMPTY;
use crate::network::{Moves, Network};
use crate::parties::{EventId, Move, PortId};
use crate::planner::{Guide, PlanPermissions, Planner, PurposeSlots};
use crate::purpose::Goal;
use crate::suite::Action;

/// Configurations above this many, plus two for each step of the plan, are dropped. That can only turn a PASS into INCONCLUSIVE.
const MAX_CONFIGURATIONS: usize = 20_000;

pub(super) type SystemBeliefId = u32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum GoalStatus {
    Met,
    Open(SystemBeliefId),
    Unreachable,
}

pub(super) struct GoalTracker<'a> {
    guide: Guide<'a>,
    /// The parties whose optional outputs and violations a new plan may rely on.
    controlled: Vec<usize>,
    slots: PurposeSlots<'a>,
    /// The party of each purpose state. It is empty if the purpose forbids events in some states, since order then matters.
    owners: Vec<Option<usize>>,
    /// The same, as sorted pairs of a party and a state.
    states_by_owner: Vec<(usize, PurposeStateId)>,
    max_configurations: usize,
    configurations: SliceSet<(Slot, u32)>,
    sets: SliceSet<u32>,
    next: HashMap<(SystemBeliefId, EventId, u8), GoalStatus>,
}

impl<'a> GoalTracker<'a> {
    pub fn new(
        network: &'a Network,
        purpose: &'a Purpose,
        controlled: &[PartyId],
        plan_length: usize,
    ) -> Self {
        let reorders = purpose.is_sequence
            && purpose.states.iter().all(|purpose_state| {
                !purpose_state.has_implicit_self_loop && purpose_state.otherwise.is_none()
            });
        let owners: Vec<_> = (0..purpose.states.len() as PurposeStateId)
            .filter(|_| reorders)
            .map(|purpose_state| purpose.owner(purpose_state))
            .collect();
        let mut states_by_owner: Vec<_> = owners
            .iter()
            .zip(0..)
            .filter_map(|(owner, purpose_state)| Some(((*owner)?, purpose_state)))
            .collect();
        states_by_owner.sort_unstable();
        Self {
            guide: Guide::new(Goal::new(network, purpose)),
            controlled: controlled.iter().map(|party| party.index()).collect(),
            states_by_owner,
            max_configurations: MAX_CONFIGURATIONS + 2 * plan_length,
            slots: PurposeSlots(network),
            owners,
            configurations: SliceSet::default(),
            sets: SliceSet::default(),
            next: HashMap::new(),
        }
    }

    pub fn compute_initial_status(&mut self) -> GoalStatus {
        self.close(vec![Configuration::default()])
    }

    /// Searches at most `max_states` states for a run that meets the purpose from the belief state `id`.
    pub fn find_plan(&self, id: SystemBeliefId, max_states: usize) -> Option<Vec<Move>> {
        let mut starts = self.list_members(id);
        starts.iter_mut().for_each(|configuration| configuration.clear_from(self.slots.free_slot(0)));
        let permissions = PlanPermissions { played: &self.controlled, link_faults: false };
        Planner { guide: &self.guide, permissions, tracked: None }
            .plan(&starts, &Limits::default().at_most(max_states))
            .ok()
    }

    /// Lists the outputs that `party` can give in the belief state `id`.
    pub fn list_outputs(&self, id: SystemBeliefId, party: PartyId) -> Vec<EventId> {
        let network = self.guide.goal.network;
        let steps = self
            .list_members(id)
            .into_iter()
            .flat_map(|configuration| network.spontaneous(network.state(&configuration, party.index())));
        let mut outputs: Vec<EventId> = steps.filter(Move::is_output).map(|step| step.event).collect();
        outputs.sort_unstable();
        outputs.dedup();
        outputs
    }

    fn list_members(&self, id: SystemBeliefId) -> Vec<Configuration> {
        self.sets
            .get(id)
            .iter()
            .map(|&configuration| Configuration::from_entries(self.configurations.get(configuration)))
            .collect()
    }

    /// Returns a measure of the time and memory spent, in states.
    pub fn compute_work(&self) -> usize {
        self.configurations.count() + self.sets.item_count() / 4 + self.guide.visits() / 4
    }

    /// Follows a stimulus, an output or quiescence. If `event` is a send, `copies` of it reach the queue.
    pub fn follow_event(&mut self, id: SystemBeliefId, event: EventId, copies: u8) -> GoalStatus {
        if let Some(&known) = self.next.get(&(id, event, copies)) {
            return known;
        }
        let (network, mut next) = (self.guide.goal.network, Vec::new());
        let party = network.event(event).party;
        for mut configuration in self.list_members(id) {
            let state = network.state(&configuration, party);
            match network.event(event).action {
                Action::Stimulus => {
                    network.enqueue(&mut configuration, event);
                    next.push(configuration);
                }
                Action::Quiescence if network.explains_silence(&configuration, party) => {
                    self.apply_move(&configuration, &network.silence(state), 1, &mut next)
                }
                Action::Quiescence => {}
                _ => network
                    .steps_with(state, event)
                    .for_each(|step| self.apply_move(&configuration, &step, copies, &mut next)),
            }
        }
        let status = self.close(next);
        self.next.insert((id, event, copies), status);
        status
    }

    fn close(&mut self, mut work: Vec<Configuration>) -> GoalStatus {
        let (network, mut found, mut moves) = (self.guide.goal.network, HashSet::new(), Moves::default());
        while let Some(configuration) =
            work.pop().filter(|_| found.len() < self.max_configurations && !network.memory.is_short())
        {
            if self.guide.goal.accepts(self.slots.stage(&configuration)) {
                return GoalStatus::Met;
            }
            if found.insert(self.configurations.intern(configuration.entries())) {
                network.memory.charge(1);
                network.list_unseen_moves(&configuration, &mut moves);
                moves.enabled.iter().for_each(|step| self.apply_move(&configuration, step, 1, &mut work));
            }
        }
        let mut set = Vec::from_iter(found);
        set.sort_unstable();
        if set.is_empty() { GoalStatus::Unreachable } else { GoalStatus::Open(self.sets.intern(&set)) }
    }

    /// The marks of the newest messages on a port. Older ones have none.
    fn get_marks_slot(&self, port: PortId) -> Slot {
        self.slots.free_slot(self.guide.goal.network.count() + port as usize)
    }

    fn apply_move(
        &self,
        configuration: &Configuration,
        step: &Move,
        copies: u8,
        next: &mut Vec<Configuration>,
    ) {
        let (network, slots) = (self.guide.goal.network, self.slots);
        let (event, purpose_state, mut successor) =
            (network.event(step.event), slots.stage(configuration), configuration.clone());
        let mut mark = configuration.get(slots.free_slot(step.party()));
        if let (Action::Receive, Some(port)) = (step.action, event.port) {
            let (marks, waiting) =
                (configuration.get(self.get_marks_slot(port)), network.queue_length(configuration, port));
            let mut lists = network.lists.borrow_mut();
            if lists.length(marks) == waiting {
                mark = mark.max(lists.first(marks).unwrap_or_default());
                successor.set(self.get_marks_slot(port), lists.without_first(marks));
            }
        }
        network.apply_with_copies(&mut successor, step, copies);
        let mut add =
            |mut configuration: Configuration, purpose_state: PurposeStateId, mark: PurposeStateId| {
                configuration.set(slots.free_slot(step.party()), mark);
                if let Some(port) =
                    event.reception.and_then(|input| network.event(input).port).filter(|_| mark != 0)
                {
                    let marks = network.lists.borrow_mut().extend(
                        configuration.get(self.get_marks_slot(port)),
                        std::iter::repeat_n(mark, copies.into()),
                    );
                    configuration.set(self.get_marks_slot(port), marks);
                }
                let mut configuration = slots.enter(configuration, purpose_state);
                if configuration.get(slots.early_slot()) == EMPTY {
                    configuration.clear_from(slots.free_slot(0));
                }
                let purpose_state = slots.stage(&configuration);
                let owner = self.owners.get(purpose_state as usize).copied().flatten();
                next.extend(
                    owner
                        .is_none_or(|owner| configuration.get(slots.free_slot(owner)) <= purpose_state)
                        .then_some(configuration),
                );
            };
        let (states, early) =
            (self.guide.goal.after(purpose_state, step), configuration.get(slots.early_slot()));
        if let Some(later) = self
            .find_later_state(configuration, step)
            .filter(|&later| mark < later && states[..] == [purpose_state])
        {
            let longer = network.lists.borrow_mut().insert_sorted(early, later);
            add(successor.clone().with(slots.early_slot(), longer), purpose_state, later);
            // Also leaving each early event unmatched would double the configurations every time.
            if early != EMPTY {
                return;
            }
        }
        states.into_iter().for_each(|reached| {
            add(successor.clone(), if mark > purpose_state { purpose_state } else { reached }, mark)
        });
    }

    /// Returns the party's next purpose state, if `step` matches it and it is not the current one.
    fn find_later_state(&self, configuration: &Configuration, step: &Move) -> Option<PurposeStateId> {
        let purpose_state = self.slots.stage(configuration);
        // A party matches its states in order, so its next one follows the last that it has matched early.
        let lists = self.guide.goal.network.lists.borrow();
        let mut early = lists.backwards(configuration.get(self.slots.early_slot()));
        let first = early
            .find(|&met| self.owners[met as usize] == Some(step.party()))
            .map_or(purpose_state, |met| met + 1);
        let &(owner, later) = self
            .states_by_owner
            .get(self.states_by_owner.partition_point(|&own| own < (step.party(), first)))?;
        (owner == step.party() && later != purpose_state && self.guide.goal.is_wanted(later, step))
            .then_some(later)
    }
}
