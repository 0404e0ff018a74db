//! What a capture holds apart from the messages of its sessions.

use std::collections::BTreeMap;

use iopkit_ir::Text;
use iopkit_wire::Transport;
use iopkit_wire::session::FrameStamp;

use crate::error::FileDamage;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CaptureSummary {
    /// The number of the last frame, and the latest time.
    pub end: FrameStamp,
    /// Why the file could not be read to its end.
    pub damage: Option<FileDamage>,
    /// The number of frames with a payload, by transport and the lower of their two ports.
    pub frame_counts_by_port: BTreeMap<(Transport, u16), u64>,
    pub omissions: BTreeMap<Omission, OmissionCount>,
}

/// A kind of traffic that may hold the protocol and was not judged. Any omission prevents a PASS.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Omission {
    /// Bytes of a TCP stream that are missing, or in which no message boundary was found.
    Gap,
    /// A datagram that exceeds the snapshot length.
    TruncatedDatagram,
    LostFragment,
    /// The last message of a connection, which ends before the message does.
    IncompleteMessage,
    /// A connection of a protocol version that no system describes.
    OtherVersion(Text),
    /// A connection on the protocol's port that carries another protocol, such as TLS.
    OtherProtocol,
    /// A frame of this unsupported link type.
    LinkType(u32),
    /// A frame in which another protocol encapsulates this one, or may do so under IPsec.
    Tunnel,
    /// A packet whose IP, TCP or UDP header is truncated.
    TruncatedHeader,
    /// A segment or datagram on the protocol's port or in one of its flows, in which no message was recognised.
    UnrecognisedPayload,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OmissionCount {
    pub first_frame: u64,
    pub count: u64,
}

impl Omission {
    /// Whether messages of a session that is judged may be missing.
    pub fn loses_messages(&self) -> bool {
        matches!(self, Self::Gap | Self::TruncatedDatagram | Self::LostFragment | Self::IncompleteMessage)
    }
}

impl std::fmt::Display for Omission {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Gap => f.write_str("gap in a TCP stream"),
            Self::TruncatedDatagram => f.write_str("truncated datagram"),
            Self::LostFragment => f.write_str("packet with a missing fragment"),
            Self::IncompleteMessage => f.write_str("incomplete last message"),
            Self::OtherVersion(version) => write!(f, "connection of {version}"),
            Self::OtherProtocol => f.write_str("connection of another protocol"),
            Self::LinkType(link_type) => write!(f, "frame of link type {link_type}"),
            Self::Tunnel => f.write_str("frame in a tunnel"),
            Self::TruncatedHeader => f.write_str("packet with a truncated header"),
            Self::UnrecognisedPayload => f.write_str("frame without a recognised message"),
        }
    }
}

impl CaptureSummary {
    pub(crate) fn record_omission(&mut self, omission: Omission, frame: u64) {
        self.record_omissions(omission, OmissionCount { first_frame: frame, count: 1 });
    }

    pub(crate) fn record_omissions(&mut self, omission: Omission, added: OmissionCount) {
        let total = self.omissions.entry(omission).or_insert(OmissionCount { count: 0, ..added });
        total.first_frame = total.first_frame.min(added.first_frame);
        total.count += added.count;
    }
}
