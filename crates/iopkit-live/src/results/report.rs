//! Converts results to a report: one entry per fault, one per other reason, and one per run.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use iopkit_report::{Clause, Entry, Matrix, Outcome, Report, Verdict, counted, grouped};
use serde::Serialize;

use super::saved::{Fault, Results, RunResult};
use super::waiver::Waiver;
use crate::recipe::SIMULATED_NAME;

const MAX_LISTED_RUNS: usize = 5;

/// The report of a campaign, with its typed results.
#[derive(Debug)]
pub struct LiveReport {
    pub report: Report,
    /// The distinct verdicts of the runs.
    pub verdicts: Vec<Verdict>,
    pub failures: Vec<Failure>,
}

/// A reproducible fault that is not waived.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Failure {
    pub party: String,
    pub implementation: String,
    /// The stable id by which a waiver names the fault.
    pub id: String,
    pub clause: Option<String>,
    pub message: String,
    /// The number of stimuli and other free choices in the replay.
    #[serde(rename = "stimuli")]
    pub choice_count: usize,
    /// The arguments of the command that reproduces the fault.
    pub replay: Vec<String>,
}

impl RunResult {
    fn assignment_name(&self) -> String {
        self.assignment.iter().map(|(_, name)| name.as_str()).collect::<Vec<_>>().join("+")
    }

    /// The matrix row (the first party's implementation) and column (the last party's, with any real
    /// intermediaries).
    fn cell(&self) -> Option<(String, String)> {
        let [(_, row), between @ .., (_, column)] = &self.assignment[..] else { return None };
        let real = between.iter().filter(|(_, name)| name != SIMULATED_NAME);
        Some((row.clone(), real.fold(column.clone(), |column, (_, name)| format!("{column} via {name}"))))
    }
}

impl Results {
    pub fn into_report(mut self, command: &str) -> LiveReport {
        self.faults.sort_by(|one, other| one.id.cmp(&other.id));
        let fault_entries: Vec<Entry> =
            self.faults.iter_mut().map(|fault| std::mem::take(&mut fault.entry)).collect();
        let faults = &self.faults;
        let fault_indices: HashMap<_, _> =
            faults.iter().enumerate().map(|(index, fault)| (&fault.id, index)).collect();
        let list_fault_indices = |run: &RunResult| -> BTreeSet<usize> {
            run.faults.iter().filter_map(|id| fault_indices.get(id).copied()).collect()
        };
        let mut run_counts = vec![0; faults.len()];
        self.runs.iter().flat_map(list_fault_indices).for_each(|index| run_counts[index] += 1);
        let mut entries: Vec<Entry> = faults
            .iter()
            .zip(fault_entries)
            .zip(run_counts)
            .map(|((fault, entry), run_count)| self.build_fault_entry(fault, entry, run_count))
            .collect();
        let mut reasons = BTreeMap::new();
        let mut run_entries = Vec::with_capacity(self.runs.len());
        for run in &self.runs {
            let worst = list_fault_indices(run).into_iter().max_by_key(|&index| entries[index].outcome);
            let has_failure = run.faults.iter().any(|fault| !fault.is_warning);
            let same_as = worst.filter(|_| has_failure || run.outcome == Outcome::Pass).or_else(|| {
                (run.outcome != Outcome::Pass).then(|| list_under_reason(run, &mut reasons, &mut entries))
            });
            let source_entry = same_as.map(|index| &entries[index]);
            run_entries.push(Entry {
                name: run.test.clone(),
                outcome: source_entry.map_or(Outcome::Pass, |source_entry| source_entry.outcome),
                message: source_entry.map(|source_entry| source_entry.message.clone()).unwrap_or_default(),
                party: source_entry.and_then(|source_entry| source_entry.party.clone()),
                clause: source_entry.and_then(|source_entry| source_entry.clause.clone()),
                cell: run.cell().map(|(row, column)| (Some(row), Some(column))),
                seconds: Some(run.seconds),
                same_as,
                ..Entry::default()
            });
        }
        for (index, count) in reasons.into_values() {
            entries[index].name = counted(count, "run");
            entries[index]
                .details
                .extend((count > MAX_LISTED_RUNS).then(|| format!("and {} more", count - MAX_LISTED_RUNS)));
        }

        let failing = faults.iter().zip(&entries).filter(|(_, entry)| entry.outcome == Outcome::Fail);
        let failures: Vec<_> = failing
            .map(|(Fault { id, choice_count, .. }, entry)| Failure {
                party: id.party.clone(),
                implementation: id.implementation.clone(),
                id: id.compute_stable_id(),
                clause: entry.clause.clone(),
                message: entry.message.clone(),
                choice_count: *choice_count,
                replay: entry.replay.clone(),
            })
            .collect();
        let mut verdicts: Vec<Verdict> =
            run_entries.iter().filter_map(|entry| to_verdict(entry.outcome)).collect();
        let mut notes = self.notes.clone();
        let mut summary = format_summary(&run_entries, failures.len());
        if let Some(explanation) = self.explain_incompleteness(verdicts.is_empty()) {
            summary += if self.is_interrupted { "; interrupted" } else { "; incomplete" };
            verdicts.push(Verdict::Inconclusive);
            notes.push(explanation);
        }
        for explanation in self.explain_unverified(&run_entries) {
            verdicts.push(Verdict::Inconclusive);
            entries.push(Entry {
                name: "waivers".into(),
                outcome: Outcome::Inconclusive,
                message: explanation,
                ..Entry::default()
            });
        }
        for waiver in &self.waivers {
            self.describe_waiver(waiver, &mut entries, &mut notes);
        }
        verdicts.sort_unstable();
        verdicts.dedup();
        let verdict = verdicts.last().copied().unwrap_or_default();
        let mut report = Report::new(command, verdict, summary);
        report.notes = notes;
        report.matrix = self.build_matrix();
        report.clauses = self.clause_outcomes(&entries);
        run_entries.splice(..0, entries);
        report.results = run_entries;
        LiveReport {
            report: report.with("verdicts", &verdicts).with("failures", &failures),
            verdicts,
            failures,
        }
    }

