//! `iopkit audit`: the tests of a suite that repeat or contradict each other.

use std::path::PathBuf;

use anyhow::Result;
use iopkit_audit::Rule;
use iopkit_report::Report;

use super::context::Context;
use crate::cli::arguments::SuiteArgs;
use crate::operations::{AuditOptions, audit_suites, check_syntax};

/// Find the tests of a suite that repeat or contradict each other
#[derive(clap::Args)]
#[command(after_help = "Examples:
  iopkit audit osmo-ttcn3-hacks/
  iopkit audit bsc/ --lib library/ --baseline known.json
  iopkit audit models/ --pairs

Rules that are on by default:
  contradiction, verdict-conflict, duplicate, unused-handler, cannot-fail, sends-nothing
Rules that are off by default:
  response-inconsistency, weak-response-inconsistency, direction, subsumed")]
pub struct Args {
    #[command(flatten)]
    pub suites: SuiteArgs,
    /// Also list the pairs of tests that are partially stimuli equivalent and not response consistent
    #[arg(long, help_heading = None)]
    pub pairs: bool,
    /// Only parse the TTCN-3 files
    #[arg(long, conflicts_with_all = ["pairs", "write_baseline"], help_heading = None)]
    pub syntax_only: bool,
    /// Turn rules on
    #[arg(long, value_name = "RULE", value_delimiter = ',', help_heading = None)]
    pub enable: Vec<Rule>,
    /// Turn rules off
    #[arg(long, value_name = "RULE", value_delimiter = ',', help_heading = None)]
    pub disable: Vec<Rule>,
    /// Report only the findings that are not in this file
    #[arg(long, value_name = "FILE", help_heading = None)]
    pub baseline: Option<PathBuf>,
    /// Save all findings as a baseline, and report none of them
    #[arg(long, value_name = "FILE", conflicts_with = "baseline", help_heading = None)]
    pub write_baseline: Option<PathBuf>,
}

pub fn run(args: Args, context: Context) -> Result<Report> {
    let options = AuditOptions {
        sources: args.suites.into(),
        list_pairs: args.pairs,
        enabled_rules: args.enable,
        disabled_rules: args.disable,
        baseline: args.baseline,
        baseline_output: args.write_baseline,
        observer: context.observer,
    };
    Ok(if args.syntax_only { check_syntax(&options)?.into() } else { audit_suites(&options)?.into() })
}
