//! Parallel components.
//!
//! A started behaviour is evaluated on the spot, between a `start` and an `end` event, so that a test is
//! one graph whose size is the sum of its components' and not their product. A server loop is part of the
//! environment instead: only its start, with its arguments, is an event.

use iopkit_audit::Marks;

use super::evaluator::{DEFAULTS, ENDLESS, Evaluator, KEPT, MAY_FAIL, Running, UNDECLARED};
use super::flow::{Start, Step};
use super::names::{Global, TypeIn};
use crate::Limit;
use crate::program::DefinitionId;
use crate::syntax::ast::{
    Argument, Behaviour, Branch, DefinitionKind, Expression, Loop, Statement, StatementKind, Type,
};
use crate::terms::{Op, Parts, Term};
use crate::vocabulary::word;

/// How far to look through calls for a server's loop.
const MAX_SERVER_CALLS: usize = 3;
/// A component type takes its members from at most this many types.
const MAX_ANCESTORS: usize = 256;

impl<'p> Evaluator<'p> {
    pub fn create(&mut self, ty: &'p Expression, arguments: &'p [Argument], stays_alive: bool) -> Term {
        let (defined, mut type_term) = self.resolve_type_name(ty);
        let mut is_class = false;
        if let Some((Global::Definition(id), _)) = self.global_in(ty) {
            type_term = self.behaviour_term(id);
            is_class = matches!(self.names.resolve(defined).ty, Type::Unknown);
        }
        // A component's name only appears in logs. Its host, and the arguments of a constructor, are kept.
        let (name, kept) = arguments.split_at(arguments.len().min(usize::from(!is_class)));
        self.evaluate_logged(name);
        let mut parts = Parts::from([type_term]);
        parts.extend(self.evaluate_arguments(kept));
        parts.push(stays_alive.into());
        self.run.dependencies += 1;
        self.run.counters.components += 1;
        self.terms.make(Op::Component(self.run.counters.components), &parts)
    }

    /// The behaviour that an expression calls, or else a term that stands for it.
    pub fn callable(&mut self, callee: &'p Expression) -> Result<(DefinitionId, &'p Behaviour<'p>), Term> {
        let function = match callee {
            Expression::Field(function, name) if *name == word!("apply") => function,
            _ => callee,
        };
        let function = self.evaluate(function);
        let Op::Behaviour(id) = self.terms.op(function) else { return Err(function) };
        self.behaviour(id).map(|behaviour| (id, behaviour)).ok_or(function)
    }

    /// Whether the argument of a `start` is a behaviour, and no duration.
    pub fn starts_behaviour(&mut self, argument: &'p Expression) -> bool {
        let Expression::Call(call) = argument else { return false };
        match self.global_in(&call.callee) {
            Some((Global::Definition(id), _)) => self.behaviour(id).is_some_and(|behaviour| {
                behaviour.runs_on.is_some()
                    || !matches!(behaviour.returns, Type::Named { name, .. } if name == word!("float"))
            }),
            found => found.is_none_or(|(_, name)| !self.terms.is_predefined(name)),
        }
    }

    pub fn start_component(&mut self, component: Term, call: &'p Expression) {
        let line = self.run.line;
        let (callee, arguments) = call.as_call();
        let started: Parts = match self.callable(callee) {
            Ok((id, behaviour)) => {
                let arguments = self.arguments(behaviour.parameters, arguments);
                let arguments: Parts =
                    arguments.into_iter().map(|argument| self.dereference(argument)).collect();
                self.run.line = line;
                if !self.is_environment(id, &arguments) {
                    return self.run_started(component, id, behaviour, &arguments);
                }
                std::iter::once(self.behaviour_term(id))
                    .chain(self.with_defaults(id, behaviour.parameters, &arguments))
                    .collect()
            }
            Err(unknown) => std::iter::once(unknown).chain(self.evaluate_arguments(arguments)).collect(),
        };
        let parts = [component, self.terms.make(Op::Default, &started)];
        let parts = [self.terms.apply(word!("start"), &parts), self.kept_variables(component)];
        self.run.checks |= MAY_FAIL;
        self.run.line = line;
        self.emit(Op::Stimulus, &parts);
    }

