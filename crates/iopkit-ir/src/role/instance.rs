//! The step semantics of one machine instance, shared by searches, simulators and the monitor.

use std::sync::Arc;

use iopkit_lts::{Direction, Text};
use serde::{Deserialize, Serialize};

use crate::evaluator::{Environment, Expr, VariableScope, VariableStore};
use crate::ids::EventKindId;
use crate::role::{MachineDefinition, Modality, Reaction, Role, State, Transition, Trigger};
use crate::value::Value;

/// The maximum number of deferred inputs. A further one is unspecified.
const MAX_DEFERRED: usize = 64;
/// Up to this many events, a linear scan is faster than a binary search.
const MAX_SCAN_LENGTH: usize = 16;

/// The default value is the initial configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Instance {
    pub state: u32,
    /// `None` while all variables have their initial values.
    pub vars: Option<Arc<[Value]>>,
    pub deferred: Vec<(EventKindId, Vec<Value>)>,
}

impl Instance {
    pub fn is_initial_configuration(&self) -> bool {
        self.state == 0 && self.vars.is_none() && self.deferred.is_empty()
    }
}

/// One machine of a role, with the keys of an instance and the role's variables in `env`.
#[derive(Clone, Copy)]
pub struct Stepper<'a> {
    pub role: &'a Role,
    pub index: usize,
    pub machine: &'a MachineDefinition,
    pub env: Environment<'a>,
}

impl<'a> Stepper<'a> {
    #[inline(always)]
    pub fn new(role: &'a Role, index: usize, env: Environment<'a>) -> Self {
        Self { role, index, machine: &role.machines[index], env }
    }

