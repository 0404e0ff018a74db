//! Errors and warnings about a specification.

use std::fmt;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::source::{Source, Span};

/// More than this would bury the first error, which is the one to read.
pub const MAX_SHOWN: usize = 30;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Diagnostic {
    pub span: Span,
    pub is_error: bool,
    pub message: String,
    pub help: Option<String>,
}

impl Diagnostic {
    pub(crate) fn error(span: Span, message: impl Into<String>) -> Self {
        Self { span, is_error: true, message: message.into(), help: None }
    }

    pub(crate) fn warning(span: Span, message: impl Into<String>) -> Self {
        Self { is_error: false, ..Self::error(span, message) }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Suggests the candidate that `name` is most likely a misspelling of.
    pub(crate) fn suggest<'a>(self, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        let lower = name.to_lowercase();
        let nearest = candidates
            .into_iter()
            .filter(|candidate| *candidate != name && candidate.len().abs_diff(name.len()) <= 4)
            .map(|candidate| (strsim::osa_distance(&lower, &candidate.to_lowercase()), candidate))
            .min()
            .filter(|(distance, _)| *distance <= (name.len() / 3).max(1));
        match nearest {
            Some((_, candidate)) => self.help(format!("did you mean `{candidate}`?")),
            None => self,
        }
    }
}

/// Diagnostics in source order, with the files that they point into. Displays as a compiler shows them.
#[derive(Clone, Debug)]
pub struct Diagnostics {
    pub sources: Arc<[Source]>,
    pub items: Vec<Diagnostic>,
}

impl Diagnostics {
    pub fn has_errors(&self) -> bool {
        self.items.iter().any(|item| item.is_error)
    }

    fn render(&self, item: &Diagnostic) -> String {
        let source = &self.sources[item.span.file as usize];
        let level = if item.is_error { Level::ERROR } else { Level::WARNING };
        let snippet = Snippet::source(source.text.as_str())
            .path(source.path.as_str())
            .annotation(AnnotationKind::Primary.span(item.span.range()));
        let group = level
            .primary_title(item.message.as_str())
            .element(snippet)
            .elements(item.help.iter().map(|help| Level::HELP.message(help.as_str())));
        Renderer::plain().render(&[group])
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown: Vec<String> = self.items.iter().take(MAX_SHOWN).map(|item| self.render(item)).collect();
        f.write_str(&shown.join("\n\n"))?;
        match self.items.len().saturating_sub(MAX_SHOWN) {
            0 => Ok(()),
            more => write!(f, "\n\nand {more} more"),
        }
    }
}

impl std::error::Error for Diagnostics {}
