//! Which rules an observation has exercised, and which it has decided.
//!
//! A rule is *exercised* when an event takes it or is checked against it, which is what generation aims at. It is
//! *decided* when its trigger occurred and the party could be seen to keep it, which is what a passed clause claims.

use std::cell::Cell;

use iopkit_ir::evaluator::{Environment, ReadSet};
use iopkit_ir::role::{MachineDefinition, Modality, Role, Transition, Trigger};
use iopkit_ir::{Direction, EventKindId, Guarantees, PartyId, RuleId};

/// Each table is indexed by party and then by rule.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// Whether an event took the rule or, for a prohibition, was checked against it.
    pub rules: Vec<Vec<bool>>,
    pub decided_rules: Vec<Vec<bool>>,
    /// The guarantees that the rule needs and the observation lacks.
    pub missing_guarantees: Vec<Vec<Guarantees>>,
}

fn get_entry<T: Copy + Default>(table: &[Vec<T>], party: PartyId, rule: RuleId) -> T {
    table.get(party.index()).and_then(|rules| rules.get(rule.index())).copied().unwrap_or_default()
}

fn merge_table<T: Copy + std::ops::BitOrAssign>(table: &mut Vec<Vec<T>>, other: &[Vec<T>]) {
    table.resize_with(table.len().max(other.len()), Vec::new);
    for (rules, other_rules) in table.iter_mut().zip(other) {
        rules.iter_mut().zip(other_rules).for_each(|(entry, other_entry)| *entry |= *other_entry);
        rules.extend(other_rules.iter().skip(rules.len()));
    }
}

impl Coverage {
    pub fn is_exercised(&self, party: PartyId, rule: RuleId) -> bool {
        get_entry(&self.rules, party, rule)
    }

    /// Whether the rule's trigger occurred, and the observation showed whether the party kept the rule.
    pub fn is_decided(&self, party: PartyId, rule: RuleId) -> bool {
        get_entry(&self.decided_rules, party, rule)
    }

    pub fn get_missing_guarantees(&self, party: PartyId, rule: RuleId) -> Guarantees {
        get_entry(&self.missing_guarantees, party, rule)
    }

    /// Returns a copy in which only the parties that `is_kept` selects have exercised or decided a rule.
    pub fn filter_parties(&self, is_kept: impl Fn(PartyId) -> bool) -> Self {
        let mut coverage = self.clone();
        for table in [&mut coverage.rules, &mut coverage.decided_rules] {
            let parties = PartyId::range(table.len()).zip(table);
            parties.filter(|(party, _)| !is_kept(*party)).for_each(|(_, rules)| rules.fill(false));
        }
        coverage
    }

    /// Adds the coverage of another observation of the same system.
    pub fn merge(&mut self, other: &Coverage) {
        merge_table(&mut self.rules, &other.rules);
        merge_table(&mut self.decided_rules, &other.decided_rules);
        merge_table(&mut self.missing_guarantees, &other.missing_guarantees);
    }
}

/// The coverage of one rule while a monitor runs.
#[derive(Clone, Default)]
pub(super) struct RuleRecord {
    pub is_exercised: Cell<bool>,
    pub is_decided: Cell<bool>,
    /// The rule's event occurred after a gap, where the state of its instance was unknown.
    lacks_history: Cell<bool>,
}

impl RuleRecord {
    /// Records that an output was checked against `prohibition`, whose fields and variables are in `env`.
    pub fn record_check(&self, prohibition: &Transition, env: &Environment) {
        // A violation is a finding, unless another explanation or a gap excuses it.
        if env.is_true(&prohibition.antecedent) && !env.may_be_true(&prohibition.condition) {
            self.is_decided.set(true);
        }
    }
}

fn is_decidable(prohibition: &Transition, env: &Environment) -> bool {
    env.is_true(&prohibition.antecedent) && env.evaluate_condition(&prohibition.condition).is_some()
}

/// Tracks the prohibitions of initial states. A legal output does not reach them, because its instance is in
/// another state or because the route discards it.
pub(super) struct InitialProhibitions {
    /// For each event kind, the machine and the transition of each prohibition that is not yet decided.
    undecided: Vec<Vec<(usize, usize)>>,
}

impl InitialProhibitions {
    pub fn new(role: &Role) -> Self {
        let mut undecided = vec![Vec::new(); role.events.len()];
        for (machine, definition) in role.machines.iter().enumerate() {
            for (&event, reaction) in definition.states[0].events.iter().zip(&definition.states[0].reactions)
            {
                let reads_no_instance =
                    |&&index: &&usize| !ReadSet::from_expr(&definition.transitions[index].condition).instance;
                undecided[event].extend(
                    reaction.prohibitions.iter().filter(reads_no_instance).map(|&index| (machine, index)),
                );
            }
        }
        Self { undecided }
    }

    #[inline(always)]
    pub fn record_event(
        &mut self,
        role: &Role,
        event: EventKindId,
        env: &Environment,
        has_gap: bool,
        records: &[RuleRecord],
    ) {
        if self.undecided[event].is_empty() {
            return;
        }
        self.undecided[event].retain(|&(machine, index)| {
            let machine = &role.machines[machine];
            let prohibition = &machine.transitions[index];
            let record = &records[prohibition.rule];
            let flag =
                if has_gap && !prohibition.stateless { &record.lacks_history } else { &record.is_decided };
            if !flag.get() && is_decidable(prohibition, env) && sees_event(machine, event, env) {
                flag.set(true);
            }
            !record.is_decided.get()
        });
    }
}

fn sees_event(machine: &MachineDefinition, event: EventKindId, env: &Environment) -> bool {
    machine.views[&event].iter().any(|view| env.is_true(&view.filter))
}

/// Returns, for each rule of `role`, whether it was decided and which guarantees it lacks.
pub(super) fn list_decisions(
    role: &Role,
    records: &[RuleRecord],
    provided: Guarantees,
) -> (Vec<bool>, Vec<Guarantees>) {
    let mut decided: Vec<bool> = records.iter().map(|record| record.is_decided.get()).collect();
    let get_missing = |(needs, record): (&Guarantees, &RuleRecord)| {
        needs.difference(provided)
            | if record.lacks_history.get() { Guarantees::HISTORY } else { Guarantees::NONE }
    };
    let missing: Vec<_> = role.rule_needs.iter().zip(records).map(get_missing).collect();
    for transition in role.machines.iter().flat_map(|machine| &machine.transitions) {
        let rule = transition.rule;
        let is_output = matches!(transition.trigger, Trigger::Event(event) if role.events[event].direction == Direction::Output);
        // An `allowed` output without a clause only updates the machine's state.
        let states_rule = match transition.modality {
            Modality::Must | Modality::Should | Modality::May => true,
            Modality::Allowed => role.rules[rule].clause.is_some(),
            _ => false,
        };
        decided[rule] |=
            is_output && states_rule && records[rule].is_exercised.get() && missing[rule].is_empty();
    }
    (decided, missing)
}
