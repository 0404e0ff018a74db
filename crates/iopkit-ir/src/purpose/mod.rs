//! Test purposes: automata over the events of a run.

mod syntax;
mod tgv;
mod vocabulary;

use std::fmt;
use std::ops::Range;

use regex::Regex;
use smallvec::SmallVec;

use crate::ids::RuleId;
use crate::message::EventLabel;
use crate::wiring::Wiring;

pub use self::syntax::format_purpose_event;
pub use self::vocabulary::Vocabulary;

/// The index of a state of a purpose's automaton. The initial state is 0.
pub type PurposeStateId = u32;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PurposeError(String);

#[derive(Clone, Debug)]
pub enum LabelMatcher {
    /// Matches any message with this label's name whose fields include the label's values.
    Label(EventLabel),
    /// Any message on the label's port and in its direction.
    AnyMessage(EventLabel),
    /// Any step of the party except quiescence.
    Step,
    /// Matches the label's text literally, or by the regular expression.
    Text(String, Option<Regex>),
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pub party: usize,
    pub matcher: LabelMatcher,
    pub rule: Option<RuleId>,
}

#[derive(Clone, Debug, Default)]
pub struct PurposeState {
    /// Pairs of a pattern index and a target state. A target of `None` rejects the run.
    pub edges: Vec<(usize, Option<PurposeStateId>)>,
    /// The target for an event that matches no edge. `None` is a self-loop.
    pub otherwise: Option<PurposeStateId>,
    /// A matching event may also leave the state unchanged, since only a later occurrence may lead to
    /// acceptance.
    pub has_implicit_self_loop: bool,
    pub accepts: bool,
    /// The source text of the expected event.
    pub text: String,
}

/// An automaton that accepts the runs that a test should produce.
#[derive(Clone, Debug)]
pub struct Purpose {
    text: String,
    pub patterns: Vec<Pattern>,
    pub states: Vec<PurposeState>,
    /// The indices of the patterns that no event of the run may match.
    pub avoided: Range<usize>,
    /// Each state except the last has only the next state as a target.
    pub is_sequence: bool,
}

impl Purpose {
    /// Reads `a . (b | c) . not d . e avoid x`, or the text of a TGV or TESTOR purpose file.
    pub fn parse(text: &str, wiring: &Wiring) -> Result<Self, PurposeError> {
        Self::parse_with(text, &Vocabulary::from_wiring(wiring))
    }

    /// Like [`parse`](Self::parse), but reuses `vocabulary` across the purposes of one system.
    pub fn parse_with(text: &str, vocabulary: &Vocabulary) -> Result<Self, PurposeError> {
        let is_automaton =
            text.trim_start().strip_prefix("des").is_some_and(|rest| rest.trim_start().starts_with('('));
        if is_automaton {
            Self::from_tgv("the purpose", text, vocabulary)
        } else {
            syntax::parse(text, vocabulary)
        }
    }

    /// Returns the purpose that accepts once `party` fires `rule`.
    pub fn for_rule(party: usize, rule: RuleId) -> Self {
        let states = vec![
            PurposeState { edges: vec![(0, Some(1))], ..PurposeState::default() },
            PurposeState { accepts: true, ..PurposeState::default() },
        ];
        Self {
            text: String::new(),
            patterns: vec![Pattern { party, matcher: LabelMatcher::Step, rule: Some(rule) }],
            states,
            avoided: 0..0,
            is_sequence: true,
        }
    }

    /// Returns the sequence truncated to its first `length` events.
    pub fn prefix(&self, length: usize) -> Self {
        let end = PurposeState { accepts: true, ..PurposeState::default() };
        Self { states: self.states[..length].iter().cloned().chain([end]).collect(), ..self.clone() }
    }

    /// Returns the successors of `state` for one step. `is_match` tests a pattern index against that step.
    pub fn after(
        &self,
        state: PurposeStateId,
        is_event: bool,
        is_match: impl Fn(usize) -> bool,
    ) -> SmallVec<PurposeStateId, 2> {
        if self.avoided.clone().any(&is_match) {
            return SmallVec::new();
        }
        let current = &self.states[state as usize];
        let (mut next, mut is_rejected) = (SmallVec::new(), false);
        for (_, target) in current.edges.iter().filter(|(pattern, _)| is_match(*pattern)) {
            is_rejected |= target.is_none();
            next.extend(*target);
        }
        if !is_rejected && (next.is_empty() || current.has_implicit_self_loop) {
            next.push(current.otherwise.filter(|_| is_event).unwrap_or(state));
        }
        next
    }

    /// Iterates over the patterns on the edges from `state` to another state.
    pub fn expected(&self, state: PurposeStateId) -> impl Iterator<Item = &Pattern> + Clone {
        let edges = self.states[state as usize].edges.iter();
        edges
            .filter(move |(_, target)| target.is_some_and(|target| target != state))
            .map(|(pattern, _)| &self.patterns[*pattern])
    }

    /// Returns the party of the expected patterns of `state`, if they all have the same one.
    pub fn owner(&self, state: PurposeStateId) -> Option<usize> {
        let party = self.expected(state).next()?.party;
        self.expected(state).all(|pattern| pattern.party == party).then_some(party)
    }
}

impl fmt::Display for Purpose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl LabelMatcher {
    /// The [`message_name`](EventLabel::message_name) of every label that it matches, if they share one.
    pub fn name(&self) -> Option<&str> {
        if let Self::Label(label) = self { Some(label.message_name()) } else { None }
    }

    pub fn matches(&self, party: &str, label: &EventLabel) -> bool {
        match (self, label) {
            (Self::Label(expected), _) if expected == label => true,
            (
                Self::Label(expected @ EventLabel::Event { message: constraints, .. }),
                EventLabel::Event { message, .. },
            ) => is_same_channel(expected, label) && message.matches(constraints),
            (Self::Step, _) => *label != EventLabel::Delta,
            (Self::AnyMessage(expected), _) => is_same_channel(expected, label),
            (Self::Text(text, regex), _) => {
                [label.to_string(), format!("{party}.{label}")].iter().any(|label_text| {
                    label_text == text
                        || (label.direction().is_some()
                            && regex.as_ref().is_some_and(|regex| regex.is_match(label_text)))
                })
            }
            _ => false,
        }
    }
}

fn is_same_channel(left: &EventLabel, right: &EventLabel) -> bool {
    matches!((left, right), (EventLabel::Event { port, direction, .. }, EventLabel::Event { port: other_port, direction: other_direction, .. })
        if port == other_port && direction == other_direction)
}
