//! Evaluates expressions and templates.

use std::rc::Rc;

use super::evaluator::{Evaluator, Run, VERDICT};
use super::modification::Change;
use super::names::Global;
use crate::Limit;
use crate::program::DefinitionId;
use crate::syntax::ast::{Argument, Expression, Operator};
use crate::terms::{Op, Parts, Term};
use crate::vocabulary::{Name, word};

/// How deep expressions, blocks and calls may nest in all.
pub(crate) const MAX_NESTING: usize = 2000;

impl<'p> Evaluator<'p> {
    pub fn evaluate(&mut self, expression: &'p Expression) -> Term {
        match *expression {
            Expression::Integer(number) => self.terms.integer(number),
            Expression::Float(number) => self.terms.float(number),
            Expression::Boolean(value) => value.into(),
            Expression::Text(alphabet, text) => *self
                .caches
                .constants
                .entry(address(expression))
                .or_insert_with(|| self.terms.literal_text(alphabet, text)),
            Expression::Undecoded => self.terms.lost(Limit::Undecoded),
            Expression::Omit => Term::OMIT,
            Expression::Any => Term::ANY,
            Expression::AnyOrOmit => Term::ANY_OR_OMIT,
            Expression::Dash => Term::DASH,
            Expression::Name(name) => match self.slot_named(name) {
                Some(slot) => self.read_slot(slot),
                None => {
                    let global = self.names.global(self.frame().module, name);
                    self.global_value(global, name)
                }
            },
            _ if self.run.nesting >= MAX_NESTING => self.lose(Limit::Recursion),
            Expression::Fields(_) | Expression::Form(..) => self.possibly_constant(expression),
            _ => self.nested(expression),
        }
    }

    fn nested(&mut self, expression: &'p Expression) -> Term {
        self.run.nesting += 1;
        let value = self.compound(expression);
        self.run.nesting -= 1;
        value
    }

    /// Evaluates an expression only once if it reads no variable.
    fn possibly_constant(&mut self, expression: &'p Expression) -> Term {
        let address = address(expression);
        if let Some(&known) = self.caches.constants.get(&address) {
            return known;
        }
        let counts = |run: &Run| (run.reads, run.dependencies, run.effects);
        let (before, outer_checks) = (counts(&self.run), std::mem::take(&mut self.run.checks));
        let value = self.nested(expression);
        if self.state.is_alive && before == counts(&self.run) && self.run.checks == 0 {
            self.caches.constants.insert(address, value);
        }
        self.run.checks |= outer_checks;
        value
    }

    /// The arguments of a callee whose parameters are unknown. A named argument keeps its name.
    pub fn evaluate_arguments(&mut self, arguments: &'p [Argument]) -> Parts {
        let values = arguments.iter().map(|argument| {
            let value = self.evaluate(&argument.value);
            self.attach_name(argument, value)
        });
        values.collect()
    }

    pub fn attach_name(&mut self, argument: &Argument, value: Term) -> Term {
        argument.name.map_or(value, |name| self.terms.record([(name, value)].into()))
    }

    pub fn evaluate_all(&mut self, expressions: impl IntoIterator<Item = &'p Expression<'p>>) -> Parts {
        expressions.into_iter().map(|expression| self.evaluate(expression)).collect()
    }

