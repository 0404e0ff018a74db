//! Merges the findings of each fault, so that memory does not grow with their number.

use iopkit_interop::monitor::Finding;

use super::result::{Fault, SessionFinding};

const MAX_OTHER_FRAMES: usize = 10;

/// Holds at most a few faults for each rule of the specification.
#[derive(Default)]
pub struct FaultSet(Vec<Fault>);

impl Fault {
    pub(super) fn new(first: SessionFinding) -> Self {
        Self { first, count: 1, other_frames: Vec::new() }
    }

    fn includes(&self, party: &str, finding: &Finding) -> bool {
        let first = &self.first.finding;
        (self.first.party.as_str(), first.severity, &first.clause, &first.source, first.missed_deadline)
            == (party, finding.severity, &finding.clause, &finding.source, finding.missed_deadline)
    }

    fn add_occurrences(&mut self, count: usize, frames: impl IntoIterator<Item = u64>) {
        self.count += count;
        self.other_frames.extend(frames);
        self.other_frames.sort_unstable();
        self.other_frames.dedup();
        self.other_frames.truncate(MAX_OTHER_FRAMES);
    }
}

impl FaultSet {
    pub fn contains(&self, party: &str, finding: &Finding) -> bool {
        self.0.iter().any(|fault| fault.includes(party, finding))
    }

    /// Counts `finding` if its fault is known from a frame that is not later, and returns whether it is. This
    /// saves building a history that [`insert`](Self::insert) would discard.
    pub fn count_repetition(&mut self, party: &str, finding: &Finding) -> bool {
        let fault = self
            .0
            .iter_mut()
            .find(|fault| fault.includes(party, finding) && fault.first.finding.position <= finding.position);
        fault.map(|fault| fault.add_occurrences(1, [finding.position])).is_some()
    }

    pub fn insert(&mut self, mut fault: Fault) {
        let Some(known) =
            self.0.iter_mut().find(|known| known.includes(&fault.first.party, &fault.first.finding))
        else {
            return self.0.push(fault);
        };
        if fault.first.finding.position < known.first.finding.position {
            std::mem::swap(known, &mut fault);
        }
        known.add_occurrences(
            fault.count,
            fault.other_frames.into_iter().chain([fault.first.finding.position]),
        );
    }

    /// Returns the faults in order of insertion.
    pub fn into_vec(self) -> Vec<Fault> {
        self.0
    }

    /// Returns the faults by descending severity, and then by frame.
    pub fn into_sorted_vec(mut self) -> Vec<Fault> {
        self.0.sort_by_key(|Fault { first: SessionFinding { finding, .. }, .. }| {
            (std::cmp::Reverse(finding.severity), finding.position, finding.source.clone())
        });
        self.0
    }
}
