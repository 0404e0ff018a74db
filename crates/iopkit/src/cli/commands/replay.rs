//! `iopkit replay`: runs the saved test of one fault again.

use std::path::PathBuf;

use anyhow::Result;
use iopkit_report::Report;

use super::context::Context;
use crate::cli::arguments::{LiveArgs, parse_implementation_names};
use crate::operations::{ReplayOptions, replay_fault};

/// Run the saved test of one fault again
#[derive(clap::Args)]
#[command(after_help = "Example:\n  iopkit replay iopkit-results/001/faults/aedes-broker-MQTT-3.3.1-1.json")]
pub struct Args {
    /// A replay that a live run has saved
    pub file: PathBuf,
    /// Try another implementation in a party's place
    #[arg(long = "impl", value_name = "PARTY=NAME[,NAME]")]
    pub implementations: Vec<String>,
    /// The project's directory [default: the one that the file, or else the current directory, lies in]
    #[arg(long, value_name = "DIR")]
    pub project: Option<PathBuf>,
    #[command(flatten)]
    pub live: LiveArgs,
}

pub fn run(args: Args, context: Context) -> Result<Report> {
    let options = ReplayOptions {
        path: args.file,
        implementations: parse_implementation_names(&args.implementations)?,
        project_directory: args.project,
        live: args.live.into_settings(context.owns_process),
        observer: context.observer,
    };
    Ok(replay_fault(&options)?.into())
}
