//! Operations that do not wait: sending, timers, verdicts, configuration and defaults.

use iopkit_audit::Marks;

use super::calls::values;
use super::evaluator::{DEFAULTS, Evaluator, PASSED, VERDICT};
use super::variables::TIMER_FIELDS;
use crate::syntax::ast::{Argument, Expression, Operation, Type};
use crate::terms::{Op, Parts, Term};
use crate::vocabulary::{Name, word};

impl<'p> Evaluator<'p> {
    pub fn perform(&mut self, operation: &'p Operation) {
        let (callee, arguments) = operation.call.as_call();
        if super::alts::awaited(&operation.call).is_some() {
            let line = self.run.line;
            return self.alt(false, |this, choice| this.offer_operation(choice, operation, line));
        }
        match (callee, &operation.call) {
            (Expression::Field(object, name), _) if self.operate_on(object, *name, arguments, operation) => {}
            (_, Expression::Call(call)) => drop(self.call(call, true)),
            (Expression::Name(name), _) => drop(self.call_operation(*name, &[])),
            _ => {
                let event = self.evaluate(&operation.call);
                self.emit(Op::SetUp, &[event]);
            }
        }
    }

    /// Says whether `name` is an operation of the language.
    fn operate_on(
        &mut self,
        object: &'p Expression,
        name: Name,
        arguments: &'p [Argument],
        operation: &'p Operation,
    ) -> bool {
        let keyword = if let Expression::Name(keyword) = object { *keyword } else { word!("") };
        match (keyword, name) {
            (_, word!("send" | "call" | "reply" | "raise")) => self.send(object, name, arguments, operation),
            (word!("testcase"), word!("stop")) => self.end(Marks::FAIL),
            (word!("all timer"), word!("stop")) => {
                for slot in self.timer_slots() {
                    let stopped = self.stop_timers(self.value(slot));
                    self.set_value(slot, stopped);
                }
            }
            (_, word!("start" | "stop" | "kill" | "clear" | "halt" | "setstate" | "setencode")) => {
                self.control(object, name, arguments)
            }
            _ => return false,
        }
        true
    }

    fn send(
        &mut self,
        port: &'p Expression,
        name: Name,
        arguments: &'p [Argument],
        operation: &'p Operation,
    ) {
        let line = self.run.line;
        let port = self.evaluate(port);
        if name == word!("call")
            && !self.is_port(port)
            && let [behaviour, ..] = arguments
            && self.starts_behaviour(&behaviour.value)
        {
            self.start_component(port, &behaviour.value);
            return self.set_up(word!("returned"), &[port]);
        }
        let [ty, mut message] =
            arguments.first().map_or([Term::NULL; 2], |first| self.evaluate_message(&first.value));
        let others = values(arguments).skip(1).flat_map(|other| self.evaluate_message(other));
        let others: Parts = others.filter(|&part| part != Term::NULL).collect();
        if name != word!("send") {
            message = self.terms.make(Op::Apply(name), &[&[message], &others[..]].concat());
        }
        let clauses = operation.clauses;
        let recipient =
            clauses.and_then(|clauses| clauses.peer.as_ref()).map_or(Term::NULL, |peer| self.evaluate(peer));
        self.run.line = line;
        self.emit(Op::Send, &[port, ty, message, recipient]);
        for redirect in clauses.iter().flat_map(|clauses| clauses.redirects) {
            let timestamp = self.random();
            self.store(&redirect.target, timestamp);
        }
        if let Some(clauses) = clauses.filter(|clauses| !clauses.responses.is_empty()) {
            self.alt(true, |this, choice| this.offer_branches(choice, clauses.responses, Term::TRUE, None));
        }
    }

    /// Starts or stops a timer, a component or a port.
    fn control(&mut self, object: &'p Expression, name: Name, arguments: &'p [Argument]) {
        let value = self.evaluate(object);
        let first = arguments.first().map(|argument| &argument.value);
        let is_component = matches!(self.terms.op(value), Op::Component(_));
        match (name, first) {
            (word!("start"), Some(behaviour))
                if !self.is_timer(object, value) && (is_component || self.starts_behaviour(behaviour)) =>
            {
                self.start_component(value, behaviour);
            }
            (word!("start" | "stop"), _) if self.is_timer(object, value) => {
                let running = if name == word!("stop") {
                    Term::NULL
                } else {
                    let duration = first.map(|duration| self.evaluate(duration));
                    let duration = duration.unwrap_or_else(|| self.terms.field(value, TIMER_FIELDS[0]));
                    // Only waiting takes time, so the next `alt` says when the timer was started.
                    self.run.dependencies += 1;
                    let since = self.terms.integer(i64::from(self.run.counters.alts) + 1);
                    self.terms.make(Op::Timer, &[duration, since])
                };
                self.set_running(object, running);
            }
            (word!("stop" | "kill"), _) if value == self.running.component => self.terminate_component(name),
            _ => {
                let parts: Parts =
                    std::iter::once(value).chain(self.evaluate_all(values(arguments))).collect();
                self.set_up(name, &parts);
                if self.terms.is(value, Op::Component(0)) {
                    self.stop();
                }
            }
        }
    }

