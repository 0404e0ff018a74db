//! Runs the statements of actions and handlers.

use std::sync::Arc;

use smallvec::SmallVec;

use super::operations::{apply_arithmetic, elements, is_uncertain};
use super::{Environment, Expr, Operator, Statement, Update, VariableScope};
use crate::ids::EventKindId;
use crate::value::{Table, Value};

/// The signals that handlers have sent, oldest first.
#[derive(Default)]
pub struct SignalQueue {
    /// Each signal, with the end index of its values in `fields`.
    sent: Vec<(EventKindId, usize)>,
    /// Entries beyond the last end index are stale, and are retained for reuse.
    fields: Vec<Value>,
}

impl SignalQueue {
    pub fn is_empty(&self) -> bool {
        self.sent.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (EventKindId, &[Value])> {
        let mut start = 0;
        self.sent
            .iter()
            .map(move |&(signal, end)| (signal, &self.fields[std::mem::replace(&mut start, end)..end]))
    }

    pub fn clear(&mut self) {
        self.sent.clear();
    }

    fn push(&mut self, signal: EventKindId, fields: &[Expr], env: &Environment) {
        let start = self.sent.last().map_or(0, |(_, end)| *end);
        let end = start + fields.len();
        if self.fields.len() < end {
            self.fields.resize(end, Value::None);
        }
        fields.iter().zip(&mut self.fields[start..]).for_each(|(field, lvalue)| env.write(field, lvalue));
        self.sent.push((signal, end));
    }
}

/// The variables that statements write: a machine's in an action, the role's in a handler.
pub enum VariableStore<'a> {
    Machine(&'a mut [Value]),
    Role(&'a mut [Value], &'a mut SignalQueue),
}

impl VariableStore<'_> {
    #[inline(always)]
    pub fn run(&mut self, statements: &[Statement], outer: &Environment) {
        if !statements.is_empty() {
            self.run_non_empty(statements, outer);
        }
    }

    fn run_non_empty(&mut self, statements: &[Statement], outer: &Environment) {
        let mut statements = statements.iter();
        loop {
            let (env, signals) = match self {
                Self::Machine(vars) => (outer.with(VariableScope::Machine, vars), None),
                Self::Role(role_variables, signals) => {
                    (outer.with(VariableScope::Role, role_variables), Some(signals))
                }
            };
            // Most statements are false conditions, so skip those without rebuilding the environment.
            let statement = loop {
                let Some(statement) = statements.next() else { return };
                let Statement::If(condition, then, otherwise) = statement else { break Ok(statement) };
                match env.evaluate_condition(condition).map(|is_true| if is_true { then } else { otherwise })
                {
                    Some(branch) if branch.is_empty() => {}
                    Some(branch) if statements.len() == 0 => statements = branch.iter(),
                    Some(branch) => break Err(branch),
                    None => break Ok(statement),
                }
            };
            match statement {
                Err(branch) => self.run_non_empty(branch, outer),
                Ok(undecided @ Statement::If(..)) => {
                    self.invalidate_assigned(std::slice::from_ref(undecided))
                }
                Ok(Statement::Assign { variable, path, update, value }) => {
                    let value = outer.fuel.charge_value(env.value(value));
                    if path.is_empty() {
                        update_in_place(self.variable_mut(*variable), *update, value);
                    } else {
                        let path: SmallVec<Value, 2> = path.iter().map(|index| env.value(index)).collect();
                        update_path(self.variable_mut(*variable), &path, *update, value);
                    }
                }
                Ok(Statement::Let(value, body)) => {
                    let value = env.value(value);
                    self.run_with_local(&value, body, outer);
                }
                Ok(Statement::For(source, body)) => match env.value(source) {
                    Value::Unknown => self.invalidate_assigned(body),
                    source => {
                        for element in elements(&source).take_while(|_| outer.fuel.charge_step()) {
                            self.run_with_local(element, body, outer);
                        }
                    }
                },
                Ok(Statement::Send(signal, fields)) => {
                    if let Some(signals) = signals.filter(|_| outer.fuel.charge_step()) {
                        signals.push(*signal, fields, &env);
                    }
                }
            }
        }
    }

    fn variable_mut(&mut self, index: usize) -> &mut Value {
        let (Self::Machine(values) | Self::Role(values, _)) = self;
        &mut values[index]
    }

    fn run_with_local(&mut self, value: &Value, body: &[Statement], outer: &Environment) {
        outer.binding(value, |inner| self.run(body, inner));
    }

    /// Sets every variable that `statements` assign to unknown, because it is unknown whether they ran.
    fn invalidate_assigned(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Assign { variable, .. } => *self.variable_mut(*variable) = Value::Unknown,
                Statement::Let(_, body) | Statement::For(_, body) => self.invalidate_assigned(body),
                Statement::If(_, then, otherwise) => {
                    self.invalidate_assigned(then);
                    self.invalidate_assigned(otherwise);
                }
                Statement::Send(..) => {}
            }
        }
    }
}

/// Updates the entry at `path` in `lvalue`. To keep values canonical, an empty collection is stored as
/// `none`, and a map entry that is `none` is removed.
fn update_path(lvalue: &mut Value, path: &[Value], update: Update, value: Value) {
    match path.split_first() {
        Some((Value::None, _)) => {}
        Some((key, _)) if is_uncertain(key) || *lvalue == Value::Unknown => *lvalue = Value::Unknown,
        Some((key, rest)) => {
            if *lvalue == Value::None {
                *lvalue = Value::Map(Arc::default());
            }
            if let Value::Map(entries) = lvalue {
                let entries = Arc::make_mut(entries);
                let entry = entries.entry(key);
                update_path(entry, rest, update, value);
                if *entry == Value::None {
                    entries.remove(key);
                }
            }
            clear_if_empty(lvalue);
        }
        None => update_in_place(lvalue, update, value),
    }
}

#[inline]
fn clear_if_empty(lvalue: &mut Value) {
    if lvalue.item_count() == Some(0) {
        *lvalue = Value::None;
    }
}

#[inline(always)]
fn update_in_place(lvalue: &mut Value, update: Update, value: Value) {
    if update == Update::Set {
        *lvalue = value;
    } else {
        apply_compound_update(lvalue, update, value);
    }
    clear_if_empty(lvalue);
}

fn apply_compound_update(lvalue: &mut Value, update: Update, value: Value) {
    match (update, &mut *lvalue) {
        (Update::Add | Update::Subtract, current) => {
            let operator = if update == Update::Add { Operator::Add } else { Operator::Subtract };
            *lvalue = apply_arithmetic(
                operator,
                if *current == Value::None { &Value::Int(0) } else { current },
                &value,
            );
        }
        (Update::Push, Value::None) => *lvalue = vec![value].into(),
        (Update::Push, Value::List(items)) => Arc::make_mut(items).push(value),
        _ if is_uncertain(&value) => *lvalue = Value::Unknown,
        (Update::Insert, Value::None) => *lvalue = Value::Set(Arc::new(Table::from_iter([(value, ())]))),
        (Update::Insert, Value::Set(items)) if items.get(&value).is_none() => {
            _ = Arc::make_mut(items).entry(&value)
        }
        (Update::Remove, Value::Set(items)) => Arc::make_mut(items).remove(&value),
        (Update::Remove, Value::Map(entries)) => Arc::make_mut(entries).remove(&value),
        (Update::Remove, Value::List(items)) => match items.iter().position(|item| *item == value) {
            Some(index) => _ = Arc::make_mut(items).remove(index),
            None if items.iter().any(is_uncertain) => *lvalue = Value::Unknown,
            None => {}
        },
        _ => {}
    }
}
