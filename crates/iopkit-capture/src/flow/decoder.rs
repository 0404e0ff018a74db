//! Decodes a flow that carries the protocol, and resynchronises after gaps.

use std::net::SocketAddr;
use std::time::Duration;

use iopkit_ir::{ConnectionId, LinkEvent, Message, Text};
use iopkit_wire::session::{Envelope, FrameStamp, Session, SessionEvent};
use iopkit_wire::{Codec, CodecError, Connection, ProbeConfidence, Side, Transport};

use super::context::Context;
use crate::summary::Omission;

pub struct FlowDecoder {
    connection: Connection,
    /// Probes for the next message after a gap, without changing the state of the connection's codec.
    probe_codec: Box<dyn Codec>,
    labels: FlowLabels,
    /// The stamp of the `open` event, if the connection is observed from its start.
    open_stamp: Option<FrameStamp>,
    /// Whether the version is fixed and the session has begun.
    has_begun: bool,
    /// Whether the handshake or a message has shown which end is the server.
    are_sides_known: bool,
    /// Indexed by end.
    framing: [Framing; 2],
}

/// What a flow's messages are labelled with.
struct FlowLabels {
    transport: Transport,
    ends: [SocketAddr; 2],
    server_end: usize,
    /// `None` if a router assigns messages to sessions.
    connection: Option<ConnectionId>,
    version: Option<Text>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Framing {
    Exact,
    /// Resumed at bytes that probed as a message. A decode error is then a gap, and no fault of the sender.
    Resynchronised,
    Lost,
}

impl FlowDecoder {
    pub fn start(
        context: &mut Context,
        transport: Transport,
        ends: [SocketAddr; 2],
        server_end: usize,
        open_stamp: Option<FrameStamp>,
    ) -> Self {
        let connection = context.state.router.is_none().then(|| context.sink.allocate_connection());
        let detector = &context.state.detector;
        let is_exact = open_stamp.is_some() || transport == Transport::Udp;
        let mut decoder = Self {
            connection: Connection::new(
                detector.create_codec(transport),
                transport,
                connection.unwrap_or_default(),
            ),
            probe_codec: detector.create_codec(transport),
            labels: FlowLabels { transport, ends, server_end, connection, version: None },
            open_stamp,
            has_begun: false,
            are_sides_known: open_stamp.is_some(),
            framing: [if is_exact { Framing::Exact } else { Framing::Lost }; 2],
        };
        // If the codec decodes several versions, the session begins once the first message has selected one.
        if detector.protocol.factory().versions().is_empty() {
            decoder.begin_session(context);
        }
        decoder
    }

    /// Returns the connection's version if no system describes it.
    pub fn find_unsupported_version(&self, context: &Context) -> Option<&str> {
        let version_systems = context.state.detector.protocol.version_systems();
        self.connection
            .version()
            .filter(|version| version_systems.iter().all(|(_, supported)| supported != version))
    }

    pub fn finish(mut self, context: &mut Context, delayed_since: Option<Duration>) {
        let FrameStamp { frame, time } = context.now();
        let is_incomplete = Side::ALL.into_iter().any(|side| !self.connection.take_unread(side).is_empty());
        if is_incomplete && self.find_unsupported_version(context).is_none() {
            context.record_omission(Omission::IncompleteMessage, frame);
        }
        if let Some(connection) = self.begin_session(context) {
            context.sink.emit(SessionEvent::End { connection, time, delayed_since });
        }
    }

    pub fn handle_close(&mut self, context: &mut Context, end: usize, stamp: FrameStamp) {
        if let Some(connection) = self.begin_session(context) {
            context.sink.emit_message(
                connection,
                stamp,
                self.labels.side(end),
                LinkEvent::Close.to_message(connection),
            );
        }
    }

    pub fn handle_gap(&mut self, context: &mut Context, end: usize, frame: u64) {
        if self.labels.transport == Transport::Udp {
            context.record_omission(Omission::TruncatedDatagram, frame);
        } else {
            context.record_omission(Omission::Gap, frame);
            self.connection.take_unread(self.labels.side(end));
            self.framing[end] = Framing::Lost;
        }
        self.emit_gap(context);
    }

