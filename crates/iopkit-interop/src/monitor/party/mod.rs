//! The monitor of one party: the variables of its role, and its instances.

mod snapshot;
mod sweep;

use std::fmt::Display;

use iopkit_ir::evaluator::{Environment, Fuel, MAX_STEPS, SignalQueue, VariableScope};
use iopkit_ir::role::Trigger;
use iopkit_ir::{Direction, EventKindId, EventLabel, Fields, Guarantees, LinkEvent, PartyId, System, Value};

pub(super) use self::snapshot::PartySnapshot;
use super::binding::{BoundEndpoint, MessageBinding};
use super::coverage::{InitialProhibitions, list_decisions};
use super::dispatch::{Dispatcher, PartyContext};
use super::event::EventStamp;
use super::finding::{Finding, Severity};
use super::instance::InstanceMonitor;
use super::instance_table::InstanceTable;
use super::observation::{Micros, NEVER, Observation, Timing};
use super::shared::SharedState;

/// The arguments of one call into a party's monitor.
pub(super) struct Call<'a> {
    shared: &'a mut SharedState,
    fuel: Fuel,
    timing: Timing,
    now: Micros,
}

impl<'a> Call<'a> {
    pub fn new(shared: &'a mut SharedState, timing: Timing, now: Micros) -> Self {
        Self { shared, fuel: Fuel::default(), timing, now }
    }
}

pub(super) struct PartyMonitor {
    /// No instance changes without an event before this time.
    pub wake_time: Micros,
    context: PartyContext,
    role_variables: Vec<Value>,
    instances: Vec<InstanceTable>,
    observed_events: Vec<bool>,
    initial_prohibitions: InitialProhibitions,
    events_since_sweep: usize,
    /// The party was sent a message that its role never mentions, so none of its faults is a FAIL.
    pub is_unconstrained: bool,
    /// Buffers that are reused between events: one for each kind of event, one for each machine, and two for signals.
    field_buffers: Vec<Fields>,
    key_buffers: Vec<Vec<Value>>,
    signal_buffers: [SignalQueue; 2],
}

impl PartyMonitor {
    pub fn new(system: &System, party: PartyId, observation: Observation) -> Self {
        let context = PartyContext::new(system, party, observation);
        let role = &context.role;
        Self {
            wake_time: NEVER,
            role_variables: role.initial_variables(),
            instances: role.machines.iter().map(|_| InstanceTable::default()).collect(),
            observed_events: vec![false; role.events.len()],
            initial_prohibitions: InitialProhibitions::new(role),
            events_since_sweep: 0,
            is_unconstrained: false,
            field_buffers: vec![Fields::new(); role.events.len()],
            key_buffers: role.machines.iter().map(|machine| vec![Value::None; machine.keys.len()]).collect(),
            signal_buffers: Default::default(),
            context,
        }
    }

    /// Starts the machines without keys, which exist from the beginning.
    pub fn start_machines(&mut self, call: &mut Call) {
        for (machine, instances) in self.instances.iter_mut().enumerate() {
            if self.context.role.machines[machine].keys.is_empty() {
                let env = Environment::new(&call.fuel, &self.role_variables);
                let context = self.context.create_instance_context(machine, env, &call.timing, call.now);
                let mut instance = InstanceMonitor::new(&context, false);
                instance.check_deadlines(&context, call.shared);
                self.wake_time = self.wake_time.min(instance.wake_time);
                *instances = InstanceTable::default();
                instances.update(&[], || instance, |_| true);
            }
        }
    }

