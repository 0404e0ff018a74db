//! `iopkit check`: faults in the specifications themselves.

use anyhow::Result;
use iopkit_report::Report;

use super::context::Context;
use crate::cli::arguments::{LimitArgs, SystemArgs};
use crate::operations::{CheckOptions, check_specification};

/// Look for unspecified receptions, deadlocks and orphan messages in a specification
#[derive(clap::Args)]
#[command(after_help = "Examples:
  iopkit check protocol.iop
  iopkit check client.aut server.aut --link l1=l2:lossy --bound 4")]
pub struct Args {
    #[command(flatten)]
    pub system: SystemArgs,
    /// Count a message that waits on a port on which its party does not listen as a fault
    #[arg(long)]
    pub strict: bool,
    /// The most free choices in one run: stimuli, optional outputs, timeouts and link faults [default: the system's own]
    #[arg(long, value_name = "N")]
    pub scope: Option<u32>,
    #[command(flatten)]
    pub limits: LimitArgs,
}

pub fn run(args: Args, context: Context) -> Result<Report> {
    let options = CheckOptions {
        system: args.system.into(),
        strict: args.strict,
        scope: args.scope,
        limits: args.limits.into(),
        observer: context.observer,
    };
    Ok(check_specification(&options)?.into())
}
