//! What a command gets besides its arguments.

use crate::runtime::Observer;

pub struct Context {
    pub observer: Observer,
    /// Whether the process is the `iopkit` program, and not a program that calls [`run`](crate::run).
    pub owns_process: bool,
    /// Returns the definition of the whole command line.
    pub describe_cli: fn() -> clap::Command,
}
