//! A role as one state machine with concrete values, for searches and simulated parties.

mod features;
mod proposals;
mod simulator;
mod step;

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use hashbrown::HashSet;
use iopkit_lts::{Direction, Text};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use self::proposals::StepFilter;
use crate::evaluator::{Environment, Fuel, VariableScope};
use crate::ids::{EventKindId, PartyId, RuleId};
use crate::machine::{Machine, PackedState, Rule, Status, Step, StepKind};
use crate::message::{EventLabel, Fields, Message, ValueSource};
use crate::role::{Instance, Keys, Role, Stepper, Trigger};
use crate::value::Value;

pub use self::simulator::{PartySimulator, SimulatedStep};

/// The maximum number of combinations of one transition's samples, or of the instances' alternatives for one
/// event.
pub const MAX_COMBINATIONS: usize = 100_000;
const INITIAL_STATE_CAPACITY: usize = 512;
const STATE_CACHE_SIZE: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct RoleState {
    role_variables: Vec<Value>,
    /// Keyed by machine index and instance keys. Instances in their initial configuration are omitted.
    instances: BTreeMap<(usize, Keys), Instance>,
    /// How many values of each fresh sequence have been used.
    fresh_counts: BTreeMap<usize, u32>,
}

/// A step before it is packed.
#[derive(Clone, Debug)]
struct Successor {
    /// `None` for an internal step.
    event: Option<(EventKindId, Fields)>,
    state: RoleState,
    step_kind: StepKind,
    rules: SmallVec<RuleId, 4>,
}

pub struct RoleMachine {
    role: Arc<Role>,
    /// The prefix of every fresh text, which makes it unique across parties and runs.
    fresh_prefix: String,
    sample_strings: HashSet<Value>,
}

impl RoleMachine {
    pub fn new(role: Arc<Role>, party: PartyId, salt: Option<u64>) -> Self {
        let salt = salt.map(|salt| format!("{:06}", salt % 1_000_000)).unwrap_or_default();
        let fresh_prefix = format!("{salt}{}", party.0 % 10);
        Self { sample_strings: features::collect_sample_strings(&role), role, fresh_prefix }
    }

    fn create_initial_state(&self) -> RoleState {
        RoleState {
            role_variables: self.role.initial_variables(),
            instances: BTreeMap::new(),
            fresh_counts: BTreeMap::new(),
        }
    }

    /// Visits each live instance, and a default instance of each machine that has no live keyless instance.
    fn visit_instances(&self, state: &RoleState, fuel: &Fuel, mut visit: impl FnMut(&Stepper, &Instance)) {
        let env = Environment::new(fuel, &state.role_variables);
        for ((machine, keys), instance) in &state.instances {
            visit(&Stepper::new(&self.role, *machine, env.with(VariableScope::Keys, keys)), instance);
        }
        for machine in 0..self.role.machines.len() {
            if !state.instances.contains_key(&(machine, Keys::new())) {
                visit(&Stepper::new(&self.role, machine, env), &Instance::default());
            }
        }
    }

    fn pack_successors(&self, successors: Vec<Successor>, steps: &mut Vec<Step>) {
        steps.extend(successors.into_iter().map(|Successor { event, state, step_kind, rules }| {
            let label = event.map_or(EventLabel::Internal, |(event, fields)| {
                self.build_label(event, self.role.events[event].message.build_message(&fields))
            });
            Step { label, target: serialize_state(&state), step_kind, rules }
        }));
    }

    fn build_label(&self, event: EventKindId, message: Message) -> EventLabel {
        let kind = &self.role.events[event];
        let port = kind.port.map(|port| self.role.ports[port].name.clone()).unwrap_or_default();
        EventLabel::Event { port, direction: kind.direction, message: message.into() }
    }
}

fn serialize_state(state: &RoleState) -> PackedState {
    let mut bytes = Vec::with_capacity(INITIAL_STATE_CAPACITY);
    postcard::to_extend(state, &mut bytes).expect("serialising a RoleState to a Vec cannot fail");
    bytes[..].into()
}

