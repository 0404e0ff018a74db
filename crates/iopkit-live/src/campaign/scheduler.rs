//! Schedules executions in parallel. Each fault is reproduced, shrunk and saved once.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use iopkit_interop::generate::random_walk;
use iopkit_interop::monitor::Coverage;
use iopkit_interop::suite::Test;
use iopkit_ir::{RuleId, Text};
use iopkit_report::Outcome;
use rustix::process::{Resource, getrlimit};

use super::refusals::RefusalDetector;
use super::shard::Shard;
use super::shrink::{self, count_choices};
use crate::error::{Error, Result};
use crate::mutex::lock;
use crate::peer::PeerPool;
use crate::process::interrupt::Interrupt;
use crate::results::Archive;
use crate::results::{Fault, FaultId, Replay, Results, RunResult, Waiver, insert_secret_references};
use crate::run::PartyAssignment;
use crate::run::TestEnvironment;
use crate::run::{AbortReason, Timeouts};
use crate::run::{RetryPolicy, TestExecution, TestExecutor};

/// The maximum number of reruns before a failure counts as not reproducible.
const MAX_RERUNS: usize = 3;
/// The maximum number of reruns of a test whose timing could not be judged.
const MAX_SLOW_RERUNS: usize = 3;
const SHRINK_TIMEOUT: Duration = Duration::from_secs(20);
/// The number of free choices in one random walk.
const WALK_LENGTH: usize = 14;
const MAX_WORKERS: u64 = 1024;
/// The file descriptors of one execution and of its share of the idle peers.
const DESCRIPTORS_PER_WORKER: u64 = 40;

/// One test with one party assignment.
pub struct Job<'a> {
    pub environment: &'a TestEnvironment,
    pub assignment: PartyAssignment,
    pub test: &'a Test,
}

/// Random walks to run instead of a suite.
pub struct RandomWalks<'a> {
    pub assignments: Vec<(&'a TestEnvironment, PartyAssignment)>,
    pub budget: Duration,
    pub seed: u64,
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// The maximum number of concurrent executions.
    pub workers: usize,
    pub shard: Shard,
    pub timeouts: Timeouts,
    pub waivers: Vec<Waiver>,
    pub should_shrink: bool,
    /// The jobs of all shards are those of the whole suite.
    pub is_whole_suite: bool,
    /// The saved suite that replays name as their specification.
    pub suite: Option<PathBuf>,
}

pub struct Campaign<'a> {
    pub settings: Settings,
    pub archive: &'a Archive,
    pub interrupt: &'a Interrupt,
    /// Called with the number of newly finished executions and a status line.
    pub progress: &'a (dyn Fn(u64, &str) + Sync),
}

/// The results of the runs that ended, and the error that stopped or invalidated the others.
#[derive(Debug)]
pub struct CampaignOutcome {
    pub results: Results,
    pub error: Option<Error>,
}

/// An execution that exhibits a fault.
struct Witness<'a> {
    execution: TestExecution<'a>,
    is_reproducible: bool,
}

#[derive(Default)]
struct CampaignState<'a> {
    runs: BTreeMap<usize, RunResult>,
    witnesses: BTreeMap<FaultId, Witness<'a>>,
    /// Each party, implementation and rule that has been exercised.
    exercised: HashSet<(Text, Text, RuleId)>,
    refusals: RefusalDetector,
    results: Results,
}

impl<'a> Job<'a> {
    /// Pairs each test with each applicable assignment, grouped by assignment. Short tests come first, since
    /// the first test to exhibit a fault is the one that is shrunk.
    pub fn all(
        environment: &'a TestEnvironment,
        assignments: &[PartyAssignment],
        tests: &'a [Test],
    ) -> Vec<Self> {
        let mut seen = HashSet::new();
        let mut tests: Vec<_> = tests.iter().collect();
        tests.sort_by_cached_key(|test| count_choices(test));
        let pairs = assignments.iter().flat_map(|assignment| {
            tests.iter().enumerate().map(move |(index, test)| (assignment, index, *test))
        });
        let jobs = pairs.filter_map(|(assignment, index, test)| {
            let assignment = assignment.for_test(environment, test)?;
            seen.insert((assignment.name(), index)).then_some(Self { environment, assignment, test })
        });
        jobs.collect()
    }
}

fn create_rule_key(
    environment: &TestEnvironment,
    assignment: &PartyAssignment,
    party: usize,
    rule: RuleId,
) -> (Text, Text, RuleId) {
    (environment.party_name(party).clone(), assignment.implementation(party).into(), rule)
}

