//! `iopkit run`: a saved suite against implementations.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use iopkit_report::Report;

use super::context::Context;
use crate::cli::arguments::{
    LimitArgs, LiveArgs, ModelArgs, parse_implementation_names, parse_model_implementations,
};
use crate::files::has_extension;
use crate::inputs::is_model_file;
use crate::operations::{LiveError, LiveRunOptions, RunMode, RunOptions, run_live, run_on_models};

/// Run a generated suite against implementations
#[derive(clap::Args)]
#[command(after_help = "Examples:
  iopkit run tests --impl client=a.aut --impl server=b.aut --seed 7
  iopkit run tests --impl server=b.aut --all-runs
  iopkit run tests --impl client=paho --impl broker=mosquitto")]
pub struct Args {
    /// A directory that `iopkit gen` wrote
    #[arg(value_name = "DIR")]
    pub suite: PathBuf,
    /// A party's implementation. A party with none is played from its specification
    #[arg(long = "impl", value_name = "PARTY=MODEL_OR_NAME")]
    pub implementations: Vec<String>,
    /// Explore every run against the models, and list the verdicts that can occur
    #[arg(long)]
    pub all_runs: bool,
    /// Decides the models' choices and delays
    #[arg(long, default_value_t = 0, conflicts_with = "all_runs")]
    pub seed: u64,
    /// Run only the tests of these names
    #[arg(long, value_name = "TEST")]
    pub only: Vec<String>,
    #[command(flatten)]
    pub models: ModelArgs,
    #[command(flatten)]
    pub limits: LimitArgs,
    #[command(flatten)]
    pub live: LiveArgs,
}

pub fn run(args: Args, context: Context) -> Result<Report> {
    if !names_recipes(&args.implementations)? {
        let options = RunOptions {
            suite_directory: args.suite,
            implementations: parse_model_implementations(&args.implementations)?,
            models: args.models.into(),
            test_names: args.only,
            mode: if args.all_runs { RunMode::AllRuns } else { RunMode::Seeded(args.seed) },
            limits: args.limits.into(),
            observer: context.observer,
        };
        return Ok(run_on_models(&options)?.into());
    }
    ensure!(!args.all_runs, "--all-runs explores models, and --impl names no model file");
    let options = LiveRunOptions {
        suite_directory: args.suite,
        implementations: parse_implementation_names(&args.implementations)?,
        project_directory: None,
        test_names: args.only,
        live: args.live.into_settings(context.owns_process),
        observer: context.observer,
    };
    match run_live(&options) {
        Err(LiveError::Project(error)) => {
            Err(error).context(format!("--impl {} names no model file", args.implementations[0]))
        }
        result => Ok(result?.into()),
    }
}

/// Whether the values of `--impl` are names of recipes, and not paths of models. Fails if they are mixed.
fn names_recipes(arguments: &[String]) -> Result<bool> {
    let values = arguments.iter().filter_map(|argument| Some(Path::new(argument.split_once('=')?.1)));
    let is_name = |value: &&Path| {
        !is_model_file(value)
            && !has_extension(value, "iop")
            && !value.is_file()
            && value.components().count() == 1
    };
    let (names, models): (Vec<_>, Vec<_>) = values.partition(is_name);
    if let (Some(name), Some(model)) = (names.first(), models.first()) {
        bail!(
            "there is no file {}, and a real implementation cannot run against the model {}",
            name.display(),
            model.display()
        );
    }
    Ok(!names.is_empty())
}
