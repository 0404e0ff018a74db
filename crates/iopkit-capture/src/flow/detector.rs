//! The ports and addresses on which the protocol is expected.

use std::net::{IpAddr, SocketAddr};

use hashbrown::HashSet;
use iopkit_wire::{Codec, CodecError, CodecMode, Decoded, Protocol, Side, Transport};

/// The start of Linux's default range of client ports.
const FIRST_EPHEMERAL_PORT: u16 = 32768;
/// Lower ports are assigned to services, and clients do not choose them.
const FIRST_USER_PORT: u16 = 1024;

pub struct Detector {
    pub protocol: Protocol,
    /// The user's port filter. If it is empty, every flow passes.
    pub selected_ports: Vec<u16>,
    /// Addresses that have been observed to serve the protocol.
    pub servers: HashSet<SocketAddr>,
    /// Addresses on a known port whose datagrams have been confirmed as the protocol.
    pub datagram_servers: HashSet<SocketAddr>,
    /// The server's host of each flow that has been decoded.
    pub server_hosts: HashSet<IpAddr>,
    /// Whether flows that fail the port filter are decoded too, for the session router.
    probes_other_ports: bool,
    /// Whether flows without a known port or server are probed.
    probes_by_content: bool,
}

impl Detector {
    pub fn new(protocol: &Protocol, selected_ports: &[u16], probes_other_ports: bool) -> Self {
        let has_no_ports = selected_ports.is_empty() && protocol.ports().is_empty();
        Self {
            protocol: protocol.clone(),
            selected_ports: selected_ports.to_vec(),
            servers: HashSet::new(),
            datagram_servers: HashSet::new(),
            server_hosts: HashSet::new(),
            probes_other_ports,
            probes_by_content: has_no_ports || protocol.factory().is_detectable_by_content(),
        }
    }

    pub fn create_codec(&self, transport: Transport) -> Box<dyn Codec> {
        self.protocol.factory().create_codec(transport, CodecMode::DecodeOnly)
    }

    pub fn is_selected(&self, ends: &[SocketAddr; 2]) -> bool {
        self.selected_ports.is_empty() || ends.iter().any(|end| self.selected_ports.contains(&end.port()))
    }

    pub fn is_known_port(&self, port: u16) -> bool {
        self.selected_ports.contains(&port) || self.protocol.ports().contains(&port)
    }

    pub fn is_known_address(&self, address: &SocketAddr) -> bool {
        self.is_known_port(address.port()) || self.servers.contains(address)
    }

    pub fn has_known_end(&self, ends: &[SocketAddr; 2]) -> bool {
        ends.iter().any(|end| self.is_known_address(end))
    }

    /// Whether the addresses alone indicate that a selected flow holds the protocol, in the clear or encrypted.
    pub fn expects_protocol(&self, transport: Transport, ends: &[SocketAddr; 2]) -> bool {
        let is_service = |end: &SocketAddr| {
            self.is_known_address(end) || self.protocol.factory().encrypted_port() == Some(end.port())
        };
        self.protocol.transports().contains(&transport)
            && self.is_selected(ends)
            && ends.iter().any(is_service)
            && ends.iter().all(|end| end.port() >= FIRST_USER_PORT || is_service(end))
    }

    pub fn has_signature(&self, bytes: &[u8]) -> bool {
        self.protocol.factory().has_signature(bytes)
    }

    /// Whether `bytes` are no message and no error of the protocol, like a keep-alive.
    pub fn is_filler(&self, transport: Transport, sender: Side, bytes: &[u8]) -> Result<bool, CodecError> {
        Ok(matches!(self.create_codec(transport).decode(sender, bytes)?,
            Decoded::Filler(length) if transport == Transport::Udp || length == bytes.len()))
    }

    pub fn should_probe(&self, transport: Transport, ends: &[SocketAddr; 2]) -> bool {
        self.protocol.transports().contains(&transport)
            && (self.probes_other_ports || self.is_selected(ends))
            && (self.probes_by_content || self.has_known_end(ends))
    }

    /// Returns the server's end. `opener` is the end that opened the connection, if the handshake was observed, and
    /// `first_sender` is the end that sent data first.
    pub fn infer_server_end(
        &self,
        transport: Transport,
        ends: &[SocketAddr; 2],
        opener: Option<usize>,
        first_sender: usize,
    ) -> usize {
        let rank_as_server = |end: usize| {
            let port = ends[end].port();
            let has_low_port =
                transport == Transport::Tcp && (port < FIRST_EPHEMERAL_PORT || port < ends[1 - end].port());
            (self.servers.contains(&ends[end]), self.is_known_port(port), has_low_port, end != first_sender)
        };
        opener.map_or_else(|| usize::from(rank_as_server(1) > rank_as_server(0)), |opener| 1 - opener)
    }
}
