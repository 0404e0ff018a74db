//! Attributes each finding to its session and party, and judges the proxies between sessions.

use std::sync::Arc;
use std::time::Duration;

use iopkit_interop::monitor::{Event, Finding, Monitor, Observation};
use iopkit_ir::{ConnectionId, LinkEvent, LocalityMap, System, Text};
use iopkit_wire::Side;
use iopkit_wire::session::{Session, SessionEvent};

use super::batch::{Item, PackedMessage};
use super::fault_set::FaultSet;
use super::finding_log::FindingLog;
use super::forwarding::{Forwarding, excuse_missing_reply};
use super::history::History;
use super::monitor_pool::PoolFinding;
use super::result::{Counts, HistoryEntry, Judgement, SessionFinding, SystemCoverage};
use super::selection::{PairSystem, ProxySystem, SystemSelector};
use crate::summary::CaptureSummary;

const STREAM_HISTORY_LENGTH: usize = 8;
/// A fault in a datagram session is often found only after several retransmissions.
const DATAGRAM_HISTORY_LENGTH: usize = 24;

struct OpenSession {
    session: Session,
    pair_index: usize,
    history: History,
    has_messages: bool,
    /// Indexed by side: whether that side has been observed to forward messages.
    is_proxy: [bool; 2],
    forwarding: Forwarding,
    /// Missed deadlines, until the end of the session shows whether the network or the capture explains them.
    missed_deadlines: FaultSet,
}

pub struct Attribution {
    selector: Arc<SystemSelector>,
    /// Created when the first proxy is detected.
    proxy_monitor: Option<Monitor>,
    sessions: LocalityMap<ConnectionId, OpenSession>,
    /// For each of the selector's pairs, whether it has judged a message.
    used_pairs: Vec<bool>,
    log: FindingLog,
    counts: Counts,
}

impl Attribution {
    pub fn new(selector: Arc<SystemSelector>, queues_repetitions: bool) -> Self {
        Self {
            proxy_monitor: None,
            sessions: LocalityMap::default(),
            used_pairs: vec![false; selector.pairs.len()],
            log: FindingLog::new(queues_repetitions),
            counts: Counts::default(),
            selector,
        }
    }

    pub fn counts(&self) -> Counts {
        self.counts
    }

    pub fn pop_finding(&mut self) -> Option<SessionFinding> {
        self.log.pop_finding()
    }

    /// `findings` are those that `item` caused in the monitor pools.
    #[inline]
    pub fn handle_item(&mut self, item: Item, findings: impl Iterator<Item = PoolFinding>) {
        let connection = match item {
            Item::Message { connection, message, .. } => {
                self.handle_message(connection, message);
                Some(connection)
            }
            Item::Control(event) => self.handle_control_event(event),
            Item::AdvanceTime(now) => {
                self.update_proxy_monitor(|monitor| monitor.advance_time(now));
                None
            }
        };
        for PoolFinding { pair_index, finding, .. } in findings {
            self.record_pair_finding(pair_index, finding, connection);
        }
        if let Item::Control(&SessionEvent::End { connection, time, delayed_since }) = item {
            self.end_session(connection, time, delayed_since);
        }
    }

    /// `connection` is the session of a finding that names none.
    pub fn record_pair_finding(
        &mut self,
        pair_index: usize,
        mut finding: Finding,
        connection: Option<ConnectionId>,
    ) {
        let pair = &self.selector.pairs[pair_index];
        let side = if finding.party == pair.endpoints[1].party { Side::Server } else { Side::Client };
        let id = finding.connection.or(connection);
        let get_forwarding = |id| self.sessions.get(&id).map(|open| &open.forwarding);
        let is_forwarded =
            id.and_then(get_forwarding).is_some_and(|own| own.is_forwarded(side, &finding, get_forwarding));
        if let Some(open) = id.and_then(|id| self.sessions.get_mut(&id)) {
            open.forwarding.record_violation(side, &finding);
            if open.is_proxy[side as usize] {
                excuse_missing_reply(&mut finding);
            }
        }
        if !is_forwarded {
            self.record_finding(pair.system.clone(), finding, connection, Some(side));
        }
    }

    /// `coverage` has one entry for each of the selector's pairs.
    pub fn finish(mut self, coverage: Vec<SystemCoverage>, summary: CaptureSummary) -> Judgement {
        let used_coverage = coverage.into_iter().zip(&self.used_pairs).filter(|(_, is_used)| **is_used);
        let mut coverage: Vec<_> = used_coverage.map(|(coverage, _)| coverage).collect();
        if let Some((proxy, monitor)) = self.selector.proxy.as_ref().zip(self.proxy_monitor.as_mut()) {
            coverage.push(SystemCoverage {
                rules: monitor.finish(summary.end.time),
                ..SystemCoverage::new(&proxy.system)
            });
            self.record_proxy_findings();
        }
        let is_read_whole = summary.omissions.is_empty();
        Judgement { faults: self.log.into_faults(is_read_whole), counts: self.counts, coverage, summary }
    }

