//! Picks a smaller set of tests that keeps every sequence of stimuli and every expectation.

use crate::rules::{Containment, Context, contained_tests, duplicate_classes};
use crate::{Rule, Suite};

/// A test that another one makes needless. Both are indices into the suite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dropped {
    pub test: usize,
    /// It is kept, and does all that the dropped test does.
    pub covered_by: usize,
}

/// Drops each test that repeats another, or that another test starts with. Partial tests are kept.
pub fn select(suite: &Suite) -> Vec<Dropped> {
    let mut cover: Vec<usize> = (0..suite.tests.len()).collect();
    for class in duplicate_classes(suite) {
        for &test in &class {
            let applies_alike = |&&other: &&usize| suite.tests[other].is_comparable_with(&suite.tests[test]);
            cover[test] = *class.iter().find(applies_alike).unwrap_or(&test);
        }
    }
    let kept = |cover: &[usize], test| {
        std::iter::successors(Some(test), |&at| (cover[at] != at).then(|| cover[at])).last()
    };
    for [test, longer] in contained_tests(&Context::new(suite, &[Rule::Subsumed]), Containment::Prefix) {
        if cover[test] == test && kept(&cover, longer) != Some(test) {
            cover[test] = longer;
        }
    }
    let dropped = (0..cover.len()).filter(|&test| cover[test] != test);
    dropped.filter_map(|test| Some(Dropped { test, covered_by: kept(&cover, test)? })).collect()
}
