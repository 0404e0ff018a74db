//! Follows test purposes: over the moves of a search, and over observed events.

mod derive;
mod goal;
mod matcher;

pub(crate) use self::goal::Goal;
pub use self::matcher::PurposeMatcher;
