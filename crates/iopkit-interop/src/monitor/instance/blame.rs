//! Builds the finding for a fault of an instance: its clause, its rule and the allowed outputs.

use iopkit_ir::role::{Modality, Transition, Trigger};
use iopkit_ir::{Direction, EventKindId, Message, RuleId};

use super::InstanceMonitor;
use crate::monitor::belief::Behaviour;
use crate::monitor::context::{InstanceContext, TimedState};
use crate::monitor::event::{EventStamp, Occurrence};
use crate::monitor::finding::{Finding, Severity};
use crate::monitor::shared::SharedState;

/// An output that no transition took, and the prohibition that it violated, if any.
type Rejection<'a> = (EventKindId, Option<&'a Transition>);

impl InstanceMonitor {
    fn build_finding(
        &self,
        context: &InstanceContext,
        rule: Option<RuleId>,
        stamp: EventStamp,
        message: String,
    ) -> Finding {
        let InstanceContext { stepper, party, .. } = context;
        let mut finding = Finding::new(*party, stepper.role, rule, stamp, message);
        finding.clause = finding.clause.or_else(|| stepper.machine.clause.clone());
        finding.source = finding.source.or_else(|| stepper.machine.source.clone());
        finding.needs |= stepper.machine.needs;
        finding.allowed = self.list_allowed_outputs(context, None);
        let state = self.find_most_advanced_state().filter(|_| !stepper.machine.name.is_empty());
        finding.state = state.map(|state| stepper.describe(&state.instance));
        finding
    }

    /// Lists the outputs that the instance could have sent, and `silence` if it could have been quiescent. An
    /// output of the same kind as the `rejected` one also names the guard or prohibition that made the difference.
    fn list_allowed_outputs(&self, context: &InstanceContext, rejected: Option<Rejection>) -> Vec<String> {
        let (stepper, mut allowed) = (&context.stepper, Vec::new());
        for instance in self.pairs().iter().map(|pair| &pair.state.instance) {
            let env = stepper.env(instance, &[]);
            for transition in
                stepper.outgoing_transitions(instance).filter(|transition| transition.modality.is_ordinary())
            {
                let Trigger::Event(event) = transition.trigger else { continue };
                let kind = &stepper.role.events[event];
                let Some(port) = kind.port.filter(|_| kind.direction == Direction::Output) else { continue };
                if context.is_unobserved(transition) || !env.may_be_true(&transition.enabling_condition) {
                    continue;
                }
                let fields = (0..).zip(&kind.message.fields).filter_map(|(index, field)| {
                    Some((
                        field.name.clone(),
                        stepper.find_fixed_value(instance, event, &transition.fixed_fields, index)?,
                    ))
                });
                let message = Message { kind: kind.message.kind.clone(), fields: fields.collect() };
                let difference = match rejected.filter(|(rejected, _)| *rejected == event) {
                    Some((_, Some(prohibition))) => format!(", but not {}", prohibition.label),
                    Some((_, None)) => {
                        transition.guard.as_ref().map(|guard| format!(" when {guard}")).unwrap_or_default()
                    }
                    None => String::new(),
                };
                allowed.push(format!("{}!{message}{difference}", stepper.role.ports[port].name));
            }
        }
        allowed.sort_unstable();
        allowed.dedup();
        let may_be_quiescent = self.pairs().iter().any(|pair| {
            (pair.pending.is_empty() && context.is_stable(&pair.state))
                || (context.properties.is_graph && context.diverges(&pair.state))
        });
        allowed.extend((may_be_quiescent && !stepper.machine.name.is_empty()).then(|| "silence".to_owned()));
        allowed
    }

    fn find_most_advanced_state(&self) -> Option<&TimedState> {
        self.pairs()
            .iter()
            .min_by_key(|pair| (pair.state.assumes_loss, pair.pending.len()))
            .map(|pair| &pair.state)
    }

    pub(super) fn describe_output(
        &self,
        context: &InstanceContext,
        output: &Occurrence,
        severity: Severity,
        violated: Option<RuleId>,
    ) -> Finding {
        let stepper = &context.stepper;
        let reason = match (violated, severity) {
            (None, _) => "which its specification does not allow here",
            (_, Severity::Warning) => "which it should not",
            _ => "which it must not",
        };
        let schema = &stepper.role.events[output.event].message;
        let message =
            format!("sent {}, {reason}", schema.redact_message(schema.build_message(&output.fields)));
        let prohibition =
            stepper.machine.transitions.iter().find(|transition| Some(transition.rule) == violated);
        let rule = violated.or_else(|| self.find_nearest_rule(context, output));
        let allowed = self.list_allowed_outputs(context, Some((output.event, prohibition)));
        let is_per_hop = prohibition.is_some_and(|prohibition| prohibition.is_per_hop);
        Finding { severity, allowed, is_per_hop, ..self.build_finding(context, rule, output.stamp, message) }
    }

