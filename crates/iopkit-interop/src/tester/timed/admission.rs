//! Classifies how an implementation replied to the connections that were opened to it.

use std::collections::BTreeMap;

use iopkit_ir::{ConnectionId, LinkEvent, MessageLabel, PartyId};

/// How a party that accepts connections treated those of one run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Admission {
    /// On some connection it sent several messages, or a planned one that no close follows.
    Accepted,
    /// It accepted none, and closed one after at most this one unplanned `reply`.
    Closed { reply: Option<MessageLabel> },
}

#[derive(Default)]
struct Replies {
    first_message: Option<MessageLabel>,
    is_first_planned: bool,
    is_close_planned: bool,
    has_second_message: bool,
    is_closed: bool,
}

#[derive(Default)]
pub(super) struct ConnectionReplies(BTreeMap<(PartyId, ConnectionId), Replies>);

impl ConnectionReplies {
    /// `is_close_planned` says whether the party's next planned output on `connection` is a close.
    pub fn record_reply(
        &mut self,
        (party, connection): (PartyId, ConnectionId),
        message: &MessageLabel,
        is_planned: bool,
        is_close_planned: bool,
    ) {
        let replies = self.0.entry((party, connection)).or_default();
        if message.link_event() == Some(LinkEvent::Close) {
            replies.is_closed = true;
        } else if replies.first_message.is_some() {
            replies.has_second_message = true;
        } else {
            replies.first_message = Some(message.clone());
            (replies.is_first_planned, replies.is_close_planned) = (is_planned, is_close_planned);
        }
    }

    /// Returns `None` if the replies of `party` show neither an acceptance nor a refusal.
    pub fn classify_party(&self, party: PartyId) -> Option<Admission> {
        let mut connections = self.0.iter().filter(|(key, _)| key.0 == party).map(|(_, replies)| replies);
        let is_accepted = |replies: &Replies| {
            replies.has_second_message
                || (replies.is_first_planned && !replies.is_closed && !replies.is_close_planned)
        };
        if connections.clone().any(is_accepted) {
            return Some(Admission::Accepted);
        }
        let closed = connections.find(|replies| replies.is_closed && !replies.is_first_planned)?;
        Some(Admission::Closed { reply: closed.first_message.clone() })
    }
}
