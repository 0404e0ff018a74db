use iopkit_interop::suite::Action;
use iopkit_interop::{FaultKind, Limits, Wiring, check};

use crate::naive::{Configuration, Naive, port, reach};
use crate::systems::{line, random_faulty_system, seeds, written};

fn is_faulty(naive: &Naive, at: &Configuration, strict: bool) -> bool {
    let is_unspecified = naive.heads(at).iter().any(|(party, head, _)| {
        let listens = naive.leaving(*party, at.states[*party]).any(|(_, label, _)| port(label) == port(head));
        naive.is_stable(*party, at.states[*party])
            && naive.after(*party, at.states[*party], head).is_empty()
            && (strict || listens)
    });
    let is_over = at.queues.is_empty()
        && at.states.iter().enumerate().all(|(party, &state)| naive.leaving(party, state).count() == 0);
    is_unspecified || (!is_over && naive.moves(at).iter().all(|step| step.action == Action::Drop))
}

#[test]
fn reductions_change_no_answer_and_each_run_shows_its_fault() {
    let (mut faulty, mut clean) = (0, 0);
    for (seed, mut random) in seeds(600) {
        let (wiring, strict) = (random_faulty_system(&mut random), random.bool());
        let (naive, checked) = (Naive::new(&wiring), check(&wiring, strict, &Limits::default()));
        let (reached, is_cut) = naive.explore();
        assert_eq!(
            !checked.faults.is_empty(),
            reached.iter().any(|at| is_faulty(&naive, at, strict)),
            "seed {seed}"
        );
        assert!(is_cut || checked.extent.is_complete(), "seed {seed}");
        for fault in &checked.faults {
            assert!(is_faulty(&naive, &naive.replay(&fault.run), strict), "seed {seed}");
        }
        if checked.faults.is_empty() && checked.extent.is_complete() {
            let roomier = Wiring { bound: wiring.bound + 2, ..wiring.clone() };
            assert!(
                !Naive::new(&roomier).explore().0.iter().any(|at| is_faulty(&naive, at, strict)),
                "seed {seed}"
            );
            clean += 1;
        }
        faulty += usize::from(!checked.faults.is_empty());
    }
    assert!(faulty > 50 && clean > 20, "{faulty} faulty, {clean} clean");
}

#[test]
fn a_scope_finds_exactly_the_faults_within_that_many_choices() {
    for (seed, mut random) in seeds(400) {
        let wiring = Wiring { scope: Some(random.u32(..4)), ..random_faulty_system(&mut random) };
        let naive = Naive::new(&wiring);
        let reached = reach([(naive.initial(), 0)], |(from, choices)| {
            let moves = naive.moves(from).into_iter().filter(|step| !step.is_held);
            let cost =
                |action| u32::from(matches!(action, Action::Stimulus | Action::Drop | Action::Duplicate));
            moves
                .map(|step| (step.next, choices + cost(step.action)))
                .filter(|next| Some(next.1) <= wiring.scope)
                .collect()
        });
        let expected = reached.iter().any(|(at, _)| is_faulty(&naive, at, false));
        assert_eq!(!check(&wiring, false, &Limits::default()).faults.is_empty(), expected, "seed {seed}");
    }
}

#[test]
fn each_kind_of_fault_has_its_name() {
    let kinds = |receiver: &str, strict| {
        let faults =
            check(&line(vec![written("0 r1!a 1"), written(receiver)], 4), strict, &Limits::default()).faults;
        faults.iter().map(|fault| fault.kind).collect::<Vec<_>>()
    };
    assert_eq!(kinds("0 l2?b 1", false), [FaultKind::UnspecifiedReception]);
    assert_eq!(kinds("0 U2!x 1", false), [FaultKind::Orphan]);
    assert_eq!(kinds("0 l2?a 0", false), [FaultKind::Deadlock]);
    assert_eq!(kinds("0 U2?x 1, 1 l2?a 2", false), []);
    assert_eq!(kinds("0 U2?x 1, 1 l2?a 2", true), [FaultKind::EarlyArrival]);
}

#[test]
fn a_search_at_its_limit_is_not_complete() {
    let counter = (0..50)
        .map(|state| format!("{state} U1?x {}, {state} U1!y 50", state + 1))
        .collect::<Vec<_>>()
        .join(",");
    let checked =
        check(&line(vec![written(&counter)], 4), false, &Limits { states: 10, ..Limits::default() });
    assert!(checked.faults.is_empty() && checked.extent.hit_limit);
}
