//! Loading `.aut` and DOT files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use iopkit_lts::formats::{LabelMap, Marks, RawModel, ReadError, Spelling, aut, dot};
use iopkit_lts::{Model, Text};

use crate::files::has_extension;
use crate::files::input::{InputError, read_text};
use crate::runtime::Observer;

/// How to read the labels of `.aut` and DOT files.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModelOptions {
    /// Regular expressions for input labels. Without `outputs`, all other unmarked labels are outputs.
    pub inputs: Vec<String>,
    /// Regular expressions for output labels. Without `inputs`, all other unmarked labels are inputs.
    pub outputs: Vec<String>,
    /// A TGV `.io` file that lists the inputs or the outputs.
    pub io_file: Option<PathBuf>,
    /// The signs that give a label's direction.
    pub marks: Marks,
    /// A file of lines `OLD -> NEW` that renames labels.
    pub label_map: Option<PathBuf>,
    /// Regular expressions for labels that become internal steps.
    pub hidden: Vec<String>,
    /// The initial state of a DOT file that marks none.
    pub initial_state: Option<String>,
}

/// Why a model file could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Syntax(#[from] ReadError),
    /// `flag` is the command line's name for the field of [`ModelOptions`].
    #[error("{flag}")]
    InvalidPattern { flag: &'static str, source: regex::Error },
}

pub struct ModelReader {
    pub label_syntax: Spelling,
    initial_state: Option<String>,
    observer: Observer,
}

impl ModelReader {
    pub fn new(options: &ModelOptions, observer: &Observer) -> Result<Self, ModelError> {
        let mut label_syntax = Spelling { marks: options.marks, ..Spelling::default() };
        for (flag, compiled, patterns) in [
            ("--inputs", &mut label_syntax.inputs, &options.inputs),
            ("--outputs", &mut label_syntax.outputs, &options.outputs),
            ("--hide", &mut label_syntax.hidden, &options.hidden),
        ] {
            compiled.extend(patterns).map_err(|source| ModelError::InvalidPattern { flag, source })?;
        }
        if let Some(path) = &options.io_file {
            label_syntax.add_io_file(&path.to_string_lossy(), &read_text(path)?)?;
        }
        if let Some(path) = &options.label_map {
            label_syntax.map = LabelMap::parse(&path.to_string_lossy(), &read_text(path)?)?;
        }
        Ok(Self { label_syntax, initial_state: options.initial_state.clone(), observer: observer.clone() })
    }

    /// Loads a model in which every visible label is an input, an output or a verdict mark.
    pub fn load_file(&self, path: &Path) -> Result<Model, ModelError> {
        self.interpret_model(self.parse_file(path)?)
    }

    /// Maps each label of `raw` from its canonical spelling to a different one in the file.
    pub fn list_source_labels(&self, raw: &RawModel) -> BTreeMap<String, String> {
        let pairs =
            raw.labels.iter().map(|label| (self.label_syntax.label(&raw.file, &label.text), &label.text));
        let events = pairs.filter(|(label, _)| label.direction().is_some());
        let spellings = events.map(|(label, text)| (label.to_string(), text.to_string()));
        spellings.filter(|(canonical, source)| canonical != source).collect()
    }

    /// As [`load_file`](Self::load_file), for a file that is already parsed.
    pub fn interpret_model(&self, raw: RawModel) -> Result<Model, ModelError> {
        raw.require_directions(&self.label_syntax)?;
        Ok(raw.into_model(&self.label_syntax))
    }

    /// Parses a model and leaves its labels as text.
    pub fn parse_file(&self, path: &Path) -> Result<RawModel, ModelError> {
        self.parse_text(path, &read_text(path)?)
    }

    pub fn parse_text(&self, path: &Path, text: &str) -> Result<RawModel, ModelError> {
        let file = path.to_string_lossy();
        let raw = match has_extension(path, "dot") || has_extension(path, "gv") {
            true => dot::parse(&file, text, self.initial_state.as_deref())?,
            false => aut::parse(&file, text)?,
        };
        raw.warnings.iter().for_each(|warning| self.observer.warn(warning));
        Ok(raw)
    }
}

pub fn is_model_file(path: &Path) -> bool {
    ["aut", "dot", "gv"].iter().any(|extension| has_extension(path, extension))
}

/// Returns the name of the party or test in a model file, which is the file's stem.
pub fn get_model_name(path: &Path) -> Text {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}
