//! Finds the tests of a suite that repeat or contradict each other.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use iopkit_audit::{Audit, Baseline, ComparisonLimit, Finding, Rule, Suite, audit, inconsistent_pairs};
use iopkit_report::Verdict;
use iopkit_ttcn3::SyntaxError;

use super::baseline::{parse_baseline, write_baseline};
use crate::files::input::{InputError, read_text};
use crate::files::output::{FileKind, OutputError, OutputFile};
use crate::inputs::{SettingsScope, TestSourceError, TestSourceOptions};
use crate::runtime::Observer;

/// A suite with at least this many tests is freed on another thread.
const MIN_TESTS_FOR_BACKGROUND_DROP: usize = 5000;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct AuditOptions {
    pub sources: TestSourceOptions,
    /// Whether to list the pairs of tests that are partially stimuli equivalent and not response consistent.
    pub list_pairs: bool,
    /// Rules to add to the defaults and to those of the settings file.
    pub enabled_rules: Vec<Rule>,
    pub disabled_rules: Vec<Rule>,
    /// A baseline file whose findings are not reported. The default is that of the settings file.
    pub baseline: Option<PathBuf>,
    /// The file to which all findings are written as a new baseline, which replaces `baseline`.
    pub baseline_output: Option<PathBuf>,
    pub observer: Observer,
}

impl AuditOptions {
    pub fn new(sources: TestSourceOptions) -> Self {
        Self { sources, ..Self::default() }
    }
}

/// Converting it to a report reads the source files again, for excerpts.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct AuditResult {
    pub verdict: Verdict,
    /// The findings that are not in the baseline, ranked.
    pub findings: Vec<Finding>,
    pub test_count: usize,
    /// The names of the tests that were modelled only in part, by reason.
    pub partial_tests: BTreeMap<String, Vec<String>>,
    /// Present if the options set `list_pairs`.
    pub inconsistent_pairs: Option<Vec<[String; 2]>>,
    pub syntax_errors: Vec<SyntaxError>,
    /// The number of findings that comments in the source suppress.
    pub suppressed_count: usize,
    /// The number of findings that are in the baseline.
    pub baseline_count: usize,
    /// The limits that ended a comparison early, so that findings may be missing.
    pub limits: BTreeSet<ComparisonLimit>,
    /// The settings files that were used.
    pub settings_files: Vec<PathBuf>,
}

