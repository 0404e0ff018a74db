//! One execution of one test: the tester of `iopkit-interop`, driven over sockets and pipes.

mod access;
mod assignment;
mod capture;
mod chart;
mod clock;
mod driver;
mod environment;
mod execution;
mod faults;
mod redaction;

pub use iopkit_interop::tester::Timeouts;

pub(crate) use self::access::Access;
pub use self::assignment::{Candidates, PartyAssignment};
pub(crate) use self::driver::AbortReason;
pub use self::environment::{Explain, TestEnvironment};
pub(crate) use self::execution::{RetryPolicy, TestExecution, TestExecutor};
