//! The arguments that name a system, and models of its implementations.

use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use super::models::ModelArgs;
use crate::inputs::{ModelImplementation, SystemOptions};

#[derive(Args)]
pub struct SystemArgs {
    /// One .iop file, a pack's name, or an .aut or DOT file for each party [default: the project's]
    #[arg(value_name = "SPEC")]
    pub specs: Vec<PathBuf>,
    /// Join two ports, each `port` or `party.port`. May end in `:lossy,duplicating,reordering` or `:udp`
    #[arg(long = "link", value_name = "P=Q")]
    pub links: Vec<String>,
    /// The most messages that a search puts in one queue [default: the system's own, or 4]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..))]
    pub bound: Option<u32>,
    /// One of the systems of an .iop file [default: the first]
    #[arg(long, value_name = "NAME")]
    pub system: Option<String>,
    #[command(flatten)]
    pub models: ModelArgs,
}

impl From<SystemArgs> for SystemOptions {
    fn from(SystemArgs { specs, links, bound, system, models }: SystemArgs) -> Self {
        Self {
            paths: specs,
            links,
            bound: bound.and_then(NonZeroU32::new),
            name: system,
            models: models.into(),
        }
    }
}

/// Parses each `PARTY=MODEL`.
pub fn parse_model_implementations(arguments: &[String]) -> Result<Vec<ModelImplementation>> {
    let parse = |argument: &String| {
        let (party, path) =
            argument.split_once('=').with_context(|| format!("--impl {argument}: expected PARTY=MODEL"))?;
        Ok(ModelImplementation::new(party, path))
    };
    arguments.iter().map(parse).collect()
}
