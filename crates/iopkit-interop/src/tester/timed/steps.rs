//! What each step does in a timed run, and what the tester gives up when a step does not happen.

use std::time::Duration;

use iopkit_ir::{Endpoint, LinkEvent, PartyId, PartySimulator, SimulatedStep, StepKind};

use super::transcript::LinkNote;
use super::{Channel, TimedStrategy};
use crate::suite::Action;
use crate::tester::execution::{Execution, StepResult, Strategy};
use crate::tester::interface::{TesterAction, TesterEvent};
use crate::tester::outcome::TestOutcome;
use crate::tester::script::ScriptStep;

/// How long to wait for a planned output that is not obligatory.
const OPTIONAL_OUTPUT_TIMEOUT: Duration = Duration::from_millis(60);
/// The longest time for which messages are held while an obligatory output is awaited.
const MAX_HOLD_TIME: Duration = Duration::from_millis(1200);
/// With `skips_deadlines`, the next deadline expires after this much idle time.
const SKIPPED_DEADLINE: Duration = Duration::from_millis(150);
/// How long to listen at the end for outputs that must not come.
const FINAL_IDLE_TIME: Duration = Duration::from_millis(10);
/// While messages only pass through, the monitor gets them in batches of this size, or in a pause.
const MAX_UNJUDGED_EVENTS: usize = 128;

impl Strategy for TimedStrategy {
    fn handle_event(&mut self, execution: &mut Execution, event: TesterEvent) {
        match event {
            TesterEvent::Sent(transmission) => self.take_transmission(execution, transmission, None),
            TesterEvent::Response { party, port, message } => {
                if let Some(sender) = execution.system().find_port(party, &port) {
                    self.record_output(execution, sender, &message, None);
                }
            }
            TesterEvent::Quiescent(party) => {
                self.parties[party].is_quiescent = true;
                if self.is_quiescent() {
                    self.parties.iter_mut().for_each(|party| party.unread_channel = None);
                }
            }
            // The monitor infers the expiry of a timer from the time.
            TesterEvent::TimerExpired(_) => {}
        }
        self.check_step_limit(execution);
    }

    fn give_stimulus(&mut self, execution: &mut Execution, step: &ScriptStep) -> StepResult {
        let (Some(endpoint), Some(message)) = (step.endpoint, step.message()) else {
            return StepResult::Skipped;
        };
        if !self.begin_step(execution) || self.could_overtake(step.party, None) {
            return StepResult::Wait;
        }
        self.record_stimulus(endpoint, message);
        if !self.is_simulated(step.party) {
            execution.actions.push_back(TesterAction::Stimulate { endpoint, message: message.clone() });
        }
        StepResult::Completed
    }

    fn steer_link(&mut self, execution: &mut Execution, step: &ScriptStep) -> StepResult {
        if !self.begin_step(execution) {
            return StepResult::Wait;
        }
        let Some(index) = self.held.iter().position(|held| held.step.is_some() && held.step == step.sent_by)
        else {
            // The message was never sent, or it was delivered or lost out of turn.
            let was_sent = step.sent_by.is_some_and(|send| execution.progress.is_complete(send));
            return if was_sent && step.action() == Action::Receive {
                StepResult::Completed
            } else {
                StepResult::Skipped
            };
        };
        let held = self.held[index].clone();
        let faults = execution.system().links()[held.link].faults;
        match step.action() {
            Action::Drop if faults.lossy => {
                self.held.remove(index);
                self.add_link_note(&held, LinkNote::Lost);
                self.record_copies(held.position, -1);
            }
            Action::Duplicate if faults.duplicating => {
                self.add_link_note(&held, LinkNote::Duplicated);
                self.record_copies(held.position, 1);
                self.held.insert(index, held);
            }
            Action::Drop | Action::Duplicate => return StepResult::Skipped,
            _ if self.could_overtake(step.party, Some((held.link, held.transmission.connection))) => {
                return StepResult::Wait;
            }
            _ => self.release_message(execution, index),
        }
        StepResult::Completed
    }

