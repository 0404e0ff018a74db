//! The error type of loading test sources.

use std::path::PathBuf;

use crate::files::input::InputError;
use crate::inputs::model_files::ModelError;

/// Why test sources could not be loaded, or a named test could not be found in them.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TestSourceError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error("{path}")]
    InvalidSettings { path: PathBuf, source: Box<toml::de::Error> },
    #[error("{path} holds no TTCN-3 files (.ttcn, .ttcn3, .ttcnpp) and no models (.aut, .dot)")]
    NoFiles { path: PathBuf },
    #[error("there is no test `{name}`{}{}", if .similar.is_empty() { "" } else { "; there is " }, .similar.join(", "))]
    UnknownTest { name: String, similar: Vec<String> },
    /// Each of `candidates` is `TEST in FILE`.
    #[error("`{name}` may be {}; name the module, or only one directory", .candidates.join(" or "))]
    AmbiguousTest { name: String, candidates: Vec<String> },
}
