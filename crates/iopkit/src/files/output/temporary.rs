//! Temporary files and new directories, which are removed after an error or a signal.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use iopkit_live::Interrupt;
use tempfile::NamedTempFile;

/// The name prefix of temporary files and directories.
pub const TEMPORARY_PREFIX: &str = ".iopkit-tmp-";

/// Creates a directory with its ancestors. On drop, it removes those that it created and that are still empty.
/// Termination signals are deferred until then.
pub struct DirectoryGuard {
    /// In order of decreasing depth.
    created: Vec<PathBuf>,
    interrupt: Interrupt,
}

impl DirectoryGuard {
    pub fn new(directory: &Path) -> io::Result<Self> {
        let is_missing = |path: &&Path| !path.as_os_str().is_empty() && path.symlink_metadata().is_err();
        let created = directory.ancestors().take_while(is_missing).map(Path::to_owned).collect();
        let guard = Self { created, interrupt: Interrupt::defer() };
        fs::create_dir_all(directory).map(|()| guard)
    }

    /// Fails if a termination signal is pending.
    pub fn check_interrupt(&self) -> io::Result<()> {
        if self.interrupt.is_raised() { Err(io::Error::other("interrupted")) } else { Ok(()) }
    }
}

impl Drop for DirectoryGuard {
    fn drop(&mut self) {
        self.created.iter().for_each(|directory| _ = fs::remove_dir(directory));
    }
}

/// A file in the directory of `target_path` that is renamed to `target_path` once it is complete.
pub struct TemporaryFile {
    // Declared before `guard`, so that it is deleted before its directory is.
    file: NamedTempFile,
    target_path: PathBuf,
    guard: DirectoryGuard,
}

impl TemporaryFile {
    pub fn new(target_path: &Path) -> io::Result<Self> {
        let directory = target_path.parent().filter(|parent| !parent.as_os_str().is_empty());
        let directory = directory.unwrap_or(Path::new("."));
        let guard = DirectoryGuard::new(directory)?;
        // `File::create_new` applies the umask, where `tempfile_in` would set mode 0600.
        let file = tempfile::Builder::new()
            .prefix(TEMPORARY_PREFIX)
            .make_in(directory, |path| File::create_new(path))?;
        Ok(Self { file, target_path: target_path.to_owned(), guard })
    }

    /// Replaces any file at `target_path`, and keeps its permissions.
    pub fn persist(self) -> io::Result<()> {
        if let Ok(metadata) = self.target_path.metadata() {
            // Some file systems do not support permissions.
            self.file.as_file().set_permissions(metadata.permissions()).ok();
        }
        self.file.persist(&self.target_path).map(drop).map_err(|failure| failure.error)
    }

    /// Fails if `target_path` exists.
    pub fn persist_noclobber(self) -> io::Result<DirectoryGuard> {
        self.file.persist_noclobber(&self.target_path).map_err(|failure| failure.error)?;
        Ok(self.guard)
    }
}

impl Write for TemporaryFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.guard.check_interrupt()?;
        self.file.as_file_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
