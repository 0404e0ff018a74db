//! Drives the tester with the events of real implementations, and carries out its actions.

use std::collections::HashMap;
use std::time::{Duration, Instant, SystemTime};

use iopkit_interop::suite::Test;
use iopkit_interop::tester::{
    MessageId, TestContext, TestOutcome, Tester, TesterAction, TesterEvent, TesterMode, TimedOptions,
    TimedRecord, Timeouts, Transmission,
};
use iopkit_ir::{Message, PartyId, Redactor, Text};
use iopkit_wire::Transport;

use super::access::{Access, classify_access};
use super::capture::write_capture;
use super::clock::{MAX_STALL, QuiescenceDetector, SETTLING_TIME, StallDetector};
use super::environment::TestEnvironment;
use super::redaction::RunSecrets;
use crate::error::{Error, IoContext, Result};
use crate::peer::{Peer, PeerEvent};
use crate::process::interrupt::Interrupt;
use crate::process::load::Load;
use crate::process::poll::{PollSet, ReadySet};
use crate::relay::{Relay, RelayMessage, RouteEndpoint};

/// The longest wait between two checks for a signal.
const MAX_POLL_TIME: Duration = Duration::from_millis(20);
/// Advance the tester's clock after this idle interval, even if log output continues.
const LOG_FLOOD_TIMEOUT: Duration = Duration::from_millis(100);
/// How long after a failure to wait for the exit of a process that has closed its connections.
const EXIT_TIMEOUT: Duration = Duration::from_millis(20);

/// Why the driver stopped a run, or distrusts its outcome.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum AbortReason {
    Crash {
        party: PartyId,
        time: Duration,
        exit_status: String,
    },
    Unsupported {
        party: PartyId,
        reason: String,
    },
    AdapterError {
        party: PartyId,
        reason: String,
    },
    TooSlow {
        party: PartyId,
    },
    /// The run exceeded a limit of iopkit or of the machine.
    Limit(String),
}

#[derive(Clone)]
pub(crate) struct RunRecord {
    pub tester: TimedRecord,
    pub abort_reason: Option<AbortReason>,
    /// For each party, whether the run could reach its implementation.
    pub access: Vec<Option<Access>>,
    pub capture: Vec<u8>,
    pub redactor: Redactor,
}

struct Driver<'a> {
    environment: &'a TestEnvironment,
    peers: &'a mut [Option<Peer>],
    relay: Option<Relay>,
    tester: Tester<'a>,
    start_time: Instant,
    quiescence: QuiescenceDetector,
    stalls: StallDetector,
    /// Everything that was sent on the links, with its time. [`MessageId::Observed`] holds an index into it.
    packets: Vec<(Duration, RelayMessage)>,
    secrets: RunSecrets,
    /// The index in `packets` of each message that the tester created.
    simulated_packets: HashMap<u32, usize>,
    /// How many of the tester's findings are known not to be caused by a slow machine.
    verified_finding_count: usize,
    abort_reason: Option<AbortReason>,
}

/// Runs `test` on `peers` that are ready. The tester simulates each party that has no peer.
pub(super) fn run_test(
    environment: &TestEnvironment,
    test: &Test,
    peers: &mut [Option<Peer>],
    timeouts: Timeouts,
    skips_deadlines: bool,
    interrupt: &Interrupt,
) -> Result<RunRecord> {
    let context = TestContext::new(&environment.system, &environment.wiring);
    let test = context.prepare_test(test)?;
    let options = TimedOptions {
        simulated: PartyId::enumerate(&*peers)
            .filter(|(_, peer)| peer.is_none())
            .map(|(party, _)| party)
            .collect(),
        uses_datagrams: environment.transport() == Transport::Udp,
        timeouts,
        skips_deadlines,
        continues_after_failure: true,
        salt: Some(fastrand::u64(..)),
    };
    let loads = peers
        .iter()
        .map(|peer| peer.as_ref().map(|peer| Load::sample(peer.process_ids())).unwrap_or_default());
    let mut driver = Driver {
        environment,
        relay: create_relay(environment, peers),
        tester: Tester::new(&test, TesterMode::Timed(options))?,
        stalls: StallDetector::new(loads.collect()),
        peers,
        start_time: Instant::now(),
        quiescence: QuiescenceDetector::default(),
        packets: Vec::new(),
        secrets: RunSecrets::new(&environment.system),
        simulated_packets: HashMap::new(),
        verified_finding_count: 0,
        abort_reason: None,
    };
    let epoch_time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    driver.run_event_loop(interrupt)?;

    let mut tester = driver.tester.into_record().expect("the tester has times");
    tester.findings.truncate(driver.verified_finding_count);
    let redactor = driver.secrets.redact_run(&mut tester, &mut driver.abort_reason, &mut driver.packets);
    let packets = driver.packets.iter().map(|(time, packet)| (epoch_time + *time, packet));
    let capture = write_capture(environment, packets).context("write a capture")?;
    let access = PartyId::enumerate(&*driver.peers).map(|(party, peer)| {
        // The connections of a process that has exited say nothing about its configuration.
        let peer =
            peer.as_ref().filter(|_| !matches!(driver.abort_reason, Some(AbortReason::Crash { .. })))?;
        classify_access(environment, driver.relay.as_ref()?, &tester, (party, peer))
    });
    Ok(RunRecord { access: access.collect(), tester, abort_reason: driver.abort_reason, capture, redactor })
}

