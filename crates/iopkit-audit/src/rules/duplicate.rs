//! `duplicate`: the same behaviour under two names.
//!
//! Most often a copied test was never adapted, so that what its name promises is not tested. For
//! example, `TC_release` calls the shared body with `release := false`, which is the default.
//!
//! Partial tests, stubs that send nothing, and tests that never survive a run are left out.

use std::hash::{BuildHasher, Hash, Hasher};

use hashbrown::DefaultHashBuilder;
use rayon::prelude::*;

use super::Context;
use super::context::allows;
use crate::finding::some_of;
use crate::walks::first_difference;
use crate::{Finding, Kind, Rule, Side, Suite, Test};

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let findings = duplicate_classes(context.suite).into_iter().filter_map(|class| {
        let tests = class.iter().map(|&test| &context.suite.tests[test]);
        let tests: Vec<&Test> = tests.filter(|test| !allows(&test.allowed, Rule::Duplicate)).collect();
        if tests.len() < 2 {
            context.count_suppressed(true);
            return None;
        }
        let names: Vec<String> = tests.iter().map(|test| test.name.clone()).collect();
        let message = format!("{} have the same behaviour", some_of(&names));
        let sides = tests.iter().map(|test| Side::whole(test)).collect();
        Some(
            Finding::new(Rule::Duplicate, message, sides).after(context.suite, &tests[0].graph.typical_run()),
        )
    });
    findings.collect()
}

/// The sets of two or more equivalent tests, by index.
pub(crate) fn duplicate_classes(suite: &Suite) -> Vec<Vec<usize>> {
    let hasher = DefaultHashBuilder::default();
    let no_event_seen = || vec![usize::MAX; suite.events.count()];
    let keyed = suite.tests.par_iter().enumerate().map_init(no_event_seen, |last_seen_in, (index, test)| {
        let graph = &test.graph;
        if test.partial.is_some() || !graph.fate(graph.initial()).is_live() {
            return None;
        }
        // Where each event first occurs is the same in equivalent graphs, however they are folded.
        let (mut firsts, mut is_stub) = (hasher.build_hasher(), true);
        for (state, depth) in graph.nearest_first() {
            for event in graph.events(state) {
                if std::mem::replace(&mut last_seen_in[event.0 as usize], index) != index {
                    (event, depth).hash(&mut firsts);
                    is_stub &= !matches!(suite.events.kind(event), Kind::Stimulus | Kind::Response);
                }
            }
        }
        (!is_stub).then(|| ((firsts.finish(), test.interface), index))
    });
    let mut keyed: Vec<((u64, u32), usize)> = keyed.flatten_iter().collect();
    keyed.par_sort_unstable();
    let mut work = groups(&keyed);
    let mut found = Vec::new();
    // As in quicksort, a group is split by where its tests first differ from one of them.
    while let Some(group) = work.pop() {
        let pivot = &suite.tests[group[group.len() / 2]].graph;
        let difference = |test: usize| first_difference([pivot, &suite.tests[test].graph], &hasher);
        let mut keyed: Vec<_> = group.into_par_iter().map(|test| (difference(test), test)).collect();
        keyed.sort_unstable();
        let (same, others) = keyed.split_at(keyed.partition_point(|test| test.0.is_none()));
        found.extend(split_by_invocation(suite, same.iter().map(|test| test.1)));
        work.extend(groups(others));
    }
    found.sort_unstable();
    found
}

/// Splits tests with equivalent graphs by how they are run. One whose arguments are open can be run as any other,
/// and joins the first invocation.
fn split_by_invocation(suite: &Suite, tests: impl Iterator<Item = usize> + Clone) -> Vec<Vec<usize>> {
    let first = tests.clone().find_map(|test| suite.tests[test].invocation);
    let mut keyed = Vec::from_iter(tests.map(|test| (suite.tests[test].invocation.or(first), test)));
    keyed.sort_unstable();
    groups(&keyed)
}

/// The tests that share a key with another, given that they are sorted.
fn groups<Key: PartialEq>(keyed: &[(Key, usize)]) -> Vec<Vec<usize>> {
    let groups = keyed.chunk_by(|first, second| first.0 == second.0).filter(|alike| alike.len() > 1);
    groups.map(|alike| alike.iter().map(|test| test.1).collect()).collect()
}
