//! Audit findings as entries of a report, with their source lines.

use std::ops::RangeInclusive;
use std::path::Path;

use hashbrown::HashMap;
use iopkit_audit::{Finding, Position, Side};
use iopkit_report::{ChartEvent, Entry, Location, Outcome, counted};
use iopkit_ttcn3::SyntaxError;

use crate::inputs::read_source;

const MAX_SIDES: usize = 6;
const MAX_EVENTS: usize = 4;
const MAX_EVENT_BYTES: usize = 300;
const MAX_LINE_BYTES: usize = 1000;
/// The lines shown on each side of a location in a helper function, and at most of one in a test.
const HELPER_CONTEXT_LINES: u32 = 6;
const MAX_CONTEXT_LINES: u32 = 100;

/// Builds entries, and caches the lines of each source file that they quote.
#[derive(Default)]
pub struct EntryBuilder(HashMap<String, Vec<String>>);

impl EntryBuilder {
    fn build_location(&mut self, file: &str, line: u32, label: &str, lines: RangeInclusive<u32>) -> Location {
        let text = self.0.entry_ref(file).or_insert_with(|| {
            read_source(Path::new(file))
                .unwrap_or_default()
                .trim_start_matches('\u{feff}')
                .lines()
                .map(|line| truncate_text(line, MAX_LINE_BYTES))
                .collect()
        });
        let numbers = (*lines.start()).max(line.saturating_sub(MAX_CONTEXT_LINES)).max(1)
            ..=(*lines.end()).min(line + MAX_CONTEXT_LINES);
        let excerpt =
            numbers.filter_map(|number| Some((number, text.get(number as usize - 1)?.clone()))).collect();
        Location { file: file.to_owned(), line, label: label.to_owned(), excerpt }
    }

    fn build_short_location(&mut self, file: &str, line: u32, label: &str) -> Location {
        self.build_location(
            file,
            line,
            label,
            line.saturating_sub(HELPER_CONTEXT_LINES)..=line + HELPER_CONTEXT_LINES,
        )
    }

    pub fn build_syntax_error(&mut self, error: &SyntaxError) -> Entry {
        Entry {
            name: error.file.clone(),
            outcome: Outcome::Inconclusive,
            message: error.message.clone(),
            rule: Some("syntax-error".to_owned()),
            locations: vec![self.build_short_location(&error.file, error.line, "")],
            ..Entry::default()
        }
    }

    pub fn build_finding(&mut self, finding: &Finding) -> Entry {
        let sides = &finding.sides[..finding.sides.len().min(MAX_SIDES)];
        let mut locations = Vec::new();
        for side in sides {
            let position = side.call_chain.first();
            locations.extend(
                position.map(|at| self.build_location(&at.file, at.line, &at.scope, side.lines.clone())),
            );
        }
        let mut helpers: Vec<&Position> =
            sides.iter().filter_map(|side| side.call_chain.get(1..)?.last()).collect();
        helpers.dedup();
        locations
            .extend(helpers.into_iter().map(|at| self.build_short_location(&at.file, at.line, &at.scope)));
        Entry {
            name: finding.tests.first().cloned().unwrap_or_default(),
            outcome: Outcome::Fail,
            message: finding.message.clone(),
            rule: Some(finding.rule.to_string()),
            chart: build_chart(finding),
            locations,
            details: finding.details.iter().cloned().chain(sides.iter().flat_map(describe_side)).collect(),
            ..Entry::default()
        }
    }
}

fn truncate_text(text: &str, bytes: usize) -> String {
    let shown = &text[..text.floor_char_boundary(bytes)];
    [shown, if shown.len() < text.len() { "…" } else { "" }].concat()
}

fn build_chart(finding: &Finding) -> Vec<ChartEvent> {
    let system = || Some("system".to_owned());
    let earlier = (finding.earlier_stimuli > 0).then(|| ChartEvent {
        from: system(),
        to: system(),
        message: format!("{} earlier stimuli", finding.earlier_stimuli),
        ..ChartEvent::default()
    });
    let stimuli = finding.stimuli.iter().map(|stimulus| {
        let (name, value) = stimulus.split_at(stimulus.find(['{', '(']).unwrap_or(stimulus.len()));
        let fields = Vec::from_iter((!value.is_empty()).then(|| ("value".to_owned(), value.to_owned())));
        ChartEvent {
            to: system(),
            message: name.trim_end_matches(':').to_owned(),
            fields,
            ..ChartEvent::default()
        }
    });
    earlier.into_iter().chain(stimuli).collect()
}

fn describe_side(side: &Side) -> Vec<String> {
    let (Some(first), false) = (side.tests.first(), side.events.is_empty()) else { return Vec::new() };
    let others = if side.tests.len() > 1 {
        format!(" and {}", counted(side.tests.len() - 1, "other test"))
    } else {
        String::new()
    };
    let calls: Vec<&str> = side.call_chain.iter().skip(1).map(|at| at.scope.as_str()).collect();
    let call_chain = if calls.is_empty() { String::new() } else { format!(", in {}", calls.join(" > ")) };
    let events = side
        .events
        .iter()
        .take(MAX_EVENTS)
        .map(|event| format!("  {}", truncate_text(event, MAX_EVENT_BYTES)));
    let more = side
        .events
        .get(MAX_EVENTS..)
        .filter(|more| !more.is_empty())
        .map(|more| format!("  … and {} more", more.len()));
    [format!("{first}{others}{call_chain}:")].into_iter().chain(events).chain(more).collect()
}
