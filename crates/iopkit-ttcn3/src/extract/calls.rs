//! Calls of functions and templates, whether they are defined, external or missing.

use super::evaluator::{Evaluator, MAY_FAIL, UNDECLARED, UNSEEN_CODE};
use super::names::{Global, TypeIn};
use super::variables::Location;
use crate::Limit;
use crate::program::DefinitionId;
use crate::syntax::ast::{
    Argument, Behaviour, BehaviourKind, Call, DefinitionKind, Expression, Parameter, Passing, StatementKind,
    Type, Variable,
};
use crate::terms::{Op, Parts, Term, holds};
use crate::vocabulary::{Name, word};

/// A definition may use itself this deep while all its branches are known, and this deep past an unknown one.
const MAX_RECURSION: usize = 64;
const MAX_OPEN_RECURSION: usize = 2;

impl<'p> Evaluator<'p> {
    pub fn call(&mut self, call: &'p Call, is_statement: bool) -> Term {
        let arguments = call.arguments;
        match (self.global_in(&call.callee), &call.callee) {
            (Some((_, name)), _)
                if self
                    .options
                    .ignore
                    .iter()
                    .any(|ignored| self.terms.spelling(name).rsplit('.').next() == Some(ignored)) =>
            {
                self.terms.leaf(Op::Naming)
            }
            (Some((Global::Definition(id), _)), _) => self.call_definition(id, arguments, is_statement),
            (Some((_, name)), _) => self
                .call_predefined(name, arguments)
                .unwrap_or_else(|| self.call_missing(name, None, arguments, is_statement)),
            (None, Expression::Field(object, name)) => match *name {
                word!("create") if self.can_name_type(object) => self.create(object, arguments, false),
                word!("apply") => {
                    let function = self.evaluate(object);
                    self.call_value(function, arguments, is_statement)
                }
                word!("checkstate") => {
                    let mut parts = self.evaluate_all(std::iter::once(&**object).chain(values(arguments)));
                    parts.push(self.random());
                    self.terms.make(Op::Apply(*name), &parts)
                }
                _ => {
                    let object = self.evaluate(object);
                    self.call_missing(*name, Some(object), arguments, true)
                }
            },
            (None, local) => {
                let template = self.evaluate(local);
                self.call_missing(word!("apply"), Some(template), arguments, is_statement)
            }
        }
    }

    fn call_value(&mut self, function: Term, arguments: &'p [Argument], is_statement: bool) -> Term {
        match self.terms.op(function) {
            Op::Behaviour(id) => self.call_definition(id, arguments, is_statement),
            Op::IfThenElse if self.terms.is_small_conditional(function) => {
                let [condition, then, otherwise] = self.terms.exactly(function);
                self.choose(
                    condition,
                    |this| this.call_value(then, arguments, is_statement),
                    |this| this.call_value(otherwise, arguments, is_statement),
                )
            }
            _ => self.call_missing(word!("apply"), Some(function), arguments, true),
        }
    }

    fn call_definition(&mut self, id: DefinitionId, arguments: &'p [Argument], is_statement: bool) -> Term {
        let Some(behaviour) = self.behaviour(id) else { return self.definition_value(id, arguments) };
        let line = self.run.line;
        let values = self.arguments(behaviour.parameters, arguments);
        self.run.line = line;
        match behaviour.kind {
            BehaviourKind::External => self.call_external(id, behaviour, &values, is_statement),
            // What a test does once its verdict is settled needs only to be named.
            _ if self.state.is_doomed && behaviour.runs_on.is_some() => {
                let values: Parts = values.iter().map(|&value| self.dereference(value)).collect();
                self.emit_acting_call(self.program.definition(id).name, &values, Term::NULL)
            }
            BehaviourKind::Altstep => {
                self.alt(false, |this, choice| this.offer_altstep(choice, id, &values, Term::TRUE, &[]));
                Term::UNBOUND
            }
            _ if self.is_open_recursion(id) => self.name_recursion(id, behaviour, &values),
            _ => self.remembered(id, &values, |this| this.invoke(id, behaviour, &values)),
        }
    }

    /// Whether the function is running, and has since branched on something unknown.
    fn is_open_recursion(&self, id: DefinitionId) -> bool {
        self.run
            .frames
            .iter()
            .any(|frame| frame.definition == id && frame.first_condition < self.state.path.len())
    }

