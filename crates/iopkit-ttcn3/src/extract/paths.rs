//! Splits a path at an unknown condition, and joins paths again, so that their number never explodes.
//!
//! Where paths join, each variable becomes a conditional term. A path that can no longer pass ends where it
//! would join one that can: its verdict is settled, and its values would only blur the other's.

use smallvec::SmallVec;

use super::evaluator::Evaluator;
use super::flow::{Checkpoint, NodeId, Step};
use crate::terms::Term;
use crate::vocabulary::Name;

/// The default is a path that has ended.
#[derive(Clone, Default)]
pub(super) struct State {
    pub is_alive: bool,
    /// It has a verdict worse than pass.
    pub is_doomed: bool,
    pub at: NodeId,
    /// The conditions that tell this path from the others that it may yet join.
    pub path: SmallVec<Term, 8>,
    /// By slot.
    pub values: Vec<Term>,
}

impl State {
    pub fn at(at: NodeId) -> Self {
        Self { is_alive: true, at, ..Self::default() }
    }
}

/// A place that paths can jump to. The default is nowhere.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Target(u32);

/// Where each kind of jump leads just now.
#[derive(Clone, Default)]
pub(super) struct Targets {
    count: u32,
    pub of_break: Target,
    pub of_continue: Target,
    pub of_repeat: Target,
    pub of_return: Target,
    pub of_stop: Target,
    pub labels: Vec<(Name, Target)>,
}

impl Targets {
    pub fn fresh(&mut self) -> Target {
        self.count += 1;
        Target(self.count)
    }
}

pub(super) struct Jump {
    target: Target,
    pub state: State,
    value: Term,
}

/// How things stood on entering a construct whose paths will be joined.
#[derive(Clone, Copy)]
pub(super) struct Scope {
    pub target: Target,
    pub jumps: usize,
    pub conditions: usize,
    pub effects: u64,
    pub flow: Checkpoint,
}

