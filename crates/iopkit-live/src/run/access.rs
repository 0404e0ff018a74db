//! Determines whether one run could reach each implementation.

use iopkit_interop::tester::{Admission, TestOutcome, TimedRecord, TranscriptEvent};
use iopkit_ir::PartyId;
use iopkit_wire::{Side, Transport};

use super::environment::TestEnvironment;
use crate::peer::Peer;
use crate::process::ports;
use crate::relay::Relay;

/// What one run shows about reaching one implementation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Accepted,
    /// No message could be exchanged with it, for this cause.
    Unreachable(String),
    /// It closed a connection at the start against the plan, which may be a refusal or a fault.
    Closed(String),
}

/// Returns `None` if the run shows nothing about reaching `party`.
pub(super) fn classify_access(
    environment: &TestEnvironment,
    relay: &Relay,
    record: &TimedRecord,
    (party, peer): (PartyId, &Peer),
) -> Option<Access> {
    let ends = environment.system.endpoints().filter(|endpoint| endpoint.party == party);
    let ends: Vec<_> = ends.filter_map(|endpoint| environment.find_link(endpoint)).collect();
    let (transport, admission) = (environment.transport(), &record.admissions[party]);
    let has_passed = record.outcome == Some(TestOutcome::Pass);
    if !has_passed && ends.iter().any(|&(link, side)| relay.has_sent_tls(link, side)) {
        return Some(Access::Unreachable("it sent a TLS record, and live runs do not support TLS".into()));
    }
    if ends.iter().any(|&(link, side)| side == Side::Server && relay.is_refused(link)) {
        return Some(Access::Unreachable(match peer.address {
            Some(address) => format!("nothing listens on {address}"),
            None => "nothing listens, since its recipe has neither `port` nor `${port}`".into(),
        }));
    }
    let has_sent = record.transcript.iter().any(|entry| {
        matches!(entry.event, TranscriptEvent::Message { sender, receiver: Some(_), .. } if sender == Some(party))
    });
    let is_client = ends.iter().all(|&(_, side)| side == Side::Client);
    match admission {
        _ if has_sent && (is_client || transport == Transport::Udp) => Some(Access::Accepted),
        Some(Admission::Accepted) => Some(Access::Accepted),
        _ if has_passed => None,
        Some(Admission::Closed { reply }) => Some(Access::Closed(format!(
            "it refused every connection: it closed them {}; check that it requires neither credentials nor TLS",
            reply.as_ref().map_or_else(|| "without a reply".into(), |reply| format!("after {reply}"))
        ))),
        None => {
            let address = peer.address.filter(|_| transport == Transport::Udp && !is_client)?;
            let is_open = ports::is_open(transport, peer.recipe.relay_host, address);
            (!is_open).then(|| Access::Unreachable(format!("nothing listens on {address}")))
        }
    }
}
