//! Resolves a message's kind and field names to the ids of the roles, once for many events.

use iopkit_ir::{CONNECTION_FIELD, DecodeError, Direction, Endpoint, EventKindId, Message, PartyId, System};
use smallvec::SmallVec;

use super::event::Event;

/// Stands for all events between the same endpoints whose messages have one kind and the same fields in one order.
#[derive(Clone, Debug)]
pub struct MessageBinding {
    pub(super) example: Message,
    pub(super) connection_index: Option<usize>,
    /// The message stands for bytes that exceed a limit of the decoder.
    pub(super) exceeds_limit: bool,
    pub(super) ends: SmallVec<BoundEndpoint, 2>,
}

#[derive(Clone, Debug)]
pub(super) struct BoundEndpoint {
    pub endpoint: Endpoint,
    pub direction: Direction,
    /// `None` if the party's role never mentions the message.
    pub event: Option<EventKindId>,
    /// For each declared field, its index among the observed values.
    pub value_indexes: SmallVec<Option<u32>, 8>,
}

impl MessageBinding {
    /// Binds the events that are like `event`. With `only_party`, no other party observes them, so that
    /// parties can be judged on separate threads.
    pub fn new(system: &System, event: &Event, only_party: Option<PartyId>) -> Self {
        let message = &event.message;
        let bind_endpoint = |(endpoint, direction): (Endpoint, Direction)| {
            let role = system.role(endpoint.party);
            let event = role.find_event(endpoint.port, direction, message);
            let declared = event.iter().flat_map(|&event| &role.events[event].message.fields);
            let value_indexes =
                declared.map(|field| message.find_field(&field.name).map(|index| index as u32)).collect();
            BoundEndpoint { endpoint, direction, event, value_indexes }
        };
        let endpoints =
            event.endpoints().filter(|(endpoint, _)| only_party.is_none_or(|party| party == endpoint.party));
        Self {
            example: message.clone(),
            connection_index: message.find_field(CONNECTION_FIELD),
            exceeds_limit: DecodeError::reports_limit(message),
            ends: endpoints.map(bind_endpoint).collect(),
        }
    }
}
