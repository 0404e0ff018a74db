//! The flags of live runs.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use iopkit_live::{Shard, Timeouts};

use crate::operations::{ImplementationNames, LiveSettings};

#[derive(clap::Args)]
#[command(next_help_heading = "Live runs")]
pub struct LiveArgs {
    /// How many runs go on at once [default: 8 for each core]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Do only share I of N; `iopkit merge` joins the results
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Where to make a numbered directory of captures, logs and replays [default: iopkit-results in the project]
    #[arg(long, value_name = "DIR")]
    pub results: Option<PathBuf>,
    /// Report each fault with its shortest test, and look for no shorter one
    #[arg(long)]
    pub no_shrink: bool,
    /// How long a test of silence listens [default: 0.2]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub silence: Option<Duration>,
    /// Wait for no timer or deadline that is further off [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub longest_wait: Option<Duration>,
}

impl LiveArgs {
    pub fn into_settings(self, reap_orphans: bool) -> LiveSettings {
        let defaults = Timeouts::default();
        LiveSettings {
            jobs: self.jobs,
            shard: self.shard.unwrap_or_default(),
            results_root: self.results,
            skip_shrinking: self.no_shrink,
            timeouts: Timeouts {
                silence: self.silence.unwrap_or(defaults.silence),
                longest_wait: self.longest_wait.unwrap_or(defaults.longest_wait),
            },
            reap_orphans,
        }
    }
}

pub fn parse_seconds(text: &str) -> Result<Duration> {
    let seconds = text.trim_end_matches('s').parse().ok().filter(|seconds| (0.0..1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).context("write a number of seconds, such as 30 or 0.5")
}

/// Parses each `PARTY=NAME` or `PARTY=NAME,NAME`.
pub fn parse_implementation_names(arguments: &[String]) -> Result<ImplementationNames> {
    let mut names_by_party = ImplementationNames::new();
    for argument in arguments {
        let (party, names) = argument
            .split_once('=')
            .with_context(|| format!("--impl takes PARTY=NAME, and not `{argument}`"))?;
        let names = names.split(',').map(|name| name.trim().to_owned());
        names_by_party.entry(party.trim().into()).or_default().extend(names);
    }
    Ok(names_by_party)
}
