//! What a command found, apart from how it is shown.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The overall answer, which is also the exit status. Bad input is an error and has no report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    #[default]
    Pass,
    Inconclusive,
    Fail,
}

impl Verdict {
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Pass => 0,
            Self::Fail => 1,
            Self::Inconclusive => 3,
        }
    }

    pub fn outcome(self) -> Outcome {
        match self {
            Self::Pass => Outcome::Pass,
            Self::Fail => Outcome::Fail,
            Self::Inconclusive => Outcome::Inconclusive,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// The subcommand that made it.
    pub command: String,
    pub verdict: Verdict,
    /// The closing line, such as "12 tests: 11 passed, 1 failed".
    pub summary: String,
    /// Lines that qualify the answer, such as what was not covered.
    pub notes: Vec<String>,
    pub results: Vec<Entry>,
    pub matrix: Option<Matrix>,
    pub clauses: Vec<Clause>,
    /// What clauses say, by their names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub clause_texts: BTreeMap<String, String>,
    /// The skipped clauses that the observation could not decide, each with the guarantees that it lacks.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub undecided_clauses: BTreeMap<String, Vec<String>>,
    pub graphs: Vec<Graph>,
    /// A file's text that takes the report's place on standard output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub document: Option<String>,
    /// The command's own top-level JSON fields.
    #[serde(flatten)]
    pub fields: serde_json::Map<String, serde_json::Value>,
}

impl Report {
    pub fn new(command: &str, verdict: Verdict, summary: impl Into<String>) -> Self {
        Self { command: command.to_owned(), verdict, summary: summary.into(), ..Self::default() }
    }

    /// Sets a top-level JSON field.
    pub fn with(mut self, field: &str, value: impl Serialize) -> Self {
        self.fields.insert(field.to_owned(), serde_json::json!(value));
        self
    }

    /// The summary, for a place where the verdict stands beside it already.
    pub(crate) fn headline(&self) -> &str {
        let rest = self.summary.strip_prefix(self.verdict.outcome().word());
        rest.and_then(|rest| rest.strip_prefix(": ")).unwrap_or(&self.summary)
    }

    /// The results that are shown in their own right.
    pub(crate) fn listed(&self) -> impl Iterator<Item = &Entry> {
        self.results.iter().filter(|entry| entry.same_as.is_none())
    }

    /// For each result, whether it counts as a run or a finding of its own.
    pub(crate) fn counts(&self) -> Vec<bool> {
        let mut counts = vec![true; self.results.len()];
        for index in self.results.iter().filter_map(|entry| entry.same_as) {
            if let Some(shown) = self.results.get(index) {
                counts[index] = shown.cell.is_some();
            }
        }
        counts
    }

    /// The listed results that did not pass: the worst first, and otherwise in their order.
    pub(crate) fn problems(&self) -> Vec<&Entry> {
        let mut problems: Vec<&Entry> =
            self.listed().filter(|entry| entry.outcome != Outcome::Pass).collect();
        problems.sort_by_key(|entry| std::cmp::Reverse(entry.outcome));
        problems
    }

    /// Such as "clauses: 40 passed, 1 failed, 7 not exercised".
    pub(crate) fn clause_counts(&self) -> Option<String> {
        let kinds = [
            (Outcome::Pass, "passed"),
            (Outcome::Fail, "failed"),
            (Outcome::Inconclusive, "inconclusive"),
            (Outcome::Warning, "with warnings"),
            (Outcome::Waived, "waived"),
            (Outcome::Skipped, "not exercised"),
        ];
        let counts = kinds.iter().filter_map(|(outcome, word)| {
            let clauses =
                self.clauses.iter().filter(|clause| !self.undecided_clauses.contains_key(&clause.name));
            let count = clauses.filter(|clause| clause.outcome == *outcome).count();
            (count > 0).then(|| format!("{count} {word}"))
        });
        let undecided_count = self.undecided_clauses.len();
        let counts = counts.chain((undecided_count > 0).then(|| format!("{undecided_count} undecided")));
        (!self.clauses.is_empty()).then(|| format!("clauses: {}", counts.collect::<Vec<_>>().join(", ")))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    #[default]
    Pass,
    Skipped,
    Waived,
    Warning,
    Inconclusive,
    Fail,
}

impl Outcome {
    pub fn word(self) -> &'static str {
        match self {
            Self::Pass => "PASS",
            Self::Skipped => "SKIPPED",
            Self::Waived => "WAIVED",
            Self::Warning => "WARNING",
            Self::Inconclusive => "INCONCLUSIVE",
            Self::Fail => "FAIL",
        }
    }
}

/// One test's result, one fault or one audit finding.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub outcome: Outcome,
    /// One sentence on what happened.
    pub message: String,
    /// The audit rule or the kind of fault.
    pub rule: Option<String>,
    pub party: Option<String>,
    pub clause: Option<String>,
    /// What the specification allowed where the run went wrong.
    pub allowed: Vec<String>,
    /// The run that shows it. For an audit finding, the shared stimuli.
    pub chart: Vec<ChartEvent>,
    /// The specification's line, or the place in each test.
    pub locations: Vec<Location>,
    pub details: Vec<String>,
    /// The command line that shows it again, one argument an item.
    pub replay: Vec<String>,
    /// The row and column of the [`Matrix`] that it belongs to. A missing one stands for all.
    pub cell: Option<(Option<String>, Option<String>)>,
    pub seconds: Option<f64>,
    /// The index of the result that shows this one's fault or reason in full. An entry with one counts
    /// in the matrix and is a JUnit case, but lists leave it out. If the result that it names has no
    /// cell, that is only a heading for its runs, and is not counted.
    pub same_as: Option<usize>,
}

