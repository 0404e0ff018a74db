//! The simulation game, in which the implementation makes a visible move and the specification answers
//! with one state, not with the set of all that it could be in.
//!
//! A set does at least as well as each of its members. So the cost of winning against a member is a lower
//! bound for a counterexample against the set, and there is none if the game cannot be won.
//!
//! Few pairs of states are alike, and a short lookahead settles the others. Only the pairs that survive it
//! are played out, so the game is usually about as large as the implementation.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use hashbrown::HashMap;

use super::Inclusion;
use super::bounds::Bounds;
use super::cost::Cost;
use super::weak_edges::WeakEdges;
use crate::graph::group_by_state;
use crate::{Edge, Lts, StateId};

const LOOKAHEAD: u32 = 4;

/// What it costs to store a position or an answer, in steps.
const STORING_STEPS: usize = 8;

/// A state of the implementation, and one of the specification.
type Pair = [StateId; 2];

type PositionId = u32;

/// Hashes of what a state can do in one, two and three steps. They only choose among answers.
type Look = [u32; 3];

fn looks(lts: &Lts) -> Vec<Look> {
    let mut looks = vec![Look::default(); lts.state_count()];
    for depth in 0..Look::default().len() {
        for state in lts.states() {
            let hash = |edge: &Edge| {
                let after = depth.checked_sub(1).map_or(0, |less| looks[edge.target as usize][less]);
                let mixed = (Edge { target: after, ..*edge }.key() + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                ((mixed ^ mixed >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
            };
            looks[state as usize][depth] = lts.edges(state).iter().map(hash).fold(0, u32::wrapping_add);
        }
    }
    looks
}

struct Position {
    pair: Pair,
    /// The specification can answer this many moves, and maybe more.
    survives: u32,
    /// The cheapest win, once it is known.
    win: Option<Cost>,
    is_played_out: bool,
}

struct Move {
    source: PositionId,
    cost: Cost,
    /// How many of its answers are not yet known to lose.
    open_answers: u32,
}

/// The effort is spent. The game can go on from where it was.
pub(super) struct Paused;

pub(super) struct Game<'a> {
    lts: &'a Lts,
    kind: Inclusion,
    start: Pair,
    edges: WeakEdges<'a>,
    looks: Vec<Look>,
    ids: HashMap<Pair, PositionId>,
    positions: Vec<Position>,
    waiting: Vec<PositionId>,
    moves: Vec<Move>,
    /// Each position with the index of a move that it answers.
    answers: Vec<(PositionId, u32)>,
    /// The moves all of whose answers lose within the lookahead.
    wins: BinaryHeap<Reverse<(Cost, PositionId)>>,
    steps: usize,
    most_steps: usize,
}

impl<'a> Game<'a> {
    pub fn new(lts: &'a Lts, start: Pair, kind: Inclusion) -> Self {
        let (ids, positions, waiting, moves, answers, wins, steps, most_steps) = Default::default();
        let (edges, looks) = (WeakEdges::new(lts), looks(lts));
        Self {
            lts,
            kind,
            start,
            edges,
            looks,
            ids,
            positions,
            waiting,
            moves,
            answers,
            wins,
            steps,
            most_steps,
        }
    }

    pub fn steps(&self) -> usize {
        self.steps + self.edges.steps
    }

    /// Plays on for about `effort` steps, or to the end.
    pub fn play(&mut self, effort: usize) -> Result<(), Paused> {
        self.most_steps = self.steps() + effort;
        if self.start[0] != self.start[1] && self.win_within(self.start, LOOKAHEAD)?.is_none() {
            self.queue(self.start);
        }
        while let Some(position) = self.waiting.pop() {
            self.play_out(position).inspect_err(|_| self.waiting.push(position))?;
        }
        Ok(())
    }

    fn queue(&mut self, pair: Pair) -> PositionId {
        let id = self.ids[&pair];
        if !std::mem::replace(&mut self.positions[id as usize].is_played_out, true) {
            self.waiting.push(id);
        }
        id
    }

    /// Records the position's moves, all or none of them.
    fn play_out(&mut self, source: PositionId) -> Result<(), Paused> {
        let [own, other] = self.positions[source as usize].pair;
        let (mut moves, mut survivors) = (Vec::new(), Vec::new());
        for index in self.edges.of(own) {
            let Edge { label, target } = self.edges[index];
            let (answers, first) = (self.edges.with(other, label), survivors.len());
            let copies = answers.clone().any(|answer| self.edges[answer].target == target);
            if !answers.is_empty() && !copies {
                let dearest = self.choose_answers(target, answers, &mut survivors)?;
                moves.push((Cost::of(self.lts, label), dearest, first..survivors.len()));
            }
        }
        self.steps += STORING_STEPS * survivors.len();
        for (cost, dearest, span) in moves {
            if span.is_empty() {
                self.wins.push(Reverse((cost + dearest, source)));
                continue;
            }
            for &pair in &survivors[span.clone()] {
                let answer = self.queue(pair);
                self.answers.push((answer, self.moves.len() as u32));
            }
            self.moves.push(Move { source, cost, open_answers: span.len() as u32 });
        }
        Ok(())
    }

    /// Appends the answers that are worth playing out, and gives the dearest win against those that lose at once.
    /// Leaving an answer out can only lower a bound. So it keeps the survivors that look most like `own`, or
    /// failing those the ones that are played out anyway, lest the game spread to all pairs of rich states.
    fn choose_answers(
        &mut self,
        own: StateId,
        answers: Range<usize>,
        chosen: &mut Vec<Pair>,
    ) -> Result<Cost, Paused> {
        let likeness = |other: StateId| {
            self.looks[own as usize]
                .iter()
                .zip(self.looks[other as usize])
                .take_while(|(own, other)| *own == other)
                .count()
        };
        let mut answers: Vec<_> = answers
            .map(|answer| self.edges[answer].target)
            .map(|other| (Reverse(likeness(other)), other))
            .collect();
        answers.sort_unstable();
        let (mut survivors, mut dearest) = (Vec::new(), Cost::default());
        for alike in answers.chunk_by(|one, other| one.0 == other.0) {
            // A pair that looks the same throughout will be played out, so looking ahead would be a waste.
            let depth = if alike[0].0 == Reverse(Look::default().len()) { 1 } else { LOOKAHEAD };
            for &(_, other) in alike {
                match self.win_within([own, other], depth)? {
                    Some(cost) => dearest = dearest.max(cost),
                    None => survivors.push([own, other]),
                }
            }
            let is_known = |pair: &Pair| self.positions[self.ids[pair] as usize].is_played_out;
            if alike[0].0 == Reverse(0) && survivors.iter().any(is_known) {
                survivors.retain(is_known);
            }
            if !survivors.is_empty() {
                break;
            }
        }
        chosen.extend(survivors);
        Ok(dearest)
    }

    /// The cheapest win, if it takes at most `depth` moves.
    fn win_within(&mut self, pair: Pair, depth: u32) -> Result<Option<Cost>, Paused> {
        self.steps += 1;
        if self.steps() > self.most_steps {
            return Err(Paused);
        }
        if pair[0] == pair[1] {
            return Ok(None);
        }
        let id = match self.ids.get(&pair) {
            Some(&id) => id as usize,
            None => match self.unanswerable(pair) {
                None => self.add(pair),
                win => return Ok(win),
            },
        };
        while let Position { survives, win: None, .. } = self.positions[id]
            && survives < depth
        {
            let win = self.win_after_one_move(pair, survives)?;
            (self.positions[id].survives, self.positions[id].win) =
                (survives + u32::from(win.is_none()), win);
        }
        Ok(self.positions[id].win.filter(|win| win.events <= depth))
    }

    fn add(&mut self, pair: Pair) -> usize {
        self.steps += STORING_STEPS;
        self.ids.insert(pair, self.positions.len() as PositionId);
        self.positions.push(Position { pair, survives: 1, win: None, is_played_out: false });
        self.positions.len() - 1
    }

    /// The cheapest move all of whose answers lose within `depth` more, with the dearest of those.
    fn win_after_one_move(&mut self, [own, other]: Pair, depth: u32) -> Result<Option<Cost>, Paused> {
        let mut cheapest: Option<Cost> = None;
        for index in self.edges.of(own) {
            let (Edge { label, target }, mut dearest) = (self.edges[index], None);
            for answer in self.edges.with(other, label) {
                let win = self.win_within([target, self.edges[answer].target], depth)?;
                dearest = win.and(dearest.max(win));
                if win.is_none() {
                    break;
                }
            }
            cheapest = cheapest.into_iter().chain(dearest.map(|rest| Cost::of(self.lts, label) + rest)).min();
        }
        Ok(cheapest)
    }

    /// The cheapest move that has no answer. `uioco` follows no input that one state lacks. Under `ioco`
    /// another member of the set may take it, so that it has to count as a win.
    fn unanswerable(&mut self, [own, other]: Pair) -> Option<Cost> {
        let mut cheapest = None;
        for index in self.edges.of(own) {
            let label = self.edges[index].label;
            if self.edges.with(other, label).is_empty() {
                match Cost::of(self.lts, label) {
                    Cost::LEAST => return Some(Cost::LEAST),
                    input => cheapest = (self.kind != Inclusion::Uioco).then_some(input),
                }
            }
        }
        cheapest
    }

    /// Works the wins backwards, the cheapest first. The game must have been played to its end.
    pub fn into_bounds(mut self) -> Bounds<'a> {
        let (offsets, answered) = group_by_state(self.positions.len(), self.answers.iter().copied());
        // One that was played out without a lookahead may have been won in that of another.
        for (id, position) in (0..).zip(&mut self.positions).filter(|(_, position)| position.is_played_out) {
            self.wins.extend(position.win.take().map(|win| Reverse((win, id))));
        }
        while let Some(Reverse((cost, position))) = self.wins.pop() {
            let position = position as usize;
            if self.positions[position].win.is_some() {
                continue;
            }
            self.positions[position].win = Some(cost);
            for &index in &answered[offsets[position] as usize..offsets[position + 1] as usize] {
                let step = &mut self.moves[index as usize];
                step.open_answers -= 1;
                self.wins
                    .extend((step.open_answers == 0).then_some(Reverse((step.cost + cost, step.source))));
            }
        }
        self.positions.sort_unstable_by_key(|position| position.pair);
        let bounds = self.positions.iter().map(|&Position { pair, survives, win, is_played_out }| {
            let unfinished = (!is_played_out).then_some(Cost { events: survives + 1, inputs: 0 });
            (pair[0], (pair[1], win.or(unfinished)))
        });
        Bounds::new(self.edges, bounds)
    }
}
