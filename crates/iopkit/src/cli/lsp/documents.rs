//! The editor's open files, and the specification that each belongs to.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use iopkit_spec::{Span, Spec};
use lsp_types::{Position, Range, Uri};

use crate::files::has_extension;
use crate::files::input::read_specification;

/// The maximum number of files in a document's directory that are searched for an import of it.
const MAX_SIBLING_FILES: usize = 100;

#[derive(Default)]
pub struct Documents {
    /// Each open file's URI and text, by its path.
    open: BTreeMap<PathBuf, (Uri, String)>,
    /// By the path of a specification's first file.
    analyses: BTreeMap<PathBuf, Analysis>,
}

struct Analysis {
    spec: Rc<Spec>,
    /// Each file that was asked for, with its text if it had one. The analysis holds while they stay so.
    inputs: Vec<(String, Option<String>)>,
}

/// A specification as seen from one of its files.
pub struct View {
    pub spec: Rc<Spec>,
    pub file: u32,
    uri: Uri,
}

/// A URI that names no local file, such as `untitled:1`, is used as a relative path.
fn to_path(uri: &Uri) -> PathBuf {
    uri.to_file_path().ok().filter(|_| uri.scheme() == "file").unwrap_or_else(|| uri.as_str().into())
}

impl Documents {
    pub fn set_text(&mut self, uri: Uri, text: String) {
        self.open.insert(to_path(&uri), (uri, text));
    }

    pub fn close_document(&mut self, uri: &Uri) {
        self.open.remove(&to_path(uri));
        self.analyses.retain(|entry, _| self.open.keys().any(|open| open.parent() == entry.parent()));
    }

    pub fn list_uris(&self) -> Vec<Uri> {
        self.open.values().map(|(uri, _)| uri.clone()).collect()
    }

    /// A file may use names from the one that imports it, so it is read as part of the largest specification
    /// in its directory that includes it.
    pub fn load_view(&mut self, uri: &Uri) -> Option<View> {
        let path = to_path(uri);
        let siblings =
            path.parent().and_then(|directory| directory.read_dir().ok()).into_iter().flatten().flatten();
        let mut entries: Vec<PathBuf> = siblings
            .map(|entry| entry.path())
            .filter(|other| has_extension(other, "iop") && *other != path)
            .collect();
        entries.sort();
        entries.truncate(MAX_SIBLING_FILES);
        entries.retain(|entry| self.read(entry).is_ok_and(|text| text.contains("import")));
        // The file is analysed on its own only if no other holds it.
        let mut view_from = |entry: &Path| {
            let spec = self.analyse(entry)?;
            let file = spec.sources().iter().position(|source| Path::new(source.path.as_str()) == path)?;
            Some(View { spec, file: file as u32, uri: uri.clone() })
        };
        let largest =
            entries.iter().filter_map(|entry| view_from(entry)).max_by_key(|view| view.spec.sources().len());
        largest.or_else(|| view_from(&path))
    }

    fn analyse(&mut self, entry: &Path) -> Option<Rc<Spec>> {
        let is_unchanged = |(path, text): &(String, Option<String>)| self.read(Path::new(path)).ok() == *text;
        if let Some(known) = self.analyses.get(entry).filter(|known| known.inputs.iter().all(is_unchanged)) {
            return Some(known.spec.clone());
        }
        let inputs = RefCell::new(Vec::new());
        let spec = Rc::new(Spec::analyse(entry.to_str()?, &|path| {
            let text = self.read(Path::new(path));
            inputs.borrow_mut().push((path.to_owned(), text.as_ref().ok().cloned()));
            text
        }));
        self.analyses.insert(entry.to_owned(), Analysis { spec: spec.clone(), inputs: inputs.into_inner() });
        Some(spec)
    }

    fn read(&self, path: &Path) -> io::Result<String> {
        match self.open.get(path) {
            Some((_, text)) => Ok(text.clone()),
            // Reading a pipe or a device might never end.
            None if !path.metadata()?.is_file() => Err(io::Error::other("it is not a plain file")),
            None => read_specification(&path.to_string_lossy()),
        }
    }
}

// The protocol counts lines from 0, and columns in UTF-16 units.
impl View {
    pub fn to_offset(&self, position: Position) -> usize {
        let source = &self.spec.sources()[self.file as usize];
        let start = source.line_start(position.line.saturating_add(1));
        let mut remaining_units = position.character as usize;
        let prefix = source.text[start..].chars().take_while(|&character| {
            character != '\n'
                && remaining_units
                    .checked_sub(character.len_utf16())
                    .map(|units| remaining_units = units)
                    .is_some()
        });
        start + prefix.map(char::len_utf8).sum::<usize>()
    }

    pub fn to_range(&self, span: Span) -> Range {
        let source = &self.spec.sources()[span.file as usize];
        let to_position = |offset: u32| {
            let line = source.line_of(offset);
            let character = source.text[source.line_start(line)..offset as usize].encode_utf16().count();
            Position { line: line - 1, character: character as u32 }
        };
        Range { start: to_position(span.start), end: to_position(span.end) }
    }

    pub fn to_uri(&self, span: Span) -> Option<Uri> {
        if span.file == self.file {
            return Some(self.uri.clone());
        }
        Uri::from_file_path(self.spec.sources()[span.file as usize].path.as_str()).ok()
    }
}
