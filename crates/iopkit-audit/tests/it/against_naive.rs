//! The indexed rules against definitions that list every trace of every pair.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use iopkit_audit::{Rule, audit, inconsistent_pairs, psteq, reco, select};
use iopkit_lts::{Label, Lts, StateId};

use crate::{lts, suite};

type Trace = Vec<String>;

fn random_test(rng: &mut Rng, has_cycles: bool) -> Lts {
    let transitions = (0..rng.usize(2..8)).map(|at| {
        let source = rng.usize(0..=at.min(3));
        let target = rng.usize(if has_cycles { 0 } else { source + 1 }..source + 3);
        format!("{source} {} {target};", rng.choice(["p!a", "p!a", "p!b", "p?x", "p?y", "tau"]).unwrap())
    });
    lts(&transitions.collect::<String>())
}

/// Every trace of an acyclic test, with the state that it leads to.
fn runs(test: &Lts) -> Vec<(Trace, StateId)> {
    let (mut found, mut work) = (Vec::new(), vec![(Trace::new(), 0)]);
    while let Some((trace, state)) = work.pop() {
        for edge in test.edges(state) {
            let label = Some(&test.labels()[edge.label]).filter(|label| **label != Label::Internal);
            work.push((trace.iter().cloned().chain(label.map(Label::to_string)).collect(), edge.target));
        }
        found.push((trace, state));
    }
    found
}

fn stimuli(trace: &[String]) -> Trace {
    trace.iter().filter(|label| label.contains('!')).cloned().collect()
}

fn responses(test: &Lts) -> BTreeMap<Trace, BTreeSet<String>> {
    let mut responses: BTreeMap<Trace, BTreeSet<String>> = BTreeMap::new();
    for (trace, _) in runs(test).iter().filter(|run| !stimuli(&run.0).is_empty()) {
        responses
            .entry(stimuli(trace))
            .or_default()
            .extend(trace.last().filter(|last| last.contains('?')).cloned());
    }
    responses
}

fn naive_psteq(tests: [&Lts; 2]) -> bool {
    let [first, second] = tests.map(|test| {
        let mut ways: BTreeMap<Trace, BTreeSet<Vec<BTreeSet<String>>>> = BTreeMap::new();
        for (trace, _) in runs(test).iter().filter(|run| run.0.last().is_some_and(|last| last.contains('!')))
        {
            let between = trace.split(|label| label.contains('!')).map(|part| part.iter().cloned().collect());
            ways.entry(stimuli(trace)).or_default().insert(between.collect());
        }
        ways
    });
    let shared: Vec<_> = first.iter().filter_map(|(sent, ways)| Some((ways, second.get(sent)?))).collect();
    !shared.is_empty() && shared.iter().all(|(one, other)| !one.is_disjoint(other))
}

fn all_pairs(count: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..count).flat_map(move |one| (one + 1..count).map(move |other| [one, other]))
}

#[test]
fn reco_and_psteq_agree_with_their_definitions() {
    let (mut rng, mut seen) = (Rng::with_seed(1), BTreeSet::new());
    for _ in 0..1500 {
        let [one, other] = [(); 2].map(|()| random_test(&mut rng, false));
        let theirs = responses(&other);
        let holds =
            responses(&one).iter().all(|(sent, own)| theirs.get(sent).is_none_or(|theirs| theirs == own));
        let answers = (reco(&one, &other).unwrap().holds(), psteq(&one, &other).unwrap());
        assert_eq!(answers, (holds, naive_psteq([&one, &other])), "{one:?} {other:?}");
        seen.insert(answers);
    }
    assert_eq!(seen.len(), 4);
}

#[test]
fn the_index_finds_the_same_pairs_as_comparing_all() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..100 {
        let tests: Vec<Lts> = (0..12).map(|_| random_test(&mut rng, true)).collect();
        let expected = all_pairs(tests.len()).filter(|&[one, other]| {
            psteq(&tests[one], &tests[other]).unwrap() && !reco(&tests[one], &tests[other]).unwrap().holds()
        });
        assert_eq!(inconsistent_pairs(&suite(&tests)).unwrap(), expected.collect::<Vec<_>>());
    }
}

#[test]
fn duplicates_contradictions_and_selection_agree_with_the_traces() {
    let (mut rng, mut counts) = (Rng::with_seed(3), [0; 3]);
    for _ in 0..150 {
        let tests: Vec<Lts> = (0..25).map(|_| random_test(&mut rng, false)).collect();
        let traces: Vec<BTreeSet<Trace>> =
            tests.iter().map(|test| runs(test).into_iter().map(|run| run.0).collect()).collect();
        let whole = |test: &Lts| {
            runs(test).into_iter().filter(|run| test.edges(run.1).is_empty()).map(|run| run.0).collect()
        };
        let whole: Vec<BTreeSet<Trace>> = tests.iter().map(whole).collect();
        let suite = suite(&tests);
        let found = audit(&suite, &[Rule::Duplicate, Rule::Contradiction]).findings;
        let is_in = |rule, pair: [usize; 2]| {
            found.iter().any(|finding| {
                finding.rule == rule && pair.iter().all(|test| finding.tests.contains(&format!("t{test}")))
            })
        };
        for [one, other] in all_pairs(tests.len()) {
            let is_same = traces[one] == traces[other] && whole[one] == whole[other] && traces[one].len() > 1;
            assert_eq!(is_in(Rule::Duplicate, [one, other]), is_same);
            counts[0] += usize::from(is_same);
        }
        // A run that one test finishes and the other can follow would pass both.
        for finding in
            found.iter().filter(|finding| finding.rule == Rule::Contradiction && finding.tests.len() == 2)
        {
            let [one, other] = [0, 1].map(|side| finding.tests[side][1..].parse::<usize>().unwrap());
            assert!(whole[one].is_disjoint(&traces[other]) && whole[other].is_disjoint(&traces[one]));
            counts[1] += 1;
        }
        for dropped in select(&suite) {
            assert!(traces[dropped.test].is_subset(&traces[dropped.covered_by]));
            counts[2] += 1;
        }
    }
    assert!(counts.iter().all(|&count| count > 5), "{counts:?}");
}
