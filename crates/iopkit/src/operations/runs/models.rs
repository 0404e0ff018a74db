//! Runs tests on models of implementations.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use iopkit_interop::suite::Test;
use iopkit_interop::tester::TestError;
use iopkit_report::{Entry, Outcome, Report, Verdict, counted};
use serde_json::json;

use super::result::{Failure, RunResult};
use super::simulator::{RunMode, simulate_tests};
use crate::inputs::saved_suite::{SavedSuite, SuiteError};
use crate::inputs::{LoadedSystem, ModelError, ModelImplementation, ModelOptions, ModelReader, SystemError};
use crate::reporting::find_worst_verdict;
use crate::runtime::{Observer, SearchLimits};

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunOptions {
    pub suite_directory: PathBuf,
    /// A party without an implementation is simulated from its specification.
    pub implementations: Vec<ModelImplementation>,
    /// How to read the files of `implementations`.
    pub models: ModelOptions,
    /// The tests to run. The default is all.
    pub test_names: Vec<String>,
    pub mode: RunMode,
    /// `max_states` applies to each test.
    pub limits: SearchLimits,
    pub observer: Observer,
}

impl RunOptions {
    pub fn new(
        suite_directory: impl Into<PathBuf>,
        implementations: impl IntoIterator<Item = ModelImplementation>,
    ) -> Self {
        Self {
            suite_directory: suite_directory.into(),
            implementations: implementations.into_iter().collect(),
            ..Self::default()
        }
    }

    /// Returns the command line that runs the test `test_name` again.
    fn build_replay_command(&self, test_name: &str) -> Vec<String> {
        let directory = self.suite_directory.display().to_string();
        let mut command = Vec::from(["iopkit", "run", &directory, "--only", test_name].map(str::to_owned));
        for ModelImplementation { party, path } in &self.implementations {
            command.extend(["--impl".to_owned(), format!("{party}={}", path.display())]);
        }
        match self.mode {
            RunMode::AllRuns => command.push("--all-runs".to_owned()),
            RunMode::Seeded(seed) => command.extend(["--seed".to_owned(), seed.to_string()]),
        }
        command
    }
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    #[error(transparent)]
    Suite(#[from] SuiteError),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    System(#[from] SystemError),
    #[error("in the suite {directory}")]
    InvalidTest { directory: PathBuf, source: TestError },
}

/// Runs a saved suite on models of implementations, as `iopkit run` does with model files.
pub fn run_on_models(options: &RunOptions) -> Result<RunResult, RunError> {
    let RunOptions { suite_directory, mode, limits, observer, .. } = options;
    let saved = SavedSuite::load_tests(suite_directory, &options.test_names)?;
    let system = saved.load_system(suite_directory, observer)?;
    let machines = system
        .load_implementations(&options.implementations, &ModelReader::new(&options.models, observer)?)?;
    let results = simulate_tests(&system, &saved.suite.tests, &machines, *mode, *limits, observer)
        .map_err(|source| RunError::InvalidTest { directory: suite_directory.clone(), source })?;
    let (mut entries, verdicts): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    // The replay command has no flags for reading models.
    if options.models == ModelOptions::default() {
        for entry in entries.iter_mut().filter(|entry| entry.outcome != Outcome::Pass) {
            entry.replay = options.build_replay_command(&entry.name);
        }
    }
    let mut result = build_result("run", summarize_entries(&entries, *mode), entries, verdicts);
    if options.implementations.is_empty() {
        let note = "no implementation was tested: every party was played from its specification";
        result.report.notes.push(note.to_owned());
    }
    Ok(result)
}

/// Runs each of `suites` on the system with the same index, with every party simulated. That tests no
/// implementation, so the verdict is at best INCONCLUSIVE.
pub fn run_on_specifications(
    systems: &[LoadedSystem],
    suites: &[Vec<Test>],
    seed: u64,
    observer: &Observer,
) -> Result<RunResult, TestError> {
    let (mode, limits) = (RunMode::Seeded(seed), SearchLimits::default());
    let (mut entries, mut verdicts, mut summaries) = (Vec::new(), Vec::new(), Vec::new());
    for (system, tests) in systems.iter().zip(suites) {
        let start = entries.len();
        for (entry, test_verdicts) in simulate_tests(system, tests, &[], mode, limits, observer)? {
            entries.push(entry);
            verdicts.push(test_verdicts);
        }
        summaries.push(count_entries(&entries[start..], mode));
    }
    let verdict = find_worst_verdict(&entries).max(Verdict::Inconclusive);
    let summary = format!(
        "{}: {}, on the specification's own models: no real implementation was tested",
        verdict.outcome().word(),
        summaries.join("; ")
    );
    verdicts.push(BTreeSet::from([verdict]));
    let mut result = build_result("test", summary, entries, verdicts);
    (result.verdict, result.report.verdict) = (verdict, verdict);
    Ok(result)
}

fn summarize_entries(entries: &[Entry], mode: RunMode) -> String {
    format!("{}: {}", find_worst_verdict(entries).outcome().word(), count_entries(entries, mode))
}

fn count_entries(entries: &[Entry], mode: RunMode) -> String {
    let [passed, failed, inconclusive] = [Outcome::Pass, Outcome::Fail, Outcome::Inconclusive]
        .map(|outcome| entries.iter().filter(|entry| entry.outcome == outcome).count());
    let counts = match mode {
        RunMode::Seeded(_) => format!("{passed} passed, {failed} failed"),
        RunMode::AllRuns => format!("over all runs, {passed} can pass and never fail, {failed} can fail"),
    };
    format!("{}: {counts}, {inconclusive} inconclusive", counted(entries.len(), "test"))
}

/// `verdicts` holds the verdicts of each test's runs.
fn build_result(
    command: &str,
    summary: String,
    mut entries: Vec<Entry>,
    verdicts: Vec<BTreeSet<Verdict>>,
) -> RunResult {
    let (mut first_index_by_fault, mut failures) = (HashMap::new(), Vec::new());
    for (index, entry) in entries.iter_mut().enumerate().filter(|(_, entry)| entry.outcome == Outcome::Fail) {
        let first =
            *first_index_by_fault.entry((entry.message.clone(), entry.allowed.clone())).or_insert(index);
        // With `cell` set, the first entry counts as a run too, and is not only a heading for the others.
        (entry.same_as, entry.cell) = ((first != index).then_some(first), Some((None, None)));
        failures.push(Failure {
            party: entry.party.clone().unwrap_or_default(),
            test: Some(entry.name.clone()),
            implementation: None,
            id: None,
            clause: entry.clause.clone(),
            message: entry.message.clone(),
        });
    }
    let verdicts = Vec::from_iter(verdicts.into_iter().flatten().collect::<BTreeSet<_>>());
    let failure_fields =
        failures.iter().map(|failure| json!({ "party": failure.party, "test": failure.test }));
    let report = Report::new(command, find_worst_verdict(&entries), summary)
        .with("verdicts", &verdicts)
        .with("failures", failure_fields.collect::<Vec<_>>());
    RunResult::new(Report { results: entries, ..report }, verdicts, failures)
}
