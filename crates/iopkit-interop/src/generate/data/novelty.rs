//! What a search by novelty has seen, and the work that it has still to do.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use hashbrown::HashMap;
use iopkit_ir::PurposeStateId;

use super::atoms::Atom;

/// How promising a piece of work is. The first is the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Promise {
    NewFeature,
    /// A new pair of features, one choice after a new feature, which may need that choice to show its worth.
    NextToNewFeature,
    NewLoss,
    NewPair,
    /// A choice like those already made, in a situation with something new.
    Repetition,
    Nothing,
}

/// Something beside which a feature can be seen for the first time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Occasion {
    Any,
    Feature(Atom),
    /// A kind of move is about to happen.
    Coming(Atom),
    /// A party has these rules among the courses that it can take.
    Course(u32, u32),
    /// A kind of choice has taken the feature away, just now or earlier.
    Lost(Atom, bool),
    /// A sort of choice is made.
    Tried(u32),
    /// A sort of choice is made after a kind of choice has taken the feature away.
    TriedAfterLoss(u32, Atom),
}

/// What is new only in passing must not hide what is new at rest, nor a run with a played party the others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Context {
    pub stage: PurposeStateId,
    pub is_at_rest: bool,
    pub is_played: bool,
    pub has_violation: bool,
}

/// For each occasion, a bit for each feature.
#[derive(Default)]
pub(super) struct Novelty(HashMap<(Occasion, Context), Vec<u64>>);

impl Novelty {
    /// Whether the occasion is new, or one of the features is on it. What plain runs have seen is new to no other.
    pub fn note(&mut self, occasion: Occasion, features: &[Atom], context: Context) -> bool {
        let place = |feature: &Atom| (*feature as usize / 64, 1 << (feature % 64));
        let knows = |bits: &Vec<u64>, feature| {
            bits.get(place(feature).0).is_some_and(|word| word & place(feature).1 != 0)
        };
        let plain = Context { is_played: false, has_violation: false, ..context };
        let known = [plain, context].map(|context| self.0.get(&(occasion, context)));
        let is_known = |feature| known.iter().flatten().any(|bits| knows(bits, feature));
        if known.iter().any(Option::is_some) && features.iter().all(is_known) {
            return false;
        }
        let bits = self.0.entry((occasion, context)).or_default();
        for (word, bit) in features.iter().map(place) {
            bits.resize(bits.len().max(word + 1), 0);
            bits[word] |= bit;
        }
        true
    }
}

/// A promise, and whether a party is played.
pub(super) type Lane = (Promise, bool);

/// Priorities with indices of items, the least first.
type Waiting = BinaryHeap<Reverse<(u64, usize)>>;

/// The lanes take turns, the more promising more often, so that none can starve the rest.
pub(super) struct Agenda<T> {
    /// Each lane's effort so far, and its work.
    lanes: BTreeMap<Lane, (usize, Waiting)>,
    items: Vec<T>,
}

impl<T: Copy> Agenda<T> {
    pub fn new() -> Self {
        Self { lanes: BTreeMap::new(), items: Vec::new() }
    }

    pub fn push(&mut self, lane: Lane, priority: u64, item: T) {
        self.lanes.entry(lane).or_default().1.push(Reverse((priority, self.items.len())));
        self.items.push(item);
    }

    /// Work on losses waits unless it is asked for.
    pub fn pop(&mut self, with_losses: bool) -> Option<(Lane, T)> {
        let turn = |(promise, is_played): Lane, spent: usize| match promise {
            Promise::NewFeature => spent,
            Promise::NextToNewFeature => spent * if is_played { 24 } else { 3 },
            Promise::NewLoss | Promise::NewPair => spent * if is_played { 24 } else { 8 },
            Promise::Repetition => spent * if is_played { 72 } else { 24 },
            Promise::Nothing => usize::MAX,
        };
        let waiting = self
            .lanes
            .iter_mut()
            .filter(|(lane, (_, items))| !items.is_empty() && (with_losses || lane.0 != Promise::NewLoss));
        let (lane, (_, items)) = waiting.min_by_key(|(lane, (spent, _))| turn(**lane, *spent))?;
        items.pop().map(|Reverse((_, index))| (*lane, self.items[index]))
    }

    pub fn charge(&mut self, lane: Lane, effort: usize) {
        self.lanes.entry(lane).or_default().0 += effort;
    }

    pub fn is_empty(&self) -> bool {
        self.lanes.values().all(|(_, items)| items.is_empty())
    }
}
