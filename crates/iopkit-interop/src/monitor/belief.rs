//! The monitor's belief state: every pair of a state and pending events that explains the observed events.
//!
//! An observer sees when a message is sent, not when it is read, so an input stays pending until
//! the party takes it. In a live run outputs on different channels may be seen out of order, so
//! they can be left pending too.

use std::hash::Hash;

use hashbrown::HashSet;
use smallvec::SmallVec;

/// The largest product of the reading lag and the size of the set, which estimates the work done so far.
const MAX_LAG_WORK: usize = 200_000_000;
/// The most pairs while inputs can be read in any order, which makes the set grow exponentially.
const MAX_UNORDERED_PAIRS: usize = 20_000;
/// The lag that remains after one of those limits is reached, for ordered and for unordered inputs.
const KEPT_LAG: [usize; 2] = [8, 1];
/// Above this many pairs, and one more for each declared state, the set stops growing and becomes unconstrained. So
/// the limit never causes a FAIL.
const MAX_EXPLANATIONS: usize = 200_000;

/// Below this size a linear scan finds a repeated pair faster than a hash set.
const SMALL_SET: usize = 24;

/// What the monitor needs to know of a party, or of one machine instance within it.
pub trait Behaviour {
    type State: Clone + Eq + Hash;
    type Event: Clone + Eq + Hash;

    /// Visits the states after one step that the observer cannot see.
    fn visit_unobserved_steps(&self, state: &Self::State, visit: &mut impl FnMut(Self::State));

    /// Visits the states after `event`.
    fn take(&self, state: &Self::State, event: &Self::Event, visit: &mut impl FnMut(Self::State));

    /// No output and no internal step is due.
    fn is_stable(&self, state: &Self::State) -> bool;

    /// The state lies on a cycle of unseen steps.
    fn diverges(&self, state: &Self::State) -> bool;

    /// Whether the pending event `later` must wait for the pending event `earlier`.
    fn waits_for(&self, later: &Self::Event, earlier: &Self::Event) -> bool;

    /// Visits the index of each pending event that waits for no other, in order.
    fn visit_heads(&self, pending: &[Self::Event], visit: &mut impl FnMut(usize)) {
        for (index, event) in pending.iter().enumerate() {
            if !pending[..index].iter().any(|earlier| self.waits_for(event, earlier)) {
                visit(index);
            }
        }
    }

    fn is_input(&self, event: &Self::Event) -> bool;

    /// Returns the number of states that a chain of unobserved steps can visit without any change of data.
    fn count_declared_states(&self) -> usize {
        0
    }

    /// The state can do nothing before it takes an input, so that leaving its only available input
    /// unread explains nothing more. Returning false is always correct, but slower.
    fn reads_at_once(&self, _state: &Self::State, _input: &Self::Event) -> bool {
        false
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Explanation<S, E> {
    pub state: S,
    /// In the order seen.
    pub pending: SmallVec<E, 2>,
}

/// A set of explanations that is closed under receptions and unseen steps.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BeliefState<S, E> {
    pairs: SmallVec<Explanation<S, E>, 1>,
    is_unconstrained: bool,
    /// A limit on unread inputs has been reached.
    has_lagged: bool,
}

impl<S: Clone + Eq + Hash, E: Clone + Eq + Hash> BeliefState<S, E> {
    pub fn new<B: Behaviour<State = S, Event = E>>(
        behaviour: &B,
        states: impl IntoIterator<Item = S>,
    ) -> Self {
        let pairs = states.into_iter().map(|state| Explanation { state, pending: SmallVec::new() }).collect();
        let mut explanations = Self { pairs, is_unconstrained: false, has_lagged: false };
        explanations.close(behaviour);
        explanations
    }

    /// One state that has no unseen step.
    #[inline]
    pub fn from_stable_state(state: S) -> Self {
        Self {
            pairs: SmallVec::from([Explanation { state, pending: SmallVec::new() }]),
            is_unconstrained: false,
            has_lagged: false,
        }
    }

    pub fn pairs(&self) -> &[Explanation<S, E>] {
        &self.pairs
    }

    /// The state, if there is one pair and it has nothing pending. After a change, the set must be closed again.
    pub fn sole_state(&mut self) -> Option<&mut S> {
        match &mut self.pairs[..] {
            [only] if only.pending.is_empty() => Some(&mut only.state),
            _ => None,
        }
    }

    /// The specification may not say what happens next, so an unexplained event is no FAIL.
    pub fn is_unconstrained(&self) -> bool {
        self.is_unconstrained
    }

    pub fn mark_unconstrained(&mut self) {
        self.is_unconstrained = true;
    }

    /// Adds an input, or an output whose order among the other channels' outputs is not known.
    pub fn enqueue<B: Behaviour<State = S, Event = E>>(&mut self, behaviour: &B, event: &E) {
        for pair in &mut self.pairs {
            pair.pending.push(event.clone());
        }
        self.close(behaviour);
    }

    /// Adds an input that its link may have lost after it was observed.
    pub fn enqueue_lossy<B: Behaviour<State = S, Event = E>>(&mut self, behaviour: &B, input: &E) {
        self.map_pairs(behaviour, |pair, keep| {
            let mut delivered = pair.clone();
            delivered.pending.push(input.clone());
            keep(pair.clone());
            keep(delivered);
        });
    }

