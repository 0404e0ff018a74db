//! `direction`: after the same run, one test sends and the other waits.
//!
//! One may have forgotten a response, or may race with it on purpose. For example, after `!a` one test
//! waits for `?b` and the other sends `!c` at once. Off by default.

use super::Context;
use crate::index::Member;
use crate::{Finding, Kind, Rule};

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let accepts = |member: Member, kind| {
        context.graph(member).live_edges(member.state).any(|edge| context.kind(edge) == kind)
    };
    let only = |member, kind, not| accepts(member, kind) && !accepts(member, not);
    let against = |sender, waiter| {
        only(sender, Kind::Stimulus, Kind::Response) && only(waiter, Kind::Response, Kind::Stimulus)
    };
    let differ = |one, other| against(one, other) || against(other, one);
    let disputes =
        context.disputes(Rule::Direction, context.runs(), |_, one, other| differ(one, other), differ);
    let findings = disputes.into_iter().map(|(fork, sides)| {
        let shown = sides.iter().map(|side| context.accepting_side(side)).collect();
        let relation = "after the same run, one sends and the other waits";
        context.divergence(Rule::Direction, shown, &context.runs().trace(fork), relation)
    });
    findings.collect()
}
