//! Trace inclusion, `ioco` and `uioco`, as one search over pairs of an implementation state and the set of
//! specification states after the same trace.
//!
//! It starts breadth first. If that takes long, it takes turns with the simulation game, whose bounds then
//! lead it straight to a deep fault, as in A*, and keep it out of all that is simulated.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::ops::ControlFlow;

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use smallvec::SmallVec;

use super::bounds::{Bounds, Estimate};
use super::cost::Cost;
use super::offers::Offers;
use super::simulation::Game;
use super::{Counterexample, Inclusion};
use crate::limit::Meter;
use crate::{Direction, Edge, LabelId, Limit, LimitReached, Lts, StateId, Subsets};

/// How many small sets are kept for each implementation state, to rule larger ones out.
const ANTICHAIN_WIDTH: usize = 6;

/// What it costs to look a pair up, in steps.
const PAIR_STEPS: usize = 8;

/// The search has this many steps for each edge before the game begins, which settles most shallow faults.
const HEAD_START: usize = 16;
const FIRST_TURN: usize = 1024;
/// A later turn of the game adds at most this part to it, so that memory is looked at often enough.
const TURN_SHARE: usize = 16;

/// Finds a shortest trace by which the first state of `starts` exceeds the second, and among those
/// one with the fewest inputs.
pub(super) fn find_excess(
    lts: &Lts,
    starts: [StateId; 2],
    kind: Inclusion,
    limit: Limit,
) -> Result<Option<Counterexample>, LimitReached> {
    let mut search = Search::new(lts, starts, kind, limit, None);
    if let ControlFlow::Break(answer) = search.run(HEAD_START * lts.edge_count()) {
        return answer;
    }
    // The search must be able to go on if the game fails, so the game gets only half of the memory.
    let mut meter =
        Limit { memory: crate::MemoryBudget { bytes: limit.memory.bytes / 2, ..limit.memory }, ..limit }
            .meter("the simulation game");
    let mut game = Game::new(lts, starts, kind);
    loop {
        // A pause loses the work on one position, so the turns grow until the widest fits.
        let effort = FIRST_TURN + game.steps() / TURN_SHARE;
        if game.play(effort).is_ok() {
            drop(search);
            search = Search::new(lts, starts, kind, limit, Some(game.into_bounds()));
            break;
        }
        if meter.check(0, game.steps(), 0).is_err() {
            drop(game);
            break;
        }
        if let ControlFlow::Break(answer) = search.run(effort) {
            return answer;
        }
    }
    search.run(usize::MAX).break_value().expect("only the limit ends a search with all the effort")
}

impl Inclusion {
    /// Whether the specification must have the label wherever the implementation does.
    fn judges(self, lts: &Lts, label: LabelId) -> bool {
        self == Self::Traces
            || label == LabelId::DELTA
            || lts.labels()[label].direction() == Some(Direction::Output)
    }
}

#[derive(Clone, Copy)]
struct Node {
    state: StateId,
    /// Or else one of the two marks below.
    set: StateId,
    /// The node before it and the label between them. The first node has itself and an internal step.
    parent: u32,
    label: LabelId,
    cost: Cost,
    defender: Option<StateId>,
}

/// The specification has no such trace.
const EXCEEDED: StateId = StateId::MAX;
/// The set is worked out only if the node's turn comes, since sets can be large and most turns never do.
const DEFERRED: StateId = EXCEEDED - 1;

struct Search<'a> {
    lts: &'a Lts,
    kind: Inclusion,
    meter: Meter,
    bounds: Option<Bounds<'a>>,
    offers: Option<Offers>,
    subsets: Subsets<'a>,
    nodes: Vec<Node>,
    /// By the least that a counterexample through the node costs, and then the longest trace first.
    frontier: BTreeMap<(Cost, Reverse<u32>), VecDeque<u32>>,
    seen: HashMap<(StateId, StateId), Cost>,
    /// By implementation state: the nodes with the smallest sets. Empty for `ioco`, where a smaller set may
    /// lack the input that leads to a fault.
    smallest: Vec<SmallVec<u32, 2>>,
    /// For `uioco`: whether all states of a set take an input.
    accepted: HashMap<(StateId, LabelId), bool>,
    steps: usize,
}

impl<'a> Search<'a> {
    fn new(
        lts: &'a Lts,
        starts: [StateId; 2],
        kind: Inclusion,
        limit: Limit,
        bounds: Option<Bounds<'a>>,
    ) -> Self {
        let (nodes, frontier, seen, accepted) = Default::default();
        let smallest = vec![SmallVec::new(); if kind == Inclusion::Ioco { 0 } else { lts.state_count() }];
        let (meter, subsets) = (limit.meter("the comparison"), Subsets::new(lts, starts[1], limit));
        let offers = Offers::new(lts, |label| kind.judges(lts, label));
        let mut search = Self {
            lts,
            kind,
            meter,
            bounds,
            offers,
            subsets,
            nodes,
            frontier,
            seen,
            smallest,
            accepted,
            steps: 0,
        };
        let first = Node {
            state: starts[0],
            set: 0,
            parent: 0,
            label: LabelId::INTERNAL,
            cost: Cost::default(),
            defender: None,
        };
        search.reach(first, Cost::LEAST);
        search
    }

