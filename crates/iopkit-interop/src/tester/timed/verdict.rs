//! Has the monitor judge a timed run, and decides its outcome.

use super::TimedStrategy;
use super::admission::Admission;
use super::transcript::TranscriptEntry;
use crate::monitor::{Coverage, Finding, Severity};
use crate::suite::{Aim, PlanStep};
use crate::tester::execution::Execution;
use crate::tester::outcome::{MissedTarget, TestOutcome};

/// A run stops after this many events more than twice its plan.
const MAX_UNPLANNED_EVENTS: usize = 1000;

/// All that a timed run recorded.
#[derive(Clone, Debug)]
pub struct TimedRecord {
    /// `None` if the driver stopped the run first.
    pub outcome: Option<TestOutcome>,
    /// The findings against the parties that the driver ran, warnings included.
    pub findings: Vec<Finding>,
    /// For each party, how it treated the connections that were opened to it.
    pub admissions: Vec<Option<Admission>>,
    /// The run ended before the implementations had been given every planned input, and missed its target.
    pub is_cut_short: bool,
    /// The rules that those parties exercised.
    pub coverage: Coverage,
    /// The steps that happened or were in progress at the end, those of new plans included.
    pub executed_steps: Vec<PlanStep>,
    /// The entry at index `n` has the position `n + 1`.
    pub transcript: Vec<TranscriptEntry>,
}

impl TimedStrategy {
    /// Gives the monitor the events that it has not had, and records its findings.
    pub(super) fn judge_events(&mut self, execution: &mut Execution) {
        for event in self.unjudged.drain(..) {
            self.monitor.observe(&event);
            self.purpose.observe(execution.system(), &event);
            self.extensions.judged_events.push(event);
        }
        for finding in self.monitor.take_findings() {
            if !self.is_simulated(finding.party)
                && !self.attribute_to_illegal_output(&finding)
                && let Some(finding) = self.suspend_finding(finding)
            {
                self.record_finding(execution, finding);
            }
        }
    }

    /// An illegal output in place of an obligatory one is one fault, so it accounts for one missed deadline. Returns
    /// whether `finding` is such a deadline.
    fn attribute_to_illegal_output(&mut self, finding: &Finding) -> bool {
        let index = self.illegal_outputs.iter().position(|&(party, connection, position)| {
            finding.missed_deadline
                && party == finding.party
                && position > finding.position
                && connection.zip(finding.connection).is_none_or(|(one, other)| one == other)
        });
        index.map(|index| self.illegal_outputs.remove(index)).is_some()
    }

    /// Keeps one finding for each rule. A FAIL ends the run unless `continues_after_failure` is set.
    pub(super) fn record_finding(&mut self, execution: &mut Execution, finding: Finding) {
        if finding.severity == Severity::Fail {
            if !finding.missed_deadline {
                self.illegal_outputs.push((finding.party, finding.connection, finding.position));
            }
            let failure = TestOutcome::Unexplained(Box::new(finding.clone()));
            if self.options.continues_after_failure {
                execution.first_failure.get_or_insert(failure);
            } else {
                execution.end_run(failure);
            }
        }
        let is_duplicate = |earlier: &Finding| {
            (earlier.party, earlier.severity, earlier.rule, &earlier.source)
                == (finding.party, finding.severity, finding.rule, &finding.source)
        };
        if !self.findings.iter().any(is_duplicate) {
            self.findings.push(finding);
        }
    }

    pub(super) fn check_step_limit(&mut self, execution: &mut Execution) {
        let planned_count = self.earlier_steps.len() + execution.script().len();
        if self.transcript.entries.len() + self.transcript.filler_count
            > 2 * planned_count + MAX_UNPLANNED_EVENTS
        {
            self.judge_events(execution);
            execution.end_run(TestOutcome::StepLimit);
        }
    }

    fn find_missed_aim<'a>(&self, execution: &Execution<'a>) -> Option<&'a Aim> {
        let coverage = self.monitor.coverage();
        let is_exercised = |aim: &Aim| {
            execution
                .system()
                .find_party(&aim.party)
                .is_some_and(|party| coverage.is_exercised(party, aim.rule))
        };
        execution.test.test.aims.iter().find(|aim| !is_exercised(aim))
    }

    /// Whether the rules that the test aims at have been exercised or, if it has none, its purpose has been met.
    pub(super) fn is_target_reached(&self, execution: &Execution) -> bool {
        let test = execution.test.test;
        if test.aims.is_empty() {
            test.purpose.is_empty() || self.purpose.met() == [true]
        } else {
            self.find_missed_aim(execution).is_none()
        }
    }

    /// Decides the outcome of a run that has reached the end of its script, apart from any FAIL.
    pub(super) fn decide_outcome(&self, execution: &Execution) -> TestOutcome {
        if let Some(finding) = self.findings.iter().find(|finding| finding.severity == Severity::Inconclusive)
        {
            return TestOutcome::Unexplained(Box::new(finding.clone()));
        }
        // Without a departure the planned run happened, though perhaps by other rules that allow the same events.
        if let Some(step) = self.find_missed_step(execution).filter(|_| !self.is_target_reached(execution)) {
            if let Some(departure) = self.find_departure(execution) {
                return TestOutcome::Declined(Box::new(departure));
            }
            let aim = self.find_missed_aim(execution).cloned();
            return TestOutcome::TargetMissed(aim.map_or_else(
                || MissedTarget::StepNotObserved(step.plan_step.clone()),
                MissedTarget::RuleNotExercised,
            ));
        }
        if self.compute_implementation_coverage().rules.iter().any(|rules| rules.contains(&true)) {
            TestOutcome::Pass
        } else {
            TestOutcome::TargetMissed(MissedTarget::NothingExercised)
        }
    }

    /// What a simulated party does is no evidence about any implementation.
    fn compute_implementation_coverage(&self) -> Coverage {
        self.monitor.coverage().filter_parties(|party| !self.options.simulated.contains(&party))
    }

    /// Lists the steps of the current script before `end` that were not skipped.
    pub(super) fn list_executed_steps(&self, execution: &Execution, end: usize) -> Vec<PlanStep> {
        let steps = execution.script().iter().enumerate().take(end);
        let executed = steps.filter(|(index, _)| {
            *index >= execution.progress.cursor || execution.progress.is_complete(*index)
        });
        executed.map(|(_, step)| step.plan_step.clone()).collect()
    }

    pub fn into_record(mut self, execution: &mut Execution) -> TimedRecord {
        let outcome = execution.outcome.clone();
        if outcome.is_none() {
            self.judge_events(execution);
        }
        let last_steps = self.list_executed_steps(execution, execution.progress.cursor + 1);
        TimedRecord {
            is_cut_short: (self.has_skipped_input || execution.progress.cursor < execution.script().len())
                && !self.is_target_reached(execution),
            admissions: execution
                .system()
                .party_ids()
                .map(|party| self.replies.classify_party(party))
                .collect(),
            outcome,
            coverage: self.compute_implementation_coverage(),
            findings: self.findings,
            executed_steps: [self.earlier_steps, last_steps].concat(),
            transcript: self.transcript.entries,
        }
    }
}
