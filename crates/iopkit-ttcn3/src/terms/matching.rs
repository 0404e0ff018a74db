//! What can be proved of templates: that two are disjoint, or that one covers another.

use std::cell::Cell;

use iopkit_audit::LimitReached;

use super::{Op, Term, Terms, holds};
use crate::vocabulary::{Name, word};

/// One question gives up, unproved, after this many steps or levels.
const MAX_STEPS: u32 = 20_000;
const MAX_LEVELS: u32 = 100;

/// Two values or templates that cannot match, and the fields that lead to them.
pub(crate) struct Clash {
    pub fields: Vec<Name>,
    pub sides: [Term; 2],
}

impl Terms {
    pub(super) fn is_matching_form(&self, name: Name) -> bool {
        matches!(
            name,
            word!("one of" | ".." | "length" | "ifpresent" | "pattern" | "decmatch")
                | word!(
                    "complement"
                        | "permutation"
                        | "subset"
                        | "superset"
                        | "conjunct"
                        | "implies"
                        | "except"
                        | "all from"
                )
        ) || self.spelling(name).starts_with("@dynamic")
    }

    /// A value that is the same in every run.
    pub fn is_constant(&self, term: Term) -> bool {
        match self.op(term) {
            Op::Record(_) | Op::List => self.parts(term).iter().all(|&part| self.is_constant(part)),
            Op::Omit
            | Op::Null
            | Op::Boolean(_)
            | Op::Integer(_)
            | Op::Float(_)
            | Op::Text(..)
            | Op::Enumerated(..) => true,
            Op::Component(_) | Op::Behaviour(_) | Op::Default => true,
            _ => false,
        }
    }

    pub(super) fn decide_match(&mut self, value: Term, template: Term) -> Option<bool> {
        let [covering, clashing] = [(); 2].map(|()| Prover::new(self));
        let answer = match covering.covers(template, value, 0) {
            true => Some(true),
            false => clashing.clash(value, template, 0).map(|_| false),
        };
        self.spend((covering.steps.get() + clashing.steps.get()) as usize);
        answer
    }

    /// Whether `wide` matches all that `narrow` does.
    pub fn covers(&self, wide: Term, narrow: Term) -> Result<bool, LimitReached> {
        let prover = Prover::new(self);
        let covers = prover.covers(wide, narrow, 0);
        if !covers && prover.is_limit_reached.get() { Err(LimitReached) } else { Ok(covers) }
    }

    /// The reason why no value matches both.
    pub fn clash(&self, one: Term, other: Term) -> Result<Option<Clash>, LimitReached> {
        let prover = Prover::new(self);
        let Some(mut clash) = prover.clash(one, other, 0) else {
            return if prover.is_limit_reached.get() { Err(LimitReached) } else { Ok(None) };
        };
        clash.fields.reverse();
        Ok(Some(clash))
    }

    /// No element of the list can stand for several.
    pub(super) fn has_fixed_length(&self, list: Term) -> bool {
        self.parts(list).iter().all(|&part| {
            part != Term::ANY_OR_OMIT
                && !matches!(self.form(part), word!("permutation" | "all from" | "length"))
        })
    }
}

struct Prover<'a> {
    terms: &'a Terms,
    steps: Cell<u32>,
    is_limit_reached: Cell<bool>,
}

impl<'a> Prover<'a> {
    fn new(terms: &'a Terms) -> Self {
        Self { terms, steps: Cell::new(0), is_limit_reached: Cell::new(false) }
    }

    fn gives_up(&self, level: u32) -> bool {
        self.steps.update(|steps| steps + 1);
        let gives_up = level > MAX_LEVELS || self.steps.get() > MAX_STEPS;
        if gives_up {
            self.is_limit_reached.set(true);
        }
        gives_up
    }

    /// The templates of which a value must match one, if the term is such a choice.
    fn alternatives(&self, term: Term) -> Option<&[Term]> {
        let parts = self.terms.parts(term);
        match self.terms.op(term) {
            Op::IfThenElse => Some(&parts[1..]),
            _ => (self.terms.form(term) == word!("one of")).then_some(parts),
        }
    }

    fn range(&self, term: Term) -> Option<[f64; 2]> {
        let number = |term| match self.terms.op(term) {
            Op::Integer(number) => (number.unsigned_abs() < 1 << 53).then_some(number as f64),
            Op::Float(bits) => Some(f64::from_bits(bits)),
            _ => None,
        };
        match (self.terms.form(term), self.terms.parts(term)) {
            (word!(".."), &[lower, upper]) => Some([number(lower)?, number(upper)?]),
            _ => number(term).map(|only| [only; 2]),
        }
    }

