//! Compiles a machine: its states, and which of its instances each event reaches.

use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::HashSet;
use iopkit_ir::evaluator::Expr;
use iopkit_ir::role::{MachineDefinition, State, View};
use iopkit_ir::{EventKindId, Guarantees};

use super::messages::MessageInfo;
use super::role::RoleBuilder;
use super::scope::{MachineNames, Scope, Table};
use super::types::Type;
use super::{Checker, MAX_LISTED};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{self, ExprKind, MachineItem, Name};

/// A monitor that has lost track of an instance tries every one.
const MAX_STATES: usize = 10_000;

/// An event that a machine sees, with the filter and the keys that a `sees` line gives it.
type Sighting<'a> = (EventKindId, Arc<MessageInfo>, Option<&'a ast::Expr>, Option<&'a [ast::Expr]>);

/// A machine while it is being compiled.
pub struct MachineBuilder<'m> {
    pub machine: MachineDefinition,
    pub names: &'m MachineNames,
    pub states: Table<()>,
}

impl Checker<'_> {
    /// The rules that stand directly in a role are one machine with one state.
    pub fn standing_rules(&mut self, rules: &[&ast::Transition], scope: &Scope, role: &mut RoleBuilder) {
        for rule in
            rules.iter().filter(|rule| !rule.modality.is_some_and(|(modality, _)| modality.is_prohibition()))
        {
            self.report(Diagnostic::error(
                rule.span,
                "a rule outside a machine needs `must not` or `should not`",
            ));
        }
        let name = Name { text: "".into(), span: rules[0].span };
        let header = ast::Machine {
            name,
            keys: Vec::new(),
            condition: None,
            needs: Guarantees::NONE,
            implied_by: None,
            clause: None,
            items: Vec::new(),
        };
        self.machine_with(&header, rules, scope, role);
    }

    pub fn machine(&mut self, declared: &ast::Machine, scope: &Scope, role: &mut RoleBuilder) {
        let transitions: Vec<&ast::Transition> = (declared.items.iter())
            .filter_map(|item| {
                if let MachineItem::Transition(transition) = item { Some(&**transition) } else { None }
            })
            .collect();
        self.machine_with(declared, &transitions, scope, role);
    }

    fn machine_with(
        &mut self,
        declared: &ast::Machine,
        transitions: &[&ast::Transition],
        scope: &Scope,
        role: &mut RoleBuilder,
    ) {
        if !self.at_most(declared.keys.len(), MAX_LISTED, ["machine", "keys"], declared.name.span) {
            return;
        }
        let mut names = MachineNames::default();
        let views = self.views(declared, transitions, &mut names, scope, role);
        let mut vars = Vec::new();
        for item in &declared.items {
            if let MachineItem::Var(variable) = item {
                vars.push(self.declare_variable(variable, &mut names.vars));
            }
        }
        let states = self.states(transitions);
        if !self.at_most(states.entries.len(), MAX_STATES, ["machine", "states"], declared.name.span) {
            return;
        }
        let state = |name: &str| State { name: name.into(), ..State::default() };
        let machine = MachineDefinition {
            name: declared.name.text.clone(),
            keys: declared.keys.iter().map(|key| key.text.clone()).collect(),
            condition: self.condition(declared.condition.as_ref(), &Scope::default()),
            needs: declared.needs,
            implied_given: declared.implied_by.as_ref().and_then(|name| self.find_machine_needs(name, role)),
            lifetime: declared.items.iter().find_map(|item| match item {
                MachineItem::Lifetime(duration) => {
                    Some(self.expect(duration, &Type::Duration, &Scope::default()))
                }
                _ => None,
            }),
            clause: declared.clause.clone(),
            source: Some(self.place(declared.name.span)),
            variable_names: vars.iter().map(|(name, _)| name.clone()).collect(),
            initial_values: vars.into_iter().map(|(_, initial)| initial).collect(),
            states: if states.entries.is_empty() {
                vec![state("any")]
            } else {
                states.names().map(state).collect()
            },
            transitions: Vec::new(),
            views,
            unconstrained: Vec::new(),
            has_multiple_output_ports: false,
        };
        let mut builder = MachineBuilder { machine, names: &names, states };
        for transition in transitions {
            self.transition(transition, &mut builder, scope, role);
        }
        self.mark_final_states(declared, &mut builder);
        self.warn_of_unreachable_states(&builder);
        role.role.machines.push(builder.machine);
    }

    fn find_machine_needs(&mut self, name: &Name, role: &RoleBuilder) -> Option<Guarantees> {
        let machines = &role.role.machines;
        let needs = machines.iter().find(|machine| machine.name == name.text).map(|machine| machine.needs);
        if needs.is_none_or(Guarantees::is_empty) {
            let message = format!("`{}` is not an earlier machine with `needs`", name.text);
            let names = machines.iter().map(|machine| machine.name.as_str());
            self.notes.report_near(Diagnostic::error(name.span, message), &name.text, names);
        }
        needs
    }

    /// States exist by being mentioned, and the first one mentioned is the initial one.
    fn states(&mut self, transitions: &[&ast::Transition]) -> Table<()> {
        let mut states = Table::default();
        for name in
            transitions.iter().flat_map(|transition| transition.sources.iter().chain(&transition.target))
        {
            if states.index(&name.text).is_none() {
                states.define(name, format!("state {}", name.text), (), &mut self.notes);
            }
        }
        states
    }

    fn views(
        &mut self,
        declared: &ast::Machine,
        transitions: &[&ast::Transition],
        names: &mut MachineNames,
        scope: &Scope,
        role: &mut RoleBuilder,
    ) -> BTreeMap<EventKindId, Vec<View>> {
        let mut sightings: Vec<Sighting> = Vec::new();
        for item in &declared.items {
            let MachineItem::Sees { events, filter, keys } = item else { continue };
            if keys.as_ref().is_some_and(|keys| keys.len() > declared.keys.len()) {
                self.report(Diagnostic::error(
                    events[0].span,
                    "`as` gives more values than the machine has keys",
                ));
            }
            let events = self.events(events, role).into_iter();
            sightings
                .extend(events.map(|(event, message)| (event, message, filter.as_ref(), keys.as_deref())));
        }
        let mut sighted: HashSet<EventKindId> = sightings.iter().map(|(event, ..)| *event).collect();
        for transition in transitions {
            let ast::Trigger::Events(events) = &transition.trigger else { continue };
            for (event, message) in self.events(events, role) {
                if sighted.insert(event) {
                    sightings.push((event, message, None, None));
                }
            }
        }
        let mut key_types = vec![None; declared.keys.len()];
        let mut views: BTreeMap<EventKindId, Vec<View>> = BTreeMap::new();
        for (event, message, filter, given) in sightings {
            let scope = Scope { event: Some(&message), ..scope.clone() };
            let keys = declared.keys.iter().zip(&mut key_types).enumerate().map(|(index, (key, known))| {
                let (expr, of) = match given {
                    Some(given) => self.expression(given.get(index)?, &scope),
                    None => self.key_of_event(key, &scope)?,
                };
                let span = given.map_or(key.span, |given| given[index].span);
                *known = Some(self.agree(known.as_ref().unwrap_or(&Type::Any), &of, span));
                Some(expr)
            });
            let keys = keys.collect();
            views.entry(event).or_default().push(View { filter: self.condition(filter, &scope), keys });
        }
        for (key, of) in declared.keys.iter().zip(key_types) {
            if of.is_none() && !self.notes.diagnostics.iter().any(|earlier| earlier.is_error) {
                let message =
                    format!("no event of this machine has a field `{}`, and no `let` gives it", key.text);
                let fields = views.keys().flat_map(|&event| &role.role.events[event].message.fields);
                self.notes.report_near(
                    Diagnostic::error(key.span, message),
                    &key.text,
                    fields.map(|field| field.name.as_str()),
                );
            }
            let of = of.unwrap_or(Type::Any);
            names.keys.define(key, format!("key {}: {of}", key.text), of, &mut self.notes);
        }
        views
    }

    /// A key is the event's field of that name, or else the role's `let`, if the event has the fields that it needs.
    fn key_of_event(&mut self, key: &Name, scope: &Scope) -> Option<(Expr, Type)> {
        scope.event?.fields.index(&key.text).or(scope.role?.lets.index(&key.text))?;
        let reported = self.notes.diagnostics.len();
        let typed = self.expression(&ast::Expr { kind: ExprKind::Name(key.clone()), span: key.span }, scope);
        let is_missing = |found: &Diagnostic| found.message.starts_with("unknown name");
        if self.notes.diagnostics[reported..].iter().any(is_missing) {
            self.notes.diagnostics.truncate(reported);
            return None;
        }
        Some(typed)
    }

    /// The initial state is final, and so are those listed or, with no list, those that nothing leaves.
    fn mark_final_states(&mut self, declared: &ast::Machine, builder: &mut MachineBuilder) {
        let lists = declared
            .items
            .iter()
            .filter_map(|item| if let MachineItem::Final(names) = item { Some(names) } else { None });
        let listed: Vec<&Name> = lists.flatten().collect();
        let MachineDefinition { states, transitions, .. } = &mut builder.machine;
        for (index, state) in states.iter_mut().enumerate() {
            let leaves =
                |&transition: &usize| transitions[transition].target.is_some_and(|target| target != index);
            state.is_final = index == 0 || (listed.is_empty() && !state.transitions.iter().any(leaves));
        }
        for name in listed {
            if let Some(index) = builder.states.resolve_index(name, "state", &[], &mut self.notes) {
                states[index].is_final = true;
            }
        }
    }

    fn warn_of_unreachable_states(&mut self, builder: &MachineBuilder) {
        let MachineDefinition { states, transitions, .. } = &builder.machine;
        let mut reached = vec![false; states.len()];
        let mut frontier = vec![0];
        while let Some(state) = frontier.pop() {
            if !std::mem::replace(&mut reached[state], true) {
                frontier.extend(
                    states[state].transitions.iter().filter_map(|&transition| transitions[transition].target),
                );
            }
        }
        for (state, _) in builder.states.entries.iter().zip(reached).filter(|(_, reached)| !reached) {
            let message = format!("state `{}` cannot be reached from `{}`", state.name.text, states[0].name);
            self.notes.report_near(
                Diagnostic::warning(state.name.span, message),
                &state.name.text,
                builder.states.names(),
            );
        }
    }
}
