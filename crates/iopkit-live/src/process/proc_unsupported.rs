//! The interface of `proc.rs` on systems other than Linux, which report no thread or signal state.

use std::time::Duration;

use rustix::process::Pid;

#[derive(Clone)]
pub(super) enum Thread {}

impl Thread {
    pub fn is_busy(&self) -> bool {
        match *self {}
    }

    pub fn read_scheduler_times(&self) -> Option<(Duration, Duration)> {
        match *self {}
    }
}

pub(super) fn list_threads(_process: Pid) -> impl Iterator<Item = (Thread, Vec<Pid>)> {
    std::iter::empty()
}

pub(super) fn read_overridden_signals() -> u64 {
    0
}

pub(crate) fn has_only_loopback() -> bool {
    false
}