    pub fn observe(
        &mut self,
        binding: &MessageBinding,
        end: &BoundEndpoint,
        values: &[Value],
        stamp: &EventStamp,
        call: &mut Call,
    ) {
        let port = end.endpoint.port;
        self.events_since_sweep += 1;
        if call.timing.observation.hides_upper_events() && !self.context.role.ports[port].lower {
            return;
        }
        let mut has_gap = false;
        if let Some(id) = stamp.connection.filter(|_| call.timing.observation.is_capture()) {
            has_gap = call.shared.connections.get(&id).is_some_and(|connection| connection.has_gap);
            if end.direction == Direction::Output && self.context.port_faults[port].lossy {
                let last_outputs = &mut call.shared.connections.entry(id).or_default().last_outputs;
                last_outputs.resize(last_outputs.len().max(self.context.party.index() + 1), 0);
                last_outputs[self.context.party] = stamp.time;
            }
        }
        let first_finding = call.shared.findings.len();
        let violation = match end.event {
            Some(event) => (self.take_event(event, &end.value_indexes, values, stamp, has_gap, call))
                .map(|reason| format!("sent {}, in which {reason}", binding.example.with_values(values))),
            None => self.take_undeclared_event(binding, end, values, stamp, call),
        };
        if violation.is_some() || call.fuel.is_exhausted() || call.shared.findings.len() > first_finding {
            self.merge_findings(violation, first_finding, *stamp, call);
        }
    }

    /// Returns the role's sole machine if the order of events is exact. That machine then judges undeclared messages too,
    /// so an undeclared input makes the party unconstrained only once it is stable with that input next.
    fn find_exact_machine(&self, call: &Call) -> Option<usize> {
        self.context.role.find_sole_machine().filter(|_| !call.timing.observation.is_timed())
    }

    /// Handles a message that the role never mentions, and returns the violation if it is one of the whole party.
    #[cold]
    fn take_undeclared_event(
        &mut self,
        binding: &MessageBinding,
        end: &BoundEndpoint,
        values: &[Value],
        stamp: &EventStamp,
        call: &mut Call,
    ) -> Option<String> {
        let (role, port) = (self.context.role.clone(), end.endpoint.port);
        // A specification need not mention the events of a connection, whereas a model file has only its own labels.
        let is_optional = binding.example.link_event().is_some_and(|event| event != LinkEvent::DecodeError);
        if is_optional && !role.has_atomic_messages {
            return None;
        }

        if end.direction == Direction::Input {
            match self
                .find_exact_machine(call)
                .filter(|&machine| self.context.properties[machine].input_ports.contains(&port))
            {
                Some(_) => _ = self.take_event(role.undeclared_inputs[port], &[], &[], stamp, false, call),
                None => self.is_unconstrained = true,
            }
            return None;
        }
        self.reject_undeclared_output(&binding.example.with_values(values), stamp, call)
    }

    /// Handles an event on a port that the role does not have, which only a faulty model can produce.
    pub fn observe_unknown_port(&mut self, label: &EventLabel, stamp: EventStamp, call: &mut Call) {
        let first_finding = call.shared.findings.len();
        if label.direction() == Some(Direction::Output) {
            let violation = self.reject_undeclared_output(label, &stamp, call);
            self.merge_findings(violation, first_finding, stamp, call);
        } else {
            self.is_unconstrained = true;
        }
    }

    fn reject_undeclared_output(
        &mut self,
        output: &dyn Display,
        stamp: &EventStamp,
        call: &mut Call,
    ) -> Option<String> {
        let message = format!("sent {output}, which its specification never does");
        let Some(machine) = self.find_exact_machine(call) else { return Some(message) };
        let env = Environment::new(&call.fuel, &self.role_variables);
        let context = self.context.create_instance_context(machine, env, &call.timing, call.now);
        self.instances[machine].retain(&[], |_, instance| {
            instance.report_undeclared_output(&context, *stamp, message.clone(), call.shared);
            true
        });
        None
    }

    /// Adds `violation` to the findings about one event, which start at `first_finding`, and removes duplicates.
    #[cold]
    fn merge_findings(
        &mut self,
        violation: Option<String>,
        first_finding: usize,
        stamp: EventStamp,
        call: &mut Call,
    ) {
        let build_finding =
            |message| Finding::new(self.context.party, &self.context.role, None, stamp, message);
        let findings = &mut call.shared.findings;
        findings.extend(violation.map(build_finding));
        // The role's variables may now be partly written.
        if call.fuel.is_exhausted() {
            self.is_unconstrained = true;
            let message = format!(
                "cannot be judged from here: its specification takes over {MAX_STEPS} steps for one event"
            );
            findings.push(self.build_inconclusive_finding(stamp, message));
        }
        // One output that several machines reject is one fault.
        let (rejections, others): (Vec<_>, Vec<_>) = (findings.split_off(first_finding).into_iter())
            .partition(|finding| !finding.missed_deadline && finding.position == stamp.position);
        findings.extend(
            others.into_iter().chain(rejections.into_iter().rev().max_by_key(|finding| finding.severity)),
        );
        self.downgrade_if_unconstrained(&mut findings[first_finding..]);
    }

