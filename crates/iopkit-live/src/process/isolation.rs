//! Network isolation for programs that bind every interface regardless of configuration.

use crate::error::{IoContext, Result};

/// Moves this thread, and the threads and processes that it later starts, to a network namespace that has
/// only loopback. Without root, the process must be single-threaded.
pub fn enter_private_network() -> Result<()> {
    unshare_network().context("make a network namespace that has only loopback")
}

#[cfg(target_os = "linux")]
fn unshare_network() -> std::io::Result<()> {
    use std::process::Command;

    use nix::sched::{CloneFlags, unshare};

    if super::proc::has_only_loopback() {
        return Ok(());
    }
    if unshare(CloneFlags::CLONE_NEWNET).is_err() {
        let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNET)?;
        std::fs::write("/proc/self/setgroups", "deny")?;
        std::fs::write("/proc/self/uid_map", format!("0 {user} 1"))?;
        std::fs::write("/proc/self/gid_map", format!("0 {group} 1"))?;
    }
    let to_error = |problem| std::io::Error::other(format!("`ip link set lo up` (from iproute2): {problem}"));
    let output = Command::new("ip").args(["link", "set", "lo", "up"]).output();
    let output = output.map_err(|error| to_error(error.to_string()))?;
    if output.status.success() {
        Ok(())
    } else {
        Err(to_error(String::from_utf8_lossy(&output.stderr).into()))
    }
}

#[cfg(not(target_os = "linux"))]
fn unshare_network() -> std::io::Result<()> {
    Err(std::io::Error::other("only Linux has network namespaces"))
}
