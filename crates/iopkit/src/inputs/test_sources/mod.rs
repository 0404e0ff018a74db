//! Loading test suites from TTCN-3 and model files.

mod discovery;
mod error;
mod settings;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use iopkit_audit::{ModelSuite, Suite};
use iopkit_ttcn3::{Options, Program, Source, SyntaxError, syntax_errors};
use rayon::prelude::*;

use self::discovery::{SourcePaths, find_source_paths};
pub use self::error::TestSourceError;
use self::settings::Settings;
use super::model_files::{ModelError, ModelOptions, ModelReader, get_model_name};
use crate::files::input::{InputError, read_bytes};
use crate::runtime::Observer;

const MAX_SOURCE_BYTES: usize = 256 << 20;
const MODEL_FILES_PER_BATCH: usize = 64;
const MAX_SUGGESTIONS: usize = 5;

/// Where test suites are, and how to read them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TestSourceOptions {
    /// TTCN-3 or model files, or directories to search for them. The tests of one directory are one suite.
    pub paths: Vec<PathBuf>,
    /// Directories of TTCN-3 modules that resolve imports, and whose own tests are ignored.
    pub library_paths: Vec<PathBuf>,
    /// Preprocessor macros, each `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// The default is `iopkit-audit.toml` in one of `paths` or in the current directory, for the tests under it.
    pub settings_file: Option<PathBuf>,
    pub models: ModelOptions,
}

pub struct TestSources {
    pub scopes: Vec<SettingsScope>,
    observer: Observer,
}

/// The tests to which one settings file, or none, applies.
pub struct SettingsScope {
    pub settings: Settings,
    program: Program,
    /// The model files of each suite.
    model_files: Vec<Vec<PathBuf>>,
    reader: ModelReader,
    observer: Observer,
}

impl TestSourceOptions {
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { paths: paths.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    pub(crate) fn load(&self, observer: &Observer) -> Result<TestSources, TestSourceError> {
        let _task = observer.start_task("reading", None);
        let scopes = self.map_scopes(|settings, SourcePaths { modules, model_files }, is_in_scope| {
            let reader = ModelReader::new(&self.models, observer)?;
            let sources: Vec<Result<_, InputError>> = modules
                .into_par_iter()
                .map(|(path, is_library)| Ok(Source { text: read_source(&path)?, path, is_library }))
                .collect();
            let mut program =
                Program::parse(sources.into_iter().collect::<Result<_, _>>()?, &settings.define);
            program.retain_directories(is_in_scope);
            let mut model_files: Vec<_> = model_files.into_values().collect();
            for paths in &mut model_files {
                paths.retain(|path| path.parent().is_none_or(is_in_scope));
            }
            Ok(SettingsScope { settings, program, model_files, reader, observer: observer.clone() })
        })?;
        Ok(TestSources { scopes, observer: observer.clone() })
    }

    /// Parses the TTCN-3 files without keeping them. Returns their number and their errors.
    pub(crate) fn find_syntax_errors(
        &self,
        observer: &Observer,
    ) -> Result<(usize, Vec<SyntaxError>), TestSourceError> {
        let _task = observer.start_task("parsing", None);
        let mut parsed_paths = HashSet::new();
        let errors = self.map_scopes(|settings, SourcePaths { modules, .. }, is_in_scope| {
            let paths: Vec<&Path> = modules.iter().map(|(path, _)| path.as_path()).collect();
            parsed_paths.extend(paths.iter().map(|&path| path.to_owned()));
            let mut errors = syntax_errors(&paths, &settings.define, read_source)?;
            errors.retain(|error| Path::new(&error.file).parent().is_none_or(is_in_scope));
            Ok(errors)
        })?;
        Ok((parsed_paths.len(), deduplicate_errors(errors.iter().flatten())))
    }

    /// Calls `map_scope` for each distinct settings file, with settings that include `library_paths` and `defines`,
    /// and a predicate that rejects the directories of the other files.
    fn map_scopes<T>(
        &self,
        mut map_scope: impl FnMut(Settings, SourcePaths, &dyn Fn(&Path) -> bool) -> Result<T, TestSourceError>,
    ) -> Result<Vec<T>, TestSourceError> {
        let files = match self.settings_file {
            Some(_) => vec![self.settings_file.clone(); self.paths.len()],
            None => Settings::find_files(&self.paths),
        };
        let distinct_files = BTreeSet::from_iter(&files);
        let results = distinct_files.iter().map(|&file| {
            let is_in_scope = |directory: &Path| {
                let containing = self.paths.iter().zip(&files).filter(|(root, _)| {
                    directory.starts_with(root) || (root.parent() == Some(directory) && root.is_file())
                });
                distinct_files.len() == 1
                    || containing
                        .max_by_key(|(root, _)| root.components().count())
                        .is_none_or(|(_, owner)| owner == file)
            };
            let mut settings = Settings::load(file.as_deref())?;
            settings.lib.splice(..0, self.library_paths.iter().cloned());
            settings.define.extend_from_slice(&self.defines);
            let paths = find_source_paths(&self.paths, &settings.lib)?;
            map_scope(settings, paths, &is_in_scope)
        });
        results.collect()
    }
}

/// Several scopes may parse the same library.
fn deduplicate_errors<'a>(errors: impl Iterator<Item = &'a SyntaxError>) -> Vec<SyntaxError> {
    let mut seen = HashSet::new();
    errors.filter(|error| seen.insert((&error.file, error.line, &error.message))).cloned().collect()
}

