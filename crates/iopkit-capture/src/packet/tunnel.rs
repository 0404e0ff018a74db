//! Finds an encapsulated IP packet by its own header, so that no tunnel protocol needs a parser.

use etherparse::{Ipv4HeaderSlice, Ipv6HeaderSlice};

use super::parse::IpPacket;

/// Exceeds the headers of GRE, GTP-U, VXLAN, Geneve, L2TP and CAPWAP with usual options and an inner link header.
const MAX_HEADER_BYTES: usize = 128;
/// Exceeds Ethernet padding with a frame check sequence.
const MAX_TRAILER_BYTES: usize = 32;

/// Returns each IP packet that starts near the start of `payload` and ends near its end. `truncated_length` bytes of
/// `payload` were not captured. Arbitrary bytes can match, so the caller must check the packet's content.
pub fn find_inner_packets(payload: &[u8], truncated_length: usize) -> impl Iterator<Item = IpPacket<'_>> {
    (0..payload.len().min(MAX_HEADER_BYTES)).filter_map(move |offset| {
        let bytes = &payload[offset..];
        let length = match bytes[0] >> 4 {
            4 => usize::from(Ipv4HeaderSlice::from_slice(bytes).ok()?.total_len()),
            6 => usize::from(Ipv6HeaderSlice::from_slice(bytes).ok()?.payload_length()) + 40,
            _ => return None,
        };
        let trailer_length = (bytes.len() + truncated_length).checked_sub(length)?;
        (trailer_length <= MAX_TRAILER_BYTES).then(|| IpPacket::parse(bytes))?
    })
}
