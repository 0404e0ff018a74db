//! Loops. One with a known count is unrolled; any other becomes a cycle in the graph, and each variable
//! that it changes becomes a symbol that is defined by its first and its next value. Nothing is lost.

use super::evaluator::{DEFAULTS, ENDLESS, Evaluator};
use super::paths::{Scope, State, Target};
use crate::Limit;
use crate::program::DefinitionId;
use crate::syntax::ast::{Expression, Loop};
use crate::terms::{Op, Parts, Term, holds};

/// Unrolling ends after this many rounds, or this many that hold events, or this many nodes.
const MAX_ROUNDS: usize = 256;
const MAX_EVENTFUL_ROUNDS: usize = 16;
const MAX_UNROLLED_NODES: usize = 4000;
/// The search for what a loop changes is given up after this many passes.
const MAX_PASSES: usize = 32;

/// A loop's definition and line, and the defaults that are active in it.
pub(super) type Site = (DefinitionId, u32, Term);

/// A variable that a loop changed: its value on entry, and at the loop's head with symbols for what changes.
pub(super) struct Change {
    slot: SlotPlace,
    entry: Term,
    head: Term,
}

#[derive(Clone, Copy)]
enum SlotPlace {
    Fixed(usize),
    Member(usize),
    FromTop(usize),
}

impl<'p> Evaluator<'p> {
    pub fn run_loop(&mut self, code: &'p Loop) {
        let (slots, line) = (self.run.slots.len(), self.run.line);
        self.statements(code.start);
        let scope = self.open();
        let outer = (self.run.targets.of_break, self.run.targets.of_continue);
        self.run.targets.of_break = scope.target;
        let round = |this: &mut Self| {
            let body = this.open();
            this.run.targets.of_continue = body.target;
            this.block(code.body);
            this.close(body, Term::UNBOUND);
            this.statements(code.step);
            this.run.line = line;
        };
        let test = |this: &mut Self| {
            let goes_on = this.evaluate(&code.condition);
            let ends = this.terms.not(goes_on);
            this.when(ends, scope.target, |_| Term::UNBOUND);
        };
        let mut is_endless = matches!(code.condition, Expression::Boolean(true));
        let (mut rounds, mut eventful_rounds) = (0, 0);
        if !code.tests_first && !is_endless {
            round(self);
        }
        while !is_endless && self.goes_on() {
            let before = (self.open(), self.run.counters, self.copy_of_state());
            let condition = self.evaluate(&code.condition);
            let has_room = rounds < MAX_ROUNDS
                && eventful_rounds < MAX_EVENTFUL_ROUNDS
                && self.run.flow.nodes_since(scope.flow) < MAX_UNROLLED_NODES;
            match condition.as_bool() {
                Some(false) => break,
                Some(true) if has_room => round(self),
                _ => {
                    self.undo(before.0);
                    (self.run.counters, self.state, is_endless) = (before.1, before.2, true);
                }
            }
            rounds += 1;
            eventful_rounds += usize::from(self.run.effects > before.0.effects);
        }
        if is_endless {
            self.cycle(|this, again| {
                test(this);
                round(this);
                this.jump(again, Term::UNBOUND);
            });
        }
        (self.run.targets.of_break, self.run.targets.of_continue) = outer;
        self.close(scope, Term::UNBOUND);
        self.truncate_slots(slots);
    }

    fn undo(&mut self, scope: Scope) {
        self.run.flow.roll_back(scope.flow);
        self.run.jumps.truncate(scope.jumps);
        self.run.effects = scope.effects;
    }

    /// Runs `round` as a cycle. All its paths must end or jump, some of them to the target that it is given.
    pub fn cycle(&mut self, mut round: impl FnMut(&mut Self, Target)) {
        if !self.state.is_alive {
            return;
        }
        self.state.at = self.run.flow.after(self.state.at);
        let (scope, counters, line) = (self.open(), self.run.counters, self.run.line);
        let first_symbol = self.run.recurrences.len();
        let site = (self.frame().definition, line, self.value(self.running.first_slot + DEFAULTS));
        let entry = self.copy_of_state();
        let mut head = self.guessed_head(site, &entry);
        let mut is_guess = head.is_some();
        self.run.loops += 1;
        for pass in 0.. {
            let symbols = self.run.recurrences.len();
            let values = head.as_ref().unwrap_or(&entry.values);
            self.state.values.clone_from(values);
            round(self, scope.target);
            self.join(scope, scope.target, Term::UNBOUND);
            let back = std::mem::take(&mut self.state);
            self.run.line = line;
            let comes_back = back.is_alive && back.is_doomed == entry.is_doomed;
            let changed = (0..values.len()).filter(|&slot| comes_back && values[slot] != back.values[slot]);
            let (changed, mut nexts): (Vec<usize>, _) = (changed.collect(), Vec::new());
            let is_stable = changed
                .iter()
                .all(|&slot| self.explains(values[slot], back.values[slot], first_symbol, &mut nexts));
            nexts.retain(|&(symbol, next)| self.own_symbol(next, first_symbol) != Some(symbol));
            let is_wrong_guess =
                std::mem::take(&mut is_guess) && !(is_stable && nexts.len() == symbols - first_symbol);
            if is_stable && !is_wrong_guess {
                if comes_back {
                    self.close_cycle(scope, &back, &nexts);
                }
                head.filter(|_| pass > 0)
                    .into_iter()
                    .for_each(|head| self.note_head(site, &entry.values, &head));
                break;
            }
            if pass == MAX_PASSES || self.terms.is_out_of_work() {
                self.state = if back.is_alive { back } else { State::at(self.run.flow.node()) };
                self.give_up(Limit::Size);
                break;
            }
            self.undo(scope);
            self.run.counters = counters;
            self.run.recurrences.truncate(if is_wrong_guess { first_symbol } else { symbols });
            let mut values = values.clone();
            for slot in changed.into_iter().filter(|_| !is_wrong_guess) {
                values[slot] =
                    self.generalise([entry.values[slot], values[slot], back.values[slot]], first_symbol);
            }
            head = (!is_wrong_guess).then_some(values);
            self.state = entry.clone();
        }
        self.run.loops -= 1;
    }

