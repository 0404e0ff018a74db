//! The state machine of a flow: it is probed, and then decoded or ignored.

use std::net::SocketAddr;
use std::time::Duration;

use iopkit_wire::session::FrameStamp;
use iopkit_wire::{CodecError, ProbeConfidence, Side, Transport};

use super::context::Context;
use super::decoder::FlowDecoder;
use super::detector::Detector;
use super::probe::{Chunk, Decision, Probe};
use crate::packet::StreamEvent;
use crate::summary::Omission;

pub struct Flow {
    transport: Transport,
    pub ends: [SocketAddr; 2],
    /// `None` once the flow has been accepted or rejected.
    probe: Option<Box<Probe>>,
    decoder: Option<Box<FlowDecoder>>,
    /// The frame of the first gap that occurred before decoding began.
    first_gap_frame: Option<u64>,
    /// Whether a probed segment had the protocol's signature.
    has_signature: bool,
}

impl Flow {
    pub fn new(transport: Transport, ends: [SocketAddr; 2]) -> Self {
        Self {
            transport,
            ends,
            probe: Some(Box::default()),
            decoder: None,
            first_gap_frame: None,
            has_signature: false,
        }
    }

    pub fn is_decoding(&self) -> bool {
        self.decoder.is_some()
    }

    pub fn is_ignored(&self) -> bool {
        self.probe.is_none() && self.decoder.is_none()
    }

    /// Whether the flow holds no data, so that it need not be stored.
    pub fn is_empty(&self) -> bool {
        self.probe.as_ref().is_some_and(|probe| !probe.has_candidates)
    }

    /// `opener` is the end that opened the connection, if the handshake was observed.
    pub fn handle_event(
        &mut self,
        context: &mut Context,
        opener: Option<usize>,
        end: usize,
        frame: u64,
        event: StreamEvent,
    ) -> Result<(), CodecError> {
        match (&mut self.probe, &mut self.decoder, event) {
            (Some(_), _, StreamEvent::Bytes(bytes)) => {
                self.probe_chunk(context, opener, Chunk { end, frame, bytes: bytes.to_vec() })?
            }
            (None, _, StreamEvent::Bytes(bytes)) => self.decode_bytes(context, end, frame, bytes)?,
            (_, Some(decoder), StreamEvent::Gap) => decoder.handle_gap(context, end, frame),
            (_, Some(decoder), StreamEvent::Close) => {
                decoder.handle_close(context, end, FrameStamp { frame, ..context.now() })
            }
            (Some(probe), None, StreamEvent::Gap) => {
                probe.discard_chunks();
                self.first_gap_frame.get_or_insert(frame);
            }
            (_, None, StreamEvent::Gap | StreamEvent::Close) => {}
        }
        Ok(())
    }

    /// Counts a truncated datagram as an omission, if its ports or its captured `bytes` indicate the protocol.
    pub fn skip_truncated_datagram(
        &self,
        context: &mut Context,
        bytes: &[u8],
        frame: u64,
    ) -> Result<(), CodecError> {
        let detector = &context.state.detector;
        if detector.expects_protocol(self.transport, &self.ends)
            || detector.create_codec(self.transport).probe(Side::Client, bytes)? == ProbeConfidence::Certain
        {
            context.record_omission(Omission::TruncatedDatagram, frame);
        }
        Ok(())
    }

    pub fn finish(&mut self, context: &mut Context, delayed_since: Option<Duration>) {
        if let Some(mut probe) = self.probe.take()
            && (probe.is_consistent()
                || self.is_decoding()
                || self.is_encapsulating(&context.state.detector)
                || context.state.detector.expects_protocol(self.transport, &self.ends))
        {
            probe.discard_chunks();
            self.record_unread_data(context, &mut probe);
        }
        if let Some(decoder) = self.decoder.take() {
            decoder.finish(context, delayed_since);
        }
    }

