//! The relations of Zeiss and Grabowski, "Analyzing Response Inconsistencies in Test Suites".

use std::collections::BTreeSet;

use hashbrown::hash_map::Entry;
use hashbrown::{HashMap, HashSet};
use iopkit_lts::{Lts, StateId};
use smallvec::SmallVec;

use crate::subsets::{Closure, MAX_SUBSET_STATES, Subset};
use crate::{EventId, Events, LimitReached, ModelSuite, TestGraph};

/// Sorted, without repeats.
pub(crate) type EventSet = SmallVec<EventId, 4>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Consistency {
    /// For each test, the sorted states that expect a response which the other lacks after the same stimuli.
    pub inconsistent_states: [Vec<StateId>; 2],
    /// A shortest sequence of stimuli after which the tests differ. Empty if there is none.
    pub stimuli: Vec<String>,
    /// For each test, the responses that it alone expects after those stimuli.
    pub responses: [Vec<String>; 2],
}

impl Consistency {
    pub fn holds(&self) -> bool {
        self.stimuli.is_empty()
    }
}

/// Response consistency: after every non-empty sequence of stimuli that both tests can send, they expect
/// the same responses.
pub fn reco(first: &Lts, second: &Lts) -> Result<Consistency, LimitReached> {
    let mut models = ModelSuite::default();
    let graphs = [first, second].map(|lts| models.graph(lts, |_| 1));
    let suite = models.finish();
    let events = &suite.events;
    let mut closures = graphs.each_ref().map(|graph| Closure::new(graph, |event| !is_sent(events, event)));
    let start = [0, 1].map(|side| closures[side].of([graphs[side].initial()]));
    let mut visited = vec![(start, 0, EventId::INTERNAL)];
    let (mut seen, mut spent) = (HashSet::new(), 0);
    let mut inconsistent = [BTreeSet::new(), BTreeSet::new()];
    let mut result = Consistency::default();
    for index in 0.. {
        let Some((reach, ..)) = visited.get(index).cloned() else { break };
        let expected = [0, 1].map(|side| responses(&graphs[side], events, &reach[side]));
        if index > 0 && expected[0] != expected[1] {
            let alone = |side: usize, event: &EventId| expected[1 - side].binary_search(event).is_err();
            for side in 0..2 {
                let differs = |&&state: &&StateId| {
                    responses(&graphs[side], events, &[state]).iter().any(|event| alone(side, event))
                };
                inconsistent[side].extend(reach[side].iter().filter(differs));
            }
            if result.holds() {
                let path =
                    std::iter::successors(Some(index), |&at| Some(visited[at].1)).take_while(|&at| at > 0);
                result.stimuli = path.map(|at| suite.meaning.describe(visited[at].2)).collect();
                result.stimuli.reverse();
                result.responses = [0, 1].map(|side| {
                    let own = expected[side].iter().filter(|event| alone(side, event));
                    own.map(|&event| suite.meaning.describe(event)).collect()
                });
            }
        }
        for stimulus in shared_stimuli([&graphs[0], &graphs[1]], events, &reach) {
            let next = [0, 1].map(|side| closures[side].of(targets(&graphs[side], &reach[side], stimulus)));
            spend(&mut spent, next[0].len() + next[1].len() + 8)?;
            if seen.insert(next.clone()) {
                visited.push((next, index, stimulus));
            }
        }
    }
    result.inconsistent_states = inconsistent.map(Vec::from_iter);
    Ok(result)
}

/// Partial stimuli equivalence: the tests share a sequence of stimuli, and for each shared sequence both
/// have a run that takes the same set of responses before each stimulus.
pub fn psteq(first: &Lts, second: &Lts) -> Result<bool, LimitReached> {
    let mut models = ModelSuite::default();
    let graphs = [first, second].map(|lts| models.graph(lts, |_| 1));
    partially_stimuli_equivalent(graphs.each_ref(), &models.events)
}

