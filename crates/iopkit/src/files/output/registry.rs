//! The files that this process is about to replace.
//!
//! A command discovers most inputs while it loads them: imports, settings, the files under a directory. Each opened
//! input is therefore checked against this registry, which is process-wide because worker threads open inputs too.

use std::collections::HashSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::{PoisonError, RwLock};

use super::OutputError;

static PENDING_OUTPUTS: RwLock<Vec<PendingOutput>> = RwLock::new(Vec::new());

struct PendingOutput {
    resolved_path: PathBuf,
    /// The device and inode numbers of the existing files that it replaces.
    file_ids: HashSet<(u64, u64)>,
}

/// Keeps an output in the registry until it is dropped.
pub struct Registration {
    resolved_path: PathBuf,
}

impl Registration {
    /// Fails if `path`, in any spelling, is registered already.
    pub fn new(path: &Path) -> Result<Self, OutputError> {
        Self::with_files(path, &[resolve_path(path).map_err(OutputError::from_io(path))?])
    }

    /// As [`new`](Self::new), for an output at `path` that replaces `files`.
    pub fn with_files(path: &Path, files: &[PathBuf]) -> Result<Self, OutputError> {
        let resolved_path = resolve_path(path).map_err(OutputError::from_io(path))?;
        let existing = files.iter().filter_map(|file| file.metadata().ok());
        let file_ids = existing.map(|metadata| (metadata.dev(), metadata.ino())).collect();
        let mut outputs = PENDING_OUTPUTS.write().unwrap_or_else(PoisonError::into_inner);
        if outputs.iter().any(|output| output.resolved_path == resolved_path) {
            return Err(OutputError::DuplicateOutput { path: path.to_owned() });
        }
        outputs.push(PendingOutput { resolved_path: resolved_path.clone(), file_ids });
        Ok(Self { resolved_path })
    }

    /// The absolute path, with symbolic links resolved.
    pub fn resolved_path(&self) -> &Path {
        &self.resolved_path
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let mut outputs = PENDING_OUTPUTS.write().unwrap_or_else(PoisonError::into_inner);
        outputs.retain(|output| output.resolved_path != self.resolved_path);
    }
}

/// Whether `metadata` describes a file that a registered output would replace.
pub fn is_pending_output(metadata: &Metadata) -> bool {
    let outputs = PENDING_OUTPUTS.read().unwrap_or_else(PoisonError::into_inner);
    outputs.iter().any(|output| output.file_ids.contains(&(metadata.dev(), metadata.ino())))
}

/// As [`Path::canonicalize`], but components of `path` need not exist.
pub(super) fn resolve_path(path: &Path) -> std::io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path)?.components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            _ => resolved.push(component),
        }
        if resolved.is_symlink() {
            resolved = resolved.canonicalize()?;
        }
    }
    Ok(resolved)
}
