//! One test's behaviour as a graph with verdicts.

use std::collections::VecDeque;
use std::ops::Range;

use iopkit_lts::StateId;

use crate::EventId;
use crate::fates::fates;

/// Up to this many edges, trying each is quicker than a binary search.
const FEW_EDGES: usize = 8;

/// Where an event is written. The front end gives `context` its meaning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub context: u32,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub event: EventId,
    pub target: StateId,
    pub place: Place,
}

/// What a state says of the run that reaches it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Marks(u8);

impl Marks {
    pub const NONE: Self = Self(0);
    /// The run may end here, with the verdict pass.
    pub const PASS: Self = Self(1);
    pub const INCONCLUSIVE: Self = Self(2);
    pub const FAIL: Self = Self(4);
    /// The run may end here.
    pub const END: Self = Self(8);

    /// Each set of marks has a number below 16, and the numbers are in the order of the sets.
    pub fn number(self) -> u32 {
        self.0.into()
    }

    pub fn numbered(number: u32) -> Self {
        Self(number as u8 % 16)
    }

    /// Whether any of `marks` is set.
    pub fn has(self, marks: Self) -> bool {
        self.0 & marks.0 != 0
    }

    pub fn may_end(self) -> bool {
        self.has(Self::PASS | Self::END)
    }

    pub fn rules_out_pass(self) -> bool {
        self.has(Self::FAIL | Self::INCONCLUSIVE)
    }

    /// The worst verdict among the marks.
    pub fn verdict(self) -> Option<&'static str> {
        [(Self::FAIL, "fail"), (Self::INCONCLUSIVE, "inconc"), (Self::PASS, "pass")]
            .into_iter()
            .find_map(|(mark, name)| self.has(mark).then_some(name))
    }
}

impl std::ops::BitOr for Marks {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// What can still become of a run, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Fate {
    /// Every way on fails.
    Fails,
    /// It is inconclusive, or cannot end well.
    Lost,
    /// It can end with no verdict, or go on for ever.
    Survives,
    CanPass,
}

impl Fate {
    /// The test accepts what led here.
    pub fn is_live(self) -> bool {
        self >= Self::Survives
    }
}

#[derive(Clone, Copy, Debug)]
struct State {
    /// Its edges end here, and start where those of the state before it end.
    edges_end: u32,
    marks: Marks,
    fate: Fate,
}

#[derive(Clone, Debug)]
pub struct TestGraph {
    initial: StateId,
    states: Box<[State]>,
    edges: Box<[Edge]>,
    /// Each state's edges are in the order of their events.
    is_sorted: bool,
}

impl TestGraph {
    pub fn initial(&self) -> StateId {
        self.initial
    }

    pub fn states(&self) -> Range<StateId> {
        0..self.states.len() as StateId
    }

    #[inline]
    pub fn edges(&self, state: StateId) -> &[Edge] {
        &self.edges[self.edge_range(state)]
    }

    #[inline]
    fn edge_range(&self, state: StateId) -> Range<usize> {
        let end = |state: StateId| self.states[state as usize].edges_end as usize;
        state.checked_sub(1).map_or(0, end)..end(state)
    }

    pub fn marks(&self, state: StateId) -> Marks {
        self.states[state as usize].marks
    }

    pub fn fate(&self, state: StateId) -> Fate {
        self.states[state as usize].fate
    }

    pub fn edge_with(&self, state: StateId, event: EventId) -> Option<&Edge> {
        self.edges_with(state, event).next()
    }

    #[inline]
    pub(crate) fn edges_with(&self, state: StateId, event: EventId) -> impl Iterator<Item = &Edge> {
        let mut edges = self.edges(state);
        if self.is_sorted && edges.len() > FEW_EDGES {
            edges = &edges[edges.partition_point(|edge| edge.event < event)..];
            edges = &edges[..edges.partition_point(|edge| edge.event == event)];
        }
        edges.iter().filter(move |edge| edge.event == event)
    }

    pub(crate) fn events(&self, state: StateId) -> impl Iterator<Item = EventId> + Clone {
        self.edges(state).iter().map(|edge| edge.event)
    }

    /// The edges that the test accepts.
    pub fn live_edges(&self, state: StateId) -> impl Iterator<Item = &Edge> + Clone {
        self.edges(state).iter().filter(|edge| self.fate(edge.target).is_live())
    }

