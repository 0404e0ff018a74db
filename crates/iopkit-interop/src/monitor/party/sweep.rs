//! Operations on many instances of a party at once: time, gaps, quiescence and the end of an observation.

use iopkit_ir::evaluator::{Environment, Fuel, VariableScope};
use iopkit_ir::role::{Keys, MachineDefinition};
use iopkit_ir::{CONNECTION_FIELD, ConnectionId, RuleId};

use super::{Call, PartyMonitor};
use crate::monitor::context::InstanceContext;
use crate::monitor::dispatch::finish_if_initial;
use crate::monitor::instance::InstanceMonitor;
use crate::monitor::instance_table::InstanceTable;
use crate::monitor::observation::{Micros, NEVER, Observation, Timing};
use crate::monitor::shared::SharedState;

impl PartyMonitor {
    /// Runs `update` on the instances whose keys `select` returns, and keeps those for which it returns true.
    fn update_instances(
        &mut self,
        call: &mut Call,
        select: impl Fn(&MachineDefinition) -> Option<Keys>,
        update: impl Fn(&InstanceContext, &mut InstanceMonitor, &mut SharedState) -> bool,
    ) {
        let first_finding = call.shared.findings.len();
        for (machine, instances) in self.instances.iter_mut().enumerate() {
            let Some(selected) = select(&self.context.role.machines[machine]) else { continue };
            instances.retain(&selected, |keys, instance| {
                let fuel = Fuel::default();
                let env = Environment::new(&fuel, &self.role_variables).with(VariableScope::Keys, keys);
                let context = self.context.create_instance_context(machine, env, &call.timing, call.now);
                update(&context, instance, call.shared)
                    && finish_if_initial(&context, instance, &mut self.wake_time, call.shared)
            });
        }
        self.downgrade_if_unconstrained(&mut call.shared.findings[first_finding..]);
    }

    /// An instance advances its time at its next event, so a capture needs a pass over all instances only often
    /// enough to bound memory.
    pub fn sweep_instances(&mut self, call: &mut Call) {
        let is_amortised =
            self.events_since_sweep >= self.instances.iter().map(InstanceTable::size).sum::<usize>() / 2;
        if self.wake_time <= call.now && (is_amortised || call.timing.observation == Observation::Live) {
            (self.wake_time, self.events_since_sweep) = (NEVER, 0);
            self.advance_time(call);
        }
    }

    /// During a gap in `connection`, its instances may have met their obligations or done anything else.
    pub fn mark_gap(&mut self, connection: ConnectionId, call: &mut Call) {
        let select =
            |machine: &MachineDefinition| select_connection(machine, connection).or(select_all(machine));
        self.update_instances(call, select, |context, instance, shared| {
            if instance.connection == Some(connection) {
                (instance.has_unknown_history, instance.loss_detector, instance.unconfirmed) =
                    (true, None, None);
                instance.belief.mark_unconstrained();
                instance.update_states(context, |state| state.is_expired = true);
                instance.check_deadlines(context, shared);
            }
            true
        });
    }

    pub fn end_connection(&mut self, connection: ConnectionId, call: &mut Call) {
        self.update_instances(call, |machine| select_connection(machine, connection), finish_instance);
    }

    /// A loss that any instance reveals affects the verdicts of all, so this must precede [`finish`](Self::finish).
    pub fn advance_time(&mut self, call: &mut Call) {
        self.update_instances(call, select_all, |context, instance, shared| {
            instance.advance_time(context, shared);
            true
        });
    }

    pub fn finish(&mut self, call: &mut Call) {
        self.update_instances(call, select_all, finish_instance);
    }

    pub fn observe_quiescence(&mut self, position: u64, call: &mut Call) {
        self.update_instances(call, select_all, |context, instance, shared| {
            instance.observe_quiescence(context, position, shared);
            true
        });
    }

    pub fn find_next_deadline(&self) -> Option<Micros> {
        let deadlines =
            self.instances.iter().flat_map(InstanceTable::iter).map(|(_, instance)| instance.deadline);
        deadlines.min().filter(|&deadline| deadline != NEVER)
    }

    pub fn find_timer(&self, rules: &[RuleId], timing: Timing, now: Micros) -> Option<(Micros, Micros)> {
        let (fuel, mut intervals) = (Fuel::default(), Vec::new());
        for (machine, instances) in self.instances.iter().enumerate() {
            for (keys, instance) in instances.iter() {
                let env = Environment::new(&fuel, &self.role_variables).with(VariableScope::Keys, keys);
                let context = self.context.create_instance_context(machine, env, &timing, now);
                for state in instance.pairs().iter().map(|pair| &pair.state) {
                    let timers = context
                        .iter_timers(&state.instance)
                        .filter(|(timer, ..)| rules.contains(&timer.rule));
                    intervals.extend(timers.map(|(_, minimum, maximum)| {
                        (state.earliest.saturating_add(minimum), state.latest.saturating_add(maximum))
                    }));
                }
            }
        }
        intervals.into_iter().max()
    }
}

fn select_all(_: &MachineDefinition) -> Option<Keys> {
    Some(Keys::new())
}

fn select_connection(machine: &MachineDefinition, connection: ConnectionId) -> Option<Keys> {
    machine.keys.first().filter(|key| *key == CONNECTION_FIELD).map(|_| Keys::from_iter([connection.into()]))
}

fn finish_instance(
    context: &InstanceContext,
    instance: &mut InstanceMonitor,
    shared: &mut SharedState,
) -> bool {
    instance.advance_time(context, shared);
    instance.finish(context, shared);
    false
}
