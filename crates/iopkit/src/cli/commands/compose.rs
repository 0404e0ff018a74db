//! `iopkit compose`: the synchronous product of models.

use std::path::PathBuf;

use anyhow::Result;
use iopkit_report::Report;

use super::context::Context;
use super::graph_result::report_graph_result;
use crate::cli::arguments::{ModelOutputArgs, OperandArgs};
use crate::operations::{ComposeOptions, compose_models};

/// Run models side by side as one
///
/// An event whose mirror is in another model's alphabet happens only together with it, as an internal step.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  iopkit compose main.aut helper.aut -o test.aut")]
pub struct Args {
    /// Two or more .aut or DOT files, or FILE.iop:PARTY
    #[arg(required = true, num_args = 2.., value_name = "MODEL")]
    pub components: Vec<PathBuf>,
    #[command(flatten)]
    pub output: ModelOutputArgs,
    #[command(flatten)]
    pub operands: OperandArgs,
}

pub fn run(args: Args, context: Context) -> Result<Report> {
    let options = ComposeOptions {
        components: args.components,
        output: args.output.into(),
        operands: args.operands.into(),
        observer: context.observer,
    };
    report_graph_result("compose", compose_models(&options))
}
