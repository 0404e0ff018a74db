//! The target of an operation that produces one document: a file, or else a string.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use iopkit_report::{Report, Verdict};

use super::{FileKind, OutputError, OutputFile};

/// The document that an operation produced.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Document {
    /// The path that the document was written to.
    File(PathBuf),
    /// The document's text, since the options name no output file.
    Text(String),
}

impl Document {
    /// Returns a passing report of `command` with `summary`.
    pub(crate) fn into_report(self, command: &str, summary: &str) -> Report {
        match self {
            Self::Text(text) => {
                Report { document: Some(text), ..Report::new(command, Verdict::Pass, summary) }
            }
            Self::File(path) => {
                let path = path.to_string_lossy();
                Report::new(command, Verdict::Pass, format!("wrote {path}: {summary}")).with("output", path)
            }
        }
    }
}

pub struct Destination(Option<OutputFile>);

impl Destination {
    pub fn new(path: Option<&Path>, kind: FileKind) -> Result<Self, OutputError> {
        path.map(|path| OutputFile::new(path, kind)).transpose().map(Self)
    }

    pub fn write(
        &self,
        render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Document, OutputError> {
        let Some(file) = &self.0 else {
            let mut bytes = Vec::new();
            render(&mut bytes).map_err(OutputError::from_io(Path::new("standard output")))?;
            return Ok(Document::Text(String::from_utf8_lossy_owned(bytes)));
        };
        file.write(render)?;
        Ok(Document::File(file.path().to_owned()))
    }
}
