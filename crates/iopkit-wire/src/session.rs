//! Sessions of captured traffic, and the interface through which a codec groups messages into them.

use std::net::SocketAddr;
use std::time::Duration;

use iopkit_ir::{ConnectionId, LinkEvent, Message, Text};

use crate::Side;
use crate::fields::set_connection;

/// A frame's number, counted from 1, and its time since the first frame. The time never decreases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FrameStamp {
    pub frame: u64,
    pub time: Duration,
}

/// The messages between one client and one server that are judged as one connection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Session {
    pub connection: ConnectionId,
    pub client: SocketAddr,
    pub server: SocketAddr,
    /// Whether sequence numbers show which data was missed and which arrived, as in TCP.
    pub is_sequenced: bool,
    /// Whether the session may have begun before its first observed message.
    pub is_start_missing: bool,
    /// The protocol version that the codec reports, or `None` for its default version.
    pub version: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SessionEvent {
    Begin(Session),
    Message {
        connection: ConnectionId,
        stamp: FrameStamp,
        sender: Side,
        message: Message,
    },
    /// Messages may be missing at this point.
    Gap {
        connection: ConnectionId,
    },
    /// The server of `upstream` forwards its requests, as the client of `downstream`.
    Forward {
        upstream: ConnectionId,
        downstream: ConnectionId,
    },
    End {
        connection: ConnectionId,
        time: Duration,
        /// From this time on, a missed deadline may be due to the network or the capture.
        delayed_since: Option<Duration>,
    },
}

/// The addresses and the frame of a captured message.
#[derive(Clone, Copy, Debug)]
pub struct Envelope<'a> {
    pub source: SocketAddr,
    pub destination: SocketAddr,
    pub stamp: FrameStamp,
    /// The sender's side of the flow, which is a heuristic for UDP.
    pub flow_side: Side,
    /// Whether the flow passes the user's port filter.
    pub is_selected: bool,
    /// See [`Session::version`].
    pub version: Option<&'a Text>,
}

/// Groups messages into sessions, for a protocol in which a session is not one flow.
pub trait SessionRouter: Send {
    /// Emits `message` in each session that it belongs to, and begins a session if required.
    fn route_message(&mut self, envelope: Envelope, message: Message, sink: &mut SessionSink);

    /// Ends the sessions whose idle timeout has expired at `now`.
    fn end_idle_sessions(&mut self, now: Duration, sink: &mut SessionSink);

    fn end_all_sessions(&mut self, now: Duration, sink: &mut SessionSink);

    /// The number of entries that [`end_idle_sessions`](Self::end_idle_sessions) visits.
    fn entry_count(&self) -> usize;

    /// Whether a session can continue on other ports than it began on. If so, the router also receives the messages
    /// that fail the port filter.
    fn follows_other_ports(&self) -> bool {
        false
    }
}

/// Numbers sessions, and passes their events to a callback.
pub struct SessionSink<'a> {
    last_connection: &'a mut ConnectionId,
    callback: &'a mut dyn FnMut(SessionEvent),
}

impl<'a> SessionSink<'a> {
    pub fn new(last_connection: &'a mut ConnectionId, callback: &'a mut dyn FnMut(SessionEvent)) -> Self {
        Self { last_connection, callback }
    }

    pub fn allocate_connection(&mut self) -> ConnectionId {
        self.last_connection.0 += 1;
        *self.last_connection
    }

    #[inline]
    pub fn emit(&mut self, event: SessionEvent) {
        (self.callback)(event);
    }

    /// Emits `message` with its connection field set to `connection`.
    #[inline]
    pub fn emit_message(
        &mut self,
        connection: ConnectionId,
        stamp: FrameStamp,
        sender: Side,
        mut message: Message,
    ) {
        set_connection(&mut message, connection);
        self.emit(SessionEvent::Message { connection, stamp, sender, message });
    }

    /// Begins `session`. `open_stamp` is given if its handshake was observed, and becomes an `open` event.
    pub fn begin_session(&mut self, session: Session, open_stamp: Option<FrameStamp>) {
        let connection = session.connection;
        self.emit(SessionEvent::Begin(session));
        if let Some(stamp) = open_stamp {
            self.emit_message(connection, stamp, Side::Client, LinkEvent::Open.to_message(connection));
        }
    }

    /// Begins a router's session, in which `sender` sent the message of `envelope`. A capture cannot show that
    /// such a session is observed from its start, or that none of its messages is missing.
    pub fn begin_routed_session(&mut self, envelope: Envelope, sender: Side) -> Session {
        let (client, server) = envelope.order_addresses(sender);
        let (connection, version) = (self.allocate_connection(), envelope.version.cloned());
        let session =
            Session { connection, client, server, is_sequenced: false, is_start_missing: true, version };
        self.begin_session(session.clone(), None);
        session
    }

    /// Ends a router's sessions, in the order in which they began.
    pub fn end_routed_sessions(&mut self, mut connections: Vec<ConnectionId>, time: Duration) {
        connections.sort_unstable();
        for connection in connections {
            self.emit(SessionEvent::End { connection, time, delayed_since: None });
        }
    }
}

impl Envelope<'_> {
    /// Returns the client's and the server's address, given that `sender` sent the message.
    pub fn order_addresses(self, sender: Side) -> (SocketAddr, SocketAddr) {
        match sender {
            Side::Client => (self.source, self.destination),
            Side::Server => (self.destination, self.source),
        }
    }
}

/// Adds `item` to a set that keeps only its 32 newest items.
pub(crate) fn insert_recent<T: PartialEq>(items: &mut Vec<T>, item: T) {
    const CAPACITY: usize = 32;
    if !items.contains(&item) {
        if items.len() == CAPACITY {
            items.remove(0);
        }
        items.push(item);
    }
}