impl Campaign<'_> {
    /// Runs `jobs`. If interrupted, returns the partial results. Fails only if no run has ended.
    pub fn run(&self, jobs: &[Job]) -> Result<CampaignOutcome> {
        self.run_jobs(jobs.len(), |job_index, _| {
            jobs.get(job_index).map(|job| (job.environment, job.assignment.clone(), job.test.clone()))
        })
    }

    /// Each walk is steered toward the rules that its implementations have not exercised yet.
    pub fn walk(&self, walks: &RandomWalks) -> Result<CampaignOutcome> {
        let start_time = Instant::now();
        self.run_jobs(0, |job_index, state| {
            let rotation_index = self.settings.shard.to_rotation_index(job_index);
            let (environment, assignment) = walks
                .assignments
                .get(rotation_index % walks.assignments.len().max(1))
                .filter(|_| start_time.elapsed() < walks.budget)?;
            let exercised = lock(state).exercised.clone();
            let is_target = |party: usize, rule| {
                assignment.0[party].is_some()
                    && !exercised.contains(&create_rule_key(environment, assignment, party, rule))
            };
            let simulated_parties: Vec<_> =
                (0..assignment.0.len()).filter(|&party| assignment.0[party].is_none()).collect();
            let seed = fastrand::Rng::with_seed(walks.seed).u64(..).wrapping_add(job_index as u64);
            let walk = random_walk(&environment.wiring, seed, WALK_LENGTH, &simulated_parties, &is_target);
            let name = format!("walk_{}_{}", walks.seed, job_index + 1);
            Some((
                *environment,
                assignment.clone(),
                Test { name, ..shrink::filter_steps(&walk, |_, _| true) },
            ))
        })
    }

    fn run_jobs<'a>(
        &self,
        planned_count: usize,
        get_job: impl Fn(usize, &Mutex<CampaignState<'a>>) -> Option<(&'a TestEnvironment, PartyAssignment, Test)>
        + Sync,
    ) -> Result<CampaignOutcome> {
        let Settings { workers, timeouts, shard, .. } = self.settings;
        let descriptor_limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let workers = workers.min((descriptor_limit / DESCRIPTORS_PER_WORKER).clamp(1, MAX_WORKERS) as usize);
        let executor = TestExecutor { pool: PeerPool::new(3 * workers), timeouts, interrupt: self.interrupt };
        let state = Mutex::new(CampaignState::default());
        let run_result = self.run_in_parallel(
            if planned_count > 0 { workers.min(planned_count) } else { workers },
            |local_index| {
                let job_index = shard.to_global_index(local_index);
                let Some((environment, assignment, test)) = get_job(job_index, &state) else {
                    return Ok(false);
                };
                self.record_execution(
                    &executor,
                    &state,
                    job_index,
                    executor.run(environment, &assignment, &test, RetryPolicy::ReuseProcesses)?,
                )
                .map(|()| true)
            },
        );
        let run_error = match run_result {
            Ok(()) => None,
            Err(error) => {
                // Start no more executions, but save the faults already found.
                self.interrupt.raise();
                if lock(&state).runs.is_empty() {
                    return Err(error);
                }
                Some(error)
            }
        };
        let (is_interrupted, is_whole_suite) = (self.interrupt.is_raised(), self.settings.is_whole_suite);
        let CampaignState { runs, mut witnesses, refusals, mut results, .. } =
            std::mem::take(&mut *lock(&state));
        let mut runs: Vec<_> = runs.into_values().collect();
        let refusal = refusals.discard_runs(&mut runs, is_whole_suite && !is_interrupted);
        let reported_faults: HashSet<_> = runs.iter().flat_map(|run| &run.faults).collect();
        witnesses.retain(|id, _| reported_faults.contains(id));
        if refusal.is_some() && runs.iter().all(|run| run.outcome == Outcome::Inconclusive) {
            results.clauses.values_mut().for_each(|is_exercised| *is_exercised = false);
        }
        let (witness_count, witnesses, shrunk_witnesses) =
            (witnesses.len(), Mutex::new(witnesses), Mutex::new(BTreeMap::new()));
        let shrink_result = self.run_in_parallel(workers.min(witness_count), |_| {
            let Some((id, witness)) = lock(&witnesses).pop_first() else { return Ok(false) };
            (self.progress)(0, &format!("shrinking {} of {}", id.clause, id.implementation));
            let shorter = self.shrink_witness(&executor, &id, &witness);
            let (witness, should_continue) = match shorter {
                Ok(shorter) => (shorter.unwrap_or(witness), Ok(true)),
                Err(error) => (witness, Err(error)),
            };
            lock(&shrunk_witnesses).insert(id, witness);
            should_continue
        });
        let mut witnesses = std::mem::take(&mut *lock(&witnesses));
        witnesses.append(&mut lock(&shrunk_witnesses));
        let mut error = run_error.or(refusal).or(shrink_result.err());
        let mut faults = Vec::new();
        for (id, witness) in witnesses {
            let mut fault = build_fault(id, &witness);
            error = error.or(self.save_fault(&mut fault, &witness.execution).err());
            faults.push(fault);
        }
        let waivers = self.settings.waivers.clone();
        let mut results =
            Results { planned_count, is_interrupted, is_whole_suite, runs, waivers, faults, ..results };
        error = error.or(self.archive.write("", "results", "json", |out| results.write(out)).err());
        // The saved results describe all shards; the returned ones describe this shard.
        results.planned_count = shard.share(planned_count);
        results.is_whole_suite &= results.planned_count == planned_count;
        Ok(CampaignOutcome { results, error })
    }

    /// Calls `work` with increasing indices on each worker, until it returns `false` or any call fails.
    fn run_in_parallel(&self, workers: usize, work: impl Fn(usize) -> Result<bool> + Sync) -> Result<()> {
        let (next, failure) = (AtomicUsize::new(0), Mutex::new(None));
        let worker = || {
            while lock(&failure).is_none() {
                match work(next.fetch_add(1, Ordering::Relaxed)) {
                    Ok(true) => {}
                    Ok(false) => break,
                    // SIGINT also terminates an external decoder, so ignore errors after an interrupt.
                    Err(_) if self.interrupt.is_raised() => break,
                    Err(error) => drop(lock(&failure).get_or_insert(error)),
                }
            }
        };
        std::thread::scope(|scope| {
            // Continue with fewer workers if a thread cannot be spawned.
            (1..workers).all(|_| std::thread::Builder::new().spawn_scoped(scope, worker).is_ok());
            worker();
        });
        lock(&failure).take().map_or(Ok(()), Err)
    }

    fn record_execution<'a>(
        &self,
        executor: &TestExecutor,
        state: &Mutex<CampaignState<'a>>,
        job_index: usize,
        mut execution: TestExecution<'a>,
    ) -> Result<()> {
        for _ in 0..MAX_SLOW_RERUNS {
            if !matches!(execution.record.abort_reason, Some(AbortReason::TooSlow { .. })) {
                break;
            }
            execution = executor.run(
                execution.environment,
                &execution.assignment,
                &execution.test,
                RetryPolicy::ReuseProcesses,
            )?;
        }
        execution.save(self.archive, &execution.assignment.name(), &execution.test.name)?;
        let mut result = execution.result();
        result.faults = self.confirm_faults(executor, state, &execution)?;
        let mut state = lock(state);
        for (party, rules) in execution.record.tester.coverage.rules.iter().enumerate() {
            let taken = RuleId::enumerate(rules)
                .filter(|(_, is_taken)| **is_taken && execution.assignment.0[party].is_some());
            state.exercised.extend(
                taken.map(|(rule, _)| {
                    create_rule_key(execution.environment, &execution.assignment, party, rule)
                }),
            );
        }
        let is_void = result.is_cut_short && result.faults.iter().any(|id| self.is_waived(id));
        let coverage = if is_void { Coverage::default() } else { execution.record.tester.coverage.clone() };
        state.results.add_coverage(execution.environment.system(), coverage);
        state.refusals.record_run(&result, &execution.record.access);
        state.runs.insert(job_index, result);
        let faults =
            state.witnesses.iter().filter(|(id, witness)| witness.is_reproducible && !id.is_warning).count();
        (self.progress)(
            1,
            &format!("{}, {}", execution.assignment.name(), iopkit_report::counted(faults, "fault")),
        );
        Ok(())
    }

    /// Reruns the test for each new fault of `execution` or of such a rerun, and records a witness for it. Returns
    /// the faults of `execution`, and the reproducible ones of the reruns.
    fn confirm_faults<'a>(
        &self,
        executor: &TestExecutor,
        state: &Mutex<CampaignState<'a>>,
        execution: &TestExecution<'a>,
    ) -> Result<Vec<FaultId>> {
        let mut candidates: Vec<_> =
            execution.faults().into_iter().map(|(id, _)| (id, execution.clone())).collect();
        let (own_count, mut faults, mut index) = (candidates.len(), Vec::new(), 0);
        while let Some((id, source)) = candidates.get(index).cloned() {
            let is_confirmed = |state: &CampaignState| {
                state.witnesses.get(&id).is_some_and(|witness| witness.is_reproducible)
            };
            let is_known = is_confirmed(&lock(state));
            let add_candidates = |rerun: &TestExecution<'a>| {
                for (other, _) in rerun.faults() {
                    if candidates.iter().all(|(candidate, _)| *candidate != other) {
                        candidates.push((other, rerun.clone()));
                    }
                }
            };
            let is_reproducible = is_known
                || self.is_waived(&id)
                || reproduce_fault(executor, execution, &execution.test, &id, add_candidates)?.is_some();
            if is_reproducible || index < own_count {
                let mut state = lock(state);
                if !is_confirmed(&state) {
                    state.witnesses.insert(id.clone(), Witness { execution: source, is_reproducible });
                }
                faults.push(id);
            }
            index += 1;
        }
        Ok(faults)
    }

    /// Returns a witness with a shrunk test, if that test reproduces the fault on new processes.
    fn shrink_witness<'a>(
        &self,
        executor: &TestExecutor,
        id: &FaultId,
        witness: &Witness<'a>,
    ) -> Result<Option<Witness<'a>>> {
        if !self.settings.should_shrink || !witness.is_reproducible || self.is_waived(id) {
            return Ok(None);
        }
        let (start_time, execution) = (Instant::now(), &witness.execution);
        let shorter = shrink::shrink(trim_test(execution), |candidate| {
            if start_time.elapsed() > SHRINK_TIMEOUT {
                return Ok(None);
            }
            let attempt = executor.run(
                execution.environment,
                &execution.assignment,
                &candidate,
                RetryPolicy::SkipWaits,
            )?;
            Ok(attempt.has_fault(id).then(|| trim_test(&attempt)))
        });
        Ok(reproduce_fault(executor, execution, &shorter?, id, |_| {})?
            .map(|execution| Witness { execution, is_reproducible: true }))
    }

    /// Saves the replay, the capture and the logs of `execution`, and adds their paths to `fault`.
    fn save_fault(&self, Fault { id, entry, .. }: &mut Fault, execution: &TestExecution) -> Result<()> {
        let replay = Replay {
            system: execution.environment.name().into(),
            suite: self.settings.suite.clone(),
            assignment: execution.assignment.list_implementations(execution.environment),
            fault: id.clone(),
            test: insert_secret_references(&execution.environment.system, execution.test.clone()),
        };
        let stem = format!("{}-{}-{:.100}", id.implementation, id.party, id.clause);
        let path = self.archive.write("faults", &stem, "json", |out| replay.write(out))?;
        entry.replay = vec!["iopkit".into(), "replay".into(), path.display().to_string()];
        entry.details.push(format!("shown with {}", execution.assignment.name()));
        let saved_paths = execution.save(
            self.archive,
            "faults",
            &path.file_stem().unwrap_or_default().to_string_lossy(),
        )?;
        entry.details.extend(saved_paths.iter().map(|path| path.display().to_string()));
        Ok(())
    }

    fn is_waived(&self, id: &FaultId) -> bool {
        self.settings.waivers.iter().any(|waiver| waiver.covers(id))
    }
}

