//! A SIP session is one hop of one call: from a caller or a proxy to the next proxy or the callee.
//!
//! Addresses alone do not find the hop. Requests in a dialog go to its Contact address, over other
//! connections, and past proxies that did not record a route; such a request belongs to both outer hops.

use std::net::SocketAddr;
use std::time::Duration;

use hashbrown::HashMap;
use iopkit_ir::{ConnectionId, LinkEvent, Message, Value};

use crate::Side;
use crate::session::{Envelope, SessionEvent, SessionRouter, SessionSink, insert_recent};

/// Longer than 64 times T1, after which no transaction is left.
const IDLE_TIMEOUT: Duration = Duration::from_secs(40);
/// Longer than a proxy's Timer C.
const RINGING_IDLE_TIMEOUT: Duration = Duration::from_secs(300);
const CALL_IDLE_TIMEOUT: Duration = Duration::from_secs(12 * 3600);
const MAX_HOPS: usize = 256;

struct Hop {
    connection: ConnectionId,
    /// By side.
    ends: [SocketAddr; 2],
    client_tag: Value,
    server_tags: Vec<Value>,
    /// The sender and the branch of each recent request.
    branches: Vec<(Side, Value)>,
    last_seen: Duration,
    idle_timeout: Duration,
}

impl Hop {
    fn infer_sender_by_branch(&self, message: &Message) -> Option<Side> {
        let (requester, _) =
            self.branches.iter().rfind(|(_, branch)| is_same_token(branch, message.get("branch")))?;
        Some(if is_request(message) { *requester } else { requester.other() })
    }

    fn infer_sender_by_tags(&self, message: &Message) -> Option<Side> {
        let requester = match [message.get("from_tag"), message.get("to_tag")]
            .map(|tag| is_same_token(tag, &self.client_tag))
        {
            [true, _] => Side::Client,
            [false, true] => Side::Server,
            [false, false] => return None,
        };
        Some(if is_request(message) { requester } else { requester.other() })
    }

    fn count_matching_addresses(&self, envelope: Envelope, sender: Side) -> usize {
        usize::from(self.ends[sender as usize] == envelope.source)
            + usize::from(self.ends[sender.other() as usize] == envelope.destination)
    }

    fn has_dialog(&self, message: &Message) -> bool {
        ["from_tag", "to_tag"]
            .iter()
            .any(|tag| self.server_tags.iter().any(|known| is_same_token(known, message.get(tag))))
    }

    fn record_message(&mut self, sender: Side, message: &Message, now: Duration) {
        self.last_seen = now;
        if is_request(message) {
            insert_recent(&mut self.branches, (sender, message.get("branch").clone()));
        } else if sender == Side::Server && *message.get("to_tag") != Value::None {
            insert_recent(&mut self.server_tags, message.get("to_tag").clone());
        }
        match (message.get("method").as_text(), message.get("code").as_int()) {
            (Some("INVITE"), Some(200..300)) => self.idle_timeout = CALL_IDLE_TIMEOUT,
            (Some("INVITE"), _) if self.idle_timeout == CALL_IDLE_TIMEOUT => {}
            (Some("INVITE"), Some(100..200)) => self.idle_timeout = RINGING_IDLE_TIMEOUT,
            (Some("INVITE"), Some(300..)) | (Some("BYE"), _) => self.idle_timeout = IDLE_TIMEOUT,
            _ => {}
        }
    }
}

/// Tokens compare without case (RFC 3261, 7.3.1).
fn is_same_token(left: &Value, right: &Value) -> bool {
    left == right
        || left.as_bytes().zip(right.as_bytes()).is_some_and(|(left, right)| left.eq_ignore_ascii_case(right))
}

fn is_request(message: &Message) -> bool {
    message.name() != "RESPONSE"
}

