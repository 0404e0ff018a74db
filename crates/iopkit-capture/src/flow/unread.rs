//! Decides whether a frame that no flow decodes may hold the protocol.

use etherparse::IpNumber;
use iopkit_wire::{CodecError, ProbeConfidence, Side};

use super::detector::Detector;
use crate::packet::{IpPacket, LostPacket, Packet, find_inner_packets};
use crate::summary::Omission;

/// Classifies a frame without a valid IP header. `network_bytes` are given if its link header announces one.
pub fn classify_frame(
    detector: &Detector,
    frame: &[u8],
    network_bytes: Option<&[u8]>,
) -> Result<Option<Omission>, CodecError> {
    if has_inner_protocol(detector, frame, 0)? {
        return Ok(Some(Omission::Tunnel));
    }
    let has_ip_version = matches!(network_bytes, Some([] | [0x45..=0x4F | 0x60..=0x6F, ..]));
    Ok(has_ip_version.then_some(Omission::TruncatedHeader))
}

/// Classifies a packet without a valid TCP or UDP header.
pub fn classify_packet(detector: &Detector, ip: &IpPacket) -> Result<Option<Omission>, CodecError> {
    if let Some(transport) = ip.transport() {
        let is_probed = ip.parse_addresses().is_none_or(|ends| detector.should_probe(transport, &ends));
        return Ok((ip.truncated_length > 0 && is_probed).then_some(Omission::TruncatedHeader));
    }
    let is_tunnel = match ip.protocol {
        // An error quotes a packet that was sent before.
        IpNumber::ICMP | IpNumber::IPV6_ICMP => false,
        IpNumber::ENCAPSULATING_SECURITY_PAYLOAD => true,
        _ => {
            has_inner_protocol(detector, ip.payload, ip.truncated_length)?
                || detector.has_signature(ip.payload)
        }
    };
    Ok(is_tunnel.then_some(Omission::Tunnel))
}

/// Whether `payload` encapsulates an IP packet that may hold the protocol.
pub fn has_inner_protocol(
    detector: &Detector,
    payload: &[u8],
    truncated_length: usize,
) -> Result<bool, CodecError> {
    for ip in find_inner_packets(payload, truncated_length) {
        if ip.fragment.is_none_or(|fragment| fragment.offset.value() == 0) && has_protocol(detector, &ip)? {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn may_hold_protocol(detector: &Detector, lost: &LostPacket) -> Result<bool, CodecError> {
    let ip = lost.as_ip_packet();
    // Without its ports, a packet is attributed by its hosts.
    let has_server_host =
        ip.transport().is_some_and(|transport| detector.protocol.transports().contains(&transport))
            && [ip.source, ip.destination].iter().any(|host| detector.server_hosts.contains(host));
    Ok(if ip.payload.is_empty() {
        has_server_host
    } else {
        has_protocol(detector, &ip)? || detector.has_signature(ip.payload)
    })
}

/// Whether the ports or the payload of a single packet indicate the protocol.
fn has_protocol(detector: &Detector, ip: &IpPacket) -> Result<bool, CodecError> {
    let Some(Packet { source, destination, body }) = ip.parse_transport() else { return Ok(false) };
    let (ends, (transport, payload, has_payload)) = ([source, destination], body.describe_payload());
    if !has_payload || !detector.is_selected(&ends) || !detector.should_probe(transport, &ends) {
        return Ok(false);
    }
    if detector.expects_protocol(transport, &ends) {
        return Ok(true);
    }
    // Only a codec that is detectable by content returns `Certain`.
    let threshold = if detector.protocol.factory().is_detectable_by_content() {
        ProbeConfidence::Certain
    } else {
        ProbeConfidence::Likely
    };
    Ok(detector.create_codec(transport).probe(Side::Client, payload)? >= threshold)
}
