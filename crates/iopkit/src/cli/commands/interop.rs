//! `iopkit interop`: whether models of implementations work together.

use anyhow::Result;
use clap::ValueEnum;
use iopkit_interop::Criterion;
use iopkit_report::Report;

use super::context::Context;
use crate::cli::arguments::{LimitArgs, SystemArgs, parse_model_implementations};
use crate::operations::{InteropOptions, check_interoperability};

/// Decide whether models of implementations interoperate, and name the party at fault
#[derive(clap::Args)]
#[command(after_help = "Example:
  iopkit interop client.aut server.aut --link l1=l2 --impl client=a.aut --impl server=b.aut")]
pub struct Args {
    #[command(flatten)]
    pub system: SystemArgs,
    /// A model of a party's implementation. A party with none is its own specification
    #[arg(long = "impl", value_name = "PARTY=MODEL")]
    pub implementations: Vec<String>,
    #[arg(long, value_enum, default_value_t)]
    pub criterion: CriterionName,
    #[command(flatten)]
    pub limits: LimitArgs,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum CriterionName {
    /// Each party against its own specification (iopB)
    #[default]
    Bilateral,
    /// All against the composed specifications (iopG), which gives the same answer more slowly
    Global,
}

pub fn run(args: Args, context: Context) -> Result<Report> {
    let options = InteropOptions {
        system: args.system.into(),
        implementations: parse_model_implementations(&args.implementations)?,
        criterion: match args.criterion {
            CriterionName::Bilateral => Criterion::Bilateral,
            CriterionName::Global => Criterion::Global,
        },
        limits: args.limits.into(),
        observer: context.observer,
    };
    Ok(check_interoperability(&options)?.into())
}
