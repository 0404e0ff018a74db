//! `iopkit export`: a generated suite as TTCN-3.

use std::path::PathBuf;

use anyhow::Result;
use iopkit_report::Report;

use super::context::Context;
use crate::operations::{ExportOptions, export_suite};

/// Write a generated suite as a TTCN-3 module
#[derive(clap::Args)]
#[command(after_help = "Example:\n  iopkit export suite -o Interop_Tests.ttcn")]
pub struct Args {
    /// A directory written by `iopkit gen`
    #[arg(value_name = "DIR")]
    pub suite: PathBuf,
    /// The file to write [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The module's name [default: the file's, if that starts with a capital, or else Generated_Tests]
    #[arg(long, value_name = "NAME")]
    pub module: Option<String>,
}

pub fn run(args: Args, context: Context) -> Result<Report> {
    let options = ExportOptions {
        suite_directory: args.suite,
        output: args.output,
        module_name: args.module,
        observer: context.observer,
    };
    Ok(export_suite(&options)?.into())
}