    fn await_party(&mut self, execution: &mut Execution, step: &ScriptStep) -> StepResult {
        if !self.begin_step(execution) {
            return StepResult::Wait;
        }
        match (step.action(), self.is_simulated(step.party)) {
            (Action::Internal, _) => self.await_timer(execution, step),
            (Action::Quiescence, true) => StepResult::Completed,
            (Action::Quiescence, false)
                if self.has_been_idle(self.options.timeouts.silence) && self.is_quiescent() =>
            {
                StepResult::Completed
            }
            (Action::Quiescence, false) => StepResult::Wait,
            (_, true) => self.simulate_output(execution, step),
            (_, false) => self.await_output(execution, step),
        }
    }

    /// Stops holding, and waits only for the pending obligations.
    fn finish_script(&mut self, execution: &mut Execution) -> StepResult {
        (self.is_holding, self.step_timeout) = (false, None);
        self.check_step_limit(execution);
        if self.unjudged.len() >= MAX_UNJUDGED_EVENTS {
            self.judge_events(execution);
        }
        if self.release_all(execution) {
            return StepResult::Retry;
        }
        if !self.has_been_idle(FINAL_IDLE_TIME) || !self.is_quiescent() {
            return StepResult::Wait;
        }
        self.judge_events(execution);
        if self.await_extensions(execution) {
            return StepResult::Wait;
        }
        // Some obligations recur for ever, such as keeping a connection alive. One round of them is enough.
        if let Some(deadline) = self.find_first_deadline() {
            self.skip_deadline(execution);
            let closing_time = *self.closing_time.get_or_insert(deadline);
            if deadline <= closing_time || self.is_before(closing_time) {
                return StepResult::Wait;
            }
        }
        let outcome = self.decide_outcome(execution);
        if matches!(outcome, TestOutcome::TargetMissed(_) | TestOutcome::Declined(_))
            && self.replan(execution)
        {
            return StepResult::Wait;
        }
        execution.end_run(outcome);
        StepResult::Wait
    }
}

impl TimedStrategy {
    /// Judges the events so far, and returns whether the step may proceed.
    fn begin_step(&mut self, execution: &mut Execution) -> bool {
        let step = (execution.script_index, execution.progress.cursor);
        if self.step_start.0 != step {
            self.step_start = (step, self.now);
        }
        self.step_timeout = None;
        self.judge_events(execution);
        self.check_step_limit(execution);
        execution.outcome.is_none() && !self.await_extensions(execution)
    }

    /// Whether it is still before `time`. If so, the tester asks to be woken then.
    fn is_before(&mut self, time: Duration) -> bool {
        if self.now < time {
            self.step_timeout = Some(self.step_timeout.map_or(time, |earlier| earlier.min(time)));
        }
        self.now < time
    }

    fn has_been_idle(&mut self, duration: Duration) -> bool {
        !self.is_before(self.last_event_time.saturating_add(duration))
    }

    /// Inputs on two channels keep their order only if the party has read the first before the second arrives.
    fn could_overtake(&self, party: PartyId, channel: Channel) -> bool {
        !self.is_simulated(party)
            && self.parties[party].unread_channel.is_some_and(|unread| unread != channel)
    }

