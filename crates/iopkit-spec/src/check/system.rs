//! Compiles the wiring of a system.

use std::sync::Arc;

use hashbrown::HashSet;
use iopkit_ir::role::Role;
use iopkit_ir::{Link, LinkFaults, SystemDefinition, SystemParty, Text};

use super::Checker;
use super::scope::{Scope, Table};
use super::types::Type;
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{self, Name, SystemItem};

const MAX_PARTIES: usize = 10_000;

impl Checker<'_> {
    pub fn system(&mut self, declared: &ast::System, roles: &Table<Arc<Role>>) -> SystemDefinition {
        let mut system = SystemDefinition::new(&declared.name.text);
        let mut parties: Table<Option<Arc<Role>>> = Table::default();
        let mut purposes = Table::default();
        for item in &declared.items {
            if let SystemItem::Party { name, role } = item {
                let compiled = roles.resolve(role, "role", &[], &mut self.notes).cloned();
                system.parties.push(SystemParty::new(&name.text, compiled.clone().unwrap_or_default()));
                parties.define(
                    name,
                    format!("party {}: {}", name.text, role.text),
                    compiled,
                    &mut self.notes,
                );
            }
        }
        if system.parties.is_empty() {
            self.report(
                Diagnostic::error(declared.name.span, "this system has no party")
                    .help("add `party name: Role`"),
            );
        }
        self.at_most(system.parties.len(), MAX_PARTIES, ["system", "parties"], declared.name.span);
        let mut taken = HashSet::new();
        for item in &declared.items {
            match item {
                SystemItem::Party { .. } => {}
                SystemItem::Link { ends, properties } => {
                    let [first, second] = ends.each_ref().map(|end| self.link_end(end, &parties, &mut taken));
                    let has = |property: &str| properties.iter().any(|name| name.text == property);
                    let faults = LinkFaults {
                        lossy: has("lossy"),
                        duplicating: has("duplicating"),
                        reordering: has("reordering"),
                        cuttable: has("cuttable"),
                    };
                    system.links.extend(first.zip(second).map(|ends| Link { ends: ends.into(), faults }));
                }
                SystemItem::Setting(name, value) => match name.text.as_str() {
                    "bound" => system.bound = self.count(value) as usize,
                    "scope" => system.scope = Some(self.count(value)),
                    "deadline" => system.deadline = self.expect(value, &Type::Duration, &Scope::default()),
                    _ => system.tolerance = self.expect(value, &Type::Duration, &Scope::default()),
                },
                SystemItem::Waive(clause) => {
                    let known =
                        || system.parties.iter().flat_map(|party| party.role.clauses()).map(Text::as_str);
                    if known().all(|known| known != clause.text) {
                        let unknown =
                            Diagnostic::warning(clause.span, "no rule of this system has this clause");
                        self.notes.report_near(unknown, &clause.text, known());
                    }
                    system.waivers.push(clause.text.clone());
                }
                SystemItem::Purpose { name, text } => {
                    purposes.define(
                        name,
                        format!("purpose {} = {}", name.text, text.text),
                        (),
                        &mut self.notes,
                    );
                    system.purposes.push((name.text.clone(), text.text.clone()));
                    self.purpose_spans.push(text.span);
                }
            }
        }
        system
    }

    fn link_end(
        &mut self,
        (party, port): &(Name, Name),
        parties: &Table<Option<Arc<Role>>>,
        taken: &mut HashSet<(usize, Text)>,
    ) -> Option<(usize, Text)> {
        let index = parties.resolve_index(party, "party", &[], &mut self.notes)?;
        let ports = &parties.entries[index].meaning.as_ref()?.ports;
        let lower = || ports.iter().filter(|known| known.lower).map(|known| known.name.as_str());
        let end = (index, port.text.clone());
        if lower().all(|known| known != port.text) {
            let unknown =
                Diagnostic::error(port.span, format!("`{}` has no lower port `{}`", party.text, port.text));
            self.notes.report_near(unknown, &port.text, lower());
        } else if !taken.insert(end.clone()) {
            self.report(Diagnostic::error(party.span.to(port.span), "this port is linked twice"));
        }
        Some(end)
    }

    fn count(&mut self, written: &ast::Expr) -> u32 {
        let count = self.constant(written, &Type::Int).as_int().and_then(|count| u32::try_from(count).ok());
        count.filter(|&count| count > 0).unwrap_or_else(|| {
            self.report(Diagnostic::error(written.span, "expected a positive number"));
            1
        })
    }
}

/// The system of a file that declares none: a party per role, linked where two share a lower port's name.
pub fn implicit_system(roles: &Table<Arc<Role>>) -> SystemDefinition {
    let mut system = SystemDefinition::new("main");
    system.parties =
        roles.entries.iter().map(|role| SystemParty::new(&role.name.text, role.meaning.clone())).collect();
    let mut ends: Vec<(usize, Text)> = (system.parties.iter().enumerate())
        .flat_map(|(index, party)| {
            party.role.ports.iter().filter(|port| port.lower).map(move |port| (index, port.name.clone()))
        })
        .collect();
    ends.sort_by(|first, second| first.1.cmp(&second.1));
    let pairs =
        ends.chunk_by(|first, second| first.1 == second.1).filter_map(|ends| ends.to_vec().try_into().ok());
    system.links = pairs.map(|ends| Link { ends, faults: LinkFaults::default() }).collect();
    system
}
