//! `iopkit convert`: a model in another format.

use std::path::PathBuf;

use anyhow::Result;
use iopkit_report::Report;

use super::context::Context;
use super::graph_result::report_graph_result;
use crate::cli::arguments::{ModelOutputArgs, OperandArgs};
use crate::operations::{ConvertOptions, convert_model};

/// Write a model as .aut, DOT or Mermaid
#[derive(clap::Args)]
#[command(after_help = "Examples:
  iopkit convert learned.dot -o broker.aut
  iopkit convert cadp.aut --io cadp.io --to mermaid")]
pub struct Args {
    /// An .aut or DOT file, or FILE.iop:PARTY
    pub model: PathBuf,
    #[command(flatten)]
    pub output: ModelOutputArgs,
    #[command(flatten)]
    pub operands: OperandArgs,
}

pub fn run(args: Args, context: Context) -> Result<Report> {
    let options = ConvertOptions {
        model: args.model,
        output: args.output.into(),
        operands: args.operands.into(),
        observer: context.observer,
    };
    report_graph_result("convert", convert_model(&options))
}
