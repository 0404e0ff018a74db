//! The tester's interface to its drivers, and its loop over the script.

use std::time::Duration;

use iopkit_ir::{ConnectionId, Endpoint, Message, PartyId, RuleId};

use super::context::{PreparedTest, TestError};
use super::execution::{Execution, StepResult, Strategy};
use super::interface::{TesterAction, TesterEvent, TesterMode};
use super::outcome::TestOutcome;
use super::script::{ScriptProgress, ScriptStep};
use super::timed::{TimedRecord, TimedStrategy};
use super::untimed::{UntimedState, UntimedStrategy};
use crate::monitor::Finding;
use crate::suite::Action;

/// One run of one test.
pub struct Tester<'a> {
    execution: Execution<'a>,
    mode: Mode,
}

enum Mode {
    Untimed(UntimedStrategy),
    Timed(Box<TimedStrategy>),
}

/// The whole state of a tester without times. In equal states, one tester reacts equally to every event.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TesterState {
    script_index: usize,
    progress: ScriptProgress,
    untimed: UntimedState,
}

impl Mode {
    fn strategy(&mut self) -> &mut dyn Strategy {
        match self {
            Self::Untimed(strategy) => strategy,
            Self::Timed(strategy) => &mut **strategy,
        }
    }

    fn timed(&self) -> Option<&TimedStrategy> {
        if let Self::Timed(strategy) = self { Some(strategy) } else { None }
    }

    fn set_time(&mut self, now: Duration) {
        if let Self::Timed(strategy) = self {
            strategy.set_time(now);
        }
    }
}

impl<'a> Tester<'a> {
    /// Times count from the start of the run. Without times, every `now` is ignored.
    pub fn new(test: &'a PreparedTest<'a>, mode: TesterMode) -> Result<Self, TestError> {
        let mut execution = Execution::new(test);
        let mode = match mode {
            TesterMode::Untimed => Mode::Untimed(UntimedStrategy::with_purpose(&mut execution)?),
            TesterMode::PlanOnly => Mode::Untimed(UntimedStrategy::new()),
            TesterMode::Timed(options) => Mode::Timed(Box::new(TimedStrategy::new(&mut execution, options))),
        };
        let mut tester = Self { execution, mode };
        tester.normalise_state();
        Ok(tester)
    }

    /// Reports an event at time `now`. After the run has an outcome, events are ignored.
    pub fn handle_event(&mut self, now: Duration, event: TesterEvent) {
        if self.execution.outcome.is_none() {
            self.mode.set_time(now);
            self.mode.strategy().handle_event(&mut self.execution, event);
            self.normalise_state();
        }
    }

    /// Reports that every event up to `now` has been reported, so that deadlines up to then expire.
    pub fn handle_timeout(&mut self, now: Duration) {
        if let (Mode::Timed(strategy), None) = (&mut self.mode, &self.execution.outcome) {
            strategy.handle_timeout(&mut self.execution, now);
        }
    }

    /// Returns the next action to carry out at time `now`, or `None` if the tester waits or the run is over.
    pub fn poll_action(&mut self, now: Duration) -> Option<TesterAction> {
        self.mode.set_time(now);
        while self.execution.actions.is_empty() && self.execution.outcome.is_none() && self.execute_step() {}
        self.normalise_state();
        self.execution.actions.pop_front()
    }

    /// Returns the time at which to call [`handle_timeout`](Self::handle_timeout), if no event comes first. It is
    /// valid once [`poll_action`](Self::poll_action) has returned `None`.
    pub fn poll_timeout(&self) -> Option<Duration> {
        self.mode.timed().filter(|_| self.execution.outcome.is_none())?.poll_timeout()
    }

    pub fn outcome(&self) -> Option<&TestOutcome> {
        self.execution.outcome.as_ref()
    }

    /// Returns the step of the script that the tester is at.
    pub fn expected_step(&self) -> Option<&ScriptStep> {
        self.execution.script().get(self.execution.progress.cursor)
    }

    /// Tries the next step, and returns whether to go on.
    fn execute_step(&mut self) -> bool {
        let (execution, strategy) = (&mut self.execution, self.mode.strategy());
        let (script, cursor) = (execution.script().clone(), execution.progress.cursor);
        let result = match script.get(cursor) {
            None => strategy.finish_script(execution),
            Some(_) if execution.progress.is_complete(cursor) => StepResult::Completed,
            Some(step) => match step.action() {
                Action::Stimulus => strategy.give_stimulus(execution, step),
                Action::Receive | Action::Drop | Action::Duplicate => strategy.steer_link(execution, step),
                _ if step.is_visible() => strategy.await_party(execution, step),
                _ => StepResult::Completed,
            },
        };
        match result {
            StepResult::Completed => execution.progress.complete_step(),
            StepResult::Skipped => execution.progress.skip_step(),
            StepResult::Retry => {}
            StepResult::Wait => return false,
        }
        true
    }