    /// Such a call could unfold for ever, so it is known by its arguments and the component's variables.
    fn name_recursion(&mut self, id: DefinitionId, behaviour: &'p Behaviour, arguments: &[Term]) -> Term {
        let mut inputs: Parts = arguments.iter().map(|&argument| self.dereference(argument)).collect();
        inputs.extend(behaviour.runs_on.as_ref().map(|_| self.component_variables()));
        self.run.dependencies += 1;
        self.run.checks |= MAY_FAIL;
        let name = self.terms.vocabulary.intern(&self.program.qualified_name(id));
        let call = self.terms.make(Op::External(name), &inputs);
        self.emit(Op::IfUnused, &[call]);
        self.write_outputs(arguments, call);
        for slot in self.running.first_slot..self.running.end_slot {
            let name = self.run.slots[slot];
            let assigns = |kind: &StatementKind| {
                Some(matches!(kind, StatementKind::Assign(target, _) if target.root_name() == Some(name)))
            };
            if name != Name::default() && behaviour.body.iter().any(|statement| statement.holds(&assigns)) {
                self.write_output(
                    &Location { slot, steps: Default::default() },
                    call,
                    arguments.len() + slot,
                );
            }
        }
        call
    }

    /// A constant, a template's instance, a module parameter, or a behaviour as a value.
    pub fn definition_value(&mut self, id: DefinitionId, arguments: &'p [Argument]) -> Term {
        let definition = self.program.definition(id);
        match &definition.kind {
            DefinitionKind::Value(variable) => {
                let values = self.arguments(variable.parameters, arguments);
                let value = self.instance(id, variable, &values);
                // A random scalar constant is evaluated once, so that all its uses are one symbol.
                let is_random_constant = self.terms.holds(value, holds::FRESH)
                    && !matches!(self.terms.op(value), Op::Record(_) | Op::List)
                    && variable.parameters.is_empty()
                    && !matches!(variable.ty, Type::Deferred { is_fuzzy: true, .. });
                if is_random_constant {
                    self.terms.leaf(Op::Parameter(definition.name, id.module))
                } else {
                    value
                }
            }
            DefinitionKind::ModuleParameter(_) => self.terms.leaf(Op::Parameter(definition.name, id.module)),
            DefinitionKind::Behaviour(_) => self.behaviour_term(id),
            DefinitionKind::Type(_) => self.terms.leaf(Op::External(definition.name)),
            DefinitionKind::Broken { .. } => self.lose(Limit::SyntaxError),
        }
    }

    fn instance(&mut self, id: DefinitionId, template: &'p Variable, arguments: &[Term]) -> Term {
        self.remembered(id, arguments, |this| {
            if !this.enter(id, template.parameters, arguments, false) {
                return this.lose(Limit::Recursion);
            }
            let bound: Parts = this.state.values.get(this.frame().first_slot..).unwrap_or_default().into();
            let value = this.initial_value(template, &bound);
            this.pop_frame();
            value
        })
    }

    /// The template that another modifies, which takes the other's first arguments.
    pub fn base_template(&mut self, base: &'p Expression, arguments: &[Term]) -> Term {
        match self.global_in(base) {
            Some((Global::Definition(id), _))
                if let DefinitionKind::Value(template) = &self.program.definition(id).kind =>
            {
                let shared: Parts = (0..template.parameters.len())
                    .map(|at| *arguments.get(at).unwrap_or(&Term::DASH))
                    .collect();
                self.instance(id, template, &shared)
            }
            Some((Global::Unknown, name)) => self.terms.make(Op::External(name), arguments),
            _ => self.evaluate(base),
        }
    }

    /// One value for each parameter: a reference for one that passes out, and a dash for one that is not given.
    pub fn arguments(&mut self, parameters: &'p [Parameter], arguments: &'p [Argument]) -> Parts {
        let mut values = Parts::from_iter(std::iter::repeat_n(Term::DASH, parameters.len()));
        self.terms.spend(parameters.len());
        for (position, argument) in arguments.iter().enumerate() {
            let at = argument.name.map_or(Some(position), |name| {
                parameters.iter().position(|parameter| parameter.name == name)
            });
            match at.filter(|&at| at < parameters.len()) {
                Some(at) => values[at] = self.argument(&parameters[at], &argument.value),
                None => drop(self.lose(Limit::WrongCall)),
            }
        }
        values
    }

    fn argument(&mut self, parameter: &Parameter, value: &'p Expression) -> Term {
        match (parameter.passing != Passing::In).then(|| self.locate(value)).flatten() {
            Some(location) => self.terms.make(Op::Reference(location.slot as u32), &location.steps),
            None => self.evaluate_or_defer(value, &parameter.ty),
        }
    }

