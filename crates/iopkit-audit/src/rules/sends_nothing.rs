//! `sends-nothing`: a test that never acts on the system.
//!
//! Its stimulus was lost, or its PASS is empty. For example, its whole body is `setverdict(pass)`.
//!
//! A stub that gives no verdict is not reported, and nor is a test of functions that needs no system.

use rayon::prelude::*;

use super::Context;
use crate::{Fate, Finding, Kind, Rule, Side, Test};

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let tests = context.suite.tests.par_iter().filter(|test| test.partial.is_none());
    let findings = tests.filter_map(|test| {
        let message = format!("{} {}", test.name, fault(context, test)?);
        let finding = Finding::new(Rule::SendsNothing, message, vec![Side::whole(test)]);
        (!context.is_suppressed(Rule::SendsNothing, &test.allowed)).then_some(finding)
    });
    findings.collect()
}

fn fault(context: &Context, test: &Test) -> Option<&'static str> {
    let graph = &test.graph;

    let has = |kind| {
        graph.nearest_first().flat_map(|(state, _)| graph.edges(state)).any(|edge| context.kind(edge) == kind)
    };
    if has(Kind::Stimulus) || !graph.fate(graph.initial()).is_live() {
        None
    } else if has(Kind::Response) {
        Some("waits for responses and sends nothing")
    } else {
        let judges = test.checks_elsewhere
            || test.calls_unseen_code
            || graph.nearest_first().any(|(state, _)| graph.marks(state).rules_out_pass());
        (!judges && graph.fate(graph.initial()) == Fate::CanPass)
            .then_some("passes, and has sent and checked nothing")
    }
}
