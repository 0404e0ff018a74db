//! Assigns frames to flows, and removes the flows that have expired.

use std::hash::BuildHasher;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use hashbrown::hash_map::Entry;
use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
use iopkit_wire::session::FrameStamp;
use iopkit_wire::{CodecError, Transport};

use super::context::Context;
use super::transport::{CLOSED_TIMEOUT, TrackedFlow};
use super::unread;
use crate::file::Frame;
use crate::packet::{Body, Fragment, FragmentBuffer, IpPacket, Packet, UnknownLinkType, strip_link_header};
use crate::summary::Omission;

/// Exceeds the duration of any capture, and leaves room to add timeouts without overflow.
const MAX_TIME: Duration = Duration::from_secs(1 << 40);
const TIMER_INTERVAL: Duration = Duration::from_millis(250);

/// A flow's addresses as integers, which are several times faster to compare and hash. They are sorted, so that both
/// directions have one key.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct FlowKey {
    ips: [u128; 2],
    /// Both ports, the transport and the IP version.
    rest: u64,
}

impl FlowKey {
    /// Returns the key, and the end that sent the packet.
    #[inline]
    fn from_addresses(transport: Transport, source: SocketAddr, destination: SocketAddr) -> (Self, usize) {
        let to_integers = |address: SocketAddr| match address.ip() {
            IpAddr::V4(ip) => (u64::from(address.port()), u128::from(ip.to_bits())),
            IpAddr::V6(ip) => (u64::from(address.port()), ip.to_bits()),
        };
        let (sender, receiver) = (to_integers(source), to_integers(destination));
        let (low, high) = if sender > receiver { (receiver, sender) } else { (sender, receiver) };
        let rest = low.0 << 32 | high.0 << 16 | (transport as u64) << 1 | u64::from(source.is_ipv6());
        (Self { ips: [low.1, high.1], rest }, usize::from(sender > receiver))
    }
}

#[derive(Default)]
pub struct FlowTable {
    flows: HashMap<FlowKey, TrackedFlow>,
    /// The TCP connections that have buffered segments.
    buffering_flows: HashSet<FlowKey>,
    fragments: FragmentBuffer,
    /// The number of frames with a payload, by `transport << 16 | port`.
    frame_counts: HashMap<u32, u64>,
    hasher: DefaultHashBuilder,
    /// The time of the first frame that has one.
    start_time: Option<Duration>,
    last_timer_run: Duration,
    last_sweep: FrameStamp,
}

impl FlowTable {
    pub fn push_frame(&mut self, context: &mut Context, frame: Frame) -> Result<(), CodecError> {
        context.state.summary.end.frame += 1;
        if let Some(time) = frame.time {
            self.update_clock(context, time);
        }
        let now = context.now();
        if now.time > self.last_timer_run + TIMER_INTERVAL {
            self.release_segments(context)?;
            // A sweep visits every entry, so its cost is amortised over a proportional number of frames.
            let entry_count =
                self.flows.len() + context.state.router.as_ref().map_or(0, |router| router.entry_count());
            if (now.frame - self.last_sweep.frame) * 4 >= entry_count as u64 {
                self.sweep_expired(context)?;
            }
        }
        let network_bytes = match strip_link_header(frame.link_type, frame.bytes) {
            Ok(bytes) => bytes,
            Err(UnknownLinkType) => {
                context.record_omission(Omission::LinkType(frame.link_type), now.frame);
                return Ok(());
            }
        };
        let Some(ip) = network_bytes.and_then(IpPacket::parse) else {
            let omission = unread::classify_frame(&context.state.detector, frame.bytes, network_bytes)?;
            context.record_frame_omission(omission);
            return Ok(());
        };
        match ip.fragment {
            None => self.add_packet(context, &ip),
            Some(fragment) => self.add_fragment(context, ip, fragment),
        }
    }

    /// Returns the time since the first frame, unless no frame has had a time.
    pub fn advance_time(
        &mut self,
        context: &mut Context,
        now: Duration,
    ) -> Result<Option<Duration>, CodecError> {
        if self.start_time.is_none() {
            return Ok(None);
        }
        self.update_clock(context, now);
        self.release_segments(context)?;
        self.sweep_expired(context)?;
        Ok(Some(context.now().time))
    }

    pub fn finish(&mut self, context: &mut Context) -> Result<(), CodecError> {
        self.discard_fragments(context, None)?;
        self.end_flows(context, |_| true)?;
        if let Some(router) = &mut context.state.router {
            router.end_all_sessions(context.state.summary.end.time, &mut context.sink);
        }
        let counts = self
            .frame_counts
            .iter()
            .map(|(&key, &count)| ((Transport::ALL[key as usize >> 16], key as u16), count));
        context.state.summary.frame_counts_by_port.extend(counts);
        Ok(())
    }

