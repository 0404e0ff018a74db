//! What a driver and the tester exchange.

use std::time::Duration;

use iopkit_ir::{ConnectionId, Endpoint, MessageLabel, PartyId, Text};

#[derive(Clone, Debug)]
pub enum TesterMode {
    /// Events come in exact order and without times, and the driver runs every party. The test ends when its purpose is met.
    Untimed,
    /// As `Untimed`, but the test ends with its plan, and any departure from the plan misses its target.
    PlanOnly,
    /// Events have times, and only their order within one channel is certain. The test ends with its plan, once
    /// no obligation is pending.
    Timed(TimedOptions),
}

#[derive(Clone, Debug, Default)]
pub struct TimedOptions {
    /// The parties that the tester simulates. The driver runs the others.
    pub simulated: Vec<PartyId>,
    /// The links carry datagrams, which have no opening and no close and may overtake each other.
    pub uses_datagrams: bool,
    pub timeouts: Timeouts,
    /// Let each deadline expire as soon as the parties are quiescent. Such a run can only suggest that a test fails.
    pub skips_deadlines: bool,
    /// Execute the rest of the plan after a FAIL, to find further faults. The outcome is still the first FAIL.
    pub continues_after_failure: bool,
    /// Makes the fresh texts of simulated parties unique to this run.
    pub salt: Option<u64>,
}

/// How long the tester waits where the specification sets no limit.
#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    /// The duration of a planned check for quiescence.
    pub silence: Duration,
    /// The tester waits for no deadline or timer that is further away than this.
    pub longest_wait: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self { silence: Duration::from_millis(200), longest_wait: Duration::from_secs(10) }
    }
}

/// Identifies a message on a link, so that the driver can keep its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MessageId {
    /// The driver chose this number when it reported the message.
    Observed(u32),
    /// The tester created the message.
    Simulated(u32),
}

/// Something that one end of a link has sent.
#[derive(Clone, Debug)]
pub struct Transmission {
    pub id: MessageId,
    pub sender: Endpoint,
    pub connection: ConnectionId,
    /// `None` for bytes that are no event, such as a keep-alive.
    pub message: Option<MessageLabel>,
}

impl Transmission {
    /// A message without a connection field is on connection 1.
    pub fn new(id: MessageId, sender: Endpoint, message: MessageLabel) -> Self {
        Self {
            id,
            sender,
            connection: message.connection().unwrap_or(ConnectionId(1)),
            message: Some(message),
        }
    }
}

#[derive(Clone, Debug)]
pub enum TesterEvent {
    /// A party sent something on a link. Its peer gets it only by a [`TesterAction::Deliver`].
    Sent(Transmission),
    /// A party gave an output on an upper port.
    Response { party: PartyId, port: Text, message: MessageLabel },
    /// A party has finished reacting to all that it was given. The driver decides how to detect that.
    Quiescent(PartyId),
    /// The driver let a party's timer expire, as the [expected step](super::Tester::expected_step) asked.
    TimerExpired(PartyId),
}

#[derive(Clone, Debug)]
pub enum TesterAction {
    /// Give `message` to a party on an upper port.
    Stimulate { endpoint: Endpoint, message: MessageLabel },
    /// Encode a message that the tester created. It is delivered later, if at all.
    Transmit(Transmission),
    /// Give the peer of the sender this many copies. Without times, each [`TesterEvent::Sent`] is followed by exactly one of these.
    Deliver { transmission: Transmission, copies: u8 },
}
