//! The subset construction on test graphs, which keeps verdicts and source places.

use hashbrown::HashMap;
use iopkit_lts::StateId;
use smallvec::SmallVec;

use crate::{Edge, EventId, Fate, GraphBuilder, Marks, TestGraph};

/// The most states, counted with repeats, in all the subsets of one construction.
pub(crate) const MAX_SUBSET_STATES: usize = 20_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the tests are too nondeterministic: following them needs more than {MAX_SUBSET_STATES} states")]
pub struct LimitReached;

/// Sorted, without repeats.
pub(crate) type Subset = SmallVec<StateId, 4>;

/// Closes sets of states under the hidden events of one graph.
pub(crate) struct Closure<'a, Hidden> {
    graph: &'a TestGraph,
    hidden: Hidden,
    inside: Vec<bool>,
}

impl<'a, Hidden: Fn(EventId) -> bool> Closure<'a, Hidden> {
    pub fn new(graph: &'a TestGraph, hidden: Hidden) -> Self {
        Self { graph, hidden, inside: vec![false; graph.states().len()] }
    }

    pub fn of(&mut self, states: impl IntoIterator<Item = StateId>) -> Subset {
        let mut work: Subset = states.into_iter().collect();
        let mut subset = Subset::new();
        while let Some(state) = work.pop() {
            if !std::mem::replace(&mut self.inside[state as usize], true) {
                subset.push(state);
                let edges = self.graph.edges(state).iter();
                work.extend(edges.filter(|edge| (self.hidden)(edge.event)).map(|edge| edge.target));
            }
        }
        subset.iter().for_each(|&state| self.inside[state as usize] = false);
        subset.sort_unstable();
        subset
    }
}

/// Gives the deterministic graph of the events that are not `hidden`, and each state's subset. No edge
/// leads back to the initial state, so that it stands for the empty sequence alone.
pub(crate) fn determinise(
    graph: &TestGraph,
    hidden: impl Fn(EventId) -> bool,
) -> Result<(TestGraph, Vec<Subset>), LimitReached> {
    let mut closure = Closure::new(graph, &hidden);
    let mut subsets = vec![closure.of([graph.initial()])];
    let mut numbers = HashMap::new();
    let (mut builder, mut fates) = (GraphBuilder::new(0), Vec::new());
    let (mut leaving, mut spent) = (Vec::<Edge>::new(), 0);
    while let Some(subset) = subsets.get(fates.len()) {
        let marks = subset.iter().fold(Marks::NONE, |marks, &state| marks | graph.marks(state));
        fates.push(subset.iter().map(|&state| graph.fate(state)).max().unwrap_or(Fate::Lost));
        leaving.clear();
        leaving
            .extend(subset.iter().flat_map(|&state| graph.edges(state)).filter(|edge| !hidden(edge.event)));
        leaving.sort_by_key(|edge| edge.event);
        let edges = leaving.chunk_by(|first, second| first.event == second.event).map_while(|edges| {
            let next = closure.of(edges.iter().map(|edge| edge.target));
            spent += next.len() + edges.len() + 8;
            let target = *numbers.entry(next).or_insert_with_key(|next| {
                subsets.push(next.clone());
                subsets.len() as StateId - 1
            });
            (spent <= MAX_SUBSET_STATES).then_some(Edge { target, ..edges[0] })
        });
        builder.add_state(marks, edges);
        if spent > MAX_SUBSET_STATES {
            return Err(LimitReached);
        }
    }
    Ok((builder.finish_with(|_| fates), subsets))
}
