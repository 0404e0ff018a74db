//! The relay receives each message from the wire and delivers it on request. The caller implements delay,
//! loss and duplication by choosing when and how often to deliver.

mod channel;
mod listener;

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, TcpStream, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use iopkit_ir::{ConnectionId, LinkEvent, Message};
use iopkit_wire::{Addresses, Connection, Protocol, Side, Transport};

use self::channel::{Channel, Stream};
use self::listener::Socket;
use crate::error::Result;
use crate::process::poll::{PollSet, ReadySet, would_block};

pub(crate) use self::listener::Listener;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_CONNECTIONS: usize = 256;
/// Bounds the traffic of one run, all of which is retained for the capture.
const MAX_MEBIBYTES: usize = 32;
const SIDES: [Side; 2] = [Side::Client, Side::Server];

/// A real party at one end of a link.
#[derive(Clone)]
pub(crate) struct RouteEndpoint {
    pub listener: Listener,
    /// Where the party listens, if it does.
    pub address: Option<SocketAddr>,
}

/// A link's client endpoint and server endpoint. A simulated party has none.
pub(crate) type Route = [Option<RouteEndpoint>; 2];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Open,
    Bytes(Vec<u8>),
    Close,
}

/// A message or connection event that was sent and is not yet delivered.
#[derive(Clone, Debug)]
pub(crate) struct RelayMessage {
    pub link: usize,
    pub connection: ConnectionId,
    pub from: Side,
    pub content: Content,
    /// What a received packet decodes to. Bytes that are no event, such as a keep-alive, have none.
    pub message: Option<Message>,
}

/// Returns the connection numbers that the plan expects next on a link.
pub(crate) type ExpectedConnections<'a> = &'a dyn Fn(usize) -> Vec<ConnectionId>;

struct Flow {
    link: usize,
    number: ConnectionId,
    codec: Connection,
    channels: [Channel; 2],
    bytes_read: usize,
    /// For each side, whether its first bytes were a TLS record, once it has sent any.
    starts_with_tls: [Option<bool>; 2],
}

pub(crate) struct Relay {
    protocol: Protocol,
    routes: Vec<Route>,
    flows: Vec<Flow>,
    buffer: Vec<u8>,
    /// The resource limit or error that made the relay lose traffic. No later event can be judged.
    pub overload: Option<String>,
    /// Each link whose server refused a TCP connection.
    refused_links: Vec<usize>,
}

impl RelayMessage {
    fn new_control(link: usize, connection: ConnectionId, from: Side, content: Content) -> Self {
        let event = if content == Content::Open { LinkEvent::Open } else { LinkEvent::Close };
        Self { link, connection, from, content, message: Some(event.to_message(connection)) }
    }

    pub fn close(link: usize, connection: ConnectionId, from: Side) -> Self {
        Self::new_control(link, connection, from, Content::Close)
    }
}

impl Flow {
    fn decode(&mut self, from: Side, bytes: &[u8], relay_messages: &mut Vec<RelayMessage>) -> Result<()> {
        let (link, connection) = (self.link, self.number);
        self.bytes_read += bytes.len();
        // An alert or a handshake record, with major version 3 (RFC 8446, section 5.1).
        self.starts_with_tls[from as usize].get_or_insert(matches!(bytes, [21 | 22, 3, 0..=4, _, _, ..]));
        Ok(self.codec.feed(from, bytes, |bytes, message| {
            relay_messages.push(RelayMessage {
                link,
                connection,
                from,
                content: Content::Bytes(bytes.to_vec()),
                message,
            });
        })?)
    }
}

impl Relay {
    pub fn new(protocol: Protocol, routes: Vec<Route>) -> Self {
        Self {
            protocol,
            routes,
            flows: Vec::new(),
            buffer: vec![0; 1 << 16],
            overload: None,
            refused_links: Vec::new(),
        }
    }

