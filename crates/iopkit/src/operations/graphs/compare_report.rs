//! The report of a comparison.

use iopkit_lts::{Counterexample, Direction, Label};
use iopkit_report::{ChartEvent, Entry, Outcome, Report, counted};
use serde_json::json;

use super::compare::{CompareOutcome, CompareResult, Relation, ResponseConflict};

impl From<CompareResult> for Report {
    fn from(CompareResult { verdict, relation, names, outcome, missing_inputs }: CompareResult) -> Self {
        let [left, right] = &names;
        let claim = format!("{left} {} {right}", json!(relation).as_str().unwrap_or_default());
        let report_failure = |entry| {
            let results = vec![Entry { name: claim.clone(), outcome: Outcome::Fail, ..entry }];
            Self { results, ..Self::new("compare", verdict, format!("does not hold: {claim}")) }
                .with("holds", false)
        };
        let mut report = match &outcome {
            CompareOutcome::Holds => {
                Self::new("compare", verdict, format!("holds: {claim}")).with("holds", true)
            }
            CompareOutcome::Undecided(limit) => limit.to_report("compare").with("holds", ()),
            CompareOutcome::NotBisimilar => report_failure(create_entry(
                "No short trace tells them apart: they differ in their choices or internal steps, or only far on.",
            )),
            CompareOutcome::NotStimuliEquivalent => report_failure(create_entry(
                "The tests share no stimuli, or cannot both reach some that they share by the same responses.",
            )),
            CompareOutcome::ResponseConflict(conflict) => report_failure(describe_conflict(conflict, &names)),
            CompareOutcome::Counterexample(counterexample, location) => {
                let (owner, other, side) =
                    if counterexample.is_of_right { (right, left, "B") } else { (left, right, "A") };
                let entry = describe_counterexample(counterexample, owner, other);
                report_failure(Entry { locations: Vec::from_iter(location.clone()), ..entry })
                    .with("trace", format_labels(&counterexample.trace))
                    .with("allowed", format_labels(&counterexample.allowed))
                    .with("trace_of", side)
            }
        };
        let conflict = match outcome {
            CompareOutcome::ResponseConflict(conflict) => Some(conflict),
            CompareOutcome::Holds if relation == Relation::Reco => Some(ResponseConflict::default()),
            _ => None,
        };
        if let Some(ResponseConflict { inconsistent_states, stimuli, .. }) = conflict {
            report = report.with("inconsistent_states", inconsistent_states).with("stimuli", stimuli);
        }
        report.notes.extend(missing_inputs.first().map(|example| {
            format!(
                "the implementation never takes {} of {right}, such as `{example}`, so nothing after that is \
                 compared; if they are only spelled differently, pass --label-map",
                counted(missing_inputs.len(), "input")
            )
        }));
        report.with("relation", relation)
    }
}

fn create_entry(message: impl Into<String>) -> Entry {
    Entry { message: message.into(), ..Entry::default() }
}

fn format_labels(labels: &[Label]) -> Vec<String> {
    labels.iter().map(Label::to_string).collect()
}

/// `owner` names the model that has the trace, and `other` the one that lacks it.
fn describe_counterexample(
    Counterexample { trace, allowed, .. }: &Counterexample,
    owner: &str,
    other: &str,
) -> Entry {
    let chart = trace.iter().enumerate().map(|(index, label)| {
        let owner_unless = |direction| (label.direction() != Some(direction)).then(|| owner.to_owned());
        ChartEvent {
            from: owner_unless(Direction::Input),
            to: owner_unless(Direction::Output),
            message: label.to_string(),
            offending: index + 1 == trace.len(),
            ..ChartEvent::default()
        }
    });
    let action = match trace.last() {
        Some(Label::Delta) | None => "stay silent".to_owned(),
        Some(label) => format!("do {label}"),
    };
    let position = match trace.len() {
        0 | 1 => "At the start".to_owned(),
        length => format!("After {}", counted(length - 1, "event")),
    };
    Entry {
        chart: chart.collect(),
        allowed: format_labels(allowed),
        ..create_entry(format!("{position}, {owner} can {action} and {other} cannot."))
    }
}

fn describe_conflict(conflict: &ResponseConflict, names: &[String; 2]) -> Entry {
    let mut entry = create_entry("After the same stimuli, the tests expect different responses.");
    for ((name, responses), states) in
        names.iter().zip(&conflict.responses).zip(&conflict.inconsistent_states)
    {
        if !responses.is_empty() {
            entry.details.push(format!("only {name} expects {}", responses.join(", ")));
        }
        if !states.is_empty() {
            entry.details.push(format!("inconsistent states of {name}: {}", json!(states)));
        }
    }
    entry.chart.extend(conflict.stimuli.iter().map(|stimulus| ChartEvent {
        to: Some("system".to_owned()),
        message: stimulus.clone(),
        ..ChartEvent::default()
    }));
    entry
}
