//! Runs tests with the engine's [`Simulator`], and converts its outcomes to report entries.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::Arc;

use iopkit_interop::Limits;
use iopkit_interop::drivers::{AllRuns, Run, Simulator};
use iopkit_interop::suite::Test;
use iopkit_interop::tester::{TestError, TestOutcome};
use iopkit_ir::{Machine, System};
use iopkit_report::{Entry, Outcome, Verdict};
use rayon::prelude::*;

use crate::inputs::LoadedSystem;
use crate::reporting::findings;
use crate::reporting::runs::build_chart;
use crate::reporting::searches::describe_limits;
use crate::reporting::secrets::{redact_entry, redact_excerpts};
use crate::runtime::{Observer, SearchLimits};

/// At least this many tests share one simulator and its cache of steps, whatever the number of threads.
const MIN_TESTS_PER_SIMULATOR: usize = 32;
/// Filling a simulator's cache can take as long as reading the models.
const MAX_SIMULATORS: usize = 32;
/// A state of [`RunMode::AllRuns`] includes the tester's belief state, so it is far larger than one of `check`.
const DEFAULT_STATES_PER_TEST: usize = 2_000_000;

/// Which runs of each test are made on models.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunMode {
    /// One run, in which this seed decides the models' choices and delays.
    Seeded(u64),
    /// Every run.
    AllRuns,
}

impl Default for RunMode {
    fn default() -> Self {
        Self::Seeded(0)
    }
}

/// Returns each test's entry and the verdicts of its runs. `implementations` is indexed by party, and a party without
/// one is simulated from its specification.
pub fn simulate_tests(
    system: &LoadedSystem,
    tests: &[Test],
    implementations: &[Option<Arc<dyn Machine>>],
    mode: RunMode,
    limits: SearchLimits,
    observer: &Observer,
) -> Result<Vec<(Entry, BTreeSet<Verdict>)>, TestError> {
    let task = observer.start_task("running", Some(tests.len() as u64));
    let limits = Limits {
        states: limits.max_states.unwrap_or(DEFAULT_STATES_PER_TEST),
        memory: limits.create_memory_budget(),
        progress: None,
    };
    let compiled = system.compile_system();
    let run_batch = |tests: &[Test]| {
        let simulator = Simulator::new(&compiled, &system.wiring, implementations);
        let results = tests.iter().map(|test| run_test(&simulator, (system, &compiled), test, mode, &limits));
        results.inspect(|_| task.complete_steps(1)).collect::<Vec<_>>()
    };
    let batch_size = MIN_TESTS_PER_SIMULATOR.max(tests.len().div_ceil(MAX_SIMULATORS));
    tests.par_chunks(batch_size).map(run_batch).collect::<Vec<_>>().into_iter().flatten().collect()
}

fn run_test(
    simulator: &Simulator,
    (system, compiled): (&LoadedSystem, &System),
    test: &Test,
    mode: RunMode,
    limits: &Limits,
) -> Result<(Entry, BTreeSet<Verdict>), TestError> {
    let AllRuns { runs, extent, is_decided } = match mode {
        RunMode::Seeded(seed) => AllRuns {
            runs: vec![simulator.run(test, seed, limits.memory)?],
            extent: Default::default(),
            is_decided: true,
        },
        RunMode::AllRuns => simulator.all_runs(test, limits)?,
    };
    let mut verdicts: BTreeSet<Verdict> = runs.iter().map(get_verdict).collect();
    verdicts.extend(extent.hit_limit.then_some(Verdict::Inconclusive));
    let entry = if is_decided {
        let decisive_run = [Verdict::Fail, Verdict::Pass, Verdict::Inconclusive]
            .iter()
            .find_map(|verdict| runs.iter().find(|run| get_verdict(run) == *verdict));
        decisive_run.map(|run| build_entry(system, compiled, run)).unwrap_or_default()
    } else {
        let entry = build_inconclusive_entry("No run that was explored fails, but there are more.");
        Entry { details: describe_limits(&extent, &system.wiring), ..entry }
    };
    Ok((Entry { name: test.name.clone(), ..entry }, verdicts))
}

fn get_verdict(run: &Run) -> Verdict {
    match &run.outcome {
        TestOutcome::Pass => Verdict::Pass,
        outcome if outcome.is_fail() => Verdict::Fail,
        _ => Verdict::Inconclusive,
    }
}

fn build_inconclusive_entry(message: &str) -> Entry {
    Entry { outcome: Outcome::Inconclusive, message: message.to_owned(), ..Entry::default() }
}

fn build_entry(system: &LoadedSystem, compiled: &System, Run { outcome, steps }: &Run) -> Entry {
    let entry = match outcome {
        TestOutcome::Pass => return Entry { message: "The purpose was met.".to_owned(), ..Entry::default() },
        TestOutcome::Unexplained(finding) => {
            findings::build_entry(finding, compiled.party_name(finding.party), system.sources())
        }
        TestOutcome::StepLimit => build_inconclusive_entry(
            "Every event was legal, but the run reached its step limit before it met the purpose.",
        ),
        TestOutcome::OutOfMemory => build_inconclusive_entry(
            "The run reached the memory limit before it had a verdict; raise --max-memory.",
        ),
        TestOutcome::Blocked => {
            build_inconclusive_entry("Every event was legal, but the bound blocks every remaining send.")
        }
        _ => build_inconclusive_entry("There was no failure, but the purpose is unreachable."),
    };
    let mut entry = Entry {
        chart: build_chart(&system.wiring, steps, matches!(outcome, TestOutcome::Unexplained(_))),
        ..entry
    };
    redact_entry(
        &mut entry,
        compiled,
        steps.iter().filter_map(|step| step.label.message()).map(Deref::deref),
    );
    redact_excerpts(&mut entry, compiled);
    entry
}