    fn await_output(&mut self, execution: &mut Execution, step: &ScriptStep) -> StepResult {
        if let (Some(endpoint), Some(message)) = (step.endpoint, step.message())
            && let (Some((link, _)), Some(connection)) =
                (execution.system().find_link(endpoint), message.connection())
            && (step.plan_step.step_kind, message.link_event())
                == (StepKind::Optional, Some(LinkEvent::Close))
            && !self.options.uses_datagrams
            && execution.system().links()[link].faults.cuttable
        {
            if self.could_overtake(step.party, Some((link, connection))) {
                return StepResult::Wait;
            }
            self.cut_connection(execution, endpoint, connection);
            return StepResult::Completed;
        }
        if !self.is_quiescent() {
            return StepResult::Wait;
        }
        // Holding must never use up the time in which the party could still answer a held message.
        let start_time = self.step_start.1;
        let hold_time = self
            .find_deadline(step.party)
            .map(|deadline| (deadline.saturating_sub(start_time) / 4).min(MAX_HOLD_TIME));
        if self.match_altered_output(execution, step, hold_time.is_some()) {
            return StepResult::Completed;
        }
        match hold_time {
            None => self.abandon_step(execution),
            Some(hold_time) if self.is_holding && self.is_before(start_time + hold_time) => StepResult::Wait,
            Some(_) => self.stop_holding(execution),
        }
    }

    /// Matches `step` with the most similar unmatched output of its kind, once no better one is likely to come.
    fn match_altered_output(
        &mut self,
        execution: &mut Execution,
        step: &ScriptStep,
        has_obligation: bool,
    ) -> bool {
        let scores = self.unmatched.iter().enumerate();
        let best = scores
            .filter_map(|(index, output)| {
                Some((self.compute_score(step, output.sender, &output.message)?, index))
            })
            .max();
        let Some((_, index)) =
            best.filter(|_| !has_obligation || self.has_been_idle(OPTIONAL_OUTPUT_TIMEOUT))
        else {
            return false;
        };
        let (output, cursor) = (self.unmatched.remove(index), execution.progress.cursor);
        self.match_step(execution, cursor, &output.message);
        self.altered_steps.push((cursor, Some(output.message.clone())));
        for held in
            self.held.iter_mut().filter(|held| held.position == output.position && held.step.is_none())
        {
            held.step = Some(cursor);
        }
        true
    }

    fn simulate_output(&mut self, execution: &mut Execution, step: &ScriptStep) -> StepResult {
        let is_violation = |step_kind| step_kind == StepKind::Violation;
        let candidates = self.list_simulated_steps(step.party).into_iter().rev().filter_map(|candidate| {
            let (port, message) = candidate.output.as_ref()?;
            let score = self.compute_score(step, Endpoint { party: step.party, port: *port }, message)?;
            let rank =
                (score.is_equivalent, candidate.rules == step.plan_step.rules, score.equal_field_count);
            (is_violation(candidate.step_kind) == is_violation(step.plan_step.step_kind))
                .then_some((rank, candidate))
        });
        let best = candidates.max_by_key(|(rank, _)| *rank);
        let is_equivalent = best.as_ref().is_some_and(|((is_equivalent, ..), _)| *is_equivalent);
        if !is_equivalent && !self.is_quiescent() {
            return StepResult::Wait;
        }
        let Some((_, chosen)) = best else { return self.abandon_step(execution) };
        let cursor = execution.progress.cursor;
        self.altered_steps.extend((!is_equivalent).then_some((cursor, None)));
        self.simulate_step(execution, step.party, &chosen, Some(cursor));
        StepResult::Completed
    }

    /// The parties have left the plan. Delivers one unplanned message, or else plans again or skips the step.
    fn abandon_step(&mut self, execution: &mut Execution) -> StepResult {
        let (script, progress) = (execution.script(), &execution.progress);
        let is_received_later =
            |send| script[progress.cursor..].iter().any(|later| later.sent_by == Some(send));
        let is_unplanned = |step: Option<usize>| {
            step.is_none_or(|send| progress.is_skipped(send) && !is_received_later(send))
        };
        if let Some(index) = self.held.iter().position(|held| is_unplanned(held.step)) {
            self.release_message(execution, index);
            StepResult::Retry
        } else if !self.has_been_idle(OPTIONAL_OUTPUT_TIMEOUT) {
            StepResult::Wait
        } else if self.find_first_deadline().is_some() {
            self.stop_holding(execution)
        } else if self.replan(execution) {
            StepResult::Wait
        } else {
            self.has_skipped_input |= self.is_simulated(execution.script()[execution.progress.cursor].party);
            StepResult::Skipped
        }
    }

