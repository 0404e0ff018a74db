//! Reassembles fragmented IP packets.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::time::Duration;

use etherparse::IpNumber;
use etherparse::defrag::IpDefragBuf;
use hashbrown::HashMap;
use iopkit_wire::session::FrameStamp;

use super::parse::{Fragment, IpPacket};

/// Linux's default.
const REASSEMBLY_TIMEOUT: Duration = Duration::from_secs(30);
/// Bounds memory at 64 MiB.
const MAX_PACKETS: usize = 1024;
const MAX_COMPLETED_KEYS: usize = 64;

/// The source, the destination, the protocol and the identification.
type PacketKey = (IpAddr, IpAddr, IpNumber, u32);

/// A packet of which the capture lacks a fragment.
pub struct LostPacket {
    pub first_frame: u64,
    key: PacketKey,
    /// The payload before the first missing fragment.
    prefix: Vec<u8>,
}

impl LostPacket {
    pub fn as_ip_packet(&self) -> IpPacket<'_> {
        let (source, destination, protocol, id) = self.key;
        let truncated_length = usize::from(u16::MAX).saturating_sub(self.prefix.len());
        IpPacket {
            source,
            destination,
            protocol,
            id,
            payload: &self.prefix,
            truncated_length,
            fragment: None,
        }
    }
}

struct PartialPacket {
    first_stamp: FrameStamp,
    buffer: IpDefragBuf,
    /// Whether a packet with the same key has just been completed.
    is_duplicate: bool,
}

#[derive(Default)]
pub struct FragmentBuffer {
    packets: HashMap<PacketKey, PartialPacket>,
    /// The latest complete packets. A capture on several interfaces repeats their fragments.
    completed_keys: VecDeque<PacketKey>,
}

impl FragmentBuffer {
    /// Returns the complete payload, if this fragment completes it.
    pub fn add_fragment(
        &mut self,
        packet: &IpPacket,
        fragment: Fragment,
        stamp: FrameStamp,
    ) -> Option<Vec<u8>> {
        // A truncated fragment contributes its complete units of 8 bytes, and cannot end the packet.
        let is_truncated = packet.truncated_length > 0;
        let payload =
            if is_truncated { &packet.payload[..packet.payload.len() / 8 * 8] } else { packet.payload };
        let key = (packet.source, packet.destination, packet.protocol, packet.id);
        let buffer = IpDefragBuf::new(packet.protocol, Vec::new(), Vec::new());
        let partial = self.packets.entry(key).or_insert_with(|| PartialPacket {
            first_stamp: stamp,
            buffer,
            is_duplicate: self.completed_keys.contains(&key),
        });
        partial.buffer.add(fragment.offset, fragment.has_more || is_truncated, payload).ok()?;
        if !partial.buffer.is_complete() {
            return None;
        }
        self.completed_keys.truncate(MAX_COMPLETED_KEYS - 1);
        self.completed_keys.push_front(key);
        self.packets.remove(&key).map(|complete| complete.buffer.take_bufs().0)
    }

    pub fn is_full(&self) -> bool {
        self.packets.len() >= MAX_PACKETS
    }

    /// Discards and returns the packets that have expired at `now`, or all of them.
    pub fn discard_packets(&mut self, now: Option<Duration>) -> impl Iterator<Item = LostPacket> {
        let expired = self.packets.extract_if(move |_, packet| {
            now.is_none_or(|now| now > packet.first_stamp.time + REASSEMBLY_TIMEOUT)
        });
        expired.filter(|(_, packet)| !packet.is_duplicate).map(
            |(key, PartialPacket { first_stamp, buffer, .. })| {
                let first_section = buffer.sections().iter().find(|section| section.start == 0);
                let prefix = buffer.data()[..first_section.map_or(0, |section| section.end.into())].to_vec();
                LostPacket { first_frame: first_stamp.frame, key, prefix }
            },
        )
    }
}