    /// Without times, moves on to the next step that needs an action or an event. The outcome is then known at once
    /// after each event, and runs that differ only in how they got here have equal states.
    fn normalise_state(&mut self) {
        if matches!(self.mode, Mode::Timed(_)) {
            return;
        }
        let is_pending = |tester: &Self| {
            let progress = &tester.execution.progress;
            tester
                .expected_step()
                .is_some_and(|step| step.is_visible() && !progress.is_complete(progress.cursor))
        };
        while self.execution.outcome.is_none() && !is_pending(self) && self.execute_step() {}
        // A result that was computed while memory was short is incomplete, so it supports no verdict.
        let memory = &self.execution.network().memory;
        memory.charge(1);
        if memory.is_short() {
            self.execution.outcome = Some(TestOutcome::OutOfMemory);
        }
    }
}

/// For drivers that search the runs of a tester without times.
impl Tester<'_> {
    /// Returns `None` if the tester has times, or a pending action.
    pub fn save_state(&self) -> Option<TesterState> {
        let (Mode::Untimed(strategy), Execution { script_index, progress, actions, .. }) =
            (&self.mode, &self.execution)
        else {
            return None;
        };
        actions.is_empty().then(|| TesterState {
            script_index: *script_index,
            progress: progress.clone(),
            untimed: strategy.state.clone(),
        })
    }

    /// Returns to a `state` that this tester saved before its run had an outcome.
    pub fn restore_state(&mut self, state: &TesterState) {
        if let Mode::Untimed(strategy) = &mut self.mode {
            strategy.state.clone_from(&state.untimed);
            self.execution.progress.clone_from(&state.progress);
            (self.execution.script_index, self.execution.outcome) = (state.script_index, None);
            self.execution.actions.clear();
        }
    }

    /// Whether every event so far was a step of the test's own plan.
    pub(crate) fn is_on_plan(&self) -> bool {
        matches!(&self.mode, Mode::Untimed(strategy) if strategy.state.is_on_plan)
    }

    /// Returns a measure of the tester's tables and searches, in states.
    pub(crate) fn compute_work(&self) -> usize {
        self.execution.compute_goal_work() + self.execution.test.context.borrow_automaton().size() / 16
    }
}

/// For drivers with times.
impl Tester<'_> {
    /// Whether every party that the driver runs has been reported quiescent since the last event.
    pub fn is_quiescent(&self) -> bool {
        self.mode.timed().is_some_and(TimedStrategy::is_quiescent)
    }

    /// Returns the findings so far against the parties that the driver runs, warnings included.
    pub fn findings(&self) -> &[Finding] {
        self.mode.timed().map_or(&[], TimedStrategy::findings)
    }

    /// Returns the time of the event at a finding's `position`.
    pub fn find_event_time(&self, position: u64) -> Option<Duration> {
        self.mode.timed()?.find_event_time(position)
    }

    /// Returns the earliest and the latest time at which a running timer of one of `rules` expires.
    pub fn find_timer(&self, party: PartyId, rules: &[RuleId]) -> Option<(Duration, Duration)> {
        self.mode.timed()?.find_timer(party, rules)
    }

    /// Returns the index of the incomplete step that `message` from `sender` would match.
    pub fn find_planned_step(&self, sender: Endpoint, message: &Message) -> Option<usize> {
        self.mode.timed()?.find_step(&self.execution, sender, message)
    }

    /// Returns the index of the current script, which is 0 for the test's own plan, and the index of the expected step in it.
    pub fn script_position(&self) -> (usize, usize) {
        (self.execution.script_index, self.execution.progress.cursor)
    }

    /// Lists the connections on which the script has yet to send on `link`, so that a driver can number new
    /// connections as the plan does.
    pub fn list_planned_connections(&self, link: usize) -> Vec<ConnectionId> {
        let (script, system) = (self.execution.script(), self.execution.system());
        let steps = self.execution.progress.iter_incomplete(script.len()).map(|index| &script[index]);
        let is_on_link = |step: &ScriptStep| {
            step.endpoint.and_then(|end| system.find_link(end)).is_some_and(|(own, _)| own == link)
        };
        let sends = steps.filter(|step| step.action() == Action::Send && is_on_link(step));
        sends.filter_map(|step| step.message()?.connection()).collect()
    }

    /// Returns all that the run recorded, or `None` if it has no times. The run need not have an outcome.
    pub fn into_record(mut self) -> Option<TimedRecord> {
        let Mode::Timed(strategy) = self.mode else { return None };
        Some(strategy.into_record(&mut self.execution))
    }
}
