//! Follows all tests at once along their shared prefixes, so that no rule compares all pairs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::Hash;

use hashbrown::{HashMap, HashSet};
use iopkit_lts::StateId;

use crate::{EventId, TestGraph};

/// Beyond visiting each state this many times, the walk may take [`SPARE_VISITS`] more steps.
const VISITS_PER_STATE: usize = 20;
const SPARE_VISITS: usize = 20_000_000;
/// Following a group takes as much time and room as following this many more members.
const VISITS_PER_GROUP: usize = 10;

/// A test, by its index, in one of its states.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Member {
    pub test: u32,
    pub state: StateId,
}

/// A point where tests that have run alike so far differ.
pub(crate) struct Fork {
    trace: u32,
    /// Those that go on alike. The largest class is first.
    pub classes: Vec<Vec<Member>>,
}

pub(crate) struct Index {
    pub forks: Vec<Fork>,
    /// For each trace, the one before it and its last event. The first is empty.
    traces: Vec<(u32, EventId)>,
    /// No limit cut the walk short.
    pub complete: bool,
}

impl Index {
    /// Walks the deterministic `graphs` through the states that `enters` admits. Members with equal
    /// `signature`s are in one class.
    pub fn build<Signature: Hash + Eq>(
        graphs: &[&TestGraph],
        enters: impl Fn(&TestGraph, StateId) -> bool,
        signature: impl Fn(Member) -> Signature,
    ) -> Self {
        let mut index = Self { forks: Vec::new(), traces: vec![(0, EventId::INTERNAL)], complete: true };
        let mut visits = Visits::new(graphs);
        let mut budget = SPARE_VISITS + VISITS_PER_STATE * visits.last_group.len();
        let starts = graphs.iter().zip(0..).filter(|(graph, _)| enters(graph, graph.initial()));
        let all: Vec<Member> = starts.map(|(graph, test)| Member { test, state: graph.initial() }).collect();
        // Large groups go first, so that a part of one is not followed again on its own.
        let mut work = BinaryHeap::from([(all.len(), Reverse(0), all)]);
        // Groups that share no test with any other wait here. Each is followed to its end in one go, which keeps its
        // tests in the processor's cache.
        let (mut apart, mut steps) = (Vec::new(), Vec::new());
        while let Some((size, Reverse(trace), group)) = work.pop().or_else(|| apart.pop()) {
            if size < 2 || !visits.is_new(&group, trace) {
                continue;
            }
            let Some(rest) = budget.checked_sub(size + VISITS_PER_GROUP) else {
                index.complete = false;
                break;
            };
            budget = rest;
            if let Some(classes) = classes(&group, &signature) {
                index.forks.push(Fork { trace, classes });
            }
            steps.clear();
            for &Member { test, state } in &group {
                let graph = graphs[test as usize];
                let edges = graph.edges(state).iter().filter(|edge| enters(graph, edge.target));
                steps.extend(edges.map(|edge| (edge.event, Member { test, state: edge.target })));
            }
            let are_apart = work.is_empty()
                && steps.is_sorted_by(|first: &(_, Member), second| first.1.test < second.1.test);
            steps.sort_by_key(|step| step.0);
            for alike in steps.chunk_by(|first, second| first.0 == second.0).filter(|alike| alike.len() > 1) {
                let members = alike.iter().map(|step| step.1).collect();
                let next = (alike.len(), Reverse(index.traces.len() as u32), members);
                if are_apart {
                    apart.push(next)
                } else {
                    work.push(next)
                }
                index.traces.push((trace, alike[0].0));
            }
        }
        index
    }

    /// The events that lead to the fork.
    pub fn trace(&self, fork: &Fork) -> Vec<EventId> {
        let chain = std::iter::successors(Some(fork.trace), |&trace| Some(self.traces[trace as usize].0));
        let mut trace: Vec<EventId> =
            chain.take_while(|&trace| trace != 0).map(|trace| self.traces[trace as usize].1).collect();
        trace.reverse();
        trace
    }

    /// Tells at once of any fork whether a `wanted` event leads to it, however long its trace is.
    pub fn comes_after(&self, wanted: impl Fn(EventId) -> bool) -> impl Fn(&Fork) -> bool + Sync {
        let mut is_after = vec![false];
        for &(before, event) in &self.traces[1..] {
            is_after.push(is_after[before as usize] || wanted(event));
        }
        move |fork| is_after[fork.trace as usize]
    }
}

/// Splits the group by signature, unless all are alike.
fn classes<Signature: Hash + Eq>(
    group: &[Member],
    signature: impl Fn(Member) -> Signature,
) -> Option<Vec<Vec<Member>>> {
    let first = signature(group[0]);
    if group[1..].iter().all(|&member| signature(member) == first) {
        return None;
    }
    let mut classes: HashMap<Signature, Vec<Member>> = HashMap::new();
    for &member in group {
        classes.entry(signature(member)).or_default().push(member);
    }
    let mut classes: Vec<_> = classes.into_values().collect();
    classes.sort_unstable_by_key(|class| (Reverse(class.len()), class[0]));
    Some(classes)
}

struct Visits {
    first_state: Vec<usize>,
    /// For each state of each test, one more than the trace of the last group that held it.
    last_group: Vec<u32>,
    /// The groups that met a state again.
    repeated: HashSet<Vec<Member>>,
}

impl Visits {
    fn new(graphs: &[&TestGraph]) -> Self {
        let mut total = 0;
        let starts = graphs.iter().map(|graph| {
            total += graph.states().len();
            total - graph.states().len()
        });
        let first_state = starts.collect();
        Self { first_state, last_group: vec![0; total], repeated: HashSet::new() }
    }

    /// Records the group, unless its members have been together in these states before.
    fn is_new(&mut self, group: &[Member], trace: u32) -> bool {
        let slot = |member: &Member| self.first_state[member.test as usize] + member.state as usize;
        let former = self.last_group[slot(&group[0])];
        let together = group.iter().all(|member| self.last_group[slot(member)] == former);
        if if together { former != 0 } else { !self.repeated.insert(group.to_vec()) } {
            return false;
        }
        group.iter().for_each(|member| self.last_group[slot(member)] = trace + 1);
        true
    }
}
