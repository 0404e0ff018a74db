//! The steps of one machine instance with its clock, as the belief state needs them.

use std::sync::Arc;

use hashbrown::HashSet;
use iopkit_ir::role::{Instance, Modality, Reaction, Stepper, Transition, Trigger};
use iopkit_ir::{Direction, EventKindId, LinkFaults, PartyId, RuleId, Value};
use iopkit_lts::{LabelId, LtsBuilder, Quiescence};

use super::belief::Behaviour;
use super::coverage::RuleRecord;
use super::event::{EventStamp, Occurrence};
use super::observation::{Micros, NEVER, Timing, convert_duration};
use super::properties::MachineProperties;

/// With data, a search for a cycle of instant steps assumes one after this many states.
const MAX_DIVERGENCE_STATES: usize = 1000;

/// An instance, with what the observer knows of how it reached its state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct TimedState {
    pub instance: Instance,
    /// The state was entered between these two times.
    pub earliest: Micros,
    pub latest: Micros,
    /// The position of the event that led to the state.
    pub position: u64,
    /// The rule whose clause an obligation without one inherits.
    pub cause: Option<RuleId>,
    /// A `should not` that this explanation has violated.
    pub warning: Option<RuleId>,
    /// The state's deadline has expired and has been handled.
    pub is_expired: bool,
    /// This explanation holds only if the link lost an input.
    pub assumes_loss: bool,
}

/// All that is needed to step one instance at one moment.
pub(super) struct InstanceContext<'a> {
    pub stepper: Stepper<'a>,
    pub properties: &'a MachineProperties,
    pub party: PartyId,
    pub port_faults: &'a [LinkFaults],
    /// Indexed by rule. It is empty for steps that are no evidence of coverage.
    pub rule_records: &'a [RuleRecord],
    pub timing: &'a Timing,
    pub now: Micros,
    /// Follow an output that violates a `must not`, since that has been reported.
    pub follows_violations: bool,
}

/// Returns the interval in which an event at `time` enters a state. An input is read no earlier than `from` is entered.
#[inline(always)]
fn compute_entry_interval(from: &TimedState, direction: Direction, time: Micros) -> (Micros, Micros) {
    match direction {
        Direction::Output => (time, time),
        Direction::Input => {
            (from.earliest.max(time), if from.latest == NEVER { time } else { from.latest.max(time) })
        }
    }
}

impl<'a> InstanceContext<'a> {
    pub fn is_unobserved(&self, transition: &Transition) -> bool {
        self.properties.has_unobserved_upper_events
            && matches!(transition.trigger, Trigger::Event(event) if self.stepper.role.is_upper(event))
    }

    /// Returns the hidden faults of the link that `occurrence` uses.
    pub fn get_faults(&self, occurrence: &Occurrence) -> LinkFaults {
        self.stepper.role.events[occurrence.event].port.map(|port| self.port_faults[port]).unwrap_or_default()
    }

    /// Returns `from` after `transition` has turned its instance into `instance`.
    fn build_successor(
        &self,
        from: &TimedState,
        instance: Instance,
        transition: Option<&Transition>,
        entry_interval: (Micros, Micros),
        position: u64,
    ) -> TimedState {
        let mut next = TimedState { instance, ..TimedState { instance: Instance::default(), ..*from } };
        self.record_transition(&mut next, from.instance.state, transition, entry_interval, position);
        next
    }

    /// Records that the instance left `source` by `transition`, which restarts the clock unless it keeps the state.
    #[inline(always)]
    fn record_transition(
        &self,
        next: &mut TimedState,
        source: u32,
        transition: Option<&Transition>,
        entry_interval: (Micros, Micros),
        position: u64,
    ) {
        let Some(transition) = transition else { return };
        if let Some(record) = self.rule_records.get(transition.rule.index()) {
            record.is_exercised.set(true);
            if let Some(cause) = next.cause {
                self.record_cause(transition, cause);
            }
        }
        if self.stepper.is_dormant(&next.instance) {
            (next.earliest, next.latest, next.position, next.cause, next.is_expired) = Default::default();
        } else if transition.target.is_some()
            || transition.modality.is_obligation()
            || matches!(transition.trigger, Trigger::After(..))
        {
            // Without times these stay at their defaults, so that equal states merge.
            if self.timing.observation.is_timed() {
                ((next.earliest, next.latest), next.position) = (entry_interval, position);
            }
            next.is_expired = false;
            if self.stepper.role.rules[transition.rule].clause.is_some() {
                next.cause = Some(transition.rule);
            } else if next.instance.state != source {
                next.cause = None;
            }
        }
    }

    /// An obligation without a clause decides the clause that it inherits from `cause`.
    fn record_cause(&self, transition: &Transition, cause: RuleId) {
        if transition.modality.is_obligation() && self.stepper.role.rules[transition.rule].clause.is_none() {
            self.rule_records[cause].is_decided.set(true);
        }
    }

