//! The memory budget of this process, measured by the operating system.

use std::sync::LazyLock;

use iopkit_lts::{MemoryBudget, MemoryUsage};
use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

/// Returns a budget of `bytes` for the whole process. The default is the least of 4 GiB, the machine's available
/// memory and the limit of the process's control group.
pub fn create_process_budget(bytes: Option<usize>) -> MemoryBudget {
    static DEFAULT_BYTES: LazyLock<usize> = LazyLock::new(|| {
        let available = read_available_bytes().and_then(|bytes| usize::try_from(bytes).ok());
        available.unwrap_or(usize::MAX).min(MemoryBudget::default().bytes)
    });
    MemoryBudget { bytes: bytes.unwrap_or_else(|| *DEFAULT_BYTES), probe: Some(measure_usage) }
}

fn read_available_bytes() -> Option<u64> {
    let (mut system, pid) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let refresh_kind = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, refresh_kind);
    let cgroup_limit = system.process(pid).and_then(|process| Some(process.cgroup_limits()?.total_memory));
    // `available_memory` is 0 if the system does not report it.
    cgroup_limit.into_iter().chain([system.available_memory()]).filter(|&bytes| bytes > 0).min()
}

/// A search calls this for each mebibyte of growth. `memory_stats` reads one short file, where `sysinfo` reads several.
fn measure_usage() -> Option<MemoryUsage> {
    let usage = memory_stats::memory_stats()?;
    let free_address_space = get_address_space_limit().map(|limit| limit.saturating_sub(usage.virtual_mem));
    Some(MemoryUsage { resident_bytes: usage.physical_mem, free_address_space })
}

fn get_address_space_limit() -> Option<usize> {
    cfg_select! {
        // OpenBSD has no RLIMIT_AS.
        target_os = "openbsd" => None,
        _ => rustix::process::getrlimit(rustix::process::Resource::As).current?.try_into().ok(),
    }
}