    /// An obligatory output is missing. If holding may be the cause, nothing is held from now on.
    fn stop_holding(&mut self, execution: &mut Execution) -> StepResult {
        if self.release_all(execution) {
            self.is_holding = false;
            return StepResult::Retry;
        }
        self.skip_deadline(execution);
        StepResult::Wait
    }

    /// Delivers every held message, and sends one obligatory output of a simulated party. Returns whether there was any.
    pub(super) fn release_all(&mut self, execution: &mut Execution) -> bool {
        let was_holding = !self.held.is_empty();
        while !self.held.is_empty() {
            self.release_message(execution, 0);
        }
        let due = PartyId::enumerate(&self.parties).find_map(|(id, party)| {
            Some((id, party.simulator.as_ref()?.list_due_steps().into_iter().next()?))
        });
        due.map(|(party, chosen)| self.simulate_step(execution, party, &chosen, None)).is_some()
            || was_holding
    }

    /// An implementation's timer shows only in its next output. A simulated party's expires when the plan says.
    fn await_timer(&mut self, execution: &mut Execution, step: &ScriptStep) -> StepResult {
        let (party, rules, script) = (step.party, &step.plan_step.rules, execution.script());
        let next_output = (execution.progress.cursor..script.len())
            .find(|&index| script[index].party == party && script[index].is_output());
        if next_output.is_some_and(|index| execution.progress.is_complete(index)) {
            return StepResult::Completed;
        }
        let Some((earliest, latest)) = self.monitor.find_timer(party, rules) else {
            return if self.is_simulated(party) { StepResult::Skipped } else { StepResult::Completed };
        };
        // Once the timer has certainly expired, the output that it leads to is obligatory.
        let expiry = match self.is_simulated(party) {
            true => earliest,
            false if next_output.is_some() && self.find_deadline(party).is_none() => Duration::MAX,
            false => latest,
        };
        let horizon = self.compute_horizon();
        if earliest > horizon {
            execution.end_run(TestOutcome::TimerTooLong { duration: earliest - self.last_event_time });
            return StepResult::Completed;
        }
        if self.is_before(expiry.min(horizon)) {
            return StepResult::Wait;
        }
        let timers =
            self.list_simulated_steps(party).into_iter().filter(|timer| timer.step_kind == StepKind::Timeout);
        if let Some(timer) = timers.max_by_key(|timer| timer.rules == *rules) {
            self.simulate_step(execution, party, &timer, None);
        }
        StepResult::Completed
    }

    fn skip_deadline(&mut self, execution: &mut Execution) {
        if let Some(deadline) = self.find_first_deadline()
            && self.options.skips_deadlines
            && self.has_been_idle(SKIPPED_DEADLINE)
        {
            self.monitor.advance_time(deadline);
            self.judge_events(execution);
            // A missed SHOULD does not end the run, which must then look at the next deadline.
            self.step_timeout = Some(self.now);
        }
    }

    /// Returns the latest time that the tester waits for.
    fn compute_horizon(&self) -> Duration {
        self.last_event_time.saturating_add(self.options.timeouts.longest_wait)
    }

    /// Returns the next deadline of an implementation, if it is near enough to wait for.
    fn find_deadline(&self, party: PartyId) -> Option<Duration> {
        self.monitor
            .find_next_deadline(party)
            .filter(|&deadline| !self.is_simulated(party) && deadline <= self.compute_horizon())
    }

    fn find_first_deadline(&self) -> Option<Duration> {
        PartyId::range(self.parties.len()).filter_map(|party| self.find_deadline(party)).min()
    }

    fn list_simulated_steps(&self, party: PartyId) -> Vec<SimulatedStep> {
        self.parties[party].simulator.as_ref().map_or_else(Vec::new, PartySimulator::list_steps)
    }
}
