//! The identity of a fault, and the waivers that refer to one.

use std::fmt;
use std::path::Path;

use iopkit_ir::System;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) const CRASH_CLAUSE: &str = "crash";
/// Stands for the clause of a fault that has neither a clause nor a source location.
pub(crate) const UNSPECIFIED_CLAUSE: &str = "unspecified";

/// Failures with the same identity are one fault.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FaultId {
    pub implementation: String,
    pub party: String,
    /// The clause, or else the source location of the violated rule, or `crash`.
    pub clause: String,
    /// Distinguishes the faults of one clause: the rule's explanation or text, or the exit status of a crash.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub rule: String,
    /// The fault violates only a SHOULD.
    pub is_warning: bool,
}

impl FaultId {
    /// Returns the id that reports show and waivers name: the 32-bit FNV-1a hash of `party`, `clause` and `rule`.
    /// A source location is left out, so that the id depends on neither the working directory nor a line number.
    pub(crate) fn compute_stable_id(&self) -> String {
        let is_location =
            self.clause.rsplit_once(".iop:").is_some_and(|(_, line)| line.parse::<u32>().is_ok());
        let text = [self.party.as_str(), if is_location { "" } else { &self.clause }, &self.rule].join("\n");
        let hash = text
            .bytes()
            .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        format!("{hash:08x}")
    }
}

/// A known fault that does not fail the run. It needs `fault` or `clause`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    /// The name of the faulty implementation.
    pub implementation: String,
    /// The party to which the waiver applies. By default, any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub party: Option<String>,
    /// The id of one fault, as the report shows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    /// A clause, as the report names it. Without `fault`, the waiver covers every fault of the clause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clause: Option<String>,
    /// Why it is accepted.
    pub reason: String,
}

impl Waiver {
    pub(crate) fn covers(&self, fault: &FaultId) -> bool {
        self.implementation == fault.implementation
            && (self.fault.is_some() || self.clause.is_some())
            && self.fault.as_ref().is_none_or(|id| *id == fault.compute_stable_id())
            && self.matches_clause(&fault.clause)
            && self.party.as_ref().is_none_or(|party| *party == fault.party)
    }

    fn matches_clause(&self, clause: &str) -> bool {
        // A rule's location starts with the project directory as given on the command line.
        self.clause
            .as_ref()
            .is_none_or(|own| own == clause || (own.contains(':') && Path::new(clause).ends_with(own)))
    }

    /// Whether `clause` is absent, or is one that a fault in `system` can have.
    pub fn is_clause_known(&self, system: &System) -> bool {
        let citations = system.party_ids().map(|party| system.role(party)).flat_map(|role| {
            let rules = role.rules.iter().map(|rule| (&rule.clause, &rule.source));
            rules.chain(role.machines.iter().map(|machine| (&machine.clause, &machine.source)))
        });
        citations
            .flat_map(|(clause, source)| {
                [
                    clause.as_ref().map(ToString::to_string),
                    source.as_ref().map(|(file, line)| format!("{file}:{line}")),
                ]
            })
            .flatten()
            .chain([CRASH_CLAUSE, UNSPECIFIED_CLAUSE].map(str::to_owned))
            .any(|clause| self.matches_clause(&clause))
    }
}

impl fmt::Display for Waiver {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = self.fault.as_ref().or(self.clause.as_ref()).map_or("", String::as_str);
        write!(formatter, "the waiver of `{subject}` for {}", self.implementation)
    }
}
