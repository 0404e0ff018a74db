//! The machines of a system as state diagrams.

use iopkit_lts::Text;

use super::System;
use crate::ids::{PartyId, RuleId};
use crate::role::{MachineDefinition, Modality};

/// One machine of a party, without its data.
#[derive(Clone, Debug)]
pub struct Diagram {
    pub party: PartyId,
    pub machine: Text,
    /// The first is the initial state.
    pub states: Vec<Text>,
    /// The source, label, target and rule of each transition, except prohibitions and ignored events.
    pub edges: Vec<(usize, Text, usize, RuleId)>,
}

impl Diagram {
    fn new(party: PartyId, machine: &MachineDefinition) -> Self {
        let mut edges = Vec::new();
        for (source, state) in machine.states.iter().enumerate() {
            for transition in state.transitions.iter().map(|&index| &machine.transitions[index]) {
                if transition.modality.is_ordinary() || transition.modality == Modality::Defer {
                    edges.push((
                        source,
                        transition.label.clone(),
                        transition.target.unwrap_or(source),
                        transition.rule,
                    ));
                }
            }
        }
        edges.dedup();
        let states = machine.states.iter().map(|state| state.name.clone()).collect();
        Self { party, machine: machine.name.clone(), states, edges }
    }
}

impl System {
    /// Builds a diagram of each machine that has a transition to draw.
    pub fn build_diagrams(&self) -> Vec<Diagram> {
        let machines = self
            .party_ids()
            .flat_map(|party| self.role(party).machines.iter().map(move |machine| (party, machine)));
        machines
            .map(|(party, machine)| Diagram::new(party, machine))
            .filter(|diagram| !diagram.edges.is_empty())
            .collect()
    }
}