fn build_fault(id: FaultId, Witness { execution, is_reproducible }: &Witness) -> Fault {
    let entry = execution.faults().into_iter().find(|(other, _)| *other == id).map(|(_, entry)| entry);
    let choice_count = count_choices(&execution.test);
    Fault { id, is_reproducible: *is_reproducible, choice_count, entry: entry.unwrap_or_default() }
}

/// Returns the execution's test with only the planned steps that occurred.
fn trim_test(execution: &TestExecution) -> Test {
    shrink::replace_plan(&execution.test, execution.record.tester.executed_steps.clone())
}

/// Runs `test` on new processes, up to `MAX_RERUNS` times, and returns the first execution that has the fault
/// `id`. Each execution is passed to `on_rerun`.
fn reproduce_fault<'a>(
    executor: &TestExecutor,
    execution: &TestExecution<'a>,
    test: &Test,
    id: &FaultId,
    mut on_rerun: impl FnMut(&TestExecution<'a>),
) -> Result<Option<TestExecution<'a>>> {
    for _ in 0..MAX_RERUNS {
        let rerun =
            executor.run(execution.environment, &execution.assignment, test, RetryPolicy::NewProcesses)?;
        on_rerun(&rerun);
        if rerun.has_fault(id) {
            return Ok(Some(rerun));
        }
    }
    Ok(None)
}