    /// Returns the connection of `event`, if it has one.
    fn handle_control_event(&mut self, event: &SessionEvent) -> Option<ConnectionId> {
        match *event {
            SessionEvent::Begin(ref session) => {
                let length =
                    if session.is_sequenced { STREAM_HISTORY_LENGTH } else { DATAGRAM_HISTORY_LENGTH };
                let open = OpenSession {
                    session: session.clone(),
                    pair_index: self.selector.select_pair(session)?,
                    history: History::new(length),
                    has_messages: false,
                    is_proxy: [false; 2],
                    forwarding: Forwarding::default(),
                    missed_deadlines: FaultSet::default(),
                };
                self.sessions.insert(session.connection, open);
                Some(session.connection)
            }
            SessionEvent::Forward { upstream, downstream } => {
                self.mark_proxy(upstream, Side::Server, downstream);
                self.mark_proxy(downstream, Side::Client, upstream);
                None
            }
            SessionEvent::Message { connection, .. }
            | SessionEvent::Gap { connection }
            | SessionEvent::End { connection, .. } => Some(connection),
        }
    }

    fn handle_message(&mut self, connection: ConnectionId, message: PackedMessage) {
        let Some(open) = self.sessions.get_mut(&connection) else { return };
        if !matches!(message.layout.link_event(), Some(LinkEvent::Open | LinkEvent::Close)) {
            open.has_messages = true;
            self.counts.messages += 1;
        }
        open.history.push(message);
        if let Some(monitor) = &mut self.proxy_monitor
            && let Some(proxy) = &self.selector.proxy
        {
            for side in Side::ALL.into_iter().filter(|side| open.is_proxy[*side as usize]) {
                monitor.observe(&build_proxy_event(message, proxy, side));
            }
            self.record_proxy_findings();
        }
    }

    /// Replays the session's history to the proxy monitor, the first time that `side` is found to be a proxy.
    fn mark_proxy(&mut self, connection: ConnectionId, side: Side, neighbour: ConnectionId) {
        let (Some(open), Some(proxy)) = (self.sessions.get_mut(&connection), &self.selector.proxy) else {
            return;
        };
        open.forwarding.add_neighbour(side, neighbour);
        if open.session.version.is_none() && !std::mem::replace(&mut open.is_proxy[side as usize], true) {
            let monitor =
                self.proxy_monitor.get_or_insert_with(|| Monitor::new(&proxy.system, Observation::Capture));
            monitor.mark_gap(connection);
            open.history.iter().for_each(|message| monitor.observe(&build_proxy_event(message, proxy, side)));
        }
    }

    fn end_session(&mut self, connection: ConnectionId, time: Duration, delayed_since: Option<Duration>) {
        if self.sessions.get(&connection).is_some_and(|open| open.is_proxy.contains(&true)) {
            self.update_proxy_monitor(|monitor| {
                monitor.advance_time(time);
                monitor.end_connection(connection);
            });
        }
        let Some(open) = self.sessions.remove(&connection).filter(|open| open.has_messages) else { return };
        self.used_pairs[open.pair_index] = true;
        self.counts.sessions += 1;
        self.counts.sessions_without_start +=
            usize::from(open.session.is_sequenced && open.session.is_start_missing);
        self.log.decide_deadlines(open.missed_deadlines, delayed_since);
    }

    fn update_proxy_monitor(&mut self, update: impl FnOnce(&mut Monitor)) {
        if let Some(monitor) = &mut self.proxy_monitor {
            update(monitor);
            self.record_proxy_findings();
        }
    }

    fn record_proxy_findings(&mut self) {
        for finding in self.proxy_monitor.as_mut().map(Monitor::take_findings).unwrap_or_default() {
            if let Some(proxy) = &self.selector.proxy {
                self.record_finding(proxy.system.clone(), finding, None, None);
            }
        }
    }

    /// `side` is `None` for a finding of the proxy monitor.
    fn record_finding(
        &mut self,
        system: System,
        finding: Finding,
        connection: Option<ConnectionId>,
        side: Option<Side>,
    ) {
        let proxy_name = self.selector.proxy.as_ref().map_or("", ProxySystem::party_name);
        let Some(open) =
            finding.connection.or(connection).and_then(|connection| self.sessions.get_mut(&connection))
        else {
            let party =
                Text::from(if side.is_some() { system.party_name(finding.party) } else { proxy_name });
            return self.log.record_finding(&party, finding, None, |finding| {
                SessionFinding::new(&party, finding, system)
            });
        };
        // A connection without a message has not been shown to carry the protocol.
        if !open.has_messages {
            return;
        }
        let pair = &self.selector.pairs[open.pair_index];
        let side_names = [0, 1].map(|side| {
            if open.is_proxy[side] { proxy_name } else { pair.system.party_name(pair.endpoints[side].party) }
        });
        let party = side.map_or(proxy_name, |side| side_names[side as usize]);
        let deferred =
            (finding.missed_deadline && open.session.is_sequenced).then_some(&mut open.missed_deadlines);
        self.log.record_finding(party, finding, deferred, |finding| SessionFinding {
            session: Some(open.session.clone()),
            side_names: side_names.map(Text::from),
            history: copy_history(&open.history, pair),
            ..SessionFinding::new(party, finding, system)
        });
    }
}

/// Returns `message` as an event of the proxy that is on `side` of its session.
fn build_proxy_event(message: PackedMessage, proxy: &ProxySystem, side: Side) -> Event {
    let event = message.to_event(&proxy.endpoints);
    if message.sender == side { Event { receiver: None, ..event } } else { Event { sender: None, ..event } }
}

fn copy_history(history: &History, pair: &PairSystem) -> Vec<HistoryEntry> {
    history
        .iter()
        .map(|message| HistoryEntry { sender: message.sender, event: message.to_event(&pair.endpoints) })
        .collect()
}
