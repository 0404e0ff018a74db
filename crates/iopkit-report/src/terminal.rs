//! A report as text.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};

use crate::escape::{printable, printable_lines, shortened};
use crate::{Entry, Location, Matrix, Outcome, Report, chart, counted};

/// More passes than this are left to the summary.
const LISTED_PASSES: usize = 30;
const LISTED_ALLOWED: usize = 12;
/// Source lines on each side of the marked one.
const CONTEXT: usize = 2;
const SOURCE_WIDTH: usize = 160;
const DETAIL_WIDTH: usize = 600;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub colour: bool,
    /// Leave nothing out: every pass, event, field and source line.
    pub verbose: bool,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Theme {
    pub dim: Style,
    pub strong: Style,
    pub pass: Style,
    pub warn: Style,
    pub fail: Style,
    pub key: Style,
}

impl Theme {
    fn new(colour: bool) -> Self {
        let bold = |colour: AnsiColor| colour.on_default().bold();
        let coloured = Self {
            dim: Style::new().dimmed(),
            strong: Style::new().bold(),
            pass: bold(AnsiColor::Green),
            warn: bold(AnsiColor::Yellow),
            fail: bold(AnsiColor::Red),
            key: AnsiColor::Cyan.on_default(),
        };
        if colour { coloured } else { Self::default() }
    }

    fn of(&self, outcome: Outcome) -> Style {
        match outcome {
            Outcome::Pass => self.pass,
            Outcome::Skipped | Outcome::Waived => self.dim,
            Outcome::Warning | Outcome::Inconclusive => self.warn,
            Outcome::Fail => self.fail,
        }
    }
}

/// The passes come first and the summary last, so that what matters stays on the screen.
pub fn render(report: &Report, options: Options) -> String {
    Page::filled(options, |page| page.report(report))
}

/// All that an entry shows below its heading, without colour.
pub(crate) fn plain_body(entry: &Entry) -> String {
    Page::filled(Options::default(), |page| page.body(entry))
}

/// As [`plain_body`], for a viewer that shows the message and the sources itself.
pub(crate) fn plain_evidence(entry: &Entry) -> String {
    Page::filled(Options::default(), |page| page.evidence(entry, &[]))
}

struct Page {
    text: String,
    theme: Theme,
    verbose: bool,
}

impl Page {
    fn filled(options: Options, fill: impl FnOnce(&mut Self) -> fmt::Result) -> String {
        let mut page =
            Self { text: String::new(), theme: Theme::new(options.colour), verbose: options.verbose };
        fill(&mut page).expect("writing to a string cannot fail");
        page.text
    }

    /// Ends a paragraph.
    fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    fn report(&mut self, report: &Report) -> fmt::Result {
        let is_brief =
            |entry: &&Entry| matches!(entry.outcome, Outcome::Pass | Outcome::Skipped | Outcome::Waived);
        let in_full = self.verbose || report.results.len() == 1;
        let passes = report.listed().filter(|entry| entry.outcome == Outcome::Pass).count();
        for entry in report.listed().filter(is_brief) {
            if in_full {
                self.entry(entry)?;
            } else if entry.outcome != Outcome::Pass || passes <= LISTED_PASSES {
                self.heading(entry)?;
                let (dim, message) = (self.theme.dim, printable(&entry.message));
                writeln!(self.text, "{}{dim}{message}{dim:#}", if message.is_empty() { "" } else { "  " })?;
            }
        }
        for entry in report.problems().into_iter().filter(|entry| !is_brief(entry)) {
            self.entry(entry)?;
        }
        if let Some(matrix) = &report.matrix {
            self.matrix(matrix, &report.results)?;
        }
        self.gap();
        for note in &report.notes {
            let (key, note) = (self.theme.key, printable_lines(note.trim_end()).replace('\n', "\n      "));
            writeln!(self.text, "{key}note:{key:#} {note}")?;
        }
        report.clause_counts().iter().try_for_each(|counts| writeln!(self.text, "{counts}"))?;
        if !report.summary.is_empty() {
            let style = self.theme.of(report.verdict.outcome());
            writeln!(self.text, "{style}{}{style:#}", printable(&report.summary))?;
        }
        Ok(())
    }

    fn heading(&mut self, entry: &Entry) -> fmt::Result {
        let (style, Theme { strong, key, dim, .. }) = (self.theme.of(entry.outcome), self.theme);
        write!(self.text, "{style}{}{style:#}", entry.outcome.word())?;
        if let Some(rule) = entry.rule.as_ref().filter(|rule| **rule != entry.name) {
            write!(self.text, " {key}[{}]{key:#}", printable(rule))?;
        }
        write!(self.text, " {strong}{}{strong:#}", printable(&entry.name))?;
        entry.pairing().iter().try_for_each(|names| write!(self.text, " {dim}({}){dim:#}", printable(names)))
    }

