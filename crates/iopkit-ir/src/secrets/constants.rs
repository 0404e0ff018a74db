//! The secret fields of a system, and the constants that its specification has for them.

use std::collections::BTreeSet;

use crate::evaluator::{Expr, VariableScope};
use crate::message::{Field, MessageKind, ValueSource};
use crate::role::Trigger;
use crate::system::System;
use crate::value::Value;

/// Returns the nonempty texts in the value of a secret field.
pub(super) fn list_texts(value: &Value) -> Vec<&[u8]> {
    let items = value.as_list().unwrap_or(std::slice::from_ref(value));
    items.iter().filter_map(Value::as_bytes).filter(|bytes| !bytes.is_empty()).collect()
}

/// Returns `bytes` as a quoted literal, as a message displays it.
pub(super) fn format_literal(bytes: &[u8]) -> String {
    Value::from_bytes(bytes).to_string()
}

/// Appends the constants that `expression` compares with a secret one of the event's `fields`.
fn collect_compared_constants(expression: &mut Expr, fields: &[Field], constants: &mut Vec<Value>) {
    if let Expr::Binary(_, operands) = expression
        && let [Expr::Slot(VariableScope::Fields, index), Expr::Const(value)]
        | [Expr::Const(value), Expr::Slot(VariableScope::Fields, index)] = &**operands
        && fields.get(*index).is_some_and(|field| field.is_secret)
    {
        constants.push(value.clone());
    }
    expression
        .subexpressions_mut()
        .iter_mut()
        .for_each(|part| collect_compared_constants(part, fields, constants));
}

impl System {
    /// Returns the message kind and the name of each secret field.
    pub(super) fn list_secret_fields(&self) -> BTreeSet<(MessageKind, String)> {
        let events = self.party_ids().flat_map(|party| &self.role(party).events);
        let fields = events.flat_map(|event| {
            let secret_fields = event.message.fields.iter().filter(|field| field.is_secret);
            secret_fields.map(|field| (event.message.kind.clone(), field.name.to_string()))
        });
        fields.collect()
    }

    /// Returns the distinct constants that the specification gives to secret fields or compares with them, in the
    /// order of their declarations.
    pub(super) fn list_secret_constants(&self) -> Vec<Vec<u8>> {
        let mut constants = Vec::new();
        for role in self.party_ids().map(|party| self.role(party)) {
            for field in
                role.events.iter().flat_map(|event| &event.message.fields).filter(|field| field.is_secret)
            {
                constants.push(field.default.clone());
                if let ValueSource::Samples(samples) = &field.source {
                    constants.extend_from_slice(samples);
                }
            }
            for transition in role.machines.iter().flat_map(|machine| &machine.transitions) {
                let Trigger::Event(event) = transition.trigger else { continue };
                let fields = &role.events[event].message.fields;
                if !fields.iter().any(|field| field.is_secret) {
                    continue;
                }
                for (index, expression) in
                    transition.variants.iter().flatten().chain(&transition.fixed_fields)
                {
                    if let Expr::Const(value) = expression
                        && fields.get(*index).is_some_and(|field| field.is_secret)
                    {
                        constants.push(value.clone());
                    }
                }
                collect_compared_constants(&mut transition.condition.clone(), fields, &mut constants);
            }
        }
        let mut seen = BTreeSet::new();
        constants.iter().flat_map(list_texts).filter(|text| seen.insert(*text)).map(<[u8]>::to_vec).collect()
    }

    /// Returns the constants of secret fields as quoted literals, in the order of their declarations.
    pub fn list_secret_literals(&self) -> Vec<String> {
        self.list_secret_constants().iter().map(|constant| format_literal(constant)).collect()
    }
}
