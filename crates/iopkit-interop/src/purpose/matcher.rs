//! Follows purposes over observed events, to determine which of them an observation met.

use std::sync::Arc;

use iopkit_ir::{
    Direction, EventLabel, LabelMatcher, Message, MessageLabel, PartyId, Pattern, Purpose, PurposeStateId,
    System, Text,
};
use smallvec::SmallVec;

use crate::monitor::Event;

/// A pattern of a purpose that an observed event can match.
struct ExpectedEvent {
    party: PartyId,
    port: Text,
    direction: Direction,
    /// `None` matches any message.
    message: Option<MessageLabel>,
}

impl ExpectedEvent {
    fn from_pattern(pattern: &Pattern) -> Option<Self> {
        let (LabelMatcher::Label(EventLabel::Event { port, direction, message })
        | LabelMatcher::AnyMessage(EventLabel::Event { port, direction, message })) = &pattern.matcher
        else {
            return None;
        };
        let message = matches!(pattern.matcher, LabelMatcher::Label(_)).then(|| message.clone());
        Some(Self {
            party: PartyId::from_index(pattern.party),
            port: port.clone(),
            direction: *direction,
            message,
        })
    }

    fn matches(&self, party: PartyId, port: &str, direction: Direction, message: &Message) -> bool {
        (self.party, self.direction) == (party, direction)
            && self.message.as_ref().is_none_or(|expected| message.matches(expected))
            && self.port == port
    }
}

/// Returns one bit that is equal for events of one kind, and usually differs for others.
fn compute_filter_bit(party: PartyId, direction: Direction, name: &str) -> u64 {
    let last = name.bytes().last().unwrap_or_default();
    1 << ((usize::from(last) + 7 * name.len()) % 16 * 4 + party.index() % 2 * 2 + direction as usize)
}

/// Cloning it is cheap, so that each session can have its own.
#[derive(Clone)]
pub struct PurposeMatcher {
    purposes: Arc<[(Purpose, Vec<Option<ExpectedEvent>>)]>,
    /// The current states of each purpose. There are none once it is met or refused.
    states: Vec<SmallVec<PurposeStateId, 2>>,
    met: Vec<bool>,
    /// The filter bit, purpose and pattern of each event that can change a state now.
    expected: Vec<(u64, usize, usize)>,
    /// The union of the bits in `expected`, so that most events cost one comparison.
    filter: u64,
    /// Every event changes the state of some purpose, or a pattern matches any message.
    expects_any_event: bool,
}

impl PurposeMatcher {
    pub fn new(purposes: impl IntoIterator<Item = Purpose>) -> Self {
        let add_patterns = |purpose: Purpose| {
            let expected = purpose.patterns.iter().map(ExpectedEvent::from_pattern).collect();
            (purpose, expected)
        };
        let purposes: Arc<[_]> = purposes.into_iter().map(add_patterns).collect();
        let (states, met) = (vec![[0].into(); purposes.len()], vec![false; purposes.len()]);
        let mut matcher =
            Self { states, met, purposes, expected: Vec::new(), filter: 0, expects_any_event: false };
        matcher.update_expected_events();
        matcher
    }

    /// Follows the purposes that `system` declares, in their order.
    pub fn for_system(system: &System) -> Self {
        Self::new(system.parse_purposes().into_iter().flatten())
    }

    fn update_expected_events(&mut self) {
        (self.expected, self.expects_any_event) = (Vec::new(), false);
        for (index, ((purpose, patterns), states)) in self.purposes.iter().zip(&self.states).enumerate() {
            for state in states.iter().map(|&state| &purpose.states[state as usize]) {
                self.expects_any_event |= state.otherwise.is_some();
                for pattern in state.edges.iter().map(|(pattern, _)| *pattern).chain(purpose.avoided.clone())
                {
                    match &patterns[pattern] {
                        Some(ExpectedEvent { party, direction, message: Some(message), .. }) => {
                            self.expected.push((
                                compute_filter_bit(*party, *direction, message.name()),
                                index,
                                pattern,
                            ));
                        }
                        other => self.expects_any_event |= other.is_some(),
                    }
                }
            }
        }
        self.filter = self.expected.iter().fold(0, |filter, (bit, ..)| filter | bit);
    }

    /// Whether an event like `event` can change a state, whatever its values. If not, it need not be observed.
    #[inline]
    pub fn may_match(&self, event: &Event) -> bool {
        let name = event.message.name();
        self.expects_any_event
            || event
                .endpoints()
                .any(|(end, direction)| self.filter & compute_filter_bit(end.party, direction, name) != 0)
    }

    pub fn observe(&mut self, system: &System, event: &Event) {
        for (endpoint, direction) in event.endpoints() {
            self.observe_at_port(endpoint.party, system.port_name(endpoint), direction, &event.message);
        }
    }

    fn observe_at_port(&mut self, party: PartyId, port: &str, direction: Direction, message: &Message) {
        let matches = |expected: &Option<ExpectedEvent>| {
            expected.as_ref().is_some_and(|expected| expected.matches(party, port, direction, message))
        };
        let event_bit = compute_filter_bit(party, direction, message.name());
        let is_match = |&(bit, purpose, pattern): &(u64, usize, usize)| {
            bit == event_bit && matches(&self.purposes[purpose].1[pattern])
        };
        if !self.expects_any_event && !self.expected.iter().any(is_match) {
            return;
        }
        for (((purpose, patterns), states), met) in
            self.purposes.iter().zip(&mut self.states).zip(&mut self.met)
        {
            *states = states
                .iter()
                .flat_map(|&state| purpose.after(state, true, |pattern| matches(&patterns[pattern])))
                .collect();
            states.sort_unstable();
            states.dedup();
            *met |= states.iter().any(|&state| purpose.states[state as usize].accepts);
            states.retain(|_| !*met);
        }
        self.update_expected_events();
    }

    /// Returns whether each purpose has been met, in the order in which they were given.
    pub fn met(&self) -> &[bool] {
        &self.met
    }
}
