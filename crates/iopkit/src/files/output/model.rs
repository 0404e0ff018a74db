//! The destination and format of a model that an operation produces.

use std::path::Path;

use iopkit_lts::Model;
use iopkit_lts::formats::{aut, dot, mermaid};

use super::{Destination, Document, FileKind, OutputError};

/// The format of a written model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum ModelFormat {
    Aut,
    Dot,
    Mermaid,
}

impl ModelFormat {
    /// Selects by the extension of `path`. A path with no extension gives `Aut`.
    fn from_path(path: &Path) -> Result<Self, OutputError> {
        [Self::Aut, Self::Dot, Self::Mermaid]
            .into_iter()
            .find(|format| format.file_kind().accepts_path(path))
            .ok_or_else(|| OutputError::UnknownModelFormat { path: path.to_owned() })
    }

    fn file_kind(self) -> FileKind {
        match self {
            Self::Aut => FileKind::Aut,
            Self::Dot => FileKind::Dot,
            Self::Mermaid => FileKind::Mermaid,
        }
    }
}

pub struct ModelOutput {
    destination: Destination,
    format: ModelFormat,
}

impl ModelOutput {
    /// Without `path`, the model is returned as text. `format` defaults to the one that the extension of `path` names.
    pub fn new(path: Option<&Path>, format: Option<ModelFormat>) -> Result<Self, OutputError> {
        let format = match format {
            Some(format) => format,
            None => path.map_or(Ok(ModelFormat::Aut), ModelFormat::from_path)?,
        };
        Ok(Self { destination: Destination::new(path, format.file_kind())?, format })
    }

    pub fn write(&self, model: &Model) -> Result<Document, OutputError> {
        self.destination.write(|out| match self.format {
            ModelFormat::Aut => aut::write(model.lts(), out),
            ModelFormat::Dot => dot::write(model, out),
            ModelFormat::Mermaid => mermaid::write(model, out),
        })
    }
}
