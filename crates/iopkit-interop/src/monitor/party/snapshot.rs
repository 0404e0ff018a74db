//! The state of a party's monitor as a hashable value, for observations without times.

use iopkit_ir::Value;
use iopkit_ir::role::Keys;

use super::PartyMonitor;
use crate::monitor::instance::{InstanceBelief, InstanceMonitor};
use crate::monitor::instance_table::InstanceTable;

/// Monitors with equal snapshots give equal verdicts on every later event.
#[derive(PartialEq, Eq, Hash)]
pub(in crate::monitor) struct PartySnapshot {
    role_variables: Vec<Value>,
    /// Sorted by machine and keys.
    instances: Vec<InstanceSnapshot>,
    is_unconstrained: bool,
}

#[derive(PartialEq, Eq, Hash)]
struct InstanceSnapshot {
    machine: usize,
    keys: Keys,
    belief: InstanceBelief,
    has_faulted: bool,
}

impl PartySnapshot {
    /// Whether the party or one of its instances may have met an input that the specification does not cover.
    pub fn is_unconstrained(&self) -> bool {
        self.is_unconstrained || self.instances.iter().any(|instance| instance.belief.is_unconstrained())
    }

    /// Returns a measure of the snapshot's memory that is the same on every run.
    pub fn compute_size(&self) -> usize {
        self.instances.iter().map(|instance| instance.belief.compute_size()).sum()
    }
}

impl PartyMonitor {
    pub fn create_snapshot(&self) -> PartySnapshot {
        let mut instances = Vec::new();
        for (machine, table) in self.instances.iter().enumerate() {
            for (keys, instance) in table.iter() {
                let mut belief = instance.belief.clone();
                belief.sort();
                instances.push(InstanceSnapshot {
                    machine,
                    keys: keys.into(),
                    belief,
                    has_faulted: instance.has_faulted,
                });
            }
        }
        instances
            .sort_unstable_by(|left, right| (left.machine, &left.keys).cmp(&(right.machine, &right.keys)));
        PartySnapshot {
            role_variables: self.role_variables.clone(),
            instances,
            is_unconstrained: self.is_unconstrained,
        }
    }

    pub fn restore_snapshot(&mut self, snapshot: &PartySnapshot) {
        self.role_variables.clone_from(&snapshot.role_variables);
        self.is_unconstrained = snapshot.is_unconstrained;
        self.instances.fill_with(InstanceTable::default);
        for InstanceSnapshot { machine, keys, belief, has_faulted } in &snapshot.instances {
            let instance = InstanceMonitor {
                has_faulted: *has_faulted,
                ..InstanceMonitor::from_belief(belief.clone(), 0)
            };
            self.instances[*machine].update(keys, || instance, |_| true);
        }
    }
}
