//! Writes relayed traffic as a pcapng file, with synthetic IP, TCP and UDP headers.

use std::io::{self, Write};
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use etherparse::{IpHeaders, PacketBuilder, PacketBuilderStep};
use hashbrown::HashMap;
use pcap_file::DataLink;
use pcap_file::pcapng::PcapNgWriter;
use pcap_file::pcapng::blocks::enhanced_packet::EnhancedPacketBlock;
use pcap_file::pcapng::blocks::interface_description::InterfaceDescriptionBlock;

const MAX_SEGMENT: usize = 32 << 10;

/// Times are since the Unix epoch.
pub struct Recorder<W: Write> {
    file: PcapNgWriter<W>,
    /// The next sequence number from one address to another.
    sequences: HashMap<(SocketAddr, SocketAddr), u32>,
}

#[derive(Clone, Copy)]
enum Segment<'a> {
    Syn,
    SynAck,
    Data(&'a [u8]),
    Fin,
}

impl<W: Write> Recorder<W> {
    pub fn new(out: W) -> io::Result<Self> {
        let mut file = PcapNgWriter::new(out).map_err(io::Error::other)?;
        file.write_pcapng_block(InterfaceDescriptionBlock::new(DataLink::RAW, 0))
            .map_err(io::Error::other)?;
        Ok(Self { file, sequences: HashMap::new() })
    }

    pub fn datagram(
        &mut self,
        time: Duration,
        from: SocketAddr,
        to: SocketAddr,
        bytes: &[u8],
    ) -> io::Result<()> {
        let mut packet = Vec::new();
        ip(from, to).udp(from.port(), to.port()).write(&mut packet, bytes).map_err(io::Error::other)?;
        self.packet(time, packet)
    }

    /// The handshake of a TCP connection.
    pub fn open(&mut self, time: Duration, client: SocketAddr, server: SocketAddr) -> io::Result<()> {
        self.segment(time, client, server, Segment::Syn)?;
        self.segment(time, server, client, Segment::SynAck)?;
        self.segment(time, client, server, Segment::Data(&[]))
    }

    pub fn stream(
        &mut self,
        time: Duration,
        from: SocketAddr,
        to: SocketAddr,
        bytes: &[u8],
    ) -> io::Result<()> {
        bytes.chunks(MAX_SEGMENT).try_for_each(|piece| self.segment(time, from, to, Segment::Data(piece)))
    }

    pub fn close(&mut self, time: Duration, from: SocketAddr, to: SocketAddr) -> io::Result<()> {
        self.segment(time, from, to, Segment::Fin)
    }

    pub fn finish(self) -> W {
        self.file.into_inner()
    }

    fn segment(
        &mut self,
        time: Duration,
        from: SocketAddr,
        to: SocketAddr,
        segment: Segment,
    ) -> io::Result<()> {
        let acknowledged = self.sequences.get(&(to, from)).copied().unwrap_or(0);
        let next = self.sequences.entry((from, to)).or_default();
        let header = ip(from, to).tcp(from.port(), to.port(), *next, u16::MAX);
        let (header, bytes, used) = match segment {
            Segment::Syn => (header.syn(), &[][..], 1),
            Segment::SynAck => (header.syn().ack(acknowledged), &[][..], 1),
            Segment::Data(bytes) => (header.ack(acknowledged), bytes, bytes.len() as u32),
            Segment::Fin => (header.fin().ack(acknowledged), &[][..], 1),
        };
        *next = next.wrapping_add(used);
        let mut packet = Vec::new();
        header.write(&mut packet, bytes).map_err(io::Error::other)?;
        self.packet(time, packet)
    }

    fn packet(&mut self, timestamp: Duration, packet: Vec<u8>) -> io::Result<()> {
        let original_len = packet.len() as u32;
        let block = EnhancedPacketBlock {
            interface_id: 0,
            timestamp,
            original_len,
            data: packet.into(),
            options: Vec::new(),
        };
        self.file.write_pcapng_block(block).map(drop).map_err(io::Error::other)
    }
}

fn ip(from: SocketAddr, to: SocketAddr) -> PacketBuilderStep<IpHeaders> {
    let six = |address| match address {
        IpAddr::V4(four) => four.to_ipv6_mapped().octets(),
        IpAddr::V6(six) => six.octets(),
    };
    match (from.ip(), to.ip()) {
        (IpAddr::V4(from), IpAddr::V4(to)) => PacketBuilder::ipv4(from.octets(), to.octets(), 64),
        (from, to) => PacketBuilder::ipv6(six(from), six(to), 64),
    }
}
