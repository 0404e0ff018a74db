//! Writes a generated suite as TTCN-3.

use std::path::PathBuf;

use iopkit_interop::drivers::is_exportable;
use iopkit_interop::tester::TestError;
use iopkit_report::{Report, counted};
use iopkit_ttcn3::Export;

use super::ttcn3_module::build_module;
use crate::files::output::{Destination, Document, FileKind, OutputError};
use crate::inputs::saved_suite::{SavedSuite, SuiteError};
use crate::runtime::Observer;

const DEFAULT_MODULE: &str = "Generated_Tests";
const UNSUPPORTED_FEATURES: &str = "a played party or a faulty link, which only `iopkit run` provides";

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ExportOptions {
    pub suite_directory: PathBuf,
    /// The file to write. Without one, the result holds the text.
    pub output: Option<PathBuf>,
    /// The default is the stem of `output` if that is a valid module name, or else `Generated_Tests`.
    pub module_name: Option<String>,
    pub observer: Observer,
}

impl ExportOptions {
    pub fn new(suite_directory: impl Into<PathBuf>) -> Self {
        Self { suite_directory: suite_directory.into(), ..Self::default() }
    }
}

#[derive(Debug)]
#[non_exhaustive]
pub struct ExportResult {
    pub document: Document,
    pub test_count: usize,
    /// The tests that need a simulated party or a faulty link.
    pub omitted_tests: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExportError {
    #[error(transparent)]
    Suite(#[from] SuiteError),
    #[error(transparent)]
    Output(#[from] OutputError),
    #[error("`{name}` is no module name: start with a capital, and use only letters, digits and `_`")]
    InvalidModuleName { name: String },
    #[error("{directory} holds no test that does without {UNSUPPORTED_FEATURES}")]
    NoExportableTest { directory: PathBuf },
    #[error("in the suite {directory}")]
    InvalidTest { directory: PathBuf, source: TestError },
}

/// Writes a saved suite as a TTCN-3 module, as `iopkit export` does.
pub fn export_suite(options: &ExportOptions) -> Result<ExportResult, ExportError> {
    let ExportOptions { suite_directory, output, module_name, observer } = options;
    let destination = Destination::new(output.as_deref(), FileKind::Ttcn3)?;
    let stem = output
        .as_deref()
        .and_then(|file| file.file_stem()?.to_str())
        .filter(|stem| Export::is_module_name(stem));
    let module_name = module_name.as_deref().or(stem).unwrap_or(DEFAULT_MODULE);
    if !Export::is_module_name(module_name) {
        return Err(ExportError::InvalidModuleName { name: module_name.to_owned() });
    }
    let saved = SavedSuite::load(suite_directory)?;
    let tests = &saved.suite.tests;
    let omitted_tests: Vec<_> =
        tests.iter().filter(|test| !is_exportable(test)).map(|test| test.name.clone()).collect();
    if omitted_tests.len() == tests.len() {
        return Err(ExportError::NoExportableTest { directory: suite_directory.clone() });
    }
    if !omitted_tests.is_empty() {
        let omitted = counted(omitted_tests.len(), "test");
        observer.warn(&format!("left out {omitted}, for the need of {UNSUPPORTED_FEATURES}"));
    }
    let module = build_module(module_name, &saved.load_system(suite_directory, observer)?, tests)
        .map_err(|source| ExportError::InvalidTest { directory: suite_directory.clone(), source })?;
    let document = destination.write(|out| write!(out, "{module}"))?;
    Ok(ExportResult { document, test_count: module.tests.len(), omitted_tests })
}

impl From<ExportResult> for Report {
    fn from(ExportResult { document, test_count, omitted_tests }: ExportResult) -> Self {
        document.into_report("export", &counted(test_count, "test")).with("left_out", omitted_tests)
    }
}
