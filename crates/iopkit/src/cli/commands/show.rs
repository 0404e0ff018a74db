//! `iopkit show`: the model of one test, as the audit sees it.

use anyhow::Result;
use iopkit_report::Report;

use super::context::Context;
use crate::cli::arguments::SuiteArgs;
use crate::operations::{ShowOptions, show_test};

/// Show the model of one test, as the audit sees it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  iopkit show MSC_Tests.TC_lu_imsi_reject msc/ --lib library/
  iopkit show TC_lu_imsi_reject . --calls --html model.html")]
pub struct Args {
    /// The test's name, with or without its module
    pub test: String,
    #[command(flatten)]
    pub suites: SuiteArgs,
    /// Show the whole chain of calls that leads to each event
    #[arg(long, help_heading = None)]
    pub calls: bool,
}

pub fn run(args: Args, context: Context) -> Result<Report> {
    let options = ShowOptions {
        sources: args.suites.into(),
        test_name: args.test,
        list_calls: args.calls,
        observer: context.observer,
    };
    Ok(show_test(&options)?.into())
}
