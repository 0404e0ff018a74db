//! The error types of operations on graphs.

use std::collections::BTreeSet;
use std::path::PathBuf;

use iopkit_lts::LimitReached;
use iopkit_report::{Report, Verdict, counted, svg};

use crate::files::output::OutputError;
use crate::inputs::saved_suite::SuiteError;
use crate::inputs::{ModelError, SystemError, TestSourceError};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GraphError {
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    System(#[from] SystemError),
    #[error(transparent)]
    Suite(#[from] SuiteError),
    #[error(transparent)]
    TestSource(#[from] TestSourceError),
    #[error(transparent)]
    Output(#[from] OutputError),
    /// The input is valid, but too large. The command line gives exit status 3.
    #[error(transparent)]
    Limit(#[from] LimitError),
    #[error("{operand}: no such party; the system `{system}` has {}", .available.join(", "))]
    UnknownParty { operand: PathBuf, system: String, available: Vec<String> },
    #[error("name one party, as in {operand}:PARTY; the system `{system}` has {}", .available.join(", "))]
    PartyRequired { operand: PathBuf, system: String, available: Vec<String> },
    #[error(
        "{operand}: the party waits for an input that none of its transitions gives samples for, \
         so it has no graph of its own"
    )]
    NoTransitions { operand: PathBuf },
    #[error("--project: {operand} has no port `{port}`; its ports are {available:?}")]
    UnknownPort { operand: PathBuf, port: String, available: BTreeSet<String> },
    #[error("there is no machine `{name}`; there are {}", .available.join(", "))]
    UnknownMachine { name: String, available: Vec<String> },
    #[error("name the test of {path} to draw, with --test")]
    TestRequired { path: PathBuf },
    #[error("there is nothing to draw")]
    NothingToDraw,
}

impl From<LimitReached> for GraphError {
    fn from(limit: LimitReached) -> Self {
        LimitError::Algorithm(limit).into()
    }
}

/// The limit that stopped an operation on graphs.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LimitError {
    #[error(transparent)]
    Algorithm(LimitReached),
    #[error("{operand}: {limit}")]
    Exploration { operand: PathBuf, limit: LimitReached },
    #[error(transparent)]
    Determinisation(#[from] iopkit_audit::LimitReached),
    #[error(transparent)]
    Layout(#[from] svg::TooLarge),
}

impl LimitError {
    /// Returns an inconclusive report of `command`, with a note on how to stay within the limit.
    pub fn to_report(&self, command: &str) -> Report {
        let note = match self {
            Self::Algorithm(limit) | Self::Exploration { limit, .. } => Some(format!(
                "{} raises the limit",
                if limit.is_memory { "--max-memory" } else { "--max-states" }
            )),
            Self::Layout(_) => Some(format!(
                "the limit is {}; `iopkit reduce` may make it small enough",
                counted(svg::MAX_SIZE, "transition")
            )),
            Self::Determinisation(_) => None,
        };
        Report {
            notes: Vec::from_iter(note),
            ..Report::new(command, Verdict::Inconclusive, format!("INCONCLUSIVE: {self}"))
        }
    }
}
