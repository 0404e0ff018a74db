//! Applies one event synchronously to every instance that it selects.

use iopkit_lts::Direction;
use smallvec::SmallVec;

use super::{MAX_COMBINATIONS, RoleMachine, RoleState, Successor};
use crate::evaluator::{Environment, Fuel, VariableScope};
use crate::ids::{EventKindId, RuleId};
use crate::machine::StepKind;
use crate::message::{Fields, ValueSource};
use crate::role::{Instance, InstanceSelection, Keys, Stepper, Transition, is_selected};
use crate::value::Value;

/// The requirement on the instances that an event selects.
#[derive(Clone, Copy)]
pub(super) enum StepMode<'a> {
    /// Every instance must accept the event.
    Strict,
    /// An instance that cannot accept the event is unchanged.
    Lenient,
    /// This instance must fire `transition`. Empty `keys` denote an instance that does not exist yet.
    Proposed { machine: usize, keys: &'a [Value], transition: &'a Transition },
}

/// An instance's id, and each of its successors with the rule that produces it.
type InstanceChoices = ((usize, Keys), SmallVec<(Instance, Option<RuleId>), 1>);

impl RoleMachine {
    pub(super) fn apply_event(
        &self,
        state: &RoleState,
        event: EventKindId,
        mut fields: Fields,
        mode: StepMode,
    ) -> Vec<Successor> {
        let fuel = Fuel::default();
        let kind = &self.role.events[event];
        let create_successor = |state: RoleState, fields: &Fields| Successor {
            event: Some((event, fields.clone())),
            state,
            step_kind: StepKind::Ordinary,
            rules: SmallVec::new(),
        };
        if !kind.prepare_fields(&mut fields, &Environment::new(&fuel, &state.role_variables)) {
            return Vec::from_iter(
                (!matches!(mode, StepMode::Proposed { .. }))
                    .then(|| create_successor(state.clone(), &fields)),
            );
        }
        let env = Environment::new(&fuel, &state.role_variables).with(VariableScope::Fields, &fields);
        let Some(choices) = self.list_choices(state, event, env, mode) else { return Vec::new() };
        let mut next_state = state.clone();
        for (field, value) in kind.message.fields.iter().zip(&fields) {
            if let ValueSource::Fresh { sequence, .. } = field.source
                && self.list_source_values(&field.source, state).first() == Some(value)
            {
                next_state
                    .fresh_counts
                    .insert(sequence, state.fresh_counts.get(&sequence).map_or(1, |count| count + 1));
            }
        }
        let mut role_variables = std::mem::take(&mut next_state.role_variables);
        let mut successors = combine_choices(create_successor(next_state, &fields), choices);
        self.role.handle(event, &env, &mut role_variables, &mut Default::default(), |signal, &env| {
            let signalled = |successor: Successor| {
                let choices = self.list_choices(&successor.state, signal, env, StepMode::Lenient);
                combine_choices(successor, choices.unwrap_or_default())
            };
            successors = std::mem::take(&mut successors)
                .into_iter()
                .flat_map(signalled)
                .take(MAX_COMBINATIONS)
                .collect();
        });
        for (role_variables, successor) in
            std::iter::repeat_n(role_variables, successors.len()).zip(&mut successors)
        {
            successor.state.role_variables = role_variables;
        }
        successors
    }

    /// Returns the successors of each selected instance, or `None` if one of them rejects the event.
    fn list_choices(
        &self,
        state: &RoleState,
        event: EventKindId,
        env: Environment,
        mode: StepMode,
    ) -> Option<Vec<InstanceChoices>> {
        let kind = &self.role.events[event];
        let fields = env.scope_values(VariableScope::Fields);
        let (mut is_proposal_pending, is_lenient) = match mode {
            StepMode::Proposed { transition, .. } => (true, transition.modality.is_prohibition()),
            other => (false, matches!(other, StepMode::Lenient)),
        };
        let mut all_choices = Vec::new();
        for route in &kind.routes {
            let mut selected = Keys::from_iter(std::iter::repeat_n(
                Value::None,
                self.role.machines[route.machine].keys.len(),
            ));
            let selection = route.select_instances(&env, &mut selected);
            let selected_keys: SmallVec<Keys, 1> = if selection == InstanceSelection::None {
                continue;
            } else if selection == InstanceSelection::Wildcard {
                let live = state
                    .instances
                    .keys()
                    .filter(|(machine, keys)| *machine == route.machine && is_selected(keys, &selected));
                live.map(|(_, keys)| keys.clone()).collect()
            } else {
                [selected].into()
            };
            for keys in selected_keys {
                let instance_id = (route.machine, keys);
                let (live, initial_instance) = (state.instances.get(&instance_id), Instance::default());
                let instance = live.unwrap_or(&initial_instance);
                let stepper =
                    Stepper::new(&self.role, route.machine, env.with(VariableScope::Keys, &instance_id.1));
                if !is_lenient
                    && kind.direction == Direction::Output
                    && stepper
                        .violated_prohibition(instance, stepper.reaction(instance, event), fields)
                        .is_some()
                {
                    return None;
                }
                let mut choices = SmallVec::new();
                let mut add =
                    |next, taken: Option<&Transition>| choices.push((next, taken.map(|taken| taken.rule)));
                match mode {
                    StepMode::Proposed { machine, keys, transition }
                        if machine == route.machine
                            && (*keys == *instance_id.1 || (keys.is_empty() && live.is_none())) =>
                    {
                        stepper.env(instance, fields).is_true(&transition.condition).then_some(())?;
                        is_proposal_pending = false;
                        if transition.modality.is_prohibition() {
                            stepper.take_violation(transition, instance, event, fields, &mut |next, _| {
                                add(next, Some(transition))
                            });
                        } else {
                            add(stepper.fire(instance, transition, fields), Some(transition));
                        }
                    }
                    _ => stepper.take(instance, event, fields, &mut add),
                }
                if !choices.is_empty() {
                    all_choices.push((instance_id, choices));
                } else if !is_lenient {
                    return None;
                }
            }
        }
        (!is_proposal_pending).then_some(all_choices)
    }
}

impl RoleState {
    pub(super) fn set_instance(&mut self, instance_id: (usize, Keys), instance: Instance) {
        if instance.is_initial_configuration() {
            self.instances.remove(&instance_id);
        } else {
            self.instances.insert(instance_id, instance);
        }
    }
}

/// Returns the Cartesian product of the instances' choices, applied to `base`.
fn combine_choices(base: Successor, all_choices: Vec<InstanceChoices>) -> Vec<Successor> {
    let mut successors = vec![base];
    for (instance_id, choices) in all_choices {
        if let [(only, rule)] = &choices[..] {
            for successor in &mut successors {
                successor.state.set_instance(instance_id.clone(), only.clone());
                successor.rules.extend(*rule);
            }
            continue;
        }
        let choose = |successor| {
            std::iter::repeat_n(successor, choices.len()).zip(&choices).map(
                |(mut successor, (instance, rule)): (Successor, &(Instance, Option<RuleId>))| {
                    successor.state.set_instance(instance_id.clone(), instance.clone());
                    successor.rules.extend(*rule);
                    successor
                },
            )
        };
        successors = successors.into_iter().flat_map(choose).take(MAX_COMBINATIONS).collect();
    }
    successors
}
