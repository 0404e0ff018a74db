//! Judges a trace file.

use std::cmp::Reverse;
use std::ops::Deref;
use std::path::PathBuf;

use iopkit_interop::suite::Action;
use iopkit_interop::{TraceEvent, TraceVerdict, read_trace};
use iopkit_report::{Clause, Entry, Graph, Location, Report, Verdict, counted};

use crate::files::input::{InputError, read_text};
use crate::inputs::{LoadedSystem, SystemError, SystemOptions};
use crate::reporting::find_worst_verdict;
use crate::reporting::findings::{build_entry, build_graphs, list_clauses};
use crate::reporting::runs::{build_chart, create_observed_step};
use crate::reporting::secrets::{redact_entry, redact_excerpts};
use crate::runtime::Observer;

/// The maximum number of events before a finding in its chart.
const MAX_CONTEXT_EVENTS: usize = 50;
/// A report lists this many findings, and only counts the others.
const MAX_REPORTED_FINDINGS: usize = 1_000;

/// Which events a trace holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Observed {
    /// Every event
    #[default]
    All,
    /// Only those on links: upper events may have happened unseen
    Lower,
}

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TraceOptions {
    pub system: SystemOptions,
    /// A file with one event on each line: an upper event, a lower send, or `delta PARTY`.
    pub path: PathBuf,
    pub observed: Observed,
    pub observer: Observer,
}

impl TraceOptions {
    pub fn new(system: SystemOptions, path: impl Into<PathBuf>) -> Self {
        Self { system, path: path.into(), ..Self::default() }
    }
}

#[derive(Debug)]
pub struct TraceResult {
    pub verdict: Verdict,
    /// In order of line.
    pub findings: Vec<TraceFinding>,
    pub clauses: Vec<Clause>,
    /// The events that were judged.
    pub events: Vec<TraceEvent>,
    /// The number of upper events that [`Observed::Lower`] ignored.
    pub ignored_count: usize,
    path: PathBuf,
    graphs: Vec<Graph>,
    system: LoadedSystem,
}

#[derive(Debug)]
pub struct TraceFinding {
    /// The line of the trace file, counted from 1.
    pub line: usize,
    /// The outcome, party, clause and message. Only a report adds the chart.
    pub entry: Entry,
    event_index: usize,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TraceError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    System(#[from] SystemError),
    #[error("{path}:{cause}")]
    InvalidEvent { path: PathBuf, cause: iopkit_interop::TraceError },
}

/// Judges a recorded trace against a specification, as `iopkit judge --trace` does.
pub fn judge_trace(options: &TraceOptions) -> Result<TraceResult, TraceError> {
    let (system, path) = (options.system.load(&options.observer)?, &options.path);
    let to_error = |cause| TraceError::InvalidEvent { path: path.clone(), cause };
    let mut events = read_trace(&read_text(path)?, &system.wiring).map_err(to_error)?;
    let (total_count, is_lower_only) = (events.len(), options.observed == Observed::Lower);
    events.retain(|event| !is_lower_only || matches!(event.action, Action::Send | Action::Quiescence));
    let compiled = system.compile_system();
    let TraceVerdict { findings, coverage } =
        iopkit_interop::judge_trace(&compiled, &events, is_lower_only).map_err(to_error)?;
    let entries: Vec<Entry> = findings
        .iter()
        .map(|finding| build_entry(finding, compiled.party_name(finding.party), system.sources()))
        .collect();
    let (clauses, graphs) = match system.declared {
        Some(_) => (list_clauses(&compiled, &coverage, &entries), build_graphs(&compiled, Some(&coverage))),
        None => Default::default(),
    };
    let findings: Vec<_> = std::iter::zip(findings, entries)
        .filter_map(|(finding, entry)| {
            let event_index = finding.position as usize;
            Some(TraceFinding { line: events.get(event_index)?.line, entry, event_index })
        })
        .collect();
    let verdict = match events.is_empty() {
        true => Verdict::Inconclusive,
        false => find_worst_verdict(findings.iter().map(|finding| &finding.entry)),
    };
    let ignored_count = total_count - events.len();
    Ok(TraceResult { verdict, findings, clauses, events, ignored_count, path: path.clone(), graphs, system })
}

impl From<TraceResult> for Report {
    fn from(result: TraceResult) -> Self {
        let TraceResult { verdict, mut findings, clauses, events, ignored_count, path, graphs, system } =
            result;
        let summary = format!("PASS: {} explained", counted(events.len(), "event"));
        let mut report = Self { clauses, graphs, ..Self::new("judge", verdict, summary) };
        if ignored_count > 0 {
            report.notes.push(format!(
                "--observe lower ignores the trace's {}",
                counted(ignored_count, "upper event")
            ));
        }
        if events.is_empty() {
            report.summary = "INCONCLUSIVE: the trace holds no event, so nothing was checked".to_owned();
        }
        let decisive = findings
            .iter()
            .find(|finding| verdict != Verdict::Pass && finding.entry.outcome == verdict.outcome());
        if let Some(TraceFinding { line, entry, .. }) = decisive {
            let party = entry.party.as_deref().unwrap_or_default();
            report.summary = format!("{}: {party} at line {line}", entry.outcome.word());
            report = report.with("party", party).with("line", line).with("clause", &entry.clause);
        }
        if findings.len() > MAX_REPORTED_FINDINGS {
            let total = counted(findings.len(), "finding");
            report.notes.push(format!("only the worst {MAX_REPORTED_FINDINGS} of {total} are shown"));
            findings.sort_by_key(|finding| Reverse(finding.entry.outcome));
        }
        let wiring = &system.wiring;
        for TraceFinding { line, mut entry, event_index } in findings.into_iter().take(MAX_REPORTED_FINDINGS)
        {
            let context = &events[event_index.saturating_sub(MAX_CONTEXT_EVENTS)..=event_index];
            let steps: Vec<_> = context
                .iter()
                .map(|event| {
                    create_observed_step(&wiring.parties[event.party].name, event.action, &event.label)
                })
                .collect();
            (entry.name, entry.chart) = (format!("line {line}"), build_chart(wiring, &steps, true));
            entry
                .chart
                .iter_mut()
                .zip(context)
                .for_each(|(arrow, event)| arrow.position = Some(event.line as u64));
            if let Some((_, declared)) = &system.declared {
                let messages = events[..=event_index].iter().filter_map(|event| event.label.message());
                redact_entry(&mut entry, declared, messages.map(Deref::deref));
                redact_excerpts(&mut entry, declared);
            }
            entry.locations.push(Location {
                file: path.display().to_string(),
                line: line as u32,
                ..Location::default()
            });
            report.results.push(entry);
        }
        report
    }
}
