//! The directory that stores a campaign's captures, logs, replays and results.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::saved::Results;
use crate::error::{IoContext, Result};
use crate::mutex::lock;

/// File systems limit a file name to 255 bytes.
const MAX_STEM_BYTES: usize = 170;
const MAX_EXTENSION_BYTES: usize = 70;

/// A new numbered directory, so that no file is overwritten. It is created on first use.
#[derive(Debug)]
pub struct Archive {
    parent: PathBuf,
    directory: Mutex<Option<PathBuf>>,
}

impl Archive {
    pub fn within(parent: PathBuf) -> Self {
        Self { parent, directory: Mutex::default() }
    }

    pub fn ensure_directory(&self) -> Result<PathBuf> {
        let mut directory = lock(&self.directory);
        let created = directory.take().map_or_else(|| Self::create_next_directory(&self.parent), Ok)?;
        Ok(directory.insert(created).clone())
    }

    /// The path of the results file, if a campaign has saved it.
    pub fn saved_results(&self) -> Option<PathBuf> {
        lock(&self.directory)
            .as_ref()
            .map(|directory| directory.join(Results::FILE))
            .filter(|file| file.exists())
    }

    fn create_next_directory(parent: &Path) -> Result<PathBuf> {
        let action = format!("create a directory in {}", parent.display());
        if !parent.exists() {
            std::fs::create_dir_all(parent).context(&action)?;
            std::fs::write(parent.join(".gitignore"), "*\n").context(&action)?;
        }
        let numbers = parent
            .read_dir()
            .context(&action)?
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        let mut number = u64::from(numbers.max().unwrap_or(0u32));
        loop {
            number += 1;
            let directory = parent.join(format!("{number:03}"));
            match std::fs::create_dir(&directory) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                created => return created.context(action).map(|()| directory),
            }
        }
    }

    /// Writes a file atomically and returns its path. If the path exists, the stem gets a numeric suffix.
    pub(crate) fn write(
        &self,
        directory: &str,
        stem: &str,
        extension: &str,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<PathBuf> {
        let directory = self.ensure_directory()?.join(sanitize_name(directory, MAX_STEM_BYTES));
        let (stem, extension) =
            (sanitize_name(stem, MAX_STEM_BYTES), sanitize_name(extension, MAX_EXTENSION_BYTES));
        let preferred_path = directory.join(format!("{stem}.{extension}"));
        let attempt = || -> io::Result<PathBuf> {
            std::fs::create_dir_all(&directory)?;
            let mut temporary_file =
                tempfile::Builder::new().make_in(&directory, |path| File::create_new(path))?;
            let mut out = BufWriter::new(temporary_file.as_file());
            write(&mut out)?;
            out.into_inner()?;
            let (mut path, mut number) = (preferred_path.clone(), 1);
            loop {
                match temporary_file.persist_noclobber(&path) {
                    Err(error) if error.error.kind() == ErrorKind::AlreadyExists => {
                        temporary_file = error.file
                    }
                    persisted => return Ok(persisted.map(|_| path)?),
                }
                number += 1;
                path = directory.join(format!("{stem}+{number}.{extension}"));
            }
        };
        attempt().context(format_args!("write {}", preferred_path.display()))
    }
}

/// Truncates `name` to `max_bytes` and replaces special characters with `_`, so that a name from a
/// specification cannot escape the directory.
fn sanitize_name(name: &str, max_bytes: usize) -> String {
    name[..name.floor_char_boundary(max_bytes)]
        .replace(|c: char| !c.is_alphanumeric() && !"+-._".contains(c), "_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_collide_after_sanitizing_get_distinct_files() {
        let parent = tempfile::tempdir().unwrap();
        let (archive, long) = (Archive::within(parent.path().into()), "é".repeat(300));
        let stems = ["../a", ".._a", &format!("{long}1"), &format!("{long}2")].map(str::to_owned);
        let write = |stem: &String| archive.write("runs", stem, "log", |out| write!(out, "{stem}")).unwrap();
        for (stem, path) in stems.iter().zip(stems.each_ref().map(write)) {
            assert_eq!(path.parent().unwrap(), parent.path().join("001/runs"));
            assert_eq!(std::fs::read_to_string(path).unwrap(), *stem);
        }
    }
}
