//! A suite as a directory: `suite.json`, and under `spec/` a copy of the specification.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Component, Path, PathBuf};

use iopkit_interop::suite::Suite;
use iopkit_report::SIGNATURE;
use iopkit_report::json::SavedFormat;
use serde::{Deserialize, Serialize};

use super::system::{LoadedSystem, SystemError};
pub use super::system::{SourceFile, SystemSource};
use crate::files::input::{InputError, read_text};
use crate::files::output::registry::Registration;
use crate::files::output::{OutputError, check_directory, replace_entries};
use crate::runtime::Observer;

const FORMAT: SavedFormat = SavedFormat { format: "iopkit-suite", version: 1 };
const INDEX: &str = "suite.json";
const SPECIFICATION: &str = "spec";

/// Why a suite could not be loaded or saved.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SuiteError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Output(#[from] OutputError),
    #[error("{path} is not a suite written by `iopkit gen`")]
    InvalidIndex { path: PathBuf, source: serde_json::Error },
    #[error("the specification file `{name}` would lie outside the suite's directory")]
    InvalidFileName { name: String },
    #[error("in the suite {directory}")]
    InvalidSystem { directory: PathBuf, source: Box<SystemError> },
    #[error("{directory} has no test `{name}`")]
    UnknownTest { directory: PathBuf, name: String },
    #[error("{directory} holds no test")]
    NoTests { directory: PathBuf },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SavedSuite {
    pub system: SystemSource,
    #[serde(flatten)]
    pub suite: Suite,
}

/// The fields of `suite.json` that list the directory's other files.
#[derive(Deserialize)]
struct IndexHeader {
    system: SystemSource,
}

#[derive(Serialize)]
struct Index<'a> {
    comment: &'a str,
    #[serde(flatten)]
    saved: &'a SavedSuite,
}

impl SavedSuite {
    pub fn load(directory: &Path) -> Result<Self, SuiteError> {
        let path = directory.join(INDEX);
        let text = read_text(&path)?;
        let (IndexHeader { mut system }, suite) = FORMAT
            .read(&text)
            .and_then(|header| Ok((header, serde_json::from_str(&text)?)))
            .map_err(|source| SuiteError::InvalidIndex { path, source })?;
        system.check_names()?;
        for file in &mut system.files {
            file.text = read_text(&file.path_in(directory))?;
        }
        Ok(Self { system, suite })
    }

    /// Loads only the tests `test_names`, or all if that is empty. Fails if no test is left.
    pub(crate) fn load_tests(directory: &Path, test_names: &[String]) -> Result<Self, SuiteError> {
        let (mut saved, directory) = (Self::load(directory)?, directory.to_owned());
        let tests = &mut saved.suite.tests;
        if let Some(name) = test_names.iter().find(|&name| tests.iter().all(|test| test.name != *name)) {
            return Err(SuiteError::UnknownTest { directory, name: name.clone() });
        }
        tests.retain(|test| test_names.is_empty() || test_names.contains(&test.name));
        if tests.is_empty() { Err(SuiteError::NoTests { directory }) } else { Ok(saved) }
    }

    /// Loads the suite's copy of the specification. `directory` is used in errors only.
    pub(crate) fn load_system(
        &self,
        directory: &Path,
        observer: &Observer,
    ) -> Result<LoadedSystem, SuiteError> {
        LoadedSystem::from_source(&self.system, observer).map_err(|error| SuiteError::InvalidSystem {
            directory: directory.to_owned(),
            source: error.into(),
        })
    }

    pub(crate) fn exists_in(directory: &Path) -> bool {
        directory.join(INDEX).is_file()
    }

    /// Writes all of the suite or none. `directory` must be missing, empty, or hold only a saved suite.
    pub fn save(&self, directory: &Path) -> Result<(), SuiteError> {
        self.system.check_names()?;
        Self::ensure_writable(directory)?;
        Ok(replace_entries(directory, &[INDEX, SPECIFICATION], |temporary| {
            fs::create_dir(temporary.join(SPECIFICATION))?;
            for file in &self.system.files {
                let path = file.path_in(temporary);
                fs::create_dir_all(path.parent().unwrap_or(temporary))?;
                fs::write(path, &file.text)?;
            }
            let mut writer = BufWriter::new(File::create_new(temporary.join(INDEX))?);
            FORMAT.write(&Index { comment: SIGNATURE, saved: self }, &mut writer)?;
            writer.flush()
        })?)
    }

    /// Fails for a `directory` that [`save`](Self::save) would refuse. Call it before generating the suite.
    pub fn ensure_writable(directory: &Path) -> Result<(), SuiteError> {
        Ok(check_directory(directory, &list_suite_files(directory)?)?)
    }

    /// Until the result is dropped, reading a file of the suite in `directory` fails with [`InputError::IsOutput`].
    pub(crate) fn register_files(directory: &Path) -> Result<Registration, SuiteError> {
        Ok(Registration::with_files(directory, &list_suite_files(directory)?)?)
    }
}

/// The paths of the suite in `directory`, or none if it has no valid index.
fn list_suite_files(directory: &Path) -> Result<Vec<PathBuf>, InputError> {
    let index = directory.join(INDEX);
    let text = if index.is_file() { read_text(&index)? } else { String::new() };
    Ok(match FORMAT.read(&text) {
        Ok(IndexHeader { system }) => {
            system.files.iter().map(|file| file.path_in(directory)).chain([index]).collect()
        }
        Err(_) => Vec::new(),
    })
}

impl SystemSource {
    fn check_names(&self) -> Result<(), SuiteError> {
        for SourceFile { name, .. } in &self.files {
            if !Path::new(name).components().all(|component| matches!(component, Component::Normal(_))) {
                return Err(SuiteError::InvalidFileName { name: name.clone() });
            }
        }
        Ok(())
    }
}

impl SourceFile {
    fn path_in(&self, suite_directory: &Path) -> PathBuf {
        suite_directory.join(SPECIFICATION).join(&self.name)
    }
}