#[derive(Debug)]
#[non_exhaustive]
pub struct SyntaxResult {
    pub verdict: Verdict,
    pub file_count: usize,
    pub syntax_errors: Vec<SyntaxError>,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AuditError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    TestSource(#[from] TestSourceError),
    #[error(transparent)]
    Output(#[from] OutputError),
    #[error("{path} is not a baseline written by `iopkit audit --write-baseline`")]
    InvalidBaseline { path: PathBuf, source: serde_json::Error },
}

/// What is kept of one suite after its models are freed.
struct SuiteSummary {
    audit: Audit,
    test_count: usize,
    /// The reason and the name of each partially modelled test.
    partial_tests: Vec<(String, String)>,
    inconsistent_pairs: Vec<[String; 2]>,
}

/// Audits test suites, as `iopkit audit` does.
pub fn audit_suites(options: &AuditOptions) -> Result<AuditResult, AuditError> {
    let baseline_output = options
        .baseline_output
        .as_deref()
        .map(|path| OutputFile::new(path, FileKind::Baseline))
        .transpose()?;
    let sources = options.sources.load(&options.observer)?;
    let (mut result, mut audits, mut pairs) = (AuditResult::default(), Vec::new(), Vec::new());
    let mut has_unlisted_partial_test = false;
    for scope in &sources.scopes {
        let baseline_path = options.baseline.as_deref().or(scope.settings.baseline.as_deref());
        let baseline = baseline_path.filter(|_| baseline_output.is_none()).map(load_baseline).transpose()?;
        let rules = select_rules(scope, options);
        result.settings_files.extend(scope.settings.file.clone());
        for mut summary in
            scope.map_suites(|_| true, |suite| audit_suite(suite, &rules, options.list_pairs))?
        {
            if let Some(baseline) = &baseline {
                result.baseline_count +=
                    summary.audit.findings.extract_if(.., |finding| baseline.knows(finding)).count();
            }
            audits.push(summary.audit);
            pairs.extend(summary.inconsistent_pairs);
            result.test_count += summary.test_count;
            for (reason, name) in summary.partial_tests {
                has_unlisted_partial_test |=
                    baseline.as_ref().is_none_or(|baseline| !baseline.lists_partial_test(&name));
                result.partial_tests.entry(reason).or_default().push(name);
            }
        }
    }
    let Audit { mut findings, suppressed, limits } = Audit::from_iter(audits);
    if let Some(file) = &baseline_output {
        let baseline =
            Baseline::of(&findings).with_partial_tests(result.partial_tests.values().flatten().cloned());
        file.write(|out| write_baseline(&baseline, out))?;
        result.baseline_count = std::mem::take(&mut findings).len();
        has_unlisted_partial_test = false;
    }
    let syntax_errors = sources.list_syntax_errors();
    let verdict = if !findings.is_empty() || !pairs.is_empty() {
        Verdict::Fail
    } else if !syntax_errors.is_empty()
        || !limits.is_empty()
        || has_unlisted_partial_test
        || result.test_count == 0
    {
        Verdict::Inconclusive
    } else {
        Verdict::Pass
    };
    Ok(AuditResult {
        verdict,
        findings,
        inconsistent_pairs: options.list_pairs.then_some(pairs),
        syntax_errors,
        suppressed_count: suppressed,
        limits,
        ..result
    })
}

fn select_rules(SettingsScope { settings, .. }: &SettingsScope, options: &AuditOptions) -> Vec<Rule> {
    let mut rules = Rule::defaults();
    for (enabled, disabled) in
        [(&settings.enable, &settings.disable), (&options.enabled_rules, &options.disabled_rules)]
    {
        rules.extend(enabled);
        rules.retain(|rule| !disabled.contains(rule));
    }
    rules
}

/// Only parses the TTCN-3 files of `options.sources`, as `iopkit audit --syntax-only` does.
pub fn check_syntax(options: &AuditOptions) -> Result<SyntaxResult, TestSourceError> {
    let (file_count, syntax_errors) = options.sources.find_syntax_errors(&options.observer)?;
    let verdict = if syntax_errors.is_empty() { Verdict::Pass } else { Verdict::Fail };
    Ok(SyntaxResult { verdict, file_count, syntax_errors })
}

fn load_baseline(path: &Path) -> Result<Baseline, AuditError> {
    parse_baseline(&read_text(path)?)
        .map_err(|source| AuditError::InvalidBaseline { path: path.to_owned(), source })
}

fn audit_suite(suite: Suite, rules: &[Rule], list_pairs: bool) -> SuiteSummary {
    let partial_tests =
        suite.tests.iter().filter_map(|test| Some((test.partial.clone()?, test.name.clone())));
    let mut summary = SuiteSummary {
        audit: audit(&suite, rules),
        test_count: suite.tests.len(),
        partial_tests: partial_tests.collect(),
        inconsistent_pairs: Vec::new(),
    };
    match list_pairs.then(|| inconsistent_pairs(&suite)) {
        Some(Ok(pairs)) => {
            summary.inconsistent_pairs =
                pairs.iter().map(|pair| pair.map(|test| suite.tests[test].name.clone())).collect();
        }
        Some(Err(_)) => _ = summary.audit.limits.insert(ComparisonLimit::ListedPairs),
        None => {}
    }
    if suite.tests.len() >= MIN_TESTS_FOR_BACKGROUND_DROP {
        // If no thread can be started, the suite is dropped here.
        std::thread::Builder::new().spawn(move || drop(suite)).ok();
    }
    summary
}
