//! `iopkit test`: checks a project's specification, generates its tests, and runs them.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use iopkit_report::Report;

use super::context::Context;
use crate::cli::arguments::{LiveArgs, parse_implementation_names, parse_seconds};
use crate::inputs::Coverage;
use crate::operations::{TestOptions, test_project};

/// Check a project's specification, generate its tests, and run them on real implementations
#[derive(clap::Args)]
#[command(after_help = "Example:\n  iopkit test demo --impl client=paho --impl broker=mosquitto,aedes")]
pub struct Args {
    /// The project's directory [default: the one that the current directory lies in]
    #[arg(value_name = "DIR")]
    pub directory: Option<PathBuf>,
    /// The implementations to use for a party; `played` is iopkit itself [default: all that are installed]
    #[arg(long = "impl", value_name = "PARTY=NAME[,NAME]")]
    pub implementations: Vec<String>,
    /// Use all tests and all installed implementations, whatever the project's defaults are
    #[arg(long)]
    pub all: bool,
    /// Test only this system of the specification
    #[arg(long = "system", value_name = "NAME")]
    pub systems: Vec<String>,
    /// What the suite covers [default: the project's `cover`, or states]
    #[arg(long, value_enum, value_name = "WHAT")]
    pub cover: Option<Coverage>,
    /// Run only the tests of this name, or that can fail this clause
    #[arg(long, value_name = "TEST_OR_CLAUSE", conflicts_with = "online")]
    pub only: Vec<String>,
    /// Go on even if the specification itself has a fault
    #[arg(long)]
    pub no_check: bool,
    /// Run random walks for this long, in place of the suite
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub online: Option<Duration>,
    /// Fixes the random choices
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    #[command(flatten)]
    pub live: LiveArgs,
}

pub fn run(args: Args, context: Context) -> Result<Report> {
    let options = TestOptions {
        project_directory: args.directory,
        implementations: parse_implementation_names(&args.implementations)?,
        ignore_defaults: args.all,
        system_names: args.systems,
        coverage: args.cover,
        filters: args.only,
        skip_check: args.no_check,
        walk_duration: args.online,
        seed: args.seed,
        live: args.live.into_settings(context.owns_process),
        observer: context.observer,
    };
    Ok(test_project(&options)?.into())
}
