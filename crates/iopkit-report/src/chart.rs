//! A message sequence chart as text: a lane for each party, and a line for each event.

use std::fmt::{self, Write};

use anstyle::Style;

use crate::escape::{printable, shortened};
use crate::terminal::Theme;
use crate::{ChartEvent, counted};

/// A short chart shows this many events before the offending one, and a few after.
const BEFORE: usize = 14;
const AFTER: usize = 3;
/// Of stimuli alone, which only lead up to a finding, fewer will do.
const STIMULI: usize = 4;
/// With more parties, each line names its two ends instead.
const MAX_LANES: usize = 6;
const NAME_WIDTH: usize = 18;
const FIELDS_WIDTH: usize = 72;
const OFFENDING_FIELDS_WIDTH: usize = 400;
const TESTER: &str = "tester";

/// The parties of a chart, left to right. `None` is the tester.
struct Lanes<'a> {
    parties: Vec<Option<&'a str>>,
    names: Vec<String>,
    /// The column of each lifeline.
    columns: Vec<usize>,
}

fn ends(event: &ChartEvent) -> [Option<&str>; 2] {
    [event.from.as_deref(), event.to.as_deref()]
}

fn lane_name(party: Option<&str>) -> String {
    shortened(&printable(party.unwrap_or(TESTER)), NAME_WIDTH).into_owned()
}

impl<'a> Lanes<'a> {
    fn of(events: &'a [ChartEvent]) -> Option<Self> {
        let mut parties = Vec::new();
        for party in events.iter().map(ends).filter(|ends| *ends != [None, None]).flatten() {
            if !parties.contains(&party) {
                parties.push(party);
            }
            if parties.len() > MAX_LANES {
                return None;
            }
        }
        parties.sort_by_key(Option::is_some);
        let names: Vec<String> = parties.iter().copied().map(lane_name).collect();
        let mut left = 0;
        let columns = names.iter().map(|name| {
            let width = name.chars().count();
            let column = left + width / 2;
            left += width.max(5) + 3;
            column
        });
        let columns = columns.collect();
        Some(Self { parties, names, columns })
    }

    fn heading(&self) -> String {
        self.names.iter().map(|name| format!("{name:<5}   ")).collect::<String>().trim_end().to_owned()
    }

    /// The lifelines before the arrow, the arrow, and the lifelines after it.
    fn row(&self, event: &ChartEvent) -> [String; 3] {
        let mut cells = vec![' '; self.columns.last().map_or(0, |last| last + 1)];
        self.columns.iter().for_each(|&column| cells[column] = '│');
        let column = |end| self.parties.iter().position(|party| *party == end).map(|lane| self.columns[lane]);
        let span = match ends(event).map(column) {
            [Some(from), Some(to)] if ends(event) != [None, None] => {
                let span = from.min(to)..from.max(to) + 1;
                if from == to {
                    cells[from] = '●';
                } else {
                    cells[span.start + 1..span.end - 1].fill('─');
                    let (tail, head, tip) =
                        if from < to { ('├', '►', to - 1) } else { ('┤', '◄', to + 1) };
                    (cells[from], cells[tip]) = (tail, head);
                }
                span
            }
            _ => 0..0,
        };
        [&cells[..span.start], &cells[span.clone()], &cells[span.end..]].map(|part| part.iter().collect())
    }
}

/// The frame or line, and the time.
fn margins(event: &ChartEvent) -> [String; 2] {
    [
        event.position.map(|position| format!("#{position} ")).unwrap_or_default(),
        event.seconds.map(|seconds| format!("{seconds:.3}s ")).unwrap_or_default(),
    ]
}

fn fields(event: &ChartEvent, whole: bool) -> String {
    let pairs: Vec<String> = event.fields.iter().map(|(name, value)| format!("{name}: {value}")).collect();
    let width = if event.offending { OFFENDING_FIELDS_WIDTH } else { FIELDS_WIDTH };
    match printable(&pairs.join(", ")) {
        _ if pairs.is_empty() => String::new(),
        text if whole => format!(" {{{text}}}"),
        text => format!(" {{{}}}", shortened(&text, width)),
    }
}

/// Writes the events around the offending one or, with `whole`, all of them with all their fields.
pub(crate) fn write(events: &[ChartEvent], whole: bool, theme: &Theme, out: &mut String) -> fmt::Result {
    let Theme { dim, strong, fail, .. } = *theme;
    let focus = events.iter().position(|event| event.offending).unwrap_or(events.len());
    let before = if focus == events.len() && events.iter().all(|event| event.from.is_none()) {
        STIMULI
    } else {
        BEFORE
    };
    let shown = match whole || events.len() <= before + AFTER + 1 {
        true => 0..events.len(),
        false => focus.saturating_sub(before)..events.len().min(focus + 1 + AFTER),
    };
    let (earlier, later, events) = (shown.start, events.len() - shown.end, &events[shown]);
    let widest = |margin: usize| events.iter().map(|event| margins(event)[margin].len()).max().unwrap_or(0);
    let (position_width, time_width) = (widest(0), widest(1));
    let indent = " ".repeat(4 + position_width + time_width);
    let lanes = Lanes::of(events);
    if let Some(lanes) = lanes.as_ref().filter(|lanes| !lanes.parties.is_empty()) {
        writeln!(out, "{indent}{strong}{}{strong:#}", lanes.heading())?;
    }
    if earlier > 0 {
        writeln!(out, "{indent}{dim}… {}{dim:#}", counted(earlier, "earlier event"))?;
    }
    for event in events {
        let (mark, style) = if event.offending { ('✗', fail) } else { (' ', Style::new()) };
        let [position, time] = margins(event);
        write!(out, "  {style}{mark}{style:#} {dim}{position:>position_width$}{time:>time_width$}{dim:#}")?;
        match &lanes {
            Some(lanes) => {
                let [before, arrow, after] = lanes.row(event);
                write!(out, "{dim}{before}{dim:#}{style}{arrow}{style:#}{dim}{after}{dim:#}  ")?;
            }
            None => {
                let [from, to] = ends(event).map(lane_name);
                write!(
                    out,
                    "{style}{}:{style:#} ",
                    if from == to { from } else { format!("{from} → {to}") }
                )?;
            }
        }
        let detail = if event.offending { style } else { dim };
        let (message, fields) = (printable(&event.message), fields(event, whole));
        writeln!(out, "{style}{message}{style:#}{detail}{fields}{detail:#}")?;
    }
    if later > 0 {
        writeln!(out, "{indent}{dim}… {}{dim:#}", counted(later, "later event"))?;
    }
    Ok(())
}
