//! Groups tshark's packets into sessions.

use std::net::SocketAddr;
use std::time::Duration;

use hashbrown::{HashMap, HashSet};
use iopkit_ir::LinkEvent;
use iopkit_wire::dissector::{DISSECTOR_ERROR, DissectorMapping};
use iopkit_wire::session::{FrameStamp, Session, SessionEvent};
use iopkit_wire::{Side, Transport};

use super::messages::split_pdus;
use super::packet::{Layer, has_field, list_occurrences, parse_addresses, parse_field};
use super::types::{FieldTypes, parse_number};
use crate::flow::Context;
use crate::summary::Omission;

const FIN: i64 = 0x01;
const SYN: i64 = 0x02;
const RESET: i64 = 0x04;
const ACK: i64 = 0x10;
/// The fields by which tshark reports that the capture lacks data.
const LOSS_FIELDS: [&str; 3] = ["tcp.analysis.lost_segment", "tcp.analysis.ack_lost_segment", "_ws.short"];

/// A session's two addresses, sorted.
type SessionKey = [SocketAddr; 2];

struct OpenSession {
    session: Session,
    /// Indexed by side.
    is_closed: [bool; 2],
    delayed_since: Option<Duration>,
}

pub struct SessionTable<'a> {
    mapping: &'a DissectorMapping,
    types: &'a FieldTypes,
    /// The end of the preceding streams, to which the frame numbers and times of the packets are added.
    offset: FrameStamp,
    sessions: HashMap<SessionKey, OpenSession>,
    /// The client and the server of each connection that has a handshake and no message yet.
    handshakes: HashSet<[SocketAddr; 2]>,
}

impl<'a> SessionTable<'a> {
    pub fn new(mapping: &'a DissectorMapping, types: &'a FieldTypes, offset: FrameStamp) -> Self {
        Self { mapping, types, offset, sessions: HashMap::new(), handshakes: HashSet::new() }
    }

    pub fn finish(mut self, context: &mut Context) {
        let mut keys: Vec<_> = self.sessions.keys().copied().collect();
        keys.sort_unstable();
        keys.into_iter().for_each(|key| self.end_session(context, key));
    }

    /// Returns `None` if the packet belongs to no session.
    pub fn add_packet(&mut self, context: &mut Context, layers: &[Layer]) -> Option<()> {
        let time =
            Duration::try_from_secs_f64(parse_field(layers, &["frame.time_relative"])?).unwrap_or_default();
        let stamp = FrameStamp {
            frame: self.offset.frame + parse_field::<u64>(layers, &["frame.number"])?,
            time: self.offset.time.saturating_add(time).max(context.now().time),
        };
        context.state.summary.end = stamp;
        let ends @ [source, destination] = parse_addresses(layers)?;
        let flags = list_occurrences(layers, "tcp.flags").pop().and_then(parse_number);
        let (transport, flags) = flags.map_or((Transport::Udp, 0), |flags| (Transport::Tcp, flags));
        *context
            .state
            .summary
            .frame_counts_by_port
            .entry((transport, source.port().min(destination.port())))
            .or_default() += 1;
        // An ICMP error quotes the datagram that caused it.
        if has_field(layers, "icmp")
            || has_field(layers, "icmpv6")
            || !context.state.detector.is_selected(&ends)
        {
            return None;
        }
        let key = [source.min(destination), source.max(destination)];
        let (has_loss, is_closing) =
            (LOSS_FIELDS.iter().any(|field| has_field(layers, field)), flags & (FIN | RESET) != 0);
        if flags & (SYN | ACK) == SYN {
            self.end_session(context, key);
            self.handshakes.insert(ends);
        } else if (has_loss || is_closing) && !self.sessions.contains_key(&key) {
            self.handshakes.remove(&ends);
            self.handshakes.remove(&[destination, source]);
        }
        let pdus = split_pdus(layers, self.mapping);
        let mut pdus: Vec<_> =
            pdus.iter().map(|pdu| (pdu.layers, pdu.build_messages(self.mapping, self.types))).collect();
        if pdus.iter().flat_map(|(_, messages)| messages).any(Option::is_some)
            && !self.sessions.contains_key(&key)
        {
            self.begin_session(context, key, transport, ends);
        }
        let is_framing_exact = !has_loss
            && self.sessions.get(&key).is_some_and(|OpenSession { session, delayed_since, .. }| {
                delayed_since.is_none() && !(session.is_sequenced && session.is_start_missing)
            });
        for (layers, messages) in &mut pdus {
            if has_field(layers, "_ws.short") {
                *messages = vec![None];
            } else if has_field(layers, "_ws.malformed") && is_framing_exact {
                *messages = vec![Some(DISSECTOR_ERROR.to_message())];
            }
        }
        let has_unread_payload = if pdus.is_empty() {
            (has_field(layers, "data.data") || has_field(layers, "_ws.short"))
                && context.state.detector.expects_protocol(transport, &ends)
        } else {
            pdus.iter().flat_map(|(_, messages)| messages).any(Option::is_none)
        };
        if has_unread_payload {
            context.record_omission(Omission::UnrecognisedPayload, stamp.frame);
        }
        let mut messages: Vec<_> = pdus.into_iter().flat_map(|(_, messages)| messages).flatten().collect();
        let OpenSession { session, is_closed, delayed_since } = self.sessions.get_mut(&key)?;
        let connection = session.connection;
        let sender = if source == session.client { Side::Client } else { Side::Server };
        if has_loss {
            *delayed_since = Some(Duration::ZERO);
            context.record_omission(Omission::Gap, stamp.frame);
            context.sink.emit(SessionEvent::Gap { connection });
        }
        if is_closing && !std::mem::replace(&mut is_closed[sender as usize], true) {
            messages.push(LinkEvent::Close.to_message(connection));
        }
        messages
            .into_iter()
            .for_each(|message| context.sink.emit_message(connection, stamp, sender, message));
        if *is_closed == [true; 2] {
            self.end_session(context, key);
        }
        Some(())
    }

    fn begin_session(
        &mut self,
        context: &mut Context,
        key: SessionKey,
        transport: Transport,
        ends: [SocketAddr; 2],
    ) {
        let opener = (0..2).find(|&end| self.handshakes.remove(&[ends[end], ends[1 - end]]));
        let server_end = context.state.detector.infer_server_end(transport, &ends, opener, 0);
        let connection = context.sink.allocate_connection();
        let session = Session {
            connection,
            client: ends[1 - server_end],
            server: ends[server_end],
            is_sequenced: transport == Transport::Tcp,
            is_start_missing: opener.is_none(),
            version: None,
        };
        context.sink.begin_session(session.clone(), opener.map(|_| context.now()));
        self.sessions.insert(key, OpenSession { session, is_closed: [false; 2], delayed_since: None });
    }

    fn end_session(&mut self, context: &mut Context, key: SessionKey) {
        if let Some(OpenSession { session, delayed_since, .. }) = self.sessions.remove(&key) {
            context.sink.emit(SessionEvent::End {
                connection: session.connection,
                time: context.now().time,
                delayed_since,
            });
        }
    }
}
