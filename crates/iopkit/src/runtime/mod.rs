//! What a caller gives every operation: an observer, and limits on states and memory.

mod limits;
mod memory;
mod observer;

pub use self::limits::SearchLimits;
pub use self::memory::create_process_budget;
pub(crate) use self::observer::Task;
pub use self::observer::{Event, Observer};
