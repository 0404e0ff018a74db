//! Executes steps when the driver reports every event in exact order. Links deliver at once, quiescence is an
//! event that the monitor judges, and any departure from the script leads to a new plan.

use std::rc::Rc;

use iopkit_ir::{Direction, EventLabel, PartyId};
use smallvec::SmallVec;

use super::context::TestError;
use super::execution::{Execution, MAX_REPLANNING_STATES, StepResult, Strategy};
use super::goal::{GoalStatus, SystemBeliefId};
use super::interface::{TesterAction, TesterEvent};
use super::outcome::{MissedTarget, TestOutcome};
use super::script::{ScriptProgress, ScriptStep};
use crate::monitor::MonitorStateId;
use crate::suite::Action;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct UntimedState {
    /// `None` if the tester follows only the plan, and not the purpose.
    belief: Option<SystemBeliefId>,
    /// The parties whose monitor has left its initial state, in order, with their states.
    monitor_states: SmallVec<(PartyId, MonitorStateId), 4>,
    pub is_on_plan: bool,
}

pub(super) struct UntimedStrategy {
    pub state: UntimedState,
}

impl UntimedStrategy {
    pub fn new() -> Self {
        Self { state: UntimedState { belief: None, monitor_states: SmallVec::new(), is_on_plan: true } }
    }

    pub fn with_purpose(execution: &mut Execution) -> Result<Self, TestError> {
        let (mut strategy, status) = (Self::new(), execution.get_goal()?.compute_initial_status());
        strategy.update_belief(execution, status);
        Ok(strategy)
    }

    fn update_belief(&mut self, execution: &mut Execution, status: GoalStatus) {
        match status {
            GoalStatus::Met => execution.end_run(TestOutcome::Pass),
            GoalStatus::Unreachable => {
                execution.end_run(TestOutcome::TargetMissed(MissedTarget::Unreachable))
            }
            GoalStatus::Open(belief) => self.state.belief = Some(belief),
        }
    }

    fn get_monitor_state(&self, party: PartyId) -> MonitorStateId {
        let index = self.state.monitor_states.binary_search_by_key(&party, |(party, _)| *party);
        index.map_or(MonitorStateId(party.0), |index| self.state.monitor_states[index].1)
    }

    /// Gives `label` to the monitor of `party`, and ends the run if that does not explain it.
    fn judge_event(&mut self, execution: &mut Execution, party: PartyId, label: &EventLabel) {
        if execution.test.controlled.contains(&party) || execution.outcome.is_some() {
            return;
        }
        let transition =
            execution.test.context.borrow_automaton().follow_event(self.get_monitor_state(party), label);
        let states = &mut self.state.monitor_states;
        match (transition, states.binary_search_by_key(&party, |(party, _)| *party)) {
            (Err(finding), _) => {
                execution.end_run(TestOutcome::Unexplained(Box::new(Rc::unwrap_or_clone(finding))))
            }
            (Ok(next), Ok(index)) if next.0 == party.0 => _ = states.remove(index),
            (Ok(next), Ok(index)) => states[index].1 = next,
            (Ok(next), Err(index)) if next.0 != party.0 => states.insert(index, (party, next)),
            (Ok(_), Err(_)) => {}
        }
    }

    /// Judges an observable event, of which `copies` reach the peer if it is a send, and follows it in the purpose.
    fn observe_event(&mut self, execution: &mut Execution, party: PartyId, label: &EventLabel, copies: u8) {
        let network = execution.network();
        let event = network.event_id(party.index(), label);
        self.judge_event(execution, party, label);
        if let Some(input) = network.event(event).reception {
            let (receiver, label) = (PartyId::from_index(network.event(input).party), network.label(input));
            (0..copies).for_each(|_| self.judge_event(execution, receiver, &label));
        }
        if let (Some(belief), None) = (self.state.belief, &execution.outcome)
            && let Ok(goal) = execution.get_goal()
        {
            let status = goal.follow_event(belief, event, copies);
            self.update_belief(execution, status);
        }
    }

