//! One function for each command of the `iopkit` program.
//!
//! Each takes an options type and returns a result type, which converts to a [`Report`](crate::Report) with `From`.
//! A failed test or a finding is a result. Only bad input is an error. No operation prints: progress and warnings go to
//! the [`Observer`](crate::Observer) in its options. The [crate's documentation](crate) lists them, with examples.

mod audit;
mod graphs;
mod judge;
mod live;
mod runs;
mod specification;

pub use self::audit::*;
pub use self::graphs::*;
pub use self::judge::*;
pub use self::live::*;
pub use self::runs::*;
pub use self::specification::*;
