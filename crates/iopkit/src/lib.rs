#![doc = include_str!("library.md")]

// A module imports only from those below it.
#[cfg(feature = "cli")]
pub mod cli;

pub mod operations;

mod reporting;

pub mod inputs;

mod files;
mod runtime;

pub use iopkit_audit as audit;
pub use iopkit_capture as capture;
pub use iopkit_interop as interop;
pub use iopkit_ir as ir;
pub use iopkit_live as live;
pub use iopkit_lts as lts;
pub use iopkit_report as report;
pub use iopkit_report::{Report, Verdict};
pub use iopkit_spec as spec;
pub use iopkit_ttcn3 as ttcn3;
pub use iopkit_wire as wire;

#[cfg(feature = "cli")]
pub use self::cli::run;
pub use self::files::input::InputError;
pub use self::files::output::{Document, ModelFormat, OutputError};
pub use self::inputs::{packs, saved_suite};
pub use self::operations::judge_capture;
pub use self::runtime::{Event, Observer, SearchLimits, create_process_budget};
