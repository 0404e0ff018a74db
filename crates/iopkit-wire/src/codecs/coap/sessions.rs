//! A CoAP endpoint may be client and server at once. Each direction of requests is a session of its own.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use hashbrown::HashMap;
use iopkit_ir::{ConnectionId, Message};

use crate::Side;
use crate::session::{Envelope, SessionRouter, SessionSink, insert_recent};

/// Longer than EXCHANGE_LIFETIME.
const IDLE_TIMEOUT: Duration = Duration::from_secs(300);

struct OpenSession {
    connection: ConnectionId,
    last_seen: Duration,
    /// The latest message IDs that each side chose.
    ids: Vec<(Side, i64)>,
}

#[derive(Default)]
pub struct EndpointRouter {
    /// By client and server.
    sessions: HashMap<(SocketAddr, SocketAddr), OpenSession>,
}

impl SessionRouter for EndpointRouter {
    fn route_message(&mut self, envelope: Envelope, message: Message, sink: &mut SessionSink) {
        let id = message.get("id").as_int().unwrap_or(-1);
        let is_reply = matches!(message.name(), "ACK" | "RST");
        let find_session = |side| self.sessions.get(&envelope.order_addresses(side));
        let by_id = Side::ALL.into_iter().find(|&side| {
            is_reply && find_session(side).is_some_and(|session| session.ids.contains(&(side.other(), id)))
        });
        let by_code = match message.get("code").as_int() {
            Some(1..=31) if !is_reply => Some(Side::Client),
            Some(200..=299 | 400..=599) => Some(Side::Server),
            _ => None,
        };
        let by_session = || Side::ALL.into_iter().find(|&side| find_session(side).is_some());
        let sender = by_id.or(by_code).or_else(by_session).unwrap_or(if is_reply {
            envelope.flow_side
        } else {
            Side::Client
        });

        let session = self.sessions.entry(envelope.order_addresses(sender)).or_insert_with(|| {
            let connection = sink.begin_routed_session(envelope, sender).connection;
            OpenSession { connection, last_seen: envelope.stamp.time, ids: Vec::new() }
        });
        session.last_seen = envelope.stamp.time;
        if !is_reply {
            insert_recent(&mut session.ids, (sender, id));
        }
        // A capture holds no netmask, so a subnet's broadcast address cannot be distinguished from a host.
        let is_multicast = envelope.destination.ip().is_multicast()
            || matches!(envelope.destination.ip(), IpAddr::V4(ip) if ip.is_broadcast());
        sink.emit_message(
            session.connection,
            envelope.stamp,
            sender,
            if is_multicast { message.with("multicast", true) } else { message },
        );
    }

    fn end_idle_sessions(&mut self, now: Duration, sink: &mut SessionSink) {
        let idle = self.sessions.extract_if(|_, session| now > session.last_seen + IDLE_TIMEOUT);
        sink.end_routed_sessions(idle.map(|(_, session)| session.connection).collect(), now);
    }

    fn end_all_sessions(&mut self, now: Duration, sink: &mut SessionSink) {
        sink.end_routed_sessions(self.sessions.drain().map(|(_, session)| session.connection).collect(), now);
    }

    fn entry_count(&self) -> usize {
        self.sessions.len()
    }
}
