//! A file that an output flag names.

use std::fs::{Metadata, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use super::registry::{Registration, resolve_path};
use super::temporary::TemporaryFile;
use super::{FileKind, OutputError};

/// These paths name open file descriptors, which are appended to even if they refer to regular files.
const DESCRIPTOR_PATHS: [&str; 4] = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
const BUFFER_BYTES: usize = 64 << 10;

/// An output path validated before the command runs. While it lives, opening the file as an input is an error.
pub struct OutputFile {
    path: PathBuf,
    kind: FileKind,
    /// `None` for a device or a pipe, which is written to and not replaced.
    registration: Option<Registration>,
}

impl OutputFile {
    pub fn new(path: &Path, kind: FileKind) -> Result<Self, OutputError> {
        let is_stream = |metadata: Metadata| {
            !metadata.is_file() || DESCRIPTOR_PATHS.iter().any(|prefix| path.starts_with(prefix))
        };
        let registration = match check_file_type(path)?.is_some_and(is_stream) {
            true => None,
            false => Some(check_replaceable(path, kind).and_then(|()| Registration::new(path))?),
        };
        Ok(Self { path: path.to_owned(), kind, registration })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Replaces the file atomically with the output of `render`, and creates missing parent directories.
    pub fn write(&self, render: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), OutputError> {
        let result = match &self.registration {
            None => {
                let stream = OpenOptions::new().append(true).open(&self.path);
                stream.and_then(|stream| write_to_stream(stream, render))
            }
            Some(registration) => {
                // The command itself may have created the file since it was validated.
                check_replaceable(&self.path, self.kind)?;
                replace_file(registration.resolved_path(), render)
            }
        };
        result.map_err(OutputError::from_io(&self.path))
    }
}

/// Fails if `path` cannot name a regular file, a character device or a pipe. Returns its metadata if it exists.
fn check_file_type(path: &Path) -> Result<Option<Metadata>, OutputError> {
    let path = path.to_owned();
    match path.metadata() {
        Ok(metadata) if metadata.is_dir() => Err(OutputError::IsDirectory { path }),
        Ok(metadata) if metadata.file_type().is_block_device() => Err(OutputError::BlockDevice { path }),
        Ok(metadata) => Ok(Some(metadata)),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            match path.ancestors().find(|ancestor| ancestor.is_symlink() && !ancestor.exists()) {
                Some(link) => Err(OutputError::DanglingSymlink { link: link.to_owned(), path }),
                None if path.as_os_str().as_encoded_bytes().ends_with(b"/") => {
                    Err(OutputError::IsDirectory { path })
                }
                None => Ok(None),
            }
        }
        Err(source) => match path.ancestors().skip(1).find(|ancestor| ancestor.is_file()) {
            Some(file) => Err(OutputError::NotDirectory { file: file.to_owned(), path }),
            None => Err(OutputError::Io { path, source }),
        },
    }
}

/// Fails if `path` is a read-only file, or a non-empty file whose own or link target's extension is not of `kind`.
fn check_replaceable(path: &Path, kind: FileKind) -> Result<(), OutputError> {
    let target = resolve_path(path).map_err(OutputError::from_io(path))?;
    let Ok(metadata) = target.metadata() else { return Ok(()) };
    if metadata.permissions().readonly() {
        return Err(OutputError::ReadOnly { path: path.to_owned() });
    }
    match [path, &target].into_iter().find(|name| !kind.accepts_path(name)).and_then(Path::extension) {
        Some(actual) if metadata.len() > 0 => Err(OutputError::ExtensionMismatch {
            path: path.to_owned(),
            actual: actual.to_string_lossy().into_owned(),
            expected: kind.extensions(),
        }),
        _ => Ok(()),
    }
}

fn replace_file(path: &Path, render: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(BUFFER_BYTES, TemporaryFile::new(path)?);
    render(&mut writer)?;
    writer.into_inner()?.persist()
}

/// Writes the output of `render` through a buffer. A broken pipe, as after `| head`, is not an error.
pub fn write_to_stream(
    stream: impl Write,
    render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(BUFFER_BYTES, stream);
    match render(&mut writer).and_then(|()| writer.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}
