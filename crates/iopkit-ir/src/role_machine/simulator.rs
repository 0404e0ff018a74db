//! Executes a party from its specification, with concrete values.

use std::sync::Arc;

use iopkit_lts::Direction;

use super::proposals::StepFilter;
use super::step::StepMode;
use super::{RoleMachine, RoleState, Successor};
use crate::ids::{PartyId, PortId, RuleId};
use crate::machine::StepKind;
use crate::message::Message;
use crate::role::Role;

/// A role that takes more consecutive internal steps than this is assumed to loop.
const MAX_INTERNAL_STEPS: usize = 1000;

/// A step that a simulator can take. It is invalid once the simulator has taken or received anything else.
#[derive(Clone, Debug)]
pub struct SimulatedStep {
    /// The port and the message that it sends. The expiry of a timer has none.
    pub output: Option<(PortId, Message)>,
    pub step_kind: StepKind,
    pub rules: Vec<RuleId>,
    target: RoleState,
}

pub struct PartySimulator {
    machine: RoleMachine,
    state: RoleState,
}

impl PartySimulator {
    /// `role` must be specialised. Fresh texts include `salt`, so that a peer does not mistake them for those of
    /// an earlier run. Without a salt they are the values that generated plans have.
    pub fn new(role: Arc<Role>, party: PartyId, salt: Option<u64>) -> Self {
        let machine = RoleMachine::new(role, party, salt);
        let mut simulator = Self { state: machine.create_initial_state(), machine };
        simulator.take_internal_steps();
        simulator
    }

    /// Takes a message or a stimulus. Instances that do not expect it keep their state.
    pub fn receive(&mut self, port: PortId, message: &Message) {
        let Some(event) = self.machine.role.find_event(port, Direction::Input, message) else { return };
        let fields = self.machine.role.events[event].message.bind_fields(message);
        if let Some(first) =
            self.machine.apply_event(&self.state, event, fields, StepMode::Lenient).into_iter().next()
        {
            self.state = first.state;
            self.take_internal_steps();
        }
    }

    /// Lists every output and timer: obligatory ones, optional ones and deliberate violations.
    pub fn list_steps(&self) -> Vec<SimulatedStep> {
        self.list_filtered_steps(StepFilter::All { is_linked: &|_| true })
    }

    /// Lists the obligatory outputs.
    pub fn list_due_steps(&self) -> Vec<SimulatedStep> {
        self.list_filtered_steps(StepFilter::Due)
    }

    pub fn take_step(&mut self, step: &SimulatedStep) {
        self.state = step.target.clone();
        self.take_internal_steps();
    }

    fn list_filtered_steps(&self, filter: StepFilter) -> Vec<SimulatedStep> {
        let successors = self.machine.list_successors(&self.state, filter).into_iter();
        let convert_successor = |Successor { event, state, step_kind, rules }| {
            let output = event.and_then(|(event, fields)| {
                let kind = &self.machine.role.events[event];
                Some((kind.port?, kind.message.build_message(&fields)))
            });
            SimulatedStep { output, step_kind, rules: rules.to_vec(), target: state }
        };
        successors.filter(|successor| !is_internal(successor)).map(convert_successor).collect()
    }

    fn take_internal_steps(&mut self) {
        for _ in 0..MAX_INTERNAL_STEPS {
            let due = self.machine.list_successors(&self.state, StepFilter::Due);
            let Some(step) = due.into_iter().find(is_internal) else { return };
            self.state = step.state;
        }
    }
}

fn is_internal(successor: &Successor) -> bool {
    successor.event.is_none() && successor.step_kind == StepKind::Ordinary
}
