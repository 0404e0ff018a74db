//! Operations on projects and real implementations.

mod environment;
mod error;
mod filter;
mod init;
mod merge;
mod project;
mod replay;
mod selection;
mod session;
mod suite;

pub use self::error::{LiveError, MissingImplementation};
pub use self::init::{InitError, InitOptions, InitResult, init_project};
pub use self::merge::{MergeError, MergeOptions, merge_results};
pub use self::project::{TestOptions, test_project};
pub use self::replay::{ReplayOptions, replay_fault};
pub use self::selection::ImplementationNames;
pub use self::session::LiveSettings;
pub use self::suite::{LiveRunOptions, run_live};
