//! The time limits of one explanation: its timers, its deadline and the expiry of its unread inputs.

use std::sync::Arc;

use iopkit_ir::role::{Modality, Transition};

use super::belief::{Behaviour, Explanation};
use super::context::{InstanceContext, TimedState};
use super::event::Occurrence;
use super::observation::{Micros, NEVER, convert_duration};

/// After this long without an event, no sender still retransmits a message whose reply was lost.
const LOSS_HORIZON: Micros = 300_000_000;

pub(super) type Pair = Explanation<TimedState, Arc<Occurrence>>;

/// How long one explanation accounts for quiescence.
pub(super) struct TimerBounds<'a> {
    /// The first time at which a timer can fire, and the time by which one must have.
    pub earliest_timer: Micros,
    pub latest_timer: Micros,
    pub deadline: Micros,
    pub obligation: Option<&'a Transition>,
}

impl<'a> InstanceContext<'a> {
    #[inline(always)]
    pub fn compute_bounds(&self, state: &TimedState) -> TimerBounds<'a> {
        let compute_expiry =
            |duration: Micros| state.latest.saturating_add(duration).saturating_add(self.timing.tolerance);
        let mut bounds =
            TimerBounds { earliest_timer: NEVER, latest_timer: NEVER, deadline: NEVER, obligation: None };
        for (_, minimum, maximum) in self.iter_timers(&state.instance) {
            let earliest = state.earliest.saturating_add(minimum).saturating_sub(self.timing.tolerance);
            bounds.earliest_timer = bounds.earliest_timer.min(earliest);
            bounds.latest_timer = bounds.latest_timer.min(compute_expiry(maximum));
        }
        if self.is_busy(&state.instance) {
            return TimerBounds { latest_timer: if self.diverges(state) { NEVER } else { 0 }, ..bounds };
        }
        let mut last_deadline = None;
        for transition in self.stepper.obligations(&state.instance) {
            let within = transition.within.as_ref().map_or(Some(self.timing.default_deadline), |within| {
                convert_duration(&self.stepper.env(&state.instance, &[]).eval(within))
            });
            last_deadline = last_deadline.max(Some(within.map_or(NEVER, compute_expiry)));
            bounds.obligation =
                bounds.obligation.filter(|known| known.modality == Modality::Must).or(Some(transition));
        }
        TimerBounds { deadline: last_deadline.filter(|_| !state.is_expired).unwrap_or(NEVER), ..bounds }
    }

    /// Whether the party has read all that it can, and every observed output is explained.
    #[inline]
    pub fn is_settled(&self, pair: &Pair) -> bool {
        pair.pending.is_empty() || self.is_blocked(pair)
    }

    fn is_blocked(&self, pair: &Pair) -> bool {
        let (instance, mut can_read) = (&pair.state.instance, false);
        self.visit_heads(&pair.pending, &mut |head| {
            let Occurrence { event, ref fields, .. } = *pair.pending[head];
            let reaction = self.stepper.reaction(instance, event);
            self.stepper.visit_alternatives(instance, (event, reaction), fields, |_| can_read = true);
        });
        !can_read && pair.pending.iter().all(|event| self.is_input(event))
    }

    /// Returns the time at which the oldest pending event of `pair` expires.
    #[inline]
    pub fn compute_pending_expiry(&self, pair: &Pair, is_settled: bool) -> Micros {
        let Some(oldest) = pair.pending.first() else { return NEVER };
        let timeout = match is_settled {
            // A party with a pending obligation continues to read once it has sent the output.
            true if !self.is_stable(&pair.state) => NEVER,
            false if self.is_input(oldest) => self.timing.read_latency,
            _ => self.timing.default_deadline.saturating_add(self.timing.tolerance),
        };
        oldest.stamp.time.saturating_add(timeout)
    }

    /// Returns the time at which an explanation that no longer accounts for quiescence is discarded.
    pub fn compute_state_expiry(
        &self,
        state: &TimedState,
        bounds: &TimerBounds,
        last_event_time: Micros,
    ) -> Micros {
        let horizon = if state.assumes_loss { last_event_time.saturating_add(LOSS_HORIZON) } else { NEVER };
        let latest_timer = if bounds.latest_timer == 0 { NEVER } else { bounds.latest_timer };
        let overdue =
            if self.properties.detects_loss { latest_timer } else { latest_timer.min(bounds.deadline) };
        overdue.saturating_add(self.timing.read_latency).min(horizon)
    }
}