    fn is_timer(&mut self, object: &'p Expression, value: Term) -> bool {
        if self.terms.is(value, Op::Record(self.timer_shape)) {
            return true;
        }
        let mut root = object;
        while let Expression::Index(parts) = root {
            root = &parts[0];
        }
        let Expression::Name(name) = root else { return false };
        match self.slot_named(*name) {
            Some(slot) => matches!(self.run.types[slot].ty.element(), Type::Timer),
            // What a missing component type declares is taken for a timer once it is started as one.
            None => {
                !super::alts::is_quantified(*name)
                    && !matches!(*name, word!("self" | "mtc"))
                    && self.terms.known_field(value, TIMER_FIELDS[1]).is_some()
            }
        }
    }

    pub fn set_running(&mut self, timer: &'p Expression, running: Term) {
        if let Some(mut location) = self.locate(timer) {
            location.steps.push(self.terms.leaf(Op::Field(TIMER_FIELDS[1])));
            self.write(&location, running);
        }
    }

    /// The timers and timer arrays of the running component and of the behaviours that it is in.
    pub fn timer_slots(&mut self) -> Vec<usize> {
        self.run.dependencies += 1;
        (self.running.first_slot..self.state.values.len()).filter(|&slot| self.is_timer_slot(slot)).collect()
    }

    pub fn is_timer_slot(&self, slot: usize) -> bool {
        match self.terms.op(self.value(slot)) {
            Op::Record(shape) => shape == self.timer_shape,
            Op::Reference(_) => false,
            _ => self.run.types.get(slot).is_some_and(|ty| matches!(ty.ty.element(), Type::Timer)),
        }
    }

    /// Stops a timer, or each timer of an array.
    fn stop_timers(&mut self, timers: Term) -> Term {
        let mut parts = self.terms.owned_parts(timers);
        match self.terms.op(timers) {
            Op::Record(shape) if shape == self.timer_shape => self.timer(parts[0], Term::NULL),
            Op::List => {
                parts.iter_mut().for_each(|timer| *timer = self.stop_timers(*timer));
                self.terms.make(Op::List, &parts)
            }
            _ => self.terms.apply(word!("stop"), &[timers]),
        }
    }

    /// `operation` is `stop` or `kill`. They differ only for a component that is created `alive`.
    fn terminate_component(&mut self, operation: Name) {
        let component = self.running.component;
        if operation == word!("kill") && self.terms.parts(component).last() == Some(&Term::TRUE) {
            self.set_up(operation, &[component]);
        }
        self.stop();
    }

    fn stop(&mut self) {
        self.run.effects += 1;
        if self.state.is_doomed {
            return self.end(Marks::END);
        }
        self.jump(self.run.targets.of_stop, Term::UNBOUND);
    }

    /// Gives nothing for a name that is no operation.
    pub fn call_operation(&mut self, name: Name, arguments: &'p [Argument]) -> Option<Term> {
        let first = arguments.first().map(|argument| &argument.value);
        match (name, first) {
            (word!("stop" | "kill"), _) => self.terminate_component(name),
            (word!("setverdict"), Some(verdict)) => {
                let verdict = self.evaluate(verdict);
                self.evaluate_logged(&arguments[1..]);
                self.set_verdict(verdict);
            }
            (word!("action"), _) => {
                let text = self.evaluate_all(values(arguments));
                let event = self.terms.make(Op::Apply(name), &text);
                self.emit(Op::Stimulus, &[event]);
            }
            // The operation that removes a key from a map.
            (word!("unmap"), Some(map))
                if let [_, key] = arguments
                    && let Some(mut location) = self.locate(map) =>
            {
                location.steps.push(self.evaluate(&key.value));
                self.write(&location, Term::UNBOUND);
            }
            (word!("map" | "unmap" | "connect" | "disconnect"), _) => {
                let mut ends: Parts = arguments
                    .iter()
                    .map(|argument| {
                        let end = self.endpoint(&argument.value);
                        self.attach_name(argument, end)
                    })
                    .collect();
                // Which end is written first makes no difference.
                if let [one, other, ..] = &mut ends[..]
                    && self.end_rank(*other) < self.end_rank(*one)
                {
                    std::mem::swap(one, other);
                }
                self.set_up(name, &ends);
            }
            (word!("activate"), Some(altstep)) => return Some(self.activate(altstep)),
            (word!("deactivate"), _) => {
                let default = first.map(|default| self.evaluate(default));
                self.deactivate(default);
            }
            (word!("execute"), Some(_)) => return Some(self.record_execution(arguments)),
            _ => return None,
        }
        Some(Term::UNBOUND)
    }

