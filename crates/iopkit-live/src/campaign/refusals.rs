//! Finds the implementations that a campaign could not reach in any run.

use std::collections::BTreeMap;

use iopkit_report::Outcome;

use crate::error::Error;
use crate::results::RunResult;
use crate::run::Access;

#[derive(Default)]
struct AccessCounts {
    is_accepted: bool,
    unreachable_cause: Option<String>,
    closing_cause: Option<String>,
    closed_count: usize,
    /// One of the closes was no fault.
    has_legal_close: bool,
    passed_count: usize,
}

/// The counts for each party and implementation.
#[derive(Default)]
pub(super) struct RefusalDetector(BTreeMap<(String, String), AccessCounts>);

impl RefusalDetector {
    /// `access` has an element for each party of `run`.
    pub fn record_run(&mut self, run: &RunResult, access: &[Option<Access>]) {
        for (binding, access) in run.assignment.iter().zip(access) {
            let counts = self.0.entry(binding.clone()).or_default();
            match access {
                Some(Access::Accepted) => counts.is_accepted = true,
                Some(Access::Unreachable(cause)) => counts.unreachable_cause = Some(cause.clone()),
                Some(Access::Closed(cause)) => {
                    counts.closing_cause.get_or_insert_with(|| cause.clone());
                    counts.closed_count += 1;
                    counts.has_legal_close |= run.faults.is_empty();
                }
                None => counts.passed_count += usize::from(run.outcome == Outcome::Pass),
            }
        }
    }

    /// Makes the runs of each unreachable implementation inconclusive, and returns the error for the first one.
    ///
    /// A server that refuses every connection still passes the tests that expect a refusal, so its closes need only
    /// outnumber its passes. Closes that are all faults count only if `is_whole_suite`, since a few selected tests
    /// may be those that show the fault.
    pub fn discard_runs(&self, runs: &mut [RunResult], is_whole_suite: bool) -> Option<Error> {
        let mut first_error = None;
        for (binding, counts) in self.0.iter().filter(|(_, counts)| !counts.is_accepted) {
            let is_refusing =
                counts.closed_count > counts.passed_count && (is_whole_suite || counts.has_legal_close);
            let closing_cause = counts.closing_cause.as_ref().filter(|_| is_refusing);
            let Some(cause) = counts.unreachable_cause.as_ref().or(closing_cause).cloned() else { continue };
            let (party, implementation) = binding.clone();
            let error = Error::Unreachable { implementation, party, cause };
            for run in runs.iter_mut().filter(|run| run.assignment.contains(binding)) {
                (run.outcome, run.reason) = (Outcome::Inconclusive, error.to_string());
                run.detail.clear();
                run.faults.clear();
            }
            first_error.get_or_insert(error);
        }
        first_error
    }
}
