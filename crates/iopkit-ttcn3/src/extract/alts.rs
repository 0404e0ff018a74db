//! Waiting: `alt`, `interleave`, altsteps, defaults and lone blocking operations.

use smallvec::SmallVec;

use super::evaluator::{Evaluator, MAY_FAIL};
use super::flow::Step;
use super::paths::Target;
use super::variables::TIMER_FIELDS;
use crate::Limit;
use crate::program::DefinitionId;
use crate::syntax::ast::{Argument, BehaviourKind, Branch, Expression, Operation, Statement};
use crate::terms::{Op, Parts, Term};
use crate::vocabulary::{Name, word};

/// Branches are put in a fixed order only in lists up to this long.
const MAX_SORTED: usize = 32;

/// One `alt` while its branches are collected.
pub(super) struct Choice {
    number: u32,
    steps: SmallVec<Step, 8>,
    /// Where the current branches' bodies end.
    end: Target,
    /// An `[else]` has made any further branch unreachable.
    is_closed: bool,
}

/// A branch whose head has been evaluated.
#[derive(Clone, Copy)]
struct Offer<'p> {
    head: Term,
    line: u32,
    operation: Option<&'p Operation<'p>>,
    body: &'p [Statement<'p>],
    /// In an `interleave`, the slot that says that the branch has been taken.
    taken: Option<usize>,
}

/// The object, name and arguments of an operation that waits.
pub(super) fn awaited<'p>(call: &'p Expression) -> Option<(&'p Expression<'p>, Name, &'p [Argument<'p>])> {
    let call = match call {
        Expression::Form(word!("any from" | "all from"), parts) => &parts[0],
        _ => call,
    };
    let (Expression::Field(object, name), arguments) = call.as_call() else { return None };
    let waits = matches!(
        *name,
        word!(
            "receive"
                | "timeout"
                | "done"
                | "killed"
                | "trigger"
                | "check"
                | "getcall"
                | "getreply"
                | "catch"
        )
    );
    waits.then_some((object, *name, arguments))
}

pub(super) fn is_quantified(name: Name) -> bool {
    matches!(
        name,
        word!("any port" | "any timer" | "any component" | "all port" | "all timer" | "all component")
    )
}

impl<'p> Evaluator<'p> {
    pub fn alt(&mut self, no_defaults: bool, mut offer: impl FnMut(&mut Self, &mut Choice)) {
        let scope = self.open();
        let outer = (self.run.targets.of_break, self.run.targets.of_repeat);
        self.cycle(|this, again| {
            (this.run.targets.of_break, this.run.targets.of_repeat) = (scope.target, again);
            this.wait(scope.target, no_defaults, &mut offer);
        });
        (self.run.targets.of_break, self.run.targets.of_repeat) = outer;
        self.close(scope, Term::UNBOUND);
    }

    /// Takes one snapshot, and runs every branch from it.
    fn wait(&mut self, end: Target, no_defaults: bool, offer: &mut impl FnMut(&mut Self, &mut Choice)) {
        self.run.counters.alts += 1;
        self.run.effects += 1;
        let line = self.run.line;
        let mut choice =
            Choice { number: self.run.counters.alts, steps: SmallVec::new(), end, is_closed: false };
        offer(self, &mut choice);
        self.run.line = line;
        if !no_defaults && !choice.is_closed {
            self.offer_defaults(&mut choice);
        }
        let snapshot = std::mem::take(&mut self.state);
        if snapshot.is_alive {
            self.run.flow.leave(snapshot.at, &choice.steps, false);
        }
    }

    /// A cycle that takes each branch once, which keeps the graph small however many branches there are.
    pub fn interleave(&mut self, branches: &'p [Branch], no_defaults: bool) {
        let first = self.run.slots.len();
        branches.iter().for_each(|_| self.declare_hidden(Term::FALSE));
        let scope = self.open();
        let outer = (self.run.targets.of_break, self.run.targets.of_repeat);
        self.cycle(|this, again| {
            let round = this.open();
            (this.run.targets.of_break, this.run.targets.of_repeat) = (scope.target, again);
            this.wait(scope.target, no_defaults, &mut |this, choice| {
                choice.end = round.target;
                this.offer_branches(choice, branches, Term::TRUE, Some(first));
                choice.end = scope.target;
            });
            this.close(round, Term::UNBOUND);
            let taken: Vec<Term> = (first..first + branches.len()).map(|slot| this.value(slot)).collect();
            let is_over = this.terms.all(&taken);
            this.when(is_over, scope.target, |_| Term::UNBOUND);
            this.jump(again, Term::UNBOUND);
        });
        (self.run.targets.of_break, self.run.targets.of_repeat) = outer;
        self.close(scope, Term::UNBOUND);
        self.truncate_slots(first);
    }

