//! What a specification's monitor found, as parts of a report.

use std::collections::BTreeMap;

use iopkit_interop::monitor::{Coverage, Event, Finding, Severity};
use iopkit_ir::{Diagram, Endpoint, System};
use iopkit_lts::Text;
use iopkit_report::{ChartEvent, Clause, Entry, Graph, GraphEdge, Location, Outcome};
use iopkit_spec::Source;

/// Lines of the specification shown on each side of a rule.
const CONTEXT_LINES: u32 = 6;

fn to_outcome(severity: Severity) -> Outcome {
    match severity {
        Severity::Waived => Outcome::Waived,
        Severity::Warning => Outcome::Warning,
        Severity::Inconclusive => Outcome::Inconclusive,
        Severity::Fail => Outcome::Fail,
    }
}

/// Returns an entry without `name` and `chart`. `party` is the name of the party at fault.
pub fn build_entry(finding: &Finding, party: &str, sources: &[Source]) -> Entry {
    Entry {
        outcome: to_outcome(finding.severity),
        message: format!("{party} {}", finding.message),
        party: Some(party.to_owned()),
        clause: finding.clause.as_ref().map(Text::to_string),
        allowed: finding.allowed.clone(),
        details: finding
            .explanation
            .iter()
            .map(Text::to_string)
            .chain(finding.state.iter().map(|state| format!("State: {state}.")))
            .collect(),
        locations: finding.source.iter().map(|(file, line)| build_location(file, *line, sources)).collect(),
        ..Entry::default()
    }
}

/// A line of the specification, with those around it.
pub fn build_location(file: &str, line: u32, sources: &[Source]) -> Location {
    let lines =
        sources.iter().filter(|source| source.path == file).flat_map(|source| (1..).zip(source.text.lines()));
    let excerpt = lines
        .filter(|(number, _)| line.abs_diff(*number) <= CONTEXT_LINES)
        .map(|(number, text)| (number, text.to_owned()));
    Location { file: file.to_owned(), line, excerpt: excerpt.collect(), ..Location::default() }
}

/// A lower event with one end gets the other from its link. An upper event's other end is the tester.
pub fn build_chart_event(event: &Event, system: &System) -> ChartEvent {
    let name = |own: Option<Endpoint>, other: Option<Endpoint>| {
        own.or_else(|| system.find_peer(other?)).map(|end| system.party_name(end.party).to_owned())
    };
    ChartEvent {
        from: name(event.sender, event.receiver),
        to: name(event.receiver, event.sender),
        message: event.message.name().to_string(),
        fields: event
            .message
            .fields
            .iter()
            .map(|(field, value)| (field.to_string(), value.to_string()))
            .collect(),
        seconds: Some(event.time.as_secs_f64()),
        position: Some(event.position),
        ..ChartEvent::default()
    }
}

/// Every clause of the system: the worst outcome of the entries that cite it, else passed or not exercised.
pub fn list_clauses(system: &System, coverage: &Coverage, entries: &[Entry]) -> Vec<Clause> {
    let clause = |(name, is_decided): (Text, bool)| {
        let cited = entries
            .iter()
            .filter(|entry| entry.clause.as_deref() == Some(&name))
            .map(|entry| entry.outcome)
            .max();
        Clause {
            name: name.to_string(),
            outcome: cited.unwrap_or(if is_decided { Outcome::Pass } else { Outcome::Skipped }),
        }
    };
    system.list_clauses(|party, rule| coverage.is_decided(party, rule)).into_iter().map(clause).collect()
}

/// Returns the text of each clause, from the specification's comments.
pub fn collect_clause_texts(systems: &[System], clauses: &[Clause]) -> BTreeMap<String, String> {
    let text = |name: &str| systems.iter().find_map(|system| system.find_clause_text(name));
    clauses.iter().filter_map(|clause| Some((clause.name.clone(), text(&clause.name)?.to_string()))).collect()
}

/// A graph for each machine of each party, coloured if there is coverage.
pub fn build_graphs(system: &System, coverage: Option<&Coverage>) -> Vec<Graph> {
    let graph = |Diagram { party, machine, states, edges }| {
        let covered = |rule: iopkit_ir::RuleId| {
            coverage
                .filter(|coverage| !coverage.rules.is_empty())
                .map(|coverage| coverage.is_exercised(party, rule))
        };
        let edge = |(source, label, target, rule): (usize, Text, usize, iopkit_ir::RuleId)| GraphEdge {
            source,
            target,
            label: label.to_string(),
            covered: covered(rule),
        };
        Graph {
            name: format!("{}: {machine}", system.party_name(party)),
            states: states.iter().map(Text::to_string).collect(),
            edges: edges.into_iter().map(edge).collect(),
        }
    };
    system.build_diagrams().into_iter().map(graph).collect()
}