    pub fn register<'a>(&'a self, poll_set: &mut PollSet<'a>) {
        for (_, side, socket) in self.listeners() {
            match socket {
                Socket::Listener(listener) if side == Side::Client => poll_set.add_reader(listener),
                Socket::Listener(_) => {}
                Socket::Datagram(socket) => poll_set.add_reader(socket),
            }
        }
        for channel in self.flows.iter().flat_map(|flow| &flow.channels) {
            match channel {
                Channel::Absent => {}
                Channel::Stream(stream) => stream.register(poll_set),
                Channel::Datagrams { socket, .. } => poll_set.add_reader(socket),
            }
        }
    }

    /// Reads the ready sockets. A new connection takes the first unused number that `expected` returns for
    /// its link, or else the lowest unused number.
    pub fn receive(&mut self, ready: &ReadySet, expected: ExpectedConnections) -> Result<Vec<RelayMessage>> {
        let mut relay_messages = Vec::new();
        for flow in &mut self.flows {
            for from in SIDES {
                match &mut flow.channels[from as usize] {
                    Channel::Stream(stream) => match stream.read(ready, &mut self.buffer) {
                        None => {}
                        Some(0) => relay_messages.push(RelayMessage::close(flow.link, flow.number, from)),
                        Some(length) => flow.decode(from, &self.buffer[..length], &mut relay_messages)?,
                    },
                    Channel::Datagrams { socket, .. } if from == Side::Server && ready.contains(socket) => {
                        if let Ok(length) = socket.recv(&mut self.buffer) {
                            flow.decode(from, &self.buffer[..length], &mut relay_messages)?;
                        }
                    }
                    _ => {}
                }
            }
        }
        let ready_listeners = self.listeners().filter(|(_, _, socket)| match socket {
            Socket::Listener(listener) => ready.contains(listener),
            Socket::Datagram(socket) => ready.contains(socket),
        });
        for (link, side, socket) in
            ready_listeners.map(|(link, side, socket)| (link, side, socket.clone())).collect::<Vec<_>>()
        {
            match socket {
                Socket::Listener(listener) => {
                    match listener.accept().and_then(|(socket, _)| Stream::new(socket)) {
                        Ok(stream) => {
                            let number = self.next_number(link, expected);
                            self.add_flow(link, number, Channel::Stream(stream))?;
                            relay_messages.push(RelayMessage::new_control(link, number, side, Content::Open));
                        }
                        Err(error) if would_block(&error) || error.kind() == ErrorKind::ConnectionAborted => {
                        }
                        Err(error) => {
                            self.overload = Some(format!("the relay could not accept a connection: {error}"))
                        }
                    }
                }
                Socket::Datagram(socket) => {
                    self.receive_datagram(link, side, socket, expected, &mut relay_messages)?
                }
            }
        }
        if self.flows.len() > MAX_CONNECTIONS {
            self.overload = Some(format!("the parties opened more than {MAX_CONNECTIONS} connections"));
        } else if self.flows.iter().map(|flow| flow.bytes_read).sum::<usize>() > MAX_MEBIBYTES << 20 {
            self.overload = Some(format!("the parties sent more than {MAX_MEBIBYTES} MiB"));
        }
        Ok(relay_messages)
    }

    /// Sends pending TCP ACKs, since a party that uses Nagle's algorithm waits for them before it sends
    /// again.
    pub fn acknowledge(&mut self) {
        for channel in self.flows.iter_mut().flat_map(|flow| &mut flow.channels) {
            if let Channel::Stream(stream) = channel {
                stream.acknowledge();
            }
        }
    }

    /// Encodes a simulated party's message.
    pub fn encode_message(
        &mut self,
        link: usize,
        from: Side,
        connection: ConnectionId,
        message: &Message,
    ) -> Result<RelayMessage> {
        let index = self
            .find_flow(link, connection)
            .map_or_else(|| self.add_flow(link, connection, Channel::Absent), Ok)?;
        let is_stream = self.protocol.transport() == Transport::Tcp;
        let content = match (message.link_event(), &self.routes[link][from.other() as usize]) {
            (Some(LinkEvent::Open), _) if is_stream => Content::Open,
            (Some(LinkEvent::Close), _) if is_stream => Content::Close,
            (_, endpoint) => {
                let discard_address = SocketAddr::from((Ipv4Addr::LOCALHOST, 9));
                let (local, peer) = match (&self.flows[index].channels[from.other() as usize], endpoint) {
                    (Channel::Datagrams { socket, party }, _) => (socket.local_addr().ok(), Some(*party)),
                    (_, Some(endpoint)) => (Some(endpoint.listener.address()), endpoint.address),
                    (_, None) => (None, None),
                };
                let addresses = Addresses {
                    local: local.unwrap_or(discard_address),
                    peer: peer.unwrap_or(discard_address),
                };
                Content::Bytes(self.flows[index].codec.encode(from, message, addresses)?)
            }
        };
        Ok(RelayMessage { link, connection, from, content, message: None })
    }

    /// Sends `relay_message` to its receiver, if that is a real party. Returns `false` if it refused the
    /// connection.
    pub fn deliver(&mut self, relay_message: &RelayMessage) -> bool {
        let to = relay_message.from.other() as usize;
        let route = &self.routes[relay_message.link];
        let (Some(index), Some(receiver)) =
            (self.find_flow(relay_message.link, relay_message.connection), &route[to])
        else {
            return true;
        };
        let flow = &mut self.flows[index];
        match &relay_message.content {
            Content::Open => {
                let Some(address) = receiver.address else {
                    self.refused_links.push(relay_message.link);
                    return false;
                };
                let refusals = [ErrorKind::ConnectionRefused, ErrorKind::ConnectionReset];
                match TcpStream::connect_timeout(&address, CONNECT_TIMEOUT).and_then(Stream::new) {
                    Ok(stream) => flow.channels[to] = Channel::Stream(stream),
                    Err(error) if refusals.contains(&error.kind()) => {
                        self.refused_links.push(relay_message.link);
                        return false;
                    }
                    Err(error) => self.overload = Some(format!("the relay could not connect: {error}")),
                }
            }
            Content::Bytes(bytes) => {
                // Each party must see the relay's address wherever its peer names its own.
                let rerouted = route[relay_message.from as usize].as_ref().and_then(|sender| {
                    let replacements = [
                        (sender.address?, receiver.listener.address()),
                        (sender.listener.address(), receiver.address?),
                    ];
                    flow.codec.reroute(bytes, &replacements)
                });
                flow.channels[to].send(rerouted.as_ref().unwrap_or(bytes));
            }
            Content::Close => flow.channels[to].close(),
        }
        true
    }

    /// Whether the server of `link` refused a TCP connection and accepted none.
    pub fn is_refused(&self, link: usize) -> bool {
        let is_connected = |flow: &Flow| matches!(flow.channels[Side::Server as usize], Channel::Stream(_));
        self.refused_links.contains(&link)
            && !self.flows.iter().any(|flow| flow.link == link && is_connected(flow))
    }

    /// Whether `side` of `link` began a connection with a TLS record.
    pub fn has_sent_tls(&self, link: usize, side: Side) -> bool {
        self.flows.iter().any(|flow| flow.link == link && flow.starts_with_tls[side as usize] == Some(true))
    }

    fn listeners(&self) -> impl Iterator<Item = (usize, Side, &Socket)> {
        self.routes.iter().enumerate().flat_map(|(link, route)| {
            route
                .iter()
                .zip(SIDES)
                .filter_map(move |(end, side)| Some((link, side, &end.as_ref()?.listener.socket)))
        })
    }

    /// A listening client has one flow, regardless of source address. Any other client has one per source
    /// address.
    fn receive_datagram(
        &mut self,
        link: usize,
        from: Side,
        socket: Arc<UdpSocket>,
        expected: ExpectedConnections,
        relay_messages: &mut Vec<RelayMessage>,
    ) -> Result<()> {
        let Ok((length, source)) = socket.recv_from(&mut self.buffer) else { return Ok(()) };
        let client_address =
            self.routes[link][Side::Client as usize].as_ref().and_then(|client| client.address);
        let existing_index = self.flows.iter().position(|flow| {
            flow.link == link
                && (from == Side::Server
                    || client_address.is_some()
                    || matches!(flow.channels[0], Channel::Datagrams { party, .. } if party == source))
        });
        let index = match existing_index {
            Some(index) => index,
            None => {
                let is_source_unusable = client_address.is_some() || from == Side::Server;
                let client = if is_source_unusable {
                    Channel::Absent
                } else {
                    Channel::Datagrams { socket, party: source }
                };
                self.add_flow(link, self.next_number(link, expected), client)?
            }
        };
        self.flows[index].decode(from, &self.buffer[..length], relay_messages)
    }

    fn add_flow(&mut self, link: usize, number: ConnectionId, client: Channel) -> Result<usize> {
        let mut channels = [client, Channel::Absent];
        let is_first = self.flows.iter().all(|flow| flow.link != link);
        for (channel, end) in channels.iter_mut().zip(&self.routes[link]) {
            let Some(RouteEndpoint { listener, address: Some(party) }) = end else { continue };
            let Socket::Datagram(socket) = &listener.socket else { continue };
            // The server distinguishes clients by source address, so each flow needs its own socket.
            let socket =
                if is_first { socket.clone() } else { listener::bind_udp_socket(listener.address().ip())? };
            *channel = Channel::Datagrams { socket, party: *party };
        }
        let codec = self.protocol.connection(self.protocol.transport(), number.0);
        self.flows.push(Flow { link, number, codec, channels, bytes_read: 0, starts_with_tls: [None; 2] });
        Ok(self.flows.len() - 1)
    }

    fn next_number(&self, link: usize, expected: ExpectedConnections) -> ConnectionId {
        expected(link)
            .into_iter()
            .chain((1..).map(ConnectionId))
            .find(|&number| self.find_flow(link, number).is_none())
            .unwrap_or_default()
    }

    fn find_flow(&self, link: usize, number: ConnectionId) -> Option<usize> {
        self.flows.iter().position(|flow| flow.link == link && flow.number == number)
    }
}
