//! The link, network and transport layers.

mod fragments;
mod parse;
mod reassembly;
mod tunnel;

pub use self::fragments::{FragmentBuffer, LostPacket};
pub use self::parse::{
    Body, Datagram, Fragment, IpPacket, Packet, Segment, UnknownLinkType, strip_link_header,
};
pub use self::reassembly::{Deliver, Reassembly, StreamEvent};
pub use self::tunnel::find_inner_packets;
