//! The results of a judge.

use iopkit_interop::monitor::{Coverage, Event, Finding, Severity};
use iopkit_ir::{System, Text};
use iopkit_wire::Side;
use iopkit_wire::session::Session;

use crate::summary::{CaptureSummary, Omission};

/// A finding with the session in which it occurred.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SessionFinding {
    /// The name of the party at fault. A side that forwards messages has the name of the proxy's party.
    pub party: Text,
    /// Its `position` is a frame number.
    pub finding: Finding,
    /// The system that the ids in `finding` refer to.
    pub system: System,
    /// `None` if the finding belongs to no open session.
    pub session: Option<Session>,
    /// The party names of the session's client and server, or empty strings if there is no session.
    pub side_names: [Text; 2],
    /// The last messages of the session when the finding was made, oldest first.
    pub history: Vec<HistoryEntry>,
    /// Whether this is a missed deadline on a TCP connection that is still open. Later segments may show that the
    /// capture lacks the reply, so it is never a FAIL. The decided finding follows when the session ends.
    pub is_provisional: bool,
}

impl SessionFinding {
    pub(super) fn new(party: &str, finding: Finding, system: System) -> Self {
        let (session, side_names, history) = Default::default();
        Self { party: party.into(), finding, system, session, side_names, history, is_provisional: false }
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HistoryEntry {
    pub sender: Side,
    /// Its endpoints are those of the system that was selected for the session.
    pub event: Event,
}

/// All findings with the same party, severity and rule.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fault {
    /// The finding with the lowest frame number.
    pub first: SessionFinding,
    pub count: usize,
    /// The frames of the next findings, up to 10.
    pub other_frames: Vec<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    pub sessions: usize,
    /// TCP connections whose start the capture lacks.
    pub sessions_without_start: usize,
    /// Opening and closing a connection do not count.
    pub messages: usize,
}

/// How much has been judged so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    pub message_count: usize,
}

/// The parts of a system that the capture exercised.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SystemCoverage {
    pub system: System,
    pub rules: Coverage,
    /// For each of the system's purposes, whether it was met. It is empty for the system that judges proxies.
    pub met_purposes: Vec<bool>,
}

impl SystemCoverage {
    pub(super) fn new(system: &System) -> Self {
        Self { system: system.clone(), rules: Coverage::default(), met_purposes: Vec::new() }
    }

    pub(super) fn add_met_purposes(&mut self, met_purposes: &[bool]) {
        self.met_purposes.resize(self.met_purposes.len().max(met_purposes.len()), false);
        self.met_purposes.iter_mut().zip(met_purposes).for_each(|(total, is_met)| *total |= is_met);
    }
}

/// The result for a whole capture.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Judgement {
    /// Sorted by descending severity, and then by frame.
    pub faults: Vec<Fault>,
    pub counts: Counts,
    /// One entry for each system that judged a message. The system that judges proxies is last.
    pub coverage: Vec<SystemCoverage>,
    pub summary: CaptureSummary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Pass,
    Fail,
    Inconclusive(InconclusiveCause),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InconclusiveCause {
    #[error("the capture holds no message of the protocol")]
    NoMessages,
    #[error("the file is damaged")]
    DamagedFile,
    #[error("the capture lacks part of the traffic")]
    MissingTraffic,
    #[error("traffic that may hold the protocol was not read")]
    UnreadTraffic,
    #[error("some findings are inconclusive")]
    InconclusiveFindings,
}

impl Judgement {
    pub fn iter_faults(&self, severity: Severity) -> impl Iterator<Item = &Fault> {
        self.faults.iter().filter(move |fault| fault.first.finding.severity == severity)
    }

    pub fn verdict(&self) -> Verdict {
        let has_faults = |severity| self.iter_faults(severity).next().is_some();
        if has_faults(Severity::Fail) {
            Verdict::Fail
        } else if self.counts.messages == 0 {
            Verdict::Inconclusive(InconclusiveCause::NoMessages)
        } else if self.summary.damage.is_some() {
            Verdict::Inconclusive(InconclusiveCause::DamagedFile)
        } else if self.summary.omissions.keys().any(Omission::loses_messages) {
            Verdict::Inconclusive(InconclusiveCause::MissingTraffic)
        } else if !self.summary.omissions.is_empty() {
            Verdict::Inconclusive(InconclusiveCause::UnreadTraffic)
        } else if has_faults(Severity::Inconclusive) {
            Verdict::Inconclusive(InconclusiveCause::InconclusiveFindings)
        } else {
            Verdict::Pass
        }
    }
}
