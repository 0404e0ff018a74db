//! `iopkit gen`: tests for purposes, or a suite that covers the specification.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use iopkit_interop::generate::Method;
use iopkit_report::Report;

use super::context::Context;
use crate::cli::arguments::{LimitArgs, SystemArgs};
use crate::inputs::Coverage;
use crate::operations::{GenerateOptions, generate_suite};

/// Generate tests for purposes, or a suite that covers the specification
#[derive(clap::Args)]
#[command(after_help = "Examples:
  iopkit gen client.aut server.aut --link l1=l2 --purpose 'l1?a . U2!N' -o tests
  iopkit gen mqtt --purpose 'broker.net!PUBLISH{qos: 1} avoid net!close' -o tests
  iopkit gen mqtt --cover states -o tests")]
#[command(group(clap::ArgGroup::new("goal").required(true).multiple(true).args(["purposes", "cover"])))]
pub struct Args {
    #[command(flatten)]
    pub system: SystemArgs,
    /// Events such as `a . (b | c) . not d . e avoid x`, a declared purpose's name, or a TGV or TESTOR .aut file
    #[arg(long = "purpose", value_name = "TEXT")]
    pub purposes: Vec<String>,
    /// What the suite covers. Each includes the ones before it, and the purposes that the specification declares
    #[arg(long, value_enum, value_name = "WHAT")]
    pub cover: Option<Coverage>,
    /// Also score the suite of an .iop specification on its mutants, as is always done for model files
    #[arg(long, requires = "cover")]
    pub score: bool,
    /// How to find a run for a purpose
    #[arg(long, value_enum, default_value_t)]
    pub method: MethodName,
    /// The directory to write. It may replace only an earlier suite
    #[arg(short, long, value_name = "DIR")]
    pub output: PathBuf,
    #[command(flatten)]
    pub limits: LimitArgs,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum MethodName {
    /// Search on the fly, guided by each party's own graph
    #[default]
    Bilateral,
    /// Build the composition first, as the classical method does
    Global,
}

pub fn run(args: Args, context: Context) -> Result<Report> {
    let options = GenerateOptions {
        system: args.system.into(),
        output_directory: args.output,
        purposes: args.purposes,
        coverage: args.cover,
        score_mutants: args.score,
        method: match args.method {
            MethodName::Bilateral => Method::Bilateral,
            MethodName::Global => Method::Global,
        },
        limits: args.limits.into(),
        observer: context.observer,
    };
    Ok(generate_suite(&options)?.into())
}
