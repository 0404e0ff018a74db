//! Converts the judgement of a capture to a report.

use std::collections::BTreeMap;

use iopkit_capture::{
    CaptureSummary, Fault, HistoryEntry, InconclusiveCause, Judgement, Omission, OmissionCount,
    SessionFinding, SystemCoverage,
};
use iopkit_interop::monitor::Severity;
use iopkit_ir::{CONNECTION_FIELD, Guarantees, Message, Value};
use iopkit_report::{ChartEvent, Clause, Entry, Outcome, Report, Verdict, counted};
use iopkit_spec::Spec;
use serde_json::json;

use super::omissions::{describe_omission, describe_omissions, list_omissions};
use crate::reporting::findings;
use crate::reporting::secrets::{redact_entry, redact_excerpts};

const MAX_PORTS_NAMED: usize = 12;

pub fn build_report(spec: &Spec, ports: &[u16], judgement: &Judgement) -> Report {
    let Judgement { faults, counts, coverage, summary, .. } = judgement;
    let mut report = Report::new("judge", get_verdict(judgement), describe_verdict(spec, ports, judgement));
    report.results = faults.iter().map(|fault| build_entry(fault, spec)).collect();
    let mut clauses = BTreeMap::<String, Outcome>::new();
    for exercised in coverage {
        for Clause { name, outcome } in
            findings::list_clauses(&exercised.system, &exercised.rules, &report.results)
        {
            let known = clauses.entry(name).or_insert(outcome);
            *known = [*known, outcome]
                .into_iter()
                .filter(|outcome| *outcome != Outcome::Skipped)
                .max()
                .unwrap_or(outcome);
        }
    }
    report.clauses = clauses.into_iter().map(|(name, outcome)| Clause { name, outcome }).collect();
    report.clause_texts = findings::collect_clause_texts(spec.systems(), &report.clauses);
    report.undecided_clauses = list_undecided_clauses(coverage, &report.clauses);
    let pair_coverage = coverage.iter().filter(|exercised| exercised.system.links().len() == 1);
    report.graphs = pair_coverage
        .flat_map(|exercised| findings::build_graphs(&exercised.system, Some(&exercised.rules)))
        .collect();
    report.notes = build_notes(summary, counts.sessions_without_start);
    report.notes.extend(describe_undecided_clauses(&report.undecided_clauses));
    let purposes =
        coverage.iter().flat_map(|exercised| exercised.system.purposes().iter().zip(&exercised.met_purposes));
    let purposes: Vec<_> = purposes.map(|((name, _), met)| (name.as_str(), *met)).collect();
    let met: Vec<_> = purposes.iter().filter(|(_, met)| *met).map(|(name, _)| *name).collect();
    if !purposes.is_empty() {
        let named = if met.is_empty() { "none".to_owned() } else { met.join(", ") };
        report.notes.push(format!("Purposes exercised, {} of {}: {named}.", met.len(), purposes.len()));
    }

    let list_faults = |severity| -> Vec<_> {
        let to_json = |Fault { first, count, .. }: &Fault| json!({"party": first.party, "frame": first.finding.position, "clause": first.finding.clause, "count": count});
        judgement.iter_faults(severity).map(to_json).collect()
    };
    let port_counts = summary.frame_counts_by_port.iter().map(
        |((transport, port), frames)| json!({"transport": transport.name(), "port": port, "frames": frames}),
    );
    if let Some(Fault { first: SessionFinding { party, finding, .. }, .. }) =
        judgement.iter_faults(Severity::Fail).next()
    {
        report = report.with("party", party).with("frame", finding.position).with("clause", &finding.clause);
    }
    report
        .with("failures", list_faults(Severity::Fail))
        .with("warnings", list_faults(Severity::Warning))
        .with(
            "purposes",
            purposes.iter().map(|(name, met)| json!({"name": name, "exercised": met})).collect::<Vec<_>>(),
        )
        .with("omissions", list_omissions(summary))
        .with("frames", summary.end.frame)
        .with("sessions", counts.sessions)
        .with("messages", counts.messages)
        .with("ports", port_counts.collect::<Vec<_>>())
}

