//! Frames that were not read are counted if they may hold the protocol, and only then.

use std::time::Duration;

use etherparse::{IpNumber, Ipv4Header};
use iopkit_capture::Omission;
use iopkit_wire::Protocol;

use crate::support::{conversation, decode_capture, encode_message, pcap, pcap_every, tcp, udp};

const SIP_REQUEST: &[u8] = b"OPTIONS sip:b SIP/2.0\r\nVia: SIP/2.0/UDP a\r\nContent-Length: 0\r\n\r\n";

fn list_file_omissions(codec: &str, file: &[u8]) -> Vec<(Omission, u64)> {
    let transports = if codec == "sip" { ", transport: [udp, tcp]" } else { "" };
    let block = format!("protocol{{codec: {codec}, ports: 7000{transports}}}");
    let (_, summary) = decode_capture(&Protocol::from_settings(&block.parse().unwrap()).unwrap(), &[], file);
    summary.omissions.into_iter().map(|(omission, total)| (omission, total.count)).collect()
}

fn list_omissions(codec: &str, frames: &[Vec<u8>]) -> Vec<(Omission, u64)> {
    list_file_omissions(codec, &pcap(frames))
}

fn build_ip_packet(protocol: IpNumber, payload: &[u8]) -> Vec<u8> {
    let header = Ipv4Header::new(payload.len() as u16, 64, protocol, [10, 0, 0, 1], [10, 0, 0, 2]).unwrap();
    [&header.to_bytes()[..], payload].concat()
}

/// Returns `packet` in IP, GRE, GTP-U, VXLAN, and GRE in GTP-U.
fn build_tunnel_frames(packet: &[u8]) -> Vec<Vec<u8>> {
    let gre = build_ip_packet(IpNumber::GRE, &[&[0, 0, 8, 0], packet].concat());
    let build_gtp = |packet: &[u8]| udp(2152, 2152, &[&[0x30, 0xFF, 0, 0, 0, 0, 0, 1], packet].concat());
    let vxlan = udp(50000, 4789, &[&[8][..], &[0; 19], &[8, 0], packet].concat());
    vec![build_ip_packet(IpNumber::IPV4, packet), build_gtp(packet), build_gtp(&gre), vxlan, gre.clone()]
}

#[test]
fn a_tunnel_is_counted_only_if_its_packet_may_hold_the_protocol() {
    let connect = encode_message("mqtt", "CONNECT{client: c}");
    let request = encode_message("coap", "CON{code: 1, id: 1, path: \"/temperature\"}");
    for (codec, packet) in [
        ("mqtt", tcp([40000, 9000], 1, Some(1), "", &connect)),
        ("mqtt", tcp([40000, 7000], 1, Some(1), "", b"the middle of a message")),
        ("coap", udp(40000, 9000, &request)),
        ("sip", udp(40000, 9000, SIP_REQUEST)),
    ] {
        assert_eq!(list_omissions(codec, &build_tunnel_frames(&packet)), [(Omission::Tunnel, 5)], "{codec}");
        for other in [udp(40000, 53, b"\0\x01\x01\0 a query"), tcp([40000, 7000], 1, None, "S", &[])] {
            assert_eq!(list_omissions(codec, &build_tunnel_frames(&other)), [], "{codec}");
        }
    }
}

#[test]
fn control_traffic_is_not_counted() {
    let quote = [&[3, 3, 0, 0, 0, 0, 0, 0][..], &udp(40000, 7000, SIP_REQUEST)].concat();
    let frames =
        [build_ip_packet(IpNumber::ICMP, &quote), udp(40000, 7000, b"\r\n\r\n"), udp(7000, 53, b"query")];
    assert_eq!(list_omissions("sip", &frames), []);
    assert_eq!(list_omissions("coap", &frames[2..]), []);
    let arp = [&[0xFF; 12][..], &[8, 6], &[1; 28]].concat();
    let can_link_type = 227;
    for link_type in [1, can_link_type] {
        assert_eq!(
            list_file_omissions("sip", &pcap_every(Duration::ZERO, link_type, std::slice::from_ref(&arp))),
            []
        );
    }
}

#[test]
fn other_encapsulations_are_counted() {
    let hep = udp(40000, 9060, &[b"HEP3\0\x60", SIP_REQUEST].concat());
    let (sctp, esp) = (build_ip_packet(IpNumber::SCTP, SIP_REQUEST), build_ip_packet(IpNumber(50), &[7; 40]));
    assert_eq!(list_omissions("sip", &[hep, sctp, esp]), [(Omission::Tunnel, 3)]);

    let upgrade = b"GET / HTTP/1.1\r\nSec-WebSocket-Protocol: mqtt, sip\r\n\r\n";
    let tls = b"\x16\x03\x01\x00\x04\x01\x00\x00\x00\n";
    for (codec, tls_port) in [("mqtt", 8883), ("sip", 5061)] {
        let count_omissions =
            |port, bytes| list_omissions(codec, &conversation([40000, port], 0, &[(0, bytes)])).len();
        assert_eq!([count_omissions(80, upgrade), count_omissions(tls_port, tls)], [1, 1], "{codec}");
        assert_eq!(
            [count_omissions(80, b"GET / HTTP/1.1\r\n\r\n"), count_omissions(443, tls)],
            [0, 0],
            "{codec}"
        );
    }
}

#[test]
fn data_that_precedes_detection_is_counted() {
    let ping = encode_message("mqtt", "PINGREQ");
    let frames = conversation([40000, 7000], 0, &[(0, b"\0tail"), (0, &ping), (1, b"\0tail")]);
    assert_eq!(list_omissions("mqtt", &frames[2..]), [(Omission::UnrecognisedPayload, 2)]);
    let frames = conversation([40000, 7000], 0, &[(0, b"\r\n\r\n"), (0, SIP_REQUEST), (1, b"\r\n")]);
    assert_eq!(list_omissions("sip", &frames[2..]), []);
    assert_eq!(
        list_omissions("coap", &[udp(40000, 7000, b"\x80\x01\0\x01")]),
        [(Omission::UnrecognisedPayload, 1)]
    );
}

#[test]
fn truncated_headers_are_counted() {
    let frame = tcp([40000, 9000], 1, Some(1), "", b"data");
    assert_eq!(
        list_omissions("mqtt", &[frame[..12].to_vec(), frame[..30].to_vec()]),
        [(Omission::TruncatedHeader, 2)]
    );
    assert_eq!(list_omissions("coap", &[frame[..30].to_vec()]), []);
}

#[test]
fn lost_fragments_are_counted_and_duplicate_fragments_are_not() {
    let whole = udp(40000, 9000, SIP_REQUEST);
    let build_fragment = |range: std::ops::Range<usize>, flags: u8| {
        let mut packet = [&whole[..20], &whole[20..][range.clone()]].concat();
        (packet[3], packet[6], packet[7]) = (packet.len() as u8, flags, range.start as u8 / 8);
        packet
    };
    let (first, last) = (build_fragment(0..48, 0x20), build_fragment(48..whole.len() - 20, 0));
    let truncated = first[..first.len() - 3].to_vec();
    for frames in [vec![first.clone()], vec![truncated, last.clone()], vec![whole.clone(), last.clone()]] {
        assert_eq!(list_omissions("sip", &frames), [(Omission::LostFragment, 1)]);
    }
    assert_eq!(list_omissions("sip", &[first.clone(), first, last.clone(), last]), []);
}
