//! The properties of a machine that are fixed for one party and one kind of observation.

use std::sync::OnceLock;

use iopkit_ir::evaluator::{Expr, Fuel};
use iopkit_ir::role::{Modality, Role, State, Transition, Trigger};
use iopkit_ir::{CONNECTION_FIELD, Direction, EventKindId, LinkFaults, PortId};

use super::observation::{Micros, NEVER, Observation, convert_duration};

#[derive(Debug)]
pub(super) struct MachineProperties {
    /// After this long without an event, the state of an instance is unknown.
    pub lifetime: Micros,
    pub has_timers: bool,
    /// It has internal steps, deferred inputs or unobserved upper events.
    pub has_instant_steps: bool,
    pub has_unobserved_upper_events: bool,
    /// It has deadlines and inputs that may not arrive, so a missed deadline needs more evidence.
    pub detects_loss: bool,
    /// It has inputs that may be read in any order.
    pub has_unordered_inputs: bool,
    /// It has inputs that may arrive more often than they are observed.
    pub has_duplicated_inputs: bool,
    /// Its outputs may be observed in another order than they were sent.
    pub has_unordered_outputs: bool,
    /// It is a plain graph: it has no keys, variables, guards, timers, prohibitions or deferred inputs.
    pub is_graph: bool,
    /// For a graph, whether each state lies on a cycle of instant steps. It is computed on first use.
    pub divergent_states: OnceLock<Vec<bool>>,
    /// The ports from which it takes inputs, in order.
    pub input_ports: Vec<PortId>,
    /// For each state, whether it can do nothing before it reads its next input.
    pub only_waits: Vec<bool>,
}

impl MachineProperties {
    /// `port_faults` holds the faults of each port's link that the observation hides.
    pub fn new(role: &Role, index: usize, port_faults: &[LinkFaults], observation: Observation) -> Self {
        let machine = &role.machines[index];
        let is_input = |event: EventKindId| role.events[event].direction == Direction::Input;
        let inputs = machine.views.keys().filter(|&&event| is_input(event));
        let mut input_ports: Vec<PortId> = inputs.filter_map(|&event| role.events[event].port).collect();
        if !observation.is_timed() && role.find_sole_machine() == Some(index) {
            // An undeclared input can arrive on any link.
            input_ports.extend(PortId::range(role.ports.len()).filter(|&port| role.ports[port].lower));
        }
        input_ports.sort_unstable();
        input_ports.dedup();
        let has_fault =
            |is_set: fn(&LinkFaults) -> bool| input_ports.iter().any(|&port| is_set(&port_faults[port]));
        let has_unobserved_upper_events =
            observation.hides_upper_events() && machine.views.keys().any(|&event| role.is_upper(event));
        let has_connections = machine.views.keys().any(|&event| role.events[event].message.has_connection());
        let has_one_channel = input_ports.len() <= 1
            && (!has_connections || machine.keys.iter().any(|key| key == CONNECTION_FIELD));
        let permits_by_default = machine.unconstrained.iter().map(|&event| &role.events[event]).any(|kind| {
            kind.direction == Direction::Output && kind.routes.iter().any(|route| route.machine == index)
        });
        let may_read_at_once = has_one_channel
            && !has_fault(|faults| faults.reordering || faults.lossy || faults.duplicating)
            && !has_unobserved_upper_events
            && !permits_by_default;
        let is_passive = |transition: &Transition| match transition.trigger {
            Trigger::Event(signal) if role.events[signal].port.is_none() => {
                transition.target == Some(0) && !machine.keys.is_empty()
            }
            Trigger::Event(event) => is_input(event) || transition.modality == Modality::MustNot,
            _ => false,
        };
        let only_waits = |state: &State| {
            may_read_at_once && state.transitions.iter().all(|&index| is_passive(&machine.transitions[index]))
        };
        let has_transition = |is_match: fn(&Transition) -> bool| machine.possible_transitions().any(is_match);
        let has_timers = has_transition(|transition| matches!(transition.trigger, Trigger::After(..)));
        let detects_loss = observation.is_timed() && has_fault(|faults| faults.lossy);
        let lifetime =
            machine.lifetime.as_ref().map(|expr| expr.constant(observation.is_capture(), &Fuel::default()));
        Self {
            lifetime: lifetime.as_ref().and_then(convert_duration).unwrap_or(NEVER),
            has_timers,
            has_instant_steps: has_unobserved_upper_events
                || has_transition(|transition| {
                    matches!(transition.trigger, Trigger::Internal) || transition.modality == Modality::Defer
                }),
            has_unobserved_upper_events,
            detects_loss,
            has_unordered_inputs: detects_loss || has_fault(|faults| faults.reordering),
            has_duplicated_inputs: has_fault(|faults| faults.duplicating),
            has_unordered_outputs: machine.has_multiple_output_ports && observation == Observation::Live,
            is_graph: machine.keys.is_empty()
                && machine.initial_values.is_empty()
                && !has_timers
                && !has_transition(|transition| {
                    transition.condition != Expr::TRUE || !transition.modality.is_ordinary()
                }),
            divergent_states: OnceLock::new(),
            only_waits: machine.states.iter().map(only_waits).collect(),
            input_ports,
        }
    }
}
