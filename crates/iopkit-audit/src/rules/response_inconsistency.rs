//! `response-inconsistency`: tests that are partially stimuli equivalent expect different responses after
//! the same stimuli, whatever verdicts follow. This is the analysis of Zeiss and Grabowski.
//!
//! A response may have been forgotten. For example, after `!a` one test handles `?b`, `?c` and `?d`, and
//! another only `?b` and `?c`. Off by default: real suites do this on purpose all the time.

use super::Context;
use super::disputes::ordered;
use crate::index::Member;
use crate::responses::Responses;
use crate::{ComparisonLimit, Finding, Rule};

pub(super) fn check(context: &Context) -> Vec<Finding> {
    check_where(context, Rule::ResponseInconsistency, |_, _, _| true)
}

/// Reports the points at which `counts` holds of two tests that expect different responses.
pub(super) fn check_where(
    context: &Context,
    rule: Rule,
    counts: impl Fn(&Responses, Member, Member) -> bool + Sync,
) -> Vec<Finding> {
    let Some(responses) = context.responses() else { return Vec::new() };
    let at_odds = |one: Member, other: Member| {
        let are_candidates = || {
            context.within_limit(ComparisonLimit::SubsetStates, responses.are_candidates(ordered(one, other)))
                == Some(true)
        };
        counts(responses, one, other) && context.equivalences.get(one, other, are_candidates)
    };
    let disputes = context.disputes(rule, &responses.index, |_, _, _| true, at_odds);
    let findings = disputes.into_iter().map(|(fork, sides)| {
        let [first, second] = [0, 1].map(|side| responses.expected(sides[side][0]));
        let common = first.iter().filter(|event| second.binary_search(event).is_ok()).count();
        let relation = match common {
            _ if common == first.len().min(second.len()) => "one expects a subset of the other's responses",
            0 => "the expected responses are disjoint",
            _ => "the expected responses overlap",
        };
        let shown = sides.iter().map(|side| {
            let events =
                responses.expected(side[0]).iter().map(|&event| context.suite.meaning.describe(event));
            context.side(side, events.collect(), responses.place(side[0]))
        });
        let relation = format!("after the same stimuli, {relation}");
        context.divergence(rule, shown.collect(), &responses.index.trace(fork), &relation)
    });
    findings.collect()
}
