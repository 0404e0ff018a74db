//! Event dispatch: field binding, instance selection and handler execution.

use std::sync::Arc;

use iopkit_lts::{Direction, Text};
use smallvec::SmallVec;

use crate::evaluator::{Environment, Expr, SignalQueue, VariableScope, VariableStore, is_uncertain};
use crate::ids::{EventKindId, PortId};
use crate::message::{Fields, Message, MessageSchema, ValueConstraint};
use crate::role::{EventKind, Role, Route};
use crate::value::Value;

/// The keys of one instance. In a selection, an unknown key or part of a key is a wildcard.
pub type Keys = SmallVec<Value, 2>;

impl Role {
    pub fn find_port(&self, name: &str) -> Option<PortId> {
        self.ports.iter().position(|port| port.name == name).map(PortId::from_index)
    }

    /// Returns the kind of event that `message` is on `port`, or `None` if the role never mentions it.
    pub fn find_event(&self, port: PortId, direction: Direction, message: &Message) -> Option<EventKindId> {
        let kind = if self.has_atomic_messages { message.to_atomic_kind() } else { message.kind.clone() };
        self.event_ids.get(&(Some(port), direction, kind)).copied()
    }

    pub fn add_event(
        &mut self,
        port: Option<PortId>,
        direction: Direction,
        message: &Arc<MessageSchema>,
    ) -> EventKindId {
        *self.event_ids.entry((port, direction, message.kind.clone())).or_insert_with(|| {
            self.events.push(EventKind::new(port, direction, message));
            EventKindId::from_index(self.events.len() - 1)
        })
    }

    pub fn is_upper(&self, event: EventKindId) -> bool {
        self.events[event].port.is_some_and(|port| !self.ports[port].lower)
    }

    /// Runs the handlers of `event`, then those of the signals that they send, in FIFO order. `deliver`
    /// receives each signal before its handlers run, with the current role variables.
    #[inline]
    pub fn handle(
        &self,
        event: EventKindId,
        env: &Environment,
        role_variables: &mut [Value],
        [sent, next]: &mut [SignalQueue; 2],
        mut deliver: impl FnMut(EventKindId, &Environment),
    ) {
        VariableStore::Role(role_variables, next).run(&self.events[event].handler, env);
        while !next.is_empty() {
            std::mem::swap(sent, next);
            for (signal, fields) in sent.iter() {
                let env = env.with(VariableScope::Fields, fields);
                deliver(signal, &env.with(VariableScope::Role, role_variables));
                VariableStore::Role(role_variables, next).run(&self.events[signal].handler, &env);
            }
            sent.clear();
        }
    }

    pub fn clauses(&self) -> impl Iterator<Item = &Text> {
        let machine_clauses = self.machines.iter().filter_map(|machine| machine.clause.as_ref());
        self.rules.iter().filter_map(|rule| rule.clause.as_ref()).chain(machine_clauses)
    }

    pub fn initial_variables(&self) -> Vec<Value> {
        self.role_variables.iter().map(|(_, initial)| initial.clone()).collect()
    }
}

impl EventKind {
    pub(super) fn new(port: Option<PortId>, direction: Direction, message: &Arc<MessageSchema>) -> Self {
        let (ignore_conditions, derived, routes, handler) = Default::default();
        let is_restricted =
            |&field: &usize| !matches!(message.fields[field].constraint, ValueConstraint::Any);
        let restricted = (0..message.fields.len()).filter(is_restricted).collect();
        Self {
            port,
            direction,
            message: message.clone(),
            ignore_conditions,
            restricted,
            caseless: Vec::new(),
            derived,
            routes,
            handler,
        }
    }

    /// Describes the first field whose value violates its constraint, if any.
    #[inline]
    pub fn find_constraint_violation(&self, values: &[Value]) -> Option<String> {
        let mut restricted =
            self.restricted.iter().map(|&index| (&self.message.fields[index], &values[index]));
        restricted.find_map(|(field, value)| match (&field.constraint, value) {
            (ValueConstraint::Range(low, high), Value::Int(number)) if !(low..=high).contains(&number) => {
                Some(format!("{} is {number}, outside {low}..{high}", field.name))
            }
            (ValueConstraint::OneOf(variants), _)
                if value
                    .as_bytes()
                    .is_some_and(|name| variants.iter().all(|variant| variant.as_bytes() != name)) =>
            {
                Some(format!("{} is {value}, not one of {}", field.name, variants.join(", ")))
            }
            _ => None,
        })
    }

    /// Appends the derived values to `fields`. Returns `false` if the role ignores the event.
    #[inline(always)]
    pub fn prepare_fields(&self, fields: &mut Fields, env: &Environment) -> bool {
        if self
            .ignore_conditions
            .iter()
            .any(|condition| env.with(VariableScope::Fields, fields).is_true(condition))
        {
            return false;
        }
        fields.truncate(self.message.fields.len());
        for derived in &self.derived {
            let value = env.with(VariableScope::Fields, fields).value(derived);
            fields.push(value);
        }
        true
    }
}

impl Route {
    /// Writes to `keys` the keys that the event in `env` selects, and returns the kind of selection.
    #[inline(always)]
    pub fn select_instances(&self, env: &Environment, keys: &mut [Value]) -> InstanceSelection {
        let views = if env.may_be_true(&self.relevance) { &self.views[..] } else { &[] };
        let Some(view) = views.iter().find(|view| env.may_be_true(&view.filter)) else {
            return InstanceSelection::None;
        };
        let mut selected = InstanceSelection::One;
        for (source, key) in view.keys.iter().zip(keys) {
            env.write(source.as_ref().unwrap_or(&Expr::Const(Value::Unknown)), key);
            match key {
                Value::None => return InstanceSelection::None,
                _ if is_uncertain(key) => selected = InstanceSelection::Wildcard,
                _ => {}
            }
        }
        selected
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InstanceSelection {
    None,
    One,
    /// The live instances that match the known keys.
    Wildcard,
}

pub fn is_selected(keys: &[Value], selected: &[Value]) -> bool {
    keys.iter().zip(selected).all(|(key, pattern)| matches_key(key, pattern))
}

#[inline]
fn matches_key(key: &Value, pattern: &Value) -> bool {
    match (key, pattern) {
        (_, Value::Unknown) => true,
        (Value::List(items), Value::List(patterns)) => {
            items.len() == patterns.len() && is_selected(items, patterns)
        }
        (Value::Record(record), Value::Record(pattern)) => {
            pattern.fields().iter().all(|(name, part)| matches_key(record.get(name), part))
                && record.fields().iter().all(|(name, _)| *pattern.get(name) != Value::None)
        }
        (Value::Map(entries), Value::Map(patterns)) => {
            patterns.iter().all(|(name, part)| matches_key(entries.get(name).unwrap_or(&Value::None), part))
                && entries.keys().all(|name| patterns.get(name).is_some())
        }
        _ => key == pattern,
    }
}