    fn compound(&mut self, expression: &'p Expression) -> Term {
        match expression {
            Expression::Field(base, name) => match self.global_in(expression) {
                Some((global, name)) => self.global_value(global, name),
                None => self.member(base, *name),
            },
            Expression::Index(parts) => {
                let (base, index) = (self.evaluate(&parts[0]), self.evaluate_index(parts));
                self.terms.select(base, index)
            }
            Expression::Call(call) => {
                self.run.line = call.line;
                self.call(call, false)
            }
            Expression::Not(operand) => {
                let operand = self.evaluate(operand);
                self.terms.not(operand)
            }
            Expression::Chain(first, rest) => {
                let first = self.evaluate(first);
                rest.iter().fold(first, |left, (operator, right)| self.operate(*operator, left, right))
            }
            &Expression::List(items) => {
                let items = self.evaluate_all(items);
                self.terms.make(Op::List, &items)
            }
            Expression::Fields(fields) => self.record(address(expression), fields),
            // The indices get their meaning from the type of what the literal is assigned to.
            Expression::Indexed(items) => {
                let indices_and_values = self.evaluate_all(items.as_flattened());
                self.terms.apply(word!("indexed"), &indices_and_values)
            }
            Expression::Colon(parts) => {
                let (ty, value) = (self.resolve_type_name(&parts[0]).0, self.evaluate(&parts[1]));
                self.coerce(value, ty)
            }
            Expression::Modifies(parts) => {
                let (base, value) = (self.evaluate(&parts[0]), self.evaluate(&parts[1]));
                let ty = self.infer_type(&parts[0]);
                self.apply_change(base, Change { syntax: &parts[1], value }, ty)
            }
            Expression::Form(name, parts) => self.form(*name, parts),
            _ => self.evaluate(expression),
        }
    }

    fn operate(&mut self, operator: Operator, left: Term, right: &'p Expression) -> Term {
        let settles = Term::from(operator == Operator::Or);
        if !matches!(operator, Operator::And | Operator::Or)
            || !(left == settles || self.calls_behaviour(right))
        {
            let right = self.evaluate(right);
            return self.terms.binary(operator, left, right);
        }
        let is_open = if operator == Operator::And { left } else { self.terms.not(left) };
        self.choose(is_open, |this| this.evaluate(right), |_| settles)
    }

    fn record(&mut self, address: usize, fields: &'p [(Name, Expression)]) -> Term {
        let (shape, places) = self.caches.layouts.entry(address).or_insert_with(|| {
            let mut names: Vec<Name> = fields.iter().map(|field| field.0).collect();
            names.sort_unstable_by_key(|&name| self.terms.spelling(name));
            names.dedup();
            let places = fields.iter().map(|field| {
                names.partition_point(|&name| self.terms.spelling(name) < self.terms.spelling(field.0))
            });
            let places = places.collect();
            (self.terms.shape(&names), places)
        });
        let (shape, places) = (*shape, Rc::clone(places));
        let mut values = Parts::from_iter(std::iter::repeat_n(Term::UNBOUND, self.terms.names(shape).len()));
        for ((_, field), &place) in fields.iter().zip(places.iter()) {
            values[place] = self.evaluate(field);
        }
        self.terms.make(Op::Record(shape), &values)
    }

    fn form(&mut self, name: Name, parts: &'p [Expression]) -> Term {
        match (name, parts) {
            (word!("alive"), [creation])
                if let (Expression::Field(ty, _), arguments) = creation.as_call() =>
            {
                self.create(ty, arguments, true)
            }
            (word!("@index"), [query, index]) => {
                let (found, answer) = (self.random(), self.evaluate(query));
                self.store(index, found);
                answer
            }
            (word!("=>"), [value, ty]) => {
                let parts = [self.evaluate(value), self.resolve_type_name(ty).1];
                self.terms.make(Op::Apply(name), &parts)
            }
            (word!("decmatch"), [encoding, template]) => {
                let ([ty, template], encoding) = (self.evaluate_message(template), self.evaluate(encoding));
                self.terms.make(Op::Apply(name), &[ty, template, encoding])
            }
            _ => {
                let parts = self.evaluate_all(parts);
                self.terms.predefined(name, &parts)
            }
        }
    }

