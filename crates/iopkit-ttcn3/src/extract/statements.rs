//! Runs statements.

use super::evaluator::Evaluator;
use super::expressions::MAX_NESTING;
use crate::Limit;
use crate::syntax::ast::{Arm, Case, Expression, Statement, StatementKind};
use crate::terms::{Op, Term};
use crate::vocabulary::{Name, word};

impl<'p> Evaluator<'p> {
    pub fn block(&mut self, block: &'p [Statement]) {
        if self.run.nesting >= MAX_NESTING {
            return self.give_up(Limit::Recursion);
        }
        let slots = self.run.slots.len();
        self.run.nesting += 1;
        match block.iter().any(|statement| matches!(statement.kind, StatementKind::Label(_))) {
            true => self.block_with_labels(block),
            false => self.statements(block),
        }
        self.run.nesting -= 1;
        self.truncate_slots(slots);
    }

    /// Leaves what the statements declare in scope.
    pub fn statements(&mut self, statements: &'p [Statement]) {
        for statement in statements {
            if !self.goes_on() {
                return;
            }
            self.run.line = statement.line;
            self.statement(&statement.kind);
        }
    }

    fn statement(&mut self, statement: &'p StatementKind) {
        match statement {
            StatementKind::Declare(variables) => {
                variables.iter().for_each(|variable| self.declare_variable(variable))
            }
            StatementKind::Assign(target, source) => self.assign(target, source),
            StatementKind::Do(operation) => self.perform(operation),
            StatementKind::Block(block) => self.block(block),
            StatementKind::If { arms, otherwise } => self.conditional(arms, otherwise),
            StatementKind::Select { is_union, subject, cases } => self.select(*is_union, subject, cases),
            StatementKind::Loop(code) => self.run_loop(code),
            StatementKind::Alt { branches, no_defaults } => {
                self.alt(*no_defaults, |this, choice| {
                    this.offer_branches(choice, branches, Term::TRUE, None)
                });
            }
            StatementKind::Interleave { branches, no_defaults } => self.interleave(branches, *no_defaults),
            StatementKind::Try { body, message, handler } => {
                let cause = self.random();
                let is_error = self.terms.apply(word!("dynamic error"), &[cause]);
                let slots = self.run.slots.len();
                self.declare(*message, super::names::TypeIn::UNKNOWN, cause);
                self.either(is_error, |this| this.block(handler), |this| this.block(body));
                self.truncate_slots(slots);
            }
            StatementKind::Return(value) => {
                let value = value.as_ref().map_or(Term::UNBOUND, |value| self.evaluate(value));
                self.jump(self.run.targets.of_return, value);
            }
            StatementKind::Label(_) => {}
            StatementKind::Goto(name) => match self.run.targets.labels.iter().rfind(|label| label.0 == *name)
            {
                Some(&(_, target)) => self.jump(target, Term::UNBOUND),
                None => self.give_up(Limit::UnknownLabel),
            },
            StatementKind::Break => self.jump(self.run.targets.of_break, Term::UNBOUND),
            StatementKind::Continue => self.jump(self.run.targets.of_continue, Term::UNBOUND),
            StatementKind::Repeat => self.jump(self.run.targets.of_repeat, Term::UNBOUND),
            StatementKind::Unmodelled(reason) => drop(self.lose(*reason)),
        }
    }

    fn conditional(&mut self, arms: &'p [Arm], otherwise: &'p [Statement]) {
        let scope = self.open();
        for arm in arms {
            self.run.line = arm.line;
            let condition = self.evaluate(&arm.condition);
            self.run.line = arm.line;
            if self.arm(condition, scope.target, arm.body) {
                self.close(scope, Term::UNBOUND);
                return;
            }
        }
        self.block(otherwise);
        self.close(scope, Term::UNBOUND);
    }

    /// Runs the body where the condition holds, and says whether it always does.
    fn arm(&mut self, condition: Term, end: super::paths::Target, body: &'p [Statement]) -> bool {
        let always = self.decide(condition) == Some(true);
        match always {
            true => self.block(body),
            false => self.when(condition, end, |this| {
                this.block(body);
                Term::UNBOUND
            }),
        }
        always || !self.goes_on()
    }

    fn select(&mut self, is_union: bool, subject: &'p Expression, cases: &'p [Case]) {
        let subject = self.evaluate(subject);
        let scope = self.open();
        for case in cases {
            let condition = case.templates.iter().fold(case.templates.is_empty().into(), |any, template| {
                let fits = match template.last_name().filter(|_| is_union) {
                    Some(alternative) => {
                        let parts = [subject, self.terms.leaf(Op::Field(alternative))];
                        self.terms.predefined(word!("ischosen"), &parts)
                    }
                    None => {
                        let template = self.evaluate(template);
                        self.terms.matches(subject, template)
                    }
                };
                self.terms.or(any, fits)
            });
            self.run.line = case.line;
            if self.arm(condition, scope.target, case.body) {
                break;
            }
        }
        self.close(scope, Term::UNBOUND);
    }

    fn block_with_labels(&mut self, block: &'p [Statement]) {
        let (scope, known) = (self.open(), self.run.targets.labels.len());
        for name in block.iter().filter_map(label) {
            let target = self.run.targets.fresh();
            self.run.targets.labels.push((name, target));
        }
        self.run_past_labels(block, scope, known);
        self.run.targets.labels.truncate(known);
        self.close(scope, Term::UNBOUND);
    }

    /// Runs up to the next label, which has index `next`, and then the rest as a cycle that a `goto` may repeat.
    fn run_past_labels(&mut self, block: &'p [Statement], scope: super::paths::Scope, next: usize) {
        let Some(at) = block.iter().position(|statement| label(statement).is_some()) else {
            self.statements(block);
            return self.jump(scope.target, Term::UNBOUND);
        };
        if self.run.nesting >= MAX_NESTING {
            return self.give_up(Limit::Recursion);
        }
        self.statements(&block[..at]);
        // A jump may pass declarations that were never reached.
        let passed = block[..at].iter().filter_map(|statement| {
            if let StatementKind::Declare(variables) = statement.kind { Some(variables) } else { None }
        });
        for variable in passed.flatten() {
            if self.slot_named(variable.name).is_none() {
                self.declare(variable.name, self.here(&variable.ty), Term::UNBOUND);
            }
        }
        let forward = self.run.targets.labels[next].1;
        self.join(scope, forward, Term::UNBOUND);
        let (slots, loops) = (self.run.slots.len(), self.run.loops);
        let rest = |this: &mut Self, again| {
            this.run.targets.labels[next].1 = again;
            this.run.nesting += 1;
            let outer_loops = std::mem::replace(&mut this.run.loops, loops);
            this.run_past_labels(&block[at + 1..], scope, next + 1);
            this.run.loops = outer_loops;
            this.run.nesting -= 1;
            this.truncate_slots(slots);
        };
        let name = label(&block[at]);
        if self.state.is_alive && block[at..].iter().any(|statement| jumps_to(statement, name)) {
            self.cycle(rest);
        } else {
            rest(self, forward);
        }
        self.run.targets.labels[next].1 = forward;
    }
}

fn label(statement: &Statement) -> Option<Name> {
    if let StatementKind::Label(name) = statement.kind { Some(name) } else { None }
}

fn jumps_to(statement: &Statement, label: Option<Name>) -> bool {
    statement.holds(&|kind| Some(matches!(kind, StatementKind::Goto(name) if Some(*name) == label)))
}