impl Entry {
    /// The names of its row and column, such as "paho + mosquitto".
    pub(crate) fn pairing(&self) -> Option<String> {
        let (row, column) = self.cell.as_ref()?;
        let names: Vec<&str> = row.iter().chain(column).map(String::as_str).collect();
        (!names.is_empty()).then(|| names.join(" + "))
    }

    /// The replay command as a POSIX shell reads it.
    pub(crate) fn replay_line(&self) -> Option<String> {
        let plain = |c: char| c.is_ascii_alphanumeric() || "-_./=:,+@".contains(c);
        let words = self.replay.iter().map(|word| match shlex::try_quote(word) {
            Ok(quoted) if word.is_empty() || !word.chars().all(plain) => quoted,
            _ => word.into(),
        });
        (!self.replay.is_empty()).then(|| words.collect::<Vec<_>>().join(" "))
    }
}

/// One arrow of a sequence chart. A missing end is the tester; with both ends alike it is a note.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ChartEvent {
    pub from: Option<String>,
    pub to: Option<String>,
    pub message: String,
    pub fields: Vec<(String, String)>,
    pub seconds: Option<f64>,
    /// The frame or line, counted from 1.
    pub position: Option<u64>,
    pub offending: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    /// Counted from 1, or 0 for the whole file. This line of the excerpt is marked.
    pub line: u32,
    /// What is there, such as a test's name.
    pub label: String,
    /// Source lines to show, with their numbers.
    pub excerpt: Vec<(u32, String)>,
}

impl Location {
    pub(crate) fn place(&self) -> String {
        if self.line == 0 { self.file.clone() } else { format!("{}:{}", self.file, self.line) }
    }
}

/// The implementations of two parties. Each cell's verdict follows from the entries in it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Matrix {
    pub row_party: String,
    pub column_party: String,
    pub rows: Vec<String>,
    pub columns: Vec<String>,
}

impl Matrix {
    /// Tallies the entries of each cell, row by row. Skipped entries count for nothing.
    pub(crate) fn cells(&self, results: &[Entry]) -> Vec<Vec<Cell>> {
        let mut cells = vec![vec![Cell::default(); self.columns.len()]; self.rows.len()];
        let fits =
            |wanted: &Option<String>, name: &String| wanted.as_ref().is_none_or(|wanted| wanted == name);
        for entry in results.iter().filter(|entry| entry.outcome != Outcome::Skipped) {
            let Some((row, column)) = &entry.cell else { continue };
            for (_, line) in self.rows.iter().zip(&mut cells).filter(|(name, _)| fits(row, name)) {
                for (_, cell) in self.columns.iter().zip(line).filter(|(name, _)| fits(column, name)) {
                    cell.add(entry.outcome);
                }
            }
        }
        cells
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct Cell {
    /// The worst outcome, if anything ran.
    pub outcome: Option<Outcome>,
    /// How many entries have that outcome.
    pub count: usize,
    pub total: usize,
}

impl Cell {
    fn add(&mut self, outcome: Outcome) {
        if Some(outcome) > self.outcome {
            (self.outcome, self.count) = (Some(outcome), 0);
        }
        self.count += usize::from(Some(outcome) == self.outcome);
        self.total += 1;
    }

    pub fn text(&self) -> String {
        match self.outcome {
            Some(outcome) => format!("{} {}/{}", outcome.word(), self.count, self.total),
            None => "not run".to_owned(),
        }
    }
}

/// How a clause of the standard fared. `Skipped` means that it was not exercised.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Clause {
    pub name: String,
    pub outcome: Outcome,
}

/// A state graph to draw. The first state is the initial one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Graph {
    pub name: String,
    pub states: Vec<String>,
    pub edges: Vec<GraphEdge>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GraphEdge {
    pub source: usize,
    pub target: usize,
    pub label: String,
    /// Whether a run took it, if coverage was measured.
    pub covered: Option<bool>,
}
