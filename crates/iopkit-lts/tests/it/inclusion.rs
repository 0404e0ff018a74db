use fastrand::Rng;
use iopkit_lts::Inclusion::{Ioco, Traces, Uioco};
use iopkit_lts::{Comparison, Direction, Inclusion, Label, Limit, Lts, Model, Relation, compare};

use crate::naive;
use crate::random::{self, build, transitions_of};

#[test]
fn inclusions_agree_with_the_definitions_and_give_shortest_traces() {
    let mut answers = std::collections::BTreeSet::new();
    for seed in 0..1800 {
        let rng = &mut Rng::with_seed(seed);
        let right = if seed < 1500 { random::graph(rng, 8) } else { random::layers(rng, 3, 12) };
        let left = if seed % 4 == 0 { random::graph(rng, 4) } else { random::variant(rng, &right) };
        answers.insert([Traces, Ioco, Uioco].map(|kind| {
            let expected = naive::shortest_excess(&left, &right, kind);
            let found =
                compare(left.clone(), right.clone(), Relation::Inclusion(kind), Limit::default()).unwrap();
            let Comparison::Fails(Some(excess)) = found else {
                assert_eq!((found, expected), (Comparison::Holds, None), "{kind:?}, seed {seed}");
                return true;
            };
            let inputs =
                excess.trace.iter().filter(|label| label.direction() == Some(Direction::Input)).count();
            assert_eq!(Some((excess.trace.len(), inputs)), expected, "{kind:?}, seed {seed}");
            let before = naive::after_trace(&right, &excess.trace[..excess.trace.len() - 1]);
            assert!(
                !before.is_empty() && naive::after_trace(&right, &excess.trace).is_empty(),
                "seed {seed}"
            );
            assert!(!naive::after_trace(&left, &excess.trace).is_empty(), "seed {seed}");
            assert!(
                excess.allowed.iter().all(|label| !naive::after(&right, &before, label).is_empty()),
                "seed {seed}"
            );
            assert!(Model::from(left.clone()).last_step(&excess.trace).is_some(), "seed {seed}");
            false
        }));
    }
    assert!(answers.contains(&[true, false, false]) && answers.contains(&[false, true, true]));
    assert!(answers.iter().any(|[_, ioco, uioco]| ioco != uioco), "the inputs must tell ioco from uioco");
}

fn included(left: Lts, right: Lts, kind: Inclusion) -> Comparison {
    compare(left, right, Relation::Inclusion(kind), Limit { states: 200_000, ..Limit::default() }).unwrap()
}

/// A plain search meets exponentially many sets on the way.
#[test]
fn a_deep_fault_of_a_nondeterministic_model_is_found_and_a_simulated_one_conforms() {
    let (width, depth) = (40, 50);
    let right = random::layers(&mut Rng::with_seed(1), width, depth);
    let mut faulty = transitions_of(&right);
    faulty.extend((0..width).map(|place| (width * depth + place, Label::parse("!wrong"), 0)));
    for kind in [Traces, Ioco] {
        let Comparison::Fails(Some(found)) = included(build(&faulty, 0), right.clone(), kind) else {
            panic!()
        };
        assert_eq!(found.trace.last(), Some(&Label::parse("!wrong")));
        assert!((depth / 2..=depth + 1).contains(&(found.trace.len() as u32)), "{}", found.trace.len());
    }
    let mut fewer = transitions_of(&right);
    fewer.retain(|(source, _, target)| (source + target) % 50 != 0);
    assert_eq!(included(build(&fewer, 0), right, Traces), Comparison::Holds);
}

#[test]
fn a_search_at_its_limit_says_how_far_it_came() {
    // The specification guesses that an `a` is the last but 30, or a `b`. The implementation guesses no such thing.
    let (inputs, output) = (["?a", "?b"].map(Label::parse), Label::parse("!x"));
    let (mut left, mut right) = (
        vec![(31, output.clone(), 32)],
        vec![(31, output.clone(), 99), (71, output, 99), (71, Label::parse("!y"), 99)],
    );
    for (input, first) in inputs.iter().zip([1, 41]) {
        left.extend((0..31).map(|state| (state, input.clone(), state + 1)).chain([(31, input.clone(), 31)]));
        right.extend([(0, input.clone(), 0), (0, input.clone(), first)]);
        right.extend((1..31).chain(41..71).map(|state| (state, input.clone(), state + 1)));
    }
    let limit = Limit { states: 2_000, ..Limit::default() };
    let reached = compare(build(&left, 0), build(&right, 0), Relation::Inclusion(Traces), limit).unwrap_err();
    assert!(!reached.is_memory && reached.shortest_left > Some(8), "{reached}");
}