    fn endpoint(&mut self, end: &'p Expression) -> Term {
        let Expression::Colon(parts) = end else { return self.evaluate(end) };
        let parts = [self.evaluate(&parts[0]), self.port_name(&parts[1])];
        self.terms.apply(word!(":"), &parts)
    }

    fn end_rank(&self, end: Term) -> u32 {
        match self.terms.parts(end).first().map(|&component| self.terms.op(component)) {
            Some(Op::Component(number)) => number,
            _ => u32::MAX,
        }
    }

    /// A port of any component, whose name means nothing in this scope.
    fn port_name(&mut self, port: &'p Expression) -> Term {
        match port {
            Expression::Index(parts) => {
                let (array, index) = (self.port_name(&parts[0]), self.evaluate(&parts[1]));
                self.terms.select(array, index)
            }
            Expression::Name(name) => match self.slot_named(*name).map(|slot| self.read_slot(slot)) {
                Some(port) if self.is_port(port) => port,
                _ => self.terms.leaf(Op::Port(*name)),
            },
            _ => self.evaluate(port),
        }
    }

    fn set_verdict(&mut self, verdict: Term) {
        let slot = self.running.first_slot + VERDICT;
        self.run.dependencies += 1;
        let Op::Enumerated(name, _) = self.terms.op(verdict) else {
            let scope = self.open();
            for name in [word!("fail"), word!("inconc"), word!("pass")] {
                let known = self.terms.verdict(name);
                let is_known = self.terms.equal(verdict, known);
                self.when(is_known, scope.target, |this| {
                    this.set_verdict(known);
                    Term::UNBOUND
                });
            }
            self.close(scope, Term::UNBOUND);
            return;
        };
        match name {
            word!("none") => return,
            word!("pass") if self.state.is_doomed => return,
            word!("pass") => self.set_value(PASSED, Term::TRUE),
            word!("inconc") if self.state.is_doomed => return,
            word!("inconc") => self.mark(Marks::INCONCLUSIVE),
            _ => self.mark(Marks::FAIL),
        }
        self.set_value(slot, verdict);
    }

    fn activate(&mut self, altstep: &'p Expression) -> Term {
        let (callee, arguments) = altstep.as_call();
        let parts: Parts = match self.callable(callee) {
            Ok((id, behaviour)) => {
                let mut arguments = self.arguments(behaviour.parameters, arguments);
                // A default may outlive the scope of a deferred argument.
                if arguments.iter().any(|&argument| self.is_deferred(argument)) {
                    arguments = [self.lose(crate::Limit::DeferredValue)].into();
                }
                std::iter::once(self.behaviour_term(id)).chain(arguments).collect()
            }
            Err(unknown) => std::iter::once(unknown).chain(self.evaluate_arguments(arguments)).collect(),
        };
        let default = self.terms.make(Op::Default, &parts);
        self.change_defaults(|_, defaults| defaults.push(default));
        default
    }

    /// With no argument, deactivates all.
    fn deactivate(&mut self, default: Option<Term>) {
        let Some(default) = default else {
            let none = self.terms.leaf(Op::Defaults);
            self.run.dependencies += 1;
            return self.set_value(self.running.first_slot + DEFAULTS, none);
        };
        self.change_defaults(|this, defaults| {
            for active in defaults.iter_mut().rev() {
                let is_it = this.terms.equal(*active, default);
                *active = this.terms.if_then_else(is_it, Term::NULL, *active);
                if is_it == Term::TRUE {
                    break;
                }
            }
        });
    }

    fn change_defaults(&mut self, change: impl FnOnce(&mut Self, &mut Parts)) {
        let mut defaults = self.defaults();
        change(self, &mut defaults);
        defaults.retain(|default| *default != Term::NULL);
        let defaults = self.terms.make(Op::Defaults, &defaults);
        self.set_value(self.running.first_slot + DEFAULTS, defaults);
    }

    /// Oldest first. Those that a loop activated are one opaque term.
    pub fn defaults(&mut self) -> Parts {
        self.run.dependencies += 1;
        let defaults = self.value(self.running.first_slot + DEFAULTS);
        if self.terms.is(defaults, Op::Defaults) {
            self.terms.owned_parts(defaults)
        } else {
            [defaults].into()
        }
    }
}
