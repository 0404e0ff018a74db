//! The monitor of a whole system.

use std::time::Duration;

use iopkit_ir::{ConnectionId, Direction, EventLabel, LinkEvent, Message, PartyId, RuleId, System, Value};

use super::binding::MessageBinding;
use super::coverage::Coverage;
use super::event::{Event, EventStamp};
use super::finding::{Finding, Severity};
use super::observation::{Micros, NEVER, Observation, Timing};
use super::party::{Call, PartyMonitor};
use super::shared::SharedState;

/// Judges observed events against a [`System`].
///
/// ```
/// use iopkit_interop::monitor::{Event, Monitor, Observation, Severity};
/// use iopkit_ir::Message;
///
/// let spec = iopkit_spec::Spec::from_text("echo.iop", "
///     message PING, PONG { id: int }
///     role Server { lower net
///       machine Echo per id { Idle -> Replying: net?PING; Replying -> Idle: net!PONG } }")?;
/// let system = &spec.systems()[0];
/// let net = system.find_endpoint("Server", "net");
/// let mut monitor = Monitor::new(system, Observation::Trace);
/// monitor.observe(&Event { receiver: net, message: Message::new("PING").with("id", 7), ..Event::default() });
/// monitor.observe(&Event { sender: net, message: Message::new("PONG").with("id", 8), ..Event::default() });
/// assert_eq!(monitor.take_findings()[0].severity, Severity::Fail);
/// # Ok::<(), iopkit_spec::Diagnostics>(())
/// ```
pub struct Monitor {
    pub(super) parties: Vec<PartyMonitor>,
    system: System,
    shared: SharedState,
    timing: Timing,
    now: Micros,
    event_count: u64,
    /// No connection with a higher id has been observed.
    highest_connection: Option<ConnectionId>,
}

impl Monitor {
    pub fn new(system: &System, observation: Observation) -> Self {
        let mut monitor = Self {
            parties: system.party_ids().map(|party| PartyMonitor::new(system, party, observation)).collect(),
            system: system.clone(),
            shared: SharedState::default(),
            timing: Timing::new(system, observation),
            now: 0,
            event_count: 0,
            highest_connection: None,
        };
        monitor.update_parties(PartyMonitor::start_machines);
        monitor
    }

    pub fn observe(&mut self, event: &Event) {
        let values: Vec<Value> = event.message.fields.iter().map(|(_, value)| value.clone()).collect();
        self.observe_values(
            &MessageBinding::new(&self.system, event, None),
            &values,
            event.time,
            event.position,
        );
    }

    /// Reports an input, an output or `delta` of `party` alone, in an observation without times.
    pub fn observe_label(&mut self, party: PartyId, label: &EventLabel, position: u64) {
        let EventLabel::Event { port, direction, message } = label else {
            return self.observe_quiescence(party, position);
        };
        let Some(endpoint) = self.system.find_port(party, port) else {
            let stamp = EventStamp { position, ..EventStamp::default() };
            return self.parties[party].observe_unknown_port(
                label,
                stamp,
                &mut Call::new(&mut self.shared, self.timing, self.now),
            );
        };
        let (sender, receiver) =
            if *direction == Direction::Output { (Some(endpoint), None) } else { (None, Some(endpoint)) };
        self.observe(&Event {
            time: Duration::ZERO,
            position,
            sender,
            receiver,
            message: Message::clone(message),
        });
    }

    /// As [`observe`](Self::observe), but faster for many events with one `binding`.
    #[inline]
    pub fn observe_values(
        &mut self,
        binding: &MessageBinding,
        values: &[Value],
        time: Duration,
        position: u64,
    ) {
        if self.event_count == 0 && self.now == 0 && self.timing.observation.is_timed() {
            // Time starts with the first event, whatever epoch the events use.
            self.now = self.timing.convert_time(time);
            self.update_parties(PartyMonitor::start_machines);
        }
        self.advance_time(time);
        self.dispatch_event(binding, values, position);
    }

    fn dispatch_event(&mut self, binding: &MessageBinding, values: &[Value], position: u64) {
        let connection = binding.connection_index.and_then(|index| values[index].as_int()).map(ConnectionId);
        self.highest_connection = self.highest_connection.max(connection);
        if binding.exceeds_limit {
            return self.skip_message(
                binding,
                values,
                EventStamp { serial: 0, time: self.now, position, connection },
            );
        }
        for end in &binding.ends {
            self.event_count += u64::from(self.timing.observation.is_timed());
            let stamp = EventStamp { serial: self.event_count, time: self.now, position, connection };
            let mut call = Call::new(&mut self.shared, self.timing, self.now);
            self.parties[end.endpoint.party].observe(binding, end, values, &stamp, &mut call);
        }
    }

