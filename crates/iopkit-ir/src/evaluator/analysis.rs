//! Computes the read set of an expression.

use super::{Expr, VariableScope};

#[derive(Clone, Copy, Default)]
pub struct ReadSet {
    pub role_variables: bool,
    pub fields: bool,
    pub in_capture: bool,
    pub calls: bool,
    /// A key or a variable of the machine.
    pub instance: bool,
    /// A local that is bound outside the expression.
    pub outer_locals: bool,
    pub nodes: usize,
}

impl ReadSet {
    pub fn from_expr(expr: &Expr) -> Self {
        let mut reads = Self::default();
        reads.add(expr, 0);
        reads
    }

    fn add(&mut self, expr: &Expr, local_count: usize) {
        self.nodes += 1;
        match expr {
            Expr::Slot(VariableScope::Role, _) => self.role_variables = true,
            Expr::Slot(VariableScope::Fields, _) => self.fields = true,
            Expr::Slot(VariableScope::Keys | VariableScope::Machine, _) => self.instance = true,
            Expr::Local(index) => self.outer_locals |= *index >= local_count,
            Expr::Not(operand) => self.add(operand, local_count),
            Expr::Binary(_, operands) => self.add_all(&operands[..], local_count, 0),
            Expr::If(parts) => self.add_all(&parts[..], local_count, 0),
            Expr::Builtin(_, parts) | Expr::List(parts) => self.add_all(parts, local_count, 0),
            Expr::Let(parts) => self.add_all(&parts[..], local_count, 1),
            Expr::Comprehension(parts) => self.add_all(&parts[..], local_count, 1),
            Expr::InCapture => self.in_capture = true,
            Expr::Body(_) => self.calls = true,
            Expr::FlatCondition(flat_condition) => self.add(&flat_condition.general, local_count),
            Expr::Const(_) | Expr::Guaranteed(_) => {}
        }
    }

    /// Adds `parts`. All but the first are in the scope of `binding_count` additional locals.
    fn add_all(&mut self, parts: &[Expr], local_count: usize, binding_count: usize) {
        for (index, part) in parts.iter().enumerate() {
            self.add(part, local_count + if index == 0 { 0 } else { binding_count });
        }
    }
}
