//! `iopkit compare`: whether two models are related, and a shortest reason if not.

use std::path::PathBuf;

use anyhow::Result;
use iopkit_report::Report;

use super::context::Context;
use crate::cli::arguments::OperandArgs;
use crate::operations::{CompareOptions, Relation, compare_models};

/// Decide a relation between two models
#[derive(clap::Args)]
#[command(after_help = "Examples:
  iopkit compare --relation ioco implementation.aut specification.aut
  iopkit compare --relation weak-bisim learned.dot broker.aut --label-map names.txt")]
pub struct Args {
    #[arg(long, value_enum)]
    pub relation: Relation,
    /// An .aut or DOT file, or FILE.iop:PARTY. For ioco, uioco and traces, the implementation
    #[arg(value_name = "A")]
    pub left: PathBuf,
    /// Likewise. For ioco, uioco and traces, the specification
    #[arg(value_name = "B")]
    pub right: PathBuf,
    #[command(flatten)]
    pub operands: OperandArgs,
}

pub fn run(args: Args, context: Context) -> Result<Report> {
    let options = CompareOptions {
        relation: args.relation,
        left: args.left,
        right: args.right,
        operands: args.operands.into(),
        observer: context.observer,
    };
    Ok(compare_models(&options)?.into())
}
