//! Turns the record of an execution into its faults and its result.

use std::time::Duration;

use iopkit_interop::monitor::{Finding, Severity};
use iopkit_interop::tester::{Departure, MissedTarget, TestOutcome, TranscriptEvent};
use iopkit_ir::PartyId;
use iopkit_report::{ChartEvent, Entry, Outcome};

use super::chart::{build_chart, build_note};
use super::driver::AbortReason;
use super::execution::TestExecution;
use crate::process::log::Log;
use crate::results::{CRASH_CLAUSE, FaultId, RunResult, UNSPECIFIED_CLAUSE};

/// A deadline that is missed this shortly before a crash is a symptom of the crash.
const CRASH_SYMPTOM_TIME: Duration = Duration::from_secs(1);

/// The outcome of a run apart from its faults, the reason that groups it with others, and what is particular to it.
type Summary = (Outcome, String, String);

impl TestExecution<'_> {
    /// Returns each distinct warning and failure, and then any crash.
    pub fn faults(&self) -> Vec<(FaultId, Entry)> {
        let findings = self.record.tester.findings.iter();
        let mut faults: Vec<(FaultId, Entry)> = Vec::new();
        for finding in findings
            .filter(|finding| finding.severity != Severity::Inconclusive && !self.is_crash_symptom(finding))
        {
            let (id, entry) = self.describe_finding(finding);
            if faults.iter().all(|(earlier, _)| *earlier != id) {
                faults.push((id, entry));
            }
        }
        if let Some(AbortReason::Crash { party, time, exit_status }) = &self.record.abort_reason {
            let exit_note = build_note(&self.environment.system, *party, *time, exit_status.clone());
            faults.push(self.describe_crash(*party, exit_note));
        }
        faults
    }

    /// Whether the run ended in a crash that explains `finding`: a close, a truncated message or a missing output.
    fn is_crash_symptom(&self, finding: &Finding) -> bool {
        let Some(AbortReason::Crash { time, .. }) = self.record.abort_reason else { return false };
        let entry = (finding.position as usize)
            .checked_sub(1)
            .and_then(|index| self.record.tester.transcript.get(index));
        let is_message = entry.is_some_and(|entry| {
            matches!(&entry.event, TranscriptEvent::Message { message, .. } if message.link_event().is_none())
        });
        (finding.missed_deadline || !is_message) && time.saturating_sub(finding.time) < CRASH_SYMPTOM_TIME
    }

    pub fn has_fault(&self, fault: &FaultId) -> bool {
        self.faults().iter().any(|(id, _)| id == fault)
    }

    pub fn result(&self) -> RunResult {
        let (outcome, reason, detail) = self.summarise_abort().unwrap_or_else(|| self.summarise_outcome());
        RunResult {
            test: self.test.name.clone(),
            assignment: self.assignment.list_implementations(self.environment),
            outcome,
            reason,
            detail,
            faults: self.faults().into_iter().map(|(id, _)| id).collect(),
            is_cut_short: self.record.abort_reason.is_some() || self.record.tester.is_cut_short,
            silent_parties: self.list_silent_parties(),
            seconds: self.seconds,
        }
    }

    fn list_silent_parties(&self) -> Vec<String> {
        let system = &self.environment.system;
        let has_output = |party| {
            self.record.tester.transcript.iter().any(|entry| {
                matches!(&entry.event, TranscriptEvent::Message { sender, message, .. }
                    if *sender == Some(party) && message.link_event().is_none())
            })
        };
        let silent =
            system.party_ids().filter(|&party| self.assignment.0[party].is_some() && !has_output(party));
        silent.map(|party| system.party_name(party).to_owned()).collect()
    }

    fn summarise_abort(&self) -> Option<Summary> {
        Some(match self.record.abort_reason.as_ref()? {
            AbortReason::Unsupported { party, reason } => (
                Outcome::Skipped,
                format!("{} cannot take part: {reason}", self.describe_party(*party)),
                String::new(),
            ),
            AbortReason::AdapterError { party, reason } => (
                Outcome::Inconclusive,
                format!("the adapter of {} went wrong", self.describe_party(*party)),
                reason.clone(),
            ),
            AbortReason::TooSlow { party } => (
                Outcome::Inconclusive,
                "the machine was too slow to judge their timing".into(),
                self.describe_party(*party),
            ),
            AbortReason::Limit(limit) => (Outcome::Inconclusive, limit.clone(), String::new()),
            AbortReason::Crash { .. } => return None,
        })
    }

    fn summarise_outcome(&self) -> Summary {
        let (reason, detail) = match &self.record.tester.outcome {
            Some(TestOutcome::Pass) => return (Outcome::Pass, String::new(), String::new()),
            Some(TestOutcome::TimerTooLong { duration }) => {
                let detail = format!("timer duration {:.1} s", duration.as_secs_f64());
                return (
                    Outcome::Skipped,
                    "the test waits for a timer that exceeds --longest-wait".into(),
                    detail,
                );
            }
            Some(TestOutcome::Unexplained(finding)) if finding.severity != Severity::Fail => (
                format!("the monitor could not judge what {} did", self.describe_party(finding.party)),
                finding.message.clone(),
            ),
            Some(TestOutcome::Declined(departure)) => {
                let (party, choice) = (self.describe_party(departure.party), summarise_departure(departure));
                let reason = format!("{party} legally declined the test's target: {choice}");
                return (Outcome::Skipped, reason, describe_departure(departure));
            }
            Some(TestOutcome::TargetMissed(MissedTarget::NothingExercised)) => {
                let reason = "the test exercises no rule of a real implementation";
                return (Outcome::Skipped, reason.into(), String::new());
            }
            Some(TestOutcome::TargetMissed(target)) => (
                "every event was legal, but the test's target was not reached".into(),
                describe_target(target),
            ),
            Some(TestOutcome::StepLimit) => ("the run reached the step limit".into(), String::new()),
            _ => ("a fault ended the run before its target".into(), String::new()),
        };
        (Outcome::Inconclusive, reason, detail)
    }

    fn describe_party(&self, party: PartyId) -> String {
        format!(
            "{} ({})",
            self.assignment.implementation(party.index()),
            self.environment.system.party_name(party)
        )
    }

    fn describe_finding(&self, finding: &Finding) -> (FaultId, Entry) {
        let (system, mut entry) = (&self.environment.system, (self.environment.explain)(finding));
        entry.chart = build_chart(system, &self.record.tester.transcript);
        match entry.chart.iter().position(|event| event.position == Some(finding.position)) {
            Some(index) if !finding.missed_deadline => entry.chart.truncate(index + 1),
            _ => entry.chart.push(build_note(
                system,
                finding.party,
                finding.time,
                "the deadline passes".into(),
            )),
        }
        let location = entry.locations.first().map(|location| format!("{}:{}", location.file, location.line));
        let clause = entry.clause.clone().or(location).unwrap_or_else(|| UNSPECIFIED_CLAUSE.into());
        let rule_text = finding.rule.map(|rule| system.role(finding.party).rules[rule].text.as_str());
        // An output that no rule explains is identified by its machine, whose name starts the state.
        let machine_name = finding.state.as_deref().and_then(|state| state.split(['(', ' ']).next());
        let rule = finding.explanation.as_deref().or(rule_text).or(machine_name).unwrap_or_default();
        self.build_fault(finding.party, clause, rule, entry)
    }

    fn describe_crash(&self, party: PartyId, exit_note: ChartEvent) -> (FaultId, Entry) {
        let name = self.environment.system.party_name(party);
        let mut entry = Entry {
            outcome: Outcome::Fail,
            message: format!("the {name} {} during the test", exit_note.message),
            rule: Some(CRASH_CLAUSE.into()),
            party: Some(name.to_owned()),
            details: self.logs[party].iter().flat_map(Log::last_lines).collect(),
            chart: build_chart(&self.environment.system, &self.record.tester.transcript),
            ..Entry::default()
        };
        let exit_status = exit_note.message.clone();
        entry.chart.push(exit_note);
        self.build_fault(party, CRASH_CLAUSE.into(), &exit_status, entry)
    }

    /// The last event of the chart of `entry` is the offending one.
    fn build_fault(&self, party: PartyId, clause: String, rule: &str, mut entry: Entry) -> (FaultId, Entry) {
        if let Some(last) = entry.chart.last_mut() {
            last.offending = true;
        }
        let id = FaultId {
            implementation: self.assignment.implementation(party.index()).into(),
            party: self.environment.system.party_name(party).to_owned(),
            clause,
            rule: rule.into(),
            is_warning: entry.outcome != Outcome::Fail,
        };
        (id, Entry { name: self.describe_party(party), ..entry })
    }
}

/// Names only the kinds of the messages, so that similar runs share one reason.
fn summarise_departure(departure: &Departure) -> String {
    match [&departure.observed, &departure.expected]
        .map(|message| message.as_ref().map(|message| message.name()))
    {
        [Some(observed), Some(expected)] if observed == expected => {
            format!("it sent {observed} with other values")
        }
        [Some(observed), Some(expected)] => format!("it sent {observed} instead of {expected}"),
        [Some(observed), None] => format!("it sent an unplanned {observed}"),
        [None, expected] => format!("it did not send {}", expected.unwrap_or("the planned output")),
    }
}

fn describe_departure(departure: &Departure) -> String {
    let observed = departure.observed.iter().map(|message| format!("it sent {message}"));
    let expected = departure.expected.iter().map(|message| format!("the test needs {message}"));
    observed.chain(expected).collect::<Vec<_>>().join(", and ")
}

fn describe_target(target: &MissedTarget) -> String {
    match target {
        MissedTarget::RuleNotExercised(aim) => format!("not exercised: {}: {}", aim.party, aim.text),
        MissedTarget::StepNotObserved(step) => format!("not seen: {} {}", step.party, step.label),
        _ => "no run that meets the purpose was found".into(),
    }
}