/// Returns each clause without an outcome of which some rule lacks a guarantee, with the names of those guarantees.
fn list_undecided_clauses(coverage: &[SystemCoverage], clauses: &[Clause]) -> BTreeMap<String, Vec<String>> {
    let mut missing = BTreeMap::<String, Guarantees>::new();
    for SystemCoverage { system, rules, .. } in coverage {
        for (name, guarantees) in system.list_clauses(|party, rule| rules.get_missing_guarantees(party, rule))
        {
            *missing.entry(name.into()).or_default() |= guarantees;
        }
    }
    let skipped = clauses.iter().filter(|clause| clause.outcome == Outcome::Skipped);
    skipped
        .filter_map(|clause| missing.remove_entry(&clause.name))
        .filter(|(_, guarantees)| !guarantees.is_empty())
        .map(|(name, guarantees)| (name, guarantees.iter_names().map(str::to_owned).collect()))
        .collect()
}

fn describe_undecided_clauses(undecided: &BTreeMap<String, Vec<String>>) -> Option<String> {
    let descriptions = [
        ("history", "all traffic from the start (--complete)"),
        ("upper", "the application's events"),
        ("defaults", "a known configuration"),
    ];
    let parts = descriptions.into_iter().filter_map(|(name, description)| {
        let count =
            undecided.values().filter(|missing| missing.iter().any(|missing| missing == name)).count();
        (count > 0).then(|| format!("{} without {description}", counted(count, "clause")))
    });
    (!undecided.is_empty()).then(|| format!("Undecided: {}.", parts.collect::<Vec<_>>().join(", ")))
}

pub fn get_verdict(judgement: &Judgement) -> Verdict {
    match judgement.verdict() {
        iopkit_capture::Verdict::Pass => Verdict::Pass,
        iopkit_capture::Verdict::Inconclusive(_) => Verdict::Inconclusive,
        iopkit_capture::Verdict::Fail => Verdict::Fail,
    }
}

/// Returns the summary line.
fn describe_verdict(spec: &Spec, ports: &[u16], judgement: &Judgement) -> String {
    let Judgement { counts, summary, .. } = judgement;
    let protocol =
        spec.protocol().get("name").as_text().or(spec.protocol().get("codec").as_text()).unwrap_or_default();
    let judged = format!(
        "{} of {protocol} in {}",
        counted(counts.messages, "message"),
        counted(counts.sessions, "session")
    );
    match judgement.verdict() {
        iopkit_capture::Verdict::Fail => {
            let SessionFinding { party, finding, .. } = &judgement.faults[0].first;
            let clause = finding.clause.as_ref().map(|clause| format!(", {clause}")).unwrap_or_default();
            format!("FAIL: {party} is at fault, frame {}{clause} ({judged})", finding.position)
        }
        iopkit_capture::Verdict::Inconclusive(InconclusiveCause::NoMessages) => {
            format!("INCONCLUSIVE: {}", describe_other_traffic(protocol, ports, summary))
        }
        iopkit_capture::Verdict::Inconclusive(cause) => {
            let cause = match cause {
                InconclusiveCause::DamagedFile => {
                    format!("the file breaks off after frame {}", summary.end.frame)
                }
                InconclusiveCause::UnreadTraffic => {
                    format!("some traffic was not read: {}", describe_omissions(summary))
                }
                InconclusiveCause::InconclusiveFindings => {
                    format!(
                        "it leaves {} open",
                        counted(judgement.iter_faults(Severity::Inconclusive).count(), "question")
                    )
                }
                other => other.to_string(),
            };
            format!("INCONCLUSIVE: no fault shown in {judged}, but {cause}")
        }
        iopkit_capture::Verdict::Pass => match judgement.iter_faults(Severity::Warning).count() {
            0 => format!("PASS: {judged}"),
            count => format!("PASS: {judged}, with {}", counted(count, "warning")),
        },
    }
}