    /// Lets links repeat a pending input any number of times, by keeping one copy behind each head for which `may_repeat` holds.
    pub fn add_duplicates<B: Behaviour<State = S, Event = E>>(
        &mut self,
        behaviour: &B,
        may_repeat: impl Fn(&E) -> bool,
    ) {
        let mut pair_count = 0;
        while pair_count < self.pairs.len()
            && self.pairs.iter().flat_map(|pair| &pair.pending).any(&may_repeat)
        {
            pair_count = self.pairs.len();
            self.map_pairs(behaviour, |pair, keep| {
                keep(pair.clone());
                behaviour.visit_heads(&pair.pending, &mut |index| {
                    let input = &pair.pending[index];
                    let successor =
                        pair.pending[index + 1..].iter().find(|later| behaviour.waits_for(later, input));
                    if may_repeat(input) && successor != Some(input) {
                        let mut repeated = pair.clone();
                        repeated.pending.insert(index, input.clone());
                        keep(repeated);
                    }
                });
            });
        }
    }

    /// If the pairs differ too much in how many inputs they have read, keeps those that have read the most and
    /// becomes unconstrained. Inputs that every pair leaves unread cost little, and have no limit.
    pub fn limit_lag<B: Behaviour<State = S, Event = E>>(&mut self, behaviour: &B, is_unordered: bool) {
        let lengths = self.pairs.iter().map(|pair| pair.pending.len());
        let max_unread = lengths.clone().min().unwrap_or_default() + KEPT_LAG[usize::from(is_unordered)];
        let lag = lengths.clone().max().unwrap_or_default().saturating_sub(max_unread);
        let is_too_large = is_unordered && self.pairs.len() > MAX_UNORDERED_PAIRS;
        if lag > 0 && (self.has_lagged || is_too_large || lag * lengths.sum::<usize>() > MAX_LAG_WORK) {
            self.pairs.retain(|pair| pair.pending.len() <= max_unread);
            self.close(behaviour);
            (self.has_lagged, self.is_unconstrained) = (true, true);
        }
    }

    /// Keeps the pairs that can produce `output`. If there is none, returns false and changes nothing.
    pub fn observe_output<B: Behaviour<State = S, Event = E>>(&mut self, behaviour: &B, output: &E) -> bool {
        self.map_pairs(behaviour, |pair, next| {
            behaviour.take(&pair.state, output, &mut |state| {
                next(Explanation { state, pending: pair.pending.clone() })
            });
        })
    }

    /// Keeps the pairs that can be quiescent. If there is none, returns false and changes nothing.
    pub fn observe_quiescence<B: Behaviour<State = S, Event = E>>(&mut self, behaviour: &B) -> bool {
        self.map_pairs(behaviour, |pair, next| {
            if behaviour.diverges(&pair.state)
                || (pair.pending.is_empty() && behaviour.is_stable(&pair.state))
            {
                next(pair.clone());
            }
        })
    }

    /// Replaces each pair by those that `step` gives. If it gives none, returns false and changes nothing.
    pub fn map_pairs<B: Behaviour<State = S, Event = E>>(
        &mut self,
        behaviour: &B,
        mut step: impl FnMut(&Explanation<S, E>, &mut dyn FnMut(Explanation<S, E>)),
    ) -> bool {
        let mut next = SmallVec::new();
        for pair in &self.pairs {
            step(pair, &mut |pair| next.push(pair));
        }
        let explained = !next.is_empty();
        if explained {
            self.pairs = next;
            self.close(behaviour);
        }
        explained
    }

    /// Returns a measure of the set's memory that is the same on every run.
    pub fn compute_size(&self) -> usize {
        self.pairs.iter().map(|pair| 4 + pair.pending.len()).sum()
    }

    /// Puts the pairs in one fixed order, so that equal sets compare equal.
    pub fn sort(&mut self)
    where
        S: Ord,
        E: Ord,
    {
        self.pairs.sort_unstable();
    }

    /// Adds every pair that receptions and unseen steps lead to.
    pub fn close<B: Behaviour<State = S, Event = E>>(&mut self, behaviour: &B) {
        if let Some(state) = self.sole_state() {
            let mut moves = false;
            behaviour.visit_unobserved_steps(state, &mut |_| moves = true);
            if !moves {
                return;
            }
        }
        let mut work = std::mem::take(&mut self.pairs);
        let mut known = HashSet::new();
        while let Some(pair) = work.pop() {
            if self.pairs.len() >= MAX_EXPLANATIONS + behaviour.count_declared_states() {
                self.is_unconstrained = true;
                return;
            }
            if self.pairs.len() >= SMALL_SET && known.is_empty() {
                known.extend(self.pairs.iter().cloned());
            }
            if if known.is_empty() { self.pairs.contains(&pair) } else { !known.insert(pair.clone()) } {
                continue;
            }
            if self.expand_pair(behaviour, &pair, &mut |next| work.push(next)) {
                self.pairs.push(pair);
            }
        }
    }

    /// Visits the pairs one step after `pair`, and says whether `pair` itself is worth keeping.
    fn expand_pair<B: Behaviour<State = S, Event = E>>(
        &mut self,
        behaviour: &B,
        pair: &Explanation<S, E>,
        visit: &mut impl FnMut(Explanation<S, E>),
    ) -> bool {
        behaviour.visit_unobserved_steps(&pair.state, &mut |state| {
            visit(Explanation { state, pending: pair.pending.clone() })
        });
        let (mut head_count, mut heads_taken) = (0, 0);
        behaviour.visit_heads(&pair.pending, &mut |index| {
            let (event, mut taken) = (&pair.pending[index], false);
            behaviour.take(&pair.state, event, &mut |state| {
                taken = true;
                let rest = pair.pending[..index].iter().chain(&pair.pending[index + 1..]);
                visit(Explanation { state, pending: rest.cloned().collect() });
            });
            head_count += 1;
            heads_taken += usize::from(taken);
            self.is_unconstrained |= !taken && behaviour.is_input(event) && behaviour.is_stable(&pair.state);
        });
        !(head_count == 1 && heads_taken == 1 && behaviour.reads_at_once(&pair.state, &pair.pending[0]))
    }
}
