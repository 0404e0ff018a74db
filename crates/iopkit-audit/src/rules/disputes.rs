//! Groups the tests that part at a fork into the sides of a finding.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use hashbrown::HashSet;
use rayon::prelude::*;

use super::context::{Context, allows};
use crate::index::{Fork, Index, Member};
use crate::{ComparisonLimit, Rule};

/// At one fork, all pairs of classes, and all pairs of their tests, are compared up to about these numbers.
const MAX_CLASS_PAIRS: usize = 1_000_000;
const MAX_TEST_PAIRS: usize = 1_000_000;
/// Past those, a class is compared with this many of the largest classes, and a test with this many tests of each.
const MIN_RIVALS: usize = 64;
/// At one fork, tests are paired at most this often.
const MAX_PAIRINGS: usize = 50_000_000;
/// The threads share out this many members of a class at a time.
const MEMBERS_AT_ONCE: usize = 1024;
/// How a test stands to those of another class.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    AtPeace,
    /// It is at odds with some, and comments turn that off.
    Silenced,
    AtOdds,
    /// It agrees with those that it was compared with, and the limit left others out.
    Undecided,
}

impl Context<'_> {
    /// The forks at which tests are `at_odds`, each with its sides: the tests of each class that are at odds with a test
    /// of another, the odd ones out first. `may_differ` is asked first, of one member of each class. Two tests are
    /// set against each other only once.
    pub fn disputes<'i>(
        &self,
        rule: Rule,
        index: &'i Index,
        may_differ: impl Fn(&Fork, Member, Member) -> bool + Sync,
        at_odds: impl Fn(Member, Member) -> bool + Sync,
    ) -> Vec<(&'i Fork, Vec<Vec<Member>>)> {
        let quarrels = index.forks.par_iter().filter_map(|fork| {
            let rival_count = (2 * MAX_CLASS_PAIRS / fork.classes.len()).max(MIN_RIVALS);
            if fork.classes.len() - 1 > rival_count {
                self.record_limit(ComparisonLimit::ClassPairs);
            }
            let pairs =
                (0..fork.classes.len()).flat_map(|at| (0..at.min(rival_count)).map(move |rival| [at, rival]));
            let pairs =
                pairs.filter(|&[at, rival]| may_differ(fork, fork.classes[at][0], fork.classes[rival][0]));
            Some((fork, Vec::from_iter(pairs))).filter(|(_, pairs)| !pairs.is_empty())
        });
        let (mut disputes, mut reported) = (Vec::new(), HashSet::new());
        for (fork, quarrels) in quarrels.collect::<Vec<_>>() {
            let mut sides = self.sides(rule, fork, &quarrels, &reported, &at_odds);
            let [first, others @ ..] = &mut sides[..] else { continue };
            others.sort_by_cached_key(|side| !may_differ(fork, first[0], side[0]));
            for &rival in others.iter().flatten().take(MIN_RIVALS) {
                reported.extend(first.iter().take(MIN_RIVALS).map(|&member| ordered(member, rival)));
            }
            disputes.push((fork, sides));
        }
        disputes
    }

    /// Gives two sides or more, or else none. `quarrels` are pairs of classes.
    fn sides(
        &self,
        rule: Rule,
        fork: &Fork,
        quarrels: &[[usize; 2]],
        reported: &HashSet<[u32; 2]>,
        at_odds: impl Fn(Member, Member) -> bool + Sync,
    ) -> Vec<Vec<Member>> {
        // For each class, its number of quarrels and its members that have been found at odds.
        let mut sides: Vec<(usize, BTreeSet<Member>)> = vec![Default::default(); fork.classes.len()];
        let (mut is_silenced, mut pairings) = (false, 0);
        let member_count: usize =
            quarrels.as_flattened().iter().map(|&class| fork.classes[class].len()).sum();
        let rival_count = (MAX_TEST_PAIRS / member_count).max(MIN_RIVALS);
        let mut undecided = Vec::new();
        for (side, other_side) in quarrels.iter().flat_map(|&[one, other]| [(one, other), (other, one)]) {
            let (count, found) = &mut sides[side];
            *count += 1;
            if found.len() == fork.classes[side].len() {
                continue;
            }
            let (members, others) = (&fork.classes[side], &fork.classes[other_side]);
            for members in members.chunks(MEMBERS_AT_ONCE) {
                if pairings > MAX_PAIRINGS {
                    self.record_limit(ComparisonLimit::TestPairs);
                    break;
                }
                let judge = |&member| self.standing(rule, member, others, rival_count, reported, &at_odds);
                let standings: Vec<_> =
                    members.par_iter().with_min_len(MEMBERS_AT_ONCE / 16).map(judge).collect();
                for (&member, (standing, looks)) in members.iter().zip(standings) {
                    found.extend((standing == Standing::AtOdds).then_some(member));
                    is_silenced |= standing == Standing::Silenced;
                    undecided.extend((standing == Standing::Undecided).then_some((side, member)));
                    pairings += looks;
                }
            }
        }
        if undecided.iter().any(|(side, member)| !sides[*side].1.contains(member)) {
            self.record_limit(ComparisonLimit::TestPairs);
        }
        sides.retain(|(_, found)| !found.is_empty());
        if sides.len() < 2 {
            self.count_suppressed(is_silenced);
            return Vec::new();
        }
        sides.sort_by_key(|(count, found)| (Reverse(*count), found.len(), found.first().copied()));
        sides.into_iter().map(|(_, found)| Vec::from_iter(found)).collect()
    }

    /// Also says how many of the `others` it looked at.
    fn standing(
        &self,
        rule: Rule,
        member: Member,
        others: &[Member],
        rival_count: usize,
        reported: &HashSet<[u32; 2]>,
        at_odds: impl Fn(Member, Member) -> bool,
    ) -> (Standing, usize) {
        let mut looks = 0;
        let mut alike = others.iter().filter(|&&other| {
            looks += 1;
            self.test(other).is_comparable_with(self.test(member))
                && !reported.contains(&ordered(member, other))
        });
        let is_heard = |member| !allows(&self.test(member).allowed, rule);
        let mut standing = Standing::AtPeace;
        for &other in alike.by_ref().take(rival_count).filter(|&&other| at_odds(member, other)) {
            standing =
                if is_heard(member) && is_heard(other) { Standing::AtOdds } else { Standing::Silenced };
            if is_heard(other) || !is_heard(member) {
                break;
            }
        }
        if standing == Standing::AtPeace && alike.next().is_some() {
            standing = Standing::Undecided;
        }
        (standing, looks)
    }
}

pub(super) fn ordered(one: Member, other: Member) -> [u32; 2] {
    [one.test.min(other.test), one.test.max(other.test)]
}