    pub fn offer_operation(&mut self, choice: &mut Choice, operation: &'p Operation, line: u32) {
        let head = self.head(operation, Term::TRUE, true);
        head.into_iter().for_each(|head| {
            self.take(choice, Offer { head, line, operation: Some(operation), body: &[], taken: None })
        });
    }

    /// `interleaved` is the first of the slots that say which branches have been taken.
    pub fn offer_branches(
        &mut self,
        choice: &mut Choice,
        branches: &'p [Branch],
        outer_guard: Term,
        interleaved: Option<usize>,
    ) {
        let only_sleeps = choice.steps.is_empty() && branches.len() == 1 && !self.run.in_default;
        let mut offers: SmallVec<Offer, 8> = SmallVec::new();
        for branch in branches {
            self.run.line = branch.line;
            let guard = branch.guard.as_ref().map_or(Term::TRUE, |guard| self.evaluate(guard));
            let guard = self.decide(guard).map_or(guard, Term::from);
            let guard = self.terms.and(outer_guard, guard);
            if guard == Term::FALSE || choice.is_closed || !self.goes_on() {
                continue;
            }
            let operation = branch.operation.as_ref();
            let head = match operation {
                None => Some(self.other_head(word!("else"), Term::NULL, guard)),
                Some(operation) if awaited(&operation.call).is_some() => {
                    self.head(operation, guard, only_sleeps)
                }
                Some(operation) => {
                    let (callee, arguments) = operation.call.as_call();
                    match self.callable(callee) {
                        Ok((id, altstep)) => {
                            self.take_all(choice, &mut offers, interleaved);
                            self.run.line = branch.line;
                            let arguments = self.arguments(altstep.parameters, arguments);
                            self.offer_altstep(choice, id, &arguments, guard, branch.body);
                            None
                        }
                        Err(unknown) => {
                            let parts: Vec<Term> =
                                std::iter::once(unknown).chain(self.evaluate_arguments(arguments)).collect();
                            let altstep = self.terms.make(Op::Default, &parts);
                            Some(self.unknown_altstep(altstep, guard))
                        }
                    }
                }
            };
            offers.extend(head.map(|head| Offer {
                head,
                line: branch.line,
                operation,
                body: branch.body,
                taken: None,
            }));
            if operation.is_none() {
                self.take_all(choice, &mut offers, interleaved);
                choice.is_closed = guard == Term::TRUE;
            }
        }
        self.take_all(choice, &mut offers, interleaved);
    }

    /// Branches that cannot compete for a message go in a fixed order, so that their written order does not count.
    fn take_all(
        &mut self,
        choice: &mut Choice,
        offers: &mut SmallVec<Offer<'p>, 8>,
        interleaved: Option<usize>,
    ) {
        for next in 1..offers.len().min(MAX_SORTED) {
            for at in (1..=next).rev() {
                let heads = [offers[at - 1].head, offers[at].head];
                if !self.terms.goes_before(heads[1], heads[0]) || !self.are_independent(heads) {
                    break;
                }
                offers.swap(at - 1, at);
            }
        }
        for (at, mut offer) in offers.drain(..).enumerate() {
            if !self.goes_on() {
                break;
            }
            let mut parts = interleaved.map_or_else(Parts::new, |_| self.terms.owned_parts(offer.head));
            if let (Some(first), [.., guard]) = (interleaved, &mut parts[..]) {
                let is_open = self.terms.not(self.value(first + at));
                *guard = self.terms.and(*guard, is_open);
                offer = Offer {
                    head: self.terms.make(self.terms.op(offer.head), &parts),
                    taken: Some(first + at),
                    ..offer
                };
            }
            self.take(choice, offer);
        }
    }

