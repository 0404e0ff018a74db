//! Traverses and terminates process trees. Descendants that leave the process group are found only on Linux.

use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, getpgid, getpgrp, getpid, kill_process_group, waitpgid};

use super::proc::{Thread, list_threads};

const MAX_PROCESSES: usize = 256;
/// The maximum wait for a killed process, which may be in uninterruptible sleep or have changed its user.
const REAP_TIMEOUT: Duration = Duration::from_secs(5);

/// Calls `visit` for each thread of `processes` and of their descendants.
pub(super) fn visit_threads(mut processes: Vec<Pid>, mut visit: impl FnMut(Pid, &Thread)) {
    for _ in 0..MAX_PROCESSES {
        let Some(process) = processes.pop() else { break };
        for (thread, children) in list_threads(process) {
            visit(process, &thread);
            processes.extend(children);
        }
    }
}

/// A set of process groups that excludes the group of this process.
pub(crate) struct ProcessGroups(Vec<Pid>);

impl ProcessGroups {
    fn from_processes(processes: impl IntoIterator<Item = Pid>) -> Self {
        let own_group = getpgrp();
        let groups = processes.into_iter().filter_map(|process| getpgid(Some(process)).ok());
        let mut groups: Vec<_> = groups.filter(|&group| group != own_group).collect();
        groups.sort_unstable_by_key(|group| group.as_raw_pid());
        groups.dedup();
        Self(groups)
    }

    /// The group that `leader` was started in, and those that its descendants have moved to.
    pub fn from_process_tree(leader: Pid) -> Self {
        let mut tree = Vec::new();
        visit_threads(vec![leader], |process, _| tree.push(process));
        tree.dedup();
        let Self(mut groups) = Self::from_processes(tree);
        groups.extend((!groups.contains(&leader)).then_some(leader));
        Self(groups)
    }

    pub fn signal(&self, signal: Signal) {
        // The call fails if the group no longer exists.
        self.0.iter().for_each(|&group| _ = kill_process_group(group, signal));
    }

    /// Kills the processes, and reaps those that are, or thereby become, our children.
    pub fn kill_and_reap(self) {
        self.signal(Signal::KILL);
        let start_time = Instant::now();
        for group in self.0 {
            while let Ok(reaped) = waitpgid(group, WaitOptions::NOHANG) {
                match reaped {
                    Some(_) => {}
                    None if start_time.elapsed() > REAP_TIMEOUT => break,
                    None => std::thread::sleep(Duration::from_micros(500)),
                }
            }
        }
    }
}

/// Makes this process a child subreaper until dropped. Dropping it kills the adopted orphans and every other
/// new child outside this process group, so the program must not spawn unrelated processes meanwhile.
pub struct OrphanReaper {
    preexisting_children: Vec<Pid>,
}

fn list_own_children() -> Vec<Pid> {
    list_threads(getpid()).flat_map(|(_, children)| children).collect()
}

fn set_subreaper(_is_enabled: bool) {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(_is_enabled.then(getpid));
}

impl OrphanReaper {
    pub fn adopt() -> Self {
        set_subreaper(true);
        Self { preexisting_children: list_own_children() }
    }
}

impl Drop for OrphanReaper {
    fn drop(&mut self) {
        let start_time = Instant::now();
        // Killing a process can orphan its children.
        while start_time.elapsed() < REAP_TIMEOUT {
            let groups = ProcessGroups::from_processes(
                list_own_children().into_iter().filter(|child| !self.preexisting_children.contains(child)),
            );
            if groups.0.is_empty() {
                break;
            }
            groups.kill_and_reap();
        }
        set_subreaper(false);
    }
}
