//! Finds the TTCN-3 and model files under the given paths.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};
use iopkit_ttcn3::Source;
use rayon::prelude::*;
use walkdir::WalkDir;

use super::error::TestSourceError;
use crate::files::has_extension;
use crate::files::input::InputError;
use crate::inputs::model_files::is_model_file;

pub struct SourcePaths {
    /// Each TTCN-3 file, and whether it belongs to a library.
    pub modules: Vec<(PathBuf, bool)>,
    /// The model files of each suite, by directory. Files that were named individually have the key `None`.
    pub model_files: BTreeMap<Option<PathBuf>, Vec<PathBuf>>,
}

struct File {
    path: PathBuf,
    is_symlink: bool,
}

pub fn find_source_paths(
    roots: &[PathBuf],
    library_roots: &[PathBuf],
) -> Result<SourcePaths, TestSourceError> {
    let (mut modules, mut named_models) = (Vec::new(), Vec::new());
    let mut model_files = BTreeMap::<_, Vec<_>>::new();
    for root in roots {
        let (root_modules, mut models): (Vec<_>, Vec<_>) =
            list_files(root)?.into_iter().partition(|file| is_ttcn3_file(&file.path));
        if root_modules.is_empty() && models.is_empty() {
            return Err(TestSourceError::NoFiles { path: root.clone() });
        }
        // A DOT file beside TTCN-3 sources is taken to be a diagram.
        models.retain(|file| root_modules.is_empty() || has_extension(&file.path, "aut"));
        modules.extend(root_modules.into_iter().map(|file| (file, false)));
        named_models.extend(models.pop_if(|file| file.path == *root).map(|file| (file, ())));
        let mut models = models.into_iter().map(|file| file.path).peekable();
        while let Some(directory) = models.peek().map(|path| path.parent().map(Path::to_owned)) {
            let paths = std::iter::from_fn(|| models.next_if(|path| path.parent() == directory.as_deref()));
            model_files.entry(directory.clone()).or_default().extend(paths);
        }
    }
    for root in library_roots {
        modules.extend(
            list_files(root)?.into_iter().filter(|file| is_ttcn3_file(&file.path)).map(|file| (file, true)),
        );
    }
    if !named_models.is_empty() {
        model_files
            .insert(None, deduplicate_files(named_models).into_iter().map(|(path, ())| path).collect());
    }
    for paths in model_files.values_mut() {
        paths.sort_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
        paths.dedup();
    }
    Ok(SourcePaths { modules: deduplicate_files(modules), model_files })
}

fn is_ttcn3_file(path: &Path) -> bool {
    Source::EXTENSIONS.iter().any(|extension| has_extension(path, extension))
}

/// Skips hidden entries, symbolic links to directories, and dangling links.
fn list_files(root: &Path) -> Result<Vec<File>, InputError> {
    let is_hidden = |entry: &walkdir::DirEntry| {
        entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(root).into_iter().filter_entry(|entry| !is_hidden(entry)) {
        let entry = entry.map_err(|error| InputError::Io {
            path: error.path().unwrap_or(root).to_owned(),
            source: error.into_io_error().unwrap_or(io::ErrorKind::Other.into()),
        })?;
        let is_file = entry.file_type().is_file() || (entry.path_is_symlink() && entry.path().is_file());
        if is_file && (is_ttcn3_file(entry.path()) || is_model_file(entry.path())) {
            files.push(File { is_symlink: entry.path_is_symlink(), path: entry.into_path() });
        }
    }
    files.par_sort_unstable_by(|left, right| left.path.as_os_str().cmp(right.path.as_os_str()));
    Ok(files)
}

/// Build scripts link a library's files into each suite. Keeps the file itself, or else its first symbolic link.
fn deduplicate_files<T>(mut files: Vec<(File, T)>) -> Vec<(PathBuf, T)> {
    files.sort_by_key(|(file, _)| file.is_symlink);
    let resolve = |path: &Path| Path::new(".").join(path).canonicalize().unwrap_or_else(|_| path.to_owned());
    let (mut resolved_directories, mut seen) = (HashMap::new(), HashSet::new());
    files.retain(|(File { path, is_symlink }, _)| {
        let resolved = match path.parent().zip(path.file_name()).filter(|_| !is_symlink) {
            Some((directory, name)) => resolved_directories
                .entry(directory.to_owned())
                .or_insert_with(|| resolve(directory))
                .join(name),
            None => resolve(path),
        };
        seen.insert(resolved.into_os_string())
    });
    files.into_iter().map(|(file, value)| (file.path, value)).collect()
}