    /// Names each implementation that no run verified, because waived faults cut its runs short.
    fn explain_unverified(&self, run_entries: &[Entry]) -> Vec<String> {
        let (mut cut_short, mut verified) = (BTreeSet::new(), HashSet::new());
        for (run, entry) in self.runs.iter().zip(run_entries) {
            let bindings = run.assignment.iter().filter(|(_, name)| name != SIMULATED_NAME);
            match entry.outcome {
                Outcome::Waived if run.is_cut_short => cut_short.extend(bindings),
                Outcome::Skipped => {}
                // A crash that is detected only after the run has ended looks like silence and a legal close.
                _ => verified.extend(bindings.filter(|(party, _)| !run.silent_parties.contains(party))),
            }
        }
        let unverified = cut_short.into_iter().filter(|binding| !verified.contains(binding));
        unverified
            .map(|(party, name)| {
                format!("{name} ({party}) was not verified: a waived fault cut short each run in which it could give an output")
            })
            .collect()
    }

    /// Adds a note that lists the faults of a waiver by clause, or a warning if a whole suite showed none.
    fn describe_waiver(&self, waiver: &Waiver, entries: &mut Vec<Entry>, notes: &mut Vec<String>) {
        let covered = self.faults.iter().filter(|fault| waiver.covers(&fault.id));
        let ids: Vec<_> = covered.map(|fault| fault.id.compute_stable_id()).collect();
        if !ids.is_empty() && waiver.fault.is_none() {
            notes.push(format!("{waiver} covers {}: {}", counted(ids.len(), "fault"), ids.join(", ")));
        } else if ids.is_empty() && self.is_whole_suite && self.explain_incompleteness(false).is_none() {
            let message = format!("{waiver} matched no fault in the whole suite");
            entries.push(Entry {
                name: "waivers".into(),
                outcome: Outcome::Warning,
                message,
                ..Entry::default()
            });
        }
    }

    fn build_fault_entry(&self, fault: &Fault, mut entry: Entry, run_count: usize) -> Entry {
        entry.details.insert(0, format!("seen in {}", counted(run_count, "run")));
        entry.details.insert(1, format!("fault id {}", fault.id.compute_stable_id()));
        if let Some(waiver) = self.waivers.iter().find(|waiver| waiver.covers(&fault.id)) {
            entry.outcome = Outcome::Waived;
            let waiver_message =
                format!("{}: {}", waiver.clause.as_ref().unwrap_or(&fault.id.clause), waiver.reason);
            entry.details.push(std::mem::replace(&mut entry.message, waiver_message));
        } else if !fault.is_reproducible && !fault.id.is_warning {
            entry.outcome = Outcome::Inconclusive;
            entry
                .details
                .push("it did not show again on new processes, so it is not counted as a failure".into());
        }
        entry
    }

