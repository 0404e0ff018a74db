//! Process and thread state from `/proc`. A file that cannot be read, as after an exit, counts as empty.

use std::time::Duration;

use procfs::FromRead;
use procfs::net::InterfaceDeviceStatus;
use procfs::process::{Process, Schedstat, Stat};
use rustix::process::Pid;

/// A thread's `/proc` path. It holds no file descriptor, so any number can be retained.
#[derive(Clone)]
pub(super) struct Thread(String);

impl Thread {
    /// Whether the thread is running, runnable or in uninterruptible sleep.
    pub fn is_busy(&self) -> bool {
        Stat::from_file(format!("{}/stat", self.0)).is_ok_and(|stat| matches!(stat.state, 'R' | 'D'))
    }

    /// Returns the thread's total CPU time and total run queue delay.
    pub fn read_scheduler_times(&self) -> Option<(Duration, Duration)> {
        let times = Schedstat::from_file(format!("{}/schedstat", self.0)).ok()?;
        Some((Duration::from_nanos(times.sum_exec_runtime), Duration::from_nanos(times.run_delay)))
    }
}

/// Returns each thread of `process`, with the child processes of that thread.
pub(super) fn list_threads(process: Pid) -> impl Iterator<Item = (Thread, Vec<Pid>)> {
    let tasks = Process::new(process.as_raw_pid()).and_then(|process| process.tasks());
    tasks.into_iter().flatten().flatten().map(|task| {
        let children = task.children().unwrap_or_default().into_iter();
        let children = children.filter_map(|child| Pid::from_raw(child.try_into().ok()?));
        (Thread(format!("/proc/{}/task/{}", task.pid, task.tid)), children.collect())
    })
}

/// Returns the signals that this process ignores or catches. Signal `n` is bit `n - 1`.
pub(super) fn read_overridden_signals() -> u64 {
    Process::myself().and_then(|process| process.status()).map_or(0, |status| status.sigign | status.sigcgt)
}

/// Whether loopback is the only interface in this thread's network namespace.
pub(crate) fn has_only_loopback() -> bool {
    InterfaceDeviceStatus::from_file("/proc/thread-self/net/dev")
        .is_ok_and(|interfaces| interfaces.0.keys().all(|name| name == "lo"))
}
