//! Flows: a TCP connection, or the datagrams between two addresses. A flow's two ends are numbered 0 and 1.
//!
//! The `table` finds each packet's flow, whose `transport` state orders its bytes. In its `state`, a flow is first
//! subject to a `probe`, and then passed to a `decoder` or ignored.

mod context;
mod decoder;
mod detector;
mod probe;
mod state;
mod table;
mod transport;
mod unread;

pub use self::context::{Context, SharedState};
pub use self::table::FlowTable;