    #[inline]
    fn update_clock(&mut self, context: &mut Context, time: Duration) {
        let elapsed = time.saturating_sub(*self.start_time.get_or_insert(time)).min(MAX_TIME);
        context.state.summary.end.time = context.now().time.max(elapsed);
    }

    #[cold]
    fn add_fragment(
        &mut self,
        context: &mut Context,
        ip: IpPacket,
        fragment: Fragment,
    ) -> Result<(), CodecError> {
        if self.fragments.is_full() {
            self.discard_fragments(context, None)?;
        }
        match self.fragments.add_fragment(&ip, fragment, context.now()) {
            Some(payload) => self.add_packet(context, &IpPacket { payload: &payload, ..ip }),
            None => Ok(()),
        }
    }

    #[inline(always)]
    fn add_packet(&mut self, context: &mut Context, ip: &IpPacket) -> Result<(), CodecError> {
        let Some(Packet { source, destination, body }) = ip.parse_transport() else {
            context.record_frame_omission(unread::classify_packet(&context.state.detector, ip)?);
            return Ok(());
        };
        let (transport, payload, has_payload) = body.describe_payload();
        let check_encapsulation = |context: &mut Context| {
            let detector = &context.state.detector;
            let is_tunnel = transport == Transport::Udp
                && (unread::has_inner_protocol(detector, payload, ip.truncated_length)?
                    || (ip.truncated_length == 0
                        && detector.is_selected(&[source, destination])
                        && detector.has_signature(payload)));
            context.record_frame_omission(is_tunnel.then_some(Omission::Tunnel));
            Ok(())
        };
        if has_payload {
            let port = source.port().min(destination.port());
            *self.frame_counts.entry((transport as u32) << 16 | u32::from(port)).or_default() += 1;
        }
        let (key, end) = FlowKey::from_addresses(transport, source, destination);
        let tracked = match self.flows.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry)
                if context.state.detector.should_probe(transport, &[source, destination]) =>
            {
                let ends = if end == 0 { [source, destination] } else { [destination, source] };
                entry.insert(TrackedFlow::new(transport, ends, context.now()))
            }
            Entry::Vacant(_) => return check_encapsulation(context),
        };
        match body {
            Body::Segment(segment) => {
                tracked.add_segment(context, end, &segment)?;
                if tracked.has_buffered_segments() {
                    self.buffering_flows.insert(key);
                }
            }
            Body::Datagram(datagram) => {
                tracked.add_datagram(context, end, &datagram, self.hasher.hash_one(datagram.bytes))?;
                if !tracked.flow.is_decoding() {
                    check_encapsulation(context)?;
                }
                if tracked.flow.is_empty() {
                    self.flows.remove(&key);
                }
            }
        }
        Ok(())
    }

    fn release_segments(&mut self, context: &mut Context) -> Result<(), CodecError> {
        self.last_timer_run = context.now().time;
        let mut keys: Vec<_> = self.buffering_flows.drain().collect();
        keys.sort_unstable();
        for key in keys {
            let Some(tracked) = self.flows.get_mut(&key) else { continue };
            tracked.release_segments(context)?;
            if tracked.has_buffered_segments() {
                self.buffering_flows.insert(key);
            }
        }
        Ok(())
    }

    /// Removes expired fragments, sessions and flows, at most once in each `CLOSED_TIMEOUT`.
    fn sweep_expired(&mut self, context: &mut Context) -> Result<(), CodecError> {
        let now = context.now();
        if now.time < self.last_sweep.time + CLOSED_TIMEOUT {
            return Ok(());
        }
        self.last_sweep = now;
        self.discard_fragments(context, Some(now.time))?;
        if let Some(router) = &mut context.state.router {
            router.end_idle_sessions(now.time, &mut context.sink);
        }
        self.end_flows(context, |tracked| tracked.is_expired(now.time))
    }

    fn end_flows(
        &mut self,
        context: &mut Context,
        should_end: impl Fn(&TrackedFlow) -> bool,
    ) -> Result<(), CodecError> {
        let mut flows: Vec<_> =
            self.flows.extract_if(|_, tracked| should_end(tracked)).map(|(_, tracked)| tracked).collect();
        flows.sort_unstable_by_key(|tracked| tracked.first_frame);
        flows.iter_mut().try_for_each(|tracked| tracked.finish(context))
    }

    /// Discards the incomplete packets that have expired at `now`, or all of them.
    fn discard_fragments(&mut self, context: &mut Context, now: Option<Duration>) -> Result<(), CodecError> {
        for lost in self.fragments.discard_packets(now) {
            if unread::may_hold_protocol(&context.state.detector, &lost)? {
                context.record_omission(Omission::LostFragment, lost.first_frame);
            }
        }
        Ok(())
    }
}
