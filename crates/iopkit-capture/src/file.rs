//! Reads the frames of a pcap or pcapng stream.

use std::io::{ErrorKind, Read};
use std::time::Duration;

use pcap_file::pcap::{PcapReader, PcapTsResolution};
use pcap_file::pcapng::{Block, PcapNgReader};

use crate::error::{CaptureError, FileDamage};

/// The longest block or record. Capture programs limit a frame to 256 KiB.
const BUFFER_BYTES: usize = 2 << 20;
const CHUNK_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    /// A `LINKTYPE_` number of pcap, such as 1 for Ethernet.
    pub link_type: u32,
    /// Since the Unix epoch. A frame without a time has that of the previous frame.
    pub time: Option<Duration>,
    pub bytes: &'a [u8],
}

/// Limits each read to `CHUNK_BYTES`, so that the used part of the buffer stays in the cache.
struct ChunkedReader<R>(R);

impl<R: Read> Read for ChunkedReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let length = buffer.len().min(CHUNK_BYTES);
        self.0.read(&mut buffer[..length])
    }
}

/// Calls `emit` for each frame of `input`. Returns the damage that ended reading early, if there is any. Damage to
/// the file header is an error.
pub fn read_frames(
    mut input: impl Read,
    emit: impl FnMut(Frame) -> Result<(), CaptureError>,
) -> Result<Option<FileDamage>, CaptureError> {
    let mut magic = Vec::new();
    input.by_ref().take(4).read_to_end(&mut magic)?;
    let input = ChunkedReader(magic.as_slice().chain(input));
    let reject_file = |damage| Err(CaptureError::NotACapture(damage));
    match magic[..] {
        [0x0A, 0x0D, 0x0D, 0x0A] => read_pcapng(input, emit),
        [0xA1, 0xB2, _, _] | [_, _, 0xB2, 0xA1] => read_pcap(input, emit),
        [] => reject_file(FileDamage::Empty),
        [0x1F, 0x8B, ..] | [0xFD, b'7', b'z', b'X'] | [0x28, 0xB5, 0x2F, 0xFD] => {
            reject_file(FileDamage::Compressed)
        }
        _ => reject_file(FileDamage::UnknownMagicNumber),
    }
}

fn read_pcap(
    input: impl Read,
    mut emit: impl FnMut(Frame) -> Result<(), CaptureError>,
) -> Result<Option<FileDamage>, CaptureError> {
    let mut reader = PcapReader::with_capacity(input, BUFFER_BYTES)
        .map_err(|error| CaptureError::NotACapture(classify_error(&error)))?;
    let header = reader.header();
    // The upper bits describe a frame check sequence, which the IP length excludes.
    let link_type = u32::from(header.datalink) & 0xFFFF;
    let nanoseconds_per_unit = if header.ts_resolution == PcapTsResolution::MicroSecond { 1000 } else { 1 };
    while let Some(record) = reader.next_raw_packet() {
        let record = match record {
            Ok(record) => record,
            Err(error) => return Ok(Some(classify_error(&error))),
        };
        let fraction = Duration::from_nanos(u64::from(record.ts_frac) * nanoseconds_per_unit);
        // A record has no magic number, so damage is detected by implausible values.
        if record.incl_len == 0 || record.incl_len > record.orig_len || fraction > Duration::from_secs(1) {
            return Ok(Some(FileDamage::InvalidRecordHeader));
        }
        let time = Some(Duration::from_secs(record.ts_sec.into()) + fraction);
        emit(Frame { link_type, time, bytes: &record.data })?;
    }
    Ok(None)
}

fn read_pcapng(
    input: impl Read,
    mut emit: impl FnMut(Frame) -> Result<(), CaptureError>,
) -> Result<Option<FileDamage>, CaptureError> {
    let mut reader = PcapNgReader::with_capacity(input, BUFFER_BYTES)
        .map_err(|error| CaptureError::NotACapture(classify_error(&error)))?;
    while let Some(block) = reader.next_block() {
        let (block, state) = match block {
            Ok(block) => block,
            Err(error) => return Ok(Some(classify_error(&error))),
        };
        let (interface, time, bytes) = match &block {
            Block::EnhancedPacket(packet) => {
                (packet.interface_id as usize, Some(packet.timestamp), &packet.data)
            }
            Block::Packet(packet) => (packet.interface_id.into(), Some(packet.timestamp), &packet.data),
            Block::SimplePacket(packet) => (0, None, &packet.data),
            _ => continue,
        };
        let Some(interface) = state.interfaces().get(interface) else {
            return Ok(Some(FileDamage::UnknownInterface));
        };
        emit(Frame { link_type: interface.linktype.into(), time, bytes })?;
    }
    Ok(None)
}

fn classify_error(error: &(dyn std::error::Error + 'static)) -> FileDamage {
    let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    match root.downcast_ref::<std::io::Error>() {
        Some(error) if error.kind() == ErrorKind::UnexpectedEof => FileDamage::IncompleteRecord,
        _ => FileDamage::Other(root.to_string()),
    }
}
