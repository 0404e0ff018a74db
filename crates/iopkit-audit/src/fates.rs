//! Works out what can still become of a run in each state of a test.

use iopkit_lts::StateId;

use crate::{Fate, Marks, TestGraph};

pub(crate) fn fates(graph: &TestGraph) -> Vec<Fate> {
    let predecessors = Predecessors::of(graph);
    let mut fates = vec![Fate::Lost; graph.states().len()];
    let spread = |fate: Fate, mut work: Vec<StateId>, fates: &mut [Fate]| {
        while let Some(state) = work.pop() {
            if fates[state as usize] == Fate::Lost && !graph.marks(state).rules_out_pass() {
                fates[state as usize] = fate;
                work.extend(predecessors.of_state(state));
            }
        }
    };
    spread(Fate::CanPass, marked(graph, Marks::PASS), &mut fates);
    spread(Fate::Survives, marked(graph, Marks::END), &mut fates);
    if !fates[graph.initial() as usize].is_live() {
        let mut is_doomed = vec![false; fates.len()];
        inevitable(graph, &predecessors, Marks::FAIL | Marks::INCONCLUSIVE, |state| is_doomed[state] = true);
        spread(
            Fate::Survives,
            graph.states().filter(|&state| !is_doomed[state as usize]).collect(),
            &mut fates,
        );
    }
    inevitable(graph, &predecessors, Marks::FAIL, |state| fates[state] = Fate::Fails);
    fates
}

fn marked(graph: &TestGraph, marks: Marks) -> Vec<StateId> {
    graph.states().filter(|&state| graph.marks(state).has(marks)).collect()
}

/// Hands each state from which every run comes to one of `marks` to `found`, once.
fn inevitable(graph: &TestGraph, predecessors: &Predecessors, marks: Marks, mut found: impl FnMut(usize)) {
    let mut work = marked(graph, marks);
    if work.is_empty() {
        return;
    }
    let mut open: Vec<usize> = graph.states().map(|state| graph.edges(state).len()).collect();
    while let Some(state) = work.pop() {
        found(state as usize);
        for &source in predecessors.of_state(state) {
            open[source as usize] -= 1;
            let own = graph.marks(source);
            if open[source as usize] == 0 && !own.may_end() && !own.rules_out_pass() {
                work.push(source);
            }
        }
    }
}

struct Predecessors {
    offsets: Vec<u32>,
    sources: Vec<StateId>,
}

impl Predecessors {
    fn of(graph: &TestGraph) -> Self {
        let mut offsets = vec![0; graph.states().len() + 1];
        let edges =
            || graph.states().flat_map(|source| graph.edges(source).iter().map(move |edge| (source, edge)));
        edges().for_each(|(_, edge)| offsets[edge.target as usize] += 1);
        for state in 1..offsets.len() {
            offsets[state] += offsets[state - 1];
        }
        let mut sources = vec![0; offsets[offsets.len() - 1] as usize];
        edges().for_each(|(source, edge)| {
            offsets[edge.target as usize] -= 1;
            sources[offsets[edge.target as usize] as usize] = source;
        });
        Self { offsets, sources }
    }

    fn of_state(&self, state: StateId) -> &[StateId] {
        &self.sources[self.offsets[state as usize] as usize..self.offsets[state as usize + 1] as usize]
    }
}
