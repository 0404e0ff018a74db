//! Decides whether a missing reply on a lossy link is a party's fault.

use iopkit_ir::ConnectionId;

use super::context::InstanceContext;
use super::finding::{Finding, Severity};
use super::observation::{Micros, NEVER};
use super::shared::SharedState;

/// A missing reply is a FAIL only if the party was sent this many copies of the request.
const REQUIRED_COPIES: u32 = 3;

/// Tracks an obligation on a lossy link, where the request or the reply may have been lost.
pub(super) struct LossDetector {
    copy_count: u32,
    first_copy_time: Micros,
    /// The time by which the party must have answered the required copies.
    final_deadline: Micros,
    pub missed_deadline: Option<Finding>,
}

impl LossDetector {
    pub fn new(first_copy_time: Micros) -> Box<Self> {
        Box::new(Self { copy_count: 1, first_copy_time, final_deadline: NEVER, missed_deadline: None })
    }

    /// Counts an unanswered copy of the request, whose reply is due at `deadline`.
    pub fn add_copy(&mut self, deadline: Micros) {
        self.copy_count += 1;
        if self.copy_count == REQUIRED_COPIES {
            self.final_deadline = deadline;
        }
    }

    /// Whether a reply at this point shows that an earlier copy or reply was lost.
    pub fn implies_loss(&self) -> bool {
        self.copy_count > 1 && self.missed_deadline.is_some()
    }

    /// Returns the finding that remains when nothing more will be observed.
    pub fn into_finding(
        self,
        context: &InstanceContext,
        connection: Option<ConnectionId>,
        shared: &SharedState,
    ) -> Option<Finding> {
        let mut finding = self.missed_deadline?;
        let last_output =
            connection.and_then(|id| shared.connections.get(&id)?.last_outputs.get(context.party.index()));
        let is_proved = self.final_deadline <= context.now
            && !shared.is_loss_observed
            && last_output.is_some_and(|&time| time > self.first_copy_time);
        if !is_proved && finding.severity == Severity::Fail {
            finding.severity = Severity::Inconclusive;
            finding.message += ", but the link may have lost a message";
        }
        (is_proved || finding.severity == Severity::Inconclusive).then_some(finding)
    }
}
