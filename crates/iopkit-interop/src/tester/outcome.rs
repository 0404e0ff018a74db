//! How one run of a test ends.

use std::time::Duration;

use iopkit_ir::{MessageLabel, PartyId};

use crate::monitor::{Finding, Severity};
use crate::suite::{Aim, PlanStep};

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TestOutcome {
    Pass,
    /// The monitor did not explain an output or its absence. The finding is a FAIL or is inconclusive.
    Unexplained(Box<Finding>),
    /// Every event was legal, but the run did not reach the test's target.
    TargetMissed(MissedTarget),
    /// Every event was legal, but an implementation chose another branch, from which the target was not reached.
    Declined(Box<Departure>),
    /// Every event was legal, but the run exceeded its limit on events, or could continue for ever.
    StepLimit,
    /// Only sends that the system's bound holds back remain.
    Blocked,
    OutOfMemory,
    /// The plan waits for a timer whose `duration` exceeds [`Timeouts::longest_wait`](super::Timeouts::longest_wait).
    TimerTooLong {
        duration: Duration,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MissedTarget {
    /// No run that meets the purpose was found from the state that the parties reached.
    Unreachable,
    /// The run left the plan, and did not exercise this rule.
    RuleNotExercised(Aim),
    /// The run left the plan at this step, and did not meet the purpose.
    StepNotObserved(PlanStep),
    /// No rule of any implementation was exercised.
    NothingExercised,
}

/// The first legal choice of an implementation that differed from the plan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Departure {
    pub party: PartyId,
    /// The planned output that it did not give, if any.
    pub expected: Option<MessageLabel>,
    /// The unplanned output that it gave, if any.
    pub observed: Option<MessageLabel>,
}

impl TestOutcome {
    pub fn is_fail(&self) -> bool {
        matches!(self, Self::Unexplained(finding) if finding.severity == Severity::Fail)
    }
}