    /// Visits the states after an internal step or an unobserved upper event. Neither takes observable time.
    fn visit_instant_steps(&self, from: &TimedState, visit: &mut impl FnMut(TimedState)) {
        let TimedState { instance, earliest, latest, position, .. } = from;
        self.stepper.visit_internal_steps(instance, &mut |next, transition| {
            visit(self.build_successor(from, next, transition, (*earliest, *latest), *position));
        });
        if !self.properties.has_unobserved_upper_events {
            return;
        }
        let env = self.stepper.env(instance, &[]);
        for transition in
            self.stepper.outgoing_transitions(instance).filter(|transition| self.is_unobserved(transition))
        {
            if transition.modality.is_ordinary() && env.may_be_true(&transition.condition) {
                let latest = if transition.modality == Modality::Plain { NEVER } else { *latest };
                let next = self.stepper.fire(instance, transition, &[]);
                let context = Self { rule_records: &[], ..*self };
                visit(context.build_successor(from, next, Some(transition), (*earliest, latest), *position));
            }
        }
    }

    /// Returns the prohibition that the event violates. Each one that it is checked against counts as exercised.
    #[inline(always)]
    fn check_prohibitions(
        &self,
        instance: &Instance,
        reaction: &'a Reaction,
        fields: &[Value],
    ) -> Option<&'a Transition> {
        for &checked in &reaction.prohibitions {
            let prohibition = &self.stepper.machine.transitions[checked];
            if let Some(record) = self.rule_records.get(prohibition.rule.index()) {
                record.is_exercised.set(true);
                if !record.is_decided.get() {
                    record.record_check(prohibition, &self.stepper.env(instance, fields));
                }
            }
        }
        self.stepper.violated_prohibition(instance, reaction, fields)
    }

    /// The fast path, which copies nothing: the event takes effect now, by exactly one legal transition.
    /// In any other case it returns false and leaves `state` unchanged.
    #[inline(always)]
    pub fn take_in_place(
        &self,
        state: &mut TimedState,
        event: EventKindId,
        fields: &[Value],
        stamp: &EventStamp,
    ) -> bool {
        let (kind, instance) = (&self.stepper.role.events[event], &state.instance);
        let reaction = self.stepper.reaction(instance, event);
        let is_certain = match kind.direction {
            Direction::Input => kind.port.is_none() || self.is_read_at_once(instance, reaction),
            Direction::Output => {
                !self.properties.has_unordered_outputs
                    && self.check_prohibitions(instance, reaction, fields).is_none()
            }
        };
        if !is_certain || state.warning.is_some() {
            return false;
        }
        let (mut count, mut transition) = (0, None);
        self.stepper.visit_alternatives(instance, (event, reaction), fields, |found| {
            (count, transition) = (count + 1, found)
        });
        if count == 1 {
            let (source, entry_interval) =
                (instance.state, compute_entry_interval(state, kind.direction, stamp.time));
            self.stepper.follow(&mut state.instance, transition, event, fields);
            self.record_transition(state, source, transition, entry_interval, stamp.position);
        }
        count == 1
    }

    /// Whether leaving the input unread would explain nothing more, or the specification marks it `at once`.
    #[inline(always)]
    fn is_read_at_once(&self, instance: &Instance, reaction: &Reaction) -> bool {
        instance.deferred.is_empty()
            && (reaction.is_immediate || self.properties.only_waits[instance.state as usize])
    }

    /// Whether the state has an unobserved step that it must take.
    #[inline]
    pub fn is_busy(&self, instance: &Instance) -> bool {
        let mut is_busy = false;
        if self.properties.has_instant_steps {
            self.stepper.visit_internal_steps(instance, &mut |_, _| is_busy = true);
            is_busy |= self.stepper.obligations(instance).any(|transition| self.is_unobserved(transition));
        }
        is_busy
    }

    /// Iterates over the timers of the state, each with its minimum and maximum duration.
    pub fn iter_timers<'s>(
        &'s self,
        instance: &'s Instance,
    ) -> impl Iterator<Item = (&'s Transition, Micros, Micros)> {
        self.stepper.spontaneous(instance).filter_map(|transition| {
            let Trigger::After(minimum, maximum) = &transition.trigger else { return None };
            let env = self.stepper.env(instance, &[]);
            let maximum = convert_duration(&env.eval(maximum)).filter(|_| env.is_true(&transition.condition));
            Some((transition, convert_duration(&env.eval(minimum)).unwrap_or(0), maximum.unwrap_or(NEVER)))
        })
    }

    fn find_divergent_states(&self) -> Vec<bool> {
        let (machine, mut graph) = (self.stepper.machine, LtsBuilder::default());
        for (source, state) in (0..).zip(&machine.states) {
            for transition in state.transitions.iter().map(|&index| &machine.transitions[index]) {
                if matches!(transition.trigger, Trigger::Internal) || self.is_unobserved(transition) {
                    graph.add_interned(
                        source,
                        LabelId::INTERNAL,
                        transition.target.map_or(source, |target| target as u32),
                    );
                }
            }
        }
        let last_state = machine.states.len() as u32 - 1;
        let quiescence = Quiescence::of(&graph.build(last_state));
        (0..=last_state).map(|state| quiescence.diverges(state)).collect()
    }
}

