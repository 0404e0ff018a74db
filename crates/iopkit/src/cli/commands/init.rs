//! `iopkit init`: starts a project from a pack.

use std::path::PathBuf;

use anyhow::Result;
use iopkit_report::Report;

use super::context::Context;
use crate::operations::{InitOptions, init_project};

/// Start a project that uses a built-in pack: a specification, and recipes for known implementations
#[derive(clap::Args)]
#[command(after_help = "Example:\n  iopkit init mqtt demo && iopkit test demo")]
pub struct Args {
    /// The built-in pack: mqtt, coap or sip
    pub pack: String,
    /// The project's directory
    #[arg(value_name = "DIR", default_value = ".")]
    pub directory: PathBuf,
    /// Copy the pack's specification, recipes and adapters into the project, to edit them
    #[arg(long)]
    pub copy: bool,
}

pub fn run(args: Args, _: Context) -> Result<Report> {
    Ok(init_project(&InitOptions { pack: args.pack, directory: args.directory, copies_pack: args.copy })?
        .into())
}