pub(crate) fn partially_stimuli_equivalent(
    graphs: [&TestGraph; 2],
    events: &Events,
) -> Result<bool, LimitReached> {
    let mut closures = graphs.map(|graph| Closure::new(graph, |event| !is_sent(events, event)));
    let initial = graphs.map(TestGraph::initial);
    // Beside all that the stimuli reach: the pairs of states that agreed on the responses so far.
    let mut work = vec![([0, 1].map(|side| closures[side].of([initial[side]])), vec![initial])];
    let (mut seen, mut spent, mut ways) = (HashSet::new(), 0, [HashMap::new(), HashMap::new()]);
    while let Some((reach, agreed)) = work.pop() {
        let stimuli = shared_stimuli(graphs, events, &reach);
        if stimuli.is_empty() {
            continue;
        }
        let mut ready = HashSet::new();
        for pair in agreed {
            for side in 0..2 {
                if let Entry::Vacant(unknown) = ways[side].entry(pair[side]) {
                    unknown.insert(after_responses(graphs[side], events, pair[side], &mut spent)?);
                }
            }
            let (first, second) = (&ways[0][&pair[0]], &ways[1][&pair[1]]);
            spend(&mut spent, first.len())?;
            for (taken, state) in first {
                let start = second.partition_point(|(other, _)| other < taken);
                let same = second[start..].iter().take_while(|(other, _)| other == taken);
                spend(&mut spent, same.clone().count())?;
                ready.extend(same.map(|(_, other)| [*state, *other]));
            }
        }
        for stimulus in stimuli {
            let mut agreed = Vec::new();
            for pair in &ready {
                for first in targets(graphs[0], &pair[..1], stimulus) {
                    agreed.extend(targets(graphs[1], &pair[1..], stimulus).map(|second| [first, second]));
                }
            }
            if agreed.is_empty() {
                return Ok(false);
            }
            agreed.sort_unstable();
            agreed.dedup();
            let next = [0, 1].map(|side| closures[side].of(targets(graphs[side], &reach[side], stimulus)));
            spend(&mut spent, next[0].len() + next[1].len() + agreed.len() + 8)?;
            if seen.insert((next.clone(), agreed.clone())) {
                work.push((next, agreed));
            }
        }
    }
    Ok(!seen.is_empty())
}

/// Every state that needs no stimulus from `start`, with each set of responses that can lead to it, in order.
fn after_responses(
    graph: &TestGraph,
    events: &Events,
    start: StateId,
    spent: &mut usize,
) -> Result<Vec<(EventSet, StateId)>, LimitReached> {
    let (mut found, mut work) = (HashSet::new(), vec![(EventSet::new(), start)]);
    while let Some((taken, state)) = work.pop() {
        spend(spent, taken.len() + 1)?;
        if !found.insert((taken.clone(), state)) {
            continue;
        }
        spend(spent, graph.edges(state).len())?;
        for edge in graph.edges(state).iter().filter(|edge| !is_sent(events, edge.event)) {
            let mut taken = taken.clone();
            let response = events.unbound(edge.event);
            if events.kind(response).is_observation()
                && let Err(at) = taken.binary_search(&response)
            {
                taken.insert(at, response);
            }
            work.push((taken, edge.target));
        }
    }
    let mut found = Vec::from_iter(found);
    found.sort_unstable();
    Ok(found)
}

fn spend(spent: &mut usize, amount: usize) -> Result<(), LimitReached> {
    *spent += amount;
    if *spent > MAX_SUBSET_STATES { Err(LimitReached) } else { Ok(()) }
}

pub(crate) fn is_sent(events: &Events, event: EventId) -> bool {
    events.kind(event).is_initiative()
}

pub(crate) fn responses(graph: &TestGraph, events: &Events, states: &[StateId]) -> EventSet {
    enabled(graph, events, states, |event| events.kind(event).is_observation())
}

fn enabled(
    graph: &TestGraph,
    events: &Events,
    states: &[StateId],
    wanted: impl Fn(EventId) -> bool,
) -> EventSet {
    let edges = states.iter().flat_map(|&state| graph.edges(state));
    let mut set: EventSet =
        edges.map(|edge| events.unbound(edge.event)).filter(|&event| wanted(event)).collect();
    set.sort_unstable();
    set.dedup();
    set
}

fn shared_stimuli(graphs: [&TestGraph; 2], events: &Events, reach: &[Subset; 2]) -> EventSet {
    let second = enabled(graphs[1], events, &reach[1], |event| is_sent(events, event));
    enabled(graphs[0], events, &reach[0], |event| second.binary_search(&event).is_ok())
}

fn targets(graph: &TestGraph, states: &[StateId], event: EventId) -> impl Iterator<Item = StateId> {
    states.iter().flat_map(move |&state| graph.edges_with(state, event)).map(|edge| edge.target)
}
