//! Runs of a system, as parts of a report.

use std::collections::HashMap;

use iopkit_interop::Wiring;
use iopkit_interop::suite::{Action, PlanStep, Test};
use iopkit_ir::{EventLabel, Message, StepKind};
use iopkit_report::{ChartEvent, Graph, GraphEdge};

/// A chart keeps this many of the last events of a run.
const MAX_CHART_EVENTS: usize = 200;

/// Returns the observable events of `steps`, with link faults and timeouts as notes.
pub fn build_chart(wiring: &Wiring, steps: &[PlanStep], is_last_offending: bool) -> Vec<ChartEvent> {
    let name = |party: usize| wiring.parties[party].name.as_str();
    let ends = wiring
        .links
        .iter()
        .flat_map(|link| [(&link.ends[0], link.ends[1].0), (&link.ends[1], link.ends[0].0)]);
    let peers: HashMap<_, _> =
        ends.map(|((party, port), peer)| ((name(*party), port.as_str()), name(peer))).collect();
    let event = |step: &PlanStep| {
        let (port, message) = match &step.label {
            EventLabel::Event { port, message, .. } => (port.as_str(), Message::clone(message)),
            _ => ("", Message::default()),
        };
        let (party, name, fields) = (Some(step.party.as_str()), message.name(), &message.fields);
        let (from, to, message) = match step.action {
            Action::Stimulus => (None, party, name.to_string()),
            Action::Response => (party, None, name.to_string()),
            Action::Send => (party, peers.get(&(step.party.as_str(), port)).copied(), name.to_string()),
            Action::Quiescence => (party, party, "silent".to_owned()),
            Action::Drop => (party, party, format!("{name} is lost")),
            Action::Duplicate => (party, party, format!("{name} arrives twice")),
            Action::Internal if step.step_kind == StepKind::Timeout => (party, party, "timeout".to_owned()),
            Action::Internal | Action::Receive => return None,
        };
        let fields = fields.iter().map(|(field, value)| (field.to_string(), value.to_string())).collect();
        Some(ChartEvent {
            from: from.map(str::to_owned),
            to: to.map(str::to_owned),
            message,
            fields,
            ..ChartEvent::default()
        })
    };
    let mut chart: Vec<ChartEvent> = steps.iter().rev().filter_map(event).take(MAX_CHART_EVENTS).collect();
    chart.iter_mut().take(1).for_each(|last| last.offending = is_last_offending);
    chart.reverse();
    chart
}

/// Returns a step without rules, for the chart of an observed run.
pub fn create_observed_step(party: &str, action: Action, label: &EventLabel) -> PlanStep {
    PlanStep {
        party: party.into(),
        action,
        label: label.clone(),
        step_kind: StepKind::Ordinary,
        rules: Vec::new(),
    }
}

/// Each step as `party: label`.
pub fn format_steps(steps: &[PlanStep]) -> Vec<String> {
    let text = |step: &PlanStep| match step.action {
        Action::Drop => format!("{}: {} is lost", step.party, step.label),
        Action::Duplicate => format!("{}: {} is repeated", step.party, step.label),
        _ => format!("{}: {}", step.party, step.label),
    };
    steps.iter().map(text).collect()
}

pub fn format_labels(labels: &[EventLabel]) -> Vec<String> {
    labels
        .iter()
        .map(|label| if *label == EventLabel::Delta { "silence".to_owned() } else { label.to_string() })
        .collect()
}

/// Returns the message for an output or a quiescence of `party` that its specification forbids.
pub fn describe_violation(party: &str, observed: &EventLabel) -> String {
    let action =
        if *observed == EventLabel::Delta { "stayed silent".to_owned() } else { format!("gave {observed}") };
    format!("{party} {action}, which its specification does not allow here.")
}

/// Formats `step` from the tester's side: a stimulus is an output, and every other step an input.
pub fn format_tester_step(step: &PlanStep) -> String {
    format!("{}({})", if step.action == Action::Stimulus { '!' } else { '?' }, step.label)
}

/// The planned run of a test, ending in PASS.
pub fn build_test_graph(test: &Test) -> Graph {
    let shown = test.plan.iter().filter(|step| !matches!(step.action, Action::Receive | Action::Internal));
    let edge = |(source, step): (usize, &PlanStep)| {
        let label = match step.action {
            Action::Drop | Action::Duplicate => format_steps(std::slice::from_ref(step)).concat(),
            _ => format!("{}: {}", step.party, format_tester_step(step)),
        };
        GraphEdge { source, target: source + 1, label, covered: None }
    };
    let edges: Vec<GraphEdge> = shown.enumerate().map(edge).collect();
    let states = (0..edges.len()).map(|state| state.to_string()).chain(["PASS".to_owned()]).collect();
    Graph { name: test.name.clone(), states, edges }
}
