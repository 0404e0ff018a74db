//! Calls that are evaluated once. Most tests of a suite start alike, and most templates recur.

use hashbrown::HashMap;

use super::Caller;
use super::evaluator::{Checks, Counters, DEFAULTS, Evaluator, KEPT, PASSED, Recurrence};
use super::flow::Fragment;
use crate::program::DefinitionId;
use crate::terms::{Op, Parts, Term};

/// A call with effects is remembered only this near to its component's start, and within these sizes.
const MAX_FRAMES: usize = 10;
const MIN_NODES: usize = 24;
const MAX_STORED_NODES: usize = 400_000;

#[derive(Default)]
pub(super) struct Memo {
    /// The calls that depend on their arguments alone.
    results: HashMap<Term, (Term, Checks)>,
    /// The others, from the second time that they are made in the same situation.
    replays: HashMap<Situation, Option<std::rc::Rc<Replay>>>,
    stored_nodes: usize,
}

/// All that a call can depend on.
#[derive(PartialEq, Eq, Hash)]
struct Situation {
    call: Term,
    variables: Term,
    counters: Counters,
    /// The loop symbols so far, the enclosing loops, the component's first slot, and the undeclared variables.
    sizes: [usize; 4],
    in_default: bool,
}

/// All that a call did.
struct Replay {
    result: Term,
    variables: Vec<Term>,
    counters: Counters,
    recurrences: Vec<Recurrence>,
    checks: Checks,
    flow: Fragment,
    /// The call chain that the fragment's places start from.
    caller: u32,
}

impl Evaluator<'_> {
    /// Makes a call, or repeats what it did before.
    pub fn remembered(
        &mut self,
        id: DefinitionId,
        arguments: &[Term],
        compute: impl FnOnce(&mut Self) -> Term,
    ) -> Term {
        if !self.state.is_alive
            || arguments.iter().any(|&argument| matches!(self.terms.op(argument), Op::Reference(_)))
        {
            return compute(self);
        }
        let call = self.terms.make(Op::Behaviour(id), arguments);
        if let Some(&(result, checks)) = self.caches.memo.results.get(&call) {
            self.run.checks |= checks;
            return result;
        }
        let situation = self.situation(id, call);
        let known = situation.as_ref().and_then(|situation| self.caches.memo.replays.get(situation)).cloned();
        if let Some(Some(replay)) = known {
            return self.replay(&replay);
        }
        let (scope, dependencies, recurrences) =
            (self.open(), self.run.dependencies, self.run.recurrences.len());
        let outer_checks = std::mem::take(&mut self.run.checks);
        let result = compute(self);
        let checks = self.run.checks;
        self.run.checks |= outer_checks;
        if !self.state.is_alive || self.run.loss.is_some() {
            return result;
        }
        if (scope.effects, dependencies) == (self.run.effects, self.run.dependencies) {
            self.caches.memo.results.insert(call, (result, checks));
        } else if let Some(situation) = situation
            && let nodes @ MIN_NODES.. = self.run.flow.nodes_since(scope.flow)
            && self.caches.memo.stored_nodes < MAX_STORED_NODES
            && !self.state.is_doomed
            && self.run.jumps.len() == scope.jumps
            && self.run.undeclared.len() == situation.sizes[3]
        {
            let replay = known.map(|_| {
                self.caches.memo.stored_nodes += nodes;
                std::rc::Rc::new(Replay {
                    result,
                    variables: self.shared_slots().map(|slot| self.value(slot)).collect(),
                    counters: self.run.counters,
                    recurrences: self.run.recurrences[recurrences..].to_vec(),
                    checks,
                    flow: self.run.flow.fragment(scope.flow, self.state.at),
                    caller: self.place().context,
                })
            });
            self.caches.memo.replays.insert(situation, replay);
        }
        result
    }

    /// The slots that a callee can reach without a reference.
    fn shared_slots(&self) -> impl Iterator<Item = usize> + use<> {
        [PASSED, KEPT].into_iter().chain(self.running.first_slot..self.running.end_slot)
    }

    fn situation(&mut self, id: DefinitionId, call: Term) -> Option<Situation> {
        self.behaviour(id)?.runs_on.as_ref()?;
        // `any timer`, and defaults with references, reach into the callers' frames.
        let mut caller_slots = self.running.end_slot..self.state.values.len();
        let reaches_callers =
            caller_slots.any(|slot| self.is_timer_slot(slot)) || self.defaults_reach_locals();
        if self.run.frames.len() > MAX_FRAMES || self.state.is_doomed || reaches_callers {
            return None;
        }
        let variables: Parts =
            self.shared_slots().map(|slot| self.value(slot)).chain([self.running.component]).collect();
        Some(Situation {
            call,
            variables: self.terms.make(Op::Sequence, &variables),
            counters: self.run.counters,
            sizes: [
                self.run.recurrences.len(),
                self.run.loops as usize,
                self.running.first_slot,
                self.run.undeclared.len(),
            ],
            in_default: self.run.in_default,
        })
    }

    fn defaults_reach_locals(&self) -> bool {
        let terms = &self.terms;
        let is_local = |&argument: &Term| matches!(terms.op(argument), Op::Reference(slot) if slot as usize >= self.running.end_slot);
        let mut work: Parts = terms.owned_parts(self.value(self.running.first_slot + DEFAULTS));
        while let Some(default) = work.pop() {
            match terms.op(default) {
                Op::Default if !terms.parts(default).iter().any(is_local) => {}
                Op::IfThenElse if terms.is_small_conditional(default) => {
                    work.extend(&terms.parts(default)[1..])
                }
                Op::Null => {}
                _ => return true,
            }
        }
        false
    }

    fn replay(&mut self, replay: &Replay) -> Term {
        for (slot, &value) in self.shared_slots().zip(&replay.variables) {
            self.set_value(slot, value);
        }
        self.run.counters = replay.counters;
        self.run.recurrences.extend(&replay.recurrences);
        self.run.checks |= replay.checks;
        self.run.effects += 1;
        self.run.dependencies += 1;
        let (here, nodes) = (self.place(), self.run.flow.nodes.len());
        let mut moved = HashMap::from([(replay.caller, here.context)]);
        let chains = &mut self.caches.chains;
        let mut last = (replay.caller, here.context);
        self.state.at = self.run.flow.splice(self.state.at, &replay.flow, |context| {
            if last.0 != context {
                last = (context, chains.moved(context, replay.caller, here.line, &mut moved));
            }
            last.1
        });
        self.terms.work += (self.run.flow.nodes.len() - nodes) as u64;
        replay.result
    }
}

/// The chains of calls that lead to events, each by its last call.
#[derive(Default)]
pub(super) struct Chains {
    ids: HashMap<Caller, u32>,
    pub callers: Vec<Caller>,
}

impl Chains {
    pub fn id(&mut self, caller: Caller) -> u32 {
        *self.ids.entry(caller).or_insert_with(|| {
            self.callers.push(caller);
            self.callers.len() as u32 - 1
        })
    }

    /// The same calls, made from another place than `root`. `moved` starts with where `root` has gone.
    fn moved(&mut self, chain: u32, root: u32, call_line: u32, moved: &mut HashMap<u32, u32>) -> u32 {
        if let Some(&known) = moved.get(&chain) {
            return known;
        }
        let caller = self.callers[chain as usize];
        let outer = caller.outer.map(|outer| self.moved(outer, root, call_line, moved));
        let id = self.id(Caller {
            outer,
            call_line: if caller.outer == Some(root) { call_line } else { caller.call_line },
            ..caller
        });
        moved.insert(chain, id);
        id
    }
}
