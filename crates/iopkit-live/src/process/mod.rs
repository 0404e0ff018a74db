//! Operating system facilities: child processes, signals, polling, ports and network namespaces.

pub(crate) mod child;
pub(crate) mod command;
pub(crate) mod interrupt;
pub(crate) mod isolation;
pub(crate) mod load;
pub(crate) mod log;
pub(crate) mod poll;
pub(crate) mod ports;
#[cfg_attr(not(target_os = "linux"), path = "proc_unsupported.rs")]
pub(crate) mod proc;
pub(crate) mod tree;
