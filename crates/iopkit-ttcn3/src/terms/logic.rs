//! Conditions and conditional values.

use super::{Op, Parts, Term, Terms, holds};
use crate::Limit;
use crate::syntax::ast::Operator;

/// An operation is pushed into a conditional with at most this many alternatives.
const MAX_LEAVES: u8 = 24;

impl Terms {
    pub fn not(&mut self, condition: Term) -> Term {
        match self.op(condition) {
            Op::Boolean(value) => (!value).into(),
            Op::Not => self.parts(condition)[0],
            _ => self.make(Op::Not, &[condition]),
        }
    }

    /// The condition without a leading `not`, and whether it had none.
    pub fn literal(&self, condition: Term) -> (Term, bool) {
        if self.is(condition, Op::Not) { (self.parts(condition)[0], false) } else { (condition, true) }
    }

    pub fn and(&mut self, left: Term, right: Term) -> Term {
        self.connect(Operator::And, left, right)
    }

    pub fn or(&mut self, left: Term, right: Term) -> Term {
        self.connect(Operator::Or, left, right)
    }

    fn connect(&mut self, operator: Operator, left: Term, right: Term) -> Term {
        let neutral = Term::from(operator == Operator::And);
        match (left.as_bool(), right.as_bool()) {
            _ if left == neutral || left == right => right,
            _ if right == neutral => left,
            (None, None) if self.literal(left).0 != self.literal(right).0 => {
                self.make(Op::Binary(operator), &[left, right])
            }
            _ => (operator == Operator::Or).into(),
        }
    }

    pub fn all(&mut self, conditions: &[Term]) -> Term {
        if self.is_too_much(conditions.len()) {
            return self.lost(Limit::Size);
        }
        conditions.iter().fold(Term::TRUE, |all, &next| self.and(all, next))
    }

    /// Goes into records, so that what both sides agree on stays known.
    pub fn if_then_else(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        match self.op(condition) {
            _ if then == otherwise => return then,
            Op::Boolean(value) => return if value { then } else { otherwise },
            Op::Not => return self.if_then_else(self.parts(condition)[0], otherwise, then),
            _ => {}
        }
        let side = |term: Term, side: usize| match (self.op(term), self.parts(term)) {
            (Op::IfThenElse, parts) if parts[0] == condition => parts[side],
            _ => term,
        };
        let (then, otherwise) = (side(then, 1), side(otherwise, 2));
        let count = self.parts(then).len().max(self.parts(otherwise).len());
        match (self.op(then), self.op(otherwise)) {
            _ if then == otherwise => then,
            (Op::Boolean(value), _) => {
                let condition = if value { condition } else { self.not(condition) };
                self.connect(if value { Operator::Or } else { Operator::And }, condition, otherwise)
            }
            (_, Op::Boolean(_)) => {
                let opposite = self.not(condition);
                if otherwise == Term::TRUE { self.or(opposite, then) } else { self.and(condition, then) }
            }
            (op, _)
                if self.are_alike(then, otherwise) || (op == Op::Defaults && op == self.op(otherwise)) =>
            {
                let merged = (0..count).map(|at| {
                    let [then, otherwise] =
                        [then, otherwise].map(|side| *self.parts(side).get(at).unwrap_or(&Term::NULL));
                    self.if_then_else(condition, then, otherwise)
                });
                let merged: Parts = merged.collect();
                self.make(op, &merged)
            }
            _ => self.make(Op::IfThenElse, &[condition, then, otherwise]),
        }
    }

    /// Records with the same fields, or lists of the same length.
    pub fn are_alike(&self, one: Term, other: Term) -> bool {
        matches!(self.op(one), Op::Record(_) | Op::List)
            && self.op(one) == self.op(other)
            && self.parts(one).len() == self.parts(other).len()
    }

    pub fn is_small_conditional(&self, term: Term) -> bool {
        self.is(term, Op::IfThenElse) && self.leaves(term) <= MAX_LEAVES
    }

    /// Applies `operation` to each alternative of a small conditional, or else to the term itself.
    pub fn distribute(
        &mut self,
        term: Term,
        operation: &mut impl FnMut(&mut Self, Term) -> Option<Term>,
    ) -> Option<Term> {
        if !self.is_small_conditional(term) {
            return operation(self, term);
        }
        let [condition, then, otherwise] = self.exactly(term);
        let (then, otherwise) = (self.distribute(then, operation)?, self.distribute(otherwise, operation)?);
        Some(self.if_then_else(condition, then, otherwise))
    }

    /// A plain value is matched by equality, so one operator serves both.
    pub fn matches(&mut self, value: Term, template: Term) -> Term {
        let decided = self.distribute(value, &mut |terms, value| {
            terms.distribute(template, &mut |terms, template| {
                terms.decide_match(value, template).map(Term::from)
            })
        });
        match (decided, template.as_bool()) {
            (Some(answer), _) => answer,
            (_, Some(true)) => value,
            (_, Some(false)) => self.not(value),
            _ => self.make(Op::Match, &[value, template]),
        }
    }

    pub fn equal(&mut self, left: Term, right: Term) -> Term {
        let rank = |term| (self.holds(term, holds::RECEIVED), !self.is_constant(term));
        if rank(left) < rank(right) { self.matches(right, left) } else { self.matches(left, right) }
    }
}
