//! Variables, their types, and assignment.

use smallvec::SmallVec;

use super::evaluator::{Evaluator, Frame, UNDECLARED};
use super::modification::Change;
use super::names::{Global, TypeIn};
use crate::syntax::ast::{Expression, Operator, Type, Variable};
use crate::terms::{Op, Parts, Term, holds};
use crate::vocabulary::{Name, word};

/// An array with more elements starts out unbound as a whole.
const MAX_ARRAY: i64 = 1024;
/// Looking for a name among this many variables counts as one step of work.
const SLOTS_PER_STEP: usize = 128;

/// A variable, and the steps into it.
#[derive(Clone)]
pub(super) struct Location {
    pub slot: usize,
    pub steps: SmallVec<Term, 4>,
}

impl<'p> Evaluator<'p> {
    pub fn value(&self, slot: usize) -> Term {
        self.state.values.get(slot).copied().unwrap_or(Term::UNBOUND)
    }

    pub fn set_value(&mut self, slot: usize, value: Term) {
        if let Some(stored) = self.state.values.get_mut(slot) {
            *stored = value;
        }
    }

    pub fn declare(&mut self, name: Name, ty: TypeIn<'p>, value: Term) {
        self.run.slots.push(name);
        self.run.types.push(ty);
        if self.state.is_alive {
            self.state.values.push(value);
        }
    }

    pub fn declare_hidden(&mut self, value: Term) {
        self.declare(Name::default(), TypeIn::UNKNOWN, value);
    }

    pub fn truncate_slots(&mut self, count: usize) {
        self.run.slots.truncate(count);
        self.run.types.truncate(count);
        self.state.values.truncate(count);
    }

