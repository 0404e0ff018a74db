//! What a state can do: asked of its machine the first time, and read from the cache after that.

use std::ops::Range;

use iopkit_ir::{EventLabel, Machine, Step, StepKind};
use iopkit_lts::{LabelId, LtsBuilder, Quiescence, SliceSet};

use super::{Cache, Event, EventId, Move, Parties, Port, PortId, StateId};
use crate::suite::Action;

/// A state with data that reaches more than this by unseen steps alone counts as diverging.
const MAX_UNSEEN_STATES: usize = 4_000_000;

/// The steps of a state that has more than this are also kept in the order of their events.
const FEW_STEPS: usize = 16;

impl Parties {
    pub fn is_stable(&self, state: StateId) -> bool {
        self.due(state).len() == 0
    }

    pub fn is_final(&self, state: StateId) -> bool {
        let known = self.cache.borrow().states[state as usize].is_final;
        known.unwrap_or_else(|| {
            let is_final =
                self.ask(state, |machine, state| machine.status(state).is_final).unwrap_or_default();
            self.cache.borrow_mut().states[state as usize].is_final = Some(is_final);
            is_final
        })
    }

    pub fn listens(&self, state: StateId, port: PortId) -> bool {
        let Port { name, bit, .. } = &self.ports[port as usize];
        let known = match (bit, &*self.cache.borrow()) {
            (0, cache) => cache.listening.get(&(state, port)).copied(),
            (bit, cache) => {
                let state = &cache.states[state as usize];
                (state.asked_ports & bit != 0).then_some(state.listening_ports & bit != 0)
            }
        };
        known.unwrap_or_else(|| {
            let listens = self.ask(state, |machine, state| machine.listens(state, name)).unwrap_or(true);
            let mut cache = self.cache.borrow_mut();
            cache.listening.extend((*bit == 0).then_some(((state, port), listens)));
            cache.states[state as usize].asked_ports |= bit;
            cache.states[state as usize].listening_ports |= bit * u16::from(listens);
            listens
        })
    }

    /// The ordinary outputs and internal steps.
    pub fn due(&self, state: StateId) -> impl ExactSizeIterator<Item = Move> + Clone {
        let known = self.cache.borrow().states[state as usize].due.clone();
        self.moves(known.unwrap_or_else(|| {
            let span = self.learn(state, |machine, state, steps| machine.due(state, steps));
            self.cache.borrow_mut().states[state as usize].due = Some(span.clone());
            span
        }))
    }

    /// Every step but the receptions from links.
    pub fn spontaneous(&self, state: StateId) -> impl Iterator<Item = Move> + Clone {
        self.moves(self.spontaneous_span(state))
    }

    /// The state does nothing until it gets an input.
    pub fn only_waits(&self, state: StateId) -> bool {
        self.spontaneous_span(state);
        self.cache.borrow().states[state as usize].only_waits
    }

    fn spontaneous_span(&self, state: StateId) -> Range<u32> {
        let known = self.cache.borrow().states[state as usize].spontaneous.clone();
        known.unwrap_or_else(|| {
            let party = self.party_of(state);
            let is_linked = |name: &str| self.is_linked(party, name);
            let span =
                self.learn(state, |machine, state, steps| machine.successors(state, &is_linked, steps));
            let only_waits = self.moves(span.clone()).all(|step| step.action == Action::Stimulus);
            let known = &mut self.cache.borrow_mut().states[state as usize];
            (known.spontaneous, known.only_waits) = (Some(span.clone()), only_waits);
            span
        })
    }

    /// Spontaneous steps that include all with this [`Move::sorting_key`], and few others.
    fn narrowed(&self, state: StateId, key: Option<EventId>) -> Range<u32> {
        let span = self.spontaneous_span(state);
        if span.len() <= FEW_STEPS {
            return span;
        }
        let Cache { moves, sorted, .. } = &mut *self.cache.borrow_mut();
        let span = sorted.entry(state).or_insert_with(|| {
            let start = moves.len();
            moves.extend_from_within(span.start as usize..span.end as usize);
            moves[start..].sort_by_key(Move::sorting_key);
            start as u32..moves.len() as u32
        });
        let steps = &moves[span.start as usize..span.end as usize];
        span.start + steps.partition_point(|step| step.sorting_key() < key) as u32
            ..span.start + steps.partition_point(|step| step.sorting_key() <= key) as u32
    }

    /// The steps that take `input`, from a link or from the tester.
    pub fn receptions(&self, state: StateId, input: EventId) -> impl ExactSizeIterator<Item = Move> + Clone {
        self.moves(self.reception_span(state, input))
    }

    fn reception_span(&self, state: StateId, input: EventId) -> Range<u32> {
        let known = self.cache.borrow().receptions.get(&(state, input)).cloned();
        known.unwrap_or_else(|| {
            let label = self.label(input);
            let mut span = self.learn(state, |machine, state, steps| machine.receive(state, &label, steps));
            let completes =
                span.is_empty() && self.event(input).action == Action::Receive && self.is_stable(state);
            let mut cache = self.cache.borrow_mut();
            if let Some(error) = cache.members[cache.states[state as usize].member as usize].error
                && completes
            {
                let step = Self::plain_move(cache.events[input as usize], input, error);
                cache.moves.push(step);
                span.end += 1;
            }
            cache.receptions.insert((state, input), span.clone());
            span
        })
    }

