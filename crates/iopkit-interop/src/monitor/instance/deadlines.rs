//! How time and quiescence change an instance, and the findings for missing outputs.

use std::sync::Arc;

use iopkit_ir::role::{Modality, Transition};
use iopkit_ir::{Direction, EventKindId};

use super::InstanceMonitor;
use crate::monitor::belief::Behaviour;
use crate::monitor::context::{InstanceContext, TimedState};
use crate::monitor::event::Occurrence;
use crate::monitor::finding::{Finding, Severity};
use crate::monitor::loss::LossDetector;
use crate::monitor::observation::{Micros, NEVER};
use crate::monitor::shared::SharedState;
use crate::monitor::timers::Pair;

/// A timer that fires more often than this between two events is advanced to the present in one step.
const MAX_WAKE_COUNT: usize = 64;

impl InstanceMonitor {
    /// Advances the instance to `context.now`, stopping at each wake time on the way.
    pub fn advance_time(&mut self, context: &InstanceContext, shared: &mut SharedState) {
        for round in 0..=MAX_WAKE_COUNT {
            if self.wake_time > context.now {
                return;
            }
            let now = if round == MAX_WAKE_COUNT { context.now } else { self.wake_time };
            let earlier = InstanceContext { now, ..*context };
            self.belief.close(&earlier);
            self.expire_pairs(&earlier, shared);
            self.check_deadlines(&earlier, shared);
            self.resolve_unconfirmed(shared);
        }
    }

    fn expire_pairs(&mut self, context: &InstanceContext, shared: &mut SharedState) {
        let (last_event_time, detects_loss) = (self.last_event_time, context.properties.detects_loss);
        let is_explained = self.belief.map_pairs(context, |pair, keep| {
            let is_settled = context.is_settled(pair);
            if context.compute_state_expiry(
                &pair.state,
                &context.compute_bounds(&pair.state),
                last_event_time,
            ) <= context.now
            {
                return;
            }
            if context.compute_pending_expiry(pair, is_settled) > context.now {
                keep(pair.clone());
            } else if context.is_input(&pair.pending[0]) && (is_settled || detects_loss) {
                let state = TimedState { assumes_loss: detects_loss, ..pair.state.clone() };
                keep(Pair { state, pending: pair.pending[1..].into() });
            }
        });
        if is_explained {
            return;
        }
        // Every explanation has an output that no order accounts for. The most advanced one determines which to report.
        let find_output = |pair: &Pair| pair.pending.iter().find(|event| !context.is_input(event)).cloned();
        let output = self.pairs().iter().filter_map(find_output).max_by_key(|output| output.stamp.serial);
        if let Some(output) = &output {
            self.report_output(context, output, shared);
        }
        let is_later = |event: &&Arc<Occurrence>| {
            output.as_ref().is_some_and(|output| event.stamp.serial > output.stamp.serial)
        };
        self.belief.map_pairs(context, |pair, keep| {
            keep(Pair {
                state: TimedState { is_expired: true, assumes_loss: false, ..pair.state.clone() },
                pending: pair.pending.iter().filter(is_later).cloned().collect(),
            });
        });
    }

    /// Reports a deadline that every explanation has missed, and updates `wake_time` and `deadline`.
    #[inline(always)]
    pub fn check_deadlines(&mut self, context: &InstanceContext, shared: &mut SharedState) {
        let is_dormant =
            |state: &mut TimedState| context.stepper.is_dormant(&state.instance) && !state.assumes_loss;
        if self.belief.sole_state().is_some_and(is_dormant) {
            (self.wake_time, self.deadline, self.timer_can_fire) = (NEVER, NEVER, false);
        } else {
            self.check_active_deadlines(context, shared);
        }
    }

    fn check_active_deadlines(&mut self, context: &InstanceContext, shared: &mut SharedState) {
        if self.pairs().iter().all(|pair| pair.state.assumes_loss) {
            shared.is_loss_observed |= !self.belief.is_unconstrained();
            self.update_states(context, |state| state.assumes_loss = false);
        }
        self.timer_can_fire = context.properties.has_timers && !context.timing.observation.is_timed();
        if !context.timing.observation.is_timed() {
            return;
        }
        let (mut wake_time, mut quiescence_limit, mut last_pending_expiry) = (NEVER, None, 0);
        let mut has_obligation = true;
        for pair in self.belief.pairs() {
            let (is_settled, bounds) = (context.is_settled(pair), context.compute_bounds(&pair.state));
            let pending_expiry = context.compute_pending_expiry(pair, is_settled);
            wake_time = wake_time.min(pending_expiry).min(context.compute_state_expiry(
                &pair.state,
                &bounds,
                self.last_event_time,
            ));
            if bounds.earliest_timer <= context.now {
                self.timer_can_fire = true;
            } else {
                wake_time = wake_time.min(bounds.earliest_timer);
            }
            last_pending_expiry = last_pending_expiry.max(pending_expiry);
            if is_settled && !pair.state.assumes_loss {
                quiescence_limit = quiescence_limit.max(Some(bounds.latest_timer.min(bounds.deadline)));
                has_obligation &= bounds.deadline != NEVER || bounds.latest_timer <= context.now;
            }
        }
        (self.wake_time, self.deadline) = match quiescence_limit {
            Some(limit) if limit <= context.now && self.report_missed_deadline(context, shared) => {
                return self.check_deadlines(context, shared);
            }
            Some(limit) if limit > context.now => {
                (wake_time.min(limit), if has_obligation { limit } else { NEVER })
            }
            Some(_) => (wake_time, NEVER),
            None => (wake_time, last_pending_expiry),
        };
        self.wake_time = self.wake_time.max(context.now.saturating_add(1));
    }