    fn probe_chunk(
        &mut self,
        context: &mut Context,
        opener: Option<usize>,
        chunk: Chunk,
    ) -> Result<(), CodecError> {
        let Some(mut probe) = self.probe.take() else { return Ok(()) };
        let (detector, frame) = (&mut context.state.detector, chunk.frame);
        // The flow table checks each datagram for a signature.
        self.has_signature |= self.transport == Transport::Tcp && detector.has_signature(&chunk.bytes);
        match probe.add_chunk(detector, self.transport, &self.ends, opener, chunk)? {
            Decision::Accept => {
                if self.transport == Transport::Udp {
                    let servers = self.ends.map(|end| detector.is_known_port(end.port()).then_some(end));
                    detector.datagram_servers.extend(servers.into_iter().flatten());
                }
                return self.decode_chunks(context, opener, &mut probe);
            }
            Decision::Reject => {
                // The client's port of a connection is no evidence.
                let server = opener.map(|opener| [self.ends[1 - opener]; 2]).unwrap_or(self.ends);
                if detector.expects_protocol(self.transport, &server) || self.is_encapsulating(detector) {
                    context.record_omission(Omission::OtherProtocol, frame);
                }
                return Ok(());
            }
            Decision::Tentative => self.decode_chunks(context, opener, &mut probe)?,
            // The flow table removes an empty flow without finishing it.
            Decision::Undecided
                if self.transport == Transport::Udp
                    && detector.expects_protocol(self.transport, &self.ends) =>
            {
                self.record_unread_data(context, &mut probe)
            }
            Decision::Undecided => {}
        }
        self.probe = Some(probe);
        Ok(())
    }

    fn is_encapsulating(&self, detector: &Detector) -> bool {
        self.has_signature && detector.is_selected(&self.ends)
    }

    fn record_unread_data(&mut self, context: &mut Context, probe: &mut Probe) {
        let (discarded, gap_frame) = (probe.discarded.take(), self.first_gap_frame.take());
        if !context.state.detector.is_selected(&self.ends) {
            return;
        }
        if let Some(discarded) = discarded {
            context.state.summary.record_omissions(Omission::UnrecognisedPayload, discarded);
        }
        if let Some(frame) = gap_frame {
            context.record_omission(Omission::Gap, frame);
        }
    }

    /// Decodes the chunks of `probe` that have not been decoded yet.
    fn decode_chunks(
        &mut self,
        context: &mut Context,
        opener: Option<usize>,
        probe: &mut Probe,
    ) -> Result<(), CodecError> {
        self.record_unread_data(context, probe);
        if let (None, Some(first)) = (&self.decoder, probe.chunks.first()) {
            let is_from_start = opener.is_some() && !probe.is_start_missing;
            let detector = &mut context.state.detector;
            let server_end = detector.infer_server_end(self.transport, &self.ends, opener, first.end);
            detector.server_hosts.insert(self.ends[server_end].ip());
            if is_from_start {
                detector.servers.insert(self.ends[server_end]);
            }
            let open_stamp = is_from_start.then(|| FrameStamp { frame: first.frame, ..context.now() });
            let decoder = FlowDecoder::start(context, self.transport, self.ends, server_end, open_stamp);
            self.decoder = Some(Box::new(decoder));
        }
        let first_index = std::mem::replace(&mut probe.decoded_count, probe.chunks.len());
        let mut chunks = probe.chunks[first_index..].iter();
        chunks.try_for_each(|chunk| self.decode_bytes(context, chunk.end, chunk.frame, &chunk.bytes))
    }

    #[inline]
    fn decode_bytes(
        &mut self,
        context: &mut Context,
        end: usize,
        frame: u64,
        bytes: &[u8],
    ) -> Result<(), CodecError> {
        let Some(decoder) = &mut self.decoder else { return Ok(()) };
        decoder.handle_bytes(context, end, FrameStamp { frame, ..context.now() }, bytes)?;
        if let Some(version) = decoder.find_unsupported_version(context) {
            context.record_omission(Omission::OtherVersion(version.into()), frame);
            self.finish(context, None);
        }
        Ok(())
    }
}
