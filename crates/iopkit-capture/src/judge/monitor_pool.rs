//! The monitors of one system: one for each server or, if its messages have no connection field, for each session.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hashbrown::HashMap;
use iopkit_interop::PurposeMatcher;
use iopkit_interop::monitor::{Event, Finding, MessageBinding, Monitor};
use iopkit_ir::{ConnectionId, LocalityMap, MaskResolver, PartyId};
use iopkit_wire::session::{Session, SessionEvent};

use super::batch::{Batch, Item, PackedMessage};
use super::completeness::Completeness;
use super::result::SystemCoverage;
use super::selection::SystemSelector;

pub struct PoolFinding {
    /// The index of the batch item that caused the finding.
    pub item_index: usize,
    /// An index into the selector's pairs.
    pub pair_index: usize,
    pub finding: Finding,
}

/// The sessions that one monitor judges together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scope {
    Server(SocketAddr),
    Session(ConnectionId),
}

struct ScopedMonitor {
    scope: Scope,
    server: SocketAddr,
    monitor: Monitor,
    /// The TCP connections of one scope meet a purpose together.
    matcher: PurposeMatcher,
    session_count: usize,
}

struct SessionEntry {
    monitor_index: usize,
    client: SocketAddr,
    /// A datagram session shares no state with others, so it must meet a purpose alone.
    matcher: Option<Box<PurposeMatcher>>,
}

pub struct MonitorPool {
    selector: Arc<SystemSelector>,
    pair_index: usize,
    /// The only party that this pool judges, if another pool judges the other.
    party: Option<PartyId>,
    /// Of two pools for one system, only the server's matches purposes.
    matches_purposes: bool,
    has_connections: bool,
    completeness: Completeness,
    initial_matcher: PurposeMatcher,
    mask_resolver: MaskResolver,
    monitors: Vec<Option<ScopedMonitor>>,
    free_indexes: Vec<usize>,
    indexes_by_scope: HashMap<Scope, usize>,
    sessions: LocalityMap<ConnectionId, SessionEntry>,
    coverage: SystemCoverage,
}

impl MonitorPool {
    pub fn new(
        selector: &Arc<SystemSelector>,
        pair_index: usize,
        party: Option<PartyId>,
        is_complete: bool,
    ) -> Self {
        let pair = &selector.pairs[pair_index];
        Self {
            selector: selector.clone(),
            pair_index,
            party,
            matches_purposes: party.is_none_or(|party| party == pair.endpoints[1].party),
            has_connections: pair.system.has_connections(),
            completeness: Completeness::new(is_complete),
            initial_matcher: PurposeMatcher::for_system(&pair.system),
            mask_resolver: MaskResolver::new(&pair.system),
            monitors: Vec::new(),
            free_indexes: Vec::new(),
            indexes_by_scope: HashMap::new(),
            sessions: LocalityMap::default(),
            coverage: SystemCoverage::new(&pair.system),
        }
    }

    pub fn pair_index(&self) -> usize {
        self.pair_index
    }

    /// Judges the items of `batch` that belong to this pool's sessions, and appends to `output`.
    pub fn judge_batch(&mut self, batch: &Batch, output: &mut Vec<PoolFinding>) {
        let mut bindings = vec![[None, None]; batch.layout_count()];
        for (item_index, item) in batch.iter().enumerate() {
            let findings = match item {
                Item::Message { connection, layout_index, message } => self.observe_message(
                    connection,
                    message,
                    &mut bindings[layout_index][message.sender as usize],
                ),
                Item::Control(SessionEvent::Begin(session)) => self.begin_session(session),
                Item::Control(&SessionEvent::Gap { connection }) => self.mark_gap(connection),
                Item::Control(&SessionEvent::End { connection, time, .. }) => {
                    self.end_session(connection, time)
                }
                Item::Control(_) => None,
                Item::AdvanceTime(now) => Some(self.advance_time(now)),
            };
            if let Some(findings) = findings.filter(|findings| !findings.is_empty()) {
                let findings = self.filter_by_party(findings).into_iter();
                output.extend(findings.map(|finding| PoolFinding {
                    item_index,
                    pair_index: self.pair_index,
                    finding,
                }));
            }
        }
    }

    /// Returns the remaining findings, and adds this pool's coverage to `total`.
    pub fn finish(mut self, now: Duration, total: &mut SystemCoverage) -> Vec<Finding> {
        let findings = (0..self.monitors.len()).flat_map(|index| self.remove_monitor(index, now)).collect();
        total.rules.merge(&self.coverage.rules);
        total.add_met_purposes(&self.coverage.met_purposes);
        self.filter_by_party(findings)
    }

    /// `cache` holds the binding and a reusable event for the layout and the sender of `message`.
    fn observe_message(
        &mut self,
        connection: ConnectionId,
        message: PackedMessage,
        cache: &mut Option<(MessageBinding, Event)>,
    ) -> Option<Vec<Finding>> {
        let session = self.sessions.get_mut(&connection)?;
        let scoped = self.monitors[session.monitor_index].as_mut()?;
        let values = self.mask_resolver.resolve_masks(message.layout, message.values);
        let message = PackedMessage { values: &values, ..message };
        let (binding, event) = cache.get_or_insert_with(|| {
            let pair = &self.selector.pairs[self.pair_index];
            let event = message.to_event(&pair.endpoints);
            (MessageBinding::new(&pair.system, &event, self.party), event)
        });
        scoped.monitor.observe_values(binding, message.values, message.stamp.time, message.stamp.frame);
        if self.matches_purposes {
            let matcher = session.matcher.as_deref_mut().unwrap_or(&mut scoped.matcher);
            if matcher.may_match(event) {
                for ((_, field), value) in event.message.fields.iter_mut().zip(message.values) {
                    field.clone_from(value);
                }
                matcher.observe(&self.coverage.system, event);
            }
        }
        Some(scoped.monitor.take_findings())
    }

