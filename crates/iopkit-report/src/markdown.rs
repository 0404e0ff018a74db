//! A report as a Markdown summary, for a CI job's page or a pull request.

use std::io::{self, Write};

use crate::escape::{markdown, normalize_lines, shortened};
use crate::terminal::plain_body;
use crate::{Entry, Matrix, Outcome, Report, SIGNATURE, counted};

/// CI systems cap the size of a summary, so only the worst results are in it.
const LISTED: usize = 100;
const DETAILED: usize = 20;
const CELL_WIDTH: usize = 300;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "<!-- {SIGNATURE} -->")?;
    writeln!(out, "## iopkit {}: {}\n", markdown(&report.command), report.verdict.outcome().word())?;
    writeln!(out, "{}", markdown(report.headline().trim_end()))?;
    let notes: Vec<String> =
        report.notes.iter().take(LISTED).cloned().chain(report.clause_counts()).collect();
    if !notes.is_empty() {
        writeln!(out)?;
    }
    for note in &notes {
        writeln!(out, "{}", format!("- {}", markdown(&note.replace('\n', " "))).trim_end())?;
    }
    if let Some(matrix) = &report.matrix {
        write_matrix(matrix, &report.results, out)?;
    }
    let problems = report.problems();
    if !problems.is_empty() {
        writeln!(out, "\n| Outcome | Name | Rule or clause | What happened |\n|---|---|---|---|")?;
    }
    for entry in problems.iter().take(LISTED) {
        let rule = entry.clause.as_deref().or(entry.rule.as_deref()).unwrap_or_default();
        let [name, rule, message] = [&title(entry), rule, &entry.message].map(cell);
        writeln!(out, "| {} | {name} | {rule} | {message} |", entry.outcome.word())?;
    }
    if problems.len() > LISTED {
        writeln!(out, "\n… and {}.", counted(problems.len() - LISTED, "other"))?;
    }
    for entry in problems.iter().filter(|entry| entry.outcome >= Outcome::Warning).take(DETAILED) {
        writeln!(out, "\n### {} {}\n", entry.outcome.word(), cell(&title(entry)))?;
        // Nothing in an indented block can end it early, as it could a fenced one.
        for line in normalize_lines(plain_body(entry).trim_end()) {
            writeln!(out, "{}", format!("    {line}").trim_end())?;
        }
    }
    Ok(())
}

fn cell(text: &str) -> String {
    markdown(&shortened(text, CELL_WIDTH))
}

fn title(entry: &Entry) -> String {
    entry.pairing().map_or_else(|| entry.name.clone(), |names| format!("{} ({names})", entry.name))
}

fn write_matrix(matrix: &Matrix, results: &[Entry], out: &mut dyn Write) -> io::Result<()> {
    let corner = cell(&format!("{} \\ {}", matrix.row_party, matrix.column_party));
    let columns: String = matrix.columns.iter().map(|name| format!(" {} |", cell(name))).collect();
    writeln!(out, "\n| {corner} |{columns}\n|---|{}", "---|".repeat(matrix.columns.len()))?;
    for (name, cells) in matrix.rows.iter().zip(matrix.cells(results)) {
        let cells = cells.iter().map(|tally| match tally.outcome {
            Some(Outcome::Fail) => format!(" **{}** |", tally.text()),
            _ => format!(" {} |", tally.text()),
        });
        writeln!(out, "| {} |{}", cell(name), cells.collect::<String>())?;
    }
    Ok(())
}
