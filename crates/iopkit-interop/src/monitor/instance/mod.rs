//! The monitor of one machine instance, and how an event changes it.

mod blame;
mod deadlines;

use std::sync::Arc;

use iopkit_ir::role::Instance;
use iopkit_ir::{ConnectionId, EventKindId, Value};

use super::belief::{Behaviour, BeliefState};
use super::context::{InstanceContext, TimedState};
use super::event::{EventStamp, Occurrence};
use super::finding::{Finding, Severity};
use super::loss::LossDetector;
use super::observation::{Micros, NEVER};
use super::shared::SharedState;
use super::timers::Pair;

/// With times, the most unread inputs of one instance, if they are ordered and if they are not. Above that the
/// oldest counts as read and the instance becomes unconstrained, which bounds the cost of each event.
const MAX_TIMED_PENDING: [usize; 2] = [64, 8];

pub(super) type InstanceBelief = BeliefState<TimedState, Arc<Occurrence>>;

pub(super) struct InstanceMonitor {
    pub belief: InstanceBelief,
    /// The next time at which the instance changes without an event.
    pub wake_time: Micros,
    /// The time at which a missing output becomes a fault, if an obligation is pending.
    pub deadline: Micros,
    pub timer_can_fire: bool,
    pub last_event_time: Micros,
    pub connection: Option<ConnectionId>,
    /// Events may have been missed, so the instance may be in any state.
    pub has_unknown_history: bool,
    /// A fault has been reported, so faults that only follow from it are not.
    pub has_faulted: bool,
    pub loss_detector: Option<Box<LossDetector>>,
    /// A violation of a `must not ... if State`, with the state that confirms it.
    pub unconfirmed: Option<Box<(usize, Finding)>>,
}

impl InstanceMonitor {
    #[inline(always)]
    pub fn new(context: &InstanceContext, has_unknown_history: bool) -> Self {
        let is_keyed = !context.stepper.machine.keys.is_empty();
        let entry_time = if is_keyed { 0 } else { context.now };
        let start = TimedState { earliest: entry_time, latest: entry_time, ..TimedState::default() };
        let belief = if is_keyed && !context.properties.has_unobserved_upper_events {
            BeliefState::from_stable_state(start)
        } else {
            BeliefState::new(context, [start])
        };
        Self { has_unknown_history, ..Self::from_belief(belief, context.now) }
    }

    #[inline(always)]
    pub fn from_belief(belief: InstanceBelief, now: Micros) -> Self {
        Self {
            belief,
            wake_time: NEVER,
            deadline: NEVER,
            timer_can_fire: false,
            last_event_time: now,
            connection: None,
            has_unknown_history: false,
            has_faulted: false,
            loss_detector: None,
            unconfirmed: None,
        }
    }

    pub fn pairs(&self) -> &[Pair] {
        self.belief.pairs()
    }

    #[inline(always)]
    pub fn is_expired(&self, now: Micros, lifetime: Micros) -> bool {
        now.saturating_sub(self.last_event_time) > lifetime
    }

    /// Whether removing the instance loses no finding.
    pub fn is_evictable(&self) -> bool {
        self.deadline == NEVER && self.loss_detector.is_none() && self.unconfirmed.is_none()
    }

