//! The error type of output files and directories.

use std::io;
use std::path::{Path, PathBuf};

/// Why an output was refused or could not be written. `path` is the output path as the caller gave it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OutputError {
    #[error("cannot write {path}")]
    Io { path: PathBuf, source: io::Error },
    #[error("cannot write {path}: {link} is a dangling symbolic link")]
    DanglingSymlink { path: PathBuf, link: PathBuf },
    #[error("cannot write {path}: the path names a directory")]
    IsDirectory { path: PathBuf },
    #[error("cannot write {path}: {file} is not a directory")]
    NotDirectory { path: PathBuf, file: PathBuf },
    #[error("cannot write {path}: it is a block device")]
    BlockDevice { path: PathBuf },
    #[error("cannot write {path}: it is read-only")]
    ReadOnly { path: PathBuf },
    #[error(
        "cannot write {path}: the existing file has extension .{actual}, expected .{}; \
         remove it or choose another name",
        .expected.join(" or .")
    )]
    ExtensionMismatch { path: PathBuf, actual: String, expected: &'static [&'static str] },
    #[error("cannot write {path}: it is named for two outputs")]
    DuplicateOutput { path: PathBuf },
    #[error("{path} exists already; nothing was written")]
    AlreadyExists { path: PathBuf },
    #[error("{path} holds {entry}, which is no part of a generated suite: choose another directory")]
    UnexpectedEntry { path: PathBuf, entry: PathBuf },
    #[error("cannot infer a format from {path}; end it in .aut, .dot or .mmd, or pass --to")]
    UnknownModelFormat { path: PathBuf },
}

impl OutputError {
    /// Returns an argument for `map_err` that adds `path` to an I/O error.
    pub(super) fn from_io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }
}
