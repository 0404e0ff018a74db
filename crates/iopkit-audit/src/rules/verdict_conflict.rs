//! `verdict-conflict`: one run passes one test and fails the other.
//!
//! The tests disagree on what is legal. For example, after the same request both name the response
//! "busy": one goes on to pass, and the other fails.
//!
//! Both must spell out the same response. A test that only checks more than another is no conflict.

use hashbrown::HashSet;

use super::Context;
use super::contradiction::{are_contradictory, returns};
use crate::index::{Fork, Member};
use crate::walks::PairWalk;
use crate::{ComparisonLimit, Edge, Fate, Finding, Kind, LimitReached, Rule, TestGraph};

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let follows_a_stimulus = context.follows_a_stimulus();
    let differ =
        |fork: &Fork, one, other| disputed(context, one, other).is_some() && follows_a_stimulus(fork);
    let at_odds = |one, other| {
        disputed(context, one, other).is_some()
            && context.within_limit(ComparisonLimit::StatePairs, always_arrive_alike(context, one, other))
                == Some(true)
            && context.within_limit(ComparisonLimit::StatePairs, always_arrive_alike(context, other, one))
                == Some(true)
            && !(context.rules.contains(&Rule::Contradiction) && are_contradictory(context, one, other))
    };
    let disputes = context.disputes(Rule::VerdictConflict, context.runs(), differ, at_odds);
    let findings = disputes.into_iter().map(|(fork, sides)| {
        let shown = sides.iter().map(|side| {
            let edge = sides.iter().find_map(|rivals| disputed(context, side[0], rivals[0]));
            let events = edge.map(|edge| {
                let fails = context.graph(side[0]).fate(edge.target) == Fate::Fails;
                format!(
                    "{} {}",
                    if fails { "fails on" } else { "passes with" },
                    context.suite.meaning.describe(edge.event)
                )
            });
            context.side(side, Vec::from_iter(events), edge.map(|edge| edge.place))
        });
        let relation = "the same run passes one and fails the other";
        context.divergence(Rule::VerdictConflict, shown.collect(), &context.runs().trace(fork), relation)
    });
    findings.collect()
}

/// Whether `one` has no way to its state on which it sends what `other` does not. If it has, the two meet only
/// where a stimulus was skipped, as when no connection came up.
fn always_arrive_alike(context: &Context, one: Member, other: Member) -> Result<bool, LimitReached> {
    if !context.suite.meaning.is_ordered() {
        return Ok(true);
    }
    let graphs = [context.graph(one), context.graph(other)];
    let (mut shared, mut own) = (PairWalk::from(graphs.map(TestGraph::initial)), Vec::new());
    while let Some(states) = shared.next()? {
        for edge in graphs[0].live_edges(states[0]).filter(|_| states[0] != one.state) {
            match graphs[1].edge_with(states[1], edge.event) {
                Some(same) => shared.add([edge.target, same.target]),
                None => own.push(edge.target),
            }
        }
    }
    let mut reached = HashSet::new();
    while let Some(state) = own.pop() {
        own.extend(graphs[0].live_edges(state).map(|edge| edge.target).filter(|&next| reached.insert(next)));
        reached.insert(state);
    }
    Ok(!reached.contains(&one.state))
}

/// An edge of `one` whose event lets one of the tests pass and makes the other fail.
fn disputed<'a>(context: &Context<'a>, one: Member, other: Member) -> Option<&'a Edge> {
    let members = [one, other];
    let graphs = members.map(|member| context.graph(member));
    graphs[0].edges(one.state).iter().find(|edge| {
        let Some(same) = graphs[1].edge_with(other.state, edge.event) else { return false };
        let edges = [*edge, same];
        let fates = [0, 1].map(|side| graphs[side].fate(edges[side].target));
        let lenient = match fates {
            [Fate::CanPass, Fate::Fails] => 0,
            [Fate::Fails, Fate::CanPass] => 1,
            _ => return false,
        };
        let is_observed = match context.kind(edge) {
            Kind::Condition => context.suite.meaning.depends_on_responses(edge.event),
            kind => kind.is_observation(),
        };
        is_observed
            && context.test(members[lenient]).partial.is_none()
            && !returns(graphs[lenient], edges[lenient], members[lenient].state)
            && catches_the_same(context, members, edge)
    })
}

/// Whether the edge stands for the same behaviour in both states, given the branches that win over it.
fn catches_the_same(context: &Context, members: [Member; 2], edge: &Edge) -> bool {
    let (meaning, events) = (&context.suite.meaning, &context.suite.events);
    let rivals = |member: Member| {
        let earlier = context.graph(member).events(member.state).take_while(|&rival| rival != edge.event);
        earlier.filter(|&rival| {
            context.kind(edge) == Kind::Silence
                || (events[rival].queue == events[edge.event].queue
                    && context
                        .within_limit(ComparisonLimit::ProofSize, meaning.exclusive(&[rival], &[edge.event]))
                        != Some(true))
        })
    };
    !meaning.is_ordered()
        || context.kind(edge) == Kind::Condition
        || rivals(members[0]).eq(rivals(members[1]))
}
