//! Connects the tester to a configuration of models: which moves are possible, and what each means to the tester.

use std::time::Duration;

use iopkit_ir::{EventLabel, PartyId, StepKind};

use crate::configuration::Configuration;
use crate::network::{Freedom, Moves, Network};
use crate::parties::Move;
use crate::suite::{Action, PlanStep};
use crate::tester::{
    MessageId, PreparedTest, TestError, TestOutcome, Tester, TesterAction, TesterEvent, TesterMode,
    Transmission,
};

/// Runs on models have no times.
pub(super) const NO_TIME: Duration = Duration::ZERO;

#[derive(Clone, Debug)]
pub struct Run {
    pub outcome: TestOutcome,
    /// Stimuli are listed where they were sent. An unexplained event comes last.
    pub steps: Vec<PlanStep>,
}

impl Run {
    pub(super) fn new(network: &Network, outcome: TestOutcome, mut moves: Vec<Move>) -> Self {
        moves.retain(|step| {
            step.action != Action::Receive || network.event(step.event).action == Action::Receive
        });
        Self { outcome, steps: network.plan(&moves) }
    }
}

/// Whether the tester observes `step` or causes it.
pub(super) fn is_visible(step: &Move) -> bool {
    step.is_observable() || step.step_kind != StepKind::Ordinary
}

/// Converts an output, `delta` or the expiry of a timer of `party`.
pub(super) fn build_event(test: &PreparedTest, party: PartyId, label: EventLabel) -> TesterEvent {
    let system = test.context.system();
    match label {
        EventLabel::Event { port, message, .. } => {
            match system.find_port(party, &port).filter(|&sender| system.find_link(sender).is_some()) {
                Some(sender) => TesterEvent::Sent(Transmission::new(MessageId::Observed(0), sender, message)),
                None => TesterEvent::Response { party, port, message },
            }
        }
        EventLabel::Delta => TesterEvent::Quiescent(party),
        _ => TesterEvent::TimerExpired(party),
    }
}

pub(super) struct ModelRun<'a> {
    pub tester: Tester<'a>,
    test: &'a PreparedTest<'a>,
    network: &'a Network,
}

impl<'a> ModelRun<'a> {
    pub fn new(test: &'a PreparedTest<'a>) -> Result<Self, TestError> {
        Ok(Self { tester: Tester::new(test, TesterMode::Untimed)?, test, network: &test.context.network })
    }

    /// A stimulus that the tester gives is the only move, and the tester has then already taken it. Otherwise the
    /// parties move, or the one that the tester waits for is quiescent.
    pub fn list_moves(&mut self, configuration: &Configuration, moves: &mut Moves) {
        let network = self.network;
        let Some(expected) = self.tester.expected_step() else {
            return network.list_moves(configuration, Freedom::Due, moves);
        };
        let (party, step_kind) = (expected.party.index(), expected.plan_step.step_kind);
        let (state, event) = (network.state(configuration, party), network.event_id(party, expected.label()));
        if let Some(TesterAction::Stimulate { .. }) = self.tester.poll_action(NO_TIME) {
            moves.clear();
            return moves.enabled.push(network.bare_move(event, state));
        }
        network.list_moves(configuration, Freedom::Due, moves);
        let due_count = moves.enabled.len();
        if step_kind != StepKind::Ordinary {
            moves.enabled.extend(network.steps_with(state, event).filter(|step| step.step_kind == step_kind));
        }
        if moves.enabled.len() == due_count && network.is_silent(configuration, party) {
            moves.enabled.push(network.silence(state));
        }
    }

    /// Applies one of the listed moves to `configuration`, and reports it to the tester.
    pub fn apply_move(&mut self, configuration: &mut Configuration, step: &Move) {
        let (network, mut copies) = (self.network, 1);
        if step.action == Action::Stimulus {
            network.enqueue(configuration, step.event);
        } else if is_visible(step) {
            self.tester.handle_event(
                NO_TIME,
                build_event(self.test, PartyId(step.party), network.label(step.event)),
            );
            if step.action == Action::Send
                && let Some(TesterAction::Deliver { copies: planned, .. }) = self.tester.poll_action(NO_TIME)
            {
                copies = planned;
            }
        }
        network.apply_with_copies(configuration, step, copies);
    }
}
