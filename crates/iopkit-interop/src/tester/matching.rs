//! Matches observed messages with planned ones, although implementations choose their own ids and tokens.

use hashbrown::{HashMap, HashSet};
use iopkit_ir::{CONNECTION_FIELD, Message, System, Text, Value, ValueSource};

/// How well an observed message matches a planned one. A greater score is a better match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct MatchScore {
    /// They differ at most in values that implementations choose.
    pub is_equivalent: bool,
    pub equal_field_count: usize,
}

pub(super) struct MessageMatcher {
    /// The fields whose values an implementation chooses.
    fresh_fields: HashSet<Text>,
    /// For a field and a planned value, the value that replaces it in this run.
    substitutions: HashMap<(Text, Value), Value>,
}

impl MessageMatcher {
    pub fn new(system: &System, uses_datagrams: bool) -> Self {
        let kinds = system
            .party_ids()
            .flat_map(|party| &system.role(party).events)
            .filter(|kind| kind.port.is_some());
        let fields = kinds
            .flat_map(|kind| &kind.message.fields)
            .filter(|field| matches!(field.source, ValueSource::Fresh { .. }));
        let mut fresh_fields: HashSet<Text> = fields.map(|field| field.name.clone()).collect();
        // Drivers number stream connections as the plan does, but cannot know when a party changes its datagram socket.
        fresh_fields.remove(CONNECTION_FIELD);
        fresh_fields.extend(uses_datagrams.then(|| CONNECTION_FIELD.into()));
        Self { fresh_fields, substitutions: HashMap::new() }
    }

    /// Returns `None` unless the messages are of one kind and on one connection. An adapter may omit what its
    /// program does not show, so with `is_upper` a missing field matches any value.
    pub fn compute_score(&self, planned: &Message, observed: &Message, is_upper: bool) -> Option<MatchScore> {
        if planned.kind != observed.kind {
            return None;
        }
        let mut score = MatchScore { is_equivalent: true, equal_field_count: 0 };
        for (field, value) in &planned.fields {
            let expected = self.substitutions.get(&(field.clone(), value.clone())).unwrap_or(value);
            let (actual, is_fresh) = (observed.get(field), self.fresh_fields.contains(field));
            if expected == actual || *actual == Value::Unknown {
                score.equal_field_count += 1;
            } else if field == CONNECTION_FIELD && !is_fresh {
                return None;
            } else {
                score.is_equivalent &= is_fresh || (is_upper && *actual == Value::None);
            }
        }
        Some(score)
    }

    /// Records that the fresh values of `observed` replace those of `planned` from now on.
    pub fn record_match(&mut self, planned: &Message, observed: &Message) {
        for (field, value) in planned.fields.iter().filter(|(field, _)| self.fresh_fields.contains(field)) {
            let actual = observed.get(field);
            if ![value, actual].iter().any(|value| matches!(value, Value::None | Value::Unknown)) {
                self.substitutions.insert((field.clone(), value.clone()), actual.clone());
            }
        }
    }
}