    /// A field, or an operation that needs no parentheses.
    fn member(&mut self, base: &'p Expression, name: Name) -> Term {
        if name == word!("create") && self.can_name_type(base) {
            return self.create(base, &[], false);
        }
        let mut object = self.evaluate(base);
        if object == Term::ANY {
            let ty = self.infer_type(base);
            object = self.expand_any_value(object, ty);
        }
        let is_timer = self.terms.is(object, Op::Record(self.timer_shape));
        let is_query = matches!(name, word!("running" | "alive" | "read"))
            && (is_timer
                || self.terms.known_field(object, name).is_none()
                    && !self.terms.holds(object, crate::terms::holds::RECEIVED));
        match is_timer.then(|| self.terms.parts(object)[1]) {
            _ if !is_query => self.terms.field(object, name),
            Some(Term::NULL) if name == word!("running") => Term::FALSE,
            running => {
                let parts = [running.unwrap_or(object), self.random()];
                self.terms.make(Op::Apply(name), &parts)
            }
        }
    }

    /// Whether the expression can name a type, since it names no variable.
    pub fn can_name_type(&mut self, expression: &'p Expression) -> bool {
        self.global_in(expression).is_some()
    }

    /// What a plain or qualified name stands for, unless it is a variable.
    pub fn global_in(&mut self, expression: &'p Expression) -> Option<(Global, Name)> {
        let module = self.frame().module;
        match expression {
            Expression::Name(name) if self.slot_named(*name).is_none() => {
                Some((self.names.global(module, *name), *name))
            }
            Expression::Field(base, name)
                if let Expression::Name(qualifier) = **base
                    && self.slot_named(qualifier).is_none() =>
            {
                Some(match self.names.qualifier(module, qualifier)? {
                    Some(home) => (self.names.global(home, *name), *name),
                    // Two missing modules may define the same name.
                    None => (Global::Unknown, self.qualify_name(qualifier, *name)),
                })
            }
            _ => None,
        }
    }

    fn global_value(&mut self, global: Global, name: Name) -> Term {
        match global {
            Global::Definition(id) => self.definition_value(id, &[]),
            Global::Enumerated(number) => self.terms.leaf(Op::Enumerated(name, number)),
            _ => self.keyword_value(name),
        }
    }

    fn keyword_value(&mut self, name: Name) -> Term {
        match name {
            word!("null") => Term::NULL,
            word!("none" | "pass" | "inconc" | "fail" | "error") => {
                self.terms.leaf(Op::Enumerated(name, None))
            }
            word!("mtc") => self.terms.leaf(Op::Component(0)),
            word!("self" | "getverdict") => {
                self.run.dependencies += 1;
                if name == word!("self") {
                    self.running.component
                } else {
                    self.value(self.running.first_slot + VERDICT)
                }
            }
            word!("__LINE__" | "__FILE__" | "__BFILE__" | "__SCOPE__" | "__MODULE__" | "__TESTCASE__") => {
                self.terms.leaf(Op::Naming)
            }
            word!("now") => self.random(),
            _ if self.terms.spelling(name).starts_with('%') => self.terms.leaf(Op::Naming),
            _ if self.frame().sees_component => {
                let location = self.undeclared(name);
                if self.run.undeclared.contains(&name) {
                    self.read(&location)
                } else {
                    self.terms.leaf(Op::External(name))
                }
            }
            _ => self.terms.leaf(Op::External(name)),
        }
    }

    pub fn behaviour_term(&mut self, id: DefinitionId) -> Term {
        let name = self.terms.leaf(Op::Field(self.program.definition(id).name));
        self.terms.make(Op::Behaviour(id), &[name])
    }

    /// Whether evaluating it may run the suite's own code.
    fn calls_behaviour(&self, expression: &Expression) -> bool {
        match expression {
            Expression::Call(call) => {
                !call.callee.last_name().is_some_and(|name| self.terms.is_predefined(name))
                    || call.arguments.iter().any(|argument| self.calls_behaviour(&argument.value))
            }
            Expression::Not(operand) | Expression::Field(operand, _) => self.calls_behaviour(operand),
            Expression::Chain(first, rest) => {
                self.calls_behaviour(first) || rest.iter().any(|(_, operand)| self.calls_behaviour(operand))
            }
            _ => false,
        }
    }
}

fn address(expression: &Expression) -> usize {
    std::ptr::from_ref(expression).addr()
}
