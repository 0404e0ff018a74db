//! `unused-handler`: a function that is written as a test's body, and that nothing runs.
//!
//! What it was meant to test is not tested. For example, `TC_purge` starts `f_TC_update`, and
//! `f_TC_purge` is never used.

use super::Context;
use crate::{Finding, Rule, Side};

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let findings = context.suite.unused_handlers.iter().filter_map(|handler| {
        let test = &context.suite.tests[handler.test];
        if context.is_suppressed(Rule::UnusedHandler, &[&test.allowed[..], &handler.allowed].concat()) {
            return None;
        }
        let message = format!("{} does not run {}, and nothing else does", test.name, handler.position.scope);
        let (call_chain, lines) = (vec![handler.position.clone()], handler.position.line..=handler.last_line);
        let unused = Side { tests: Vec::new(), events: Vec::new(), call_chain, lines };
        Some(Finding::new(Rule::UnusedHandler, message, vec![Side::whole(test), unused]))
    });
    findings.collect()
}
