//! What the monitor reports about a party.

use std::time::Duration;

use iopkit_ir::role::Role;
use iopkit_ir::{ConnectionId, Guarantees, PartyId, RuleId, Text};

use super::event::EventStamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// The system waives the clause.
    Waived,
    /// The party departed from a SHOULD.
    Warning,
    /// The party may be at fault, but the observation does not prove it.
    Inconclusive,
    Fail,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub party: PartyId,
    pub severity: Severity,
    pub clause: Option<Text>,
    /// What the party did, as the rest of a sentence that starts with its name.
    pub message: String,
    /// The rule's `///` comment.
    pub explanation: Option<Text>,
    /// The outputs that the specification allowed there.
    pub allowed: Vec<String>,
    /// The machine instance and its state, such as `Ping(conn: 1) in Replying`.
    pub state: Option<String>,
    /// The position of the offending event or, for a missing output, of the event that made it due.
    pub position: u64,
    pub time: Duration,
    pub connection: Option<ConnectionId>,
    pub rule: Option<RuleId>,
    /// The specification's file and line.
    pub source: Option<(Text, u32)>,
    pub missed_deadline: bool,
    /// The guarantees on which the finding rests.
    pub needs: Guarantees,
    /// The rule binds a proxy too, whatever it has received.
    pub is_per_hop: bool,
}

impl Finding {
    pub(super) fn new(
        party: PartyId,
        role: &Role,
        rule: Option<RuleId>,
        stamp: EventStamp,
        message: String,
    ) -> Self {
        let definition = rule.map(|rule| &role.rules[rule]);
        Self {
            party,
            severity: Severity::Fail,
            clause: definition.and_then(|rule| rule.clause.clone()),
            message,
            explanation: rule.and_then(|rule| role.docs[rule].clone()),
            allowed: Vec::new(),
            state: None,
            position: stamp.position,
            time: Duration::from_micros(stamp.time),
            connection: stamp.connection,
            rule,
            source: definition.and_then(|rule| rule.source.clone()),
            missed_deadline: false,
            needs: rule.map_or(Guarantees::NONE, |rule| role.rule_needs[rule]),
            is_per_hop: false,
        }
    }

    /// Turns a FAIL into INCONCLUSIVE, for a party that its specification no longer constrains.
    pub(super) fn downgrade_failure(&mut self) {
        if self.severity == Severity::Fail {
            self.severity = Severity::Inconclusive;
            self.message +=
                "; it may have met an input that its specification does not cover, so this is no FAIL";
        }
    }
}