    pub fn observe(
        &mut self,
        context: &InstanceContext,
        event: EventKindId,
        fields: &[Value],
        stamp: &EventStamp,
        shared: &mut SharedState,
    ) {
        // A graph has no other rule to violate after its first fault, and resuming costs a pass over all its states.
        if self.has_faulted && context.properties.is_graph && !context.timing.observation.is_timed() {
            return;
        }
        if self.wake_time <= context.now {
            self.advance_time(context, shared);
        }
        if self.timer_can_fire {
            self.belief.close(context);
        }
        (self.last_event_time, self.connection) = (context.now, stamp.connection.or(self.connection));
        if !self.take_in_place(context, event, fields, stamp) {
            self.take_event(
                context,
                &Arc::new(Occurrence { event, fields: fields.to_vec(), stamp: *stamp }),
                shared,
            );
        }
        self.has_unknown_history = self.has_unknown_history
            && self.pairs().iter().all(|pair| pair.state.instance.is_initial_configuration());
        self.check_deadlines(context, shared);
        if self.timer_can_fire {
            self.belief.close(context);
            self.check_deadlines(context, shared);
        }
        if context.properties.detects_loss {
            self.update_loss_detector(context, event, shared);
        }
        if self.unconfirmed.is_some() {
            self.resolve_unconfirmed(shared);
        }
    }

    #[inline(always)]
    fn take_in_place(
        &mut self,
        context: &InstanceContext,
        event: EventKindId,
        fields: &[Value],
        stamp: &EventStamp,
    ) -> bool {
        // A signal may cancel a pending obligation, whose finding has to be built beforehand.
        let may_cancel = self.deadline != NEVER && context.stepper.role.events[event].port.is_none();
        let state = self.belief.sole_state().filter(|_| !may_cancel);
        let is_taken = state.is_some_and(|state| context.take_in_place(state, event, fields, stamp));
        if is_taken && context.properties.has_instant_steps {
            self.belief.close(context);
        }
        is_taken
    }

    #[inline(never)]
    fn take_event(
        &mut self,
        context: &InstanceContext,
        occurrence: &Arc<Occurrence>,
        shared: &mut SharedState,
    ) {
        if context.stepper.role.events[occurrence.event].port.is_none() {
            self.take_signal(context, occurrence, shared);
        } else if context.is_input(occurrence) {
            self.take_input(context, occurrence);
        } else if context.properties.has_unordered_outputs {
            self.belief.enqueue(context, occurrence);
        } else {
            self.add_duplicates(context);
            if !self.belief.observe_output(context, occurrence) {
                self.handle_unexplained_output(context, occurrence, shared);
            }
        }
        self.report_warning(context, occurrence, shared);
    }

    /// A signal takes effect at once. If it ends the instance, the unread inputs are discarded.
    fn take_signal(&mut self, context: &InstanceContext, signal: &Arc<Occurrence>, shared: &mut SharedState) {
        let cancelled = self.describe_cancelled_obligation(context);
        self.belief.map_pairs(context, |pair, keep| {
            let env = context.stepper.env(&pair.state.instance, &signal.fields);
            let mut transitions = context.stepper.on(&pair.state.instance, signal.event);
            let is_taken = transitions
                .any(|transition| transition.target.is_some() && env.is_true(&transition.condition));
            context.take(&pair.state, signal, &mut |state| {
                let is_ended = is_taken && context.stepper.is_dormant(&state.instance);
                keep(Pair {
                    state,
                    pending: if is_ended { Default::default() } else { pair.pending.clone() },
                });
            });
        });
        shared.findings.extend(cancelled.filter(|_| self.is_initial(context)));
    }

    fn take_input(&mut self, context: &InstanceContext, input: &Arc<Occurrence>) {
        let (was_unconstrained, is_timed) =
            (self.belief.is_unconstrained(), context.timing.observation.is_timed());
        if !is_timed && context.get_faults(input).lossy {
            self.belief.enqueue_lossy(context, input);
        } else {
            self.belief.enqueue(context, input);
        }
        if self.has_unknown_history && !was_unconstrained && self.belief.is_unconstrained() {
            self.resume_from_any_state(context, input);
        }
        if is_timed {
            self.limit_pending_inputs(context);
        } else {
            self.belief.limit_lag(context, context.properties.has_unordered_inputs);
        }
    }

