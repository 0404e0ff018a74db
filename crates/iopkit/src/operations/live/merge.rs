//! Joins the saved results of live runs.

use std::path::PathBuf;

use iopkit_live::Results;

use crate::files::input::{InputError, read_text};
use crate::operations::runs::RunResult;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MergeOptions {
    /// Each is a `results.json`, or the directory that contains one.
    pub paths: Vec<PathBuf>,
}

impl MergeOptions {
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { paths: paths.into_iter().map(Into::into).collect() }
    }
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MergeError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error("{path} holds no results of iopkit")]
    InvalidResults { path: PathBuf, source: serde_json::Error },
    #[error("{path} repeats runs of an earlier file: give each shard once")]
    DuplicateRuns { path: PathBuf },
}

/// Joins the results of live runs, such as shards, as `iopkit merge` does.
pub fn merge_results(options: &MergeOptions) -> Result<RunResult, MergeError> {
    let paths: Vec<_> = options
        .paths
        .iter()
        .map(|path| if path.is_dir() { path.join(Results::FILE) } else { path.clone() })
        .collect();
    let read_results = |path: &PathBuf| {
        Results::from_json(&read_text(path)?)
            .map_err(|source| MergeError::InvalidResults { path: path.clone(), source })
    };
    let merged = Results::merge(paths.iter().map(read_results).collect::<Result<_, _>>()?)
        .map_err(|index| MergeError::DuplicateRuns { path: paths[index].clone() })?;
    Ok(merged.into_report("merge").into())
}
