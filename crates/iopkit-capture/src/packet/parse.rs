//! Parses the headers of a frame, down to its TCP segment or UDP datagram.

use std::net::{IpAddr, SocketAddr};

use etherparse::{IpFragOffset, IpNumber, Ipv6ExtensionSlice, LaxIpSlice, TcpSlice, UdpSlice};
use iopkit_wire::Transport;

const IPV4: u16 = 0x0800;
const IPV6: u16 = 0x86DD;
const VLAN_TAGS: [u16; 3] = [0x8100, 0x88A8, 0x9100];
const PPPOE: u16 = 0x8864;
const MPLS: u16 = 0x8847;

pub struct UnknownLinkType;

/// Returns the IP packet in a frame, if it holds one.
pub fn strip_link_header(link_type: u32, frame: &[u8]) -> Result<Option<&[u8]>, UnknownLinkType> {
    Ok(match link_type {
        // BSD loopback: the address family differs between systems, so IP's own version decides.
        0 | 108 => frame.get(4..),
        1 => strip_ether_type_headers(frame, 12, 14),
        12 | 14 | 101 | 228 | 229 => Some(frame),
        113 => strip_ether_type_headers(frame, 14, 16),
        276 => strip_ether_type_headers(frame, 0, 20),
        // MTP2, MTP3, SCCP, CAN, I2C, FlexRay, LIN, D-Bus and Netlink carry no IP.
        139..=142 | 190 | 209 | 210 | 212 | 227 | 231 | 253 => None,
        _ => return Err(UnknownLinkType),
    })
}

fn strip_ether_type_headers(mut frame: &[u8], mut type_offset: usize, mut header: usize) -> Option<&[u8]> {
    loop {
        let ether_type = u16::from_be_bytes(*frame.get(type_offset..)?.first_chunk()?);
        frame = frame.get(header..)?;
        match ether_type {
            IPV4 | IPV6 => return Some(frame),
            PPPOE => return matches!(frame.get(6..8)?, [0, 0x21 | 0x57]).then(|| &frame[8..]),
            MPLS => {
                return frame
                    .get(4 * (frame.as_chunks::<4>().0.iter().position(|label| label[2] & 1 != 0)? + 1)..);
            }
            tag if VLAN_TAGS.contains(&tag) => (type_offset, header) = (2, 4),
            _ => return None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Fragment {
    pub offset: IpFragOffset,
    pub has_more: bool,
}

pub struct IpPacket<'a> {
    pub source: IpAddr,
    pub destination: IpAddr,
    pub protocol: IpNumber,
    /// IPv4's identification, or that of an IPv6 fragment.
    pub id: u32,
    pub payload: &'a [u8],
    /// The number of payload bytes beyond the snapshot length.
    pub truncated_length: usize,
    pub fragment: Option<Fragment>,
}

impl<'a> IpPacket<'a> {
    #[inline(always)]
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (ip, None) = LaxIpSlice::from_slice(bytes).ok()? else { return None };
        let (length, id, fragment) = match &ip {
            LaxIpSlice::Ipv4(ip) => {
                let header = ip.header();
                let fragment =
                    Fragment { offset: header.fragments_offset(), has_more: header.more_fragments() };
                (header.total_len().into(), header.identification().into(), Some(fragment))
            }
            LaxIpSlice::Ipv6(ip) => {
                let header = ip.extensions().clone().into_iter().find_map(|extension| match extension {
                    Ipv6ExtensionSlice::Fragment(header) => Some(header.to_header()),
                    _ => None,
                });
                let id = header.as_ref().map_or(0, |header| header.identification);
                let fragment = header.map(|header| Fragment {
                    offset: header.fragment_offset,
                    has_more: header.more_fragments,
                });
                (usize::from(ip.header().payload_length()) + 40, id, fragment)
            }
        };
        let payload = ip.payload();
        Some(Self {
            source: ip.source_addr(),
            destination: ip.destination_addr(),
            protocol: payload.ip_number,
            id,
            payload: payload.payload,
            truncated_length: length.saturating_sub(bytes.len()),
            fragment: fragment.filter(|_| payload.fragmented),
        })
    }

    pub fn transport(&self) -> Option<Transport> {
        match self.protocol {
            IpNumber::TCP => Some(Transport::Tcp),
            IpNumber::UDP => Some(Transport::Udp),
            _ => None,
        }
    }

    /// Returns the source and the destination of a TCP or UDP packet, whose header may be truncated after its ports.
    pub fn parse_addresses(&self) -> Option<[SocketAddr; 2]> {
        let [source, destination] = self.payload.as_chunks().0.first_chunk()?.map(u16::from_be_bytes);
        Some([SocketAddr::new(self.source, source), SocketAddr::new(self.destination, destination)])
    }

    #[inline(always)]
    pub fn parse_transport(&self) -> Option<Packet<'a>> {
        let (ports, body) = match self.protocol {
            IpNumber::TCP => {
                let tcp = TcpSlice::from_slice(self.payload).ok()?;
                let segment = Segment {
                    sequence: tcp.sequence_number(),
                    acknowledged: tcp.ack().then(|| tcp.acknowledgment_number()),
                    syn: tcp.syn(),
                    fin: tcp.fin(),
                    reset: tcp.rst(),
                    zero_window: tcp.window_size() == 0,
                    bytes: tcp.payload(),
                    truncated_length: self.truncated_length,
                };
                ([tcp.source_port(), tcp.destination_port()], Body::Segment(segment))
            }
            IpNumber::UDP => {
                let udp = UdpSlice::from_slice_lax(self.payload).ok()?;
                let is_truncated = usize::from(udp.length()) > self.payload.len();
                let datagram = Datagram { bytes: udp.payload(), is_truncated, id: self.id };
                ([udp.source_port(), udp.destination_port()], Body::Datagram(datagram))
            }
            _ => return None,
        };
        Some(Packet {
            source: SocketAddr::new(self.source, ports[0]),
            destination: SocketAddr::new(self.destination, ports[1]),
            body,
        })
    }
}

pub struct Packet<'a> {
    pub source: SocketAddr,
    pub destination: SocketAddr,
    pub body: Body<'a>,
}

pub enum Body<'a> {
    Segment(Segment<'a>),
    Datagram(Datagram<'a>),
}

impl<'a> Body<'a> {
    /// Returns the transport, the captured payload, and whether the packet had any payload.
    #[inline(always)]
    pub fn describe_payload(&self) -> (Transport, &'a [u8], bool) {
        match self {
            Self::Segment(segment) => {
                (Transport::Tcp, segment.bytes, segment.bytes.len() + segment.truncated_length > 0)
            }
            Self::Datagram(datagram) => {
                (Transport::Udp, datagram.bytes, !datagram.bytes.is_empty() || datagram.is_truncated)
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Segment<'a> {
    pub sequence: u32,
    pub acknowledged: Option<u32>,
    pub syn: bool,
    pub fin: bool,
    pub reset: bool,
    pub zero_window: bool,
    pub bytes: &'a [u8],
    /// The number of bytes after `bytes` that are beyond the snapshot length.
    pub truncated_length: usize,
}

impl Segment<'_> {
    /// Whether the segment requests a new connection.
    pub fn is_initial_syn(&self) -> bool {
        self.syn && self.acknowledged.is_none()
    }
}

pub struct Datagram<'a> {
    pub bytes: &'a [u8],
    pub is_truncated: bool,
    /// See [`IpPacket::id`].
    pub id: u32,
}
