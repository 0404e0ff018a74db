//! Type-checks the statements of actions and handlers.

use iopkit_ir::evaluator::{Expr, Operator, Statement, Update};

use super::Checker;
use super::role::RoleBuilder;
use super::scope::{Scope, Table};
use super::types::Type;
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{self, Name};

impl Checker<'_> {
    pub fn statements(
        &mut self,
        written: &[ast::Statement],
        scope: &Scope,
        role: &mut RoleBuilder,
    ) -> Vec<Statement> {
        let mut compiled = Vec::new();
        self.depth += 1;
        for (index, statement) in written.iter().enumerate() {
            match statement {
                ast::Statement::Assign { variable, path, operator, value } => {
                    compiled.extend(self.assignment(variable, path, *operator, value, scope));
                }
                ast::Statement::Keep(names) => compiled.extend(names.iter().filter_map(|name| {
                    let value = ast::Expr { kind: ast::ExprKind::Field(name.clone()), span: name.span };
                    self.assignment(name, &[], None, &value, scope)
                })),
                ast::Statement::Let(name, value) => {
                    let (value, of) = self.expression(value, scope);
                    if self.admit(1, 1, name.span) {
                        let rest = self.statements(&written[index + 1..], &scope.with_local(name, of), role);
                        compiled.push(Statement::Let(value, rest));
                    }
                    break;
                }
                ast::Statement::If(condition, then, otherwise) => compiled.push(Statement::If(
                    self.expect(condition, &Type::Bool, scope),
                    self.statements(then, scope, role),
                    self.statements(otherwise, scope, role),
                )),
                ast::Statement::For(variable, source, body) => {
                    let (collection, of) = self.expression(source, scope);
                    let inner = scope.with_local(variable, self.element_of(&of, source.span));
                    compiled.push(Statement::For(collection, self.statements(body, &inner, role)));
                }
                ast::Statement::Send(signal, fields) => {
                    compiled.extend(self.send(signal, fields, scope, role))
                }
            }
        }
        self.depth -= 1;
        compiled
    }

    fn send(
        &mut self,
        name: &Name,
        fields: &[ast::FieldValue],
        scope: &Scope,
        role: &mut RoleBuilder,
    ) -> Option<Statement> {
        if scope.machine.is_some() {
            let help = "send it from an `on` handler of the role, which runs exactly once per event";
            self.report(Diagnostic::error(name.span, "a machine cannot send a signal").help(help));
        }
        let (event, signal) = self.signal(name, role)?;
        let mut values: Vec<Expr> =
            signal.compiled.fields.iter().map(|field| Expr::Const(field.default.clone())).collect();
        for (index, value) in self.field_values(&signal, fields, scope) {
            values[index] = value;
        }
        Some(Statement::Send(event, values))
    }

    /// An action writes its machine's variables, and a handler its role's.
    fn variable(&mut self, name: &Name, scope: &Scope) -> Option<(usize, Type)> {
        let facts = &scope.role?.facts;
        let table: &Table<Type> = scope.machine.map_or(facts, |machine| &machine.vars);
        if table.index(&name.text).is_none() && facts.index(&name.text).is_some() {
            let message = format!("a machine cannot write `{}`, which belongs to the role", name.text);
            self.report(Diagnostic::error(name.span, message).help("write it in an `on` handler"));
            return None;
        }
        let index = table.resolve_index(name, "variable", &[], &mut self.notes)?;
        Some((index, table.entries[index].meaning.clone()))
    }

    fn assignment(
        &mut self,
        name: &Name,
        path: &[ast::Expr],
        operator: Option<Operator>,
        value: &ast::Expr,
        scope: &Scope,
    ) -> Option<Statement> {
        let (variable, mut place) = self.variable(name, scope)?;
        let mut keys = Vec::new();
        for written in path {
            let Type::Map(key, entry) = place else {
                self.report(Diagnostic::error(
                    written.span,
                    format!("only a map's entries can be written, not those of `{place}`"),
                ));
                return None;
            };
            keys.push(self.expect(written, &key, scope));
            place = *entry;
        }
        let (update, expected) = match (operator, place) {
            (None, place) | (_, place @ Type::Any) => (Update::Set, place),
            (Some(Operator::Add), place @ (Type::Int | Type::Duration)) => (Update::Add, place),
            (_, place @ (Type::Int | Type::Duration)) => (Update::Subtract, place),
            (Some(Operator::Add), Type::List(item)) => (Update::Push, *item),
            (Some(Operator::Add), Type::Set(item)) => (Update::Insert, *item),
            (Some(Operator::Subtract), Type::List(item) | Type::Set(item) | Type::Map(item, _)) => {
                (Update::Remove, *item)
            }
            (_, place) => {
                self.report(Diagnostic::error(
                    name.span,
                    format!("`{place}` cannot be updated with this operator"),
                ));
                return None;
            }
        };
        Some(Statement::Assign { variable, path: keys, update, value: self.expect(value, &expected, scope) })
    }
}
