//! How the control parts execute each test: under which conditions, with which arguments, and after which actions.

use hashbrown::HashSet;

use super::calls::values;
use super::evaluator::Evaluator;
use super::names::{Global, TypeIn};
use crate::Limit;
use crate::program::{DefinitionId, ModuleId};
use crate::syntax::ast::{Argument, Behaviour, Operator, Type};
use crate::terms::{Op, Parts, Term, holds};
use crate::vocabulary::word;

/// The distinct `execute` operations of one test.
#[derive(Default)]
pub(super) struct Executions {
    conditions: Parts,
    /// Each with its arguments, timeout, host and preceding actions.
    invocations: Parts,
}

/// The state of a control part that is being evaluated.
#[derive(Default)]
pub(super) struct ControlState {
    /// The events since the last `execute`.
    pub pending_events: Vec<Term>,
    /// The number of earlier events that may have changed the system.
    action_count: i64,
}

impl<'p> Evaluator<'p> {
    pub fn run_control_part(&mut self, id: DefinitionId) {
        self.control = Some(ControlState::default());
        self.run_test(id);
        self.control = None;
        self.caches.incomplete_controls.extend(self.run.loss.map(|_| id.module));
    }

    /// Records an `execute` operation, and returns the test's unknown verdict.
    pub fn record_execution(&mut self, arguments: &'p [Argument]) -> Term {
        let (callee, test_arguments) = arguments[0].value.as_call();
        let test = match self.global_in(callee) {
            Some((Global::Definition(id), _)) => self.behaviour(id).map(|behaviour| (id, behaviour)),
            Some(_) => None,
            None => self.callable(callee).ok(),
        };
        if let Some((id, Behaviour { parameters, .. })) = test {
            let given = self.arguments(parameters, test_arguments);
            let mut parts = self.with_defaults(id, parameters, &given);
            parts.extend(self.evaluate_all(values(&arguments[1..])));
            let action_count = self.count_actions(id);
            // The numbers of actions and symbols are local to one control part.
            if action_count > 0
                || parts.iter().any(|&part| self.terms.holds(part, holds::FRESH | holds::RECEIVED))
            {
                let history =
                    [self.behaviour_term(self.run.frames[0].definition), self.terms.integer(action_count)];
                parts.push(self.terms.apply(word!("control"), &history));
            }
            let (condition, invocation) =
                (self.get_shared_condition(id), self.terms.make(Op::Sequence, &parts));
            let known = self.caches.executions.entry(id).or_default();
            for (terms, term) in [(&mut known.conditions, condition), (&mut known.invocations, invocation)] {
                if let Err(index) = terms.binary_search(&term) {
                    terms.insert(index, term);
                }
            }
        }
        self.random()
    }

    /// The number of actions before this execution of `test`. A call that only selects the test is no action.
    fn count_actions(&mut self, test: DefinitionId) -> i64 {
        let Some(mut control) = self.control.take() else { return 0 };
        for event in control.pending_events.drain(..) {
            let subject = self.terms.parts(event).first().copied().unwrap_or(event);
            let is_in_condition = self
                .state
                .path
                .iter()
                .any(|&condition| self.contains_term(condition, |term| term == subject));
            let is_selector =
                is_in_condition && (self.terms.is(event, Op::IfUnused) || self.mentions_test(subject, test));
            control.action_count += i64::from(!is_selector);
        }
        self.control.insert(control).action_count
    }

    /// The path condition without the terms that name `test`, which are its own switch and say nothing of the system.
    fn get_shared_condition(&mut self, test: DefinitionId) -> Term {
        let (mut conditions, mut shared) = (Parts::from(&self.state.path[..]), Term::TRUE);
        while let Some(condition) = conditions.pop() {
            if self.terms.is(condition, Op::Binary(Operator::And)) {
                conditions.extend(self.terms.parts(condition));
            } else if !self.mentions_test(condition, test) {
                shared = self.terms.and(condition, shared);
            }
        }
        shared
    }

    fn mentions_test(&self, root: Term, test: DefinitionId) -> bool {
        let test_name = self.terms.spelling(self.program.definition(test).name);
        self.contains_term(root, |term| {
            matches!(self.terms.op(term), Op::Text(_, name) | Op::Parameter(name, _) if self.terms.spelling(name).contains(test_name))
        })
    }

    fn contains_term(&self, root: Term, predicate: impl Fn(Term) -> bool) -> bool {
        let (mut work, mut seen) = (vec![root], HashSet::new());
        while let Some(term) = work.pop() {
            match self.terms.op(term) {
                _ if !seen.insert(term) => {}
                _ if predicate(term) => return true,
                Op::Carried(symbol) => {
                    work.extend(self.run.recurrences.get(symbol as usize).into_iter().flatten())
                }
                _ => work.extend(self.terms.parts(term)),
            }
        }
        false
    }

    /// The conditions under which the control parts execute `test`.
    pub fn get_selection(&mut self, test: DefinitionId) -> Term {
        let conditions =
            self.caches.executions.get(&test).map_or(&[Term::TRUE][..], |known| &known.conditions);
        self.terms.make(Op::Sequence, conditions)
    }

    /// The arguments, timeouts, hosts and preceding actions with which `test` runs. It is `None` if no control part
    /// executes the test and a parameter has no default value. It replaces `self.run`.
    pub fn evaluate_invocation(&mut self, test: DefinitionId) -> Option<Term> {
        let parameters = self.behaviour(test)?.parameters;
        if let Some(known) = self.caches.executions.get(&test) {
            return Some(self.terms.make(Op::Sequence, &known.invocations));
        }
        if self.caches.incomplete_controls.iter().any(|&module| self.may_execute(module, test)) {
            return Some(self.terms.lost(Limit::ControlPart));
        }
        self.start_run(test);
        let defaults = self.with_defaults(test, parameters, &vec![Term::DASH; parameters.len()]);
        let invocation = self.terms.make(Op::Sequence, &defaults);
        (!defaults.contains(&Term::DASH)).then(|| self.terms.make(Op::Sequence, &[invocation]))
    }

    /// The types of the parameters and of the system, and the encodings that the module of `test` imports.
    pub fn get_interface(&mut self, test: DefinitionId) -> Term {
        let Some(behaviour) = self.behaviour(test) else { return Term::NULL };
        let mut parts = Parts::new();
        let in_module = |ty| TypeIn { module: test.module, ty };
        let types = behaviour.parameters.iter().map(|parameter| &parameter.ty);
        for ty in types.chain([behaviour.system.as_ref().unwrap_or(&Type::Unknown)]) {
            parts.push(self.get_type_term(in_module(ty), None));
        }
        // The members of a missing component type are known only by their names.
        for ty in behaviour
            .runs_on
            .iter()
            .flat_map(|ty| self.names.list_ancestors(in_module(ty)))
            .collect::<Vec<_>>()
        {
            if let Type::Named { .. } = ty.ty {
                parts.push(self.get_type_term(ty, None));
            }
        }
        let attributes = &self.program.syntax(test.module).import_attributes;
        parts.extend(attributes.iter().map(|&text| self.terms.leaf(Op::Field(text))));
        self.terms.make(Op::Sequence, &parts)
    }

    fn may_execute(&self, control_module: ModuleId, test: DefinitionId) -> bool {
        control_module == test.module
            || self.program.syntax(control_module).called.contains(&self.program.definition(test).name)
    }
}
