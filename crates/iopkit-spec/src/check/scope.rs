//! What names mean at one place in a specification.

use hashbrown::HashMap;
use iopkit_ir::Text;
use iopkit_ir::evaluator::Expr;

use super::messages::MessageInfo;
use super::types::Type;
use crate::diagnostic::{Diagnostic, MAX_SHOWN};
use crate::source::Span;
use crate::syntax::ast::{self, Name};

/// A use or definition of a name, for editors.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    pub span: Span,
    pub definition: Span,
    /// Such as `field qos: int`.
    pub description: Text,
}

/// What checking finds out besides the compiled specification.
#[derive(Debug, Default)]
pub struct Notes {
    pub diagnostics: Vec<Diagnostic>,
    pub references: Vec<Reference>,
    /// Each message's and signal's fields, with their descriptions.
    pub fields: HashMap<Text, Vec<(Text, Text)>>,
}

impl Notes {
    /// Reports with a suggestion. Finding one is slow, so those too late to be shown get none.
    pub fn report_near<'a>(
        &mut self,
        found: Diagnostic,
        name: &str,
        candidates: impl IntoIterator<Item = &'a str>,
    ) {
        let is_early = self.diagnostics.len() < 10 * MAX_SHOWN;
        self.diagnostics.push(if is_early { found.suggest(name, candidates) } else { found });
    }
}

#[derive(Clone, Debug)]
pub struct Definition<T> {
    pub name: Name,
    pub description: Text,
    pub meaning: T,
}

impl<T> Definition<T> {
    pub fn refer(&self, span: Span, notes: &mut Notes) -> &T {
        notes.references.push(Reference {
            span,
            definition: self.name.span,
            description: self.description.clone(),
        });
        &self.meaning
    }
}

/// One namespace, in order of definition.
#[derive(Clone, Debug)]
pub struct Table<T> {
    pub entries: Vec<Definition<T>>,
    indices: HashMap<Text, usize>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), indices: HashMap::new() }
    }
}

impl<T> Table<T> {
    /// Adds a name, unless it is there already.
    pub fn define(&mut self, name: &Name, description: String, meaning: T, notes: &mut Notes) {
        if self.indices.contains_key(&name.text) {
            notes.diagnostics.push(Diagnostic::error(name.span, format!("`{}` is defined twice", name.text)));
            return;
        }
        self.redefine(Definition { name: name.clone(), description: description.into(), meaning })
            .refer(name.span, notes);
    }

    /// Adds a name, or gives it a new meaning in its old place.
    pub fn redefine(&mut self, definition: Definition<T>) -> &Definition<T> {
        let index = *self.indices.entry(definition.name.text.clone()).or_insert(self.entries.len());
        self.entries.splice(index..(index + 1).min(self.entries.len()), [definition]);
        &self.entries[index]
    }

    pub fn index(&self, name: &str) -> Option<usize> {
        self.indices.get(name).copied()
    }

    pub fn find(&self, name: &Name, notes: &mut Notes) -> Option<(usize, &T)> {
        let index = self.index(&name.text)?;
        Some((index, self.entries[index].refer(name.span, notes)))
    }

    /// Looks a name up, and reports it as an unknown `kind` if it is not there.
    pub fn resolve_index(&self, name: &Name, kind: &str, also: &[&str], notes: &mut Notes) -> Option<usize> {
        let found = self.find(name, notes).map(|(index, _)| index);
        if found.is_none() {
            let unknown = Diagnostic::error(name.span, format!("unknown {kind} `{}`", name.text));
            notes.report_near(unknown, &name.text, self.names().chain(also.iter().copied()));
        }
        found
    }

    pub fn resolve(&self, name: &Name, kind: &str, also: &[&str], notes: &mut Notes) -> Option<&T> {
        self.resolve_index(name, kind, also, notes).map(|index| &self.entries[index].meaning)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.name.text.as_str())
    }
}

#[derive(Clone, Debug)]
pub struct Function {
    pub parameters: Vec<Type>,
    pub result: Type,
    pub body: Expr,
    pub depth: usize,
}

#[derive(Default)]
pub struct RoleNames<'a> {
    pub facts: Table<Type>,
    pub lets: Table<&'a ast::Expr>,
    pub functions: Table<Function>,
}

#[derive(Default)]
pub struct MachineNames {
    pub keys: Table<Type>,
    pub vars: Table<Type>,
}

#[derive(Clone, Default)]
pub struct Scope<'a> {
    /// The innermost is last.
    pub locals: Vec<Definition<Type>>,
    pub role: Option<&'a RoleNames<'a>>,
    /// A role's `let` may use only those before it. This counts the ones that are out of sight.
    pub hidden_lets: usize,
    pub machine: Option<&'a MachineNames>,
    pub event: Option<&'a MessageInfo>,
    /// For each key, the same value in terms of the event, where there is one such expression.
    pub key_sources: &'a [Option<Expr>],
}

impl Scope<'_> {
    pub fn with_local(&self, name: &Name, of: Type) -> Self {
        let mut inner = self.clone();
        inner.locals.push(Definition {
            name: name.clone(),
            description: format!("{}: {of}", name.text).into(),
            meaning: of,
        });
        inner
    }
}
