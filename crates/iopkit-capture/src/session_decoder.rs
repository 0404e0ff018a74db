//! Converts frames to session events, incrementally.

use std::io::Read;
use std::time::Duration;

use iopkit_ir::{ConnectionId, System};
use iopkit_wire::Protocol;
use iopkit_wire::session::{SessionEvent, SessionSink};

use crate::error::{CaptureError, FileDamage};
use crate::file::{Frame, read_frames};
use crate::flow::{Context, FlowTable, SharedState};
use crate::summary::CaptureSummary;
use crate::tshark;

/// Detects and decodes one protocol. Each method passes the events that it causes to `emit`, in order. A session
/// begins before its other events, and every session has ended when [`finish`](Self::finish) returns.
pub struct SessionDecoder {
    flows: FlowTable,
    state: SharedState,
    last_connection: ConnectionId,
    field_types: tshark::FieldTypes,
}

impl SessionDecoder {
    /// If `ports` is empty, the protocol is detected on all ports.
    pub fn new(protocol: &Protocol, ports: &[u16]) -> Self {
        Self {
            flows: FlowTable::default(),
            state: SharedState::new(protocol, ports),
            last_connection: ConnectionId(0),
            field_types: tshark::FieldTypes::default(),
        }
    }

    /// Makes the `tshark` codec convert each field to the type that `systems` declare for it.
    pub fn with_declared_types(self, systems: &[System]) -> Self {
        Self { field_types: tshark::collect_field_types(systems), ..self }
    }

    pub fn push_frame(
        &mut self,
        frame: Frame,
        emit: &mut dyn FnMut(SessionEvent),
    ) -> Result<(), CaptureError> {
        if self.state.detector.protocol.factory().dissector().is_some() {
            return Err(CaptureError::StreamRequired);
        }
        let (flows, mut context) = self.create_context(emit);
        Ok(flows.push_frame(&mut context, frame)?)
    }

    /// Pushes all frames of a pcap or pcapng stream. Damage after its header is recorded in the summary.
    pub fn push_stream(
        &mut self,
        input: impl Read + Send,
        emit: &mut dyn FnMut(SessionEvent),
    ) -> Result<(), CaptureError> {
        let (protocol, types) = (self.state.detector.protocol.clone(), self.field_types.clone());
        let (flows, mut context) = self.create_context(emit);
        let damage = match protocol.factory().dissector() {
            Some(mapping) => tshark::decode_stream(input, mapping, &types, &mut context)?,
            None => read_frames(input, |frame| Ok(flows.push_frame(&mut context, frame)?))?,
        };
        damage.into_iter().for_each(|damage| self.record_damage(damage));
        Ok(())
    }

    /// Records that the source of the frames could not be read to its end.
    pub fn record_damage(&mut self, damage: FileDamage) {
        self.state.summary.damage.get_or_insert(damage);
    }

    /// Advances the clock to `now`, in the epoch of [`Frame::time`], so that reassembly and idle timeouts expire.
    /// Returns the time since the first frame, unless no frame with a time has been pushed.
    pub fn advance_time(
        &mut self,
        now: Duration,
        emit: &mut dyn FnMut(SessionEvent),
    ) -> Result<Option<Duration>, CaptureError> {
        let (flows, mut context) = self.create_context(emit);
        Ok(flows.advance_time(&mut context, now)?)
    }

    pub fn finish(mut self, emit: &mut dyn FnMut(SessionEvent)) -> Result<CaptureSummary, CaptureError> {
        let (flows, mut context) = self.create_context(emit);
        flows.finish(&mut context)?;
        Ok(self.state.summary)
    }

    fn create_context<'a>(
        &'a mut self,
        emit: &'a mut dyn FnMut(SessionEvent),
    ) -> (&'a mut FlowTable, Context<'a>) {
        (
            &mut self.flows,
            Context { state: &mut self.state, sink: SessionSink::new(&mut self.last_connection, emit) },
        )
    }
}
