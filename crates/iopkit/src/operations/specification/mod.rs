//! Operations that search a specification, and the export of the tests that they generate.

mod check;
mod export;
mod generate;
mod generate_report;
mod interop;
mod ttcn3_module;

pub(super) use self::check::check_systems;
pub use self::check::{CheckOptions, CheckResult, CheckedSystem, check_specification};
pub use self::export::{ExportError, ExportOptions, ExportResult, export_suite};
pub(super) use self::generate::generate_covering_suite;
pub use self::generate::{
    CoverageSummary, GenerateError, GenerateOptions, GenerateResult, RejectedPurpose, generate_suite,
};
pub use self::interop::{InteropError, InteropOptions, InteropResult, check_interoperability};
