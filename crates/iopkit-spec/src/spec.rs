//! Reads a specification with its imports, and compiles it.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use iopkit_ir::{Message, System};

use crate::check::{Notes, check};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::source::{Source, Span};
use crate::syntax::ast::Item;
use crate::syntax::parse;

pub const MAX_FILE_BYTES: usize = 16 << 20;
const MAX_FILES: usize = 200;

/// Gives the text of the file at a path.
pub type Reader<'a> = &'a dyn Fn(&str) -> io::Result<String>;

/// A checked specification.
#[derive(Clone, Debug)]
pub struct Spec {
    protocol: Message,
    systems: Vec<System>,
    diagnostics: Diagnostics,
    pub(crate) notes: Arc<Notes>,
}

impl Spec {
    /// Compiles the file at `entry`. An import's path is relative to the file that holds it.
    pub fn compile(entry: &str, read: Reader) -> Result<Self, Diagnostics> {
        let spec = Self::analyse(entry, read);
        if spec.diagnostics.has_errors() { Err(spec.diagnostics) } else { Ok(spec) }
    }

    /// Compiles one text that has no imports.
    pub fn from_text(name: &str, text: &str) -> Result<Self, Diagnostics> {
        Self::compile(name, &|path| {
            if path == name { Ok(text.to_owned()) } else { Err(io::ErrorKind::NotFound.into()) }
        })
    }

    /// As [`compile`](Self::compile), but returns what it could work out despite errors, and then no systems.
    pub fn analyse(entry: &str, read: Reader) -> Self {
        let mut loader = Loader { read, sources: Vec::new(), items: Vec::new(), diagnostics: Vec::new() };
        loader.load(entry, None);
        let Loader { sources, items, mut diagnostics, .. } = loader;
        let (protocol, mut systems, mut notes) = check(&sources, &items);
        // After a syntax error, names are missing only because their definitions did not parse.
        if diagnostics.is_empty() {
            diagnostics = std::mem::take(&mut notes.diagnostics);
        }
        if diagnostics.iter().any(|diagnostic| diagnostic.is_error) {
            systems.clear();
            // Most warnings next to an error only follow from it.
            diagnostics.retain(|diagnostic| diagnostic.is_error);
        }
        diagnostics.sort();
        diagnostics
            .dedup_by(|later, earlier| later.span == earlier.span && later.is_error == earlier.is_error);
        let diagnostics = Diagnostics { sources: sources.into(), items: diagnostics };
        Self { protocol, systems, diagnostics, notes: Arc::new(notes) }
    }

    /// The settings of the `protocol` block.
    pub fn protocol(&self) -> &Message {
        &self.protocol
    }

    /// In order of declaration.
    pub fn systems(&self) -> &[System] {
        &self.systems
    }

    /// Only warnings, unless the specification comes from [`analyse`](Self::analyse).
    pub fn diagnostics(&self) -> &Diagnostics {
        &self.diagnostics
    }

    /// Every file that was read, the entry first.
    pub fn sources(&self) -> &[Source] {
        &self.diagnostics.sources
    }
}

struct Loader<'a> {
    read: Reader<'a>,
    sources: Vec<Source>,
    items: Vec<Item>,
    diagnostics: Vec<Diagnostic>,
}

impl Loader<'_> {
    fn load(&mut self, path: &str, import: Option<Span>) {
        if self.sources.iter().any(|source| normalise(Path::new(source.path.as_str())) == Path::new(path)) {
            return;
        }
        let text = match (self.read)(path) {
            _ if self.sources.len() >= MAX_FILES => {
                Err(format!("a specification has at most {MAX_FILES} files"))
            }
            Ok(text) if text.len() > MAX_FILE_BYTES => {
                Err(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20))
            }
            read => read.map_err(|error| error.to_string()),
        };
        let file = self.sources.len() as u32;
        self.sources.push(Source::new(path, text.as_deref().unwrap_or_default()));
        if let Err(cause) = text {
            self.diagnostics
                .push(Diagnostic::error(import.unwrap_or_default(), format!("cannot read {path}: {cause}")));
        }
        let items = parse(file, &self.sources[file as usize].text, &mut self.diagnostics);
        for item in &items {
            if let Item::Import(name) = item {
                let imported = normalise(&Path::new(path).with_file_name(name.text.as_str()));
                self.load(&imported.to_string_lossy(), Some(name.span));
            }
        }
        self.items.extend(items);
    }
}

/// Without `.` and inner `..`, so that a file imported by two routes is read once.
fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => _ = normal.pop(),
            other => normal.push(other),
        }
    }
    normal
}
