//! Operations on existing test suites, in TTCN-3 or as model files.

mod baseline;
mod findings;
mod report;
mod select;
mod show;

pub use self::findings::{AuditError, AuditOptions, AuditResult, SyntaxResult, audit_suites, check_syntax};
pub use self::select::{DroppedTest, SelectOptions, SelectResult, select_tests};
pub(super) use self::show::build_extracted_graph;
pub use self::show::{ShowOptions, ShowResult, show_test};
