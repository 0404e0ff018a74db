//! The events of a timed run in order, for sequence charts.

use std::time::Duration;

use iopkit_ir::{ConnectionId, MessageLabel, PartyId};

#[derive(Clone, Debug)]
pub struct TranscriptEntry {
    pub time: Duration,
    pub event: TranscriptEvent,
}

#[derive(Clone, Debug)]
pub enum TranscriptEvent {
    /// A missing `sender` or `receiver` is the tester.
    Message { sender: Option<PartyId>, receiver: Option<PartyId>, message: MessageLabel },
    /// The tester cut `connection` as if `party` had closed it.
    Cut { party: PartyId, connection: ConnectionId },
    /// What the link did to a `message` for `party`.
    Link { party: PartyId, message: MessageLabel, note: LinkNote },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkNote {
    Lost,
    Duplicated,
    LostInCut,
    /// It was delivered after the party had taken part in a later event.
    DeliveredLate,
}

/// A position counts entries from 1.
#[derive(Default)]
pub(super) struct Transcript {
    pub entries: Vec<TranscriptEntry>,
    /// The transmissions that are no event, and so have no entry.
    pub filler_count: usize,
}

impl Transcript {
    /// Appends an entry and returns its position.
    pub fn add_entry(&mut self, time: Duration, event: TranscriptEvent) -> u64 {
        self.entries.push(TranscriptEntry { time, event });
        self.entries.len() as u64
    }

    /// Whether `party` has sent something or been given a stimulus or a note after `position`.
    pub fn has_later_event(&self, party: PartyId, position: u64) -> bool {
        self.entries.iter().skip(position as usize).any(|entry| match entry.event {
            TranscriptEvent::Message { sender, receiver, .. } => sender.or(receiver) == Some(party),
            TranscriptEvent::Cut { party: own, .. } | TranscriptEvent::Link { party: own, .. } => {
                own == party
            }
        })
    }
}
