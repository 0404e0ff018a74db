use std::net::SocketAddr;
use std::time::Duration;

use etherparse::{IpHeaders, PacketBuilder, PacketBuilderStep};
use iopkit_capture::{CaptureError, CaptureSummary, Omission, OmissionCount, SessionDecoder, SessionEvent};
use iopkit_ir::Message;
use iopkit_wire::{Addresses, Protocol, Side};

pub const RAW_IP: u32 = 101;

pub fn protocol(codec: &str) -> Protocol {
    Protocol::from_settings(&Message::new("protocol").with("codec", codec)).unwrap()
}

pub fn address(port: u16) -> SocketAddr {
    SocketAddr::from(([127, 0, 0, 1], port))
}

pub fn encode_message(codec: &str, text: &str) -> Vec<u8> {
    let (protocol, addresses) = (protocol(codec), Addresses { local: address(1000), peer: address(2000) });
    protocol
        .connection(protocol.transport(), 1)
        .encode(Side::Client, &text.parse().unwrap(), addresses)
        .unwrap()
}

fn ip() -> PacketBuilderStep<IpHeaders> {
    PacketBuilder::ipv4([127, 0, 0, 1], [127, 0, 0, 1], 64)
}

pub fn udp(from: u16, to: u16, payload: &[u8]) -> Vec<u8> {
    let mut packet = Vec::new();
    ip().udp(from, to).write(&mut packet, payload).unwrap();
    packet
}

/// `flags` holds any of S, F and R.
pub fn tcp(
    [from, to]: [u16; 2],
    sequence: u32,
    acknowledged: Option<u32>,
    flags: &str,
    payload: &[u8],
) -> Vec<u8> {
    let mut header = etherparse::TcpHeader::new(from, to, sequence, 1000);
    (header.syn, header.fin, header.rst) = (flags.contains('S'), flags.contains('F'), flags.contains('R'));
    (header.ack, header.acknowledgment_number) = (acknowledged.is_some(), acknowledged.unwrap_or(0));
    let mut packet = Vec::new();
    ip().tcp_header(header).write(&mut packet, payload).unwrap();
    packet
}

/// A whole connection in which end 0, the client, and end 1 send these segments.
pub fn conversation(ports: [u16; 2], first_number: u32, segments: &[(usize, &[u8])]) -> Vec<Vec<u8>> {
    let mut next = [first_number.wrapping_add(1); 2];
    let towards = |end: usize| [ports[end], ports[1 - end]];
    let mut frames = vec![
        tcp(ports, first_number, None, "S", &[]),
        tcp(towards(1), first_number, Some(next[0]), "S", &[]),
    ];
    let closes = [(0, &[][..]), (1, &[][..])];
    for &(end, bytes) in segments.iter().chain(&closes) {
        frames.push(tcp(
            towards(end),
            next[end],
            Some(next[1 - end]),
            if bytes.is_empty() { "F" } else { "" },
            bytes,
        ));
        next[end] = next[end].wrapping_add(bytes.len().max(1) as u32);
    }
    frames
}

pub fn pcap_every(interval: Duration, link_type: u32, frames: &[Vec<u8>]) -> Vec<u8> {
    let mut file: Vec<u8> =
        [0xA1B2_C3D4, 0x0004_0002, 0, 0, 1 << 18, link_type].map(u32::to_le_bytes).concat();
    for (index, frame) in frames.iter().enumerate() {
        let (time, length) = (interval * index as u32, frame.len() as u32);
        file.extend(
            [time.as_secs() as u32, time.subsec_micros(), length, length].map(u32::to_le_bytes).concat(),
        );
        file.extend(frame);
    }
    file
}

pub fn pcap(frames: &[Vec<u8>]) -> Vec<u8> {
    pcap_every(Duration::from_millis(1), RAW_IP, frames)
}

pub fn try_decode_capture(
    protocol: &Protocol,
    ports: &[u16],
    file: &[u8],
) -> Result<(Vec<SessionEvent>, CaptureSummary), CaptureError> {
    let (mut decoder, mut events) = (SessionDecoder::new(protocol, ports), Vec::new());
    decoder.push_stream(file, &mut |event| events.push(event))?;
    let summary = decoder.finish(&mut |event| events.push(event))?;
    Ok((events, summary))
}

pub fn decode_capture(
    protocol: &Protocol,
    ports: &[u16],
    file: &[u8],
) -> (Vec<SessionEvent>, CaptureSummary) {
    try_decode_capture(protocol, ports, file).unwrap()
}

/// Returns the first frame and the count of `omission`.
pub fn find_omission(summary: &CaptureSummary, omission: Omission) -> (u64, u64) {
    let OmissionCount { first_frame, count } = summary.omissions[&omission];
    (first_frame, count)
}

/// Each message as its session, `>` from the client or `<` from the server, and its name or method.
pub fn format_events(events: &[SessionEvent]) -> String {
    let words = events.iter().filter_map(|event| match event {
        SessionEvent::Message { connection, sender, message, .. } => {
            let name = match message.name() {
                "RESPONSE" => message.get("code").to_string(),
                name => name.to_owned(),
            };
            Some(format!("{connection}{}{name}", if *sender == Side::Client { '>' } else { '<' }))
        }
        SessionEvent::Gap { connection } => Some(format!("{connection}:gap")),
        SessionEvent::Forward { upstream, downstream } => Some(format!("{upstream}=>{downstream}")),
        SessionEvent::Begin(_) | SessionEvent::End { .. } => None,
    });
    words.collect::<Vec<_>>().join(" ")
}
