//! The faults of a capture, and the queue of findings that have not been polled.

use std::collections::VecDeque;
use std::time::Duration;

use iopkit_interop::monitor::{Finding, Severity};
use iopkit_ir::Guarantees;

use super::fault_set::FaultSet;
use super::result::{Fault, SessionFinding};

#[derive(Default)]
pub struct FindingLog {
    faults: FaultSet,
    /// The faults for which a provisional finding has been queued.
    provisional_faults: FaultSet,
    queue: VecDeque<SessionFinding>,
    queues_repetitions: bool,
}

impl FindingLog {
    pub fn new(queues_repetitions: bool) -> Self {
        Self { queues_repetitions, ..Self::default() }
    }

    pub fn pop_finding(&mut self) -> Option<SessionFinding> {
        self.queue.pop_front()
    }

    /// Adds `finding` to the faults or, if it is not yet decided, to its session's `deferred` set. `add_context` is
    /// called only if the result is stored or queued.
    pub fn record_finding(
        &mut self,
        party: &str,
        finding: Finding,
        mut deferred: Option<&mut FaultSet>,
        add_context: impl FnOnce(Finding) -> SessionFinding,
    ) {
        let target = deferred.as_deref_mut().unwrap_or(&mut self.faults);
        if !self.queues_repetitions && target.count_repetition(party, &finding) {
            return;
        }
        let fault = Fault::new(add_context(finding));
        match deferred {
            Some(deferred) => {
                self.queue_provisional_finding(&fault);
                deferred.insert(fault);
            }
            None => self.insert_fault(fault),
        }
    }

    /// Decides the missed deadlines of a session that has ended. None from `delayed_since` on is a FAIL.
    pub fn decide_deadlines(&mut self, deferred: FaultSet, delayed_since: Option<Duration>) {
        for mut fault in deferred.into_vec() {
            let finding = &mut fault.first.finding;
            if delayed_since.is_some_and(|since| since <= finding.time) {
                if finding.severity != Severity::Fail {
                    continue;
                }
                finding.severity = Severity::Inconclusive;
                finding.message += ", but the network delayed data or the capture lacks some";
            }
            self.insert_fault(fault);
        }
    }

    /// Traffic that was not read may explain a failure that rests on a complete history.
    pub fn into_faults(mut self, is_read_whole: bool) -> Vec<Fault> {
        for mut fault in std::mem::take(&mut self.faults).into_vec() {
            let finding = &mut fault.first.finding;
            if !is_read_whole
                && finding.severity == Severity::Fail
                && finding.needs.contains(Guarantees::HISTORY)
            {
                finding.severity = Severity::Inconclusive;
                finding.message += ", but part of the capture was not judged";
            }
            self.faults.insert(fault);
        }
        self.faults.into_sorted_vec()
    }

    fn insert_fault(&mut self, fault: Fault) {
        if self.queues_repetitions || !self.faults.contains(&fault.first.party, &fault.first.finding) {
            self.queue.push_back(fault.first.clone());
        }
        self.faults.insert(fault);
    }

    fn queue_provisional_finding(&mut self, fault: &Fault) {
        if !self.provisional_faults.contains(&fault.first.party, &fault.first.finding) {
            self.provisional_faults.insert(fault.clone());
        } else if !self.queues_repetitions {
            return;
        }
        let mut provisional = SessionFinding { is_provisional: true, ..fault.first.clone() };
        provisional.finding.severity = provisional.finding.severity.min(Severity::Inconclusive);
        self.queue.push_back(provisional);
    }
}
