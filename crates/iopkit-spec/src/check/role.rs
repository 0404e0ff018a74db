//! Compiles a role: its ports, variables, signals and handlers.

use std::sync::Arc;

use hashbrown::HashSet;
use iopkit_ir::evaluator::{Expr, Statement};
use iopkit_ir::role::{Port, Role};
use iopkit_ir::{Direction, EventKindId, Guarantees, Text, Value};

use super::Checker;
use super::messages::MessageInfo;
use super::scope::{RoleNames, Scope, Table};
use super::types::Type;
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{self, Name, RoleItem};

/// A declaration takes as much memory as this many parts of an expression.
const ITEM_WEIGHT: usize = 20;

#[derive(Default)]
pub struct RoleBuilder {
    pub role: Role,
    ports: Table<()>,
    signals: Table<Arc<MessageInfo>>,
}

impl<'a> Checker<'a> {
    pub fn role(&mut self, declared: &'a ast::Role) -> Role {
        let items = self.items_with_includes(declared);
        let mut builder = RoleBuilder::default();
        let mut names = RoleNames::default();
        for item in &items {
            self.declare(item, &mut names, &mut builder);
        }
        for item in &items {
            if let RoleItem::Function(function) = item {
                let (signature, compiled) =
                    self.function(function, &Scope { role: Some(&names), ..Scope::default() });
                names.functions.define(&function.name, signature, compiled, &mut self.notes);
            }
        }
        let scope = Scope { role: Some(&names), ..Scope::default() };
        let rules: Vec<&ast::Transition> = items
            .iter()
            .filter_map(|item| if let RoleItem::Rule(rule) = item { Some(&**rule) } else { None })
            .collect();
        if !rules.is_empty() {
            self.standing_rules(&rules, &scope, &mut builder);
        }
        let mut machines = Table::default();
        for item in &items {
            match item {
                RoleItem::Machine(machine) => {
                    machines.define(
                        &machine.name,
                        format!("machine {}", machine.name.text),
                        (),
                        &mut self.notes,
                    );
                    self.machine(machine, &scope, &mut builder);
                }
                RoleItem::Handler { events, guard, needs, body } => {
                    self.handler(events, guard.as_ref(), *needs, body, &scope, &mut builder)
                }
                RoleItem::Ignore { events, guard } => {
                    for (event, message) in self.events(events, &mut builder) {
                        let gate =
                            self.condition(guard.as_ref(), &Scope { event: Some(&message), ..scope.clone() });
                        builder.role.events[event].ignore_conditions.push(gate);
                    }
                }
                _ => {}
            }
        }
        for item in &items {
            if let RoleItem::Caseless(fields) = item {
                fields.iter().for_each(|field| self.mark_caseless(field, &mut builder.role));
            }
        }
        builder.role
    }

    fn mark_caseless(&mut self, name: &Name, role: &mut Role) {
        let mut is_declared = false;
        for kind in role.events.iter_mut().filter(|kind| kind.port.is_some()) {
            let index = kind.message.fields.iter().position(|field| field.name == name.text);
            is_declared |= index.is_some();
            kind.caseless.extend(index);
        }
        if !is_declared {
            self.report(Diagnostic::error(
                name.span,
                format!("no message of this role has a field `{}`", name.text),
            ));
        }
    }

