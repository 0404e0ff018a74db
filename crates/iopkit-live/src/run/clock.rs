//! Detects when the implementations are quiescent, and when the machine was too slow to judge timing. Every
//! method takes the time since the start of the run, so these rules are tested without waiting.

use std::time::Duration;

use crate::process::load::Load;

/// The shortest idle time after which implementations can be quiescent, and the interval of checking for that.
pub(super) const SETTLING_TIME: Duration =
    Duration::from_millis(if cfg!(target_os = "linux") { 2 } else { 25 });
/// An implementation that never sleeps counts as quiescent after this much idle time.
const BUSY_TIMEOUT: Duration = Duration::from_secs(1);
/// Timing is not judged once the driver or the party has been kept from running for this long.
pub(super) const MAX_STALL: Duration = Duration::from_millis(250);
/// A stall no longer matters after this long.
const STALL_LIFETIME: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct QuiescenceDetector {
    last_event_time: Duration,
    /// Every implementation was asleep at some moment after the last event.
    were_asleep: bool,
}

impl QuiescenceDetector {
    pub fn record_event(&mut self, now: Duration) {
        *self = Self { last_event_time: now, were_asleep: false };
    }

    pub fn compute_idle_time(&self, now: Duration) -> Duration {
        now.saturating_sub(self.last_event_time)
    }

    /// Call this once after each read of the sockets and pipes. `are_asleep` samples the implementations. What
    /// one sent just before it fell asleep arrives by the next read, so the result is true one call later.
    pub fn detect_quiescence(&mut self, now: Duration, are_asleep: impl FnOnce() -> bool) -> bool {
        let idle_time = self.compute_idle_time(now);
        if self.were_asleep || idle_time >= BUSY_TIMEOUT {
            return true;
        }
        self.were_asleep = idle_time >= SETTLING_TIME && are_asleep();
        false
    }
}

pub(super) struct StallDetector {
    last_wake_time: Duration,
    /// When the driver woke late, and by how much. Each entry is later and shorter than the one before.
    stalls: Vec<(Duration, Duration)>,
    /// For each party, its load when it was last asleep, or else at the start.
    baselines: Vec<Load>,
}

impl StallDetector {
    pub fn new(baselines: Vec<Load>) -> Self {
        Self { last_wake_time: Duration::ZERO, stalls: Vec::new(), baselines }
    }

    /// Records the end of a wait that was to last at most `timeout`.
    pub fn record_wake(&mut self, now: Duration, timeout: Duration) {
        let delay = (now - self.last_wake_time).saturating_sub(timeout);
        while self.stalls.pop_if(|(_, earlier)| *earlier <= delay).is_some() {}
        self.stalls.push((now, delay));
        self.last_wake_time = now;
    }

    pub fn record_load(&mut self, party: usize, load: Load) {
        if !load.is_busy {
            self.baselines[party] = load;
        }
    }

    /// Whether the driver has recently been kept from running for longer than `max_stall`.
    pub fn has_stalled(&self, now: Duration, max_stall: Duration) -> bool {
        self.stalls.iter().any(|&(time, delay)| delay > max_stall && now - time < STALL_LIFETIME)
    }

    /// Whether the machine may be why `party`, whose load is now `load`, missed a deadline after `allowed_time`.
    pub fn was_too_slow(&self, now: Duration, party: usize, load: Load, allowed_time: Duration) -> bool {
        let max_stall = MAX_STALL.min(allowed_time / 3);
        self.has_stalled(now, max_stall)
            || load.run_delay.saturating_sub(self.baselines[party].run_delay) > max_stall
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn millis(count: u64) -> Duration {
        Duration::from_millis(count)
    }

    #[test]
    fn a_short_deadline_tolerates_less_starvation_than_a_long_one() {
        let build_load = |count| Load { is_busy: false, run_delay: millis(count) };
        let detector = StallDetector::new(vec![build_load(1000)]);
        let was_too_slow =
            |load, allowed| detector.was_too_slow(millis(0), 0, build_load(load), millis(allowed));
        assert_eq!([was_too_slow(1005, 30), was_too_slow(1020, 30)], [false, true]);
        assert_eq!([was_too_slow(1200, 9000), was_too_slow(1300, 9000)], [false, true]);
    }

    #[test]
    fn a_late_wake_is_a_stall_until_its_lifetime_ends() {
        let mut detector = StallDetector::new(Vec::new());
        detector.record_wake(millis(400), millis(400));
        assert!(!detector.has_stalled(millis(400), MAX_STALL));
        detector.record_wake(millis(800), millis(20));
        assert_eq!([2700, 2900].map(|now| detector.has_stalled(millis(now), MAX_STALL)), [true, false]);
    }

    #[test]
    fn quiescence_needs_one_read_after_the_implementations_fell_asleep() {
        let mut detector = QuiescenceDetector::default();
        detector.record_event(millis(100));
        let samples = [(100, true), (150, false), (160, true), (170, true)];
        let results = samples.map(|(now, is_asleep)| detector.detect_quiescence(millis(now), || is_asleep));
        assert_eq!(results, [false, false, false, true]);

        detector.record_event(millis(200));
        assert_eq!([1100, 1200].map(|now| detector.detect_quiescence(millis(now), || false)), [false, true]);
    }
}
