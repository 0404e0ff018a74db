//! The limits at which a comparison of tests ends early.

use std::fmt;

use serde::Serialize;

/// A limit that an audit reached, so that it may have missed findings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ComparisonLimit {
    PrefixSteps,
    SubsetStates,
    StatePairs,
    EdgePairs,
    ClassPairs,
    TestPairs,
    ProofSize,
    ListedPairs,
}

impl fmt::Display for ComparisonLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::PrefixSteps => "steps along the shared prefixes of a suite",
            Self::SubsetStates => "states and steps in a comparison of expected responses",
            Self::StatePairs => "pairs of states of two tests",
            Self::EdgePairs => "pairs of edges of two states",
            Self::ClassPairs => "pairs of test classes at one point of divergence",
            Self::TestPairs => "pairs of tests at one point of divergence",
            Self::ProofSize => "conditions and template parts in a proof that two expectations are disjoint",
            Self::ListedPairs => "pairs of tests and states in a search for inconsistent pairs",
        })
    }
}
