//! `iopkit-audit.toml`: the settings that cannot be inferred from a suite, and defaults for flags.

use std::path::{Path, PathBuf};

use iopkit_audit::Rule;
use serde::Deserialize;

use super::error::TestSourceError;
use crate::files::input::read_text;

const FILE_NAME: &str = "iopkit-audit.toml";

/// In the file, paths are relative to its directory.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The file from which these settings were read.
    #[serde(skip)]
    pub file: Option<PathBuf>,
    pub lib: Vec<PathBuf>,
    pub define: Vec<String>,
    pub enable: Vec<Rule>,
    pub disable: Vec<Rule>,
    pub baseline: Option<PathBuf>,
    pub environment: Vec<String>,
    pub behaviour: Vec<String>,
    pub ignore: Vec<String>,
}

impl Settings {
    /// Returns the settings file of each of `roots`: the nearest one above it, among those in `roots` and in the
    /// current directory.
    pub fn find_files(roots: &[PathBuf]) -> Vec<Option<PathBuf>> {
        let directories = roots.iter().map(PathBuf::as_path).chain([Path::new("")]);
        let candidates: Vec<(PathBuf, PathBuf)> = directories
            .map(|directory| (directory, directory.join(FILE_NAME)))
            .filter(|(_, file)| file.is_file())
            .filter_map(|(directory, file)| Some((Path::new(".").join(directory).canonicalize().ok()?, file)))
            .collect();
        let find_file = |root: &PathBuf| {
            let root = root.canonicalize().ok()?;
            let containing = candidates.iter().filter(|(directory, _)| root.starts_with(directory));
            Some(containing.max_by_key(|(directory, _)| directory.as_os_str().len())?.1.clone())
        };
        roots.iter().map(find_file).collect()
    }

    pub fn load(file: Option<&Path>) -> Result<Self, TestSourceError> {
        let Some(path) = file else { return Ok(Self::default()) };
        let mut settings: Self = toml::from_str(&read_text(path)?).map_err(|error| {
            TestSourceError::InvalidSettings { path: path.to_owned(), source: error.into() }
        })?;
        for relative in settings.lib.iter_mut().chain(&mut settings.baseline) {
            *relative = path.parent().unwrap_or(Path::new("")).join(&relative);
        }
        Ok(Self { file: Some(path.to_owned()), ..settings })
    }
}