    pub fn build_inconclusive_finding(&self, stamp: EventStamp, message: String) -> Finding {
        let finding = Finding::new(self.context.party, &self.context.role, None, stamp, message);
        Finding { severity: Severity::Inconclusive, ..finding }
    }

    fn downgrade_if_unconstrained(&self, findings: &mut [Finding]) {
        if self.is_unconstrained {
            findings.iter_mut().for_each(Finding::downgrade_failure);
        }
    }

    /// Dispatches the event to the machines and then to the handlers. Returns why its values are illegal, if they are.
    #[inline(always)]
    fn take_event(
        &mut self,
        event: EventKindId,
        value_indexes: &[Option<u32>],
        values: &[Value],
        stamp: &EventStamp,
        has_gap: bool,
        call: &mut Call,
    ) -> Option<String> {
        let Self {
            context,
            role_variables,
            instances,
            wake_time,
            field_buffers,
            key_buffers: keys,
            signal_buffers,
            ..
        } = self;
        let Call { shared, fuel, timing, now } = call;
        let (kind, fields) = (&context.role.events[event], &mut field_buffers[event]);
        if fields.is_empty() {
            fields.resize(kind.message.fields.len(), Value::None);
        }
        for ((target, index), field) in fields.iter_mut().zip(value_indexes).zip(&kind.message.fields) {
            target.clone_from(index.map_or(&field.default, |index| &values[index as usize]));
        }
        for &index in &kind.caseless {
            convert_to_lowercase(&mut fields[index]);
        }
        if !kind.prepare_fields(fields, &Environment::new(fuel, role_variables)) {
            return None;
        }
        self.observed_events[event] = true;
        let mut dispatcher =
            Dispatcher { context, instances, keys, wake_time, shared, timing, now: *now, stamp, has_gap };
        let env = Environment::new(fuel, role_variables).with(VariableScope::Fields, fields);
        self.initial_prohibitions.record_event(&context.role, event, &env, has_gap, &context.rule_records);
        dispatcher.dispatch_event(event, &env);
        if !kind.handler.is_empty() {
            // A signal comes from the monitor itself, so none was missed.
            dispatcher.has_gap = false;
            let env = Environment::new(fuel, &[]).with(VariableScope::Fields, fields);
            context.role.handle(event, &env, role_variables, signal_buffers, |signal, env| {
                dispatcher.dispatch_event(signal, env)
            });
        }
        if kind.direction == Direction::Output { kind.find_constraint_violation(fields) } else { None }
    }

    /// Returns whether each rule was exercised. A prohibition is exercised by an output in its state. One in the
    /// initial state forbids what nothing has prompted, so every output of its kind exercises it.
    pub fn list_exercised_rules(&self) -> Vec<bool> {
        let mut exercised: Vec<bool> =
            self.context.rule_records.iter().map(|record| record.is_exercised.get()).collect();
        for machine in &self.context.role.machines {
            for transition in machine.states[0].transitions.iter().map(|&index| &machine.transitions[index]) {
                if let Trigger::Event(event) = transition.trigger {
                    exercised[transition.rule] |=
                        transition.modality.is_prohibition() && self.observed_events[event];
                }
            }
        }
        exercised
    }

    /// Returns whether each rule was decided, and the guarantees that it lacks.
    pub fn list_decisions(&self, provided: Guarantees) -> (Vec<bool>, Vec<Guarantees>) {
        list_decisions(&self.context.role, &self.context.rule_records, provided)
    }
}

fn convert_to_lowercase(value: &mut Value) {
    if let Value::Text(text) = value
        && text.bytes().fold(false, |has_uppercase, byte| has_uppercase | byte.is_ascii_uppercase())
    {
        *text = text.to_ascii_lowercase().into();
    }
}