    pub fn here(&self, ty: &'p Type) -> TypeIn<'p> {
        TypeIn { module: self.frame().module, ty }
    }

    pub fn declare_variable(&mut self, variable: &'p Variable) {
        let value = match (variable.ty, &variable.value) {
            _ if !variable.parameters.is_empty() => self.terms.lost(crate::Limit::LocalTemplate),
            (Type::Deferred { .. }, Some(_)) if variable.modifies.is_some() => {
                self.terms.lost(crate::Limit::DeferredValue)
            }
            (Type::Deferred { .. }, Some(value)) => self.evaluate_or_defer(value, &variable.ty),
            _ => self.initial_value(variable, &[]),
        };
        // The encoding also applies to the values that are assigned later.
        if let Some(encoding) = variable.attributes.encoding {
            let encoding = self.evaluate(encoding);
            self.set_up(word!("with"), &[encoding]);
        }
        self.declare(variable.name, self.here(&variable.ty), value);
    }

    /// The value that a declaration gives. `arguments` are those of a template, for the one that it modifies.
    pub fn initial_value(&mut self, variable: &'p Variable, arguments: &[Term]) -> Term {
        let ty = self.here(&variable.ty);
        let written = variable.value.as_ref().map(|syntax| Change { syntax, value: self.evaluate(syntax) });
        let mut value = match (variable.ty.element(), written) {
            (Type::Port(port_type), _) => {
                let port_type = self.get_type_term(self.here(port_type), None);
                return self.terms.make(Op::Port(variable.name), &[port_type]);
            }
            (Type::Timer, Some(durations)) => {
                return self.create_timers(durations.value, variable.dimensions.len());
            }
            (Type::Timer, None) => self.timer(Term::UNBOUND, Term::NULL),
            (_, Some(change)) => {
                let mut value = match &variable.modifies {
                    Some(base) => {
                        let base = self.base_template(base, arguments);
                        self.apply_change(base, change, ty)
                    }
                    None => self.coerce(change.value, ty),
                };
                if variable.attributes.is_implicit_omit == Some(true) {
                    value = self.omit_unbound_fields(value, ty);
                }
                let Some(encoding) = variable.attributes.encoding else { return value };
                let encoding = self.evaluate(encoding);
                return self.terms.apply(word!("with"), &[value, encoding]);
            }
            (_, None) => Term::UNBOUND,
        };
        for dimension in variable.dimensions.iter().rev() {
            let count = self.evaluate_array_length(dimension);
            value = match self.terms.as_integer(count) {
                Some(count @ 0..=MAX_ARRAY) => self.terms.make(Op::List, &vec![value; count as usize]),
                _ if value == Term::UNBOUND => value,
                _ => self.terms.apply(word!("array"), &[count, value]),
            };
        }
        value
    }

    fn evaluate_array_length(&mut self, dimension: &'p Expression) -> Term {
        let Some([first, last]) = dimension.as_range() else { return self.evaluate(dimension) };
        let (first, last, one) = (self.evaluate(first), self.evaluate(last), self.terms.integer(1));
        let difference = self.terms.binary(Operator::Subtract, last, first);
        self.terms.binary(Operator::Add, difference, one)
    }

    /// A stopped timer, or an array of them with `dimension_count` dimensions.
    fn create_timers(&mut self, durations: Term, dimension_count: usize) -> Term {
        if dimension_count == 0 {
            return self.timer(durations, Term::NULL);
        }
        if !self.terms.is(durations, Op::List) {
            return self.terms.apply(word!("array"), &[durations]);
        }
        let mut timers = self.terms.owned_parts(durations);
        timers.iter_mut().for_each(|timer| *timer = self.create_timers(*timer, dimension_count - 1));
        self.terms.make(Op::List, &timers)
    }

    /// A timer is a record, so that paths merge it field by field.
    pub fn timer(&mut self, default_duration: Term, running: Term) -> Term {
        self.terms.make(Op::Record(self.timer_shape), &[default_duration, running])
    }

    pub fn slot_named(&mut self, name: Name) -> Option<usize> {
        self.find_slot(name).inspect(|_| self.run.reads += 1)
    }

    fn find_slot(&mut self, name: Name) -> Option<usize> {
        let Frame { first_slot, end_slot, sees_component, .. } = *self.frame();
        self.terms.work += (self.run.slots.len() / SLOTS_PER_STEP) as u64;
        let find = |slots: std::ops::Range<usize>| {
            Some(slots.start + self.run.slots.get(slots)?.iter().rposition(|&known| known == name)?)
        };
        find(first_slot..end_slot.min(self.run.slots.len())).or_else(|| {
            let members = self.running.first_slot..self.running.end_slot;
            let member = sees_component.then(|| find(members))??;
            self.run.dependencies += 1;
            Some(member)
        })
    }

    /// The variable in a slot, or the one that it stands for.
    fn location_of(&self, slot: usize) -> Location {
        let value = self.value(slot);
        match self.terms.op(value) {
            Op::Reference(slot) => Location { slot: slot as usize, steps: self.terms.parts(value).into() },
            _ => Location { slot, steps: SmallVec::new() },
        }
    }

    pub fn read_slot(&mut self, slot: usize) -> Term {
        if self.is_deferred(self.value(slot)) {
            return self.read_deferred_slot(slot);
        }
        let mut value = self.dereference(self.value(slot));
        while self.terms.is(value, Op::IfThenElse) {
            let [condition, then, otherwise] = self.terms.exactly(value);
            let Some(holds) = self.decide(condition) else { break };
            value = if holds { then } else { otherwise };
        }
        value
    }

    pub fn dereference(&mut self, value: Term) -> Term {
        match self.terms.op(value) {
            Op::Reference(slot) => {
                self.read(&Location { slot: slot as usize, steps: self.terms.parts(value).into() })
            }
            _ if self.is_deferred(value) => self.evaluate_deferred(value),
            _ => value,
        }
    }

    pub fn read(&mut self, location: &Location) -> Term {
        location.steps.iter().fold(self.value(location.slot), |value, &step| self.terms.select(value, step))
    }

    pub fn undeclared(&mut self, name: Name) -> Location {
        self.run.dependencies += 1;
        Location {
            slot: self.running.first_slot + UNDECLARED,
            steps: [self.terms.leaf(Op::Field(name))].into(),
        }
    }

    /// The variable that an expression names. A name that nothing defines may be a variable of a missing component type.
    pub fn locate(&mut self, expression: &'p Expression) -> Option<Location> {
        let (base, step) = match expression {
            Expression::Name(name) => {
                return match self.slot_named(*name) {
                    Some(slot) => Some(self.location_of(slot)),
                    None if self.frame().sees_component
                        && self.names.global(self.frame().module, *name) == Global::Unknown =>
                    {
                        self.run.undeclared.insert(*name);
                        Some(self.undeclared(*name))
                    }
                    None => None,
                };
            }
            Expression::Field(base, name) => (self.locate(base)?, self.terms.leaf(Op::Field(*name))),
            Expression::Index(parts) => (self.locate(&parts[0])?, self.evaluate_index(parts)),
            _ => return None,
        };
        let mut location = base;
        location.steps.push(step);
        Some(location)
    }

    /// The type at a location, and as bits the steps that pick an alternative of a union.
    fn type_at(&mut self, location: &Location) -> (TypeIn<'p>, u64) {
        let whole = *self.run.types.get(location.slot).unwrap_or(&TypeIn::UNKNOWN);
        location.steps.iter().zip(0..u64::BITS).fold((whole, 0), |(ty, unions), (&step, at)| {
            let name = if let Op::Field(name) = self.terms.op(step) { Some(name) } else { None };
            let (member, is_union) = self.names.member(ty, name);
            (member, unions | u64::from(is_union) << at)
        })
    }

    pub fn write(&mut self, location: &Location, value: Term) {
        let (ty, unions) = self.type_at(location);
        let value = self.coerce(value, ty);
        let whole = self.terms.update(self.value(location.slot), &location.steps, value, unions);
        self.set_value(location.slot, whole);
    }

    pub fn store(&mut self, target: &'p Expression, value: Term) {
        match self.locate(target) {
            Some(location) => self.write(&location, value),
            None if matches!(target, Expression::Dash) => {}
            // Titan lets a module parameter be set.
            None => {
                let changed = self.evaluate(target);
                self.set_up(word!(":="), &[changed, value]);
            }
        }
    }

    pub fn assign(&mut self, target: &'p Expression, source: &'p Expression) {
        let slot = if let Expression::Name(name) = target { self.slot_named(*name) } else { None };
        let ty = slot.map_or(&Type::Unknown, |slot| self.run.types[slot].ty);
        let value = self.evaluate_or_defer(source, ty);
        let Some(location) = source.is_compound_literal().then(|| self.locate(target)).flatten() else {
            return self.store(target, value);
        };
        let (former, ty) = (self.read(&location), self.type_at(&location).0);
        let value = self.apply_change(former, Change { syntax: source, value }, ty);
        self.write(&location, value);
    }

    /// Gives a value written as a list the field names of its type, and an enumerated item its number. Resolves index notation.
    pub fn coerce(&mut self, value: Term, ty: TypeIn<'p>) -> Term {
        if !self.terms.holds(value, holds::LIST) && !matches!(self.terms.op(value), Op::Enumerated(_, None)) {
            return value;
        }
        let key = (value, std::ptr::from_ref(ty.ty).addr());
        if let Some(&known) = self.caches.coerced.get(&key) {
            return known;
        }
        let TypeIn { module, ty } = self.names.resolve(ty);
        let parts = self.terms.owned_parts(value);
        let coerced = match (ty, self.terms.op(value)) {
            (Type::Enumerated(items), Op::Enumerated(name, _)) => self
                .terms
                .leaf(Op::Enumerated(name, items.iter().find(|item| item.0 == name).and_then(|item| item.1))),
            (_, Op::Apply(word!("indexed"))) => {
                let list_type = TypeIn { module, ty };
                let element_type = self.names.member(list_type, None).0;
                parts.as_chunks().0.iter().fold(Term::UNBOUND, |list, &[index, element]| {
                    let (index, element) =
                        (self.normalise_index(index, list_type), self.coerce(element, element_type));
                    self.terms.update(list, &[index], element, 0)
                })
            }
            (Type::List(ty, _), Op::List) => {
                let parts: Parts =
                    parts.iter().map(|&part| self.coerce(part, TypeIn { module, ty })).collect();
                self.terms.make(Op::List, &parts)
            }
            (Type::Structure { is_union: false, fields, .. }, Op::List)
                if (1..=fields.len()).contains(&parts.len()) =>
            {
                let named = fields
                    .iter()
                    .zip(parts)
                    .map(|((name, ty), part)| (*name, self.coerce(part, TypeIn { module, ty })));
                let named = named.collect();
                self.terms.record(named)
            }
            (Type::Structure { .. }, op @ Op::Record(shape)) => {
                let coerced = parts.iter().enumerate().map(|(at, &part)| {
                    let member =
                        self.names.member(TypeIn { module, ty }, Some(self.terms.names(shape)[at])).0;
                    self.coerce(part, member)
                });
                let parts: Parts = coerced.collect();
                self.terms.make(op, &parts)
            }
            _ => value,
        };
        self.caches.coerced.insert(key, coerced);
        coerced
    }
}

/// A timer is a record of its default duration and, while it runs, an [`Op::Timer`].
pub(super) const TIMER_FIELDS: [Name; 2] = [word!("duration"), word!("running")];
