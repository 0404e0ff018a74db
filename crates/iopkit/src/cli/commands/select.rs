//! `iopkit select`: a smaller set of tests that keeps every sequence of stimuli and every expectation.

use anyhow::Result;
use iopkit_report::Report;

use super::context::Context;
use crate::cli::arguments::SuiteArgs;
use crate::operations::{SelectOptions, select_tests};

/// List a smaller set of tests that keeps every sequence of stimuli and every expectation
#[derive(clap::Args)]
#[command(after_help = "Examples:
  iopkit select bsc/ --lib library/ > tests.txt
  iopkit select models/ --dropped")]
pub struct Args {
    #[command(flatten)]
    pub suites: SuiteArgs,
    /// List the tests that are left out instead, each with the test that covers it
    #[arg(long, help_heading = None)]
    pub dropped: bool,
}

pub fn run(args: Args, context: Context) -> Result<Report> {
    let options =
        SelectOptions { sources: args.suites.into(), list_dropped: args.dropped, observer: context.observer };
    Ok(select_tests(&options)?.into())
}
