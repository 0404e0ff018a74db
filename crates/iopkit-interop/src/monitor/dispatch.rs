//! Dispatches an event of one party to the instances that its keys select.

use std::sync::Arc;

use iopkit_ir::evaluator::{Environment, VariableScope};
use iopkit_ir::role::{InstanceSelection, Role, Stepper};
use iopkit_ir::{Endpoint, EventKindId, LinkFaults, PartyId, PortId, System, Value};

use super::context::InstanceContext;
use super::coverage::RuleRecord;
use super::event::EventStamp;
use super::instance::InstanceMonitor;
use super::instance_table::{Eviction, InstanceTable};
use super::observation::{Micros, Observation, Timing};
use super::properties::MachineProperties;
use super::shared::SharedState;

/// The data that every instance of one party reads.
pub(super) struct PartyContext {
    pub party: PartyId,
    pub role: Arc<Role>,
    /// For each port, the faults of its link that the observation does not reveal.
    pub port_faults: Vec<LinkFaults>,
    pub properties: Vec<MachineProperties>,
    pub rule_records: Vec<RuleRecord>,
}

impl PartyContext {
    pub fn new(system: &System, party: PartyId, observation: Observation) -> Self {
        let role = system.definition().parties[party].specialised_role(observation.guarantees());
        let get_hidden_faults = |port| {
            let faults = system.link_faults(Endpoint { party, port });
            let (lossy, duplicating) = (
                faults.lossy && observation.hides_losses(),
                faults.duplicating && observation.hides_duplicates(),
            );
            LinkFaults { lossy, duplicating, ..faults }
        };
        let port_faults: Vec<_> = PortId::range(role.ports.len()).map(get_hidden_faults).collect();
        let properties = (0..role.machines.len())
            .map(|machine| MachineProperties::new(&role, machine, &port_faults, observation));
        Self {
            party,
            properties: properties.collect(),
            port_faults,
            rule_records: vec![RuleRecord::default(); role.rules.len()],
            role,
        }
    }

    #[inline(always)]
    pub fn create_instance_context<'a>(
        &'a self,
        machine: usize,
        env: Environment<'a>,
        timing: &'a Timing,
        now: Micros,
    ) -> InstanceContext<'a> {
        InstanceContext {
            stepper: Stepper::new(&self.role, machine, env),
            properties: &self.properties[machine],
            party: self.party,
            port_faults: &self.port_faults,
            rule_records: &self.rule_records,
            timing,
            now,
            follows_violations: false,
        }
    }
}

/// Dispatches one event, and then its signals.
pub(super) struct Dispatcher<'a> {
    pub context: &'a PartyContext,
    pub instances: &'a mut [InstanceTable],
    /// For each machine, a buffer for the keys that the event selects.
    pub keys: &'a mut [Vec<Value>],
    pub wake_time: &'a mut Micros,
    pub shared: &'a mut SharedState,
    pub timing: &'a Timing,
    pub now: Micros,
    pub stamp: &'a EventStamp,
    /// Earlier events on the event's connection may have been missed.
    pub has_gap: bool,
}

impl Dispatcher<'_> {
    #[inline(always)]
    pub fn dispatch_event(&mut self, event: EventKindId, env: &Environment) {
        for route in &self.context.role.events[event].routes {
            match route.select_instances(env, &mut self.keys[route.machine]) {
                InstanceSelection::None => {}
                InstanceSelection::One => self.dispatch_to_one(route.machine, event, env),
                InstanceSelection::Wildcard => self.dispatch_to_several(route.machine, event, env),
            }
        }
    }

    #[inline(never)]
    fn dispatch_to_one(&mut self, machine: usize, event: EventKindId, env: &Environment) {
        let keys = &self.keys[machine];
        let context = self.context.create_instance_context(
            machine,
            env.with(VariableScope::Keys, keys),
            self.timing,
            self.now,
        );
        let instances = &mut self.instances[machine];
        if instances.is_eviction_due() {
            instances.evict(self.now, context.properties.lifetime);
        }
        let eviction = instances.eviction;
        let create_instance = |eviction: Eviction| {
            let mut instance = InstanceMonitor::new(&context, self.has_gap || eviction != Eviction::None);
            // Every state takes a signal, so a signal cannot reveal the state of an evicted instance.
            if eviction == Eviction::Live && self.context.role.events[event].port.is_none() {
                instance.belief.mark_unconstrained();
            }
            instance
        };
        instances.update(
            keys,
            || create_instance(eviction),
            |instance| {
                if instance.is_expired(self.now, context.properties.lifetime) {
                    instance.advance_time(&context, self.shared);
                    if instance.is_evictable() {
                        *instance = create_instance(Eviction::Expired);
                    }
                }
                // A machine without keys exists from the start, and learns of the gap only now.
                instance.has_unknown_history |=
                    self.has_gap && keys.is_empty() && instance.connection != self.stamp.connection;
                instance.observe(
                    &context,
                    event,
                    env.scope_values(VariableScope::Fields),
                    self.stamp,
                    self.shared,
                );
                finish_if_initial(&context, instance, self.wake_time, self.shared)
            },
        );
    }

    #[inline(never)]
    fn dispatch_to_several(&mut self, machine: usize, event: EventKindId, env: &Environment) {
        self.instances[machine].retain(&self.keys[machine], |keys, instance| {
            let context = self.context.create_instance_context(
                machine,
                env.with(VariableScope::Keys, keys),
                self.timing,
                self.now,
            );
            instance.observe(
                &context,
                event,
                env.scope_values(VariableScope::Fields),
                self.stamp,
                self.shared,
            );
            finish_if_initial(&context, instance, self.wake_time, self.shared)
        });
    }
}

/// Finishes `instance` if it equals a new one, lowers `wake_time` to its own, and returns whether to keep it.
#[inline(always)]
pub(super) fn finish_if_initial(
    context: &InstanceContext,
    instance: &mut InstanceMonitor,
    wake_time: &mut Micros,
    shared: &mut SharedState,
) -> bool {
    let is_initial = instance.is_initial(context);
    if is_initial {
        instance.finish(context, shared);
    }
    *wake_time = instance.wake_time.min(*wake_time);
    !is_initial
}