    pub fn handle_bytes(
        &mut self,
        context: &mut Context,
        end: usize,
        stamp: FrameStamp,
        bytes: &[u8],
    ) -> Result<(), CodecError> {
        let sender = self.labels.side(end);
        if self.connection.is_unframed(sender) {
            context.record_omission(Omission::UnrecognisedPayload, stamp.frame);
        }
        if self.framing[end] == Framing::Exact && self.has_begun {
            return self.connection.feed(sender, bytes, |_, message| {
                if let Some(message) = message {
                    self.labels.emit_message(context, end, stamp, message);
                }
            });
        }
        if self.framing[end] == Framing::Lost {
            if self.probe_codec.probe(sender, bytes)? < ProbeConfidence::Likely {
                if !context.state.detector.is_filler(self.labels.transport, sender, bytes)? {
                    context.record_omission(Omission::UnrecognisedPayload, stamp.frame);
                }
                self.emit_gap(context);
                return Ok(());
            }
            self.framing[end] = Framing::Resynchronised;
        }
        self.decode_with_checks(context, end, stamp, bytes)
    }

    /// Decodes `bytes`, and checks the version, the sides and the framing before it emits their messages.
    fn decode_with_checks(
        &mut self,
        context: &mut Context,
        end: usize,
        stamp: FrameStamp,
        bytes: &[u8],
    ) -> Result<(), CodecError> {
        let (sender, mut messages) = (self.labels.side(end), Vec::new());
        self.connection.feed(sender, bytes, |raw, message| {
            messages.extend(message.map(|message| (raw.to_vec(), message)))
        })?;
        if messages.is_empty() || self.find_unsupported_version(context).is_some() {
            return Ok(());
        }
        let is_resynchronised = self.framing[end] == Framing::Resynchronised;
        if is_resynchronised && !self.are_sides_known {
            let mut senders =
                messages.iter().filter_map(|(_, message)| self.probe_codec.infer_sender(message));
            self.are_sides_known = senders.clone().next().is_some();
            if senders.any(|inferred| inferred != sender) {
                let FlowLabels { transport, ends, server_end, .. } = self.labels;
                let swapped = Self::start(context, transport, ends, 1 - server_end, None);
                std::mem::replace(self, swapped).finish(context, Some(Duration::ZERO));
                self.are_sides_known = true;
                return self.handle_bytes(context, end, stamp, bytes);
            }
        }
        self.begin_session(context);
        for (raw, message) in messages {
            if is_resynchronised && !self.is_plausible(sender, &raw, &message)? {
                self.handle_gap(context, end, stamp.frame);
                break;
            }
            self.labels.emit_message(context, end, stamp, message);
        }
        Ok(())
    }

    fn is_plausible(&mut self, sender: Side, raw: &[u8], message: &Message) -> Result<bool, CodecError> {
        Ok(message.link_event() != Some(LinkEvent::DecodeError)
            && self.probe_codec.infer_sender(message) != Some(sender.other())
            && self.probe_codec.probe(sender, raw)? != ProbeConfidence::Mismatch)
    }

    fn emit_gap(&mut self, context: &mut Context) {
        if let Some(connection) = self.begin_session(context) {
            context.sink.emit(SessionEvent::Gap { connection });
        }
    }

    /// Fixes the version and begins the flow's session, on the first call. Returns the session, unless there is a router.
    fn begin_session(&mut self, context: &mut Context) -> Option<ConnectionId> {
        if std::mem::replace(&mut self.has_begun, true) {
            return self.labels.connection;
        }
        // The default system observes the opening of a connection that is skipped, since that may affect its server.
        let is_supported = self.find_unsupported_version(context).is_none();
        self.labels.version = self.connection.version().filter(|_| is_supported).map(Text::from);
        let FlowLabels { transport, ends, server_end, connection, ref version } = self.labels;
        let connection = connection?;
        let session = Session {
            connection,
            client: ends[1 - server_end],
            server: ends[server_end],
            is_sequenced: transport == Transport::Tcp,
            is_start_missing: self.open_stamp.is_none(),
            version: version.clone(),
        };
        context.sink.begin_session(session, self.open_stamp);
        Some(connection)
    }
}

impl FlowLabels {
    fn side(&self, end: usize) -> Side {
        if end == self.server_end { Side::Server } else { Side::Client }
    }

    #[inline]
    fn emit_message(&self, context: &mut Context, end: usize, stamp: FrameStamp, message: Message) {
        let sender = self.side(end);
        if let Some(connection) = self.connection {
            context.sink.emit(SessionEvent::Message { connection, stamp, sender, message });
        } else if let Some(router) = &mut context.state.router {
            let envelope = Envelope {
                source: self.ends[end],
                destination: self.ends[1 - end],
                stamp,
                flow_side: sender,
                is_selected: context.state.detector.is_selected(&self.ends),
                version: self.version.as_ref(),
            };
            router.route_message(envelope, message, &mut context.sink);
        }
    }
}