    /// Pushes a frame with the parameters bound, unless that recurses too deep.
    pub fn enter(
        &mut self,
        id: DefinitionId,
        parameters: &'p [Parameter],
        arguments: &[Term],
        sees_component: bool,
    ) -> bool {
        if !self.goes_on() {
            return false;
        }
        let earlier = self.run.frames.iter().filter(|frame| frame.definition == id);
        // A constant that needs its own value will never have one.
        let room = if parameters.is_empty() && self.behaviour(id).is_none() { 0 } else { MAX_RECURSION };
        let open = earlier.clone().filter(|frame| frame.first_condition < self.state.path.len());
        if earlier.count() > room
            || open.count() > MAX_OPEN_RECURSION
            || self.run.frames.len() > super::expressions::MAX_NESTING / 4
        {
            return false;
        }
        self.push_frame(id, sees_component);
        for (parameter, &given) in parameters.iter().zip(arguments) {
            let ty = TypeIn { module: id.module, ty: &parameter.ty };
            let value = match &parameter.default {
                Some(Expression::Dash) if given == Term::DASH => self.inherited_default(id, parameter.name),
                Some(default) if given == Term::DASH => self.argument(parameter, default),
                _ => given,
            };
            let value = self.coerce(value, ty);
            self.declare(parameter.name, ty, value);
        }
        true
    }

    /// The default that a modified template's parameter takes over from its base.
    fn inherited_default(&mut self, id: DefinitionId, name: Name) -> Term {
        let template = |id| {
            if let DefinitionKind::Value(template) = &self.program.definition(id).kind {
                Some(&**template)
            } else {
                None
            }
        };
        let base = template(id).and_then(|template| template.modifies.as_ref()?.last_name());
        let Some(Global::Definition(base)) = base.map(|base| self.names.global(id.module, base)) else {
            return Term::DASH;
        };
        let parameters = template(base).map_or(&[][..], |template| template.parameters);
        let Some(at) = parameters.iter().position(|parameter| parameter.name == name) else {
            return Term::DASH;
        };
        *self.with_defaults(base, &parameters[at..=at], &[Term::DASH]).first().unwrap_or(&Term::DASH)
    }

    /// The arguments' values, with the defaults filled in.
    pub fn with_defaults(
        &mut self,
        id: DefinitionId,
        parameters: &'p [Parameter],
        arguments: &[Term],
    ) -> Parts {
        if !self.enter(id, parameters, arguments, self.frame().sees_component) {
            return [self.lose(Limit::Recursion)].into();
        }
        let values =
            (self.frame().first_slot..self.run.slots.len()).map(|slot| self.read_slot(slot)).collect();
        self.pop_frame();
        values
    }

    pub fn invoke(&mut self, id: DefinitionId, behaviour: &'p Behaviour, arguments: &[Term]) -> Term {
        if !self.enter(id, behaviour.parameters, arguments, behaviour.runs_on.is_some()) {
            return self.lose(Limit::Recursion);
        }
        self.run.checks |= if behaviour.can_fail { MAY_FAIL } else { 0 };
        let scope = self.open();
        let outer = std::mem::replace(&mut self.run.targets.of_return, scope.target);
        self.block(behaviour.body);
        self.run.targets.of_return = outer;
        let result = self.close(scope, Term::UNBOUND);
        self.pop_frame();
        self.coerce(result, TypeIn { module: id.module, ty: &behaviour.returns })
    }

    fn call_external(
        &mut self,
        id: DefinitionId,
        behaviour: &'p Behaviour,
        arguments: &[Term],
        is_statement: bool,
    ) -> Term {
        self.run.checks |= UNSEEN_CODE;
        let mut inputs = self.with_defaults(id, behaviour.parameters, arguments);
        for (input, parameter) in inputs.iter_mut().zip(behaviour.parameters) {
            *input = if parameter.passing == Passing::Out { Term::DASH } else { *input };
        }
        let mut name = self.program.definition(id).name;
        if self.program.modules_defining(name).len() > 1 {
            name = self.qualify_name(self.program.syntax(id.module).name, name);
        }
        let has_outputs =
            arguments.iter().any(|&argument| matches!(self.terms.op(argument), Op::Reference(_)));
        let result = if behaviour.is_pure {
            self.terms.make(Op::Apply(name), &inputs)
        } else if (is_statement && !has_outputs) || self.contains_port(&inputs) {
            self.emit_acting_call(name, &inputs, Term::NULL)
        } else if self.contains_received(&inputs) {
            self.emit_tentative_call(name, inputs)
        } else {
            // It may have side effects, and may return another value each time.
            inputs.push(self.random());
            let call = self.terms.make(Op::External(name), &inputs);
            self.emit(Op::SetUp, &[call]);
            call
        };
        self.write_outputs(arguments, result);
        result
    }

