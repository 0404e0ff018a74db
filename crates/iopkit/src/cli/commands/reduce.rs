//! `iopkit reduce`: the smallest model with the same behaviour.

use std::path::PathBuf;

use anyhow::Result;
use iopkit_report::Report;

use super::context::Context;
use super::graph_result::report_graph_result;
use crate::cli::arguments::{ModelOutputArgs, OperandArgs};
use crate::operations::{Equivalence, ReduceOptions, reduce_model};

/// Minimise, project or determinise a model
#[derive(clap::Args)]
#[command(after_help = "Examples:
  iopkit reduce big.aut -o small.aut
  iopkit reduce system.aut --project U1,U2 --relation traces --quiescence -o seen.aut")]
pub struct Args {
    /// An .aut or DOT file, or FILE.iop:PARTY
    pub model: PathBuf,
    /// What the result must keep
    #[arg(long, value_enum, default_value_t = Equivalence::BranchingBisim)]
    pub relation: Equivalence,
    /// Keep the events of these ports only; the rest become internal steps
    #[arg(long, value_name = "PORT", value_delimiter = ',')]
    pub project: Vec<String>,
    /// First add a `delta` loop to each quiescent state
    #[arg(long)]
    pub quiescence: bool,
    /// Drop cycles of internal steps, although they count as quiescence
    #[arg(long)]
    pub ignore_divergence: bool,
    #[command(flatten)]
    pub output: ModelOutputArgs,
    #[command(flatten)]
    pub operands: OperandArgs,
}

pub fn run(args: Args, context: Context) -> Result<Report> {
    let options = ReduceOptions {
        model: args.model,
        equivalence: args.relation,
        visible_ports: args.project,
        add_quiescence: args.quiescence,
        ignore_divergence: args.ignore_divergence,
        output: args.output.into(),
        operands: args.operands.into(),
        observer: context.observer,
    };
    report_graph_result("reduce", reduce_model(&options))
}