    fn filter_by_party(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        findings.retain(|finding| self.party.is_none_or(|party| party == finding.party));
        findings
    }

    fn begin_session(&mut self, session: &Session) -> Option<Vec<Finding>> {
        let lacks_start = self.completeness.check_session(session);
        let is_judged = self.selector.select_pair(session) == Some(self.pair_index);
        let mut findings = Vec::new();
        if !is_judged || lacks_start {
            findings = self.withdraw_completeness(session.server);
        }
        if !is_judged {
            return Some(findings);
        }
        let scope = if self.has_connections {
            Scope::Server(session.server)
        } else {
            Scope::Session(session.connection)
        };
        let monitor_index = *self
            .indexes_by_scope
            .entry(scope)
            .or_insert_with(|| self.free_indexes.pop().unwrap_or(self.monitors.len()));
        self.monitors.resize_with(self.monitors.len().max(monitor_index + 1), || None);
        let scoped = self.monitors[monitor_index].get_or_insert_with(|| {
            let monitor =
                Monitor::new(&self.coverage.system, self.completeness.get_observation(session.server));
            ScopedMonitor {
                scope,
                server: session.server,
                monitor,
                matcher: self.initial_matcher.clone(),
                session_count: 0,
            }
        });
        scoped.session_count += 1;
        if session.is_start_missing && !self.completeness.is_complete(session.server) {
            scoped.monitor.mark_gap(session.connection);
        }
        let matcher = (!session.is_sequenced).then(|| Box::new(self.initial_matcher.clone()));
        self.sessions
            .insert(session.connection, SessionEntry { monitor_index, client: session.client, matcher });
        findings.extend(scoped.monitor.take_findings());
        Some(findings)
    }

    fn mark_gap(&mut self, connection: ConnectionId) -> Option<Vec<Finding>> {
        let scoped = self.monitors[self.sessions.get(&connection)?.monitor_index].as_mut()?;
        scoped.monitor.mark_gap(connection);
        let (mut findings, server) = (scoped.monitor.take_findings(), scoped.server);
        findings.extend(self.withdraw_completeness(server));
        Some(findings)
    }

    /// Restarts the monitor of `server` without the guarantee of a complete history, as if all its sessions had a gap.
    fn withdraw_completeness(&mut self, server: SocketAddr) -> Vec<Finding> {
        if !self.completeness.mark_incomplete(server) {
            return Vec::new();
        }
        let Some(&index) = self.indexes_by_scope.get(&Scope::Server(server)) else { return Vec::new() };
        let Some(scoped) = &mut self.monitors[index] else { return Vec::new() };
        let incomplete = Monitor::new(&self.coverage.system, self.completeness.get_observation(server));
        let mut complete = std::mem::replace(&mut scoped.monitor, incomplete);
        self.coverage.rules.merge(&complete.finish(Duration::ZERO));
        for (&connection, _) in self.sessions.iter().filter(|(_, session)| session.monitor_index == index) {
            scoped.monitor.mark_gap(connection);
        }
        complete.take_findings()
    }

    fn advance_time(&mut self, now: Duration) -> Vec<Finding> {
        let findings = self.monitors.iter_mut().flatten().flat_map(|scoped| {
            scoped.monitor.advance_time(now);
            scoped.monitor.take_findings()
        });
        findings.collect()
    }

    fn end_session(&mut self, connection: ConnectionId, time: Duration) -> Option<Vec<Finding>> {
        let session = self.sessions.remove(&connection)?;
        let scoped = self.monitors[session.monitor_index].as_mut()?;
        scoped.monitor.advance_time(time);
        scoped.monitor.end_connection(connection);
        if session.matcher.is_some() {
            self.completeness.record_timeout(session.client, scoped.server);
        }
        scoped.session_count -= 1;
        if let Some(matcher) = &session.matcher {
            self.coverage.add_met_purposes(matcher.met());
        }
        // A TCP server's state persists from one connection to the next.
        let is_persistent = session.matcher.is_none() && self.has_connections;
        Some(if scoped.session_count > 0 || is_persistent {
            scoped.monitor.take_findings()
        } else {
            self.remove_monitor(session.monitor_index, time)
        })
    }

    fn remove_monitor(&mut self, index: usize, now: Duration) -> Vec<Finding> {
        let Some(ScopedMonitor { scope, mut monitor, matcher, .. }) = self.monitors[index].take() else {
            return Vec::new();
        };
        self.indexes_by_scope.remove(&scope);
        self.free_indexes.push(index);
        self.coverage.rules.merge(&monitor.finish(now));
        self.coverage.add_met_purposes(matcher.met());
        monitor.take_findings()
    }
}
