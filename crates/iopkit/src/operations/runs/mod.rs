//! Runs of tests on models, and the result type that live runs share with them.

mod models;
mod result;
mod simulator;

pub(super) use self::models::run_on_specifications;
pub use self::models::{RunError, RunOptions, run_on_models};
pub use self::result::{Failure, RunResult};
pub use self::simulator::RunMode;