    /// An included role's items stand in the place of the first `include` that names it.
    fn items_with_includes(&mut self, role: &'a ast::Role) -> Vec<&'a RoleItem> {
        let mut included: HashSet<_> = [&role.name.text].into_iter().collect();
        let mut unread: Vec<&RoleItem> = role.items.iter().rev().collect();
        let mut items = Vec::new();
        while let Some(item) = unread.pop() {
            let RoleItem::Include(name) = item else {
                items.push(item);
                continue;
            };
            if let Some(&role) = self.roles.resolve(name, "role", &[], &mut self.notes)
                && included.insert(&name.text)
                && self.admit(ITEM_WEIGHT * role.items.len(), 0, name.span)
            {
                unread.extend(role.items.iter().rev());
            }
        }
        items
    }

    fn declare(&mut self, item: &'a RoleItem, names: &mut RoleNames<'a>, builder: &mut RoleBuilder) {
        match item {
            RoleItem::Ports { lower, names } => {
                for name in names {
                    let ports = &mut builder.role.ports;
                    // Roles that are included together may each declare the port that they share.
                    if builder.ports.index(&name.text).is_none_or(|known| ports[known].lower != *lower) {
                        let description =
                            format!("{} port {}", if *lower { "lower" } else { "upper" }, name.text);
                        builder.ports.define(name, description, (), &mut self.notes);
                        ports.push(Port { name: name.text.clone(), lower: *lower });
                    }
                }
            }
            RoleItem::Var(variable, needs) => {
                builder.role.variable_needs.push(*needs);
                builder.role.role_variables.push(self.declare_variable(variable, &mut names.facts))
            }
            RoleItem::Let(name, value) => {
                let description = format!("let {} = {}", name.text, self.text_at(value.span));
                names.lets.define(name, description, value, &mut self.notes);
            }
            RoleItem::Signal(signal) => {
                if let Some(base) = signal.bases.first() {
                    self.report(Diagnostic::error(base.span, "a signal cannot extend anything"));
                }
                for (name, description, info) in self.message(signal) {
                    builder.signals.define(
                        name,
                        description.replacen("message", "signal", 1),
                        info,
                        &mut self.notes,
                    );
                }
            }
            _ => {}
        }
    }

    /// Returns the variable's name and initial value.
    pub fn declare_variable(&mut self, declared: &ast::Field, table: &mut Table<Type>) -> (Text, Value) {
        let of = self.domain(&declared.domain).of;
        let initial =
            declared.default.as_ref().map_or(of.initial_value(), |initial| self.constant(initial, &of));
        table.define(&declared.name, format!("var {}: {of}", declared.name.text), of, &mut self.notes);
        (declared.name.text.clone(), initial)
    }

    fn handler(
        &mut self,
        events: &[ast::Events],
        guard: Option<&ast::Expr>,
        needs: Guarantees,
        body: &[ast::Statement],
        scope: &Scope,
        builder: &mut RoleBuilder,
    ) {
        for (event, message) in self.events(events, builder) {
            if builder.role.is_upper(event) {
                let help =
                    "a capture shows only lower events, and the role's variables must be known there too";
                self.report(
                    Diagnostic::error(
                        events[0].span,
                        "a handler takes only signals and events on lower ports",
                    )
                    .help(help),
                );
            }
            let scope = Scope { event: Some(&message), ..scope.clone() };
            let mut body = self.statements(body, &scope, builder);
            if guard.is_some() {
                body = vec![Statement::If(self.condition(guard, &scope), body, Vec::new())];
            }
            if !needs.is_empty() {
                body = vec![Statement::If(Expr::Guaranteed(needs), body, Vec::new())];
            }
            builder.role.events[event].handler.extend(body);
        }
    }

    pub fn signal(
        &mut self,
        name: &Name,
        builder: &mut RoleBuilder,
    ) -> Option<(EventKindId, Arc<MessageInfo>)> {
        let signal = builder.signals.resolve(name, "signal", &[], &mut self.notes)?.clone();
        Some((builder.role.add_event(None, Direction::Input, &signal.compiled), signal))
    }

    /// Every kind of event that a list such as `net?(A | B), ?Signal` names, each once.
    pub fn events(
        &mut self,
        written: &[ast::Events],
        builder: &mut RoleBuilder,
    ) -> Vec<(EventKindId, Arc<MessageInfo>)> {
        let mut events = Vec::new();
        for group in written {
            let Some(port) = &group.port else {
                events.extend(group.messages.iter().filter_map(|name| self.signal(name, builder)));
                continue;
            };
            let port = builder.ports.resolve_index(port, "port", &[], &mut self.notes);
            for message in group.messages.iter().flat_map(|name| self.concrete_messages(name)) {
                events.extend(port.map(|port| {
                    (
                        builder.role.add_event(
                            Some(iopkit_ir::PortId::from_index(port)),
                            group.direction,
                            &message.compiled,
                        ),
                        message,
                    )
                }));
            }
        }
        events.sort_by_key(|(event, _)| *event);
        events.dedup_by_key(|(event, _)| *event);
        events
    }
}
