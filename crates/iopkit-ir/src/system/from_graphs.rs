//! Compiles explicit graphs to a system, so that model files and `.iop` files share one monitor.

use std::collections::BTreeMap;
use std::sync::Arc;

use iopkit_lts::{Direction, Lts, StateId, Text};

use super::{System, SystemDefinition, SystemParty};
use crate::evaluator::Expr;
use crate::guarantees::Guarantees;
use crate::ids::{PortId, RuleId};
use crate::machine::pack_state;
use crate::message::{EventLabel, MessageSchema};
use crate::role::{MachineDefinition, Modality, Port, Role, State, Transition, Trigger, View};
use crate::wiring::{Party, Wiring};

impl System {
    /// Compiles each party to one machine whose rules are its edges. Returns `None` unless every party is a graph.
    pub fn from_graphs(wiring: &Wiring) -> Option<Self> {
        let mut ports = vec![Vec::new(); wiring.parties.len()];
        for (party, name) in wiring.links.iter().flat_map(|link| &link.ends) {
            ports[*party].push(Port { name: name.clone(), lower: true });
        }
        let compile_party = |(party, ports): (&Party, Vec<Port>)| {
            Some(SystemParty::new(&party.name, Arc::new(compile_role(party, party.machine.graph()?, ports))))
        };
        let parties = wiring.parties.iter().zip(ports).map(compile_party).collect::<Option<_>>()?;
        let defaults = SystemDefinition::new("main");
        Some(
            SystemDefinition { parties, links: wiring.links.clone(), bound: wiring.bound, ..defaults }.into(),
        )
    }
}

fn compile_role(party: &Party, graph: &Lts, lower_ports: Vec<Port>) -> Role {
    let rules = party.machine.rules();
    let docs = vec![None; rules.len()];
    let mut role = Role { docs, rules, ports: lower_ports, has_atomic_messages: true, ..Role::default() };
    let mut compile = |label| compile_label(&mut role, &EventLabel::from(label));
    let labels: Vec<_> =
        graph.labels().iter().map(|(_, label)| (compile(label), Text::from(label.to_string()))).collect();
    // A machine starts in its state 0, so that state and the graph's initial state swap indexes.
    let map_state = |state: StateId| match state {
        0 => graph.initial_state() as usize,
        _ if state == graph.initial_state() => 0,
        _ => state as usize,
    };
    let (mut states, mut transitions) = (vec![State::default(); graph.state_count()], Vec::new());
    for source in graph.states() {
        let state = &mut states[map_state(source)];
        state.name = party.machine.describe(&pack_state(source)).into();
        state.is_final = graph.edges(source).is_empty();
        for (edge, rule) in graph.edges(source).iter().zip(graph.edge_indices(source)) {
            let (Some((trigger, modality)), label) = labels[edge.label.index()].clone() else { continue };
            state.transitions.push(transitions.len());
            transitions.push(Transition {
                rule: RuleId::from_index(rule),
                trigger,
                modality,
                target: Some(map_state(edge.target)),
                label,
                guard: None,
                condition: Expr::TRUE,
                enabling_condition: Expr::TRUE,
                fixed_fields: Vec::new(),
                variants: Vec::new(),
                within: None,
                actions: Vec::new(),
                is_immediate: false,
                stateless: false,
                needs: Guarantees::NONE,
                antecedent: Expr::TRUE,
                confirming_state: None,
                is_per_hop: false,
            });
        }
    }
    let view = View { filter: Expr::TRUE, keys: Vec::new() };
    let views: BTreeMap<_, _> = role.event_ids.values().map(|&event| (event, vec![view.clone()])).collect();
    role.machines.push(MachineDefinition {
        name: party.name.clone(),
        keys: Vec::new(),
        condition: Expr::TRUE,
        needs: Guarantees::NONE,
        implied_given: None,
        lifetime: None,
        clause: None,
        source: None,
        variable_names: Vec::new(),
        initial_values: Vec::new(),
        states,
        transitions,
        views,
        unconstrained: Vec::new(),
        has_multiple_output_ports: false,
    });
    role
}

/// Adds the port and the event kind of `label` to `role`. A `delta` loop or a verdict mark is no transition.
fn compile_label(role: &mut Role, label: &EventLabel) -> Option<(Trigger, Modality)> {
    let EventLabel::Event { port, direction, message } = label else {
        return (*label == EventLabel::Internal).then_some((Trigger::Internal, Modality::Plain));
    };
    let port = role.find_port(port).unwrap_or_else(|| {
        role.ports.push(Port { name: port.clone(), lower: false });
        PortId::from_index(role.ports.len() - 1)
    });
    let schema = Arc::new(MessageSchema { kind: message.to_atomic_kind(), fields: Vec::new() });
    let modality = if *direction == Direction::Output { Modality::Must } else { Modality::Plain };
    Some((Trigger::Event(role.add_event(Some(port), *direction, &schema)), modality))
}
