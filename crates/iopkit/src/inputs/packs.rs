//! The protocol packs that are built into the binary: every directory under `packs/`.

use std::fs;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};
use iopkit_live::Interrupt;

static PACKS: Dir = include_dir!("$CARGO_MANIFEST_DIR/packs");

/// The directory whose files belong to every pack.
const COMMON: &str = "common";

/// Why a pack could not be found or extracted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PackError {
    #[error("there is no pack called `{name}`; the built-in packs are {}", .available.join(", "))]
    NotFound { name: String, available: Vec<&'static str> },
    #[error("cannot write {directory}")]
    Extract { directory: PathBuf, source: io::Error },
}

/// A specification, with recipes and adapters for the implementations that it knows.
#[derive(Clone, Copy)]
pub struct Pack(&'static Dir<'static>);

/// A pack's files on disk. They are removed on drop, and termination signals are deferred until then.
pub(crate) struct ExtractedPack {
    directory: PathBuf,
    _interrupt: Interrupt,
}

impl Drop for ExtractedPack {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.directory).ok();
    }
}

impl Pack {
    pub fn all() -> impl Iterator<Item = Self> {
        PACKS.dirs().map(Self).filter(|pack| pack.name() != COMMON)
    }

    pub fn find(name: &str) -> Result<Self, PackError> {
        Self::all().find(|pack| pack.name().eq_ignore_ascii_case(name)).ok_or_else(|| PackError::NotFound {
            name: name.to_owned(),
            available: Self::all().map(Self::name).collect(),
        })
    }

    pub fn name(self) -> &'static str {
        self.0.path().to_str().unwrap_or_default()
    }

    /// The specification's first file, which is `NAME.iop`.
    pub fn entry(self) -> String {
        format!("{}.iop", self.name())
    }

    /// Reads one file, given its path within the pack.
    pub fn read(self, path: &str) -> io::Result<String> {
        let text = PACKS.get_file(self.0.path().join(path)).and_then(|file| file.contents_utf8());
        text.map(str::to_owned).ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    /// Whether the content of one of the pack's files is `text`.
    pub(crate) fn has_file_with(self, text: &str) -> bool {
        self.files().iter().any(|(_, bytes)| *bytes == text.as_bytes())
    }

    /// Writes every file to `directory`, which must not exist yet.
    pub(crate) fn extract(self, directory: &Path) -> Result<ExtractedPack, PackError> {
        let write_files = || -> io::Result<ExtractedPack> {
            let _interrupt = Interrupt::defer();
            fs::DirBuilder::new().mode(0o755).create(directory)?;
            let extracted = ExtractedPack { directory: directory.to_owned(), _interrupt };
            for (name, bytes) in self.files() {
                let path = directory.join(name);
                fs::create_dir_all(path.parent().unwrap_or(directory))?;
                fs::write(path, bytes)?;
            }
            Ok(extracted)
        };
        write_files().map_err(|source| PackError::Extract { directory: directory.to_owned(), source })
    }

    /// Every file, with its path within the pack.
    pub fn files(self) -> Vec<(&'static Path, &'static [u8])> {
        let mut files = Vec::new();
        let roots = [Some(self.0), PACKS.get_dir(COMMON)].into_iter().flatten();
        let mut entries: Vec<_> = roots.flat_map(Dir::entries).collect();
        while let Some(entry) = entries.pop() {
            match entry {
                // Running an adapter in a checkout leaves such a cache.
                DirEntry::Dir(directory) if directory.path().ends_with("__pycache__") => {}
                DirEntry::Dir(directory) => entries.extend(directory.entries()),
                DirEntry::File(file) => {
                    let mut components = file.path().components();
                    components.next();
                    files.push((components.as_path(), file.contents()));
                }
            }
        }
        files.sort_unstable();
        files
    }
}
