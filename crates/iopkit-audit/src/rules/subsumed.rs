//! `subsumed`: every run of one test is a run of another, or the start of one.
//!
//! The smaller test adds nothing but a quicker diagnosis. For example, one test connects, and another
//! connects in the same way and then publishes. Off by default.

use hashbrown::HashMap;

use super::Context;
use crate::index::Member;
use crate::walks::PairWalk;
use crate::{ComparisonLimit, EventId, Fate, Finding, Kind, LimitReached, Rule, Side, TestGraph};

/// At one fork, a test is tried against at most this many tests of each of this many other classes.
const TRIES: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Containment {
    /// The larger test may also handle more events on the way.
    Runs,
    /// The larger test does exactly the same until the smaller one ends.
    Prefix,
}

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let findings = contained_tests(context, Containment::Runs).into_iter().filter_map(|pair| {
        let [small, large] = pair.map(|test| &context.suite.tests[test]);
        let message = format!("{} does all that {} does", large.name, small.name);
        let finding = Finding::new(Rule::Subsumed, message, vec![Side::whole(small), Side::whole(large)]);
        let shown = !context.is_suppressed(Rule::Subsumed, &small.allowed);
        shown.then(|| finding.after(context.suite, &small.graph.typical_run()))
    });
    findings.collect()
}

/// Each test that a different one contains, with one such test.
pub(crate) fn contained_tests(context: &Context, containment: Containment) -> Vec<[usize; 2]> {
    let mut container = vec![None; context.suite.tests.len()];
    // The tests for which a candidate was not tried.
    let mut truncated = Vec::new();
    let events = |member: Member| context.graph(member).events(member.state);
    let has = |member: Member, event| context.graph(member).edge_with(member.state, event).is_some();
    for fork in &context.runs().forks {
        let all = Vec::from_iter(0..fork.classes.len());
        let mut classes_with: HashMap<EventId, Vec<usize>> = HashMap::new();
        for (at, class) in fork.classes.iter().enumerate() {
            events(class[0]).for_each(|event| classes_with.entry(event).or_default().push(at));
        }
        for (at, class) in fork.classes.iter().enumerate() {
            let candidates =
                events(class[0]).map(|event| &classes_with[&event]).min_by_key(|classes| classes.len());
            let others = candidates
                .unwrap_or(&all)
                .iter()
                .filter(|&&other| other != at)
                .map(|&other| &fork.classes[other]);
            let mut others = others.filter(|others| events(class[0]).all(|event| has(others[0], event)));
            let mut is_truncated = false;
            for others in others.by_ref().take(TRIES) {
                is_truncated |= others.len() > TRIES;
                for &small in class {
                    let fits = |&&large: &&Member| {
                        context.within_limit(
                            ComparisonLimit::StatePairs,
                            is_contained(context, small, large, containment),
                        ) == Some(true)
                    };
                    let found = &mut container[small.test as usize];
                    *found = found
                        .or_else(|| others.iter().take(TRIES).find(fits).map(|large| large.test as usize));
                }
            }
            if is_truncated || others.next().is_some() {
                truncated.extend(
                    class.iter().map(|small| small.test as usize).filter(|&small| container[small].is_none()),
                );
            }
        }
    }
    if truncated.into_iter().any(|small| container[small].is_none()) {
        context.record_limit(ComparisonLimit::TestPairs);
    }
    container.into_iter().enumerate().filter_map(|(small, large)| Some([small, large?])).collect()
}

fn is_contained(
    context: &Context,
    small: Member,
    large: Member,
    containment: Containment,
) -> Result<bool, LimitReached> {
    let tests = [context.test(small), context.test(large)];
    if tests.iter().any(|test| test.partial.is_some()) || !tests[0].is_comparable_with(tests[1]) {
        return Ok(false);
    }
    let graphs = tests.map(|test| &test.graph);
    let mut walk = PairWalk::from(graphs.map(TestGraph::initial));
    let mut sends = false;
    while let Some([one, other]) = walk.next()? {
        let fates = [graphs[0].fate(one), graphs[1].fate(other)];
        let edges = graphs[0].edges(one);
        let ends = edges.is_empty();
        let differs = containment == Containment::Prefix
            && !ends
            && (!graphs[0].events(one).eq(graphs[1].events(other))
                || graphs[1].marks(other).may_end() && !graphs[0].marks(one).may_end());
        if differs
            || fates[0].is_live() != fates[1].is_live()
            || (fates[0] == Fate::Fails) != (fates[1] == Fate::Fails)
        {
            return Ok(false);
        }
        for edge in edges {
            let Some(same) = graphs[1].edge_with(other, edge.event) else { return Ok(false) };
            sends |= context.kind(edge) == Kind::Stimulus;
            walk.add([edge.target, same.target]);
        }
    }
    Ok(sends)
}