    pub fn keys(&self) -> &'a [Value] {
        self.env.scope_values(VariableScope::Keys)
    }

    #[inline(always)]
    pub fn env<'e>(&'e self, instance: &'e Instance, fields: &'e [Value]) -> Environment<'e> {
        self.env
            .with(VariableScope::Machine, instance.vars.as_deref().unwrap_or(&self.machine.initial_values))
            .with(VariableScope::Fields, fields)
    }

    /// A keyed instance in its initial state does not exist yet: it has no obligations and no spontaneous
    /// steps.
    #[inline(always)]
    pub fn is_dormant(&self, instance: &Instance) -> bool {
        instance.state == 0 && !self.machine.keys.is_empty()
    }

    fn state(&self, instance: &Instance) -> &'a State {
        &self.machine.states[instance.state as usize]
    }

    fn transitions(&self, indices: &'a [usize]) -> impl Iterator<Item = &'a Transition> + use<'a> {
        let machine = self.machine;
        indices.iter().map(move |&index| &machine.transitions[index])
    }

    pub fn outgoing_transitions(
        &self,
        instance: &Instance,
    ) -> impl Iterator<Item = &'a Transition> + use<'a> {
        self.transitions(&self.state(instance).transitions)
    }

    /// The state's transitions on an event.
    #[inline(always)]
    pub fn reaction(&self, instance: &Instance, event: EventKindId) -> &'a Reaction {
        let state = self.state(instance);
        let index = match &state.events[..] {
            few if few.len() <= MAX_SCAN_LENGTH => few.iter().position(|candidate| *candidate == event),
            many => many.binary_search(&event).ok(),
        };
        index.map_or(const { &Reaction::NONE }, |index| &state.reactions[index])
    }

    /// The state's transitions on `event`, excluding prohibitions and fallbacks.
    pub fn on(
        &self,
        instance: &Instance,
        event: EventKindId,
    ) -> impl Iterator<Item = &'a Transition> + use<'a> {
        self.transitions(&self.reaction(instance, event).ordinary)
    }

    pub fn fire(&self, instance: &Instance, transition: &Transition, fields: &[Value]) -> Instance {
        let mut next = instance.clone();
        self.fire_in_place(&mut next, transition, fields);
        next
    }

    #[inline(always)]
    fn fire_in_place(&self, instance: &mut Instance, transition: &Transition, fields: &[Value]) {
        instance.state = transition.target.map_or(instance.state, |target| target as u32);
        if self.is_dormant(instance) {
            instance.vars = None;
        } else if !transition.actions.is_empty() {
            let initial = &self.machine.initial_values[..];
            let vars = Arc::make_mut(instance.vars.get_or_insert_with(|| initial.into()));
            VariableStore::Machine(vars)
                .run(&transition.actions, &self.env.with(VariableScope::Fields, fields));
            if vars == initial {
                instance.vars = None;
            }
        }
    }

    /// Returns the strongest prohibition that the output definitely violates.
    #[inline(always)]
    pub fn violated_prohibition(
        &self,
        instance: &Instance,
        reaction: &'a Reaction,
        fields: &[Value],
    ) -> Option<&'a Transition> {
        let env = self.env(instance, fields);
        self.transitions(&reaction.prohibitions).find(|transition| env.is_true(&transition.condition))
    }

    /// Visits each transition that may accept the event, excluding prohibitions, or `None` if the event is
    /// unconstrained.
    #[inline(always)]
    pub fn visit_alternatives(
        &self,
        instance: &Instance,
        (event, reaction): (EventKindId, &'a Reaction),
        fields: &[Value],
        mut visit: impl FnMut(Option<&'a Transition>),
    ) {
        if !instance.deferred.is_empty() {
            let kind = &self.role.events[event];
            // An enabled deferred input has priority over any new input.
            if kind.direction == Direction::Input
                && kind.port.is_some()
                && self.find_enabled_deferred(instance).is_some()
            {
                return;
            }
        }
        let env = self.env(instance, fields);
        let mut has_definite_match = false;
        for transition in self.transitions(&reaction.ordinary) {
            let is_true = env.evaluate_condition(&transition.condition);
            has_definite_match |= is_true == Some(true);
            if is_true != Some(false) {
                visit(Some(transition));
            }
        }
        if has_definite_match {
            return;
        }
        let fallback =
            self.transitions(&reaction.fallbacks).find(|transition| env.may_be_true(&transition.condition));
        let is_accepted = match fallback {
            Some(transition) => {
                transition.modality == Modality::Ignore || instance.deferred.len() < MAX_DEFERRED
            }
            None => self.machine.unconstrained.binary_search(&event).is_ok(),
        };
        if is_accepted {
            visit(fallback);
        }
    }

    /// Applies one `alternative` from [`visit_alternatives`](Self::visit_alternatives).
    #[inline(always)]
    pub fn follow(
        &self,
        instance: &mut Instance,
        alternative: Option<&Transition>,
        event: EventKindId,
        fields: &[Value],
    ) {
        match alternative {
            Some(transition) if transition.modality == Modality::Defer => {
                instance.deferred.push((event, fields.to_vec()));
            }
            Some(transition) => self.fire_in_place(instance, transition, fields),
            None => {}
        }
    }

    /// Visits the successor of `instance` for each alternative on `event`.
    pub fn take(
        &self,
        instance: &Instance,
        event: EventKindId,
        fields: &[Value],
        visit: &mut impl FnMut(Instance, Option<&'a Transition>),
    ) {
        self.visit_alternatives(instance, (event, self.reaction(instance, event)), fields, |alternative| {
            let mut next = instance.clone();
            self.follow(&mut next, alternative, event, fields);
            visit(next, alternative);
        });
    }

    /// Like [`take`](Self::take), for an output that violates `prohibition`. The instance moves to the
    /// prohibition's target or, if it has none, proceeds as if the output were legal.
    pub fn take_violation(
        &self,
        prohibition: &'a Transition,
        instance: &Instance,
        event: EventKindId,
        fields: &[Value],
        visit: &mut impl FnMut(Instance, Option<&'a Transition>),
    ) {
        let mut has_successor = false;
        if prohibition.target.is_none() {
            self.take(instance, event, fields, &mut |next, transition| {
                has_successor = true;
                visit(next, transition);
            });
        }
        if !has_successor {
            visit(self.fire(instance, prohibition, fields), Some(prohibition));
        }
    }

    /// Returns the index of the oldest deferred input that the current state accepts or ignores.
    fn find_enabled_deferred(&self, instance: &Instance) -> Option<usize> {
        instance.deferred.iter().position(|(event, fields)| {
            let env = self.env(instance, fields);
            let fallbacks = self.transitions(&self.reaction(instance, *event).fallbacks);
            self.on(instance, *event).chain(fallbacks).any(|transition| {
                transition.modality != Modality::Defer && env.may_be_true(&transition.condition)
            })
        })
    }

    /// Visits the successor of `instance` for each `tau` transition, and for consuming a deferred input.
    pub fn visit_internal_steps(
        &self,
        instance: &Instance,
        visit: &mut impl FnMut(Instance, Option<&'a Transition>),
    ) {
        if let Some(index) = self.find_enabled_deferred(instance) {
            let (event, fields) = &instance.deferred[index];
            self.take(
                &Instance { deferred: Vec::new(), ..instance.clone() },
                *event,
                fields,
                &mut |mut next, transition| {
                    if next.deferred.is_empty() {
                        next.deferred =
                            [&instance.deferred[..index], &instance.deferred[index + 1..]].concat();
                        visit(next, transition);
                    }
                },
            );
        }
        for transition in
            self.spontaneous(instance).filter(|transition| matches!(transition.trigger, Trigger::Internal))
        {
            visit(self.fire(instance, transition, &[]), Some(transition));
        }
    }

    /// The `tau` and `after` transitions whose guards may hold.
    pub fn spontaneous(&self, instance: &Instance) -> impl Iterator<Item = &'a Transition> {
        let indices = if self.is_dormant(instance) { &[] } else { &self.state(instance).spontaneous[..] };
        self.transitions(indices)
            .filter(move |transition| self.env(instance, &[]).may_be_true(&transition.condition))
    }

    /// The pending obligations: the definitely enabled outputs, one of which must occur.
    pub fn obligations(&self, instance: &Instance) -> impl Iterator<Item = &'a Transition> {
        let indices = if self.is_dormant(instance) { &[] } else { &self.state(instance).obligations[..] };
        self.transitions(indices)
            .filter(move |transition| self.env(instance, &[]).is_true(&transition.enabling_condition))
    }

    /// Returns the value that `fixed_fields`, or else the instance's keys, assign to `field` of `event`.
    pub fn find_fixed_value<'p>(
        &self,
        instance: &Instance,
        event: EventKindId,
        fixed_fields: impl IntoIterator<Item = &'p (usize, Expr)>,
        field: usize,
    ) -> Option<Value> {
        let fixed = fixed_fields
            .into_iter()
            .find(|(index, _)| *index == field)
            .map(|(_, value)| self.env(instance, &[]).value(value));
        fixed.filter(|value| *value != Value::Unknown).or_else(|| {
            let mut keys = self.machine.views.get(&event)?.first()?.keys.iter().zip(self.keys());
            keys.find(|(source, _)| **source == Some(Expr::Slot(VariableScope::Fields, field)))
                .map(|(_, key)| key.clone())
        })
    }

    /// Formats the instance, for example `Inbound(conn: 1, id: 2) in Pending`.
    pub fn describe(&self, instance: &Instance) -> String {
        let format_bindings = |names: &[Text], values: &[Value]| {
            let named: Vec<String> =
                names.iter().zip(values).map(|(name, value)| format!("{name}: {value}")).collect();
            if named.is_empty() { String::new() } else { format!("({})", named.join(", ")) }
        };
        let MachineDefinition { name, keys, states, variable_names, .. } = self.machine;
        let vars = format_bindings(variable_names, instance.vars.as_deref().unwrap_or_default());
        format!(
            "{name}{} in {}{vars}",
            format_bindings(keys, self.keys()),
            states[instance.state as usize].name
        )
    }
}
