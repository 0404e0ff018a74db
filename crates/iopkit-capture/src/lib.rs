//! Judges packet captures against a specification. Start with [`Judge`].
//!
//! | Module | Converts |
//! |---|---|
//! | `file` | A pcap or pcapng stream to [`Frame`]s |
//! | `packet` | Frames to UDP datagrams and ordered TCP streams |
//! | `flow` | Those to [`SessionEvent`]s, by detecting and decoding the protocol |
//! | `tshark` | A stream to session events, for a protocol that tshark decodes |
//! | `judge` | Session events to [`SessionFinding`]s and a [`Judgement`] |
//!
//! [`SessionDecoder`] gives the session events alone.

mod error;
mod file;
mod flow;
mod judge;
mod packet;
mod session_decoder;
mod summary;
mod tshark;

pub use iopkit_wire::session::{FrameStamp, Session, SessionEvent};

pub use self::error::{CaptureError, FileDamage};
pub use self::file::{Frame, read_frames};
pub use self::judge::{
    Counts, Fault, HistoryEntry, InconclusiveCause, Judge, JudgeOptions, Judgement, Progress, SessionFinding,
    SystemCoverage, Verdict,
};
pub use self::session_decoder::SessionDecoder;
pub use self::summary::{CaptureSummary, Omission, OmissionCount};
