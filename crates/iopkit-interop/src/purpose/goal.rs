//! A purpose that follows the moves of one network.

use std::cell::{Ref, RefCell};
use std::collections::VecDeque;

use hashbrown::HashMap;
use iopkit_ir::{EventLabel, LabelMatcher, Purpose, PurposeStateId, RuleId};
use smallvec::SmallVec;

use crate::network::Network;
use crate::parties::{EventId, Move};
use crate::suite::Action;

pub(crate) struct Goal<'a> {
    pub network: &'a Network,
    pub purpose: &'a Purpose,
    /// For each stage, the fewest events that lead to acceptance.
    distances: Vec<Option<u32>>,
    /// By party, and by the name of the message if they have one.
    patterns_of: HashMap<(usize, Option<&'a str>), Vec<usize>>,
    /// By event, once it has been met.
    matching: RefCell<Vec<Option<Matching>>>,
    /// Every event can change the stage.
    sees_all: bool,
}

/// The patterns that one event fits, whatever rule they ask for.
#[derive(Clone)]
struct Matching {
    /// Their indices, in order.
    patterns: Vec<usize>,
    /// The rules that they ask for, in order.
    rules: Vec<Option<RuleId>>,
}

impl<'a> Goal<'a> {
    pub fn new(network: &'a Network, purpose: &'a Purpose) -> Self {
        let mut sources = vec![Vec::new(); purpose.states.len()];
        let (mut distances, mut queue) = (vec![None; purpose.states.len()], VecDeque::new());
        for (index, stage) in purpose.states.iter().enumerate() {
            let targets = stage.edges.iter().filter_map(|(_, target)| *target).chain(stage.otherwise);
            targets.for_each(|target| sources[target as usize].push(index));
            queue.extend(stage.accepts.then_some((index, 0)));
        }
        while let Some((stage, distance)) = queue.pop_front() {
            if distances[stage].is_none() {
                distances[stage] = Some(distance);
                queue.extend(sources[stage].iter().map(|&source| (source, distance + 1)));
            }
        }
        let mut patterns_of = HashMap::<_, Vec<_>>::new();
        (0..).zip(&purpose.patterns).for_each(|(index, pattern)| {
            patterns_of.entry((pattern.party, pattern.matcher.name())).or_default().push(index)
        });
        let sees_all = !purpose.is_sequence && purpose.states.iter().any(|stage| stage.otherwise.is_some());
        Self { network, purpose, distances, patterns_of, matching: RefCell::default(), sees_all }
    }

    pub fn accepts(&self, stage: PurposeStateId) -> bool {
        self.purpose.states[stage as usize].accepts
    }

    pub fn distance(&self, stage: PurposeStateId) -> Option<u32> {
        self.distances[stage as usize]
    }

    fn matching(&self, event: EventId) -> Ref<'_, Matching> {
        let known = |all: &[Option<Matching>]| all.get(event as usize).is_some_and(Option::is_some);
        if !known(&self.matching.borrow()) {
            let (party, label) = (self.network.event(event).party, self.network.label(event));
            let candidates =
                [Some(label.message_name()), None].map(|name| self.patterns_of.get(&(party, name)));
            let mut patterns: Vec<usize> = candidates.into_iter().flatten().flatten().copied().collect();
            patterns.retain(|&pattern| {
                self.purpose.patterns[pattern].matcher.matches(self.network.name(party), &label)
            });
            patterns.sort_unstable();
            let mut rules: Vec<_> =
                patterns.iter().map(|&pattern| self.purpose.patterns[pattern].rule).collect();
            rules.sort_unstable();
            let mut all = self.matching.borrow_mut();
            let length = all.len().max(event as usize + 1);
            all.resize(length, None);
            all[event as usize] = Some(Matching { patterns, rules });
        }
        Ref::map(self.matching.borrow(), |all| all[event as usize].as_ref().expect("it was just found"))
    }

    fn fits(&self, pattern: usize, step: &Move) -> bool {
        step.action != Action::Drop
            && self.matching(step.event).patterns.binary_search(&pattern).is_ok()
            && self.purpose.patterns[pattern].rule.is_none_or(|rule| self.network.rules(step).contains(&rule))
    }

    /// Whether the move leads on from `stage`.
    pub fn is_wanted(&self, stage: PurposeStateId, step: &Move) -> bool {
        let mut edges = self.purpose.states[stage as usize].edges.iter();
        edges.any(|&(pattern, target)| target.is_some() && self.fits(pattern, step))
    }

    /// The stages after a move from which acceptance is still possible.
    pub fn after(&self, stage: PurposeStateId, step: &Move) -> SmallVec<PurposeStateId, 2> {
        let is_event = !matches!(step.action, Action::Internal | Action::Drop | Action::Quiescence);
        let mut next = self.purpose.after(stage, is_event, |pattern| self.fits(pattern, step));
        next.retain(|stage| self.distance(*stage).is_some());
        next
    }

    /// Whether the move's place among other parties' moves can matter to the purpose.
    pub fn sees(&self, step: &Move) -> bool {
        let matching = self.matching(step.event);
        let is_asked = |rule| matching.rules.binary_search(&rule).is_ok();
        let fits = is_asked(None) || self.network.rules(step).iter().any(|&rule| is_asked(Some(rule)));
        self.sees_all || (fits && step.action != Action::Drop)
    }

    pub fn speaks_of_silence(&self) -> bool {
        self.purpose.patterns.iter().any(|pattern| match &pattern.matcher {
            LabelMatcher::Label(label) => *label == EventLabel::Delta,
            matcher => matcher.matches(self.network.name(pattern.party), &EventLabel::Delta),
        })
    }

    /// If the run meets the purpose, marks moves by which it does so.
    pub fn witnesses(&self, run: &[Move]) -> Option<Vec<bool>> {
        // Each stage reached, with the move and the entry of this list that it was first reached by.
        let mut history: Vec<(PurposeStateId, Option<(usize, usize)>)> = vec![(0, None)];
        let mut current = vec![0];
        for (index, step) in run.iter().enumerate() {
            if current.iter().any(|&entry| self.accepts(history[entry].0)) {
                break;
            }
            for entry in std::mem::take(&mut current) {
                for stage in self.after(history[entry].0, step) {
                    if current.iter().any(|&other| history[other].0 == stage) {
                        continue;
                    }
                    current.push(if stage == history[entry].0 { entry } else { history.len() });
                    history.extend((stage != history[entry].0).then_some((stage, Some((index, entry)))));
                }
            }
        }
        let last = current.into_iter().find(|&entry| self.accepts(history[entry].0))?;
        let mut marks = vec![false; run.len()];
        std::iter::successors(history[last].1, |&(_, entry)| history[entry].1)
            .for_each(|(index, _)| marks[index] = true);
        Some(marks)
    }
}