    fn are_independent(&mut self, heads: [Term; 2]) -> bool {
        *self.caches.independent.entry(heads).or_insert_with(|| self.terms.are_independent(heads))
    }

    /// Adds a branch to the choice and runs its body, then returns to the snapshot.
    fn take(&mut self, choice: &mut Choice, offer: Offer<'p>) {
        // A head that is lost as a whole has no parts to look at, and stands for itself.
        let is_lost = matches!(self.terms.op(offer.head), Op::Lost(..));
        let label =
            if is_lost { offer.head } else { self.terms.make(Op::Bind(choice.number), &[offer.head]) };
        if !self.state.is_alive || choice.steps.iter().any(|step| step.label == label) {
            return;
        }
        self.run.line = offer.line;
        let step = Step { label, target: self.run.flow.node(), place: self.place() };
        choice.steps.push(step);
        self.terms.spend(choice.steps.len());
        let snapshot = self.copy_of_state();
        self.state.at = step.target;
        let took = self.terms.make(Op::Took(choice.number), &[label]);
        self.state.path.push(took);
        if let Some(operation) = offer.operation {
            self.redirect(operation, choice.number);
        }
        offer.taken.into_iter().for_each(|slot| self.set_value(slot, Term::TRUE));
        self.block(offer.body);
        self.jump(choice.end, Term::UNBOUND);
        self.state = snapshot;
    }

    fn redirect(&mut self, operation: &'p Operation, number: u32) {
        if let Some((timer, name, _)) = awaited(&operation.call)
            && name == word!("timeout")
            && !matches!(timer, Expression::Name(name) if is_quantified(*name))
        {
            self.set_running(timer, Term::NULL);
        }
        for redirect in operation.clauses.iter().flat_map(|clauses| clauses.redirects) {
            let received = self.terms.leaf(Op::Received(number));
            let mut part =
                redirect.source.iter().fold(received, |whole, &name| self.terms.field(whole, name));
            if !redirect.operands.is_empty() || redirect.source.contains(&word!("@decoded")) {
                let mut parts = self.evaluate_all(redirect.operands);
                parts.push(self.infer_codec_type(&redirect.target));
                let step = self.terms.make(Op::Sequence, &parts);
                part = self.terms.select(part, step);
            }
            self.store(&redirect.target, part);
        }
    }

    /// Offers an altstep's branches. Each goes on with `body`, in the caller's scope.
    pub fn offer_altstep(
        &mut self,
        choice: &mut Choice,
        id: DefinitionId,
        arguments: &[Term],
        guard: Term,
        body: &'p [Statement],
    ) {
        let altstep = self.behaviour(id).filter(|altstep| altstep.kind == BehaviourKind::Altstep);
        let Some(altstep) = altstep
            .filter(|altstep| self.enter(id, altstep.parameters, arguments, altstep.runs_on.is_some()))
        else {
            self.lose(Limit::Recursion);
            return;
        };
        self.run.checks |= if altstep.can_fail { MAY_FAIL } else { 0 };
        self.statements(altstep.body);
        let scope = self.open();
        let end = std::mem::replace(&mut choice.end, scope.target);
        let outer = std::mem::replace(&mut self.run.targets.of_return, scope.target);
        self.offer_branches(choice, altstep.branches, guard, None);
        (choice.end, self.run.targets.of_return) = (end, outer);
        self.pop_frame();
        let snapshot = std::mem::take(&mut self.state);
        self.join(scope, scope.target, Term::UNBOUND);
        self.block(body);
        self.jump(end, Term::UNBOUND);
        self.state = snapshot;
    }

    fn offer_defaults(&mut self, choice: &mut Choice) {
        let was_in_default = std::mem::replace(&mut self.run.in_default, true);
        for default in self.defaults().into_iter().rev() {
            self.offer_default(choice, default, Term::TRUE, was_in_default || self.state.is_doomed);
        }
        self.run.in_default = was_in_default;
    }

