//! Checks a project's specification, generates its tests, and runs them.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use iopkit_interop::suite::Test;
use iopkit_live::Waiver;
use iopkit_report::{Report, Verdict};

use super::error::LiveError;
use super::filter::TestFilter;
use super::selection::ImplementationNames;
use super::session::{LiveSettings, Session};
use crate::inputs::packs::Pack;
use crate::inputs::project::Project;
use crate::inputs::{Coverage, LoadedSystem, SystemOptions};
use crate::operations::runs::{RunResult, run_on_specifications};
use crate::operations::specification::{check_systems, generate_covering_suite};
use crate::runtime::{Observer, SearchLimits};

/// The state limit of the check before the tests, which is far below that of `iopkit check`.
const MAX_CHECKED_STATES: usize = 50_000;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TestOptions {
    /// The default is the project that contains the current directory.
    pub project_directory: Option<PathBuf>,
    /// A party that is not named gets the manifest's `default`, or else every installed implementation.
    pub implementations: ImplementationNames,
    /// Whether to ignore the manifest's `default` and `only`.
    pub ignore_defaults: bool,
    /// The systems to test. The default is the manifest's `systems`, or else all.
    pub system_names: Vec<String>,
    /// The default is the manifest's `cover`, or else [`Coverage::States`].
    pub coverage: Option<Coverage>,
    /// The names of the tests to run, or clauses that they can fail. The default is the manifest's `only`, or else all.
    pub filters: Vec<String>,
    /// Whether to run the tests without checking the specification first.
    pub skip_check: bool,
    /// If set, random walks run for this long in place of the suite.
    pub walk_duration: Option<Duration>,
    pub seed: u64,
    pub live: LiveSettings,
    pub observer: Observer,
}

impl TestOptions {
    pub fn new(project_directory: impl Into<PathBuf>) -> Self {
        Self { project_directory: Some(project_directory.into()), ..Self::default() }
    }
}

/// Tests the implementations of a project, as `iopkit test` does.
pub fn test_project(options: &TestOptions) -> Result<RunResult, LiveError> {
    let observer = &options.observer;
    let project = Project::open(options.project_directory.as_deref())?;
    let mut systems = SystemOptions::from_project(&project).load_all(observer)?;
    check_recipe_parties(&project, &systems)?;
    check_waivers(&project.manifest.waivers, &systems)?;
    let names =
        if options.system_names.is_empty() { &project.manifest.systems } else { &options.system_names };
    if !names.is_empty() {
        systems = names.iter().map(|name| systems[0].load_sibling(name)).collect::<Result<_, _>>()?;
    }
    let mut requested =
        if options.ignore_defaults { Default::default() } else { project.manifest.default.clone() };
    requested.extend(options.implementations.clone());
    let mut session = Session::new("test", &project, &systems, &requested, &options.live, observer)?;

    // The packs are checked before they are released.
    if !options.skip_check
        && !is_built_in(&systems[0])
        && let Some(result) = find_specification_faults(&systems, observer)
    {
        return Ok(result);
    }
    let is_live = session.selection.recipes().next().is_some();
    if let Some(duration) = options.walk_duration.filter(|_| is_live) {
        return session.run_random_walks(duration, options.seed);
    }
    let filters = if options.filters.is_empty() && !options.ignore_defaults {
        &project.manifest.only
    } else {
        &options.filters
    };
    let mut suites = generate_suites(options, &project, &systems)?;
    filter_suites(&mut suites, &systems, filters)?;
    session.is_whole_suite = filters.is_empty() && options.system_names.is_empty();
    if suites.iter().all(Vec::is_empty) {
        let summary = "no test was run: nothing can happen in this system";
        return Ok(build_result_without_runs(Report::new("test", Verdict::Inconclusive, summary)));
    }
    if is_live {
        return session.run_suites(&suites, None);
    }
    let mut result = run_on_specifications(&systems, &suites, options.seed, observer)?;
    result.report.notes = session.selection.describe_missing();
    Ok(result)
}

