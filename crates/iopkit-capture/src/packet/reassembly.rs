//! Reassembles the segments of a TCP connection into two streams, interleaved in a causal order.
//!
//! A segment is buffered until the bytes before it and the bytes that it acknowledges have been delivered. Bytes
//! that the capture lacks are a gap. The two ends are numbered 0 and 1.

use std::collections::BTreeMap;
use std::time::Duration;

use iopkit_wire::session::FrameStamp;

use super::parse::Segment;

/// How long after its acknowledgement a segment may still appear in a capture.
const REORDERING_TIMEOUT: Duration = Duration::from_millis(500);
/// A retransmission this long after the first copy shows that the network delayed data.
const DELAY_THRESHOLD: Duration = Duration::from_millis(500);
const MAX_BUFFERED_BYTES: usize = 16 << 20;
/// The memory of a buffered segment, apart from its payload.
const SEGMENT_OVERHEAD_BYTES: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamEvent<'a> {
    Bytes(&'a [u8]),
    Gap,
    Close,
}

/// Receives the sending end, the frame number and the event.
pub type Deliver<'a> = dyn FnMut(usize, u64, StreamEvent) + 'a;

/// A segment with its position in the stream. Positions are sequence numbers that do not wrap.
struct PositionedSegment<Bytes> {
    stamp: FrameStamp,
    start: i64,
    bytes: Bytes,
    truncated_length: usize,
    fin: bool,
    /// The position in the other stream that it acknowledges.
    peer_position: Option<i64>,
}

#[derive(Default)]
struct Stream {
    /// The position of the next byte to deliver, once known.
    next: Option<i64>,
    syn: Option<u32>,
    acknowledged: i64,
    /// The end of the oldest bytes not yet acknowledged, and when they were sent.
    unacknowledged: Option<(i64, Duration)>,
    last_delivery: Duration,
    buffered: BTreeMap<(i64, u64), PositionedSegment<Vec<u8>>>,
    buffered_bytes: usize,
    is_closed: bool,
}

impl Stream {
    fn unwrap_sequence(&mut self, sequence: u32) -> i64 {
        let next = *self.next.get_or_insert(sequence.into());
        next + i64::from(sequence.wrapping_sub(next as u32) as i32)
    }

    fn has_reached(&self, position: i64) -> bool {
        self.is_closed || self.next.is_none_or(|next| next >= position)
    }

    fn first_buffered(&self) -> Option<&PositionedSegment<Vec<u8>>> {
        self.buffered.values().next()
    }
}

#[derive(Default)]
pub struct Reassembly {
    streams: [Stream; 2],
    opener: Option<usize>,
    delayed_since: Option<Duration>,
}

impl Reassembly {
    /// The end that opened the connection, if the handshake was observed.
    pub fn opener(&self) -> Option<usize> {
        self.opener
    }

    /// Whether this segment opens another connection between the same ports.
    pub fn is_superseded_by(&self, end: usize, segment: &Segment) -> bool {
        let stream = &self.streams[end];
        // After it has reset a half-open connection, a client repeats its SYN (RFC 9293, 3.5.1).
        let is_retransmission = stream.syn == Some(segment.sequence) && !stream.is_closed;
        segment.is_initial_syn() && stream.next.is_some() && !is_retransmission
    }

    pub fn is_closed(&self, end: usize) -> bool {
        self.streams[end].is_closed
    }

    pub fn has_buffered_segments(&self) -> bool {
        self.streams.iter().any(|stream| !stream.buffered.is_empty())
    }