    fn steps(&self) -> usize {
        self.steps + self.subsets.steps()
    }

    /// Goes on for about `effort` steps, or until it has its answer.
    fn run(&mut self, effort: usize) -> ControlFlow<Result<Option<Counterexample>, LimitReached>> {
        let most_steps = self.steps().saturating_add(effort);
        while self.steps() <= most_steps {
            let Some(mut best) = self.frontier.first_entry() else { return ControlFlow::Break(Ok(None)) };
            let least = best.key().0;
            let Some(index) = best.get_mut().pop_front() else {
                best.remove();
                continue;
            };
            let node = self.nodes[index as usize];
            if node.set == EXCEEDED {
                return ControlFlow::Break(self.counterexample(node).map(Some));
            }
            if let Err(reached) = self.expand(index, least) {
                let shortest_left = Some(least.events as usize);
                return ControlFlow::Break(Err(LimitReached { shortest_left, ..reached }));
            }
        }
        ControlFlow::Continue(())
    }

    /// Follows the node's visible steps. No counterexample through it costs less than `least`.
    fn expand(&mut self, index: u32, least: Cost) -> Result<(), LimitReached> {
        let (lts, node) = (self.lts, self.nodes[index as usize]);
        if node.set == DEFERRED {
            let set = self.subsets.after(self.nodes[node.parent as usize].set, node.label)?;
            return self.follow(node, set, least);
        }
        if self.seen[&(node.state, node.set)] < node.cost {
            return Ok(());
        }
        for &step @ Edge { label, target } in lts.visible_edges(node.state) {
            let cost = node.cost + Cost::of(lts, label);
            let next = Node { state: target, set: DEFERRED, parent: index, label, cost, defender: None };
            if let (Some(bounds), Some(defender)) = (&mut self.bounds, node.defender) {
                bounds
                    .after(defender, step)
                    .into_iter()
                    .for_each(|rest| self.push(next, least.max(cost + rest)));
                continue;
            }
            let offered = self.subsets.edges(node.set)?;
            let set = offered
                .binary_search_by_key(&label, |edge| edge.label)
                .ok()
                .map(|place| offered[place].target);
            self.follow(next, set, least)?;
        }
        Ok(())
    }

    /// Gives a deferred node its `set`, if the specification has one.
    fn follow(&mut self, node: Node, set: Option<StateId>, least: Cost) -> Result<(), LimitReached> {
        let is_input = Cost::of(self.lts, node.label).inputs > 0;
        let before = self.nodes[node.parent as usize].set;
        match set {
            Some(_)
                if is_input && self.kind == Inclusion::Uioco && !self.is_taken_by_all(before, node.label) => {
            }
            Some(set) => self.reach(Node { set, ..node }, least),
            None if self.kind.judges(self.lts, node.label) => {
                self.push(Node { set: EXCEEDED, ..node }, node.cost)
            }
            None => {}
        }
        // A pair takes about a quarter of the memory that the limit allows a state.
        self.meter.check(0, 4 * self.seen.len().max(self.nodes.len()), self.steps)
    }

    /// Internal steps form no cycle and never leave the set, so its states without one decide.
    fn is_taken_by_all(&mut self, set: StateId, input: LabelId) -> bool {
        let lts = self.lts;
        let takes = |&state: &StateId| {
            !lts.internal_edges(state).is_empty() || !lts.edges_with(state, input).is_empty()
        };
        *self.accepted.entry((set, input)).or_insert_with(|| self.subsets.members(set).iter().all(takes))
    }

    /// Queues the node and, since they make its trace no longer, those after its internal steps.
    fn reach(&mut self, node: Node, least: Cost) {
        let mut next = self.nodes.len();
        let Some(least) = self.queue(node, least) else { return };
        let node = self.nodes[next];
        while let Some(&Node { state, .. }) = self.nodes.get(next) {
            for edge in self.lts.internal_edges(state) {
                self.queue(Node { state: edge.target, ..node }, least);
            }
            next += 1;
        }
    }

