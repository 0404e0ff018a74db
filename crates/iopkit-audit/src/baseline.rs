//! Findings and partial tests that are already known, so that only new ones are reported.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use crate::{Finding, Rule};

/// A finding is known by its rule and its tests, so that it stays known when lines move.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Baseline {
    findings: Vec<Known>,
    /// The tests that were modelled only in part.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    partial_tests: BTreeSet<String>,
    /// The indices of the findings that name each test.
    #[serde(skip)]
    by_test: OnceLock<HashMap<String, Vec<usize>>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Known {
    rule: Rule,
    tests: BTreeSet<String>,
}

impl Baseline {
    pub fn of(findings: &[Finding]) -> Self {
        let known =
            |finding: &Finding| Known { rule: finding.rule, tests: finding.tests.iter().cloned().collect() };
        let sorted: BTreeSet<Known> = findings.iter().map(known).collect();
        Self { findings: Vec::from_iter(sorted), ..Self::default() }
    }

    /// Also lists the named tests as partial.
    pub fn with_partial_tests(self, names: impl IntoIterator<Item = String>) -> Self {
        Self { partial_tests: names.into_iter().collect(), ..self }
    }

    /// Whether the named test was already partial when the baseline was written.
    pub fn lists_partial_test(&self, name: &str) -> bool {
        self.partial_tests.contains(name)
    }

    /// A finding that has lost a test is still known. One that has gained a test is new.
    pub fn knows(&self, finding: &Finding) -> bool {
        let by_test = self.by_test.get_or_init(|| {
            let mut by_test: HashMap<String, Vec<usize>> = HashMap::new();
            for (at, known) in self.findings.iter().enumerate() {
                known.tests.iter().for_each(|test| by_test.entry(test.clone()).or_default().push(at));
            }
            by_test
        });
        let candidates = finding.tests.first().and_then(|test| by_test.get(test)).into_iter().flatten();
        candidates.map(|&at| &self.findings[at]).any(|known| {
            known.rule == finding.rule && finding.tests.iter().all(|test| known.tests.contains(test))
        })
    }
}
