//! The state that the monitors of all parties share.

use iopkit_ir::{ConnectionId, LocalityMap};

use super::finding::Finding;
use super::observation::Micros;

#[derive(Debug, Default)]
pub(super) struct SharedState {
    /// Holds only the connections that have a gap or are on a lossy link.
    pub connections: LocalityMap<ConnectionId, ConnectionState>,
    pub findings: Vec<Finding>,
    /// A link was observed to lose a message, so a missing reply is no party's fault.
    pub is_loss_observed: bool,
}

#[derive(Debug, Default)]
pub(super) struct ConnectionState {
    /// Some of its traffic was not observed.
    pub has_gap: bool,
    /// For each party, the time of its last output. It is kept only on lossy links.
    pub last_outputs: Vec<Micros>,
}