/// Fails if a recipe names a party that none of `systems` has, since that recipe would never run.
fn check_recipe_parties(project: &Project, systems: &[LoadedSystem]) -> Result<(), LiveError> {
    let is_unknown = |party: &&String| systems.iter().all(|system| system.wiring.party(party).is_none());
    for recipe in project.recipes.iter().filter(|recipe| project.declares_recipe(recipe)) {
        if let Some(party) = recipe.parties.iter().find(is_unknown) {
            return Err(LiveError::UnknownRecipeParty {
                party: party.clone(),
                location: recipe.location.clone(),
            });
        }
    }
    Ok(())
}

/// Fails if a waiver names nothing, or a clause that none of `systems` has.
fn check_waivers(waivers: &[Waiver], systems: &[LoadedSystem]) -> Result<(), LiveError> {
    for waiver in waivers {
        let implementation = waiver.implementation.clone();
        match (&waiver.fault, &waiver.clause) {
            (None, None) => return Err(LiveError::EmptyWaiver { implementation }),
            (_, Some(clause))
                if !systems.iter().any(|system| waiver.is_clause_known(&system.compile_system())) =>
            {
                return Err(LiveError::UnknownWaiverClause { implementation, clause: clause.clone() });
            }
            _ => {}
        }
    }
    Ok(())
}

fn is_built_in(system: &LoadedSystem) -> bool {
    system.declared.is_some()
        && Pack::all().any(|pack| system.sources().iter().all(|source| pack.has_file_with(&source.text)))
}

fn find_specification_faults(systems: &[LoadedSystem], observer: &Observer) -> Option<RunResult> {
    let limits = SearchLimits { max_states: Some(MAX_CHECKED_STATES), ..SearchLimits::default() };
    let checked = check_systems(
        systems.to_vec(),
        false,
        &limits.into_engine_limits(observer.start_task("checking", None)),
    );
    (checked.verdict == Verdict::Fail).then(|| {
        let specification_faults = checked.faults().cloned().collect();
        let mut report = Report::from(checked);
        report.notes.push("no test was run, since the specification has faults; --no-check goes on".into());
        RunResult { specification_faults, ..build_result_without_runs(report) }
    })
}

fn build_result_without_runs(report: Report) -> RunResult {
    let verdicts = vec![report.verdict];
    RunResult::new(report.with("verdicts", &verdicts).with("failures", [(); 0]), verdicts, Vec::new())
}

/// Returns the tests of each system.
fn generate_suites(
    options: &TestOptions,
    project: &Project,
    systems: &[LoadedSystem],
) -> Result<Vec<Vec<Test>>, LiveError> {
    let coverage = options.coverage.or(project.manifest.cover).unwrap_or(Coverage::States);
    let mut suites: Vec<Vec<Test>> = Vec::new();
    for system in systems {
        let limits =
            SearchLimits::default().into_engine_limits(options.observer.start_task("generating", None));
        let mut tests = generate_covering_suite(system, coverage, limits)?.suite.tests;
        if let Some(system_name) = system.name() {
            // Test names must be unique across systems.
            let used_names: HashSet<_> = suites.iter().flatten().map(|test| &test.name).collect();
            for test in tests.iter_mut().filter(|test| used_names.contains(&test.name)) {
                test.name = format!("{system_name}_{}", test.name);
            }
        }
        suites.push(tests);
    }
    Ok(suites)
}

/// Keeps the tests that match one of `filters`, if there are any. Fails if a filter matches no test.
fn filter_suites(
    suites: &mut [Vec<Test>],
    systems: &[LoadedSystem],
    filters: &[String],
) -> Result<(), LiveError> {
    let mut is_matched = vec![false; filters.len()];
    for (tests, system) in suites.iter_mut().zip(systems).filter(|_| !filters.is_empty()) {
        let system = system.compile_system();
        let resolved: Vec<_> = filters.iter().map(|filter| TestFilter::new(filter, &system)).collect();
        for (filter, is_matched) in resolved.iter().zip(&mut is_matched) {
            *is_matched |= tests.iter().any(|test| filter.matches(test));
        }
        tests.retain(|test| resolved.iter().any(|filter| filter.matches(test)));
    }
    match is_matched.iter().position(|is_matched| !is_matched) {
        Some(index) => Err(LiveError::UnmatchedFilter { filter: filters[index].clone() }),
        None => Ok(()),
    }
}
