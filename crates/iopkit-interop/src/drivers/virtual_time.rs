//! Runs the tester as on real implementations, but against simulated ones and without waiting.

use std::time::Duration;

use iopkit_ir::{Endpoint, Message, PartyId, PartySimulator, PortId, SimulatedStep, StepKind};

use crate::tester::{
    MessageId, PreparedTest, TestError, Tester, TesterAction, TesterEvent, TesterMode, TimedOptions,
    TimedRecord, Transmission,
};

/// A run stops after this many outputs more than its plan has steps. In virtual time an implementation can send without
/// end at one instant, and on a link that reorders, each unread message multiplies the monitor's work.
const MAX_UNPLANNED_OUTPUTS: usize = 16;

/// An implementation that runs in virtual time.
pub trait VirtualImplementation {
    /// Takes a stimulus, or a message from a link.
    fn handle_input(&mut self, now: Duration, port: PortId, message: &Message);

    /// Returns the next output that is due at `now`. It may consult `tester` to follow the plan where it has a choice.
    fn poll_output(&mut self, now: Duration, tester: &Tester) -> Option<(PortId, Message)>;

    /// Returns a future time at which it will have an output without any further input.
    fn poll_timeout(&self) -> Option<Duration>;
}

/// Runs `test` to its outcome, or to a limit on outputs, which leaves it none.
/// The tester simulates each party that has no entry in `implementations`.
pub fn run_in_virtual_time<'a>(
    test: &'a PreparedTest<'a>,
    options: TimedOptions,
    implementations: &mut [(PartyId, &mut dyn VirtualImplementation)],
) -> Result<TimedRecord, TestError> {
    let system = test.context.system();
    let simulated =
        system.party_ids().filter(|party| implementations.iter().all(|(own, _)| own != party)).collect();
    let mut tester = Tester::new(test, TesterMode::Timed(TimedOptions { simulated, ..options }))?;
    let (mut now, mut remaining_outputs) = (Duration::ZERO, test.script.len() + MAX_UNPLANNED_OUTPUTS);
    loop {
        while let Some(action) = tester.poll_action(now) {
            let (receiver, message, copies) = match action {
                TesterAction::Stimulate { endpoint, message } => (Some(endpoint), Some(message), 1),
                TesterAction::Deliver { transmission, copies } => {
                    (system.find_peer(transmission.sender), transmission.message, copies)
                }
                TesterAction::Transmit(_) => continue,
            };
            let (Some(receiver), Some(message)) = (receiver, message) else { continue };
            for (_, implementation) in
                implementations.iter_mut().filter(|(party, _)| *party == receiver.party)
            {
                (0..copies).for_each(|_| implementation.handle_input(now, receiver.port, &message));
            }
        }
        if tester.outcome().is_some() || remaining_outputs == 0 {
            break;
        }
        let output = implementations
            .iter_mut()
            .find_map(|(party, implementation)| Some((*party, implementation.poll_output(now, &tester)?)));
        if let Some((party, (port, message))) = output {
            let (sender, message) = (Endpoint { party, port }, message.into());
            let event = match system.find_link(sender) {
                Some(_) => TesterEvent::Sent(Transmission::new(MessageId::Observed(0), sender, message)),
                None => TesterEvent::Response { party, port: system.port_name(sender).clone(), message },
            };
            tester.handle_event(now, event);
            remaining_outputs -= 1;
        } else if !tester.is_quiescent() {
            implementations
                .iter()
                .for_each(|(party, _)| tester.handle_event(now, TesterEvent::Quiescent(*party)));
        } else {
            let timeouts =
                implementations.iter().filter_map(|(_, implementation)| implementation.poll_timeout());
            let Some(next) = timeouts.chain(tester.poll_timeout()).min() else { break };
            now = now.max(next);
            tester.handle_timeout(now);
        }
    }
    Ok(tester.into_record().expect("the tester has times"))
}

/// Executes a role as an implementation. It gives each obligatory output at once, prefers the planned one where it
/// has a choice, and lets a timer expire only where the plan does.
pub struct SimulatedImplementation {
    party: PartyId,
    simulator: PartySimulator,
    /// When the timer that the plan waits for expires.
    timer_expiry: Option<Duration>,
    /// The script position at which a timer last expired, so that one step causes one expiry.
    last_timer_step: Option<(usize, usize)>,
}

impl SimulatedImplementation {
    pub fn new(party: PartyId, simulator: PartySimulator) -> Self {
        Self { party, simulator, timer_expiry: None, last_timer_step: None }
    }

    fn expire_planned_timer(&mut self, now: Duration, tester: &Tester) {
        let is_new = self.last_timer_step != Some(tester.script_position());
        let step =
            tester.expected_step().filter(|step| step.party == self.party && step.is_timeout() && is_new);
        self.timer_expiry = step
            .and_then(|step| tester.find_timer(self.party, &step.plan_step.rules))
            .map(|(earliest, _)| earliest);
        if let (Some(step), Some(_)) = (step, self.timer_expiry.take_if(|expiry| *expiry <= now)) {
            self.last_timer_step = Some(tester.script_position());
            // A mutant may be in another state, whose own timer then expires.
            let timers =
                self.simulator.list_steps().into_iter().filter(|timer| timer.step_kind == StepKind::Timeout);
            if let Some(timer) = timers.max_by_key(|timer| timer.rules == step.plan_step.rules) {
                self.simulator.take_step(&timer);
            }
        }
    }
}

impl VirtualImplementation for SimulatedImplementation {
    fn handle_input(&mut self, _: Duration, port: PortId, message: &Message) {
        self.simulator.receive(port, message);
    }

    fn poll_output(&mut self, now: Duration, tester: &Tester) -> Option<(PortId, Message)> {
        self.expire_planned_timer(now, tester);
        let find_step = |step: &SimulatedStep| {
            let (port, message) = step.output.as_ref()?;
            tester.find_planned_step(Endpoint { party: self.party, port: *port }, message)
        };
        let chosen = self
            .simulator
            .list_due_steps()
            .into_iter()
            .min_by_key(|step| find_step(step).unwrap_or(usize::MAX))?;
        self.simulator.take_step(&chosen);
        chosen.output
    }

    fn poll_timeout(&self) -> Option<Duration> {
        self.timer_expiry
    }
}
