//! Choosing a few short runs among all that were tried.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hashbrown::{HashMap, HashSet};

use self::Spending::{Each, Most};
use super::absences::Causes;
use super::explorer::{CHOICE_COST, Explorer};
use super::targets::{Appraiser, Target};
use crate::generate::Strength;
use crate::parties::Move;

/// One sort of target, and how many tests a suite spends on it.
struct Round {
    /// Goes into the tests' names.
    word: &'static str,
    least: Strength,
    spending: Spending,
    is_meant: fn(&Target) -> bool,
}

enum Spending {
    /// Up to this many targets get the best test for them alone, since a test ends at its first fault.
    Each(usize),
    /// Up to this many tests cover what they can.
    Most(usize),
}

const ROUNDS: [Round; 7] = [
    Round {
        word: "take",
        least: Strength::Transitions,
        spending: Each(usize::MAX),
        is_meant: |target| matches!(target, Target::Rule(..) | Target::Probe(..)),
    },
    Round {
        word: "vary",
        least: Strength::Transitions,
        spending: Each(120),
        is_meant: |target| matches!(target, Target::Variant(..)),
    },
    Round {
        word: "undo",
        least: Strength::States,
        spending: Each(100),
        is_meant: |target| matches!(target, Target::Absence(..)),
    },
    Round {
        word: "upset",
        least: Strength::Races,
        spending: Each(120),
        is_meant: |target| matches!(target, Target::Upset(..)),
    },
    Round {
        word: "race",
        least: Strength::Races,
        spending: Each(120),
        is_meant: |target| matches!(target, Target::Race(..)),
    },
    Round {
        word: "pair",
        least: Strength::States,
        spending: Most(180),
        is_meant: |target| matches!(target, Target::Pair(..)),
    },
    Round {
        word: "receive",
        least: Strength::Receptions,
        spending: Most(100),
        is_meant: |target| matches!(target, Target::Reception(..)),
    },
];

/// A run that is to be a test.
pub(super) struct Chosen {
    pub word: &'static str,
    pub run: Vec<Move>,
    /// The index of the choice that the test is about.
    pub choice: usize,
    pub played: Option<u32>,
    cost: u32,
}

/// A trial, with the targets that it may get credit for.
type Offer = (usize, Vec<Target>);

struct Selection<'a, 'b> {
    explorer: &'a mut Explorer<'b>,
    appraiser: Appraiser,
    /// What real parties can be made to do alone. A run with a played party gets no credit for it.
    unplayed: HashSet<Target>,
    /// For a trial with an absence, the party to listen to at its end.
    silent: HashMap<usize, usize>,
    covered: HashSet<Target>,
    chosen: Vec<Chosen>,
}

/// `order` lists the trials, the best first. The runs come shortest first, and none is the start of another.
pub(super) fn select(explorer: &mut Explorer, order: &[usize], strength: Strength) -> Vec<Chosen> {
    let appraiser = Appraiser::new(explorer, strength);
    let causes = (strength >= Strength::States).then(|| Causes::learn(explorer));
    let (mut offers, mut silent, mut unplayed) = (Vec::<Offer>::new(), HashMap::new(), HashSet::new());
    for &trial in order {
        let mut targets = appraiser.targets(explorer, trial, false);
        for (target, party) in causes.iter().flat_map(|causes| causes.absences(explorer, trial)) {
            targets.push(target);
            silent.entry(trial).or_insert(party);
        }
        match explorer.trials[trial].after.played {
            None => unplayed.extend(&targets),
            Some(_) => targets.retain(|target| !unplayed.contains(target)),
        }
        offers.push((trial, targets));
    }
    let mut selection =
        Selection { explorer, appraiser, unplayed, silent, covered: HashSet::new(), chosen: Vec::new() };
    for round in ROUNDS.iter().filter(|round| strength >= round.least) {
        let meant = offers
            .iter()
            .map(|(trial, targets)| (*trial, targets.iter().copied().filter(round.is_meant).collect()));
        let meant: Vec<Offer> = meant.filter(|offer: &Offer| !offer.1.is_empty()).collect();
        match round.spending {
            Each(quota) => selection.cover_each(round, &meant, quota),
            Most(quota) => selection.cover_most(round, &meant, quota),
        }
    }
    let mut chosen = selection.chosen;
    chosen.sort_by_key(|chosen| (chosen.played, chosen.cost, chosen.run.len()));
    let is_subsumed = |place: usize| {
        chosen[place + 1..]
            .iter()
            .any(|longer| longer.played == chosen[place].played && longer.run.starts_with(&chosen[place].run))
    };
    let subsumed: Vec<bool> = (0..chosen.len()).map(is_subsumed).collect();
    chosen
        .into_iter()
        .zip(subsumed)
        .filter_map(|(chosen, is_subsumed)| (!is_subsumed).then_some(chosen))
        .collect()
}

impl Selection<'_, '_> {
    fn take(&mut self, round: &Round, (index, own): &Offer) {
        let on_the_way = self.appraiser.targets(self.explorer, *index, true);
        let (network, trial) = (self.explorer.network, &self.explorer.trials[*index]);
        let counts = |target: &Target| trial.after.played.is_none() || !self.unplayed.contains(target);
        self.covered.extend(on_the_way.into_iter().filter(counts).chain(own.iter().copied()));
        let mut run = self.explorer.run(trial);
        let choice = run.len() - trial.moves.len();
        if let (Some(Target::Absence(..)), Some(&party)) = (own.first(), self.silent.get(index)) {
            run.extend(network.silences(&network.end_of(&run)).find(|silence| silence.party() == party));
        }
        self.chosen.push(Chosen {
            word: round.word,
            run,
            choice,
            played: trial.after.played,
            cost: trial.after.cost,
        });
    }

    fn cover_each(&mut self, round: &Round, offers: &[Offer], quota: usize) {
        let mut known = HashSet::new();
        let mut firsts: Vec<&Offer> = offers
            .iter()
            .filter(|offer| offer.1.iter().filter(|target| known.insert(**target)).count() > 0)
            .collect();
        firsts.sort_by_key(|offer| self.explorer.trials[offer.0].after.cost);
        firsts.into_iter().take(quota).for_each(|offer| self.take(round, offer));
    }

    /// Takes up to `quota` trials, each time the one with the most new targets for its cost.
    fn cover_most(&mut self, round: &Round, offers: &[Offer], mut quota: usize) {
        let worth = |selection: &Self, place: usize| {
            let (trial, targets) = &offers[place];
            let gain = targets.iter().filter(|target| !selection.covered.contains(*target)).count();
            (
                (gain << 32) / (selection.explorer.trials[*trial].after.cost + CHOICE_COST).pow(2) as usize,
                Reverse(place),
            )
        };
        let mut best: BinaryHeap<_> = (0..offers.len()).map(|place| worth(self, place)).collect();
        while let Some(former @ (_, Reverse(place))) = best.pop().filter(|best| best.0 > 0 && quota > 0) {
            let current = worth(self, place);
            if current == former {
                self.take(round, &offers[place]);
                quota -= 1;
            } else {
                best.push(current);
            }
        }
    }
}
