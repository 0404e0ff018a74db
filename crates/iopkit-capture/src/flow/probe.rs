//! Decides whether a flow carries the protocol.

use std::net::SocketAddr;

use iopkit_wire::{CodecError, ProbeConfidence, Side, Transport};

use super::detector::Detector;
use crate::summary::OmissionCount;

const MAX_BUFFERED_BYTES: usize = 4096;
const MAX_BUFFERED_CHUNKS: usize = 256;
/// A connection whose start is missing is ignored after this many segments that do not match.
const MAX_MISMATCHES: u32 = 256;
/// The number of preceding datagrams with which a datagram is probed.
const CONTEXT_CHUNKS: usize = 8;
/// The score that accepts a flow without mismatches. A `Likely` chunk scores 1.
const REQUIRED_SCORE: u32 = 2;
const CERTAIN_SCORE: u32 = 6;

/// A segment or a datagram that arrived before the decision.
pub struct Chunk {
    pub end: usize,
    pub frame: u64,
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Probe {
    pub chunks: Vec<Chunk>,
    /// The number of `chunks` that have been decoded after [`Decision::Tentative`].
    pub decoded_count: usize,
    /// Whether any data before `chunks` was missed or discarded.
    pub is_start_missing: bool,
    /// The frames that were discarded without being decoded, and have not been recorded as an omission.
    pub discarded: Option<OmissionCount>,
    /// Whether any chunk has been buffered, so that `mismatch_count` must be kept.
    pub has_candidates: bool,
    /// The evidence of the chunks since the last mismatch.
    score: u32,
    /// The number of chunks that were less than `Likely`.
    mismatch_count: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Decision {
    Accept,
    /// The chunks so far are valid messages on a known port. They are decoded, but later ones are still probed.
    Tentative,
    Undecided,
    Reject,
}

impl Probe {
    /// Whether every chunk matched, though they are too few to accept the flow.
    pub fn is_consistent(&self) -> bool {
        self.score > 0 && self.mismatch_count == 0
    }

    pub fn discard_chunks(&mut self) {
        for chunk in self.chunks.drain(..).skip(std::mem::take(&mut self.decoded_count)) {
            self.discarded.get_or_insert(OmissionCount { first_frame: chunk.frame, count: 0 }).count += 1;
        }
        (self.is_start_missing, self.score) = (true, 0);
    }

    /// `opener` is the end that opened the connection, if the handshake was observed.
    pub fn add_chunk(
        &mut self,
        detector: &Detector,
        transport: Transport,
        ends: &[SocketAddr; 2],
        opener: Option<usize>,
        chunk: Chunk,
    ) -> Result<Decision, CodecError> {
        let is_initial_configuration = opener.is_some() && !self.is_start_missing;
        let first_sender = self.chunks.first().unwrap_or(&chunk).end;
        let server_end = detector.infer_server_end(transport, ends, opener, first_sender);
        let get_side = |end| if end == server_end { Side::Server } else { Side::Client };
        let (sender, mut codec) = (get_side(chunk.end), detector.create_codec(transport));
        let (confidence, length) = if is_initial_configuration {
            // A connection's first message may span several segments. Elsewhere each segment is probed alone.
            let chunks = self.chunks.iter().filter(|earlier| earlier.end == chunk.end).chain([&chunk]);
            let bytes = chunks.map(|chunk| chunk.bytes.as_slice()).collect::<Vec<_>>().concat();
            (codec.probe(sender, &bytes)?, bytes.len())
        } else if transport == Transport::Udp {
            let preceding = &self.chunks[self.chunks.len().saturating_sub(CONTEXT_CHUNKS)..];
            let preceding: Vec<_> =
                preceding.iter().map(|earlier| (get_side(earlier.end), earlier.bytes.as_slice())).collect();
            (codec.probe_datagram(sender, &chunk.bytes, &preceding)?, chunk.bytes.len())
        } else {
            (codec.probe(sender, &chunk.bytes)?, chunk.bytes.len())
        };
        let is_known = if is_initial_configuration {
            detector.is_known_address(&ends[server_end])
        } else {
            detector.has_known_end(ends)
        };
        // Decoding is expensive, and a filler matters only where discarded chunks can become an omission.
        let is_filler = !is_initial_configuration
            && matches!(confidence, ProbeConfidence::Mismatch | ProbeConfidence::Incomplete)
            && (transport == Transport::Tcp
                || self.has_candidates
                || detector.expects_protocol(transport, ends))
            && detector.is_filler(transport, sender, &chunk.bytes)?;
        if is_filler {
            self.is_start_missing = true;
            return Ok(Decision::Undecided);
        }
        self.chunks.push(chunk);
        self.update_score(confidence);

        // Datagrams have no handshake that shows the server's port, and often too little structure to exclude
        // another protocol. So a known port is no evidence, unless the codec has no other.
        let is_trusted = is_known
            && (transport == Transport::Tcp
                || !detector.protocol.factory().is_detectable_by_content()
                || ends.iter().any(|end| detector.datagram_servers.contains(end)));
        let is_mid_stream = transport == Transport::Tcp && !is_initial_configuration;
        let has_capacity = self.chunks.len() < MAX_BUFFERED_CHUNKS && length < MAX_BUFFERED_BYTES;
        let decision = match confidence {
            _ if self.has_sufficient_score() => Decision::Accept,
            ProbeConfidence::Likely | ProbeConfidence::Certain if is_trusted => Decision::Accept,
            ProbeConfidence::Possible if is_trusted && !is_mid_stream => Decision::Accept,
            ProbeConfidence::Likely if is_known && self.is_consistent() => Decision::Tentative,
            ProbeConfidence::Likely | ProbeConfidence::Certain => Decision::Undecided,
            ProbeConfidence::Possible if has_capacity && !is_mid_stream => Decision::Undecided,
            ProbeConfidence::Incomplete if has_capacity && is_initial_configuration => Decision::Undecided,
            _ if is_initial_configuration
                || (is_mid_stream && !is_known && self.mismatch_count > MAX_MISMATCHES) =>
            {
                Decision::Reject
            }
            _ => {
                self.discard_chunks();
                Decision::Undecided
            }
        };
        self.has_candidates |= !self.chunks.is_empty();
        Ok(decision)
    }

    fn update_score(&mut self, confidence: ProbeConfidence) {
        match confidence {
            ProbeConfidence::Certain => self.score += CERTAIN_SCORE,
            ProbeConfidence::Likely => self.score += 1,
            ProbeConfidence::Incomplete if !self.is_start_missing => {}
            _ => (self.score, self.mismatch_count) = (0, self.mismatch_count.saturating_add(1)),
        }
    }

    /// A long flow of another protocol has many opportunities to match by chance, so each doubling of its
    /// mismatches requires one more point.
    fn has_sufficient_score(&self) -> bool {
        self.score >= REQUIRED_SCORE + self.mismatch_count.bit_width()
    }
}