    fn write_outputs(&mut self, arguments: &[Term], call: Term) {
        for (at, &reference) in arguments.iter().enumerate() {
            if let Op::Reference(slot) = self.terms.op(reference) {
                self.write_output(
                    &Location { slot: slot as usize, steps: self.terms.parts(reference).into() },
                    call,
                    at,
                );
            }
        }
    }

    fn write_output(&mut self, location: &Location, call: Term, position: usize) {
        let former = self.read(location);
        if !self.is_port(former) && !self.terms.is(former, Op::Record(self.timer_shape)) {
            let position = self.terms.integer(position as i64 + 1);
            let value = self.terms.apply(word!("argument after"), &[position, call]);
            self.write(location, value);
        }
    }

    /// A function that no module here defines. Any variable that it is given may be one that it sets.
    fn call_missing(
        &mut self,
        name: Name,
        object: Option<Term>,
        arguments: &'p [Argument],
        is_statement: bool,
    ) -> Term {
        let line = self.run.line;
        let mut inputs: Parts = object.into_iter().collect();
        let mut outputs = Vec::new();
        self.run.checks |= UNSEEN_CODE;
        let is_decvalue = self.terms.spelling(name).starts_with("decvalue");
        let always_sets = is_decvalue || name == word!("int2enum") || name == word!("string2ttcn");
        for (at, argument) in arguments.iter().enumerate() {
            let value = self.evaluate(&argument.value);
            let is_variable =
                matches!(argument.value, Expression::Name(name) if self.slot_named(name).is_some());
            let is_structure = matches!(self.terms.op(value), Op::Record(_) | Op::List | Op::Text(..));
            // A decoder is given what was received, and then the variable to fill.
            let follows_received = self.contains_received(&inputs);
            let may_be_set =
                (is_statement && is_structure) || (follows_received && at + 1 == arguments.len());
            let is_last = at + 1 == arguments.len().min(2);
            if value == Term::UNBOUND
                || (always_sets && is_last)
                || (is_decvalue && at == 0 && is_variable)
                || (is_variable && may_be_set)
            {
                outputs.extend(self.locate(&argument.value).map(|location| (at, location, value)));
            }
            // Only the type of the output variable determines the result.
            let value = if always_sets && is_last { self.infer_codec_type(&argument.value) } else { value };
            inputs.push(self.attach_name(argument, value));
        }
        self.run.line = line;
        let decodes =
            self.contains_received(&inputs) && outputs.iter().any(|output| output.2 == Term::UNBOUND);
        let result = if always_sets {
            self.terms.make(Op::Apply(name), &inputs)
        } else if is_statement && !decodes {
            self.run.checks |= MAY_FAIL;
            let variables = self.component_variables();
            self.emit_acting_call(name, &inputs, variables)
        } else if self.contains_port(&inputs) {
            self.emit_acting_call(name, &inputs, Term::NULL)
        } else {
            self.emit_tentative_call(name, inputs)
        };
        outputs.iter().for_each(|(at, location, _)| self.write_output(location, result, *at));
        result
    }

    /// All that a behaviour which is not there could read of the running component.
    pub fn component_variables(&mut self) -> Term {
        let slots = self.running.first_slot + UNDECLARED..self.running.end_slot;
        let is_seen = self.frame().sees_component;
        self.terms.make(
            Op::Apply(word!("variables")),
            self.state.values.get(slots).filter(|_| is_seen).unwrap_or_default(),
        )
    }

    /// An uninterpreted call that is a stimulus. Its result is the system's answer.
    fn emit_acting_call(&mut self, name: Name, inputs: &[Term], variables: Term) -> Term {
        let call = self.terms.make(Op::External(name), inputs);
        self.emit(Op::Stimulus, &[call, variables]);
        self.run.counters.alts += 1;
        let answer = self.terms.leaf(Op::Received(self.run.counters.alts));
        self.terms.apply(word!("result"), &[answer])
    }

