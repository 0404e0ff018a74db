//! The result of running tests, on models or on real implementations.

use std::fmt;
use std::path::PathBuf;

use iopkit_interop::Fault;
use iopkit_live::LiveReport;
use iopkit_report::{Clause, Entry, Report, Verdict, terminal};

/// `Display` gives the text report, for use as the message of an assertion.
#[derive(Debug)]
pub struct RunResult {
    pub verdict: Verdict,
    /// The distinct verdicts of the runs.
    pub verdicts: Vec<Verdict>,
    pub failures: Vec<Failure>,
    /// The faults of a project's specification. If there are any, no test was run.
    pub specification_faults: Vec<Fault>,
    /// The directory in which a live run saved its results, captures, logs and replays.
    pub results_directory: Option<PathBuf>,
    pub(in crate::operations) report: Report,
}

/// A failed test on models, or a distinct fault of a real implementation.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Failure {
    /// The party at fault.
    pub party: String,
    /// The test's name, for a run on models.
    pub test: Option<String>,
    /// The recipe's name, for a live run.
    pub implementation: Option<String>,
    /// The stable id by which a waiver names the fault, for a live run.
    pub id: Option<String>,
    pub clause: Option<String>,
    pub message: String,
}

impl RunResult {
    pub(in crate::operations) fn new(report: Report, verdicts: Vec<Verdict>, failures: Vec<Failure>) -> Self {
        Self {
            verdict: report.verdict,
            verdicts,
            failures,
            specification_faults: Vec::new(),
            results_directory: None,
            report,
        }
    }

    /// An entry for each run and each fault, with its chart and replay command.
    pub fn entries(&self) -> &[Entry] {
        &self.report.results
    }

    /// The outcome of each clause of the specification, for a live run.
    pub fn clauses(&self) -> &[Clause] {
        &self.report.clauses
    }
}

impl fmt::Display for RunResult {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&terminal::render(&self.report, terminal::Options::default()))
    }
}

impl From<LiveReport> for RunResult {
    fn from(LiveReport { report, verdicts, failures }: LiveReport) -> Self {
        let failures = failures.into_iter().map(|failure| Failure {
            party: failure.party,
            test: None,
            implementation: Some(failure.implementation),
            id: Some(failure.id),
            clause: failure.clause,
            message: failure.message,
        });
        Self::new(report, verdicts, failures.collect())
    }
}

impl From<RunResult> for Report {
    fn from(result: RunResult) -> Self {
        result.report
    }
}