    /// The reachable states, nearest first, each with its distance.
    pub fn reachable(&self) -> Vec<(StateId, u32)> {
        self.nearest_first().collect()
    }

    /// As [`reachable`](Self::reachable), and goes no further than it is asked to.
    pub(crate) fn nearest_first(&self) -> impl Iterator<Item = (StateId, u32)> {
        let mut seen = vec![false; self.states.len()];
        seen[self.initial as usize] = true;
        let mut work = VecDeque::from([(self.initial, 0)]);
        std::iter::from_fn(move || {
            let (state, distance) = work.pop_front()?;
            for edge in self.edges(state) {
                if !std::mem::replace(&mut seen[edge.target as usize], true) {
                    work.push_back((edge.target, distance + 1));
                }
            }
            Some((state, distance))
        })
    }

    /// The events of one run that follows the best edges, and repeats no state.
    pub fn typical_run(&self) -> Vec<EventId> {
        // For each state that has been seen, the state and the event before it.
        let mut came_by: Vec<Option<(StateId, EventId)>> = vec![None; self.states.len()];
        let mut path = vec![(self.initial, self.edges(self.initial).iter())];
        let (mut last, mut longest) = (self.initial, 0);
        while let Some((state, untried)) = path.last_mut() {
            let state = *state;
            let is_new = |target| target != self.initial && came_by[target as usize].is_none();
            if let Some(edge) =
                untried.find(|edge| is_new(edge.target) && self.fate(edge.target) >= self.fate(state))
            {
                came_by[edge.target as usize] = Some((state, edge.event));
                path.push((edge.target, self.edges(edge.target).iter()));
            } else if self.marks(state).may_end() {
                last = state;
                break;
            } else {
                if path.len() > longest {
                    (last, longest) = (state, path.len());
                }
                path.pop();
            }
        }
        let steps = std::iter::successors(came_by[last as usize], |step| came_by[step.0 as usize]);
        let mut run: Vec<EventId> = steps.map(|step| step.1).collect();
        run.reverse();
        run
    }

    pub(crate) fn is_deterministic(&self) -> bool {
        self.states().all(|state| {
            let edges = self.edges(state);
            edges.first().is_none_or(|edge| edge.event != EventId::INTERNAL)
                && edges.windows(2).all(|pair| pair[0].event < pair[1].event)
        })
    }

    /// Gives each event the number that `renumbered` has for it, and sorts each state's edges by it.
    pub(crate) fn renumber_events(&mut self, renumbered: &[EventId]) {
        self.edges.iter_mut().for_each(|edge| edge.event = renumbered[edge.event.0 as usize]);
        for state in self.states() {
            let range = self.edge_range(state);
            self.edges[range].sort_by_key(|edge| edge.event);
        }
        self.is_sorted = true;
    }
}

/// Takes the states in the order of their numbers.
#[derive(Debug)]
pub struct GraphBuilder {
    initial: StateId,
    states: Vec<State>,
    edges: Vec<Edge>,
    is_sorted: bool,
}

impl GraphBuilder {
    pub fn new(initial: StateId) -> Self {
        Self::with_capacity(initial, 0, 0)
    }

    pub fn with_capacity(initial: StateId, states: usize, edges: usize) -> Self {
        Self {
            initial,
            states: Vec::with_capacity(states),
            edges: Vec::with_capacity(edges),
            is_sorted: true,
        }
    }

    /// Adds the next state. One with no edges is an end.
    pub fn add_state(&mut self, marks: Marks, edges: impl IntoIterator<Item = Edge>) {
        let before = self.edges.len();
        self.edges.extend(edges);
        self.is_sorted &= self.edges[before..].is_sorted_by_key(|edge| edge.event);
        let ends = self.edges.len() == before || marks.has(Marks::PASS);
        let marks = if ends { marks | Marks::END } else { marks };
        self.states.push(State { edges_end: self.edges.len() as u32, marks, fate: Fate::Lost });
    }

    pub fn finish(self) -> TestGraph {
        self.finish_with(fates)
    }

    pub(crate) fn finish_with(self, fates: impl FnOnce(&TestGraph) -> Vec<Fate>) -> TestGraph {
        let Self { initial, states, edges, is_sorted } = self;
        let mut graph = TestGraph { initial, states: states.into(), edges: edges.into(), is_sorted };
        let fates = fates(&graph);
        graph.states.iter_mut().zip(fates).for_each(|(state, fate)| state.fate = fate);
        graph
    }
}