    /// A message that exceeds a limit of the decoder may be any legal message.
    #[cold]
    fn skip_message(&mut self, binding: &MessageBinding, values: &[Value], stamp: EventStamp) {
        let connection = stamp.connection.filter(|_| self.timing.observation.is_capture());
        for end in &binding.ends {
            let party = &mut self.parties[end.endpoint.party];
            party.is_unconstrained |= connection.is_none();
            if end.direction == Direction::Output {
                let message = binding.example.with_values(values);
                let text =
                    format!("sent a message that exceeds a limit of iopkit ({})", message.get("reason"));
                self.shared.findings.push(party.build_inconclusive_finding(stamp, text));
            }
        }
        if let Some(connection) = connection {
            self.mark_gap(connection);
        }
    }

    fn update_parties(&mut self, mut update: impl FnMut(&mut PartyMonitor, &mut Call)) {
        for party in &mut self.parties {
            update(party, &mut Call::new(&mut self.shared, self.timing, self.now));
        }
    }

    /// Advances the clock to `now`, so that deadlines and timers expire. An earlier time is ignored.
    #[inline]
    pub fn advance_time(&mut self, now: Duration) {
        self.now = self.now.max(self.timing.convert_time(now));
        if self.timing.observation.is_timed() && self.parties.iter().any(|party| party.wake_time <= self.now)
        {
            self.update_parties(PartyMonitor::sweep_instances);
        }
    }

    /// Returns a time before which [`advance_time`](Self::advance_time) changes nothing.
    pub fn find_wake_time(&self) -> Option<Duration> {
        self.parties
            .iter()
            .map(|party| party.wake_time)
            .min()
            .filter(|&time| time != NEVER)
            .map(Duration::from_micros)
    }

    /// Reports a [`LinkEvent::Gap`]. Nothing that may have been missed on `connection` gives a FAIL.
    pub fn mark_gap(&mut self, connection: ConnectionId) {
        self.shared.connections.entry(connection).or_default().has_gap = true;
        if Some(connection) <= self.highest_connection {
            self.update_parties(|party, call| party.mark_gap(connection, call));
        }
        self.broadcast_event(LinkEvent::Gap, connection);
    }

    /// Reports a [`LinkEvent::End`]. The instances of `connection` are removed, and their pending obligations are inconclusive.
    pub fn end_connection(&mut self, connection: ConnectionId) {
        self.update_parties(|party, call| party.end_connection(connection, call));
        self.broadcast_event(LinkEvent::End, connection);
        self.shared.connections.remove(&connection);
    }

    fn broadcast_event(&mut self, link_event: LinkEvent, connection: ConnectionId) {
        let (system, mut event) =
            (self.system.clone(), Event { message: link_event.to_message(connection), ..Event::default() });
        for endpoint in system.endpoints() {
            event.receiver = Some(endpoint);
            self.dispatch_event(&MessageBinding::new(&system, &event, None), &[connection.into()], 0);
        }
    }

    /// Reports that `party` was quiescent, in an observation without times.
    pub fn observe_quiescence(&mut self, party: PartyId, position: u64) {
        self.parties[party]
            .observe_quiescence(position, &mut Call::new(&mut self.shared, self.timing, self.now));
    }

    /// Returns the earliest time at which a missing output of `party` is a fault, if it has a pending obligation.
    pub fn find_next_deadline(&self, party: PartyId) -> Option<Duration> {
        self.parties[party].find_next_deadline().map(Duration::from_micros)
    }

    /// Returns the earliest and the latest time at which a running timer of one of `rules` expires.
    pub fn find_timer(&self, party: PartyId, rules: &[RuleId]) -> Option<(Duration, Duration)> {
        let (earliest, latest) = self.parties[party].find_timer(rules, self.timing, self.now)?;
        Some((Duration::from_micros(earliest), Duration::from_micros(latest)))
    }

    /// Returns the findings since the last call, in order of time. In a capture, a missed deadline may be returned
    /// by a later call than an event that followed it.
    #[inline]
    pub fn take_findings(&mut self) -> Vec<Finding> {
        if self.shared.findings.is_empty() { Vec::new() } else { self.take_sorted_findings() }
    }

    fn take_sorted_findings(&mut self) -> Vec<Finding> {
        let mut findings = std::mem::take(&mut self.shared.findings);
        for finding in &mut findings {
            if finding.clause.as_ref().is_some_and(|clause| self.system.definition().waivers.contains(clause))
            {
                finding.severity = Severity::Waived;
            }
        }
        findings.sort_by(|a, b| {
            (a.time, a.position, a.party, &a.message).cmp(&(b.time, b.position, b.party, &b.message))
        });
        findings
    }

    pub fn coverage(&self) -> Coverage {
        let provided = self.timing.observation.guarantees();
        let (decided_rules, missing_guarantees) =
            self.parties.iter().map(|party| party.list_decisions(provided)).unzip();
        let rules = self.parties.iter().map(PartyMonitor::list_exercised_rules).collect();
        Coverage { rules, decided_rules, missing_guarantees }
    }

    /// Ends the observation. An obligation that is still within its deadline becomes an inconclusive finding.
    pub fn finish(&mut self, now: Duration) -> Coverage {
        self.now = self.now.max(self.timing.convert_time(now));
        self.update_parties(PartyMonitor::advance_time);
        self.update_parties(PartyMonitor::finish);
        self.coverage()
    }
}
