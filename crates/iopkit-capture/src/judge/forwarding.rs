//! Separates the faults of a proxy from those that it only passes on.

use iopkit_interop::monitor::{Finding, Severity};
use iopkit_ir::{ConnectionId, Text};
use iopkit_wire::Side;

/// The file and the line of a rule. The parties of one hop have different roles, and so different rule ids.
type RuleSource = Option<(Text, u32)>;

/// How one session takes part in forwarding.
#[derive(Default)]
pub struct Forwarding {
    /// The adjacent sessions, each with the side of this session that the proxy between them has.
    neighbours: Vec<(Side, ConnectionId)>,
    /// The rules that the messages of each side have violated.
    violations: Vec<(Side, RuleSource)>,
}

impl Forwarding {
    pub fn add_neighbour(&mut self, proxy_side: Side, neighbour: ConnectionId) {
        self.neighbours.push((proxy_side, neighbour));
    }

    pub fn record_violation(&mut self, side: Side, finding: &Finding) {
        if !finding.missed_deadline && !self.has_violation(side, &finding.source) {
            self.violations.push((side, finding.source.clone()));
        }
    }

    fn has_violation(&self, side: Side, source: &RuleSource) -> bool {
        self.violations.iter().any(|(known_side, known_source)| (*known_side, known_source) == (side, source))
    }

    /// Whether `side` is a proxy that had received a message with the same flaw, in an adjacent session.
    pub fn is_forwarded<'a>(
        &self,
        side: Side,
        finding: &Finding,
        get_session: impl Fn(ConnectionId) -> Option<&'a Self>,
    ) -> bool {
        let neighbours = self.neighbours.iter().filter(|(proxy_side, _)| *proxy_side == side);
        // The proxy has the opposite side in the adjacent session, so its peer there has `side`.
        let mut sessions = neighbours.filter_map(|&(_, neighbour)| get_session(neighbour));
        !finding.is_per_hop
            && !finding.missed_deadline
            && sessions.any(|session| session.has_violation(side, &finding.source))
    }
}

/// A proxy cannot pass on a reply that it has not received, so a missing one is no FAIL of the proxy.
pub fn excuse_missing_reply(finding: &mut Finding) {
    if finding.missed_deadline && !finding.is_per_hop && finding.severity == Severity::Fail {
        finding.severity = Severity::Inconclusive;
        finding.message += ", but it forwards messages and may have received none to pass on";
    }
}
