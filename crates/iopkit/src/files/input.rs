//! Reading input files.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::output::registry::is_pending_output;

/// Text files are read whole, and their lines and transitions are counted in 32 bits.
const MAX_TEXT_BYTES: usize = 2 << 30;
/// The length of the prefix of a device or pipe that is checked for NUL bytes.
const SAMPLE_BYTES: u64 = 4096;

/// Why an input file could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    #[error("cannot read {path}")]
    Io { path: PathBuf, source: io::Error },
    #[error("{path}:{line}: this is not UTF-8 text; save the file as UTF-8")]
    InvalidUtf8 { path: PathBuf, line: usize },
    #[error("{path} is both an input and an output; choose another name for the output")]
    IsOutput { path: PathBuf },
}

impl InputError {
    pub(crate) fn from_io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }
}

/// Opens `path` and returns it with its size. Fails if an output of the command would replace the file.
pub fn open_input(path: &Path) -> Result<(File, u64), InputError> {
    let file = File::open(path).map_err(InputError::from_io(path))?;
    let metadata = file.metadata().map_err(InputError::from_io(path))?;
    if is_pending_output(&metadata) {
        return Err(InputError::IsOutput { path: path.to_owned() });
    }
    Ok((file, metadata.len()))
}

/// Reads a text file without its byte-order mark.
pub fn read_text(path: &Path) -> Result<String, InputError> {
    read_text_within(path, MAX_TEXT_BYTES)
}

pub fn read_text_within(path: &Path, limit: usize) -> Result<String, InputError> {
    let mut text = String::from_utf8(read_bytes(path, limit)?).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        InputError::InvalidUtf8 { path: path.to_owned(), line: valid.split(|&byte| byte == b'\n').count() }
    })?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

/// Reads one file of an `.iop` specification. The compiler adds `path` to an I/O error.
pub fn read_specification(path: &str) -> io::Result<String> {
    read_text_within(Path::new(path), iopkit_spec::MAX_FILE_BYTES).map_err(|error| match error {
        InputError::Io { source, .. } => source,
        _ => io::Error::other(error),
    })
}

/// `limit` is in bytes, and is a whole number of mebibytes.
pub fn read_bytes(path: &Path, limit: usize) -> Result<Vec<u8>, InputError> {
    let (file, size) = open_input(path)?;
    read_to_limit(file, size, limit).map_err(InputError::from_io(path))
}

fn read_to_limit(file: File, size: u64, limit: usize) -> io::Result<Vec<u8>> {
    let too_large = || {
        let size =
            if limit < 1 << 30 { format!("{} MiB", limit >> 20) } else { format!("{} GiB", limit >> 30) };
        io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than the limit of {size}"))
    };
    if size > limit as u64 {
        return Err(too_large());
    }
    let (mut file, mut bytes) = (file.take(limit as u64 + 1), Vec::new());
    // A device reports size 0, and may be endless.
    if size == 0 && file.by_ref().take(SAMPLE_BYTES).read_to_end(&mut bytes).map(|_| bytes.contains(&0))? {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "it is not text"));
    }
    bytes.try_reserve_exact(size as usize)?;
    file.read_to_end(&mut bytes)?;
    if bytes.len() > limit { Err(too_large()) } else { Ok(bytes) }
}
