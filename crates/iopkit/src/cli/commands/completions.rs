//! `iopkit completions`: a completion script for a shell.

use anyhow::Result;
use clap_complete::Shell;
use iopkit_report::{Report, Verdict};

use super::context::Context;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  iopkit completions bash > ~/.local/share/bash-completion/completions/iopkit"
)]
pub struct Args {
    pub shell: Shell,
}

pub fn run(args: Args, context: Context) -> Result<Report> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut (context.describe_cli)(), "iopkit", &mut script);
    let report = Report::new("completions", Verdict::Pass, format!("completions for {}", args.shell));
    Ok(Report { document: Some(String::from_utf8(script)?), ..report })
}
