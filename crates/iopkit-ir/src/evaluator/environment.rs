//! Evaluates expressions in three-valued logic.

use std::borrow::Cow;

use super::operations::{apply_arithmetic, compare, elements, is_arithmetic, is_comparison, look_up};
use super::{Expr, Fuel, Operator, VariableScope};
use crate::value::Value;

struct Locals<'a> {
    value: &'a Value,
    outer: Option<&'a Locals<'a>>,
}

#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub fuel: &'a Fuel,
    /// Indexed by [`VariableScope`]. An out-of-range slot reads as unknown.
    scopes: [&'a [Value]; 4],
    locals: Option<&'a Locals<'a>>,
}

impl<'a> Environment<'a> {
    #[inline(always)]
    pub fn new(fuel: &'a Fuel, role_variables: &'a [Value]) -> Self {
        Self { fuel, scopes: [&[]; 4], locals: None }.with(VariableScope::Role, role_variables)
    }

    #[inline(always)]
    pub fn with(mut self, scope: VariableScope, values: &'a [Value]) -> Self {
        self.scopes[scope as usize] = values;
        self
    }

    #[inline(always)]
    pub fn scope_values(&self, scope: VariableScope) -> &'a [Value] {
        self.scopes[scope as usize]
    }

    /// Like [`value`](Self::value), but assigns to `destination`, which is faster if that already has the
    /// same type.
    #[inline(always)]
    pub fn write(&self, expr: &Expr, destination: &mut Value) {
        match self.borrow_lvalue(expr) {
            Some(value) => destination.clone_from(value),
            None => *destination = self.compute(expr).into_owned(),
        }
    }

    #[inline(always)]
    pub fn value(&self, expr: &Expr) -> Value {
        match self.borrow_lvalue(expr) {
            Some(value) => value.clone(),
            None => self.compute(expr).into_owned(),
        }
    }

    /// Returns the truth value of `expr`, or `None` if it is unknown. `none` counts as false.
    #[inline(always)]
    pub fn evaluate_condition(&self, expr: &Expr) -> Option<bool> {
        match expr {
            Expr::FlatCondition(flat_condition) => flat_condition.decide(self),
            Expr::Const(Value::Bool(is_true)) => Some(*is_true),
            _ => self.evaluate_condition_tree(expr),
        }
    }

    pub fn evaluate_condition_tree(&self, expr: &Expr) -> Option<bool> {
        match expr {
            Expr::Not(operand) => self.evaluate_condition(operand).map(|is_true| !is_true),
            Expr::Binary(operator @ (Operator::And | Operator::Or), operands) => {
                let short_circuit_value = Some(*operator == Operator::Or);
                let left = self.evaluate_condition(&operands[0]);
                if left == short_circuit_value {
                    return left;
                }
                let right = self.evaluate_condition(&operands[1]);
                if right == short_circuit_value { right } else { left.and(right) }
            }
            Expr::Binary(operator, operands) if is_comparison(*operator) => {
                let (left, right) = (self.eval(&operands[0]), self.eval(&operands[1]));
                self.fuel.charge_scan(&right).then(|| compare(*operator, &left, &right))?
            }
            _ => match *self.eval(expr) {
                Value::Unknown => None,
                Value::Bool(is_true) => Some(is_true),
                _ => Some(false),
            },
        }
    }

    #[inline(always)]
    pub fn is_true(&self, expr: &Expr) -> bool {
        self.evaluate_condition(expr) == Some(true)
    }

    #[inline(always)]
    pub fn may_be_true(&self, expr: &Expr) -> bool {
        self.evaluate_condition(expr) != Some(false)
    }

    /// Borrows the value of a constant, field, key, variable or local.
    #[inline(always)]
    fn borrow_slot<'e>(&self, expr: &'e Expr) -> Option<&'e Value>
    where
        'a: 'e,
    {
        match expr {
            Expr::Slot(scope, index) => {
                Some(self.scope_values(*scope).get(*index).unwrap_or(&Value::Unknown))
            }
            Expr::Const(value) => Some(value),
            Expr::Local(index) => {
                (0..*index).try_fold(self.locals?, |locals, _| locals.outer).map(|locals| locals.value)
            }
            _ => None,
        }
    }

    /// Borrows the value of a slot or of an index expression on one. Returns `None` for any other expression.
    #[inline(always)]
    fn borrow_lvalue<'e>(&self, expr: &'e Expr) -> Option<&'e Value>
    where
        'a: 'e,
    {
        match expr {
            Expr::Binary(Operator::Index, operands) => self.borrow_entry(operands),
            _ => self.borrow_slot(expr),
        }
    }

    fn borrow_entry<'e>(&self, [container, index]: &'e [Expr; 2]) -> Option<&'e Value>
    where
        'a: 'e,
    {
        Some(look_up(self.borrow_lvalue(container)?, &self.eval(index)))
    }

    /// Evaluates `expr`, borrowing where possible, so that indexing a large map copies nothing.
    #[inline(always)]
    pub fn eval<'e>(&self, expr: &'e Expr) -> Cow<'e, Value>
    where
        'a: 'e,
    {
        self.borrow_lvalue(expr).map_or_else(|| self.compute(expr), Cow::Borrowed)
    }

    fn compute<'e>(&self, expr: &'e Expr) -> Cow<'e, Value>
    where
        'a: 'e,
    {
        Cow::Owned(match expr {
            Expr::Binary(Operator::Index, operands) => {
                look_up(&self.eval(&operands[0]), &self.eval(&operands[1])).clone()
            }
            Expr::Binary(Operator::OrElse, operands) => {
                let first = self.eval(&operands[0]);
                return if matches!(*first, Value::None) { self.eval(&operands[1]) } else { first };
            }
            Expr::Binary(operator, operands) if is_arithmetic(*operator) => {
                let (left, right) = (self.eval(&operands[0]), self.eval(&operands[1]));
                if self.fuel.charge_concatenation([&left, &right]) {
                    apply_arithmetic(*operator, &left, &right)
                } else {
                    Value::Unknown
                }
            }
            Expr::Not(_) | Expr::Binary(..) | Expr::FlatCondition(_) => {
                self.evaluate_condition(expr).map_or(Value::Unknown, Value::Bool)
            }
            Expr::If(parts) => match self.evaluate_condition(&parts[0]) {
                Some(is_true) => return self.eval(&parts[if is_true { 1 } else { 2 }]),
                None => Value::Unknown,
            },
            Expr::Let(parts) => self.binding(&self.eval(&parts[0]), |inner| inner.value(&parts[1])),
            Expr::Body(body) if self.fuel.charge_step() => return self.eval(&body.0),
            Expr::Body(_) | Expr::InCapture | Expr::Guaranteed(_) | Expr::Local(_) => Value::Unknown,
            Expr::Builtin(builtin, arguments) => {
                let apply = |values: &[&Value]| builtin.apply(values, self.fuel);
                match &arguments[..] {
                    [only] => apply(&[&self.eval(only)]),
                    [first, second] => apply(&[&self.eval(first), &self.eval(second)]),
                    [first, second, third] => {
                        apply(&[&self.eval(first), &self.eval(second), &self.eval(third)])
                    }
                    _ => Value::Unknown,
                }
            }
            Expr::List(items) => {
                self.fuel.charge_value(items.iter().map(|item| self.value(item)).collect::<Vec<_>>().into())
            }
            Expr::Comprehension(parts) => self
                .evaluate_comprehension(parts)
                .map_or(Value::Unknown, |items| self.fuel.charge_value(items.into())),
            Expr::Const(_) | Expr::Slot(..) => return self.eval(expr),
        })
    }

    pub fn binding<T>(&self, value: &Value, body: impl FnOnce(&Environment) -> T) -> T {
        body(&Environment { locals: Some(&Locals { value, outer: self.locals }), ..*self })
    }

    fn evaluate_comprehension(&self, [source, filter, item]: &[Expr; 3]) -> Option<Vec<Value>> {
        let source = Some(self.eval(source)).filter(|source| **source != Value::Unknown)?;
        let mut items = Vec::new();
        for element in elements(&source) {
            self.fuel.charge_step().then_some(())?;
            items.extend(self.binding(element, |inner| {
                Some(inner.evaluate_condition(filter)?.then(|| inner.value(item)))
            })?);
        }
        Some(items)
    }
}