impl Evaluator<'_> {
    pub fn open(&mut self) -> Scope {
        Scope {
            target: self.run.targets.fresh(),
            jumps: self.run.jumps.len(),
            conditions: self.state.path.len(),
            effects: self.run.effects,
            flow: self.run.flow.checkpoint(self.state.at),
        }
    }

    pub fn copy_of_state(&mut self) -> State {
        self.terms.spend(self.state.values.len() + self.state.path.len());
        State { path: SmallVec::from(&self.state.path[..]), values: self.state.values.clone(), ..self.state }
    }

    pub fn jump(&mut self, target: Target, value: Term) {
        let state = std::mem::take(&mut self.state);
        if state.is_alive {
            self.run.jumps.push(Jump { target, state, value });
        }
    }

    /// Joins the current path, whose result is `value`, with those that jumped to the scope's end.
    pub fn close(&mut self, scope: Scope, value: Term) -> Term {
        let mut value = value;
        if self.run.jumps.len() > scope.jumps {
            value = self.join(scope, scope.target, value);
        }
        if self.run.jumps[scope.jumps..].iter().all(|jump| jump.state.is_doomed) {
            self.state.path.truncate(scope.conditions);
        }
        // What only computed leaves no trace in the graph.
        if self.state.is_alive && self.run.jumps.len() == scope.jumps && self.run.effects == scope.effects {
            self.run.flow.roll_back(scope.flow);
            self.state.at = scope.flow.at;
        }
        value
    }

    /// Joins the current path with those that jumped to `target`.
    pub fn join(&mut self, scope: Scope, target: Target, value: Term) -> Term {
        if self.run.jumps[scope.jumps..].iter().all(|jump| jump.target != target) {
            return value;
        }
        let mut arrivals: SmallVec<Jump, 4> =
            self.run.jumps.extract_if(scope.jumps.., |jump| jump.target == target).collect();

        let current = std::mem::take(&mut self.state);
        arrivals.extend(current.is_alive.then_some(Jump { target, state: current, value }));
        if arrivals.iter().any(|jump| !jump.state.is_doomed) {
            arrivals.retain(|jump| !jump.state.is_doomed);
        }
        let Some(Jump { mut state, mut value, .. }) = arrivals.pop() else { return value };
        state.values.resize(self.run.slots.len(), Term::UNBOUND);
        if !arrivals.is_empty() {
            let shared = arrivals.iter().map(|jump| {
                jump.state.path.iter().zip(&state.path).take_while(|(one, other)| one == other).count()
            });
            let shared = shared.min().unwrap_or(0);
            let has_left = self.run.jumps[scope.jumps..].iter().any(|jump| !jump.state.is_doomed);
            let mut reached = if has_left { self.terms.all(&state.path[shared..]) } else { Term::TRUE };
            state.at = self.run.flow.after(state.at);
            for Jump { state: other, value: other_value, .. } in arrivals.iter().rev() {
                self.run.flow.link(other.at, state.at);
                let condition = self.terms.all(&other.path[shared..]);
                reached = self.terms.or(condition, reached);
                value = self.terms.if_then_else(condition, *other_value, value);
                for (own, &theirs) in
                    state.values.iter_mut().zip(&other.values).filter(|(own, theirs)| *own != *theirs)
                {
                    *own = self.terms.if_then_else(condition, theirs, *own);
                }
            }
            state.path.truncate(shared);
            state.path.extend(Some(reached).filter(|&reached| reached != Term::TRUE));
        }
        self.state = state;
        value
    }

    /// The condition's value, if it is a constant or the current function has already branched on it.
    pub fn decide(&self, condition: Term) -> Option<bool> {
        condition.as_bool().or_else(|| {
            let (atom, is_positive) = self.terms.literal(condition);
            let known = self
                .state
                .path
                .get(self.frame().first_condition..)?
                .iter()
                .map(|&known| self.terms.literal(known));
            known.rev().find(|known| known.0 == atom).map(|known| known.1 == is_positive)
        })
    }

    /// Goes on where `condition` holds, and returns the path on which it does not.
    pub fn fork(&mut self, condition: Term) -> State {
        if !self.state.is_alive {
            return State::default();
        }
        let (atom, is_positive) = self.terms.literal(condition);
        let place = self.place();
        let labels = [atom, self.terms.not(atom)];
        let steps = labels.map(|label| Step { label, target: self.run.flow.node(), place });
        self.run.flow.leave(self.state.at, &steps, true);
        let mut other = self.copy_of_state();
        for (state, step) in [
            (&mut self.state, steps[usize::from(!is_positive)]),
            (&mut other, steps[usize::from(is_positive)]),
        ] {
            state.at = step.target;
            state.path.push(step.label);
        }
        other
    }

    /// Runs `then` where the condition holds, which jumps to `target`, and goes on where it does not.
    pub fn when(&mut self, condition: Term, target: Target, then: impl FnOnce(&mut Self) -> Term) {
        let other = match self.decide(condition) {
            Some(false) => return,
            Some(true) => State::default(),
            None => self.fork(condition),
        };
        let value = then(self);
        self.jump(target, value);
        self.state = other;
    }

    pub fn choose(
        &mut self,
        condition: Term,
        then: impl FnOnce(&mut Self) -> Term,
        otherwise: impl FnOnce(&mut Self) -> Term,
    ) -> Term {
        match self.decide(condition) {
            Some(true) => then(self),
            Some(false) => otherwise(self),
            None => {
                let scope = self.open();
                self.when(condition, scope.target, then);
                let value = otherwise(self);
                self.close(scope, value)
            }
        }
    }

    pub fn either(
        &mut self,
        condition: Term,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        self.choose(
            condition,
            |this| {
                then(this);
                Term::UNBOUND
            },
            |this| {
                otherwise(this);
                Term::UNBOUND
            },
        );
    }
}
