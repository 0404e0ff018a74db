//! Selects tests by name, or by a clause that they can fail.

use std::collections::HashSet;

use iopkit_interop::suite::{PlanStep, Test};
use iopkit_ir::role::{Transition, Trigger};
use iopkit_ir::{MessageKind, RuleId, System};

/// A value of `--only`, resolved for one system.
pub struct TestFilter<'a> {
    text: &'a str,
    /// By party name, the rules after which the party can violate the clause.
    rules: HashSet<(&'a str, RuleId)>,
    /// The messages that a rule of the clause constrains in every state.
    constrained_messages: Vec<&'a MessageKind>,
}

impl<'a> TestFilter<'a> {
    pub fn new(text: &'a str, system: &'a System) -> Self {
        let mut filter = Self { text, rules: HashSet::new(), constrained_messages: Vec::new() };
        for party in system.party_ids() {
            let role = system.role(party);
            for machine in &role.machines {
                let cites_clause = |transition: &&Transition| {
                    let own_clause = role.rules[transition.rule].clause.as_deref();
                    own_clause == Some(text) || machine.clause.as_deref() == Some(text)
                };
                for transition in machine.transitions.iter().filter(cites_clause) {
                    let mut related_machines = vec![machine];
                    // A prohibition is violated by an output that no plan contains, so the tests that can provoke
                    // it are those that involve its message or a machine that reacts to that message.
                    if let Trigger::Event(event) = transition.trigger
                        && transition.modality.is_prohibition()
                    {
                        filter.constrained_messages.push(&role.events[event].message.kind);
                        related_machines
                            .extend(role.machines.iter().filter(|other| other.views.contains_key(&event)));
                    }
                    let transitions = related_machines.into_iter().flat_map(|related| &related.transitions);
                    filter.rules.extend(transitions.map(|related| (system.party_name(party), related.rule)));
                }
            }
        }
        filter
    }

    pub fn matches(&self, test: &Test) -> bool {
        let can_fail = |step: &PlanStep| {
            step.rules.iter().any(|&rule| self.rules.contains(&(step.party.as_str(), rule)))
                || step
                    .label
                    .message()
                    .is_some_and(|message| self.constrained_messages.contains(&&message.kind))
        };
        test.name == self.text
            || test.aims.iter().any(|aim| aim.clause.as_deref() == Some(self.text))
            || test.plan.iter().any(can_fail)
    }
}