    fn limit_pending_inputs(&mut self, context: &InstanceContext) {
        let limit = MAX_TIMED_PENDING[usize::from(context.properties.has_unordered_inputs)];
        let Some(longest) = self.pairs().iter().find(|pair| pair.pending.len() > limit) else { return };
        let oldest_serial = longest.pending[0].stamp.serial;
        self.belief.mark_unconstrained();
        self.belief.map_pairs(context, |pair, keep| {
            let pending = pair.pending.iter().filter(|event| event.stamp.serial > oldest_serial);
            keep(Pair { state: pair.state.clone(), pending: pending.cloned().collect() });
        });
    }

    fn add_duplicates(&mut self, context: &InstanceContext) {
        if context.properties.has_duplicated_inputs {
            self.belief.add_duplicates(context, |input| context.get_faults(input).duplicating);
        }
    }

    fn handle_unexplained_output(
        &mut self,
        context: &InstanceContext,
        output: &Arc<Occurrence>,
        shared: &mut SharedState,
    ) {
        if self.has_unknown_history && self.resume_from_any_state(context, output) {
            return;
        }
        self.report_output(context, output, shared);
        if !self.belief.observe_output(&InstanceContext { follows_violations: true, ..*context }, output) {
            self.resume_from_any_state(context, output);
        }
    }

    /// Restarts from every state that can take `occurrence`, with unknown variables. Returns whether there is one.
    fn resume_from_any_state(&mut self, context: &InstanceContext, occurrence: &Arc<Occurrence>) -> bool {
        let (machine, mut states) = (context.stepper.machine, Vec::new());
        for state in 0..machine.states.len() as u32 {
            let mut instance = Instance { state, ..Instance::default() };
            if !machine.initial_values.is_empty() && !context.stepper.is_dormant(&instance) {
                instance.vars = Some(machine.initial_values.iter().map(|_| Value::Unknown).collect());
            }
            let position = occurrence.stamp.position;
            let unknown = TimedState {
                instance,
                latest: context.now,
                position,
                is_expired: true,
                ..TimedState::default()
            };
            InstanceContext { rule_records: &[], ..*context }
                .take(&unknown, occurrence, &mut |next| states.push(next));
        }
        let is_resumed = !states.is_empty();
        if is_resumed {
            self.belief = BeliefState::new(context, states);
        }
        is_resumed
    }

    /// Reports a departure from a SHOULD once every explanation has one.
    fn report_warning(
        &mut self,
        context: &InstanceContext,
        occurrence: &Occurrence,
        shared: &mut SharedState,
    ) {
        if let Some(Some(rule)) = self.pairs().iter().map(|pair| pair.state.warning).min() {
            if !self.belief.is_unconstrained() {
                shared.findings.push(self.describe_output(
                    context,
                    occurrence,
                    Severity::Warning,
                    Some(rule),
                ));
            }
            self.update_states(context, |state| state.warning = None);
        }
    }

    pub fn update_states(&mut self, context: &InstanceContext, update: impl Fn(&mut TimedState)) {
        self.belief.map_pairs(context, |pair, keep| {
            let mut pair = pair.clone();
            update(&mut pair.state);
            keep(pair);
        });
    }

    /// Whether the instance equals a new one, so that removing it loses nothing.
    #[inline]
    pub fn is_initial(&self, context: &InstanceContext) -> bool {
        let is_idle = |pair: &Pair| pair.pending.is_empty() && pair.state.instance.is_initial_configuration();
        if context.stepper.machine.keys.is_empty() || !self.pairs().iter().any(is_idle) {
            return false;
        }
        if context.properties.has_unobserved_upper_events {
            self.has_only_initial_pairs(context)
        } else {
            self.pairs().iter().all(is_idle)
        }
    }

    fn has_only_initial_pairs(&self, context: &InstanceContext) -> bool {
        let initial = Self::new(context, false);
        let is_initial =
            |pair: &Pair| initial.pairs().iter().any(|known| known.state.instance == pair.state.instance);
        self.pairs().iter().all(|pair| pair.pending.is_empty() && is_initial(pair))
    }
}
