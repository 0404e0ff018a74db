//! The report of an audit.

use iopkit_report::{Entry, Outcome, Report, counted};
use serde_json::json;

use super::findings::{AuditResult, SyntaxResult};
use crate::reporting::audit::EntryBuilder;

const MAX_LISTED_TESTS: usize = 5;
const MAX_LISTED_PAIRS: usize = 50;

impl From<AuditResult> for Report {
    fn from(result: AuditResult) -> Self {
        let AuditResult { verdict, findings, test_count, syntax_errors, inconsistent_pairs, .. } = &result;
        let partial_tests: Vec<_> = result
            .partial_tests
            .iter()
            .flat_map(|(reason, tests)| {
                tests.iter().map(move |test| json!({ "test": test, "reason": reason }))
            })
            .collect();
        let complete_count = test_count - partial_tests.len();
        let mut summary = match test_count {
            0 => "there are no tests to audit".to_owned(),
            _ => format!(
                "{} in {}; {} modelled completely",
                counted(findings.len(), "finding"),
                counted(*test_count, "test"),
                counted(complete_count, "test")
            ),
        };
        let pair_count = inconsistent_pairs.as_ref().map_or(0, Vec::len);
        for (count, noun) in [(pair_count, "inconsistent pair"), (syntax_errors.len(), "syntax error")] {
            summary.extend((count > 0).then(|| format!("; {}", counted(count, noun))));
        }
        let mut builder = EntryBuilder::default();
        let mut results: Vec<_> = findings.iter().map(|finding| builder.build_finding(finding)).collect();
        results.extend(syntax_errors.iter().map(|error| builder.build_syntax_error(error)));
        let report = Self { results, notes: list_notes(&result), ..Self::new("audit", *verdict, summary) }
            .with("findings", findings)
            .with("limits", &result.limits)
            .with(
                "settings_files",
                Vec::from_iter(result.settings_files.iter().map(|file| file.to_string_lossy())),
            )
            .with(
                "tests",
                json!({ "total": test_count, "complete": complete_count, "partial": partial_tests }),
            )
            .with("syntax_errors", syntax_errors);
        match inconsistent_pairs {
            Some(pairs) => {
                report.with("pairs", pairs.iter().map(|tests| json!({ "tests": tests })).collect::<Vec<_>>())
            }
            None => report,
        }
    }
}

fn list_notes(result: &AuditResult) -> Vec<String> {
    let mut notes: Vec<_> = result
        .settings_files
        .iter()
        .map(|file| format!("settings are read from {}", file.display()))
        .collect();
    for (reason, tests) in &result.partial_tests {
        let (count, names) =
            (counted(tests.len(), "test"), tests[..tests.len().min(MAX_LISTED_TESTS)].join(", "));
        let ellipsis = if tests.len() > MAX_LISTED_TESTS { ", …" } else { "" };
        notes.push(format!("{count} modelled only in part, since {reason}: {names}{ellipsis}"));
    }
    let pairs = result.inconsistent_pairs.as_deref().unwrap_or_default();
    for [first, second] in pairs.iter().take(MAX_LISTED_PAIRS) {
        notes.push(format!("{first} and {second} are response inconsistent"));
    }
    if pairs.len() > MAX_LISTED_PAIRS {
        notes.push("--format json lists all the pairs".to_owned());
    }
    for (count, reason) in
        [(result.suppressed_count, "turned off by comments"), (result.baseline_count, "in the baseline")]
    {
        notes.extend((count > 0).then(|| format!("{} {reason}", counted(count, "finding"))));
    }
    for limit in &result.limits {
        notes.push(format!("the limit on {limit} was reached, so there may be more to find"));
    }
    notes
}

impl From<SyntaxResult> for Report {
    fn from(SyntaxResult { verdict, file_count, syntax_errors }: SyntaxResult) -> Self {
        let summary =
            format!("{} in {}", counted(syntax_errors.len(), "syntax error"), counted(file_count, "file"));
        let mut builder = EntryBuilder::default();
        let results = syntax_errors
            .iter()
            .map(|error| Entry { outcome: Outcome::Fail, ..builder.build_syntax_error(error) });
        Self { results: results.collect(), ..Self::new("audit", verdict, summary) }
            .with("syntax_errors", syntax_errors)
    }
}
