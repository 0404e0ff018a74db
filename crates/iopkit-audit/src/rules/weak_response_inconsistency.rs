//! `weak-response-inconsistency`: a response inconsistency that concurrency does not explain.
//!
//! A concurrent test can take a response as soon as it may come, while a sequential one sends all its
//! stimuli first. For example, `!a` then `?x` in parallel with `!b` is not held against `!a !b ?x`.

use super::Context;
use super::response_inconsistency::check_where;
use crate::{ComparisonLimit, Finding, Rule};

pub(super) fn check(context: &Context) -> Vec<Finding> {
    check_where(context, Rule::WeakResponseInconsistency, |responses, one, other| {
        [(one, other), (other, one)].into_iter().any(|(early, late)| {
            responses.expected(early).iter().any(|&response| {
                context.within_limit(
                    ComparisonLimit::StatePairs,
                    responses.is_only_earlier(response, early, late),
                ) == Some(false)
            })
        })
    })
}
