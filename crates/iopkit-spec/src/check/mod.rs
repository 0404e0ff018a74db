//! Resolves names and checks types, from syntax trees to the compiled form.
//!
//! An error never stops the checker: what is wrong gets the type that fits anything, and the rest is still checked.

mod expression;
mod functions;
mod machine;
mod messages;
mod role;
mod scope;
mod statements;
mod system;
mod transition;
mod types;

use std::sync::Arc;

use hashbrown::HashSet;
use iopkit_ir::evaluator::{Expr, Fuel, MAX_STEPS, ReadSet};
use iopkit_ir::role::Role;
use iopkit_ir::{Message, System, Text, Value};

use self::expression::Typed;
use self::messages::MessageInfo;
use self::scope::{Function, Scope, Table};
use self::types::{Domain, Type};
use crate::diagnostic::Diagnostic;
use crate::source::{Source, Span};
use crate::syntax::ast::{self, Item, Name, RoleItem, SystemItem};

pub use self::scope::{Notes, Reference};

/// Of fields, keys or parameters. A pattern on every field must stay within the depth that an expression may have.
const MAX_LISTED: usize = 100;

#[derive(Default)]
struct Checker<'a> {
    sources: &'a [Source],
    notes: Notes,
    types: Table<Domain>,
    constants: Table<Typed>,
    functions: Table<Function>,
    messages: Table<Arc<MessageInfo>>,
    roles: Table<&'a ast::Role>,
    /// Messages that others extend, and which therefore stand for those.
    extended: HashSet<usize>,
    used_messages: HashSet<usize>,
    /// How many `fresh` declarations there have been.
    sequences: usize,
    nodes: usize,
    depth: usize,
    deepest: usize,
    too_large: Option<Diagnostic>,
    /// The span of each purpose, in the order of the systems.
    purpose_spans: Vec<Span>,
    /// For all constants together.
    fuel: Fuel,
}

/// `items` holds every file's items, each file after those that it imports.
pub fn check(sources: &[Source], items: &[Item]) -> (Message, Vec<System>, Notes) {
    let mut checker = Checker { sources, ..Checker::default() };
    let protocol = checker.define_globals(items);
    let roles = checker.compile_roles(items);
    let mut names = Table::default();
    let mut systems = Vec::new();
    for item in items {
        if let Item::System(system) = item {
            names.define(&system.name, format!("system {}", system.name.text), (), &mut checker.notes);
            systems.push(checker.system(system, &roles));
        }
    }
    if systems.is_empty() && !roles.entries.is_empty() {
        systems.push(system::implicit_system(&roles));
    }
    let systems: Vec<System> = systems.into_iter().map(System::from).collect();
    checker.notes.diagnostics.extend(checker.too_large.take());
    if !roles.entries.is_empty() && !checker.notes.diagnostics.iter().any(|found| found.is_error) {
        checker.warn_of_unused_messages();
        let purposes = systems.iter().flat_map(System::parse_purposes).zip(&checker.purpose_spans);
        let errors =
            purposes.filter_map(|(purpose, span)| Some(Diagnostic::error(*span, purpose.err()?.to_string())));
        checker.notes.diagnostics.extend(errors);
    }
    (protocol, systems, checker.notes)
}

impl<'a> Checker<'a> {
    /// Returns the settings of the `protocol` block.
    fn define_globals(&mut self, items: &'a [Item]) -> Message {
        let mut protocol = Message::new("protocol");
        for item in items {
            match item {
                Item::Const(name, value) => {
                    let (expr, of) = self.expression(value, &Scope::default());
                    let folded = self.fold(&expr, name.span);
                    self.define_constant(name, folded, of);
                }
                Item::Type(name, domain) => {
                    let domain = self.domain(domain);
                    self.types.define(
                        name,
                        format!("type {} = {}", name.text, domain.of),
                        domain,
                        &mut self.notes,
                    );
                }
                Item::Function(function) => {
                    let (signature, compiled) = self.function(function, &Scope::default());
                    self.functions.define(&function.name, signature, compiled, &mut self.notes);
                }
                Item::Role(role) => {
                    self.roles.define(&role.name, format!("role {}", role.name.text), role, &mut self.notes)
                }
                _ => {}
            }
        }
        for item in items {
            match item {
                Item::Message(message) => {
                    for (name, description, info) in self.message(message) {
                        self.messages.define(name, description, info, &mut self.notes);
                    }
                }
                Item::Protocol(settings) => {
                    for setting in settings {
                        protocol.fields.retain(|(name, _)| *name != setting.name.text);
                        protocol
                            .fields
                            .push((setting.name.text.clone(), self.constant(&setting.value, &Type::Any)));
                    }
                }
                _ => {}
            }
        }
        protocol
    }

