//! Observed events, as callers report them and as the monitor stores them.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::time::Duration;

use iopkit_ir::{ConnectionId, Direction, Endpoint, EventKindId, Message, Value};

use super::observation::Micros;

/// An observed message. A capture reports both endpoints at once. A relay reports the sending and the delivery
/// separately, and an upper event has only one endpoint.
#[derive(Clone, Debug, Default)]
pub struct Event {
    pub time: Duration,
    /// The frame, line or index by which a finding refers to the event.
    pub position: u64,
    pub sender: Option<Endpoint>,
    pub receiver: Option<Endpoint>,
    pub message: Message,
}

impl Event {
    /// Iterates over the sender and then the receiver, each with the direction of the event there.
    #[inline]
    pub fn endpoints(&self) -> impl Iterator<Item = (Endpoint, Direction)> + use<> {
        let (mut sender, mut receiver) = (self.sender, self.receiver);
        std::iter::from_fn(move || match sender.take() {
            Some(endpoint) => Some((endpoint, Direction::Output)),
            None => Some((receiver.take()?, Direction::Input)),
        })
    }
}

/// When and where an event was observed.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct EventStamp {
    /// Counts the events of a timed observation from 1. It is 0 in an observation without times.
    pub serial: u64,
    pub time: Micros,
    pub position: u64,
    pub connection: Option<ConnectionId>,
}

/// An event of one party, bound to the fields of its role.
#[derive(Debug)]
pub(super) struct Occurrence {
    pub event: EventKindId,
    pub fields: Vec<Value>,
    pub stamp: EventStamp,
}

impl Occurrence {
    /// Without times, events with equal values are interchangeable, which lets equal belief states merge.
    #[inline]
    fn identity(&self) -> (u64, EventKindId, Option<ConnectionId>, &[Value]) {
        let EventStamp { serial, connection, .. } = self.stamp;
        (serial, self.event, connection, if serial == 0 { &self.fields } else { &[] })
    }
}

impl PartialEq for Occurrence {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Occurrence {}

impl Ord for Occurrence {
    fn cmp(&self, other: &Self) -> Ordering {
        self.identity().cmp(&other.identity())
    }
}

impl PartialOrd for Occurrence {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Occurrence {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}
