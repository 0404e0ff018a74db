use std::collections::HashSet;
use std::sync::Arc;

use iopkit_interop::generate::{CoverOptions, Covered, Mutants, Strength, cover, random_walk};
use iopkit_interop::suite::{Action, Test};
use iopkit_interop::tester::TestOutcome;
use iopkit_interop::{Limits, Wiring};
use iopkit_ir::Machine;
use iopkit_lts::formats::aut;
use iopkit_lts::{Label, MemoryBudget};

use crate::naive::Naive;
use crate::systems::{
    create_simulator, few_states, line, machine, own_implementations, random_faulty_system, random_system,
    seeds, written,
};

fn suite(wiring: &Wiring, strength: Strength) -> Covered {
    cover(wiring, &CoverOptions { strength, ..CoverOptions::default() })
}

/// Whether some run of some test can FAIL, which must then blame the mutant's party.
fn kills(wiring: &Wiring, tests: &[Test], mutants: &Mutants, number: usize) -> bool {
    let mutant = mutants.get(number);
    let (party, mut machines) = (mutant.party, vec![None; wiring.parties.len()]);
    machines[party] = Some(Arc::new(mutant) as Arc<dyn Machine>);
    // A mutant that stops reading fills its queue, which no bound prevents in a real run.
    let simulator = create_simulator(&Wiring { bound: wiring.bound + 2, ..wiring.clone() }, &machines);

    let mut runs = tests.iter().flat_map(|test| simulator.all_runs(test, &few_states()).unwrap().runs);
    let failure = runs.find(|run| run.outcome.is_fail());
    failure.inspect(|run| assert_eq!(run.steps.last().unwrap().party, wiring.parties[party].name)).is_some()
}

#[test]
fn a_suite_takes_exactly_the_transitions_that_can_occur_and_its_own_specification_never_fails() {
    for (seed, mut random) in seeds(50) {
        let wiring = random_faulty_system(&mut random);
        let (naive, covered) = (
            Naive::new(&wiring),
            suite(&wiring, if seed % 4 == 0 { Strength::Races } else { Strength::Transitions }),
        );
        let moves =
            naive.explore().0.into_iter().flat_map(|from| naive.moves(&from)).filter(|step| !step.is_held);
        let possible: HashSet<_> = moves.filter_map(|step| Some((step.party, step.rule?))).collect();
        let aims = covered.suite.tests.iter().flat_map(|test| &test.aims);
        assert_eq!(
            aims.map(|aim| (wiring.party(&aim.party).unwrap(), aim.rule.0)).collect::<HashSet<_>>(),
            possible,
            "seed {seed}"
        );
        assert_eq!(possible.len() + covered.suite.uncovered.len(), covered.rule_count, "seed {seed}");
        let simulator = own_implementations(&wiring);
        for test in covered
            .suite
            .tests
            .iter()
            .chain([&random_walk(&wiring, seed, 4, &[], &|_, _| true)])
            .filter(|test| test.plan.len() < 30)
        {
            naive.replay(&test.plan);
            let runs = simulator.all_runs(test, &few_states()).unwrap().runs;
            assert!(!runs.iter().any(|run| run.outcome.is_fail()), "seed {seed}");
            assert!(runs.iter().any(|run| run.outcome == TestOutcome::Pass), "seed {seed}: {}", test.name);
        }
    }
}

#[test]
fn the_score_counts_only_mutants_that_real_runs_kill() {
    let (mut weaker, mut stronger) = (0, 0);
    for (seed, mut random) in seeds(3) {
        let wiring = random_system(&mut random);
        let (covered, mutants) = (suite(&wiring, Strength::States), Mutants::of(&wiring));
        let score = covered.score.unwrap();

        let killed = (0..mutants.count())
            .filter(|&number| kills(&wiring, &covered.suite.tests, &mutants, number))
            .count();
        assert!(
            killed >= score.killed && score.killed + score.unkillable == score.total,
            "seed {seed}: {killed}, {score:?}"
        );
        weaker += suite(&wiring, Strength::Transitions).score.unwrap().killed;
        stronger += score.killed;
    }
    assert!(stronger > weaker);
}

#[test]
fn a_wrong_target_needs_state_identification() {
    let wiring = line(vec![written("0 U1?a 1, 1 U1!x 2, 2 U1?a 3, 3 U1!y 0")], 4);
    let stays = [Some(written("0 U1?a 1, 1 U1!x 2, 2 U1?a 3, 3 U1!y 2"))];
    let fails = |strength| {
        let simulator = create_simulator(&wiring, &stays);
        suite(&wiring, strength)
            .suite
            .tests
            .iter()
            .any(|test| simulator.run(test, 0, MemoryBudget::default()).unwrap().outcome.is_fail())
    };
    assert_eq!([Strength::Transitions, Strength::States].map(fails), [false, true]);
}

