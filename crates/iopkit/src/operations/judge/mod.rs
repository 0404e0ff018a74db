//! Verdicts on recorded traffic.

mod capture;
mod capture_report;
mod omissions;
mod trace;

pub use self::capture::{CaptureError, CaptureOptions, CaptureResult, judge_capture, judge_capture_file};
pub use self::trace::{Observed, TraceError, TraceFinding, TraceOptions, TraceResult, judge_trace};
