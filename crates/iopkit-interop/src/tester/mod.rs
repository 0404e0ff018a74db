//! The tester: it follows a test's plan, has the monitor judge what happens, and plans again when an implementation
//! takes another legal branch.
//!
//! It has no clock and no socket. A driver reports events and times, and carries out the actions that it polls:
//!
//! ```text
//! while tester.outcome().is_none() {
//!     while let Some(action) = tester.poll_action(now) { /* carry it out */ }
//!     // Wait for an event until `tester.poll_timeout()`, then call `handle_event` or `handle_timeout`.
//! }
//! ```
//!
//! The loop, the script and replanning are the same for every driver. How the tester waits depends on the
//! [`TesterMode`]. Without times, the driver reports every event in exact order, and the whole [`TesterState`] is
//! hashable. With times, the tester holds messages back, simulates parties and waits for deadlines.

mod context;
mod execution;
mod goal;
mod interface;
mod matching;
mod outcome;
mod script;
mod state_machine;
mod timed;
mod untimed;

pub use self::context::{PreparedTest, TestContext, TestError};
pub use self::interface::{
    MessageId, TesterAction, TesterEvent, TesterMode, TimedOptions, Timeouts, Transmission,
};
pub use self::outcome::{Departure, MissedTarget, TestOutcome};
pub use self::script::ScriptStep;
pub use self::state_machine::{Tester, TesterState};
pub use self::timed::{Admission, LinkNote, TimedRecord, TranscriptEntry, TranscriptEvent, declares_opening};
