//! Outputs that consist of several files in one directory.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::OutputError;
use super::registry::Registration;
use super::temporary::{DirectoryGuard, TEMPORARY_PREFIX, TemporaryFile};

/// Fails unless `directory` is missing, or holds only writable regular files that are in `expected_files`.
pub fn check_directory(directory: &Path, expected_files: &[PathBuf]) -> Result<(), OutputError> {
    if directory.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
        return Ok(());
    }
    if !directory.is_dir() {
        let file = directory.ancestors().find(|path| path.symlink_metadata().is_ok()).unwrap_or(directory);
        return Err(OutputError::NotDirectory { path: directory.to_owned(), file: file.to_owned() });
    }
    let files: HashSet<&Path> = expected_files.iter().map(PathBuf::as_path).collect();
    let parents: HashSet<&Path> = files.iter().flat_map(|file| file.ancestors().skip(1)).collect();
    // A temporary directory belongs to a concurrent or killed process.
    let is_temporary = |entry: &DirEntry| {
        entry.depth() == 1 && entry.file_name().as_encoded_bytes().starts_with(TEMPORARY_PREFIX.as_bytes())
    };
    let to_output_error = |error: walkdir::Error| OutputError::from_io(directory)(error.into());
    for entry in WalkDir::new(directory).min_depth(1).into_iter().filter_entry(|entry| !is_temporary(entry)) {
        let entry = entry.map_err(to_output_error)?;
        let metadata = entry.metadata().map_err(to_output_error)?;
        let is_expected = (metadata.is_dir() && parents.contains(entry.path()))
            || (metadata.is_file() && files.contains(entry.path()));
        if !is_expected {
            return Err(OutputError::UnexpectedEntry {
                path: directory.to_owned(),
                entry: entry.into_path(),
            });
        }
        if metadata.permissions().readonly() {
            return Err(OutputError::ReadOnly { path: entry.into_path() });
        }
    }
    Ok(())
}

/// Replaces the entries `names` of `directory` with those that `populate` creates in a temporary directory.
/// Either all are replaced or none. The first of `names` is removed first and restored last, so a reader that finds
/// it also finds the entries that belong to it. `directory` keeps its inode, since it may be a mount point.
pub fn replace_entries(
    directory: &Path,
    names: &[&str],
    populate: impl FnOnce(&Path) -> io::Result<()>,
) -> Result<(), OutputError> {
    let registrations = names.iter().map(|name| Registration::new(&directory.join(name)));
    let _registrations = registrations.collect::<Result<Vec<_>, _>>()?;
    let replace = || {
        let guard = DirectoryGuard::new(directory)?;
        let temporary = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).tempdir_in(directory)?;
        populate(temporary.path())?;
        guard.check_interrupt()?;
        let backups =
            names.iter().map(|name| (directory.join(name), temporary.path().join(format!("old-{name}"))));
        let replacements = names.iter().rev().map(|name| (temporary.path().join(name), directory.join(name)));
        let renames: Vec<_> = backups.filter(|(from, _)| from.exists()).chain(replacements).collect();
        for (index, (from, to)) in renames.iter().enumerate() {
            fs::rename(from, to).inspect_err(|_| {
                renames[..index].iter().rev().for_each(|(from, to)| _ = fs::rename(to, from))
            })?;
        }
        Ok(())
    };
    replace().map_err(OutputError::from_io(directory))
}

/// Creates all of `files` under `directory`, in order, or none. An existing file must have the requested content.
/// Returns the number of files created.
pub fn create_files(directory: &Path, files: &[(&Path, &[u8])]) -> Result<usize, OutputError> {
    let mut missing_files = Vec::new();
    for &(name, content) in files {
        let path = directory.join(name);
        if path.symlink_metadata().is_err() {
            missing_files.push((Registration::new(&path)?, path, content));
        } else if !has_content(&path, content) {
            return Err(OutputError::AlreadyExists { path });
        }
    }
    let mut created_files = Vec::new();
    for (_, path, content) in &missing_files {
        let result = TemporaryFile::new(path)
            .and_then(|mut file| file.write_all(content).and_then(|()| file.persist_noclobber()));
        match result {
            Ok(guard) => created_files.push((path, guard)),
            Err(error) => {
                created_files.into_iter().rev().for_each(|(path, _guard)| _ = fs::remove_file(path));
                return Err(OutputError::from_io(path)(error));
            }
        }
    }
    Ok(missing_files.len())
}

fn has_content(path: &Path, expected: &[u8]) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() == expected.len() as u64)
        && fs::read(path).is_ok_and(|actual| actual == expected)
}
