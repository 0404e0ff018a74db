//! The saved formats: results and replays.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, Write};
use std::path::PathBuf;

use iopkit_interop::monitor::Coverage;
use iopkit_interop::suite::Test;
use iopkit_ir::System;
use iopkit_report::json::SavedFormat;
use iopkit_report::{Entry, Outcome};
use serde::{Deserialize, Serialize};

use super::waiver::{FaultId, Waiver};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Fault {
    pub id: FaultId,
    /// The fault was reproduced on new processes.
    #[serde(rename = "repeats")]
    pub is_reproducible: bool,
    /// The number of stimuli and other free choices in the run that `entry` reports.
    #[serde(rename = "stimuli")]
    pub choice_count: usize,
    pub entry: Entry,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RunResult {
    pub test: String,
    /// Each party's name and its implementation's.
    #[serde(rename = "cast")]
    pub assignment: Vec<(String, String)>,
    /// Pass, inconclusive or skipped: the outcome without regard to `faults`.
    pub outcome: Outcome,
    /// Why it did not pass. Runs with one reason are reported together.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<FaultId>,
    /// The run ended before its plan did, so it verifies nothing if it has a fault.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut_short: bool,
    /// The real parties that gave no output, apart from opening and closing connections.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub silent_parties: Vec<String>,
    pub seconds: f64,
}

/// The results of one campaign, or of several shards of one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Results {
    /// The number of runs planned across all shards.
    #[serde(rename = "planned")]
    pub(crate) planned_count: usize,
    pub(crate) is_interrupted: bool,
    /// The planned runs are those of the whole suite.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_whole_suite: bool,
    pub(crate) runs: Vec<RunResult>,
    pub(crate) faults: Vec<Fault>,
    pub(crate) waivers: Vec<Waiver>,
    /// Each clause of the real parties, and whether some run exercised it.
    pub(crate) clauses: BTreeMap<String, bool>,
    pub notes: Vec<String>,
    /// By system, the rules that real parties exercised.
    #[serde(skip)]
    pub coverage: BTreeMap<String, Coverage>,
}

/// A shrunk test that reproduces one fault.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Replay {
    pub system: String,
    /// The saved suite that holds the specification, if it is not the project's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suite: Option<PathBuf>,
    /// Each party's name and its implementation's.
    #[serde(rename = "cast")]
    pub assignment: Vec<(String, String)>,
    pub fault: FaultId,
    pub test: Test,
}

impl Replay {
    const FORMAT: SavedFormat = SavedFormat { format: "iopkit-replay", version: 1 };

    pub fn from_json(text: &str) -> serde_json::Result<Self> {
        Self::FORMAT.read(text)
    }

    pub(crate) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        Self::FORMAT.write(self, out)
    }
}

impl Results {
    /// The file's name in an [`Archive`](crate::Archive).
    pub const FILE: &str = "results.json";
    const FORMAT: SavedFormat = SavedFormat { format: "iopkit-results", version: 1 };

    pub fn from_json(text: &str) -> serde_json::Result<Self> {
        let results: Self = Self::FORMAT.read(text)?;
        // Such a run would otherwise be reported as a pass.
        let listed: HashSet<_> = results.faults.iter().map(|fault| &fault.id).collect();
        if let Some(run) = results.runs.iter().find(|run| !run.faults.iter().all(|id| listed.contains(id))) {
            return Err(serde::de::Error::custom(format!(
                "`faults` lacks a fault of the run `{}`",
                run.test
            )));
        }
        Ok(results)
    }

    pub(crate) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        Self::FORMAT.write(self, out)
    }

    /// Merges shards. Fails with the index of the first shard that duplicates a run of an earlier shard.
    pub fn merge(shards: Vec<Self>) -> Result<Self, usize> {
        let mut owners = HashMap::new();
        for (index, shard) in shards.iter().enumerate() {
            if shard
                .runs
                .iter()
                .any(|run| *owners.entry((&run.test, &run.assignment)).or_insert(index) != index)
            {
                return Err(index);
            }
        }
        let mut all = Self::default();
        for shard in shards {
            all.planned_count = all.planned_count.max(shard.planned_count);
            all.is_interrupted |= shard.is_interrupted;
            all.is_whole_suite |= shard.is_whole_suite;
            all.runs.extend(shard.runs);
            all.faults.extend(shard.faults);
            shard
                .clauses
                .into_iter()
                .for_each(|(clause, seen)| *all.clauses.entry(clause).or_default() |= seen);
            extend_unique(&mut all.waivers, shard.waivers);
            extend_unique(&mut all.notes, shard.notes);
        }
        // Keep one record per fault, preferring a reproducible one and then the shortest.
        all.faults.sort_by_cached_key(|fault| (fault.id.clone(), !fault.is_reproducible, fault.choice_count));
        all.faults.dedup_by(|later, earlier| later.id == earlier.id);
        Ok(all)
    }

    pub(crate) fn add_coverage(&mut self, system: &System, coverage: Coverage) {
        for (clause, is_exercised) in system.list_clauses(|party, rule| coverage.is_decided(party, rule)) {
            *self.clauses.entry(clause.into()).or_default() |= is_exercised;
        }
        self.coverage.entry(system.name().into()).or_default().merge(&coverage);
    }
}

fn extend_unique<T: PartialEq>(known: &mut Vec<T>, others: Vec<T>) {
    for item in others {
        if !known.contains(&item) {
            known.push(item);
        }
    }
}