impl Behaviour for InstanceContext<'_> {
    type State = TimedState;
    type Event = Arc<Occurrence>;

    fn count_declared_states(&self) -> usize {
        self.stepper.machine.states.len()
    }

    fn visit_unobserved_steps(&self, from: &TimedState, visit: &mut impl FnMut(TimedState)) {
        if self.properties.has_instant_steps {
            self.visit_instant_steps(from, visit);
        }
        for (timer, minimum, maximum) in self.iter_timers(&from.instance) {
            let earliest = from.earliest.saturating_add(minimum);
            if !self.timing.observation.is_timed()
                || earliest <= self.now.saturating_add(self.timing.tolerance)
            {
                let latest = from.latest.saturating_add(maximum).min(self.now).max(earliest);
                let instance = self.stepper.fire(&from.instance, timer, &[]);
                visit(self.build_successor(from, instance, Some(timer), (earliest, latest), from.position));
            }
        }
    }

    fn take(&self, from: &TimedState, occurrence: &Arc<Occurrence>, visit: &mut impl FnMut(TimedState)) {
        let Occurrence { event, ref fields, stamp } = **occurrence;
        let entry_interval =
            compute_entry_interval(from, self.stepper.role.events[event].direction, stamp.time);
        let violated =
            self.check_prohibitions(&from.instance, self.stepper.reaction(&from.instance, event), fields);
        let warning =
            violated.filter(|rule| rule.modality == Modality::ShouldNot).map(|violated| violated.rule);
        let mut follow = |instance, transition| {
            let mut next = self.build_successor(from, instance, transition, entry_interval, stamp.position);
            next.warning = next.warning.or(warning);
            visit(next);
        };
        match violated {
            None => self.stepper.take(&from.instance, event, fields, &mut follow),
            Some(violated) if violated.modality == Modality::MustNot && !self.follows_violations => {}
            Some(violated) => {
                self.stepper.take_violation(violated, &from.instance, event, fields, &mut follow)
            }
        }
    }

    fn is_stable(&self, state: &TimedState) -> bool {
        !self.is_busy(&state.instance) && self.stepper.obligations(&state.instance).next().is_none()
    }

    fn diverges(&self, state: &TimedState) -> bool {
        if !self.properties.has_instant_steps {
            return false;
        }
        if self.properties.is_graph {
            return self.properties.divergent_states.get_or_init(|| self.find_divergent_states())
                [state.instance.state as usize];
        }
        let (mut visited, mut frontier) = (HashSet::new(), Vec::new());
        self.visit_instant_steps(state, &mut |next| frontier.push(next));
        while let Some(next) = frontier.pop() {
            if next.instance == state.instance || visited.len() > MAX_DIVERGENCE_STATES {
                return true;
            }
            if visited.insert(next.instance.clone()) {
                self.visit_instant_steps(&next, &mut |next| frontier.push(next));
            }
        }
        false
    }

    fn waits_for(&self, later: &Arc<Occurrence>, earlier: &Arc<Occurrence>) -> bool {
        let [later_kind, earlier_kind] =
            [later, earlier].map(|occurrence| &self.stepper.role.events[occurrence.event]);
        if later_kind.direction != earlier_kind.direction {
            // An output that was observed before an input was sent cannot have followed it.
            return later_kind.direction == Direction::Input;
        }
        // With times, a lost input stays pending until it expires, so later ones must be able to pass it.
        let is_ordered =
            |faults: LinkFaults| !(faults.reordering || (faults.lossy && self.timing.observation.is_timed()));
        let is_same_channel =
            later_kind.port == earlier_kind.port && later.stamp.connection == earlier.stamp.connection;
        // Copies of one message are interchangeable, so taking them in order loses nothing.
        is_same_channel
            && (later_kind.port.is_some_and(|port| is_ordered(self.port_faults[port]))
                || (later.event, &later.fields) == (earlier.event, &earlier.fields))
    }

    fn is_input(&self, occurrence: &Arc<Occurrence>) -> bool {
        self.stepper.role.events[occurrence.event].direction == Direction::Input
    }

    fn reads_at_once(&self, state: &TimedState, occurrence: &Arc<Occurrence>) -> bool {
        self.is_input(occurrence)
            && self.is_read_at_once(&state.instance, self.stepper.reaction(&state.instance, occurrence.event))
    }
}
