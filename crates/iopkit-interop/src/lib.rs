//! Systems of communicating parties: search, criteria, purposes, generation and the monitor.
//! Nothing here reads a file or a clock.

mod budget;
mod causes;
mod check;
mod configuration;
mod criteria;

pub mod drivers;
pub mod generate;
mod lists;
pub mod monitor;
mod network;
mod parties;
mod planner;
mod purpose;
mod search;
pub mod suite;
pub mod tester;
mod trace;

pub use check::{Checked, Fault, FaultKind, check};
pub use criteria::{Criterion, Interoperability, Violation, interoperate};
pub use iopkit_ir::{DEFAULT_BOUND, Link, LinkFaults, Party, Purpose, PurposeError, Vocabulary, Wiring};
pub use purpose::PurposeMatcher;
pub use search::{Extent, Limits};

pub use trace::{TraceError, TraceEvent, TraceVerdict, judge_trace, read_trace};
