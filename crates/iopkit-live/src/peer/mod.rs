//! Running implementations, and the pool that reuses them between tests.

mod instance;
mod pool;

pub(crate) use self::instance::{PartyBinding, Peer, PeerEvent};
pub(crate) use self::pool::PeerPool;
