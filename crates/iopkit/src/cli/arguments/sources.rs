//! The arguments that name test sources.

use std::path::PathBuf;

use super::models::ModelArgs;
use crate::inputs::TestSourceOptions;

#[derive(clap::Args)]
pub struct SuiteArgs {
    /// TTCN-3 or model files, or directories to search for them. The tests of one directory are one suite
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// A directory of TTCN-3 modules that serve imports, and whose own tests are left alone
    #[arg(long, value_name = "DIR")]
    pub lib: Vec<PathBuf>,
    /// Define a macro for the C preprocessor
    #[arg(long, short = 'D', value_name = "NAME[=VALUE]")]
    pub define: Vec<String>,
    /// The settings file [default: iopkit-audit.toml in a PATH or the current directory, for the tests under it]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub models: ModelArgs,
}

impl From<SuiteArgs> for TestSourceOptions {
    fn from(SuiteArgs { paths, lib, define, config, models }: SuiteArgs) -> Self {
        Self { paths, library_paths: lib, defines: define, settings_file: config, models: models.into() }
    }
}
