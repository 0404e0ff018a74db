//! The report of test generation.

use iopkit_interop::Wiring;
use iopkit_interop::drivers::MutationScore;
use iopkit_interop::generate::Refusal;
use iopkit_interop::suite::{Action, Suite, Test};
use iopkit_report::{Entry, Report, Verdict, counted, printable_lines};
use serde_json::json;

use super::generate::{CoverageSummary, GenerateResult, RejectedPurpose};
use crate::reporting::runs::{build_chart, format_tester_step};
use crate::reporting::searches::describe_limits;

/// The maximum length of a list in the text. `suite.json` has the whole list.
const MAX_LISTED: usize = 20;
/// The maximum length of the JSON field `uncovered`.
const MAX_UNCOVERED: usize = 10_000;

impl From<GenerateResult> for Report {
    fn from(result: GenerateResult) -> Self {
        let GenerateResult {
            verdict,
            suite,
            output_directory,
            purpose_tests,
            rejected_purposes,
            coverage,
            system,
        } = result;
        if !rejected_purposes.is_empty() {
            return report_rejected_purposes(verdict, &rejected_purposes, &system.wiring);
        }
        let mut report = Self::new("gen", verdict, "");
        report.results =
            purpose_tests.iter().map(|test| describe_local_tests(&system.wiring, test)).collect();
        let mut coverage_text = String::new();
        if let Some(coverage) = coverage {
            let (total, covered) =
                (coverage.transition_count, coverage.transition_count - suite.uncovered.len());
            coverage_text = format!(", taking {covered} of {}", counted(total, "transition"));
            report.notes = describe_coverage(&suite, &coverage);
            report = report
                .with("transitions", json!({ "total": total, "covered": covered }))
                .with("mutants", coverage.mutation_score);
        }
        report = report
            .with("tests", suite.tests.len())
            .with("derived", purpose_tests.iter().flat_map(|test| &test.derived).collect::<Vec<_>>())
            .with("uncovered", &suite.uncovered[..suite.uncovered.len().min(MAX_UNCOVERED)]);
        let prefix = if verdict == Verdict::Inconclusive { "INCONCLUSIVE: memory ran short: " } else { "" };
        report.summary = match suite.tests.len() {
            0 if verdict == Verdict::Fail => {
                "no test was written: nothing can happen in this system".to_owned()
            }
            0 => format!("{prefix}no test was written"),
            count => format!(
                "{prefix}wrote {} to {}{coverage_text}",
                counted(count, "test"),
                output_directory.display()
            ),
        };
        // The terminal renderer omits passing entries, so these go into the document.
        let format_entry = |entry: &Entry| {
            let details: String = entry.details.iter().map(|line| format!("  {line}\n")).collect();
            format!("{}: {}\n{details}", entry.name, entry.message)
        };
        let entries: String = report.results.iter().map(format_entry).collect();
        report.document = (!entries.is_empty())
            .then(|| printable_lines(&format!("{entries}{}\n", report.summary)).into_owned());
        report
    }
}

fn report_rejected_purposes(verdict: Verdict, purposes: &[RejectedPurpose], wiring: &Wiring) -> Report {
    let cause = if verdict == Verdict::Fail { "infeasible purpose" } else { "INCONCLUSIVE" };
    let mut report = Report::new("gen", verdict, format!("{cause}: no test was written"));
    for rejected in purposes {
        let mut details = Vec::new();
        let message = match &rejected.reason {
            Refusal::Infeasible(Some((position, event))) => {
                report = report.with("event", event);
                match position {
                    1 => format!("No run has {event}."),
                    _ => format!("Event {position}, {event}, cannot follow those before it."),
                }
            }
            Refusal::Infeasible(None) => "No run reaches an accepting state.".to_owned(),
            Refusal::Undecided(extent) => {
                details = describe_limits(extent, wiring);
                "No run that meets the purpose was found, but the search was cut short.".to_owned()
            }
        };
        let (name, outcome) = (format!("{:.80}", rejected.purpose), rejected.verdict().outcome());
        report.results.push(Entry { name, outcome, message, details, ..Entry::default() });
    }
    report
}

/// Returns an entry with each party's derived purpose and local test.
fn describe_local_tests(wiring: &Wiring, test: &Test) -> Entry {
    let mut details = Vec::new();
    for derived in &test.derived {
        let steps = test.plan.iter().filter(|step| {
            step.party == derived.party
                && !matches!(step.action, Action::Internal | Action::Drop | Action::Duplicate)
        });
        let steps = truncate_list(steps.map(format_tester_step).collect());
        details.push(format!("purpose for {}: {}", derived.party, derived.purpose));
        details.extend(
            (!steps.is_empty()).then(|| format!("test for {}: {}", derived.party, steps.join(" . "))),
        );
    }
    details.extend(test.played.iter().map(|party| format!("the tester plays {party}")));
    Entry {
        name: test.name.clone(),
        message: test.purpose.clone(),
        details,
        chart: build_chart(wiring, &test.plan, false),
        ..Entry::default()
    }
}

fn truncate_list(mut items: Vec<String>) -> Vec<String> {
    if items.len() > MAX_LISTED {
        items.splice(
            MAX_LISTED - 1..,
            [format!("and {} more, listed in suite.json", items.len() - MAX_LISTED + 1)],
        );
    }
    items
}

fn describe_coverage(suite: &Suite, coverage: &CoverageSummary) -> Vec<String> {
    let uncovered = suite
        .uncovered
        .iter()
        .map(|target| format!("not covered: {} `{}`: {}", target.aim.party, target.aim.text, target.reason));
    let mut notes = truncate_list(uncovered.collect());
    notes.extend_from_slice(&coverage.notes);
    notes.extend(coverage.mutation_score.filter(|score| score.tried > 0).map(describe_score));
    notes
}

fn describe_score(MutationScore { total, tried, killed, unkillable }: MutationScore) -> String {
    let mut text = format!("the suite kills {killed} of {}", counted(tried, "single-fault mutant"));
    if tried < total {
        text += &format!(", a sample of {}", counted(total, "mutant"));
    }
    if unkillable > 0 {
        text += &format!("; no run within the bound can kill {unkillable} of the others");
    }
    text
}
