//! `cannot-fail`: a test that sends stimuli and checks nothing.
//!
//! Its PASS says nothing of the system. For example, it sends a request and sets the verdict to pass,
//! or every branch of its `alt` passes, the timeout included.
//!
//! A test that can be left waiting for a response does check something, and is not reported.

use rayon::prelude::*;

use super::Context;
use crate::{Finding, Kind, Rule, Side, Test};

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let tests = context.suite.tests.par_iter().filter(|test| checks_nothing(context, test));
    let findings = tests.filter(|test| !context.is_suppressed(Rule::CannotFail, &test.allowed)).map(|test| {
        let message = format!("{} cannot fail, whatever the system does", test.name);
        Finding::new(Rule::CannotFail, message, vec![Side::whole(test)])
            .after(context.suite, &test.graph.typical_run())
    });
    findings.collect()
}

fn checks_nothing(context: &Context, test: &Test) -> bool {
    if test.partial.is_some() || test.checks_elsewhere {
        return false;
    }
    let graph = &test.graph;

    let has = |state, kind| graph.edges(state).iter().any(|edge| context.kind(edge) == kind);
    let is_harmless = |state| {
        let only_waits = graph.edges(state).iter().all(|edge| context.kind(edge) == Kind::Response);
        !graph.marks(state).rules_out_pass() && (graph.marks(state).may_end() || !only_waits)
    };
    graph.nearest_first().all(|(state, _)| is_harmless(state))
        && graph.nearest_first().any(|(state, _)| has(state, Kind::Stimulus))
}