    /// An uninterpreted call that may only compute a value, or may be made for its side effects.
    fn emit_tentative_call(&mut self, name: Name, mut inputs: Parts) -> Term {
        // With no inputs, it is a clock or a source of random values.
        if inputs.is_empty() {
            inputs.push(self.random());
        }
        let call = self.terms.make(Op::External(name), &inputs);
        let builds_message = self.run.message_depth == self.run.frames.len()
            || self.behaviour(self.frame().definition).is_none();
        if !builds_message {
            self.emit(Op::IfUnused, &[call]);
        }
        call
    }

    fn contains_port(&self, values: &[Term]) -> bool {
        values.iter().any(|&value| self.is_port(value))
    }

    fn contains_received(&self, values: &[Term]) -> bool {
        values.iter().any(|&value| self.terms.holds(value, holds::RECEIVED))
    }

    pub fn is_port(&self, mut value: Term) -> bool {
        while self.terms.is(value, Op::Select) {
            value = self.terms.parts(value)[0];
        }
        matches!(self.terms.op(value), Op::Port(_))
    }

    /// What is only logged is left out, but for the side effects of the calls in it.
    pub fn evaluate_logged(&mut self, arguments: &'p [Argument]) {
        let line = self.run.line;
        values(arguments).for_each(|argument| self.evaluate_side_effects(argument));
        self.run.line = line;
    }

    fn evaluate_side_effects(&mut self, expression: &'p Expression) {
        match *expression {
            Expression::Call(call) => match self.global_in(&call.callee) {
                Some((Global::Definition(id), _))
                    if self.behaviour(id).is_none_or(|callee| callee.is_pure) =>
                {
                    self.evaluate_logged(call.arguments)
                }
                Some((Global::Unknown, name)) if self.terms.is_predefined(name) => {
                    self.evaluate_logged(call.arguments)
                }
                // A local template.
                None if matches!(call.callee, Expression::Name(_)) => self.evaluate_logged(call.arguments),
                _ => drop(self.evaluate(expression)),
            },
            Expression::Name(name) if let Some(slot) = self.slot_named(name) => drop(self.read_slot(slot)),
            Expression::Not(operand) | Expression::Field(operand, _) => self.evaluate_side_effects(operand),
            Expression::Chain(first, rest) => {
                self.evaluate_side_effects(first);
                rest.iter().for_each(|(_, operand)| self.evaluate_side_effects(operand));
            }
            Expression::Fields(fields) => {
                fields.iter().for_each(|(_, field)| self.evaluate_side_effects(field))
            }
            Expression::List(parts) | Expression::Form(_, parts) => {
                parts.iter().for_each(|part| self.evaluate_side_effects(part))
            }
            Expression::Index(parts) | Expression::Colon(parts) => {
                parts.iter().for_each(|part| self.evaluate_side_effects(part))
            }
            _ => {}
        }
    }

    /// Gives nothing for a name that the language does not define.
    fn call_predefined(&mut self, name: Name, arguments: &'p [Argument]) -> Option<Term> {
        let first = arguments.first().map(|argument| &argument.value);
        Some(match (name, first) {
            (word!("log"), _) => {
                let calls = values(arguments).any(|argument| matches!(argument, Expression::Call(_)));
                self.run.checks |= if calls { UNSEEN_CODE } else { 0 };
                self.evaluate_logged(arguments);
                Term::UNBOUND
            }
            (word!("testcasename"), _) => self.terms.leaf(Op::Naming),
            (word!("rnd"), None) => self.random(),
            (word!("rnd"), Some(seed)) => {
                // The seed also determines the later results of `rnd()`.
                let seed = self.evaluate(seed);
                self.set_up(name, &[seed]);
                self.random()
            }
            (word!("refers"), Some(function)) => self.evaluate(function),
            (word!("ischosen"), Some(Expression::Field(base, alternative))) => {
                let parts = [self.evaluate(base), self.terms.leaf(Op::Field(*alternative))];
                self.terms.predefined(name, &parts)
            }
            (word!("int2enum" | "string2ttcn"), _) => return None,
            _ if self.terms.is_predefined(name) => {
                let mut parts = self.evaluate_arguments(arguments);
                if let Some(encoded) = first.filter(|_| self.terms.spelling(name).starts_with("encvalue")) {
                    parts.push(self.infer_codec_type(encoded));
                }
                self.terms.predefined(name, &parts)
            }
            _ => return self.call_operation(name, arguments),
        })
    }
}

pub(super) fn values<'p>(arguments: &'p [Argument<'p>]) -> impl Iterator<Item = &'p Expression<'p>> {
    arguments.iter().map(|argument| &argument.value)
}
