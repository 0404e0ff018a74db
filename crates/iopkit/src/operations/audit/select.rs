//! Selects a subset of tests that keeps every sequence of stimuli and every expectation.

use iopkit_audit::{Suite, select};
use iopkit_report::{Report, Verdict, counted, printable};
use iopkit_ttcn3::SyntaxError;
use serde::Serialize;

use crate::inputs::{TestSourceError, TestSourceOptions};
use crate::runtime::Observer;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SelectOptions {
    pub sources: TestSourceOptions,
    /// Whether the report's document lists the dropped tests, in place of the selected ones.
    pub list_dropped: bool,
    pub observer: Observer,
}

impl SelectOptions {
    pub fn new(sources: TestSourceOptions) -> Self {
        Self { sources, ..Self::default() }
    }
}

#[derive(Debug)]
pub struct SelectResult {
    /// Inconclusive if there are syntax errors.
    pub verdict: Verdict,
    pub selected: Vec<String>,
    pub dropped: Vec<DroppedTest>,
    pub syntax_errors: Vec<SyntaxError>,
    list_dropped: bool,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DroppedTest {
    pub test: String,
    /// The selected test that has all of its stimuli and expectations.
    pub covered_by: String,
}

/// Selects a subset of the tests of each suite, as `iopkit select` does.
pub fn select_tests(options: &SelectOptions) -> Result<SelectResult, TestSourceError> {
    let sources = options.sources.load(&options.observer)?;
    sources.warn_of_syntax_errors();
    let (mut selected, mut dropped) = (Vec::new(), Vec::new());
    for (test, covered_by) in sources.map_suites(|_| true, find_covering_tests)?.into_iter().flatten() {
        match covered_by {
            Some(covered_by) => dropped.push(DroppedTest { test, covered_by }),
            None => selected.push(test),
        }
    }
    let syntax_errors = sources.list_syntax_errors();
    let verdict = if syntax_errors.is_empty() { Verdict::Pass } else { Verdict::Inconclusive };
    Ok(SelectResult { verdict, selected, dropped, syntax_errors, list_dropped: options.list_dropped })
}

/// Returns the name of each test, with that of the test that covers it, if any.
fn find_covering_tests(suite: Suite) -> Vec<(String, Option<String>)> {
    let mut tests: Vec<_> = suite.tests.iter().map(|test| (test.name.clone(), None)).collect();
    for dropped in select(&suite) {
        tests[dropped.test].1 = Some(suite.tests[dropped.covered_by].name.clone());
    }
    tests
}

impl From<SelectResult> for Report {
    fn from(SelectResult { verdict, selected, dropped, syntax_errors, list_dropped }: SelectResult) -> Self {
        let document = if list_dropped {
            dropped
                .iter()
                .map(|item| format!("{}\t{}\n", printable(&item.test), printable(&item.covered_by)))
                .collect()
        } else {
            selected.iter().map(|test| format!("{}\n", printable(test))).collect()
        };
        let total = counted(selected.len() + dropped.len(), "test");
        let summary = format!("{} of {total} keep all stimuli and expectations", selected.len());
        Self { document: Some(document), ..Self::new("select", verdict, summary) }
            .with("selected", selected)
            .with("dropped", dropped)
            .with("syntax_errors", syntax_errors)
    }
}
