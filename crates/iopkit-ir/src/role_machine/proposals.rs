//! Enumerates the steps that a role initiates, and the stimuli that a tester may send it.

use iopkit_lts::Direction;

use super::step::StepMode;
use super::{MAX_COMBINATIONS, RoleMachine, RoleState, Successor};
use crate::evaluator::Fuel;
use crate::ids::EventKindId;
use crate::machine::StepKind;
use crate::message::{Fields, ValueSource};
use crate::role::{Instance, Modality, Stepper, Transition, Trigger};
use crate::value::Value;

#[derive(Clone, Copy)]
pub(super) enum StepFilter<'a> {
    /// Pending obligations and internal steps.
    Due,
    All {
        is_linked: &'a dyn Fn(&str) -> bool,
    },
}

impl RoleMachine {
    pub(super) fn list_successors(&self, state: &RoleState, filter: StepFilter) -> Vec<Successor> {
        let mut successors: Vec<Successor> = Vec::new();
        self.visit_instances(state, &Fuel::default(), |stepper, instance| {
            let mut push_unobservable = |next: Instance, transition: Option<&Transition>, step_kind| {
                let mut state = state.clone();
                state.set_instance((stepper.index, stepper.keys().into()), next);
                successors.push(Successor {
                    event: None,
                    state,
                    step_kind,
                    rules: transition.iter().map(|taken| taken.rule).collect(),
                });
            };
            stepper.visit_internal_steps(instance, &mut |next, transition| {
                push_unobservable(next, transition, StepKind::Ordinary)
            });
            if matches!(filter, StepFilter::All { .. }) {
                let is_generated = |timer: &&Transition| {
                    matches!((&timer.trigger, timer.modality), (Trigger::After(..), Modality::Plain))
                };
                for timer in stepper.spontaneous(instance).filter(is_generated) {
                    push_unobservable(stepper.fire(instance, timer, &[]), Some(timer), StepKind::Timeout);
                }
            }
            for transition in stepper.outgoing_transitions(instance) {
                if let Trigger::Event(event) = transition.trigger
                    && let Some(step_kind) =
                        self.classify_transition(transition, event, stepper.is_dormant(instance), filter)
                    && stepper.env(instance, &[]).may_be_true(&transition.enabling_condition)
                {
                    let mode =
                        StepMode::Proposed { machine: stepper.index, keys: stepper.keys(), transition };
                    self.visit_field_assignments(state, stepper, instance, transition, event, |fields| {
                        let steps = self.apply_event(state, event, fields, mode);
                        successors.extend(steps.into_iter().map(|step| Successor { step_kind, ..step }));
                    });
                }
            }
        });
        deduplicate_successors(successors)
    }

    /// Returns the step kind of `transition`, or `None` if `filter` excludes it.
    fn classify_transition(
        &self,
        transition: &Transition,
        event: EventKindId,
        is_dormant: bool,
        filter: StepFilter,
    ) -> Option<StepKind> {
        let kind = &self.role.events[event];
        let port = &self.role.ports[kind.port?].name;
        match (transition.modality, filter) {
            (Modality::Must | Modality::Should, _) if !is_dormant => Some(StepKind::Ordinary),
            (_, StepFilter::Due) => None,
            (Modality::Must | Modality::Should | Modality::May, _) => Some(StepKind::Optional),
            (Modality::MustNot | Modality::ShouldNot, _) => {
                (!transition.variants.is_empty()).then_some(StepKind::Violation)
            }
            (Modality::Plain, StepFilter::All { is_linked }) => {
                (kind.direction == Direction::Input && !is_linked(port)).then_some(StepKind::Ordinary)
            }
            _ => None,
        }
    }

    /// Visits each assignment of the event's fields. A value comes from the pattern, a `try` variant, the
    /// instance's keys, or else the field's value source.
    fn visit_field_assignments(
        &self,
        state: &RoleState,
        stepper: &Stepper,
        instance: &Instance,
        transition: &Transition,
        event: EventKindId,
        mut visit: impl FnMut(Fields),
    ) {
        let kind = &self.role.events[event];
        let default_variants = [Vec::new()];
        for variant in
            if transition.variants.is_empty() { &default_variants[..] } else { &transition.variants }
        {
            let options = kind.message.fields.iter().enumerate().map(|(index, field)| {
                let fixed = stepper.find_fixed_value(
                    instance,
                    event,
                    transition.fixed_fields.iter().chain(variant),
                    index,
                );
                fixed.map_or_else(|| self.list_source_values(&field.source, state), |value| vec![value])
            });
            let options: Vec<Vec<Value>> = options.collect();
            let count = options.iter().fold(1, |count: usize, values| count.saturating_mul(values.len()));
            for mut number in 0..count.min(MAX_COMBINATIONS) {
                let select_value = |values: &Vec<Value>| {
                    let value = values[number % values.len()].clone();
                    number /= values.len();
                    value
                };
                visit(options.iter().map(select_value).collect());
            }
        }
    }

    pub(super) fn list_source_values(&self, source: &ValueSource, state: &RoleState) -> Vec<Value> {
        match source {
            ValueSource::Samples(samples) => samples.to_vec(),
            ValueSource::Fresh { sequence, template } => {
                let next = state.fresh_counts.get(sequence).map_or(1, |count| count + 1);
                let text =
                    |template: &str| template.replace("{}", &format!("{}{next:03}", self.fresh_prefix));
                vec![
                    template
                        .as_deref()
                        .map_or(Value::Int(next.into()), |template| text(template).as_str().into()),
                ]
            }
        }
    }
}

/// Merges the equal steps of different instances. A step is ordinary if it is a pending obligation of any of
/// them.
fn deduplicate_successors(mut successors: Vec<Successor>) -> Vec<Successor> {
    successors
        .sort_by(|first, second| (&first.event, first.step_kind).cmp(&(&second.event, second.step_kind)));
    let mut distinct: Vec<Successor> = Vec::with_capacity(successors.len());
    for successor in successors {
        let same_event = distinct.iter_mut().rev().take_while(|existing| existing.event == successor.event);
        match { same_event }.find(|existing| existing.state == successor.state) {
            Some(existing) if existing.step_kind == successor.step_kind => {
                existing.rules.extend(successor.rules);
                existing.rules.sort_unstable();
                existing.rules.dedup();
            }
            Some(_) => {}
            None => distinct.push(successor),
        }
    }
    distinct
}