    /// The steps of `state` with `event`, violations included.
    pub fn steps_with(&self, state: StateId, event: EventId) -> impl Iterator<Item = Move> {
        let span = match self.event(event).action {
            Action::Stimulus | Action::Receive => self.reception_span(state, event),
            action => self.narrowed(state, (action != Action::Internal).then_some(event)),
        };
        self.moves(span).filter(move |step| step.event == event)
    }

    /// A move that takes no rule.
    pub fn bare_move(&self, event: EventId, target: StateId) -> Move {
        Self::plain_move(self.event(event), event, target)
    }

    fn plain_move(Event { party, action, .. }: Event, event: EventId, target: StateId) -> Move {
        Move { party: party as u32, event, target, rules: 0, action, step_kind: StepKind::Ordinary }
    }

    /// The move by which the tester sees that a party stays silent in `state`.
    pub fn silence(&self, state: StateId) -> Move {
        self.bare_move(self.event_id(self.party_of(state), &EventLabel::Delta), state)
    }

    fn moves(&self, span: Range<u32>) -> impl ExactSizeIterator<Item = Move> + Clone {
        span.map(|index| self.cache.borrow().moves[index as usize])
    }

    fn learn(
        &self,
        state: StateId,
        question: impl FnOnce(&dyn Machine, &[u8], &mut Vec<Step>),
    ) -> Range<u32> {
        let mut steps = Vec::new();
        self.ask(state, |machine, state| question(machine, state, &mut steps));
        let (party, start) = (self.party_of(state), self.cache.borrow().moves.len() as u32);
        // A file's own `delta` loops and verdict marks are no behaviour of a party.
        for step in
            steps.iter().filter(|step| !matches!(step.label, EventLabel::Delta | EventLabel::Plain(_)))
        {
            let event = self.event_id(party, &step.label);
            let cache = &mut *self.cache.borrow_mut();
            let target = cache.state(cache.states[state as usize].member, &step.target);
            let plain = Self::plain_move(cache.events[event as usize], event, target);
            cache.moves.push(Move {
                rules: cache.rules.intern(&step.rules),
                step_kind: step.step_kind,
                ..plain
            });
        }
        let mut cache = self.cache.borrow_mut();
        cache.questions += 1 + steps.len();
        self.memory.charge(1 + steps.len());
        start..cache.moves.len() as u32
    }

    /// The steps that an observer cannot see.
    pub fn unseen(&self, state: StateId) -> impl Iterator<Item = Move> + Clone {
        self.moves(self.narrowed(state, None))
            .filter(|step| step.action == Action::Internal && step.step_kind != StepKind::Violation)
    }

    /// Skips the states that have one internal step and nothing else, which no observer can tell from the
    /// next. On a cycle of them, it gives a state of the cycle.
    pub fn end_of_chain(&self, mut state: StateId) -> StateId {
        let mut passed = Vec::new();
        while let Some(next) = self.only_internal_step(state) {
            // Meeting a state of this very walk ends it there, on a cycle.
            if let Err(known) = self.cache.borrow_mut().chain_ends.try_insert(state, state) {
                state = *known.entry.get();
                break;
            }
            passed.push(std::mem::replace(&mut state, next));
        }
        self.cache.borrow_mut().chain_ends.extend(passed.into_iter().map(|passed| (passed, state)));
        state
    }

    /// Where the state leads, if it is one of a graph and has one internal step and nothing else.
    fn only_internal_step(&self, state: StateId) -> Option<StateId> {
        let span = self.are_graphs().then(|| self.spontaneous_span(state)).filter(|span| span.len() == 1)?;
        let step = self
            .moves(span)
            .find(|step| step.action == Action::Internal && step.step_kind == StepKind::Ordinary)?;
        (!self.lower_ports(step.party()).any(|port| self.listens(state, port))).then_some(step.target)
    }

    /// Whether `state` lies on a cycle of unseen steps. A yes means nothing once memory is short.
    pub fn diverges(&self, state: StateId) -> bool {
        let known = |state: StateId| self.cache.borrow().states[state as usize].diverges;
        if let Some(diverges) = known(state) {
            return diverges;
        }
        if self.is_stable(state) {
            return false;
        }
        let (mut found, mut graph, mut next) = (SliceSet::default(), LtsBuilder::default(), 0);
        found.intern(&[state]);
        let is_finite = self.ask(state, |machine, _| machine.graph().is_some()).unwrap_or(true);
        while next < found.count() as u32 {
            if !is_finite && (found.count() > MAX_UNSEEN_STATES || self.memory.is_short()) {
                return true;
            }
            let source = found.get(next)[0];
            for step in self.unseen(source).filter(|step| known(step.target).is_none()) {
                graph.add_interned(next, LabelId::INTERNAL, found.intern(&[step.target]));
            }
            next += 1;
        }
        let (marks, mut cache) = (Quiescence::of(&graph.build(0)), self.cache.borrow_mut());
        for index in 0..next {
            cache.states[found.get(index)[0] as usize].diverges = Some(marks.diverges(index));
        }
        marks.diverges(0)
    }

    pub fn is_quiescent(&self, state: StateId) -> bool {
        self.is_stable(state) || self.diverges(state)
    }
}
