//! Runs the saved test of one fault again.

use std::path::{Path, PathBuf};

use iopkit_live::Replay;

use super::error::LiveError;
use super::selection::ImplementationNames;
use super::session::{LiveSettings, Session};
use crate::files::input::read_text;
use crate::inputs::SystemOptions;
use crate::inputs::project::{MANIFEST, Project};
use crate::inputs::saved_suite::SavedSuite;
use crate::operations::runs::RunResult;
use crate::runtime::Observer;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReplayOptions {
    /// A replay file that a live run saved.
    pub path: PathBuf,
    /// A party that is not named keeps the implementation of the saved run.
    pub implementations: ImplementationNames,
    /// The default is the project that contains `path`, or else the current directory.
    pub project_directory: Option<PathBuf>,
    /// A replay is never shrunk.
    pub live: LiveSettings,
    pub observer: Observer,
}

impl ReplayOptions {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }
}

/// Runs the saved test of one fault again, as `iopkit replay` does.
pub fn replay_fault(options: &ReplayOptions) -> Result<RunResult, LiveError> {
    let ReplayOptions { path, observer, .. } = options;
    let replay = Replay::from_json(&read_text(path)?)
        .map_err(|source| LiveError::InvalidReplay { path: path.clone(), source })?;
    // The suite's path is relative to the original working directory, which is usually an ancestor of `path`.
    let suite_directory = replay.suite.map(|relative| {
        let bases = std::iter::once(Path::new("")).chain(path.ancestors().skip(1));
        bases.map(|base| base.join(&relative)).find(|directory| directory.is_dir()).unwrap_or(relative)
    });
    let saved = suite_directory.as_deref().map(SavedSuite::load).transpose()?;
    let enclosing_project = path.ancestors().skip(1).find(|directory| directory.join(MANIFEST).is_file());
    let project = match (options.project_directory.as_deref().or(enclosing_project), &saved) {
        (None, Some(saved)) => Project::find_for_suite(&saved.system.entries),
        (directory, _) => Project::open(directory),
    }?;
    let system = match saved.zip(suite_directory.as_deref()) {
        Some((saved, directory)) => saved.load_system(directory, observer)?,
        None => SystemOptions::from_project(&project).load(observer)?.load_sibling(&replay.system)?,
    };
    let mut requested: ImplementationNames =
        replay.assignment.into_iter().map(|(party, name)| (party, vec![name])).collect();
    requested.extend(options.implementations.clone());
    let settings = LiveSettings { skip_shrinking: true, ..options.live.clone() };
    let test = iopkit_live::resolve_secret_references(&system.compile_system(), replay.test);
    Session::new("replay", &project, &[system], &requested, &settings, observer)?
        .run_suites(&[vec![test]], suite_directory.as_deref())
}