impl SettingsScope {
    /// Models the tests whose names pass `filter`, and calls `map_suite` on each suite.
    pub fn map_suites<T: Send>(
        &self,
        filter: impl Fn(&str) -> bool + Sync,
        map_suite: impl Fn(Suite) -> T + Sync,
    ) -> Result<Vec<T>, TestSourceError> {
        let task = self.observer.start_task("modelling tests", None);
        let filter_and_report = |name: &str| filter(name).then(|| task.set_status(name)).is_some();
        let Settings { environment, behaviour, ignore, .. } = self.settings.clone();
        let mut results = self.program.map_suites(
            &Options { environment, behaviour, ignore },
            filter_and_report,
            &map_suite,
        );
        for paths in &self.model_files {
            let load_batch = |batch: &[PathBuf]| -> Result<_, ModelError> {
                task.set_status(&batch[0].to_string_lossy());
                let mut models = ModelSuite::default();
                for (name, path) in batch.iter().map(|path| (get_model_name(path), path)) {
                    if filter(&name) {
                        models.add(&name, &self.reader.load_file(path)?);
                    }
                }
                Ok(models)
            };
            let batches: Vec<_> = paths.par_chunks(MODEL_FILES_PER_BATCH).map(load_batch).collect();
            results
                .push(map_suite(ModelSuite::joined(batches.into_iter().collect::<Result<_, _>>()?).finish()));
        }
        Ok(results)
    }
}

impl TestSources {
    /// Applies [`SettingsScope::map_suites`] to each scope.
    pub fn map_suites<T: Send>(
        &self,
        filter: impl Fn(&str) -> bool + Sync,
        map_suite: impl Fn(Suite) -> T + Sync,
    ) -> Result<Vec<T>, TestSourceError> {
        let mut results = Vec::new();
        for scope in &self.scopes {
            results.extend(scope.map_suites(&filter, &map_suite)?);
        }
        Ok(results)
    }

    pub fn list_syntax_errors(&self) -> Vec<SyntaxError> {
        deduplicate_errors(self.scopes.iter().flat_map(|scope| scope.program.syntax_errors()))
    }

    pub fn warn_of_syntax_errors(&self) {
        self.list_syntax_errors().iter().for_each(|error| self.observer.warn(&error.to_string()));
    }

    /// Returns a suite that holds only the test `name`, which may omit its module.
    pub fn find_test(&self, name: &str) -> Result<Suite, TestSourceError> {
        self.warn_of_syntax_errors();
        let similar = Mutex::new(Vec::new());
        let is_requested = |test: &str| {
            if test.to_lowercase().contains(&name.to_lowercase()) {
                similar.lock().unwrap_or_else(PoisonError::into_inner).push(test.to_owned());
            }
            test == name || test.split_once('.').is_some_and(|(_, unqualified)| unqualified == name)
        };
        let mut suites = self.map_suites(is_requested, |suite| suite)?;
        suites.retain(|suite| !suite.tests.is_empty());
        let tests = suites.iter().flat_map(|suite| &suite.tests);
        let candidates: Vec<String> = tests.map(|test| format!("{} in {}", test.name, test.file)).collect();
        match candidates.len() {
            1 => Ok(suites.remove(0)),
            0 => {
                let mut similar = similar.into_inner().unwrap_or_default();
                similar.sort();
                similar.truncate(MAX_SUGGESTIONS);
                Err(TestSourceError::UnknownTest { name: name.to_owned(), similar })
            }
            _ => Err(TestSourceError::AmbiguousTest { name: name.to_owned(), candidates }),
        }
    }
}

/// Reads a TTCN-3 file. Invalid UTF-8 is replaced, since comments are often in Latin-1.
pub fn read_source(path: &Path) -> Result<String, InputError> {
    let text = String::from_utf8_lossy_owned(read_bytes(path, MAX_SOURCE_BYTES)?);
    Ok(if text.contains('\n') { text } else { text.replace('\r', "\n") })
}