/// The hops that a message belongs to, each with the side that sent it.
fn find_hops(hops: &[Hop], envelope: Envelope, message: &Message) -> Vec<(usize, Side)> {
    let by = |infer_sender: fn(&Hop, &Message) -> Option<Side>| -> Vec<_> {
        hops.iter()
            .enumerate()
            .filter_map(|(index, hop)| Some((index, infer_sender(hop, message)?)))
            .collect()
    };
    let (by_branch, by_tags) = (by(Hop::infer_sender_by_branch), by(Hop::infer_sender_by_tags));
    let ends = |(index, side): &(usize, Side)| hops[*index].count_matching_addresses(envelope, *side);
    if let Some(exact) = by_branch.iter().chain(&by_tags).find(|found| ends(found) == 2) {
        return vec![*exact];
    }
    // Between other addresses, only a request in a dialog or a message of a known transaction belongs here.
    let in_dialog =
        is_request(message) && *message.get("to_tag") != Value::None && message.name() != "CANCEL";
    let related = match message.name() {
        _ if in_dialog && by_branch.is_empty() => by_tags,
        _ if in_dialog => by_branch,
        "RESPONSE" | "CANCEL" => by_branch,
        _ => Vec::new(),
    };
    let mut partial_matches: Vec<_> = related.iter().copied().filter(|found| ends(found) == 1).collect();
    if partial_matches.iter().any(|(index, _)| hops[*index].has_dialog(message)) {
        partial_matches.retain(|(index, _)| hops[*index].has_dialog(message));
    }
    if partial_matches.is_empty() && related.len() == 1 && envelope.is_selected {
        related
    } else {
        partial_matches
    }
}

#[derive(Default)]
pub struct HopRouter {
    /// By Call-ID.
    calls: HashMap<Value, Vec<Hop>>,
}

impl HopRouter {
    fn end_hops(&mut self, now: Duration, sink: &mut SessionSink, should_end: impl Fn(&Hop) -> bool) {
        let mut ended = Vec::new();
        self.calls.retain(|_, hops| {
            ended.extend(hops.extract_if(.., |hop| should_end(hop)).map(|hop| hop.connection));
            !hops.is_empty()
        });
        sink.end_routed_sessions(ended, now);
    }
}

impl SessionRouter for HopRouter {
    fn route_message(&mut self, envelope: Envelope, message: Message, sink: &mut SessionSink) {
        let call = message.get("call");
        let mut found =
            self.calls.get(call).map(|hops| find_hops(hops, envelope, &message)).unwrap_or_default();
        if found.is_empty() && !envelope.is_selected {
            return;
        }
        let hops = self.calls.entry(call.clone()).or_default();
        if found.is_empty() {
            if hops.len() == MAX_HOPS {
                sink.end_routed_sessions(vec![hops.remove(0).connection], envelope.stamp.time);
            }
            let sender = match message.name() {
                _ if message.link_event() == Some(LinkEvent::DecodeError) => envelope.flow_side,
                "RESPONSE" => Side::Server,
                _ => Side::Client,
            };
            let session = sink.begin_routed_session(envelope, sender);
            let forwarded = (Side::Client, message.get("previous").clone());
            if let Some(upstream) =
                hops.iter().rfind(|hop| sender == Side::Client && hop.branches.contains(&forwarded))
            {
                sink.emit(SessionEvent::Forward {
                    upstream: upstream.connection,
                    downstream: session.connection,
                });
            }
            found.push((hops.len(), sender));
            hops.push(Hop {
                connection: session.connection,
                ends: [session.client, session.server],
                client_tag: message.get("from_tag").clone(),
                server_tags: Vec::new(),
                branches: Vec::new(),
                last_seen: envelope.stamp.time,
                idle_timeout: IDLE_TIMEOUT,
            });
        }
        for ((index, sender), message) in found.iter().zip(std::iter::repeat_n(message, found.len())) {
            hops[*index].record_message(*sender, &message, envelope.stamp.time);
            sink.emit_message(hops[*index].connection, envelope.stamp, *sender, message);
        }
    }

    fn end_idle_sessions(&mut self, now: Duration, sink: &mut SessionSink) {
        self.end_hops(now, sink, |hop| now > hop.last_seen + hop.idle_timeout);
    }

    fn end_all_sessions(&mut self, now: Duration, sink: &mut SessionSink) {
        self.end_hops(now, sink, |_| true);
    }

    fn entry_count(&self) -> usize {
        self.calls.len()
    }

    fn follows_other_ports(&self) -> bool {
        true
    }
}