    fn covers(&self, wide: Term, narrow: Term, level: u32) -> bool {
        let terms = self.terms;
        let covers = |wide, narrow| self.covers(wide, narrow, level + 1);
        if wide == narrow || wide == Term::ANY_OR_OMIT {
            return wide != Term::UNBOUND && !terms.holds(wide, holds::LOST);
        }
        if self.gives_up(level) {
            return false;
        }
        if let Some(alternatives) = self.alternatives(narrow) {
            return alternatives.iter().all(|&narrow| covers(wide, narrow));
        }
        let parts = terms.parts(wide);
        match (terms.op(wide), terms.op(narrow)) {
            (Op::Any, _) => terms.presence(narrow) == Some(true),
            (Op::Enumerated(one, _), Op::Enumerated(other, _)) => one == other,
            (Op::Record(_) | Op::List, _) => {
                terms.are_alike(wide, narrow)
                    && (!terms.is(wide, Op::List) || terms.has_fixed_length(narrow))
                    && parts.iter().zip(terms.parts(narrow)).all(|(&wide, &narrow)| covers(wide, narrow))
            }
            _ => match terms.form(wide) {
                word!("one of") => parts.iter().any(|&wide| covers(wide, narrow)),
                word!("ifpresent") => narrow == Term::OMIT || covers(parts[0], narrow),
                word!("complement") => {
                    terms.presence(narrow) == Some(true)
                        && parts.iter().all(|&not| self.clash(not, narrow, level + 1).is_some())
                }
                word!("..") => self
                    .range(wide)
                    .zip(self.range(narrow))
                    .is_some_and(|(wide, narrow)| wide[0] <= narrow[0] && narrow[1] <= wide[1]),
                _ => false,
            },
        }
    }

    fn clash(&self, one: Term, other: Term, level: u32) -> Option<Clash> {
        let terms = self.terms;
        if one == other || self.gives_up(level) {
            return None;
        }
        let clash = |one, other| self.clash(one, other, level + 1);
        let within = |name, one, other| {
            clash(one, other).map(|mut found: Clash| {
                found.fields.push(name);
                found
            })
        };
        let differ = match (terms.op(one), terms.op(other)) {
            (Op::Boolean(_), Op::Boolean(_)) | (Op::Integer(_), Op::Integer(_)) => true,
            (Op::Text(first, _), Op::Text(second, _)) => first == second,
            (Op::Enumerated(first, _), Op::Enumerated(second, _)) => first != second,
            (Op::Component(first), Op::Component(second)) => first != second,
            (
                Op::Null | Op::Component(_) | Op::Behaviour(_) | Op::Default,
                Op::Null | Op::Component(_) | Op::Behaviour(_) | Op::Default,
            ) => true,
            (Op::Record(first), Op::Record(second))
                if first != second && terms.are_alternatives(one, other) =>
            {
                [one, other]
                    .iter()
                    .all(|&side| !matches!(terms.parts(side)[0], Term::OMIT | Term::ANY_OR_OMIT))
            }
            (Op::Record(_), Op::Record(_) | Op::With) => {
                return terms
                    .fields(one)
                    .find_map(|(name, field)| within(name, field, terms.known_field(other, name)?));
            }
            (Op::With, Op::Record(_) | Op::With) => {
                let changes = std::iter::successors(Some(one), |&at| {
                    Some(terms.parts(at)[0]).filter(|&inner| terms.is(inner, Op::With))
                });
                return changes.take(MAX_LEVELS as usize).find_map(|change| {
                    let Op::Field(name) = terms.op(terms.parts(change)[1]) else { return None };
                    within(name, terms.known_field(one, name)?, terms.known_field(other, name)?)
                });
            }
            (Op::List, Op::List) => {
                let [first, second] = [one, other].map(|side| terms.parts(side));
                let [is_first_fixed, is_second_fixed] = [one, other].map(|side| terms.has_fixed_length(side));
                if let ([first], [second]) = (first, second) {
                    return clash(*first, *second);
                }
                // The list may be a `set of`, so that no position counts.
                let lacks = |wanted: &[Term], list: &[Term]| {
                    wanted.iter().any(|&wanted| {
                        terms.presence(wanted) == Some(true)
                            && list.iter().all(|&element| clash(wanted, element).is_some())
                    })
                };
                (is_first_fixed && is_second_fixed && first.len() != second.len())
                    || (is_first_fixed && lacks(first, second))
                    || (is_second_fixed && lacks(second, first))
            }
            _ => {
                self.excludes(one, other, level)
                    || self.excludes(other, one, level)
                    || self
                        .range(one)
                        .zip(self.range(other))
                        .is_some_and(|(one, other)| one[1] < other[0] || other[1] < one[0])
            }
        };
        differ.then(|| Clash { fields: Vec::new(), sides: [one, other] })
    }

    /// The cases that depend on the form of `one` alone.
    fn excludes(&self, one: Term, other: Term, level: u32) -> bool {
        let (terms, parts) = (self.terms, self.terms.parts(one));
        let clashes = |one| self.clash(one, other, level + 1).is_some();
        if let Some(alternatives) = self.alternatives(one) {
            return alternatives.iter().all(|&one| clashes(one));
        }
        match terms.form(one) {
            // In a concatenation, the restriction may belong to the last part alone.
            word!("length") if !matches!(terms.op(parts[0]), Op::Binary(_)) => {
                clashes(parts[0])
                    || terms
                        .length(other)
                        .zip(self.range(parts[1]))
                        .is_some_and(|(length, [low, high])| !(low..=high).contains(&(length as f64)))
            }
            word!("ifpresent") => clashes(parts[0]) && clashes(Term::OMIT),
            word!("complement") => parts.iter().any(|&not| self.covers(not, other, level + 1)),
            _ => one == Term::OMIT && terms.presence(other) == Some(true),
        }
    }
}