    fn close_cycle(&mut self, scope: Scope, back: &State, nexts: &[(usize, Term)]) {
        for &(symbol, next) in nexts {
            let goes_on = self.terms.all(&back.path[scope.conditions..]);
            self.run.recurrences[symbol][1..].copy_from_slice(&[next, goes_on]);
        }
        self.run.flow.link(back.at, scope.flow.at);
        let has_exit = self.run.jumps[scope.jumps..].iter().any(|jump| !jump.state.is_doomed);
        self.run.checks |= if has_exit || back.is_doomed { 0 } else { ENDLESS };
    }

    /// Remembers what a loop turned out to change. Next time, one pass that confirms it is enough.
    fn note_head(&mut self, site: Site, entry: &[Term], head: &[Term]) {
        let changed = (0..entry.len()).filter(|&slot| entry[slot] != head[slot]).map(|slot| Change {
            slot: match slot {
                _ if slot < self.running.first_slot => SlotPlace::Fixed(slot),
                _ if slot < self.running.end_slot => SlotPlace::Member(slot - self.running.first_slot),
                _ => SlotPlace::FromTop(entry.len() - slot),
            },
            entry: entry[slot],
            head: head[slot],
        });
        self.caches.loop_changes.insert(site, changed.collect());
    }

    fn guessed_head(&mut self, site: Site, entry: &State) -> Option<Vec<Term>> {
        let changes = self.caches.loop_changes.get(&site)?.clone();
        let (mut values, symbols) = (entry.values.clone(), self.run.recurrences.len());
        let fits = changes.iter().try_for_each(|change| {
            let slot = match change.slot {
                SlotPlace::Fixed(slot) => slot,
                SlotPlace::Member(slot) => self.running.first_slot + slot,
                SlotPlace::FromTop(distance) => values.len().checked_sub(distance)?,
            };
            values[slot] = self.generalise_as_before(*entry.values.get(slot)?, change.entry, change.head)?;
            Some(())
        });
        self.run.recurrences.truncate(if fits.is_some() { usize::MAX } else { symbols });
        fits.map(|()| values)
    }

    /// A constant must be the same as before, since whether it changes may depend on its value.
    fn generalise_as_before(&mut self, entry: Term, former_entry: Term, former_head: Term) -> Option<Term> {
        if former_entry == former_head {
            return Some(entry);
        }
        if let Op::Carried(_) = self.terms.op(former_head) {
            let is_unknown = |term| {
                self.terms.holds(term, holds::FRESH | holds::RECEIVED) && !self.terms.are_alike(term, term)
            };
            return (entry == former_entry || (is_unknown(entry) && is_unknown(former_entry)))
                .then(|| self.new_symbol(entry));
        }
        let count = self.terms.are_alike(entry, former_entry).then(|| self.terms.parts(entry).len())?;
        let parts = (0..count).map(|at| {
            let [entry, former_entry, former_head] =
                [entry, former_entry, former_head].map(|whole| self.terms.parts(whole)[at]);
            self.generalise_as_before(entry, former_entry, former_head)
        });
        let parts: Parts = parts.collect::<Option<_>>()?;
        Some(self.terms.make(self.terms.op(entry), &parts))
    }

    fn own_symbol(&self, term: Term, first_symbol: usize) -> Option<usize> {
        let Op::Carried(symbol) = self.terms.op(term) else { return None };
        Some(symbol as usize).filter(|&symbol| symbol >= first_symbol)
    }

    /// Whether the values at the loop's head allow for those that come back. Lists each symbol's next value.
    fn explains(&self, head: Term, back: Term, first_symbol: usize, nexts: &mut Vec<(usize, Term)>) -> bool {
        if let Some(symbol) = self.own_symbol(head, first_symbol) {
            nexts.push((symbol, back));
            return true;
        }
        let mut pairs = self.terms.parts(head).iter().zip(self.terms.parts(back));
        head == back
            || (self.terms.are_alike(head, back)
                && pairs.all(|(&head, &back)| self.explains(head, back, first_symbol, nexts)))
    }

    /// Puts symbols for the parts that change, and keeps the rest.
    fn generalise(&mut self, [entry, head, back]: [Term; 3], first_symbol: usize) -> Term {
        if head == back || self.own_symbol(head, first_symbol).is_some() {
            return head;
        }
        if self.terms.are_alike(head, back) && self.terms.are_alike(head, entry) {
            let parts = (0..self.terms.parts(head).len()).map(|at| {
                let parts = [entry, head, back].map(|whole| self.terms.parts(whole)[at]);
                self.generalise(parts, first_symbol)
            });
            let parts: Parts = parts.collect();
            return self.terms.make(self.terms.op(head), &parts);
        }
        self.new_symbol(entry)
    }

    fn new_symbol(&mut self, entry: Term) -> Term {
        self.run.dependencies += 1;
        self.run.recurrences.push([entry, Term::DASH, Term::TRUE]);
        self.terms.leaf(Op::Carried(self.run.recurrences.len() as u32 - 1))
    }
}
