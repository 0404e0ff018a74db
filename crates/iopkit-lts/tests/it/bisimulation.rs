use fastrand::Rng;
use iopkit_lts::Bisimulation::{self, Branching, Strong, Weak};
use iopkit_lts::{
    Comparison, Divergence, Inclusion, Label, Limit, Lts, Relation, compare, reduce, strong_classes,
};

use crate::naive;
use crate::random::{self, Transitions};

const KINDS: [Bisimulation; 3] = [Strong, Branching, Weak];

fn reduced(lts: &Lts, kind: Bisimulation) -> Lts {
    reduce(lts, kind, Divergence::Ignore, Limit::default()).unwrap()
}

fn comparison(left: &Lts, right: &Lts, kind: Bisimulation) -> Comparison {
    compare(left.clone(), right.clone(), Relation::Bisimulation(kind), Limit::default()).unwrap()
}

#[test]
fn comparison_agrees_with_the_definitions() {
    let mut answers = std::collections::BTreeSet::new();
    for seed in 0..1200 {
        let rng = &mut Rng::with_seed(seed);
        let left = random::graph(rng, 6);
        let right = random::variant(rng, &left);
        answers.insert(KINDS.map(|kind| {
            let found = comparison(&left, &right, kind);
            assert_eq!(
                found == Comparison::Holds,
                naive::are_bisimilar(&left, &right, kind),
                "{kind:?}, seed {seed}"
            );
            if let Comparison::Fails(Some(excess)) = &found {
                let has = [&left, &right].map(|lts| !naive::after_trace(lts, &excess.trace).is_empty());
                assert_eq!(has, [!excess.is_of_right, excess.is_of_right], "seed {seed}");
            }
            found == Comparison::Holds
        }));
    }
    assert_eq!(answers.len(), 4, "the inputs must tell all three relations apart");
}

#[test]
fn a_reduced_graph_is_equivalent_and_minimal() {
    for seed in 0..200 {
        let lts = random::graph(&mut Rng::with_seed(seed), 9);
        for kind in KINDS {
            let small = reduced(&lts, kind);
            assert!(naive::are_bisimilar(&lts, &small, kind), "{kind:?}, seed {seed}");
            assert_eq!(
                naive::bisimilarity(&small, &small, kind).len(),
                small.state_count(),
                "{kind:?}, seed {seed}"
            );
        }
    }
}

#[test]
fn keeping_divergence_keeps_suspension_traces() {
    for seed in 0..300 {
        let lts = random::graph(&mut Rng::with_seed(seed), 7);
        for kind in KINDS {
            let small = reduce(&lts, kind, Divergence::Keep, Limit::default()).unwrap();
            for (left, right) in [(&lts, &small), (&small, &lts)] {
                assert_eq!(
                    naive::shortest_excess(left, right, Inclusion::Ioco),
                    None,
                    "{kind:?}, seed {seed}"
                );
            }
        }
    }
}

#[test]
fn strong_classes_are_those_of_the_definition() {
    for seed in 0..200 {
        let lts = random::graph(&mut Rng::with_seed(seed), 10);
        let (classes, related) = (strong_classes(&lts), naive::bisimilarity(&lts, &lts, Strong));
        for (one, other) in lts.states().flat_map(|one| lts.states().map(move |other| (one, other))) {
            assert_eq!(
                classes[one as usize] == classes[other as usize],
                related.contains(&(one, other)),
                "seed {seed}"
            );
        }
    }
}

/// A path with few side edges and two hubs. Its blocks split a little at a time, so that most rounds
/// look at dirty states alone and put the hubs off.
fn slow_to_refine(rng: &mut Rng, states: u32) -> Lts {
    let mut transitions = Transitions::new();
    let step = |rng: &mut Rng| Label::parse(if rng.u8(..3) == 0 { "tau" } else { "!x" });
    for state in 2..states {
        transitions.push((state, step(rng), state + 1));
        if rng.u8(..12) == 0 {
            transitions.push((state, step(rng), states.min(state + rng.u32(..6))));
        }
        transitions.extend([0, 1].map(|hub| (hub, Label::parse("?a"), state)));
    }
    transitions.remove(rng.usize(..transitions.len()));
    transitions.push((0, step(rng), 1));
    random::build(&transitions, 0)
}

#[test]
fn refining_only_dirty_states_loses_no_split() {
    for seed in 0..12 {
        let lts = slow_to_refine(&mut Rng::with_seed(seed), 160).reachable();
        assert_eq!(reduced(&lts, Branching).state_count(), naive::branching_class_count(&lts), "seed {seed}");
    }
}

#[test]
fn a_long_path_with_hubs_needs_no_quadratic_time_and_no_deep_stack() {
    let lts = slow_to_refine(&mut Rng::with_seed(1), 30_000);
    for kind in [Strong, Branching] {
        assert_eq!(comparison(&lts, &lts, kind), Comparison::Holds);
    }
    let chain = random::build(&(0..100_000).map(|state| (state, Label::Internal, state + 1)).collect(), 0);
    assert_eq!(reduced(&chain, Branching).state_count(), 1);
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let rng = &mut Rng::with_seed(7);
    let label = |rng: &mut Rng| Label::parse(["tau", "?a", "!x"][rng.usize(..3)]);
    let edges =
        (0..18_000).map(|n| (n % 12_000, label(rng), if n < 12_000 { n + 1 } else { rng.u32(..12_000) }));
    let lts = random::build(&edges.collect(), 0);
    let with_threads = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| [Strong, Branching].map(|kind| random::transitions_of(&reduced(&lts, kind))))
    };
    assert!(with_threads(1) == with_threads(3));
}