#[test]
fn races_come_in_both_orders() {
    let wiring = line(
        vec![
            written("0 U1?a 1, 1 r1!m 2, 0 r1?m 2, 2 r1?m 2"),
            written("0 U2?b 1, 1 l2!m 2, 0 l2?m 2, 2 l2?m 2"),
        ],
        4,
    );
    let tests = suite(&wiring, Strength::Races).suite.tests;
    let stimuli = |test: &Test| {
        test.plan
            .iter()
            .filter(|step| step.action == Action::Stimulus)
            .map(|step| step.label.to_string())
            .collect::<String>()
    };
    let races: Vec<String> =
        tests.iter().filter(|test| test.race && test.name.contains("race")).map(stimuli).collect();
    assert_eq!(races, ["U1?aU2?b", "U2?bU1?a"]);
}

#[test]
fn a_stimulus_waits_for_silence_rather_than_excuse_its_party() {
    let wiring = line(vec![written("0 r1!m 1"), written("0 l2?m 1, 1 U2?a 2, 2 U2!x 3")], 4);
    let tests = suite(&wiring, Strength::Transitions).suite.tests;
    let actions: Vec<Action> = tests[0].plan.iter().map(|step| step.action).collect();
    assert_eq!(
        actions,
        [Action::Send, Action::Receive, Action::Quiescence, Action::Stimulus, Action::Response]
    );
}

#[test]
fn the_strongest_suite_kills_every_killable_mutant_of_the_examples() {
    for (folder, files) in
        [("connection", ["initiator", "responder"]), ("alternating-bit", ["sender", "receiver"])]
    {
        let read = |name| {
            let text = std::fs::read_to_string(format!(
                "{}/../../examples/{folder}/{name}.aut",
                env!("CARGO_MANIFEST_DIR")
            ))
            .unwrap();
            Arc::new(iopkit_ir::GraphMachine::from(aut::read(name, &text.replace("\"l1", "\"r1")).unwrap()))
                as Arc<dyn Machine>
        };
        let wiring = line(files.map(read).to_vec(), 2);
        let (covered, mutants) = (suite(&wiring, Strength::States), Mutants::of(&wiring));
        let survivors: Vec<usize> = (0..mutants.count())
            .filter(|&number| !kills(&wiring, &covered.suite.tests, &mutants, number))
            .collect();
        assert_eq!(survivors.len(), covered.score.unwrap().unkillable, "{folder}");
        let walks: Vec<Test> = (0..10).map(|seed| random_walk(&wiring, seed, 6, &[], &|_, _| true)).collect();
        assert!(survivors.iter().all(|&number| !kills(&wiring, &walks, &mutants, number)), "{folder}");
    }
}

/// More states than a monitor may hold explanations.
#[test]
fn a_very_long_chain_of_internal_steps_is_covered_and_judged() {
    let length = 210_000;
    let chain = |last: &str| {
        let steps = (1..length).map(|state| (state, Label::Internal, state + 1));
        machine(&Vec::from_iter(
            steps.chain([(0, Label::parse("U1?go"), 1), (length, Label::parse(last), 0)]),
        ))
    };
    let wiring = line(vec![chain("U1!done")], 4);
    let suite = suite(&wiring, Strength::Transitions).suite;
    assert_eq!((suite.tests.len(), suite.uncovered.len()), (1, 0));
    let outcome = |last| {
        create_simulator(&wiring, &[Some(chain(last))])
            .run(&suite.tests[0], 0, MemoryBudget::default())
            .unwrap()
            .outcome
    };
    assert!(outcome("U1!done") == TestOutcome::Pass && outcome("U1!wrong").is_fail());
}

/// The composition has more than 4^40 states, and only a run in which no message is read fills the window.
#[test]
fn transitions_beyond_the_reach_of_a_sweep_are_searched_one_by_one() {
    let mut sender = vec!["40 U1!full 41, 41 r1?ack 39".to_owned()];
    for (size, kind) in (0..40).flat_map(|size| (0..4).map(move |kind| (size, kind))) {
        let busy = 100 + 4 * size + kind;
        sender.push(format!(
            "{size} U1?put{kind} {busy}, {busy} r1!d{kind} {next}, {next} r1?ack {size}",
            next = size + 1
        ));
    }
    let receiver =
        (0..4).map(|kind| format!("0 l2?d{kind} {busy}, {busy} U2!got{kind} 9, 9 l2!ack 0", busy = kind + 1));
    let wiring = line(vec![written(&sender.join(",")), written(&receiver.collect::<Vec<_>>().join(","))], 40);
    let limits = Limits { states: 2_000, ..Limits::default() };
    assert_eq!(cover(&wiring, &CoverOptions { limits, ..CoverOptions::default() }).suite.uncovered, []);
}