    /// Finds a rule with a clause for an unexplained output: one for the same message in this state or, if the
    /// machine has no clause of its own, a pending obligation or the same message in another state.
    fn find_nearest_rule(&self, context: &InstanceContext, output: &Occurrence) -> Option<RuleId> {
        let (stepper, state) = (&context.stepper, self.find_most_advanced_state()?);
        let is_same_event = |transition: &&Transition| matches!(transition.trigger, Trigger::Event(event) if event == output.event);
        let others = stepper
            .obligations(&state.instance)
            .chain(stepper.machine.transitions.iter().filter(is_same_event));
        (stepper.on(&state.instance, output.event).chain(others.filter(|_| stepper.machine.clause.is_none())))
            .filter(|transition| transition.modality.is_ordinary())
            .map(|transition| transition.rule)
            .find(|&rule| stepper.role.rules[rule].clause.is_some())
    }

    pub(super) fn report_output(
        &mut self,
        context: &InstanceContext,
        output: &Occurrence,
        shared: &mut SharedState,
    ) {
        let violations = self.pairs().iter().filter_map(|pair| {
            let (stepper, instance) = (&context.stepper, &pair.state.instance);
            let violated = stepper.violated_prohibition(
                instance,
                stepper.reaction(instance, output.event),
                &output.fields,
            )?;
            (violated.modality == Modality::MustNot).then_some((pair.pending.len(), violated))
        });
        let violated =
            violations.min_by_key(|(pending_count, _)| *pending_count).map(|(_, violated)| violated);
        let is_stateless = violated.is_some_and(|violated| violated.stateless);
        if !self.has_faulted || is_stateless {
            let finding =
                self.describe_output(context, output, Severity::Fail, violated.map(|violated| violated.rule));
            let finding = if is_stateless { finding } else { self.downgrade_if_unconstrained(finding) };
            let confirming_state = violated.and_then(|violated| violated.confirming_state);
            if let Some(state) = confirming_state.filter(|_| context.timing.observation.is_timed()) {
                self.unconfirmed.get_or_insert_with(|| Box::new((state, finding)));
                return;
            }
            shared.findings.push(finding);
        }
        self.has_faulted |= !is_stateless;
    }

    /// Reports the unconfirmed violation once every explanation is in its confirming state, and discards it once
    /// one is in the initial state.
    pub(super) fn resolve_unconfirmed(&mut self, shared: &mut SharedState) {
        let Some((confirming_state, _)) = self.unconfirmed.as_deref() else { return };
        let mut states = self.pairs().iter().map(|pair| pair.state.instance.state as usize);
        if states.clone().all(|state| state == *confirming_state) {
            shared.findings.extend(self.unconfirmed.take().map(|unconfirmed| unconfirmed.1));
        } else if states.any(|state| state == 0) {
            self.unconfirmed = None;
        }
    }

    /// Reports an output that the role never mentions, as a fault of its sole machine.
    pub fn report_undeclared_output(
        &mut self,
        context: &InstanceContext,
        stamp: EventStamp,
        message: String,
        shared: &mut SharedState,
    ) {
        if !std::mem::replace(&mut self.has_faulted, true) {
            self.add_duplicates(context);
            shared
                .findings
                .push(self.downgrade_if_unconstrained(self.build_finding(context, None, stamp, message)));
        }
    }

    /// Describes quiescence with an unread input, which only an unspecified input can cause.
    pub(super) fn describe_unread_input(&self, context: &InstanceContext, position: u64) -> Finding {
        let stamp = EventStamp { time: context.now, position, connection: self.connection, serial: 0 };
        self.downgrade_if_unconstrained(self.build_finding(
            context,
            None,
            stamp,
            "fell silent with an input unread".to_owned(),
        ))
    }

    fn downgrade_if_unconstrained(&self, mut finding: Finding) -> Finding {
        if self.belief.is_unconstrained() {
            finding.downgrade_failure();
        }
        finding
    }

    /// Describes an `obligation` of `state` whose output is missing. `suffix` completes the sentence.
    pub(super) fn describe_missing_output(
        &self,
        context: &InstanceContext,
        state: &TimedState,
        obligation: &Transition,
        suffix: &str,
    ) -> Finding {
        let role = context.stepper.role;
        let has_clause = role.rules[obligation.rule].clause.is_some();
        let rule = state.cause.filter(|_| !has_clause).unwrap_or(obligation.rule);
        let get_name = |transition: &Transition| match transition.trigger {
            Trigger::Event(event) => Some(role.events[event].message.name()),
            _ => None,
        };
        let mut names: Vec<&str> =
            context.stepper.obligations(&state.instance).filter_map(get_name).collect();
        names.dedup();
        let message = format!("did not send {} {suffix}", names.join(" or "));
        let stamp = EventStamp {
            time: context.now,
            position: state.position,
            connection: self.connection,
            serial: 0,
        };
        let severity = if obligation.modality == Modality::Must { Severity::Fail } else { Severity::Warning };
        let finding = self.build_finding(context, Some(rule), stamp, message);
        self.downgrade_if_unconstrained(Finding {
            severity,
            missed_deadline: true,
            is_per_hop: obligation.is_per_hop,
            ..finding
        })
    }
}
