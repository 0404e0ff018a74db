//! `@lazy` and `@fuzzy` variables and parameters, whose expressions are evaluated when they are read.
//!
//! Until then the slot holds a lost term that identifies the expression. If that term reaches an event
//! by any other way than a read, the test is partial.

use super::evaluator::{Evaluator, Frame};
use super::expressions::MAX_NESTING;
use crate::Limit;
use crate::syntax::ast::{Expression, Type};
use crate::terms::{Op, Term};

/// An unevaluated expression, and the scope in which it is written.
#[derive(Clone, Copy)]
pub(super) struct Thunk<'p> {
    expression: &'p Expression<'p>,
    frame: Frame,
    component_slot: usize,
}

impl<'p> Evaluator<'p> {
    /// Evaluates what is bound to a variable or parameter of type `ty`, unless that type defers it.
    pub fn evaluate_or_defer(&mut self, expression: &'p Expression, ty: &Type) -> Term {
        if !matches!(ty, Type::Deferred { .. }) || matches!(expression, Expression::Dash) {
            return self.evaluate(expression);
        }
        let frame = Frame { end_slot: self.frame().end_slot.min(self.run.slots.len()), ..*self.frame() };
        let placeholder = self.terms.lost(Limit::DeferredValue);
        self.run
            .thunks
            .insert(placeholder, Thunk { expression, frame, component_slot: self.running.first_slot });
        placeholder
    }

    pub fn is_deferred(&self, value: Term) -> bool {
        matches!(self.terms.op(value), Op::Lost(Limit::DeferredValue, _))
    }

    /// Evaluates the expression that `placeholder` identifies.
    #[cold]
    pub fn evaluate_deferred(&mut self, placeholder: Term) -> Term {
        let thunk =
            self.run.thunks.get(&placeholder).filter(|thunk| thunk.component_slot == self.running.first_slot);
        let Some(&Thunk { expression, frame, .. }) = thunk else { return placeholder };
        if !self.goes_on() || self.run.frames.len() > MAX_NESTING / 4 {
            return self.lose(Limit::Recursion);
        }
        self.evaluate_in_frame(expression, frame)
    }

    /// Reads a slot that holds a placeholder. A `@lazy` one keeps the result.
    #[cold]
    pub fn read_deferred_slot(&mut self, slot: usize) -> Term {
        let (value, ty) = (self.evaluate_deferred(self.value(slot)), self.run.types[slot]);
        let value = self.coerce(value, ty);
        if !matches!(ty.ty, Type::Deferred { is_fuzzy: true, .. }) {
            self.set_value(slot, value);
        }
        value
    }
}
