use std::collections::BTreeSet;

use fastrand::Rng;
use iopkit_lts::formats::aut;
use iopkit_lts::{
    Bisimulation, Inclusion, Label, LabelId, Limit, Lts, Quiescence, Silence, compose, determinise,
};

use crate::naive;
use crate::random::{self, Transitions};

fn graph(rows: &str) -> Lts {
    aut::read("test.aut", &format!("des (0, 0, 0)\n{rows}")).unwrap().into_lts()
}

#[test]
fn quiescence_marks_follow_the_definition() {
    for seed in 0..400 {
        let lts = random::graph(&mut Rng::with_seed(seed), 12);
        let marks = Quiescence::of(&lts);
        for state in lts.states() {
            assert_eq!(marks.is_stable(state), naive::is_stable(&lts, state), "seed {seed}");
            assert_eq!(marks.diverges(state), naive::diverges(&lts, state), "seed {seed}");
        }
    }
}

#[test]
fn the_three_kinds_of_silence_get_one_loop_each() {
    let lts = graph("(0,?a,1)\n(1,!x,2)\n(2,tau,2)\n(2,!y,3)");
    let marks = Quiescence::of(&lts);
    let expected = [Some(Silence::Outputlock), None, Some(Silence::Livelock), Some(Silence::Deadlock)];
    assert_eq!([0, 1, 2, 3].map(|state| marks.silence(state)), expected);
    assert_eq!(lts.with_quiescence().with_quiescence().edge_count(), lts.edge_count() + 3);
}

#[test]
fn determinising_keeps_the_traces() {
    for seed in 0..300 {
        let lts = random::graph(&mut Rng::with_seed(seed), 7);
        let result = determinise(&lts, Limit::default()).unwrap();
        for (state, edge) in result.transitions() {
            assert!(edge.label != LabelId::INTERNAL && result.edges_with(state, edge.label).len() == 1);
        }
        assert_eq!(naive::shortest_excess(&lts, &result, Inclusion::Traces), None, "seed {seed}");
        assert_eq!(naive::shortest_excess(&result, &lts, Inclusion::Traces), None, "seed {seed}");
    }
}

#[test]
fn an_exploding_determinisation_stops_at_the_limit() {
    let tail: String =
        (1..30).map(|state| format!("({state},?a,{0})\n({state},?b,{0})\n", state + 1)).collect();
    let lts = graph(&format!("(0,?a,0)\n(0,?b,0)\n(0,?a,1)\n{tail}"));
    assert_eq!(
        determinise(&lts, Limit { states: 1000, ..Limit::default() }).unwrap_err().activity,
        "determinisation"
    );
}

#[test]
fn projection_hides_the_other_ports() {
    let projected = graph("(0,U?a,1)\n(1,l!m,2)\n(2,pass,2)").project(&["U"]);
    assert_eq!(
        random::transitions_of(&projected),
        random::transitions_of(&graph("(0,U?a,1)\n(1,tau,2)\n(2,pass,2)"))
    );
}

fn mirror(label: &Label) -> Option<Label> {
    let Label::Event { port, direction, message } = label.clone() else { return None };
    Some(Label::Event { port, direction: direction.mirrored(), message })
}

#[test]
fn composition_follows_its_three_rules() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let left = random::transitions_of(&random::graph(rng, 3));
        let mut right = random::transitions_of(&random::graph(rng, 3));
        right
            .iter_mut()
            .filter(|_| rng.bool())
            .for_each(|step| step.1 = mirror(&step.1).unwrap_or(Label::Internal));
        let mirrors =
            |steps: &Transitions| steps.iter().filter_map(|step| mirror(&step.1)).collect::<BTreeSet<_>>();
        let mut product = Transitions::new();
        for other in 0..3 {
            let free = left.iter().filter(|step| !mirrors(&right).contains(&step.1));
            product.extend(free.map(|(from, label, to)| (from * 3 + other, label.clone(), to * 3 + other)));
            let free = right.iter().filter(|step| !mirrors(&left).contains(&step.1));
            product.extend(free.map(|(from, label, to)| (other * 3 + from, label.clone(), other * 3 + to)));
        }
        for (from, label, to) in &left {
            let answers = right.iter().filter(|step| mirror(label).as_ref() == Some(&step.1));
            product.extend(answers.map(|step| (from * 3 + step.0, Label::Internal, to * 3 + step.2)));
        }
        let composed =
            compose(&[random::build(&left, 0), random::build(&right, 0)], Limit::default()).unwrap();
        let expected = random::build(&product, 0).reachable();
        assert_eq!(composed.edge_count(), expected.edge_count(), "seed {seed}");
        assert!(naive::are_bisimilar(&composed, &expected, Bisimulation::Strong), "seed {seed}");
    }
}

#[test]
fn among_three_components_a_message_goes_to_one_receiver() {
    let parts = [graph("(0,p?m,1)\n(1,!first,2)"), graph("(0,p!m,1)"), graph("(0,p?m,1)\n(1,!second,2)")];
    let expected = graph("(0,tau,1)\n(0,tau,2)\n(1,!first,3)\n(2,!second,3)");
    assert!(naive::are_bisimilar(
        &compose(&parts, Limit::default()).unwrap(),
        &expected,
        Bisimulation::Strong
    ));
}
