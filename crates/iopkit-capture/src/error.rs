//! Why a capture cannot be judged, or cannot be read to its end.

use iopkit_ir::Text;
use iopkit_wire::CodecError;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CaptureError {
    #[error("not a pcap or pcapng file: {0}")]
    NotACapture(FileDamage),
    #[error(
        "a capture needs a system with exactly one link, whose first end is the side that opens connections"
    )]
    NoSuitableSystem,
    #[error("`version_systems` names `{name}`, which is not a system with exactly one link")]
    UnsuitableVersionSystem { name: Text },
    #[error("the protocol is decoded by tshark, which needs a pcap or pcapng stream and not single frames")]
    StreamRequired,
    #[error("the decoder `tshark` cannot be started ({0}); install it with `apt-get install tshark`")]
    TsharkSpawn(std::io::Error),
    #[error("the decoder `tshark` failed: {message}")]
    TsharkFailed { message: String },
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Codec(#[from] CodecError),
}

/// A defect of a capture file, after which no more frames can be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FileDamage {
    #[error("it is empty")]
    Empty,
    #[error("it is compressed; decompress it, or pipe the decompressed data to `--capture -`")]
    Compressed,
    #[error("it starts with neither format's magic number")]
    UnknownMagicNumber,
    #[error("it ends inside a record, or a record claims more than 2 MiB")]
    IncompleteRecord,
    #[error("a record's header is damaged")]
    InvalidRecordHeader,
    #[error("a frame belongs to no interface")]
    UnknownInterface,
    /// The message of the file parser or of tshark.
    #[error("{0}")]
    Other(String),
}
