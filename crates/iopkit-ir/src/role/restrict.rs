//! Restricts a role to what can be decided with the guarantees of an event source.
//!
//! A variable whose guarantee is missing is unknown at all times. Substituting that before the role runs lets constant
//! folding remove the rules and handlers that depend on it, so they cost nothing per event.

use crate::evaluator::{Expr, Statement, VariableScope};
use crate::guarantees::Guarantees;
use crate::role::{Modality, Role, Transition, Trigger};
use crate::value::Value;

impl Role {
    /// Removes or weakens each part that needs more than `provided`, and fills in `rule_needs`.
    pub(super) fn restrict(&mut self, provided: Guarantees) {
        let restriction = Restriction { provided, variable_needs: &self.variable_needs };
        self.rule_needs = vec![Guarantees::NONE; self.rules.len()];
        for machine in &mut self.machines {
            for transition in &mut machine.transitions {
                self.rule_needs[transition.rule] |=
                    machine.needs | restriction.apply_to_transition(transition);
            }
            for view in machine.views.values_mut().flatten() {
                for expr in view.keys.iter_mut().flatten().chain([&mut view.filter]) {
                    restriction.apply_to_expr(expr);
                }
            }
        }
        self.machines.retain(|machine| {
            provided.contains(machine.needs)
                && machine.implied_given.is_none_or(|needs| !provided.contains(needs))
        });
        for kind in &mut self.events {
            for condition in &mut kind.ignore_conditions {
                restriction.apply_to_expr(condition);
            }
            restriction.apply_to_statements(&mut kind.handler, true);
        }
    }
}

struct Restriction<'a> {
    provided: Guarantees,
    variable_needs: &'a [Guarantees],
}

impl Restriction<'_> {
    /// Returns the guarantees that are needed to decide the transition.
    fn apply_to_transition(&self, transition: &mut Transition) -> Guarantees {
        let Transition { trigger, condition, enabling_condition, within, actions, .. } = transition;
        let (condition_needs, enabling_needs) =
            (self.apply_to_expr(condition), self.apply_to_expr(enabling_condition));
        if let Trigger::After(minimum, maximum) = trigger {
            self.apply_to_expr(minimum);
            self.apply_to_expr(maximum);
        }
        within.iter_mut().for_each(|within| _ = self.apply_to_expr(within));
        self.apply_to_statements(actions, false);
        if transition.modality.is_prohibition() {
            if !self.provided.contains(transition.needs) {
                transition.condition = Expr::FALSE;
            }
            return transition.needs | condition_needs;
        }
        if !self.provided.contains(transition.needs) {
            transition.modality = Modality::Allowed;
        }
        transition.needs | enabling_needs
    }

    /// Returns the guarantees that the variables in `expr` need.
    fn apply_to_expr(&self, expr: &mut Expr) -> Guarantees {
        match *expr {
            Expr::Slot(VariableScope::Role, variable) => {
                if !self.provided.contains(self.variable_needs[variable]) {
                    *expr = Expr::Const(Value::Unknown);
                }
                self.variable_needs[variable]
            }
            Expr::Guaranteed(needs) => {
                *expr = Expr::Const(self.provided.contains(needs).into());
                needs
            }
            _ => expr
                .subexpressions_mut()
                .iter_mut()
                .fold(Guarantees::NONE, |needs, part| needs | self.apply_to_expr(part)),
        }
    }

    /// A handler assigns the role's variables, and an action those of its machine.
    fn apply_to_statements(&self, statements: &mut Vec<Statement>, is_handler: bool) {
        statements.retain(|statement| match statement {
            Statement::Assign { variable, .. } if is_handler => {
                self.provided.contains(self.variable_needs[*variable])
            }
            _ => true,
        });
        for statement in statements {
            match statement {
                Statement::Assign { path, value, .. } => {
                    path.iter_mut().chain([value]).for_each(|expr| _ = self.apply_to_expr(expr))
                }
                Statement::Let(value, body) | Statement::For(value, body) => {
                    self.apply_to_expr(value);
                    self.apply_to_statements(body, is_handler);
                }
                Statement::If(condition, then, otherwise) => {
                    self.apply_to_expr(condition);
                    self.apply_to_statements(then, is_handler);
                    self.apply_to_statements(otherwise, is_handler);
                }
                Statement::Send(_, fields) => {
                    fields.iter_mut().for_each(|field| _ = self.apply_to_expr(field))
                }
            }
        }
    }
}