    fn entry(&mut self, entry: &Entry) -> fmt::Result {
        self.gap();
        self.heading(entry)?;
        self.text.push('\n');
        self.body(entry)?;
        self.gap();
        Ok(())
    }

    fn body(&mut self, entry: &Entry) -> fmt::Result {
        if !entry.message.is_empty() {
            writeln!(self.text, "  {}", printable(&entry.message))?;
        }
        self.evidence(entry, &entry.locations)
    }

    fn evidence(&mut self, entry: &Entry, locations: &[Location]) -> fmt::Result {
        if !entry.chart.is_empty() {
            self.gap();
            chart::write(&entry.chart, self.verbose, &self.theme, &mut self.text)?;
            self.gap();
        }
        let listed = if self.verbose { entry.allowed.len() } else { entry.allowed.len().min(LISTED_ALLOWED) };
        for (index, allowed) in entry.allowed[..listed].iter().enumerate() {
            self.fact(if index == 0 { "allowed" } else { "" }, allowed)?;
        }
        if listed < entry.allowed.len() {
            self.fact("", &format!("… and {}", counted(entry.allowed.len() - listed, "other")))?;
        }
        let role = if entry.outcome == Outcome::Fail { "at fault" } else { "party" };
        entry.party.iter().try_for_each(|party| self.fact(role, party))?;
        entry.clause.iter().try_for_each(|clause| self.fact("clause", clause))?;
        locations.iter().try_for_each(|location| self.location(location))?;
        if !entry.details.is_empty() && locations.iter().any(|location| !location.excerpt.is_empty()) {
            self.gap();
        }
        for line in entry.details.iter().flat_map(|detail| detail.lines()) {
            let width = if self.verbose { usize::MAX } else { DETAIL_WIDTH };
            writeln!(self.text, "  {}", shortened(&printable_lines(line), width))?;
        }
        entry.replay_line().iter().try_for_each(|command| self.fact("replay", command))
    }

    fn fact(&mut self, name: &str, value: &str) -> fmt::Result {
        let key = self.theme.key;
        writeln!(self.text, "  {key}{name:>8}{key:#}  {}", printable(value))
    }

    fn location(&mut self, location: &Location) -> fmt::Result {
        self.fact("-->", format!("{}  {}", location.place(), location.label).trim_end())?;
        let marked = location.excerpt.iter().position(|(number, _)| *number == location.line).unwrap_or(0);
        let lines = match self.verbose {
            true => &location.excerpt[..],
            false => {
                &location.excerpt
                    [marked.saturating_sub(CONTEXT)..location.excerpt.len().min(marked + CONTEXT + 1)]
            }
        };
        let lines: Vec<(u32, String)> =
            lines.iter().map(|(number, line)| (*number, line.trim_end().replace('\t', "    "))).collect();
        let indents = lines.iter().filter_map(|(_, line)| line.find(|c| c != ' '));
        let indent = indents.min().unwrap_or(0);
        for (number, line) in &lines {
            let (style, bar) =
                if *number == location.line { (self.theme.strong, '▶') } else { (self.theme.dim, '│') };
            let line = printable(line.get(indent..).unwrap_or_default());
            let row = format!("{number:>8} {bar} {}", shortened(&line, SOURCE_WIDTH));
            writeln!(self.text, "  {style}{}{style:#}", row.trim_end())?;
        }
        Ok(())
    }

    fn matrix(&mut self, matrix: &Matrix, results: &[Entry]) -> fmt::Result {
        let Theme { strong, dim, .. } = self.theme;
        let name = |name: &String| (printable(name).into_owned(), strong);
        let corner = printable(&format!("{} \\ {}", matrix.row_party, matrix.column_party)).into_owned();
        let mut table =
            vec![[(corner, dim)].into_iter().chain(matrix.columns.iter().map(name)).collect::<Vec<_>>()];
        for (row, cells) in matrix.rows.iter().zip(matrix.cells(results)) {
            let cells = cells
                .iter()
                .map(|cell| (cell.text(), cell.outcome.map_or(dim, |worst| self.theme.of(worst))));
            table.push([name(row)].into_iter().chain(cells).collect());
        }
        self.gap();
        // The last column needs no padding, and the formatter pads to no more than 16 bits can count.
        let widest = |column: usize| table.iter().map(|row| row[column].0.chars().count()).max().unwrap_or(0);
        let widths: Vec<_> =
            (0..matrix.columns.len()).map(|column| widest(column).min(DETAIL_WIDTH)).chain([0]).collect();
        for row in &table {
            for ((text, style), width) in row.iter().zip(&widths) {
                write!(self.text, "  {style}{text:<width$}{style:#}")?;
            }
            self.text.push('\n');
        }
        Ok(())
    }
}
