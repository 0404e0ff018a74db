//! The scheduler load of a process tree. It is always zero on systems other than Linux.

use std::time::{Duration, Instant};

use rustix::process::Pid;

use super::tree::visit_threads;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Load {
    /// Some thread is running, runnable or in uninterruptible sleep.
    pub is_busy: bool,
    /// The total time that the threads have spent on a run queue.
    pub run_delay: Duration,
}

impl Load {
    pub fn sample(processes: Vec<Pid>) -> Self {
        let mut load = Self::default();
        visit_threads(processes, |_, thread| {
            load.is_busy |= thread.is_busy();
            load.run_delay += thread.read_scheduler_times().unwrap_or_default().1;
        });
        load
    }

    /// Samples the load after each busy thread has been scheduled, because the kernel accounts for a run queue
    /// delay only when it ends. If a thread is not scheduled within `timeout`, `run_delay` is `Duration::MAX`.
    pub fn sample_after_scheduling(processes: Vec<Pid>, timeout: Duration) -> Self {
        let (start_time, mut waiting) = (Instant::now(), Vec::new());
        visit_threads(processes.clone(), |_, thread| {
            if thread.is_busy()
                && let Some(times) = thread.read_scheduler_times()
            {
                waiting.push((thread.clone(), times));
            }
        });
        while !waiting.is_empty() && start_time.elapsed() <= timeout {
            std::thread::sleep(Duration::from_millis(1));
            waiting
                .retain(|(thread, times)| thread.is_busy() && thread.read_scheduler_times() == Some(*times));
        }
        let mut load = Self::sample(processes);
        if !waiting.is_empty() {
            load.run_delay = Duration::MAX;
        }
        load
    }
}