    /// Explains why the completed runs are insufficient for a pass, if they are.
    fn explain_incompleteness(&self, has_no_verdict: bool) -> Option<String> {
        let (completed_count, planned_count) = (self.runs.len(), self.planned_count);
        if self.is_interrupted {
            Some(format!("interrupted after {}", counted(completed_count, "run")))
        } else if completed_count < planned_count {
            Some(format!(
                "these results hold only {completed_count} of the {planned_count} runs: is a shard missing?"
            ))
        } else {
            has_no_verdict.then(|| "no test could be run, so nothing was checked".into())
        }
    }

    fn build_matrix(&self) -> Option<Matrix> {
        let parties = self.runs.iter().map(|run| &run.assignment).find(|assignment| assignment.len() > 1)?;
        let mut assignments = HashSet::new();
        let cells =
            self.runs.iter().filter(|run| assignments.insert(&run.assignment)).filter_map(RunResult::cell);
        let (mut rows, mut columns): (Vec<_>, Vec<_>) = cells.unzip();
        for names in [&mut rows, &mut columns] {
            names.sort_by_cached_key(|name| {
                (name.contains(" via "), name.contains(SIMULATED_NAME), name.clone())
            });
            names.dedup();
        }
        let [row_party, column_party] = [0, parties.len() - 1].map(|party| parties[party].0.clone());
        Some(Matrix { row_party, column_party, rows, columns })
    }

    fn clause_outcomes(&self, entries: &[Entry]) -> Vec<Clause> {
        let mut worst = HashMap::<_, Outcome>::new();
        for (clause, outcome) in
            entries.iter().filter_map(|entry| Some((entry.clause.as_ref()?, entry.outcome)))
        {
            worst.entry(clause).and_modify(|known| *known = outcome.max(*known)).or_insert(outcome);
        }
        let clauses = self.clauses.iter().map(|(name, &is_exercised)| {
            let default_outcome = if is_exercised { Outcome::Pass } else { Outcome::Skipped };
            Clause { name: name.clone(), outcome: worst.get(name).copied().unwrap_or(default_outcome) }
        });
        clauses.collect()
    }
}

/// Returns the index of the entry for `run.reason`. `reasons` maps each reason to that index and its run
/// count.
fn list_under_reason<'a>(
    run: &'a RunResult,
    reasons: &mut BTreeMap<&'a str, (usize, usize)>,
    entries: &mut Vec<Entry>,
) -> usize {
    let (index, count) = reasons.entry(&run.reason).or_insert_with(|| {
        entries.push(Entry { outcome: run.outcome, message: run.reason.clone(), ..Entry::default() });
        (entries.len() - 1, 0)
    });
    *count += 1;
    if *count <= MAX_LISTED_RUNS {
        let separator = if run.detail.is_empty() { "" } else { ": " };
        entries[*index].details.push(format!(
            "{}/{}{separator}{}",
            run.assignment_name(),
            run.test,
            run.detail
        ));
    }
    *index
}

fn to_verdict(outcome: Outcome) -> Option<Verdict> {
    match outcome {
        Outcome::Skipped => None,
        Outcome::Pass | Outcome::Waived | Outcome::Warning => Some(Verdict::Pass),
        Outcome::Inconclusive => Some(Verdict::Inconclusive),
        Outcome::Fail => Some(Verdict::Fail),
    }
}

fn format_summary(runs: &[Entry], faults: usize) -> String {
    let kinds = [
        (Outcome::Pass, "passed"),
        (Outcome::Warning, "passed with a warning"),
        (Outcome::Waived, "waived"),
        (Outcome::Skipped, "skipped"),
        (Outcome::Inconclusive, "inconclusive"),
        (Outcome::Fail, "failed"),
    ];
    let counts = kinds.iter().filter_map(|(outcome, word)| {
        let count = runs.iter().filter(|run| run.outcome == *outcome).count();
        (count > 0 || *outcome == Outcome::Pass).then(|| format!("{} {word}", grouped(count)))
    });
    let cause = if faults > 0 { format!(" on {}", counted(faults, "fault")) } else { String::new() };
    format!("{}: {}{cause}", counted(runs.len(), "run"), counts.collect::<Vec<_>>().join(", "))
}