    /// Matches `label` with the next visible step of `party`, and returns how many copies the plan delivers of it.
    fn match_step(&mut self, execution: &mut Execution, party: PartyId, label: &EventLabel) -> u8 {
        let script = execution.script().clone();
        let is_own = |&index: &usize| script[index].party == party && script[index].is_visible();
        let next = execution.progress.iter_incomplete(script.len()).find(is_own);
        if let Some(index) = next.filter(|&index| script[index].label() == label) {
            execution.progress.mark_observed(index);
            return script[index].copies;
        }
        // The monitor judges each instance alone, so with several it can delay a stimulus that the plan knew to be safe.
        let machines = &execution.system().role(party).machines;
        let has_several_instances =
            || machines.len() > 1 || machines.iter().any(|machine| !machine.keys.is_empty());
        if *label == EventLabel::Delta
            && next == Some(execution.progress.cursor)
            && script[execution.progress.cursor].action() == Action::Stimulus
            && has_several_instances()
        {
            return 1;
        }
        self.state.is_on_plan = false;
        // A party with no step left may go on sending without invalidating the steps of the others.
        if next.is_some() {
            execution.progress = ScriptProgress::at_step(script.len());
        }
        1
    }

    /// A stimulus waits while it would make its party unconstrained and quiescence might still reveal more.
    fn may_stimulate(&self, execution: &Execution, step: &ScriptStep) -> bool {
        if execution.test.test.race || execution.test.controlled.contains(&step.party) {
            return true;
        }
        let (state, mut automaton) =
            (self.get_monitor_state(step.party), execution.test.context.borrow_automaton());
        automaton.is_unconstrained(state)
            || automaton.follow_event(state, step.label()).is_ok_and(|next| !automaton.is_unconstrained(next))
            || automaton.follow_event(state, &EventLabel::Delta) == Ok(state)
    }
}

impl Strategy for UntimedStrategy {
    fn handle_event(&mut self, execution: &mut Execution, event: TesterEvent) {
        let build_output = |port, message| EventLabel::Event { port, direction: Direction::Output, message };
        let (party, label, transmission) = match event {
            TesterEvent::Sent(transmission) => {
                let Some(message) = transmission.message.clone() else {
                    return execution.actions.push_back(TesterAction::Deliver { transmission, copies: 1 });
                };
                let port = execution.system().port_name(transmission.sender).clone();
                (transmission.sender.party, build_output(port, message), Some(transmission))
            }
            TesterEvent::Response { party, port, message } => (party, build_output(port, message), None),
            TesterEvent::Quiescent(party) => (party, EventLabel::Delta, None),
            TesterEvent::TimerExpired(party) => (party, EventLabel::Internal, None),
        };
        let copies = self.match_step(execution, party, &label);
        execution
            .actions
            .extend(transmission.map(|transmission| TesterAction::Deliver { transmission, copies }));
        if label != EventLabel::Internal {
            self.observe_event(execution, party, &label, copies);
        }
    }

    fn give_stimulus(&mut self, execution: &mut Execution, step: &ScriptStep) -> StepResult {
        let (Some(endpoint), Some(message)) = (step.endpoint, step.message()) else {
            return StepResult::Skipped;
        };
        if !self.may_stimulate(execution, step) {
            return StepResult::Wait;
        }
        execution.actions.push_back(TesterAction::Stimulate { endpoint, message: message.clone() });
        self.observe_event(execution, step.party, step.label(), 1);
        StepResult::Completed
    }

    /// The send has already delivered as many copies as the plan has.
    fn steer_link(&mut self, _: &mut Execution, _: &ScriptStep) -> StepResult {
        StepResult::Completed
    }

    fn await_party(&mut self, _: &mut Execution, _: &ScriptStep) -> StepResult {
        StepResult::Wait
    }

    fn finish_script(&mut self, execution: &mut Execution) -> StepResult {
        match self.state.belief {
            None if self.state.is_on_plan => execution.end_run(TestOutcome::Pass),
            Some(belief) if execution.replan(belief, MAX_REPLANNING_STATES) => self.state.is_on_plan = false,
            _ => execution.end_run(TestOutcome::TargetMissed(MissedTarget::Unreachable)),
        }
        StepResult::Retry
    }
}