    pub fn add_segment(&mut self, end: usize, segment: &Segment, stamp: FrameStamp, deliver: &mut Deliver) {
        if segment.reset {
            return self.handle_reset(end, segment, stamp, deliver);
        }
        let sequence = segment.sequence.wrapping_add(segment.syn.into());
        if segment.syn && self.streams[end].next.is_none() {
            self.streams[end].syn = Some(segment.sequence);
            self.opener.get_or_insert(if segment.acknowledged.is_some() { 1 - end } else { end });
        }
        if segment.zero_window {
            self.record_delay(stamp.time);
        }
        let peer_position = segment.acknowledged.map(|number| self.record_acknowledgement(1 - end, number));
        let Segment { bytes, truncated_length, fin, .. } = *segment;
        let stream = &mut self.streams[end];
        // A keep-alive repeats the last byte, or holds an arbitrary one.
        if stream.next.is_none() && !segment.syn && !fin && bytes.len() + truncated_length <= 1 {
            return;
        }
        let start = stream.unwrap_sequence(sequence);
        if stream.is_closed || (bytes.is_empty() && truncated_length == 0 && !fin) {
            return;
        }
        let segment = PositionedSegment { stamp, start, bytes, truncated_length, fin, peer_position };
        if self.streams[end].buffered.is_empty() && self.is_ready(end, &segment) {
            self.deliver_segment(end, &segment, stamp.time, deliver);
        } else {
            let stream = &mut self.streams[end];
            stream.buffered_bytes += bytes.len() + SEGMENT_OVERHEAD_BYTES;
            stream.buffered.insert(
                (start, stamp.frame),
                PositionedSegment {
                    stamp,
                    start,
                    bytes: bytes.to_vec(),
                    truncated_length,
                    fin,
                    peer_position,
                },
            );
        }
        if self.has_buffered_segments() {
            self.release_segments(stamp, false, deliver);
        }
    }

    /// Delivers the buffered segments that are ready or have timed out, or all of them if `is_final`.
    pub fn release_segments(&mut self, now: FrameStamp, is_final: bool, deliver: &mut Deliver) {
        loop {
            let ready_end = (0..2).find(|&end| {
                self.streams[end].first_buffered().is_some_and(|first| self.is_ready(end, first))
            });
            if let Some(end) = ready_end {
                let stream = &mut self.streams[end];
                let Some((_, segment)) = stream.buffered.pop_first() else { return };
                stream.buffered_bytes -= segment.bytes.len() + SEGMENT_OVERHEAD_BYTES;
                if now.time > segment.stamp.time + DELAY_THRESHOLD {
                    self.record_delay(segment.stamp.time);
                }
                self.deliver_segment(end, &segment, now.time, deliver);
            } else if !self.skip_gap(now, is_final, deliver) {
                return;
            }
        }
    }

    /// Ends the connection, and returns the time from which the network or the capture may explain a missed deadline.
    pub fn finish(&mut self, now: FrameStamp, deliver: &mut Deliver) -> Option<Duration> {
        self.release_segments(now, true, deliver);
        for end in 0..2 {
            // The last acknowledged position may be an uncaptured FIN.
            self.skip_to(end, self.streams[end].acknowledged - 1, now.frame, deliver);
            if let Some((_, sent)) = self.streams[end].unacknowledged {
                self.record_delay(sent);
            }
        }
        self.delayed_since
    }

    fn record_acknowledgement(&mut self, end: usize, number: u32) -> i64 {
        let stream = &mut self.streams[end];
        let position = stream.unwrap_sequence(number);
        stream.acknowledged = stream.acknowledged.max(position);
        if let Some((until, _)) = stream.unacknowledged
            && position >= until
        {
            stream.unacknowledged =
                stream.next.filter(|next| *next > position).map(|next| (next, stream.last_delivery));
        }
        position
    }

    fn handle_reset(&mut self, end: usize, segment: &Segment, stamp: FrameStamp, deliver: &mut Deliver) {
        self.release_segments(stamp, true, deliver);
        // A distance of 1 is an uncaptured FIN, which loses no data.
        let position = self.streams[end].unwrap_sequence(segment.sequence);
        // Before the handshake completes, a reset takes its sequence number from the segment that it rejects.
        let is_syn_sent = self.opener == Some(end) && self.streams[1 - end].syn.is_none();
        if !is_syn_sent && self.streams[end].next.is_some_and(|next| position > next + 1) {
            self.skip_to(end, position, stamp.frame, deliver);
        }
        if !std::mem::replace(&mut self.streams[end].is_closed, true) {
            deliver(end, stamp.frame, StreamEvent::Close);
        }
    }

