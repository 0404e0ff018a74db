//! The transport state of a flow: TCP reassembly, or the detection of datagrams that were captured twice.

use std::net::SocketAddr;
use std::time::Duration;

use iopkit_wire::session::FrameStamp;
use iopkit_wire::{CodecError, Transport};

use super::context::Context;
use super::state::Flow;
use crate::packet::{Datagram, Deliver, Reassembly, Segment, StreamEvent};

/// A capture on several interfaces holds a forwarded datagram again within this interval.
const DUPLICATE_INTERVAL: Duration = Duration::from_millis(5);
/// For this long a closed connection absorbs late segments.
pub const CLOSED_TIMEOUT: Duration = Duration::from_secs(10);
/// Applies to every flow but an open TCP connection of the protocol.
const IDLE_TIMEOUT: Duration = Duration::from_secs(300);

pub struct TrackedFlow {
    pub flow: Flow,
    /// `None` for UDP, and after the connection has finished.
    tcp: Option<Box<Reassembly>>,
    pub first_frame: u64,
    last_seen: Duration,
    /// The sending end, the IP identification and the payload hash of the last datagram.
    last_datagram: Option<(usize, u32, u64)>,
    is_closed: bool,
}

impl TrackedFlow {
    pub fn new(transport: Transport, ends: [SocketAddr; 2], stamp: FrameStamp) -> Self {
        Self {
            flow: Flow::new(transport, ends),
            tcp: (transport == Transport::Tcp).then(Box::default),
            first_frame: stamp.frame,
            last_seen: stamp.time,
            last_datagram: None,
            is_closed: false,
        }
    }

    pub fn has_buffered_segments(&self) -> bool {
        self.tcp.as_ref().is_some_and(|tcp| tcp.has_buffered_segments())
    }

    pub fn is_expired(&self, now: Duration) -> bool {
        let idle_time = now - self.last_seen;
        let is_open_connection = self.tcp.is_some() && self.flow.is_decoding();
        if self.is_closed {
            idle_time > CLOSED_TIMEOUT
        } else {
            idle_time > IDLE_TIMEOUT && !is_open_connection
        }
    }

    pub fn add_datagram(
        &mut self,
        context: &mut Context,
        end: usize,
        datagram: &Datagram,
        hash: u64,
    ) -> Result<(), CodecError> {
        let (stamp, identity) = (context.now(), Some((end, datagram.id, hash)));
        let is_duplicate = std::mem::replace(&mut self.last_datagram, identity) == identity
            && stamp.time < self.last_seen + DUPLICATE_INTERVAL;
        self.last_seen = stamp.time;
        if is_duplicate {
            return Ok(());
        }
        if datagram.is_truncated && !self.flow.is_decoding() {
            return self.flow.skip_truncated_datagram(context, datagram.bytes, stamp.frame);
        }
        let event = if datagram.is_truncated { StreamEvent::Gap } else { StreamEvent::Bytes(datagram.bytes) };
        self.flow.handle_event(context, None, end, stamp.frame, event)
    }

    pub fn add_segment(
        &mut self,
        context: &mut Context,
        end: usize,
        segment: &Segment,
    ) -> Result<(), CodecError> {
        let stamp = context.now();
        if self.tcp.as_ref().map_or(segment.is_initial_syn(), |tcp| tcp.is_superseded_by(end, segment)) {
            self.finish(context)?;
            *self = Self::new(Transport::Tcp, self.flow.ends, stamp);
        }
        self.last_seen = stamp.time;
        self.update_reassembly(context, |tcp, deliver| tcp.add_segment(end, segment, stamp, deliver))?;
        let Some(tcp) = &self.tcp else {
            self.is_closed |= segment.fin || segment.reset;
            return Ok(());
        };
        let are_both_closed = tcp.is_closed(0) && tcp.is_closed(1);
        self.is_closed |= are_both_closed || segment.reset;
        if are_both_closed || self.flow.is_ignored() { self.finish(context) } else { Ok(()) }
    }

    /// Delivers the buffered segments whose reordering timeout has expired.
    pub fn release_segments(&mut self, context: &mut Context) -> Result<(), CodecError> {
        let now = context.now();
        self.update_reassembly(context, |tcp, deliver| tcp.release_segments(now, false, deliver))
    }

    pub fn finish(&mut self, context: &mut Context) -> Result<(), CodecError> {
        let (now, mut delayed_since) = (context.now(), None);
        self.update_reassembly(context, |tcp, deliver| delayed_since = tcp.finish(now, deliver))?;
        self.tcp = None;
        self.flow.finish(context, delayed_since);
        Ok(())
    }

    fn update_reassembly(
        &mut self,
        context: &mut Context,
        update: impl FnOnce(&mut Reassembly, &mut Deliver),
    ) -> Result<(), CodecError> {
        let Some(tcp) = &mut self.tcp else { return Ok(()) };
        let (opener, mut result) = (tcp.opener(), Ok(()));
        update(tcp, &mut |end, frame, event| {
            if result.is_ok() {
                result = self.flow.handle_event(context, opener, end, frame, event);
            }
        });
        result
    }
}
