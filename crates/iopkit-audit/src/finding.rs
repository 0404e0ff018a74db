//! What a rule reports.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{EventId, Kind, Position, Rule, Suite, Test};

/// A finding keeps the last this many of the stimuli that lead to it.
const SHOWN_STIMULI: usize = 40;

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub rule: Rule,
    pub message: String,
    /// Every test involved, side by side.
    pub tests: Vec<String>,
    /// The odd one out comes first, since it is the likeliest to be wrong.
    pub sides: Vec<Side>,
    /// The last of the stimuli that all sides send.
    pub stimuli: Vec<String>,
    pub earlier_stimuli: usize,
    pub details: Vec<String>,
}

/// The tests that behave alike at a finding.
#[derive(Clone, Debug, Serialize)]
pub struct Side {
    pub tests: Vec<String>,
    /// What they do where the sides part.
    pub events: Vec<String>,
    /// From the side's first test down to the line in question.
    pub call_chain: Vec<Position>,
    /// The lines of the test or function at the start of the chain.
    #[serde(skip)]
    pub lines: std::ops::RangeInclusive<u32>,
}

impl Side {
    /// The whole of one test.
    pub(crate) fn whole(test: &Test) -> Self {
        Self {
            tests: vec![test.name.clone()],
            events: Vec::new(),
            call_chain: vec![test.position()],
            lines: test.lines.clone(),
        }
    }
}

impl Finding {
    pub(crate) fn new(rule: Rule, message: String, sides: Vec<Side>) -> Self {
        let tests = sides.iter().flat_map(|side| side.tests.clone()).collect();
        Self { rule, message, tests, sides, stimuli: Vec::new(), earlier_stimuli: 0, details: Vec::new() }
    }

    pub(crate) fn after(mut self, suite: &Suite, run: &[EventId]) -> Self {
        let stimuli = run.iter().filter(|&&event| suite.events.kind(event) == Kind::Stimulus);
        self.earlier_stimuli = stimuli.clone().count().saturating_sub(SHOWN_STIMULI);
        self.stimuli =
            stimuli.skip(self.earlier_stimuli).map(|&event| suite.meaning.describe(event)).collect();
        self
    }
}

/// Joins names into a phrase, and counts those past the first few.
pub(crate) fn some_of(names: &[String]) -> String {
    match names {
        [] => String::new(),
        [only] => only.clone(),
        [rest @ .., last] if names.len() <= 4 => format!("{} and {last}", rest.join(", ")),
        _ => format!("{} and {} more", names[..3].join(", "), names.len() - 3),
    }
}

/// Joins the findings whose sides part at the same two lines, each in a function that their tests share.
pub(crate) fn group_by_cause(findings: impl Iterator<Item = Finding>) -> Vec<Finding> {
    let (mut grouped, mut by_cause) = (Vec::<Finding>::new(), BTreeMap::new());
    for finding in findings {
        let lines: Vec<_> =
            finding.sides.iter().map(|side| side.call_chain.get(1..)?.last().cloned()).collect();
        let first = match &lines[..] {
            [Some(one), Some(other)] if one != other => {
                *by_cause.entry((finding.rule, lines)).or_insert(grouped.len())
            }
            _ => grouped.len(),
        };
        let Some(first) = grouped.get_mut(first) else {
            grouped.push(finding);
            continue;
        };
        let [own, others] = [0, 1].map(|side| some_of(&finding.sides[side].tests));
        first.details.push(format!("the same lines set {own} against {others}"));
        first.tests.extend(finding.tests);
    }
    grouped
}