/// Deserialises a state through a small cache, since a search queries the same state several times in a row.
fn deserialize_state(packed: &[u8]) -> Rc<RoleState> {
    type CacheEntry = (Box<[u8]>, Rc<RoleState>);
    thread_local!(static STATE_CACHE: RefCell<VecDeque<CacheEntry>> = RefCell::default());
    STATE_CACHE.with_borrow_mut(|cache| {
        cache.iter().find(|(cached, _)| **cached == *packed).map(|(_, state)| state.clone()).unwrap_or_else(
            || {
                let state: RoleState =
                    postcard::from_bytes(packed).expect("the packed state was not produced by a RoleMachine");
                cache.truncate(STATE_CACHE_SIZE - 1);
                cache.push_front((packed.into(), Rc::new(state)));
                cache[0].1.clone()
            },
        )
    })
}

impl Machine for RoleMachine {
    fn initial(&self) -> PackedState {
        serialize_state(&self.create_initial_state())
    }

    fn successors(&self, state: &[u8], is_linked: &dyn Fn(&str) -> bool, steps: &mut Vec<Step>) {
        self.pack_successors(
            self.list_successors(&deserialize_state(state), StepFilter::All { is_linked }),
            steps,
        );
    }

    fn due(&self, state: &[u8], steps: &mut Vec<Step>) {
        self.pack_successors(self.list_successors(&deserialize_state(state), StepFilter::Due), steps);
    }

    fn receive(&self, state: &[u8], input: &EventLabel, steps: &mut Vec<Step>) {
        if let EventLabel::Event { port, direction: Direction::Input, message } = input
            && let Some(port) = self.role.find_port(port)
            && let Some(event) = self.role.find_event(port, Direction::Input, message)
        {
            let fields = self.role.events[event].message.bind_fields(message);
            self.pack_successors(
                self.apply_event(&deserialize_state(state), event, fields, step::StepMode::Strict),
                steps,
            );
        }
    }

    fn listens(&self, state: &[u8], port: &str) -> bool {
        let port = self.role.find_port(port);
        let is_input = |event: EventKindId| {
            self.role.events[event].port == port && self.role.events[event].direction == Direction::Input
        };
        let mut listens = false;
        self.visit_instances(&deserialize_state(state), &Fuel::default(), |stepper, instance| {
            listens |= stepper
                .outgoing_transitions(instance)
                .any(|transition| matches!(transition.trigger, Trigger::Event(event) if is_input(event)));
        });
        listens && port.is_some()
    }

    fn status(&self, state: &[u8]) -> Status {
        let state = deserialize_state(state);
        let mut is_final = true;
        self.visit_instances(&state, &Fuel::default(), |stepper, instance| {
            is_final &= stepper.machine.states[instance.state as usize].is_final
                && instance.deferred.is_empty()
                && stepper.obligations(instance).next().is_none();
        });
        Status { stable: self.list_successors(&state, StepFilter::Due).is_empty(), is_final }
    }

    fn alphabet(&self) -> Vec<EventLabel> {
        let on_ports = EventKindId::enumerate(&self.role.events).filter(|(event, kind)| {
            kind.port.is_some() && self.role.undeclared_inputs.binary_search(event).is_err()
        });
        on_ports.map(|(event, kind)| self.build_label(event, kind.message.kind.clone().into())).collect()
    }

    fn rules(&self) -> Vec<Rule> {
        self.role.rules.clone()
    }

    fn describe(&self, state: &[u8]) -> String {
        let mut descriptions = Vec::new();
        self.visit_instances(&deserialize_state(state), &Fuel::default(), |stepper, instance| {
            if !stepper.is_dormant(instance) && !stepper.machine.name.is_empty() {
                descriptions.push(stepper.describe(instance));
            }
        });
        if descriptions.is_empty() { "its initial state".to_owned() } else { descriptions.join(", ") }
    }

    fn fields(&self, event: &EventLabel) -> Option<Vec<Text>> {
        let EventLabel::Event { port, direction, message } = event else { return None };
        let kind =
            &self.role.events[self.role.find_event(self.role.find_port(port)?, *direction, message)?];
        Some(kind.message.fields.iter().map(|field| field.name.clone()).collect())
    }

    fn fresh_fields(&self) -> Vec<Text> {
        let fields = self.role.events.iter().flat_map(|kind| &kind.message.fields);
        fields
            .filter(|field| matches!(field.source, ValueSource::Fresh { .. }))
            .map(|field| field.name.clone())
            .collect()
    }

    fn features(&self, state: &[u8], features: &mut Vec<u64>) {
        self.add_features(&deserialize_state(state), features);
    }
}