fn build_entry(fault: &Fault, spec: &Spec) -> Entry {
    let SessionFinding { party, finding, session, .. } = &fault.first;
    let mut entry = findings::build_entry(finding, party, spec.sources());
    entry.name = format!("frame {}", finding.position);
    entry.chart = build_chart(&fault.first);
    let messages = fault.first.history.iter().map(|history| -> &Message { &history.event.message });
    redact_entry(&mut entry, &fault.first.system, messages);
    redact_excerpts(&mut entry, &fault.first.system);
    entry.details.extend(
        session
            .iter()
            .map(|session| format!("The session is from {} to {}.", session.client, session.server)),
    );
    if fault.count > 1 {
        let frames: Vec<_> = fault.other_frames.iter().map(u64::to_string).collect();
        entry.details.push(format!(
            "It happens {} in all; next at frame {}.",
            counted(fault.count, "time"),
            frames.join(", ")
        ));
    }
    entry
}

fn build_chart(finding: &SessionFinding) -> Vec<ChartEvent> {
    let [client, server] = finding.side_names.each_ref().map(ToString::to_string);
    // Two consecutive proxies have one party name, and need two lanes.
    let server = if client == server { format!("next {server}") } else { server };
    let lanes = [client, server];
    let build_arrow = |HistoryEntry { sender, event, .. }: &HistoryEntry| {
        let mut arrow = ChartEvent {
            from: Some(lanes[*sender as usize].clone()),
            to: Some(lanes[sender.other() as usize].clone()),
            offending: event.position == finding.finding.position,
            ..findings::build_chart_event(event, &finding.system)
        };
        arrow.fields.retain(|(name, value)| name != CONNECTION_FIELD && *value != Value::None.to_string());
        arrow
    };
    finding.history.iter().map(build_arrow).collect()
}

fn describe_other_traffic(protocol: &str, selected_ports: &[u16], summary: &CaptureSummary) -> String {
    let selected: Vec<_> = selected_ports.iter().map(u16::to_string).collect();
    let filter =
        if selected.is_empty() { String::new() } else { format!(" on port {}", selected.join(" or ")) };
    let mut ports: Vec<_> = summary.frame_counts_by_port.iter().collect();
    ports.sort_by_key(|(_, frames)| std::cmp::Reverse(**frames));
    let name = |((transport, port), frames): &(&(iopkit_wire::Transport, u16), &u64)| {
        format!("{}/{port} ({})", transport.name(), counted(**frames as usize, "frame"))
    };
    let mut named: Vec<_> = ports.iter().take(MAX_PORTS_NAMED).map(name).collect();
    named.extend(
        (ports.len() > MAX_PORTS_NAMED).then(|| counted(ports.len() - MAX_PORTS_NAMED, "other port")),
    );
    let traffic = if named.is_empty() { "no TCP or UDP data".to_owned() } else { named.join(", ") };
    format!(
        "no message of {protocol}{filter} to judge in {}; the capture holds {traffic}",
        counted(summary.end.frame as usize, "frame")
    )
}

fn build_notes(summary: &CaptureSummary, sessions_without_start: usize) -> Vec<String> {
    let omission = |(omission, &OmissionCount { first_frame, count }): (&Omission, &OmissionCount)| {
        format!("Not judged: {} (first at frame {first_frame}).", describe_omission(omission, count))
    };
    let damage = summary
        .damage
        .iter()
        .map(|why| format!("The file breaks off after frame {}: {why}.", summary.end.frame));
    let missing_starts = (sessions_without_start > 0).then(|| {
        format!(
            "The capture lacks the start of {}, so rules that need it were not applied.",
            counted(sessions_without_start, "connection")
        )
    });
    damage.chain(summary.omissions.iter().map(omission)).chain(missing_starts).collect()
}
