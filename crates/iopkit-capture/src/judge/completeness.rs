//! Checks the user's declaration that a capture is complete against what the capture shows.

use std::net::SocketAddr;

use hashbrown::HashSet;
use iopkit_interop::monitor::Observation;
use iopkit_wire::session::Session;

/// Tracks the servers whose whole history a monitor has.
pub struct Completeness {
    is_declared: bool,
    incomplete_servers: HashSet<SocketAddr>,
    /// The client and the server of each datagram session that has ended.
    timed_out_pairs: HashSet<(SocketAddr, SocketAddr)>,
    /// Any server may have received a multicast request, in a session that is not its own.
    has_multicast: bool,
}

impl Completeness {
    pub fn new(is_declared: bool) -> Self {
        Self {
            is_declared,
            incomplete_servers: HashSet::new(),
            timed_out_pairs: HashSet::new(),
            has_multicast: false,
        }
    }

    pub fn get_observation(&self, server: SocketAddr) -> Observation {
        if self.is_complete(server) { Observation::CompleteCapture } else { Observation::Capture }
    }

    pub fn is_complete(&self, server: SocketAddr) -> bool {
        self.is_declared && !self.incomplete_servers.contains(&server)
    }

    /// Returns whether the history of `server` was complete until now.
    pub fn mark_incomplete(&mut self, server: SocketAddr) -> bool {
        self.is_declared && self.incomplete_servers.insert(server)
    }

    /// A datagram session ends by a timeout, and its exchanges may go on in a later session.
    pub fn record_timeout(&mut self, client: SocketAddr, server: SocketAddr) {
        if self.is_complete(server) {
            self.timed_out_pairs.insert((client, server));
        }
    }

    /// Returns whether the capture shows that `session` has a history which its monitor lacks.
    pub fn check_session(&mut self, session: &Session) -> bool {
        self.has_multicast |= session.server.ip().is_multicast();
        if session.is_sequenced {
            return session.is_start_missing;
        }
        self.is_declared
            && (self.has_multicast || self.timed_out_pairs.contains(&(session.client, session.server)))
    }
}
