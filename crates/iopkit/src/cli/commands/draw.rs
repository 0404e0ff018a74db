//! `iopkit draw`: specifications, models and tests as SVG.

use std::path::PathBuf;

use anyhow::Result;
use iopkit_report::Report;

use super::context::Context;
use super::graph_result::report_graph_result;
use crate::cli::arguments::OperandArgs;
use crate::operations::{DrawOptions, draw_graphs};

/// Draw a specification, a model or a test as SVG
#[derive(clap::Args)]
#[command(after_help = "Examples:
  iopkit draw mqtt.iop:broker -o broker.svg
  iopkit draw learned.dot -o learned.svg
  iopkit draw suite --test publish_1 -o test.svg
  iopkit draw ttcn3/ --test MSC_Tests.TC_lu_imsi_reject -o model.svg")]
pub struct Args {
    /// FILE.iop[:PARTY], a pack, .aut or DOT files, a generated suite's directory, or TTCN-3 sources
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The file to write [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The test to draw, of a generated suite or of TTCN-3 sources
    #[arg(long, value_name = "NAME")]
    pub test: Option<String>,
    /// A directory of TTCN-3 modules that serve imports
    #[arg(long, value_name = "DIR", requires = "test")]
    pub lib: Vec<PathBuf>,
    /// Draw only this machine of a specification
    #[arg(long, value_name = "NAME")]
    pub machine: Option<String>,
    /// Draw a party's states with their data, in place of its machines as written
    #[arg(long, conflicts_with = "machine")]
    pub explore: bool,
    #[command(flatten)]
    pub operands: OperandArgs,
}

pub fn run(args: Args, context: Context) -> Result<Report> {
    let options = DrawOptions {
        paths: args.paths,
        output: args.output,
        test_name: args.test,
        library_paths: args.lib,
        machine_name: args.machine,
        explore: args.explore,
        operands: args.operands.into(),
        observer: context.observer,
    };
    report_graph_result("draw", draw_graphs(&options))
}
