//! The audit's rules, one to a file.

mod cannot_fail;
mod context;
mod contradiction;
mod direction;
mod disputes;
mod duplicate;
mod response_inconsistency;
mod sends_nothing;
mod subsumed;
mod unused_handler;
mod verdict_conflict;
mod weak_response_inconsistency;

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub(crate) use self::context::Context;
pub(crate) use self::duplicate::duplicate_classes;
pub(crate) use self::subsumed::{Containment, contained_tests};
use crate::finding::group_by_cause;
use crate::{ComparisonLimit, Finding, Suite};

/// In the order of their rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    Contradiction,
    VerdictConflict,
    Duplicate,
    UnusedHandler,
    CannotFail,
    SendsNothing,
    WeakResponseInconsistency,
    ResponseInconsistency,
    Direction,
    Subsumed,
}

impl Rule {
    pub const ALL: [Self; 10] = [
        Self::Contradiction,
        Self::VerdictConflict,
        Self::Duplicate,
        Self::UnusedHandler,
        Self::CannotFail,
        Self::SendsNothing,
        Self::WeakResponseInconsistency,
        Self::ResponseInconsistency,
        Self::Direction,
        Self::Subsumed,
    ];

    pub fn defaults() -> Vec<Self> {
        Self::ALL.into_iter().filter(|rule| *rule <= Self::SendsNothing).collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Contradiction => "contradiction",
            Self::VerdictConflict => "verdict-conflict",
            Self::Duplicate => "duplicate",
            Self::UnusedHandler => "unused-handler",
            Self::CannotFail => "cannot-fail",
            Self::SendsNothing => "sends-nothing",
            Self::WeakResponseInconsistency => "weak-response-inconsistency",
            Self::ResponseInconsistency => "response-inconsistency",
            Self::Direction => "direction",
            Self::Subsumed => "subsumed",
        }
    }

    /// Whether it works on the forks of an index.
    fn follows_forks(self) -> bool {
        !matches!(self, Self::Duplicate | Self::UnusedHandler | Self::CannotFail | Self::SendsNothing)
    }

    fn check(self, context: &Context) -> Vec<Finding> {
        match self {
            Self::Contradiction => contradiction::check(context),
            Self::VerdictConflict => verdict_conflict::check(context),
            Self::Duplicate => duplicate::check(context),
            Self::UnusedHandler => unused_handler::check(context),
            Self::CannotFail => cannot_fail::check(context),
            Self::SendsNothing => sends_nothing::check(context),
            Self::WeakResponseInconsistency => weak_response_inconsistency::check(context),
            Self::ResponseInconsistency => response_inconsistency::check(context),
            Self::Direction => direction::check(context),
            Self::Subsumed => subsumed::check(context),
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|rule| rule.name() == name);
        found.ok_or_else(|| format!("the rules are {}", Self::ALL.map(Self::name).join(", ")))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Audit {
    /// Ranked.
    pub findings: Vec<Finding>,
    /// How many findings comments turned off.
    pub suppressed: usize,
    /// The limits that ended a comparison early, so that there may be more findings.
    pub limits: BTreeSet<ComparisonLimit>,
}

impl Audit {
    /// Adds another suite's results, and ranks the findings again.
    pub fn absorb(&mut self, other: Self) {
        *self = [std::mem::take(self), other].into_iter().collect();
    }
}

/// Joins the results of several suites, and ranks their findings.
impl FromIterator<Self> for Audit {
    fn from_iter<I: IntoIterator<Item = Self>>(audits: I) -> Self {
        let mut all = Self::default();
        for audit in audits {
            all.findings.extend(audit.findings);
            all.suppressed += audit.suppressed;
            all.limits.extend(audit.limits);
        }
        // One test against many is the clearest case.
        all.findings.sort_by_cached_key(|finding| {
            let smallest =
                finding.sides.first().map(|side| (side.tests.len(), side.call_chain.first().cloned()));
            (finding.rule, smallest)
        });
        all
    }
}

pub fn audit(suite: &Suite, rules: &[Rule]) -> Audit {
    let context = Context::new(suite, rules);
    let check = |follows_forks| {
        let enabled = Rule::ALL
            .into_iter()
            .filter(|rule| rules.contains(rule) && rule.follows_forks() == follows_forks);
        group_by_cause(enabled.flat_map(|rule| rule.check(&context)))
    };
    // An index is built by one thread, and only one may ask for it.
    let (mut findings, others) = rayon::join(|| check(true), || check(false));
    findings.extend(others);
    let limits = context.limits.into_inner().expect("recording a limit does not panic");
    let suppressed = context.suppressed.into_inner();
    Audit::from_iter([Audit { findings, suppressed, limits }])
}
