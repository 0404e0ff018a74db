//! The parts of reports that several operations share: entries, charts, graphs and notes.

pub mod audit;
pub mod findings;
pub mod runs;
pub mod searches;
pub mod secrets;

use iopkit_report::{Entry, Outcome, Verdict};

pub fn find_worst_verdict<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Verdict {
    match entries.into_iter().map(|entry| entry.outcome).max() {
        Some(Outcome::Fail) => Verdict::Fail,
        Some(Outcome::Inconclusive) => Verdict::Inconclusive,
        _ => Verdict::Pass,
    }
}
