//! Runs a campaign on selected implementations.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use iopkit_interop::suite::Test;
use iopkit_live::{
    Archive, Campaign, CampaignOutcome, Interrupt, Job, OrphanReaper, RandomWalks, Recipe, Results, Settings,
    Shard, TestEnvironment, Timeouts, Waiver,
};

use super::environment::create_environment;
use super::error::LiveError;
use super::selection::{ImplementationNames, Selection};
use crate::inputs::LoadedSystem;
use crate::inputs::project::Project;
use crate::operations::runs::RunResult;
use crate::reporting::findings::{build_graphs, collect_clause_texts};
use crate::runtime::{Observer, Task};

const DEFAULT_RESULTS_DIRECTORY: &str = "iopkit-results";
/// A run spends most of its time waiting for its peers.
const RUNS_PER_CORE: usize = 8;

/// The settings that all live runs share.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LiveSettings {
    /// The number of concurrent runs. The default is 8 for each core.
    pub jobs: Option<NonZeroUsize>,
    pub shard: Shard,
    /// The directory in which a numbered results directory is created. The default is the project's `iopkit-results`.
    pub results_root: Option<PathBuf>,
    /// Whether to report each fault with its shortest test, without searching for a shorter one.
    pub skip_shrinking: bool,
    pub timeouts: Timeouts,
    /// Whether to adopt orphaned descendants and end them afterwards. This also ends any child process that another
    /// thread starts during the run, so set it only in a program that starts none.
    pub reap_orphans: bool,
}

pub struct Session<'a> {
    /// The report's `command`.
    command: &'static str,
    project: &'a Project,
    environments: Vec<TestEnvironment>,
    pub selection: Selection,
    /// Whether the suites are those of every system, unfiltered. Only then is an unmatched waiver reported.
    pub is_whole_suite: bool,
    settings: &'a LiveSettings,
    observer: &'a Observer,
}

impl<'a> Session<'a> {
    /// Selects and builds the `requested` implementations of the parties of `systems`.
    pub fn new(
        command: &'static str,
        project: &'a Project,
        systems: &[LoadedSystem],
        requested: &ImplementationNames,
        settings: &'a LiveSettings,
        observer: &'a Observer,
    ) -> Result<Self, LiveError> {
        let environments = systems.iter().map(|system| create_environment(system, &project.directory));
        let environments: Vec<_> = environments.collect::<Result<_, _>>()?;
        let selection = Selection::new(project, &environments, requested)?;
        selection.prepare_recipes(observer)?;
        Ok(Self { command, project, environments, selection, is_whole_suite: false, settings, observer })
    }

    /// Runs each of `suites` on the system with the same index. `suite_directory` is the saved suite that holds the
    /// specification, if that is not the project's.
    pub fn run_suites(
        &self,
        suites: &[Vec<Test>],
        suite_directory: Option<&Path>,
    ) -> Result<RunResult, LiveError> {
        let jobs: Vec<_> = std::iter::zip(&self.environments, suites)
            .flat_map(|(environment, tests)| {
                Job::all(environment, &self.selection.list_assignments(environment), tests)
            })
            .collect();
        let task = self.observer.start_task("running", Some(self.settings.shard.share(jobs.len()) as u64));
        self.run_campaign(&task, suite_directory, |campaign| campaign.run(&jobs))
    }

    pub fn run_random_walks(&self, duration: Duration, seed: u64) -> Result<RunResult, LiveError> {
        let assignments = self.environments.iter().flat_map(|environment| {
            self.selection
                .list_assignments(environment)
                .into_iter()
                .map(move |assignment| (environment, assignment))
        });
        let walks = RandomWalks { assignments: assignments.collect(), budget: duration, seed };
        self.run_campaign(&self.observer.start_task("walking", None), None, |campaign| campaign.walk(&walks))
    }

    fn count_workers(&self) -> usize {
        let count_cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        match self.selection.recipes().any(|recipe| recipe.port.is_some()) {
            // Two processes cannot listen on one fixed port.
            true => 1,
            false => self.settings.jobs.map_or_else(|| RUNS_PER_CORE * count_cores(), NonZeroUsize::get),
        }
    }

    /// Returns the project's waivers, except those for its implementations that are not selected.
    fn list_waivers(&self) -> Vec<Waiver> {
        let is_unselected = |waiver: &Waiver| {
            let is_subject = |recipe: &Recipe| {
                recipe.name == waiver.implementation
                    && waiver.party.as_ref().is_none_or(|party| recipe.parties.contains(party))
            };
            self.project.recipes.iter().any(|recipe| is_subject(recipe))
                && !self.selection.recipes().any(is_subject)
        };
        self.project.manifest.waivers.iter().filter(|waiver| !is_unselected(waiver)).cloned().collect()
    }

    fn run_campaign(
        &self,
        task: &Task,
        suite_directory: Option<&Path>,
        run: impl FnOnce(&Campaign) -> iopkit_live::Result<CampaignOutcome>,
    ) -> Result<RunResult, LiveError> {
        let settings = Settings {
            workers: self.count_workers(),
            shard: self.settings.shard,
            timeouts: self.settings.timeouts,
            waivers: self.list_waivers(),
            is_whole_suite: self.is_whole_suite,
            should_shrink: !self.settings.skip_shrinking,
            suite: suite_directory.map(Path::to_owned),
        };
        let default_root = || self.project.directory.join(DEFAULT_RESULTS_DIRECTORY);
        let archive = Archive::within(self.settings.results_root.clone().unwrap_or_else(default_root));
        let report_progress = |run_count: u64, status: &str| {
            task.complete_steps(run_count);
            task.set_status(status);
        };
        let interrupt = Interrupt::defer();
        let (_pack, _reaper) =
            (self.project.extract_pack()?, self.settings.reap_orphans.then(OrphanReaper::adopt));
        let campaign =
            Campaign { settings, archive: &archive, interrupt: &interrupt, progress: &report_progress };
        let CampaignOutcome { mut results, error } = run(&campaign)?;
        interrupt.answer();
        results.notes.extend(self.selection.describe_missing());
        if let Some(cause) = error {
            results.notes.push(format!("the campaign ended with an error: {cause}"));
            let partial_result = Box::new(self.build_result(results));
            return Err(LiveError::Aborted {
                cause: cause.into(),
                results_file: archive.saved_results(),
                partial_result,
            });
        }
        let directory = archive.ensure_directory()?;
        results.notes.push(format!("captures, logs and replays are in {}", directory.display()));
        Ok(RunResult { results_directory: Some(directory), ..self.build_result(results) })
    }

    /// Adds the coverage graphs and clause texts, which saved results do not hold.
    fn build_result(&self, mut results: Results) -> RunResult {
        let coverage = std::mem::take(&mut results.coverage);
        let mut result = RunResult::from(results.into_report(self.command));
        let report = &mut result.report;
        for environment in &self.environments {
            let coverage = coverage.get(environment.name());
            report.graphs.extend(
                coverage.into_iter().flat_map(|coverage| build_graphs(environment.system(), Some(coverage))),
            );
        }
        let systems: Vec<_> =
            self.environments.iter().map(|environment| environment.system().clone()).collect();
        report.clause_texts = collect_clause_texts(&systems, &report.clauses);
        result
    }
}
