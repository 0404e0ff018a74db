//! Hoists reads of role variables to the time at which an event is observed.
//!
//! A machine may consume an input long after it was observed. If its guard read the role variables then, the
//! verdict would depend on the time of evaluation.
//!
//! A machine may take an input long after it was observed. If its guard read the role's variables
//! then, the verdict would depend on when the monitor evaluated it.

use crate::evaluator::{Expr, ReadSet, Statement, VariableScope};
use crate::role::EventKind;

/// Replaces each maximal subexpression that reads role variables, but no instance state, with a derived
/// value.
pub fn hoist_role_reads(expr: &mut Expr, kind: &mut EventKind) {
    let reads = ReadSet::from_expr(expr);
    if !reads.role_variables {
        return;
    }
    if !reads.instance && !reads.outer_locals {
        let index = kind.derived.iter().position(|existing| existing == expr).unwrap_or_else(|| {
            kind.derived.push(expr.clone());
            kind.derived.len() - 1
        });
        *expr = Expr::Slot(VariableScope::Fields, kind.message.fields.len() + index);
        return;
    }
    expr.subexpressions_mut().iter_mut().for_each(|part| hoist_role_reads(part, kind));
}

pub fn hoist_role_reads_in_statements(statements: &mut [Statement], kind: &mut EventKind) {
    for statement in statements {
        match statement {
            Statement::Assign { path, value, .. } => {
                path.iter_mut().chain([value]).for_each(|expr| hoist_role_reads(expr, kind))
            }
            Statement::Let(value, body) | Statement::For(value, body) => {
                hoist_role_reads(value, kind);
                hoist_role_reads_in_statements(body, kind);
            }
            Statement::If(condition, then, otherwise) => {
                hoist_role_reads(condition, kind);
                hoist_role_reads_in_statements(then, kind);
                hoist_role_reads_in_statements(otherwise, kind);
            }
            Statement::Send(..) => {}
        }
    }
}