    /// Returns the settled explanation whose obligation is the weakest and the latest, with that obligation and its deadline.
    fn find_weakest_obligation<'a>(
        &self,
        context: &InstanceContext<'a>,
    ) -> Option<(&TimedState, &'a Transition, Micros)> {
        let settled = self.pairs().iter().filter(|pair| !pair.state.assumes_loss && context.is_settled(pair));
        let obligations = settled.filter_map(|pair| {
            let bounds = context.compute_bounds(&pair.state);
            Some((&pair.state, bounds.obligation.filter(|_| bounds.deadline != NEVER)?, bounds.deadline))
        });
        obligations
            .max_by_key(|(_, obligation, deadline)| (obligation.modality == Modality::Should, *deadline))
    }

    fn report_missed_deadline(&mut self, context: &InstanceContext, shared: &mut SharedState) -> bool {
        let Some((state, obligation, deadline)) = self.find_weakest_obligation(context) else { return false };
        let seconds = (deadline - context.timing.tolerance).saturating_sub(state.latest) as f64 / 1e6;
        let finding =
            self.describe_missing_output(context, state, obligation, &format!("within {seconds} s"));
        if context.properties.detects_loss {
            let first_copy_time = state.latest;
            self.loss_detector
                .get_or_insert_with(|| LossDetector::new(first_copy_time))
                .missed_deadline
                .get_or_insert(finding);
        } else if !self.has_faulted {
            self.has_faulted = finding.severity != Severity::Warning;
            shared.findings.push(finding);
        }
        self.update_states(context, |state| state.is_expired = true);
        true
    }

    /// Counts the unanswered copies of a request, and stops once no obligation is pending.
    pub(super) fn update_loss_detector(
        &mut self,
        context: &InstanceContext,
        event: EventKindId,
        shared: &mut SharedState,
    ) {
        let mut settled =
            self.pairs().iter().filter(|pair| !pair.state.assumes_loss && context.is_settled(pair));
        let has_obligation = settled.all(|pair| context.compute_bounds(&pair.state).obligation.is_some());
        let kind = &context.stepper.role.events[event];
        let is_output = kind.direction == Direction::Output;
        match &mut self.loss_detector {
            Some(detector) if has_obligation && !is_output && kind.port.is_some() => {
                detector.add_copy(match self.deadline {
                    NEVER => context.now.saturating_add(context.timing.tolerance),
                    deadline => deadline.max(context.now),
                })
            }
            Some(_) if has_obligation => {}
            None if has_obligation => self.loss_detector = Some(LossDetector::new(context.now)),
            detector => {
                shared.is_loss_observed |=
                    detector.take().is_some_and(|detector| is_output && detector.implies_loss())
            }
        }
    }

    /// Reports what is still pending, since nothing more will be observed of this instance.
    #[inline]
    pub fn finish(&mut self, context: &InstanceContext, shared: &mut SharedState) {
        if let Some(unconfirmed) = self.unconfirmed.take() {
            let (_, mut finding) = *unconfirmed;
            finding.severity = Severity::Inconclusive;
            finding.message += ", but the observation ended before later events could confirm that";
            shared.findings.push(finding);
        }
        if let Some(detector) =
            self.loss_detector.take().filter(|detector| detector.missed_deadline.is_some())
        {
            let finding = detector.into_finding(context, self.connection, shared);
            shared.findings.extend(finding);
        } else if self.deadline != NEVER {
            let suffix = "before the observation ended, and still had time";
            shared.findings.extend(self.describe_pending_obligation(context, 0, suffix));
        }
    }

    /// In a capture, crossing messages cannot explain an obligation that is cancelled after a long wait.
    pub(super) fn describe_cancelled_obligation(&self, context: &InstanceContext) -> Option<Finding> {
        if !context.timing.observation.is_capture() || context.properties.detects_loss {
            return None;
        }
        let suffix = "before the exchange was cut short, and still had time";
        self.describe_pending_obligation(context, context.timing.tolerance, suffix)
    }

    /// Returns an inconclusive finding for an obligation that has been pending for at least `min_age`.
    fn describe_pending_obligation(
        &self,
        context: &InstanceContext,
        min_age: Micros,
        suffix: &str,
    ) -> Option<Finding> {
        if self.deadline == NEVER || self.has_faulted {
            return None;
        }
        let (state, obligation, _) = self.find_weakest_obligation(context)?;
        (obligation.modality == Modality::Must && context.now.saturating_sub(state.latest) >= min_age).then(
            || Finding {
                severity: Severity::Inconclusive,
                missed_deadline: false,
                ..self.describe_missing_output(context, state, obligation, suffix)
            },
        )
    }

    /// Keeps the explanations in which the party is quiescent, in an observation without times.
    pub fn observe_quiescence(&mut self, context: &InstanceContext, position: u64, shared: &mut SharedState) {
        self.add_duplicates(context);
        if self.belief.observe_quiescence(context) || self.has_faulted {
            return;
        }
        let settled = self.pairs().iter().filter(|pair| context.is_settled(pair));
        let obligations =
            settled.filter_map(|pair| Some((&pair.state, context.compute_bounds(&pair.state).obligation?)));
        if let Some((state, obligation)) =
            obligations.max_by_key(|(_, obligation)| obligation.modality == Modality::Should)
        {
            shared.findings.push(Finding {
                position,
                ..self.describe_missing_output(context, state, obligation, "and fell silent")
            });
            self.has_faulted = obligation.modality == Modality::Must;
        } else if self.belief.is_unconstrained() {
            shared.findings.push(self.describe_unread_input(context, position));
            self.has_faulted = true;
        }
    }
}