    /// If the node is worth a visit, gives the least that a counterexample through it costs.
    fn queue(&mut self, node: Node, least: Cost) -> Option<Cost> {
        self.steps += PAIR_STEPS;
        match self.seen.entry((node.state, node.set)) {
            Entry::Occupied(known) if *known.get() <= node.cost => return None,
            entry => _ = entry.insert(node.cost),
        }
        let members = self.subsets.members(node.set);
        // A state cannot exceed a set that holds it.
        members.binary_search(&node.state).err()?;
        let estimate = self
            .bounds
            .as_ref()
            .map_or(Some(Estimate::NONE), |bounds| bounds.estimate(node.state, members))?;
        if let Some(smallest) = self.smallest.get_mut(node.state as usize) {
            let members_of = |index: u32| self.subsets.members(self.nodes[index as usize].set);
            // Whatever exceeds this set exceeds its subset too, and no later.
            let covers = |&index: &u32| {
                self.nodes[index as usize].cost <= node.cost
                    && is_subset(members_of(index), members, &mut self.steps)
            };
            if smallest.iter().any(covers) {
                return None;
            }
            let place = smallest.partition_point(|&index| members_of(index).len() < members.len());
            smallest.insert(place, self.nodes.len() as u32);
            smallest.truncate(ANTICHAIN_WIDTH);
        }
        let least = least.max(node.cost + estimate.cost);
        // This holds of its own visible steps only, and not of the states after its internal ones.
        let is_safe_now =
            self.offers.as_mut().is_some_and(|offers| offers.are_met(node.state, node.set, members));
        let own = node.cost + Cost { events: 1 + u32::from(is_safe_now), inputs: 0 };
        self.push(Node { defender: estimate.defender.or(node.defender), ..node }, least.max(own));
        Some(least)
    }

    fn push(&mut self, node: Node, least: Cost) {
        self.frontier
            .entry((least, Reverse(node.cost.events)))
            .or_default()
            .push_back(self.nodes.len() as u32);
        self.nodes.push(node);
    }

    fn counterexample(&mut self, last: Node) -> Result<Counterexample, LimitReached> {
        let labels = self.lts.labels();
        let ancestors = std::iter::successors(Some(last), |node| Some(self.nodes[node.parent as usize]));
        let backwards = ancestors.map(|node| node.label).take_while(|&label| label != LabelId::INTERNAL);
        let mut trace: Vec<_> = backwards.map(|id| labels[id].clone()).collect();
        trace.reverse();
        let offered = self.subsets.edges(self.nodes[last.parent as usize].set)?.to_vec();
        let allowed = offered.iter().filter(|edge| self.kind.judges(self.lts, edge.label));
        let mut allowed: Vec<_> = allowed.map(|edge| labels[edge.label].clone()).collect();
        allowed.sort();
        Ok(Counterexample { trace, allowed, is_of_right: false })
    }
}

/// Both slices are sorted.
fn is_subset(small: &[StateId], large: &[StateId], steps: &mut usize) -> bool {
    let mut rest = large.iter();
    let holds = small.len() <= large.len()
        && small.iter().all(|member| rest.find(|other| *other >= member) == Some(member));
    *steps += (large.len() - rest.len()) / 4;
    holds
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Label, LtsBuilder};

    /// Two nearly equal graphs as one. Small as they are, `find_excess` would seldom come to the game.
    fn similar_graphs(random: &mut fastrand::Rng, size: u32) -> Lts {
        let labels = ["?a", "!x", "?b", "!y", "tau"].map(Label::parse);
        let (mut builder, kinds) = (LtsBuilder::default(), random.usize(2..=labels.len()));
        for source in (0..size).flat_map(|source| [source; 3]) {
            let label = &labels[random.usize(..kinds)];
            let nearest = if *label == Label::Internal { source + 1 } else { source.saturating_sub(1) };
            let target = random.u32(nearest..source + 4).min(size);
            for first in [0, size + 1].into_iter().filter(|_| random.u8(..40) > 0) {
                builder.add(first + source, label, first + target);
            }
        }
        builder.add(2 * size + 1, &labels[1], 2 * size + 1);
        builder.build(0)
    }

    #[test]
    fn the_bounds_of_the_game_change_no_answer_and_no_cost() {
        let (mut held, mut deep) = (0, 0);
        for (seed, kind) in
            (0..1500).zip([Inclusion::Traces, Inclusion::Ioco, Inclusion::Uioco].into_iter().cycle())
        {
            let (lts, starts) = (similar_graphs(&mut fastrand::Rng::with_seed(seed), 20), [21, 0]);
            let mut game = Game::new(&lts, starts, kind);
            let mut effort = 50;
            while game.play(effort).is_err() {
                effort += 50;
            }
            let [plain, guided] = [None, Some(game.into_bounds())].map(|bounds| {
                let answer = Search::new(&lts, starts, kind, Limit::default(), bounds).run(usize::MAX);
                let trace = answer.break_value().unwrap().unwrap()?.trace;
                Some((
                    trace.len(),
                    trace.iter().filter(|label| label.direction() == Some(Direction::Input)).count(),
                ))
            });
            assert_eq!(plain, guided, "seed {seed}");
            held += usize::from(plain.is_none());
            deep += usize::from(plain.is_some_and(|(length, _)| length > 6));
        }
        assert!(held > 20 && deep > 200, "{held} held, {deep} deep");
    }
}
