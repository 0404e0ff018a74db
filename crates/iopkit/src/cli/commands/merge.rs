//! `iopkit merge`: one report from the results of several shards.

use std::path::PathBuf;

use anyhow::Result;
use iopkit_report::Report;

use super::context::Context;
use crate::operations::{MergeOptions, merge_results};

/// Join the saved results of live runs, such as shards, into one report
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  iopkit merge shard-1/results.json shard-2/results.json --html matrix.html"
)]
pub struct Args {
    /// Each results.json, or the directory that holds it
    #[arg(required = true)]
    pub results: Vec<PathBuf>,
}

pub fn run(args: Args, _: Context) -> Result<Report> {
    Ok(merge_results(&MergeOptions { paths: args.results })?.into())
}
