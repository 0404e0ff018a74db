//! `iopkit judge`: the verdict on something that has already happened.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use iopkit_report::Report;

use super::context::Context;
use crate::cli::arguments::SystemArgs;
use crate::inputs::SystemOptions;
use crate::operations::{CaptureOptions, Observed, TraceOptions, judge_capture_file, judge_trace};

/// Judge a packet capture or a recorded trace against a specification
#[derive(clap::Args)]
#[command(after_help = "Examples:
  iopkit judge --protocol mqtt --capture complaint.pcapng
  iopkit judge client.aut server.aut --link l1=l2 --trace run.txt")]
pub struct Args {
    #[command(flatten)]
    pub system: SystemArgs,
    /// A file with one event a line: an upper event, a lower send, or `delta PARTY`
    #[arg(long, value_name = "FILE", required_unless_present = "capture", conflicts_with = "capture")]
    pub trace: Option<PathBuf>,
    /// Which events the trace holds
    #[arg(long, value_enum, default_value_t)]
    pub observe: Observed,
    #[command(flatten)]
    pub capture: CaptureArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Captures")]
pub struct CaptureArgs {
    /// A pcap or pcapng file, or `-` for standard input
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    pub capture: Option<PathBuf>,
    /// What the capture is judged against: mqtt, coap, sip, or an .iop file
    #[arg(long, value_name = "PACK", requires = "capture", conflicts_with = "specs")]
    pub protocol: Option<PathBuf>,
    /// Judge only traffic on this port [default: find the protocol on any port]
    #[arg(long, value_name = "N", requires = "capture", value_delimiter = ',')]
    pub port: Vec<u16>,
    /// Declare that the capture holds all of each server's traffic from its start, and apply the rules that need this
    #[arg(long, requires = "capture")]
    pub complete: bool,
    /// The program that decodes, for a specification whose codec is "process"
    #[arg(long, value_name = "COMMAND", requires = "capture")]
    pub decoder: Option<String>,
}

pub fn run(args: Args, context: Context) -> Result<Report> {
    let (mut system, observer) = (SystemOptions::from(args.system), context.observer);
    if let Some(path) = args.trace {
        return Ok(judge_trace(&TraceOptions { system, path, observed: args.observe, observer })?.into());
    }
    let CaptureArgs { capture, protocol, port: ports, complete: is_complete, decoder: decoder_command } =
        args.capture;
    let path = capture.context("name a capture with --capture FILE")?;
    system.paths.extend(protocol);
    Ok(judge_capture_file(&CaptureOptions { system, path, ports, is_complete, decoder_command, observer })?
        .into())
}