    fn is_ready<Bytes>(&self, end: usize, segment: &PositionedSegment<Bytes>) -> bool {
        self.streams[end].has_reached(segment.start)
            && segment.peer_position.is_none_or(|position| self.streams[1 - end].has_reached(position))
    }

    fn deliver_segment(
        &mut self,
        end: usize,
        segment: &PositionedSegment<impl AsRef<[u8]>>,
        now: Duration,
        deliver: &mut Deliver,
    ) {
        let stream = &mut self.streams[end];
        let (Some(next), false) = (stream.next, stream.is_closed) else { return };
        let (bytes, frame) = (segment.bytes.as_ref(), segment.stamp.frame);
        let captured_end = segment.start + bytes.len() as i64;
        if captured_end > next {
            deliver(end, frame, StreamEvent::Bytes(&bytes[(next - segment.start) as usize..]));
            stream.next = Some(captured_end);
            stream.last_delivery = now;
            if captured_end > stream.acknowledged {
                stream.unacknowledged.get_or_insert((captured_end, now));
            }
        } else if let Some((_, sent)) =
            stream.unacknowledged.filter(|(_, sent)| now > *sent + DELAY_THRESHOLD && !bytes.is_empty())
        {
            self.record_delay(sent);
        }
        let segment_end = captured_end + segment.truncated_length as i64;
        self.skip_to(end, segment_end, frame, deliver);
        if segment.fin && segment_end >= next {
            self.streams[end].is_closed = true;
            deliver(end, frame, StreamEvent::Close);
        }
    }

    /// Skips the missing bytes that block the earliest buffered segment. Returns whether anything changed.
    fn skip_gap(&mut self, now: FrameStamp, is_final: bool, deliver: &mut Deliver) -> bool {
        let firsts = (0..2).filter_map(|end| Some((end, self.streams[end].first_buffered()?)));
        let Some((end, first)) = firsts.min_by_key(|(_, first)| first.stamp.frame) else { return false };
        let (stream, other) = (&self.streams[end], &self.streams[1 - end]);
        let is_own_gap = !stream.has_reached(first.start);
        // Bytes that the peer has not acknowledged will be retransmitted.
        let is_lost = (!is_own_gap || stream.acknowledged >= first.start)
            && now.time > first.stamp.time + REORDERING_TIMEOUT;
        if !(is_final || is_lost || stream.buffered_bytes + other.buffered_bytes > MAX_BUFFERED_BYTES) {
            return false;
        }
        // The segments that `first` acknowledges precede it, and so must the replies to them that the gap may hold.
        let earlier = other.first_buffered().filter(|earlier| Some(earlier.start) < first.peer_position);
        let (end, first, other) = earlier.map_or((end, first, other), |earlier| (1 - end, earlier, stream));
        let is_own_gap = !self.streams[end].has_reached(first.start);
        let (frame, start, peer_position) =
            (first.stamp.frame, first.start, first.peer_position.unwrap_or(0));
        let resume_position =
            other.first_buffered().map_or(peer_position, |buffered| buffered.start.min(peer_position));
        if is_own_gap {
            self.skip_to(end, start, frame, deliver);
        } else if !other.has_reached(resume_position) {
            self.skip_to(1 - end, resume_position, frame, deliver);
        } else if let Some(mut first) = self.streams[1 - end].buffered.first_entry() {
            // The two segments block each other, which requires corrupt sequence numbers.
            first.get_mut().peer_position = None;
        }
        true
    }

    fn skip_to(&mut self, end: usize, position: i64, frame: u64, deliver: &mut Deliver) {
        if !self.streams[end].has_reached(position) {
            self.streams[end].next = Some(position);
            self.record_delay(self.streams[end].last_delivery);
            deliver(end, frame, StreamEvent::Gap);
        }
    }

    fn record_delay(&mut self, since: Duration) {
        self.delayed_since = Some(self.delayed_since.map_or(since, |earlier| earlier.min(since)));
    }
}