    fn is_environment(&mut self, id: DefinitionId, arguments: &[Term]) -> bool {
        let program = self.program;
        let is_listed = |names: &[String]| {
            names.iter().any(|name| {
                program.vocabulary.text(program.definition(id).name) == name
                    || *name == program.qualified_name(id)
            })
        };
        if is_listed(&self.options.behaviour) || is_listed(&self.options.environment) {
            return is_listed(&self.options.environment);
        }
        let is_given_behaviour =
            arguments.iter().any(|&argument| matches!(self.terms.op(argument), Op::Behaviour(_)));
        !program.module(id.module).has_tests
            && (self.is_server(id, MAX_SERVER_CALLS)
                || (program.source(id.module).is_library && !is_given_behaviour))
    }

    /// Whether the behaviour comes to a loop that it never leaves by itself.
    fn is_server(&mut self, id: DefinitionId, calls: usize) -> bool {
        if let Some(&known) = self.caches.servers.get(&(id, calls)) {
            return known;
        }
        let leaves =
            |statement: &Statement| statement.holds(&|kind| Some(matches!(kind, StatementKind::Return(_))));
        let breaks = |statement: &Statement| {
            statement.holds(&|kind| match kind {
                StatementKind::Loop(_) | StatementKind::Alt { .. } => None,
                _ => Some(matches!(kind, StatementKind::Break)),
            })
        };
        let body = self.behaviour(id).map_or(&[][..], |behaviour| behaviour.body);
        let repeats =
            |branch: &Branch| matches!(branch.body, [.., Statement { kind: StatementKind::Repeat, .. }]);
        let is_server = body.iter().any(|statement| match &statement.kind {
            StatementKind::Loop(Loop { condition: Expression::Boolean(true), body, .. }) => {
                !body.iter().any(breaks) && !leaves(statement)
            }
            StatementKind::Alt { branches, .. } => branches.iter().all(repeats),
            StatementKind::Do(operation) if calls > 0 => {
                let &Expression::Name(name) = operation.call.as_call().0 else { return false };
                let Global::Definition(called) = self.names.global(id.module, name) else { return false };
                self.is_server(called, calls - 1)
            }
            _ => false,
        });
        self.caches.servers.insert((id, calls), is_server);
        is_server
    }

    /// What an earlier behaviour left in the variables of a component that stays alive.
    fn kept_variables(&mut self, component: Term) -> Term {
        let kept = self.value(KEPT);
        match self.terms.op(component) {
            Op::Component(number) if self.terms.parts(component).last() == Some(&Term::TRUE) => {
                let number = self.terms.integer(number.into());
                self.terms.select(kept, number)
            }
            Op::Component(_) => Term::UNBOUND,
            _ => self.terms.select(kept, component),
        }
    }

