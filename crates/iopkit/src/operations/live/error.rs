//! The error type of live runs.

use std::fmt;
use std::path::{Path, PathBuf};

use iopkit_interop::tester::TestError;
use iopkit_live::Recipe;
use iopkit_report::counted;
use iopkit_wire::{CodecError, SettingError};

use crate::files::input::InputError;
use crate::inputs::packs::PackError;
use crate::inputs::project::MANIFEST;
use crate::inputs::saved_suite::SuiteError;
use crate::inputs::{ProjectError, SystemError};
use crate::operations::runs::RunResult;

/// Why a live run could not start or go on. A fault of an implementation is a result, and not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LiveError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Pack(#[from] PackError),
    #[error(transparent)]
    Project(#[from] ProjectError),
    #[error(transparent)]
    Suite(#[from] SuiteError),
    #[error(transparent)]
    System(#[from] SystemError),
    #[error(transparent)]
    InvalidProtocol(#[from] SettingError),
    #[error(transparent)]
    Codec(#[from] CodecError),
    #[error(transparent)]
    InvalidTest(#[from] TestError),
    #[error(transparent)]
    Runner(#[from] iopkit_live::Error),
    /// `partial_result` holds the runs that had ended, and `results_file` is where they are saved, if they could be.
    #[error("{cause}{}", describe_saved_results(.results_file.as_deref()))]
    Aborted { cause: Box<iopkit_live::Error>, results_file: Option<PathBuf>, partial_result: Box<RunResult> },
    #[error("{MANIFEST}: a waiver for {implementation} has neither `fault` nor `clause`")]
    EmptyWaiver { implementation: String },
    #[error(
        "{MANIFEST}: a waiver for {implementation} names `{clause}`, which is no clause of the specification"
    )]
    UnknownWaiverClause { implementation: String, clause: String },
    #[error("a live run with links needs an .iop file whose `protocol` block names a codec")]
    NoCodec,
    /// `location` is the recipe's, as `PATH:LINE`.
    #[error("{location}: the specification has no party `{party}`")]
    UnknownRecipeParty { party: String, location: String },
    #[error("there is no party called `{party}`; the parties are {}", .available.join(", "))]
    UnknownParty { party: String, available: Vec<String> },
    #[error("{MANIFEST} has no implementation of `{party}` called `{name}`; it has {}", .available.join(", "))]
    UnknownImplementation { party: String, name: String, available: Vec<String> },
    /// `cause` says how the probe failed, or which program was not found.
    #[error("{implementation}\ncause: {cause}")]
    NotInstalled { implementation: MissingImplementation, cause: String },
    #[error(
        "the implementations of `{system}` combine in more than {}: choose some with --impl",
        counted(*.limit, "way")
    )]
    TooManyAssignments { system: String, limit: usize },
    #[error("{isolated} must be isolated from the network, so it cannot be tested with {remote}")]
    IsolatedWithRemote { isolated: String, remote: String },
    #[error("{implementation} is not safe to run on this machine's network")]
    Isolation { implementation: String, source: Box<iopkit_live::Error> },
    #[error("no test is called `{filter}` or can fail that clause")]
    UnmatchedFilter { filter: String },
    #[error("{path} is no replay of iopkit")]
    InvalidReplay { path: PathBuf, source: serde_json::Error },
}

fn describe_saved_results(results_file: Option<&Path>) -> String {
    let describe_file =
        |file: &Path| format!("\nnote: `iopkit merge` shows the results so far, from {}", file.display());
    results_file.map(describe_file).unwrap_or_default()
}

/// An implementation that has a recipe and is not installed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MissingImplementation {
    pub name: String,
    pub parties: Vec<String>,
    pub install_command: Option<String>,
}

impl MissingImplementation {
    pub(super) fn new(recipe: &Recipe) -> Self {
        Self {
            name: recipe.name.clone(),
            parties: recipe.parties.clone(),
            install_command: recipe.install.clone(),
        }
    }
}

impl fmt::Display for MissingImplementation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({}) is not installed", self.name, self.parties.join(", "))?;
        self.install_command.iter().try_for_each(|command| write!(formatter, "; to install it: {command}"))
    }
}
