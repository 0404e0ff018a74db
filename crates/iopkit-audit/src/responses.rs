//! The responses that each test expects after each sequence of stimuli, for a whole suite.

use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::consistency::{EventSet, is_sent, partially_stimuli_equivalent, responses};
use crate::index::{Fork, Index, Member};
use crate::subsets::determinise;
use crate::walks::PairWalk;
use crate::{EventId, LimitReached, Place, Suite, TestGraph};

/// More pairs of tests than this that expect different responses are not listed.
const MAX_PAIRS: usize = 2_000_000;

/// A test as the sequences of stimuli that it can send.
struct StimuliView {
    graph: TestGraph,
    /// By state: what is expected, and where the first of it is written.
    expected: Vec<(EventSet, Option<Place>)>,
}

pub(crate) struct Responses<'a> {
    suite: &'a Suite,
    views: Vec<StimuliView>,
    pub index: Index,
}

impl<'a> Responses<'a> {
    pub fn of(suite: &'a Suite) -> Result<Self, LimitReached> {
        let events = &suite.events;
        let views = suite.tests.par_iter().map(|test| {
            let (graph, subsets) = determinise(&test.graph, |event| !is_sent(events, event))?;
            let expected = subsets.iter().map(|states| {
                let mut edges = states.iter().flat_map(|&state| test.graph.edges(state));
                let first = edges.find(|edge| events.kind(edge.event).is_observation());
                (responses(&test.graph, events, states), first.map(|edge| edge.place))
            });
            Ok(StimuliView { graph, expected: expected.collect() })
        });
        let views: Vec<StimuliView> = views.collect::<Result<_, _>>()?;
        let graphs: Vec<&TestGraph> = views.iter().map(|view| &view.graph).collect();
        // Nothing is compared before the first stimulus.
        let index = Index::build(
            &graphs,
            |_, _| true,
            |Member { test, state }| (state > 0).then(|| &views[test as usize].expected[state as usize].0),
        );
        if index.complete { Ok(Self { suite, views, index }) } else { Err(LimitReached) }
    }

    pub fn expected(&self, member: Member) -> &EventSet {
        &self.views[member.test as usize].expected[member.state as usize].0
    }

    pub fn place(&self, member: Member) -> Option<Place> {
        self.views[member.test as usize].expected[member.state as usize].1
    }

    pub fn are_candidates(&self, tests: [u32; 2]) -> Result<bool, LimitReached> {
        let tests = tests.map(|test| &self.suite.tests[test as usize]);
        Ok(tests[0].is_run_like(tests[1])
            && partially_stimuli_equivalent(tests.map(|test| &test.graph), &self.suite.events)?)
    }

    /// Whether `early` goes on expecting `response` over stimuli that both send, until `late` expects it too.
    pub fn is_only_earlier(
        &self,
        response: EventId,
        early: Member,
        late: Member,
    ) -> Result<bool, LimitReached> {
        let graphs = [early, late].map(|member| &self.views[member.test as usize].graph);
        let expects =
            |member, state| self.expected(Member { state, ..member }).binary_search(&response).is_ok();
        let mut walk = PairWalk::from([early.state, late.state]);
        while let Some(states) = walk.next()? {
            if !expects(early, states[0]) {
                continue;
            }
            if expects(late, states[1]) {
                return Ok(true);
            }
            for edge in graphs[0].edges(states[0]) {
                graphs[1]
                    .edges_with(states[1], edge.event)
                    .for_each(|same| walk.add([edge.target, same.target]));
            }
        }
        Ok(false)
    }
}

/// The pairs of tests, by index, that are partially stimuli equivalent and not response consistent.
pub fn inconsistent_pairs(suite: &Suite) -> Result<Vec<[usize; 2]>, LimitReached> {
    let responses = Responses::of(suite)?;
    let mut differing = BTreeSet::new();
    for Fork { classes, .. } in &responses.index.forks {
        for (at, class) in classes.iter().enumerate() {
            if at > 0 && class.len() * classes[0].len() > MAX_PAIRS {
                return Err(LimitReached);
            }
            for other in classes[..at].iter().flatten() {
                differing
                    .extend(class.iter().map(|one| [one.test.min(other.test), one.test.max(other.test)]));
                if differing.len() > MAX_PAIRS {
                    return Err(LimitReached);
                }
            }
        }
    }
    let checked = Vec::from_iter(differing).into_par_iter().filter_map(|pair| {
        responses.are_candidates(pair).map(|are| are.then_some(pair.map(|test| test as usize))).transpose()
    });
    checked.collect()
}