    fn run_started(
        &mut self,
        component: Term,
        id: DefinitionId,
        behaviour: &'p Behaviour,
        arguments: &[Term],
    ) {
        if !self.state.is_alive {
            return;
        }
        let created =
            self.terms.parts(component).first().map(|&ty| (self.terms.op(component), self.terms.op(ty)));
        let ty = match created {
            Some((Op::Component(_), Op::Behaviour(created)))
                if let DefinitionKind::Type(ty) = &self.program.definition(created).kind =>
            {
                TypeIn { module: created.module, ty }
            }
            _ => behaviour.runs_on.as_ref().map_or(TypeIn::UNKNOWN, |ty| TypeIn { module: id.module, ty }),
        };
        let kept = self.kept_variables(component);
        let (starter, place, inside) = (self.copy_of_state(), self.place(), self.run.flow.node());
        self.state.at = inside;
        let first_step = self.run.flow.steps.len() as u32;
        self.run.effects += 1;
        let outer_checks = std::mem::take(&mut self.run.checks);
        let variables = self.run_component(component, ty, kept, |this| this.invoke(id, behaviour, arguments));
        let can_finish = self.state.is_alive && self.state.is_doomed == starter.is_doomed;
        let (start, is_endless) = (starter.at, self.run.checks & ENDLESS != 0);
        self.run.checks = outer_checks | (self.run.checks & !ENDLESS);
        if can_finish {
            self.set_up(word!("end"), &[component]);
            self.state.at = self.run.flow.after(self.state.at);
            self.state.path = starter.path;
        } else {
            self.state = super::paths::State { at: self.run.flow.node(), ..starter };
        }
        let after = self.state.at;
        let steps = [(word!("start"), inside), (word!("meanwhile"), after)].map(|(name, target)| {
            let event = self.terms.apply(name, &[component]);
            Step { label: self.terms.make(Op::SetUp, &[event]), target, place }
        });
        self.run.flow.leave(start, &steps, false);
        self.run.flow.starts.push(Start {
            node: start,
            component,
            steps: [first_step, self.run.flow.steps.len() as u32],
            can_finish,
        });
        if self.terms.parts(component).last() != Some(&Term::FALSE) {
            let index = if let Op::Component(number) = self.terms.op(component) {
                self.terms.integer(number.into())
            } else {
                component
            };
            let all = self.terms.update(self.value(KEPT), &[index], variables, 0);
            self.set_value(KEPT, all);
        }
        // A component that cannot pass takes the test with it.
        if !can_finish && !is_endless {
            self.mark(Marks::INCONCLUSIVE);
        }
    }

    /// Runs `behaviour` on a component of its own, and gives the component's variables afterwards.
    pub fn run_component(
        &mut self,
        component: Term,
        ty: TypeIn<'p>,
        kept: Term,
        behaviour: impl FnOnce(&mut Self) -> Term,
    ) -> Term {
        let first_slot = self.run.slots.len();
        let outer =
            std::mem::replace(&mut self.running, Running { component, first_slot, end_slot: first_slot });
        for value in [self.terms.verdict(word!("none")), self.terms.leaf(Op::Defaults), Term::MISSING] {
            self.declare_hidden(value);
        }
        self.declare_members(ty, &mut Vec::new());
        self.running.end_slot = self.run.slots.len();
        for at in (0..self.running.end_slot - first_slot).filter(|_| kept != Term::UNBOUND) {
            let (index, fresh) = (self.terms.integer(at as i64), self.value(first_slot + at));
            let is_known = matches!(self.terms.op(kept), Op::List | Op::IfThenElse);
            if is_known || (at != DEFAULTS && at != UNDECLARED && !self.is_port(fresh)) {
                let value = self.terms.distribute(kept, &mut |terms, kept| {
                    Some(if kept == Term::UNBOUND { fresh } else { terms.select(kept, index) })
                });
                self.set_value(first_slot + at, value.unwrap_or(fresh));
            }
        }
        let scope = self.open();
        let (outer_stop, was_in_default) = (
            std::mem::replace(&mut self.run.targets.of_stop, scope.target),
            std::mem::take(&mut self.run.in_default),
        );
        behaviour(self);
        (self.run.targets.of_stop, self.run.in_default) = (outer_stop, was_in_default);
        self.close(scope, Term::UNBOUND);
        let variables = self.terms.make(Op::List, self.state.values.get(first_slot..).unwrap_or_default());
        self.truncate_slots(first_slot);
        self.running = outer;
        variables
    }

    fn declare_members(&mut self, ty: TypeIn<'p>, seen: &mut Vec<*const Type<'p>>) {
        let TypeIn { module, ty: found @ Type::Component { extends, members } } = self.names.resolve(ty)
        else {
            return;
        };
        if seen.contains(&std::ptr::from_ref(found)) {
            return;
        }
        if seen.len() >= MAX_ANCESTORS {
            return self.give_up(Limit::Recursion);
        }
        seen.push(found);
        extends.iter().for_each(|ty| self.declare_members(TypeIn { module, ty }, seen));
        // The members' names count in their own module, and each may use the ones before it.
        let frame = super::evaluator::Frame {
            module,
            first_slot: self.running.first_slot,
            sees_component: false,
            ..*self.frame()
        };
        self.run.frames.push(frame);
        members.iter().for_each(|member| self.declare_variable(member));
        self.run.frames.pop();
    }
}
