//! Plans again in a timed run, by replaying its events on the specifications.

use iopkit_ir::{Direction, Endpoint, EventLabel, MessageLabel};

use super::TimedStrategy;
use crate::parties::EventId;
use crate::tester::execution::{Execution, MAX_REPLANNING_STATES};
use crate::tester::goal::{GoalStatus, SystemBeliefId};

/// A deterministic implementation takes the same branch every time, and each attempt takes real time.
const MAX_REPLAN_COUNT: usize = 8;
/// A state with data is costly to expand, and the implementations' timers keep running during the search.
const MAX_DATA_REPLANNING_STATES: usize = 2_000;

/// A stimulus or an output.
pub(super) struct HistoryEvent {
    endpoint: Endpoint,
    direction: Direction,
    message: MessageLabel,
    position: u64,
    /// How many copies of a send the link delivers.
    copies: u8,
}

impl HistoryEvent {
    pub fn new(endpoint: Endpoint, direction: Direction, message: &MessageLabel, position: u64) -> Self {
        Self { endpoint, direction, message: message.clone(), position, copies: 1 }
    }
}

impl TimedStrategy {
    /// Records that the link delivers `difference` more copies of the message at `position`.
    pub(super) fn record_copies(&mut self, position: u64, difference: i8) {
        if let Some(event) = self.history.iter_mut().rfind(|event| event.position == position) {
            event.copies = event.copies.saturating_add_signed(difference);
        }
    }

    /// Replaces the script with one that meets the purpose from here, and returns whether there is one. The
    /// parties must be quiescent.
    pub(super) fn replan(&mut self, execution: &mut Execution) -> bool {
        let is_allowed = self.replan_count < MAX_REPLAN_COUNT
            && execution.first_failure.is_none()
            && self.history.len() < execution.test.compute_step_limit()
            && !self.is_target_reached(execution);
        let Some(belief) = is_allowed.then(|| self.replay_history(execution)).flatten() else { return false };
        let executed = self.list_executed_steps(execution, execution.progress.cursor);
        let departure = self.find_departure(execution);
        let max_states =
            if execution.network().are_graphs() { MAX_REPLANNING_STATES } else { MAX_DATA_REPLANNING_STATES };
        if !execution.replan(belief, max_states) {
            // The later steps of the old script would meet the same obstacle.
            self.replan_count = MAX_REPLAN_COUNT;
            return false;
        }
        self.replan_count += 1;
        self.first_departure = departure;
        self.earlier_steps.extend(executed);
        self.unmatched.clear();
        self.altered_steps.clear();
        // The new plan starts from a belief state in which these are already in their queues.
        while !self.held.is_empty() {
            self.release_message(execution, 0);
        }
        // The search took time, so the driver must report the time and any events before the next step.
        (self.is_holding, self.closing_time, self.step_timeout) = (true, None, Some(self.now));
        true
    }

    /// Returns the belief state after the events so far, unless the purpose is met or no generated run explains them.
    fn replay_history(&self, execution: &mut Execution) -> Option<SystemBeliefId> {
        let get_belief = |status| if let GoalStatus::Open(belief) = status { Some(belief) } else { None };
        let (system, network) = (execution.system(), execution.network());
        let mut belief = get_belief(execution.get_goal().ok()?.compute_initial_status())?;
        for event in &self.history {
            if system.find_schema(event.endpoint, event.direction, &event.message).is_some() {
                let specified = self.find_specified_event(execution, belief, event)?;
                belief =
                    get_belief(execution.get_goal().ok()?.follow_event(belief, specified, event.copies))?;
            }
        }
        for party in system.party_ids().filter(|&party| self.held.is_empty() && !self.is_simulated(party)) {
            let quiescence = network.event_id(party.index(), &EventLabel::Delta);
            belief = get_belief(execution.get_goal().ok()?.follow_event(belief, quiescence, 1))?;
        }
        Some(belief)
    }

    /// Returns the event of the specification that `event` stands for, with the values that plans have.
    fn find_specified_event(
        &self,
        execution: &mut Execution,
        belief: SystemBeliefId,
        event: &HistoryEvent,
    ) -> Option<EventId> {
        let (system, network, party) = (execution.system(), execution.network(), event.endpoint.party);
        let port = system.port_name(event.endpoint);
        if event.direction == Direction::Input {
            let label = EventLabel::Event {
                port: port.clone(),
                direction: event.direction,
                message: event.message.clone(),
            };
            return Some(network.event_id(party.index(), &label));
        }
        let is_upper = system.find_link(event.endpoint).is_none();
        let scores =
            execution.get_goal().ok()?.list_outputs(belief, party).into_iter().filter_map(|output| {
                let EventLabel::Event { port: output_port, message, .. } = network.label(output) else {
                    return None;
                };
                let score = self.matcher.compute_score(&message, &event.message, is_upper)?;
                (output_port == *port && score.is_equivalent).then_some((score, output))
            });
        scores.max_by_key(|(score, _)| *score).map(|(_, output)| output)
    }
}
