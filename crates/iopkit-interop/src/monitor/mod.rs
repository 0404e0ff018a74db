//! The monitor, which gives every verdict: on traces, captures, live runs and runs on models, for `.iop`
//! specifications and model files alike.
//!
//! Each machine instance has its own belief state, and an event touches only the instances that its keys select,
//! so its cost does not grow with their number. Judging instances separately can only allow more than the role
//! does as a whole, so it never gives a false FAIL.

pub(crate) mod belief;
mod binding;
mod context;
mod coverage;
mod dispatch;
mod event;
mod finding;
mod instance;
mod instance_table;
mod loss;
mod memo;
mod observation;
mod party;
mod properties;
mod shared;
mod system;
mod timers;

pub use self::binding::MessageBinding;
pub use self::coverage::Coverage;
pub use self::event::Event;
pub use self::finding::{Finding, Severity};
pub(crate) use self::memo::{MonitorAutomaton, MonitorStateId};
pub use self::observation::Observation;
pub use self::system::Monitor;
