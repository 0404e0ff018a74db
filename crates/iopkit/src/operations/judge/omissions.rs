//! Describes the traffic of a capture that was not judged.

use iopkit_capture::{CaptureSummary, Omission, OmissionCount};
use iopkit_report::counted;
use serde_json::{Value, json};

/// Returns the count and the cause of every omission, as one phrase.
pub fn describe_omissions(summary: &CaptureSummary) -> String {
    let phrases = summary.omissions.iter().map(|(omission, total)| describe_omission(omission, total.count));
    phrases.collect::<Vec<_>>().join("; ")
}

pub fn list_omissions(summary: &CaptureSummary) -> Vec<Value> {
    let to_json = |(omission, total): (&Omission, &OmissionCount)| json!({"cause": omission.to_string(), "count": total.count, "frame": total.first_frame});
    summary.omissions.iter().map(to_json).collect()
}

pub fn describe_omission(omission: &Omission, count: u64) -> String {
    let count = count as usize;
    match omission {
        Omission::Gap => {
            format!("{} in TCP streams, or bytes there that could not be framed", counted(count, "gap"))
        }
        Omission::TruncatedDatagram => {
            format!("{} cut off by the snapshot length", counted(count, "datagram"))
        }
        Omission::LostFragment => format!("{} with a fragment missing", counted(count, "packet")),
        Omission::IncompleteMessage => {
            format!("the last message of {}, which is not whole", counted(count, "connection"))
        }
        Omission::OtherVersion(version) => format!("{} of {version}", counted(count, "connection")),
        Omission::OtherProtocol => format!(
            "{} of another protocol, such as TLS or WebSocket, that may carry this one",
            counted(count, "connection")
        ),
        Omission::LinkType(number) => {
            format!("{} of link type {number}, which is not supported", counted(count, "frame"))
        }
        Omission::Tunnel => format!("{} in a tunnel or another encapsulation", counted(count, "frame")),
        Omission::TruncatedHeader => format!("{} with a truncated header", counted(count, "packet")),
        Omission::UnrecognisedPayload => {
            format!("{} in which no message was recognised", counted(count, "frame"))
        }
        other => format!("{other}, {}", counted(count, "time")),
    }
}
