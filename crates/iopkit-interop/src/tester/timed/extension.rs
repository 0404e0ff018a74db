//! Extends a deadline by the time for which the tester held messages back while it ran.
//!
//! The monitor's clock cannot be paused, since the implementations' timers keep running. A missed deadline is therefore
//! suspended for the extension, and then judged again as if the events of the extension had been in time.

use std::ops::Range;
use std::time::Duration;

use super::TimedStrategy;
use crate::monitor::{Event, Finding, Monitor, Observation};
use crate::tester::execution::Execution;

/// The resolution of the monitor's clock.
const CLOCK_TICK: Duration = Duration::from_micros(1);

#[derive(Default)]
pub(super) struct DeadlineExtensions {
    /// The interval for which each delivered message was held, in order of delivery.
    pub hold_intervals: Vec<Range<Duration>>,
    /// Every event that the monitor has had.
    pub judged_events: Vec<Event>,
    /// Each suspended finding, with the end of its extension.
    suspended: Vec<(Finding, Duration)>,
}

impl DeadlineExtensions {
    pub fn find_expiry(&self) -> Option<Duration> {
        self.suspended.iter().map(|(_, expiry)| *expiry).min()
    }
}

/// Returns the length of the part of `window` that `intervals` cover. They must be sorted by their ends.
fn compute_covered_time(intervals: &[Range<Duration>], window: Range<Duration>) -> Duration {
    let (mut total, mut limit) = (Duration::ZERO, window.end);
    for interval in intervals.iter().rev() {
        let start = interval.start.max(window.start);
        total += interval.end.min(limit).saturating_sub(start);
        limit = limit.min(start);
    }
    total
}

impl TimedStrategy {
    /// Suspends `finding` if it is a missed deadline that holding may have caused, and otherwise returns it.
    pub(super) fn suspend_finding(&mut self, finding: Finding) -> Option<Finding> {
        if !finding.missed_deadline || self.options.skips_deadlines {
            return Some(finding);
        }
        let mut intervals = self.extensions.hold_intervals.clone();
        intervals.extend(self.held.iter().map(|held| held.send_time..self.now));
        let mut simulators = self.parties.iter().filter_map(|party| party.simulator.as_ref());
        if simulators.any(|simulator| !simulator.list_due_steps().is_empty()) {
            intervals.push(self.last_event_time..self.now);
        }
        let start_time = self.find_event_time(finding.position).unwrap_or_default();
        let extension = compute_covered_time(&intervals, start_time..self.now);
        if extension.is_zero() {
            return Some(finding);
        }
        self.extensions.suspended.push((finding, self.now + extension));
        None
    }

    /// Returns whether a deadline is being extended. The script then pauses, and nothing is held back.
    pub(super) fn await_extensions(&mut self, execution: &mut Execution) -> bool {
        let is_extending = !self.extensions.suspended.is_empty();
        if is_extending {
            self.is_holding = false;
            self.release_all(execution);
        }
        is_extending
    }

    /// Reports each suspended finding whose extension has expired at `now` without the required output.
    pub(super) fn resolve_extensions(&mut self, execution: &mut Execution, now: Duration) {
        let expired: Vec<_> =
            self.extensions.suspended.extract_if(.., |(_, expiry)| *expiry <= now).collect();
        for (finding, _) in expired {
            if let Some(confirmed) = self.judge_extension(execution, finding, now) {
                self.record_finding(execution, confirmed);
            }
        }
    }

    /// Judges the run as if every event after the deadline of `finding` preceded it. Returns `finding` if the deadline
    /// is still missed, or the finding for an illegal late reply, which the run's own monitor suppresses.
    fn judge_extension(&self, execution: &Execution, finding: Finding, now: Duration) -> Option<Finding> {
        let mut monitor = Monitor::new(execution.system(), Observation::Live);
        for event in &self.extensions.judged_events {
            let time = event.time.min(finding.time.saturating_sub(CLOCK_TICK));
            monitor.observe(&Event { time, ..event.clone() });
        }
        monitor.advance_time(now);
        let mut findings = monitor.take_findings();
        findings.retain(|other| other.party == finding.party);
        let is_same_deadline = |other: &Finding| {
            other.missed_deadline
                && other.time >= finding.time
                && (other.rule, other.connection) == (finding.rule, finding.connection)
        };
        if findings.iter().any(is_same_deadline) {
            return Some(finding);
        }
        // Only the first late output is judged, since a later one may follow a timer and appear to be early.
        let reply = self.extensions.judged_events.iter().find(|event| {
            event.time >= finding.time && event.sender.is_some_and(|sender| sender.party == finding.party)
        })?;
        let violation = findings.into_iter().find(|other| {
            !other.missed_deadline
                && other.position == reply.position
                && get_instance_name(other) == get_instance_name(&finding)
        });
        violation.map(|violation| Finding { time: reply.time, ..violation })
    }
}

/// Returns the machine and the keys of the instance that `finding` concerns.
fn get_instance_name(finding: &Finding) -> Option<&str> {
    finding.state.as_deref()?.split(" in ").next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn covered_time_equals_a_count_of_covered_seconds() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut create_interval = || {
                let start = random.u64(..20);
                Duration::from_secs(start)..Duration::from_secs(start + random.u64(..8))
            };
            let (window, mut intervals) = (create_interval(), [(); 4].map(|()| create_interval()));
            intervals.sort_by_key(|interval| interval.end);
            let is_covered = |time: &Duration| {
                window.contains(time) && intervals.iter().any(|interval| interval.contains(time))
            };
            let expected = (0..30).map(Duration::from_secs).filter(is_covered).count() as u64;
            assert_eq!(compute_covered_time(&intervals, window).as_secs(), expected, "seed {seed}");
        }
    }
}
