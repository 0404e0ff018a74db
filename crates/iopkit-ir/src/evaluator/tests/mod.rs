//! Tests of the evaluator on byte strings and records.

mod byte_strings;
mod records;

use super::{Builtin, Environment, Expr, Fuel, Operator, Statement, Update, VariableStore};
use crate::value::Value;

fn evaluate(expr: &Expr) -> Value {
    Environment::new(&Fuel::default(), &[]).value(expr)
}

fn apply_operator(left: &Value, operator: Operator, right: &Value) -> Value {
    evaluate(&Expr::binary(operator, Expr::Const(left.clone()), Expr::Const(right.clone())))
}

fn call_builtin(builtin: Builtin, arguments: &[&Value]) -> Value {
    evaluate(&Expr::Builtin(builtin, arguments.iter().map(|&value| Expr::Const(value.clone())).collect()))
}

/// Executes one assignment to `variable` or, with a `key`, to its entry.
fn assign(variable: &mut Value, key: Option<&Value>, update: Update, value: Value) {
    let path = key.into_iter().cloned().map(Expr::Const).collect();
    let statement = Statement::Assign { variable: 0, path, update, value: Expr::Const(value) };
    VariableStore::Machine(std::slice::from_mut(variable))
        .run(&[statement], &Environment::new(&Fuel::default(), &[]));
}
