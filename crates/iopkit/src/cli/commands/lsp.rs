//! `iopkit lsp`: a language server for `.iop` files.

use std::io::{self, BufWriter};

use anyhow::Result;
use iopkit_report::{Report, Verdict};

use super::context::Context;
use crate::cli::lsp;

/// Serve an editor over standard input and output, with the Language Server Protocol
#[derive(clap::Args)]
#[command(after_help = "Example:\n  iopkit lsp    (as the editor's server command for .iop files)")]
pub struct Args {
    /// Accepted because many editors pass it; there is no other transport
    #[arg(long)]
    stdio: bool,
}

pub fn run(_: Args, _: Context) -> Result<Report> {
    lsp::serve(io::stdin(), BufWriter::new(io::stdout()))?;
    Ok(Report {
        document: Some(String::new()),
        ..Report::new("lsp", Verdict::Pass, "the editor disconnected")
    })
}
