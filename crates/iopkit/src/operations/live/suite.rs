//! Runs a saved suite on real implementations.

use std::path::PathBuf;

use iopkit_live::SIMULATED_NAME;

use super::error::LiveError;
use super::selection::ImplementationNames;
use super::session::{LiveSettings, Session};
use crate::inputs::project::Project;
use crate::inputs::saved_suite::SavedSuite;
use crate::operations::runs::RunResult;
use crate::runtime::Observer;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LiveRunOptions {
    pub suite_directory: PathBuf,
    /// A party that is not named is simulated.
    pub implementations: ImplementationNames,
    /// The project that has the recipes. The default is the one that contains the current directory, or else the pack
    /// that the suite was generated from.
    pub project_directory: Option<PathBuf>,
    /// The tests to run. The default is all.
    pub test_names: Vec<String>,
    pub live: LiveSettings,
    pub observer: Observer,
}

impl LiveRunOptions {
    pub fn new(suite_directory: impl Into<PathBuf>, implementations: ImplementationNames) -> Self {
        Self { suite_directory: suite_directory.into(), implementations, ..Self::default() }
    }
}

/// Runs a saved suite on real implementations, as `iopkit run` does with names of recipes.
pub fn run_live(options: &LiveRunOptions) -> Result<RunResult, LiveError> {
    let LiveRunOptions { suite_directory, live, observer, .. } = options;
    let saved = SavedSuite::load_tests(suite_directory, &options.test_names)?;
    let system = saved.load_system(suite_directory, observer)?;
    let project = match &options.project_directory {
        Some(directory) => Project::open(Some(directory))?,
        None => Project::find_for_suite(&saved.system.entries)?,
    };
    let mut requested = options.implementations.clone();
    for party in &system.wiring.parties {
        requested.entry(party.name.to_string()).or_insert_with(|| vec![SIMULATED_NAME.into()]);
    }
    Session::new("run", &project, &[system], &requested, live, observer)?
        .run_suites(&[saved.suite.tests], Some(suite_directory))
}