    /// Inside a default's own body, or once the verdict is settled, a default is only named.
    fn offer_default(&mut self, choice: &mut Choice, default: Term, guard: Term, only_names: bool) {
        let parts = self.terms.owned_parts(default);
        match (self.terms.op(default), parts.first().map(|&first| self.terms.op(first))) {
            (Op::Null | Op::Unbound, _) => {}
            (Op::IfThenElse, _) if self.terms.is_small_conditional(default) => {
                let opposite = self.terms.not(parts[0]);
                for (condition, default) in [(parts[0], parts[1]), (opposite, parts[2])] {
                    let guard = self.terms.and(guard, condition);
                    self.offer_default(choice, default, guard, only_names);
                }
            }
            (Op::Default, Some(Op::Behaviour(id))) if !only_names => {
                self.offer_altstep(choice, id, &parts[1..], guard, &[])
            }
            _ => {
                let head = if only_names {
                    self.other_head(word!("altstep"), default, guard)
                } else {
                    self.unknown_altstep(default, guard)
                };
                let end = std::mem::replace(&mut choice.end, self.run.targets.of_repeat);
                self.take(
                    choice,
                    Offer { head, line: self.run.line, operation: None, body: &[], taken: None },
                );
                choice.end = end;
            }
        }
    }

    fn unknown_altstep(&mut self, altstep: Term, guard: Term) -> Term {
        self.run.checks |= MAY_FAIL;
        let parts = [altstep, self.component_variables()];
        let altstep = self.terms.make(Op::Stimulus, &parts);
        self.other_head(word!("altstep"), altstep, guard)
    }

    fn other_head(&mut self, name: Name, subject: Term, guard: Term) -> Term {
        self.terms.make(Op::Head(name), &[Term::NULL, Term::NULL, subject, Term::NULL, guard])
    }

    /// Gives nothing for a timer that is not running. A timeout with no other branch is a sleep.
    fn head(&mut self, operation: &'p Operation, guard: Term, is_alone: bool) -> Option<Term> {
        let (object, mut name, mut arguments) = awaited(&operation.call)?;
        let mut subject = self.evaluate(object);
        if let Expression::Form(quantifier, _) = operation.call {
            subject = self.terms.make(Op::Apply(quantifier), &[subject]);
        }
        if name == word!("timeout") {
            let running = match object {
                Expression::Name(name) if *name == word!("any timer") => self.running_timers(),
                _ => self.terms.field(subject, TIMER_FIELDS[1]),
            };
            return (running != Term::NULL).then(|| {
                self.other_head(if is_alone { word!("sleep") } else { word!("timeout") }, running, guard)
            });
        }
        let clauses = operation.clauses;
        if let Some(checked) = clauses.and_then(|clauses| clauses.checked.as_ref()) {
            let (inner, inner_arguments) = checked.as_call();
            let checking = format!("check {}", self.terms.spelling(inner.last_name().unwrap_or_default()));
            (name, arguments) = (self.terms.vocabulary.intern(&checking), inner_arguments);
        }
        let absent = if matches!(name, word!("done" | "killed")) { Term::NULL } else { Term::ANY };
        let [ty, mut template] =
            arguments.first().map_or([Term::NULL, absent], |first| self.evaluate_message(&first.value));
        if let [_, exception] = arguments {
            let [exception_type, exception] = self.evaluate_message(&exception.value);
            template = self.terms.apply(word!("exception"), &[template, exception_type, exception]);
        }
        let sender =
            clauses.and_then(|clauses| clauses.peer.as_ref()).map_or(Term::NULL, |peer| self.evaluate(peer));
        Some(self.terms.make(Op::Head(name), &[subject, ty, template, sender, guard]))
    }

    fn running_timers(&mut self) -> Term {
        let mut work: Parts = self.timer_slots().into_iter().rev().map(|slot| self.value(slot)).collect();
        let mut running = Parts::new();
        while let Some(timers) = work.pop() {
            match (self.terms.op(timers), self.terms.parts(timers)) {
                (Op::List, elements) => work.extend(elements.iter().rev()),
                (Op::Record(_), [_, Term::NULL]) => {}
                (Op::Record(_), &[_, timer]) => running.push(timer),
                _ => running.push(timers),
            }
        }
        self.terms.apply(word!("any timer"), &running)
    }
}