    /// A role that is only included may lean on its includer's names, so it is checked there and not by itself.
    fn compile_roles(&mut self, items: &[Item]) -> Table<Arc<Role>> {
        let declared = self.roles.entries.clone();
        let mut fragments: HashSet<&Text> = (declared.iter().flat_map(|role| &role.meaning.items))
            .filter_map(|item| if let RoleItem::Include(name) = item { Some(&name.text) } else { None })
            .collect();
        for item in items {
            let Item::System(system) = item else { continue };
            for item in &system.items {
                if let SystemItem::Party { role, .. } = item {
                    fragments.remove(&role.text);
                }
            }
        }
        let mut roles = Table::default();
        for role in declared.iter().filter(|role| !fragments.contains(&role.name.text)) {
            let compiled = Arc::new(self.role(role.meaning));
            roles.define(&role.name, role.description.to_string(), compiled, &mut self.notes);
        }
        roles
    }

    fn define_constant(&mut self, name: &Name, value: Expr, of: Type) {
        // An enumeration inside an included role is met once for each role that includes it.
        if self
            .constants
            .index(&name.text)
            .is_none_or(|index| self.constants.entries[index].name.span != name.span)
        {
            self.constants.define(name, format!("const {}: {of}", name.text), (value, of), &mut self.notes);
        }
    }

    fn warn_of_unused_messages(&mut self) {
        for (index, message) in self.messages.entries.iter().enumerate() {
            if !self.used_messages.contains(&index) && !self.extended.contains(&index) {
                let warning = format!("no role sends or receives `{}`", message.name.text);
                self.notes.diagnostics.push(Diagnostic::warning(message.name.span, warning));
            }
        }
    }

    /// A constant is computed once for a capture and once for everything else.
    fn fold(&mut self, constant: &Expr, span: Span) -> Expr {
        let otherwise = Expr::Const(self.compute(constant, false, span));
        if !ReadSet::from_expr(constant).in_capture {
            return otherwise;
        }
        Expr::If(Box::new([Expr::InCapture, Expr::Const(self.compute(constant, true, span)), otherwise]))
    }

    fn compute(&mut self, constant: &Expr, in_capture: bool, span: Span) -> Value {
        let value = constant.constant(in_capture, &self.fuel);
        if self.fuel.is_exhausted() {
            let message = format!("the constants up to here take over {MAX_STEPS} steps to compute");
            self.too_large.get_or_insert_with(|| Diagnostic::error(span, message));
        }
        value
    }

    /// Reports more than `limit` of something, and says whether it is within that.
    fn at_most(&mut self, count: usize, limit: usize, [owner, things]: [&str; 2], span: Span) -> bool {
        if count > limit {
            self.report(Diagnostic::error(span, format!("a {owner} has at most {limit} {things}")));
        }
        count <= limit
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        self.notes.diagnostics.push(diagnostic);
    }

    /// The source text, on one line.
    fn text_at(&self, span: Span) -> String {
        let lines = self.sources[span.file as usize].text[span.range()].lines();
        lines.map(str::trim).filter(|line| !line.starts_with("//")).collect::<Vec<_>>().join(" ")
    }

    fn place(&self, span: Span) -> (Text, u32) {
        let source = &self.sources[span.file as usize];
        (source.path.clone(), source.line_of(span.start))
    }
}