fn create_relay(environment: &TestEnvironment, peers: &[Option<Peer>]) -> Option<Relay> {
    let routes = (0..environment.system.links().len()).map(|link| {
        environment.system.link_endpoints(link).map(|endpoint| {
            let (peer, port) = (peers[endpoint.party].as_ref()?, environment.system.port_name(endpoint));
            let index = peer.binding.ports.iter().position(|(name, _)| name == port)?;
            Some(RouteEndpoint { listener: peer.listeners[index].clone(), address: peer.address })
        })
    });
    environment.protocol.clone().map(|protocol| Relay::new(protocol, routes.collect()))
}

impl Driver<'_> {
    fn now(&self) -> Duration {
        self.start_time.elapsed()
    }

    fn run_event_loop(&mut self, interrupt: &Interrupt) -> Result<()> {
        let mut timeout = Duration::ZERO;
        while self.tester.outcome().is_none() && self.abort_reason.is_none() {
            interrupt.check()?;
            self.read_events(timeout)?;
            self.perform_actions()?;
            self.verify_findings();
            let poll_time = if self.tester.is_quiescent() { MAX_POLL_TIME } else { SETTLING_TIME };
            timeout = self
                .tester
                .poll_timeout()
                .map_or(poll_time, |time| time.saturating_sub(self.now()).min(poll_time));
        }
        // A crash closes connections, and must be reported as a crash and not as an illegal or a legal close.
        let deadline = self.now() + EXIT_TIMEOUT;
        while self.tester.outcome().is_some_and(|outcome| *outcome != TestOutcome::Pass)
            && self.abort_reason.is_none()
            && self.now() < deadline
        {
            let ready = self.wait_until_readable(EXIT_TIMEOUT / 4, false)?;
            self.read_peers(&ready)?;
            self.abort_reason.take_if(|reason| !matches!(reason, AbortReason::Crash { .. }));
        }
        Ok(())
    }

    fn wait_until_readable(&self, timeout: Duration, includes_relay: bool) -> Result<ReadySet> {
        let mut poll_set = PollSet::default();
        self.peers.iter().flatten().for_each(|peer| peer.register(&mut poll_set));
        self.relay.iter().filter(|_| includes_relay).for_each(|relay| relay.register(&mut poll_set));
        poll_set.wait(timeout).context("wait for the peers")
    }

    /// Reports to the tester what arrives within `timeout`, and then the time and quiescence.
    fn read_events(&mut self, timeout: Duration) -> Result<()> {
        let wait_start = self.now();
        let ready = self.wait_until_readable(timeout, true)?;
        self.stalls.record_wake(self.now(), timeout);
        if let Some(relay) = &mut self.relay {
            let packets = relay.receive(&ready, &|link| self.tester.list_planned_connections(link))?;
            // While messages flow freely, the replies carry the acknowledgements.
            if ready.is_empty() || self.tester.expected_step().is_some() {
                relay.acknowledge();
            }
            if relay.overload.is_none() {
                packets.into_iter().for_each(|packet| self.report_packet(packet));
            }
        }
        self.read_peers(&ready)?;
        self.check_overload();
        // A peer that has exited is not quiescent, nor is one whose message has yet to be read.
        if self.abort_reason.is_none() {
            if ready.is_empty() || self.quiescence.compute_idle_time(self.now()) > LOG_FLOOD_TIMEOUT {
                self.tester.handle_timeout(wait_start);
            }
            self.report_quiescence();
        }
        Ok(())
    }

    fn check_overload(&mut self) {
        if let Some(overload) = self.relay.as_ref().and_then(|relay| relay.overload.clone()) {
            self.abort_reason.get_or_insert(AbortReason::Limit(overload));
        }
    }

    fn report_event(&mut self, event: TesterEvent) {
        let now = self.now();
        self.quiescence.record_event(now);
        self.tester.handle_event(now, event);
    }

    fn report_packet(&mut self, mut packet: RelayMessage) {
        self.secrets.collect_from_packet(self.packets.len(), packet.message.as_ref());
        let transmission = Transmission {
            id: MessageId::Observed(self.packets.len() as u32),
            sender: self.environment.get_endpoint(packet.link, packet.from),
            connection: packet.connection,
            message: packet.message.take().map(Into::into),
        };
        self.packets.push((self.now(), packet));
        self.report_event(TesterEvent::Sent(transmission));
    }

    fn report_quiescence(&mut self) {
        let now = self.now();
        let are_asleep = || {
            let peers =
                self.peers.iter().enumerate().filter_map(|(party, peer)| Some((party, peer.as_ref()?)));
            let loads: Vec<_> =
                peers.map(|(party, peer)| (party, Load::sample(peer.process_ids()))).collect();
            loads.iter().for_each(|&(party, load)| self.stalls.record_load(party, load));
            loads.iter().all(|(_, load)| !load.is_busy)
        };
        if !self.tester.is_quiescent() && self.quiescence.detect_quiescence(now, are_asleep) {
            self.environment
                .system
                .party_ids()
                .for_each(|party| self.tester.handle_event(now, TesterEvent::Quiescent(party)));
        }
    }

    fn read_peers(&mut self, ready: &ReadySet) -> Result<()> {
        for party in self.environment.system.party_ids() {
            if let Some(peer) = &mut self.peers[party] {
                let events = peer.read(ready)?;
                events.into_iter().for_each(|event| self.handle_peer_event(party, event));
            }
        }
        Ok(())
    }

    fn handle_peer_event(&mut self, party: PartyId, event: PeerEvent) {
        let reason = match event {
            PeerEvent::Response(port, message) => return self.report_response(party, port, message),
            PeerEvent::Unsupported(reason) => AbortReason::Unsupported { party, reason },
            PeerEvent::AdapterError(reason) => AbortReason::AdapterError { party, reason },
            PeerEvent::Exited(status) => {
                AbortReason::Crash { party, time: self.now(), exit_status: status.to_string() }
            }
        };
        self.abort_reason.get_or_insert(reason);
    }

    fn report_response(&mut self, party: PartyId, port: Option<Text>, message: Message) {
        match self.environment.find_response_port(party, port, &message) {
            Some(port) => self.report_event(TesterEvent::Response { party, port, message: message.into() }),
            None => {
                let reason = format!("the specification has no response `{}`", message.name());
                self.abort_reason.get_or_insert(AbortReason::AdapterError { party, reason });
            }
        }
    }

    fn perform_actions(&mut self) -> Result<()> {
        while self.abort_reason.is_none()
            && let Some(action) = self.tester.poll_action(self.now())
        {
            match action {
                TesterAction::Stimulate { endpoint, message } => {
                    let Some(peer) = &mut self.peers[endpoint.party] else { continue };
                    let events = peer.send_stimulus(self.environment.system.port_name(endpoint), &message)?;
                    events.into_iter().for_each(|event| self.handle_peer_event(endpoint.party, event));
                }
                TesterAction::Transmit(transmission) => {
                    let packet = self.encode_transmission(&transmission)?;
                    self.secrets.collect_from_packet(self.packets.len(), transmission.message.as_deref());
                    if let MessageId::Simulated(number) = transmission.id {
                        self.simulated_packets.insert(number, self.packets.len());
                    }
                    self.packets.push((self.now(), packet));
                }
                TesterAction::Deliver { transmission, copies } => {
                    (0..copies).try_for_each(|_| self.deliver_transmission(&transmission))?
                }
            }
            self.quiescence.record_event(self.now());
            self.check_overload();
        }
        Ok(())
    }

    fn encode_transmission(&mut self, transmission: &Transmission) -> Result<RelayMessage> {
        let missing_protocol = || Error::MissingProtocol { system: self.environment.name().into() };
        let (link, side) =
            self.environment.find_link(transmission.sender).expect("a transmission is on a link");
        let message = transmission.message.as_ref().expect("the tester creates no filler");
        self.relay.as_mut().ok_or_else(missing_protocol)?.encode_message(
            link,
            side,
            transmission.connection,
            message,
        )
    }

    fn deliver_transmission(&mut self, transmission: &Transmission) -> Result<()> {
        let index = match transmission.id {
            MessageId::Observed(index) => Some(index as usize),
            MessageId::Simulated(number) => self.simulated_packets.get(&number).copied(),
        };
        // In a cut, one of the two closes was never on the wire.
        let encoded = index.is_none().then(|| self.encode_transmission(transmission)).transpose()?;
        let Some(packet) = index.map(|index| &self.packets[index].1).or(encoded.as_ref()) else {
            return Ok(());
        };
        if self.relay.as_mut().is_some_and(|relay| !relay.deliver(packet)) {
            // A party that refuses a connection has closed it.
            self.report_packet(RelayMessage::close(packet.link, packet.connection, packet.from.other()));
        }
        Ok(())
    }

    /// A finding counts only if neither a slow machine, a limit nor an adapter can be its cause.
    fn verify_findings(&mut self) {
        if self.abort_reason.as_ref().is_some_and(|reason| !matches!(reason, AbortReason::Crash { .. })) {
            return;
        }
        for finding in &self.tester.findings()[self.verified_finding_count..] {
            let party = finding.party;
            let was_too_slow = if finding.missed_deadline {
                let allowed_time = finding
                    .time
                    .saturating_sub(self.tester.find_event_time(finding.position).unwrap_or_default());
                let processes = self.peers[party].iter().flat_map(Peer::process_ids).collect();
                let load = Load::sample_after_scheduling(processes, MAX_STALL);
                self.stalls.was_too_slow(self.now(), party.index(), load, allowed_time)
            } else {
                // An event that was read late makes the next one appear before its timer has expired.
                self.stalls.has_stalled(self.now(), MAX_STALL)
            };
            if was_too_slow {
                self.abort_reason.get_or_insert(AbortReason::TooSlow { party });
                return;
            }
            self.verified_finding_count += 1;
        }
    }
}
