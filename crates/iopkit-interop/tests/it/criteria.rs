use std::collections::BTreeSet;
use std::sync::Arc;

use iopkit_interop::suite::Action;
use iopkit_interop::{Criterion, Interoperability, Limits, Wiring, interoperate};
use iopkit_ir::{Direction, Machine};
use iopkit_lts::{Bisimulation, Comparison, Label, Limit, Relation, compare};

use crate::naive::{Naive, reach};
use crate::systems::{disturbed, line, machine, random_system, seeds, transitions};

/// Gives each stable state the messages that it lacks, into an error state.
fn completed(specified: &Naive, implementations: &[Arc<dyn Machine>]) -> Wiring {
    const ERROR: u32 = 40;
    let sends = specified.graphs.iter().enumerate().flat_map(|(party, graph)| {
        graph.iter().filter_map(move |(_, label, _)| specified.mirror(party, label))
    });
    let (inputs, bare): (Vec<_>, _) =
        (sends.collect(), line(implementations.to_vec(), specified.wiring.bound));
    let naive = Naive::new(&bare);
    let complete = |party: usize| {
        let mut all = transitions(&implementations[party]);
        for state in (0..=ERROR).filter(|&state| naive.is_stable(party, state)) {
            let lacking = inputs
                .iter()
                .filter(|(owner, input)| *owner == party && naive.after(party, state, input).is_empty());
            all.extend(lacking.map(|(_, input)| (state, input.clone(), ERROR)));
        }
        machine(&all)
    };
    line((0..implementations.len()).map(complete).collect(), bare.bound)
}

/// Whether the bilateral criterion is violated within the bound, and whether the bound cut the search.
fn violates(specified: &Naive, implemented: &Naive) -> (bool, bool) {
    let is_quiescent =
        |naive: &Naive, party, state| naive.is_stable(party, state) || naive.diverges(party, state);
    let after = |party, states: &BTreeSet<u32>, label: &Label| match label {
        Label::Internal => states.clone(),
        Label::Delta => specified
            .closure(party, states.iter().copied().filter(|&state| is_quiescent(specified, party, state))),
        _ => specified.closure(party, states.iter().flat_map(|&state| specified.after(party, state, label))),
    };
    let (mut is_violated, mut is_cut) = (false, false);
    let start: Vec<_> = (0..specified.graphs.len()).map(|party| specified.closure(party, [0])).collect();
    reach([(implemented.initial(), start)], |(from, sets)| {
        let mut steps: Vec<_> = implemented
            .moves(from)
            .into_iter()
            .map(|step| (step.party, step.label, step.next, step.is_held))
            .collect();
        let silent = (0..sets.len()).filter(|&party| is_quiescent(implemented, party, from.states[party]));
        steps.extend(silent.map(|party| (party, Label::Delta, from.clone(), false)));
        let shared = steps.into_iter().filter_map(|(party, label, next, is_held)| {
            let mut sets = sets.clone();
            sets[party] = after(party, &sets[party], &label);
            is_violated |= sets[party].is_empty() && label.direction() != Some(Direction::Input);
            is_cut |= is_held;
            (!is_held && !sets[party].is_empty()).then_some((next, sets))
        });
        shared.collect()
    });
    (is_violated, is_cut)
}

/// Theorem 1 of Desmoulin and Viho, and both criteria against their definition.
#[test]
fn the_global_and_bilateral_criteria_agree() {
    let (mut violated, mut searched) = (0, 0);
    for (seed, mut random) in seeds(500) {
        let wiring = random_system(&mut random);
        let parties = wiring.parties.iter();
        let implementations: Vec<_> =
            parties
                .map(|party| {
                    if random.bool() { disturbed(&party.machine, &mut random) } else { party.machine.clone() }
                })
                .collect();
        let specified = Naive::new(&wiring);
        let (expected, is_cut) = violates(&specified, &Naive::new(&completed(&specified, &implementations)));
        for criterion in [Criterion::Bilateral, Criterion::Global] {
            match interoperate(&wiring, &implementations, criterion, &Limits::default()) {
                Interoperability::Conforming => assert!(!expected, "seed {seed}"),
                Interoperability::NoViolation(extent) => {
                    assert!(!expected && (is_cut || extent.is_complete()), "seed {seed}");
                    searched += 1;
                }
                Interoperability::Violated(violation) => {
                    assert!(expected && !violation.allowed.contains(&violation.seen), "seed {seed}");
                    assert!(violation.run.iter().all(|step| step.action != Action::Drop));
                    violated += 1;
                }
            }
        }
    }
    assert!(violated > 100 && searched > 5, "{violated} violated, {searched} searched");
}

#[test]
fn exploring_a_graph_gives_a_bisimilar_graph() {
    for (seed, mut random) in seeds(50) {
        let machine = random_system(&mut random).parties.remove(0).machine;
        let explored = iopkit_ir::explore(&*machine, false, Limit::default()).unwrap();
        let relation = Relation::Bisimulation(Bisimulation::Strong);
        let comparison = compare(explored, machine.graph().unwrap().clone(), relation, Limit::default());
        assert_eq!(comparison, Ok(Comparison::Holds), "seed {seed}");
    }
}
