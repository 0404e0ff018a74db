//! The options of a judge.

/// Start from [`JudgeOptions::default`], and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JudgeOptions {
    /// Only flows with one of these ports at either end are judged. If it is empty, the protocol is detected on all ports.
    pub ports: Vec<u16>,
    /// Declares that the capture holds all traffic of each server from its start, which enables the rules that need
    /// the whole history. A gap, or traffic that is not judged, withdraws the declaration.
    pub is_complete: bool,
    /// Whether monitors run on up to two threads of their own, which is the default. Results do not depend on it.
    /// Turn it off to poll after every frame, because each poll waits for those threads.
    pub uses_worker_threads: bool,
    /// Whether polling also returns the later findings of a known fault. They are queued until they are polled,
    /// so by default only the first is, and the queue is bounded by the number of rules.
    pub polls_repeated_findings: bool,
}

impl Default for JudgeOptions {
    fn default() -> Self {
        Self {
            ports: Vec::new(),
            is_complete: false,
            uses_worker_threads: true,
            polls_repeated_findings: false,
        }
    }
}
