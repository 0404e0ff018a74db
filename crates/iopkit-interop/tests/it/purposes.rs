use iopkit_interop::drivers::Simulator;
use iopkit_interop::generate::{Method, Refusal, for_purpose};
use iopkit_interop::suite::{Action, Test};
use iopkit_interop::tester::TestOutcome;
use iopkit_interop::{Limits, Purpose, Wiring};
use iopkit_lts::{Label, MemoryBudget};

use crate::naive::{Naive, reach};
use crate::systems::{
    create_simulator, few_states, line, own_implementations, random_faulty_system, seeds, written,
};

fn generate(wiring: &Wiring, text: &str, method: Method) -> Result<Test, Refusal> {
    for_purpose(wiring, "test", &Purpose::parse(text, wiring).unwrap(), method, &Limits::default())
}

fn list_outcomes(simulator: &Simulator, test: &Test) -> Vec<TestOutcome> {
    simulator.all_runs(test, &few_states()).unwrap().runs.into_iter().map(|run| run.outcome).collect()
}

/// How many of the events some run can have in order, without the avoided one.
fn longest_prefix(naive: &Naive, events: &[Label], avoided: Option<&Label>) -> usize {
    let reached = reach([(naive.initial(), 0)], |(from, met)| {
        let moves = naive.moves(from).into_iter().filter(|step| !step.is_held);
        let is = |step: &crate::naive::Move, label: Option<&Label>| {
            step.action != Action::Drop && Some(&step.label) == label
        };
        moves
            .filter(|step| !is(step, avoided))
            .map(|step| (step.next.clone(), met + usize::from(is(&step, events.get(*met)))))
            .collect()
    });
    reached.into_iter().map(|(_, met)| met).max().unwrap()
}

#[test]
fn both_methods_find_a_test_exactly_for_feasible_purposes_and_it_can_pass_but_never_fail() {
    let (mut feasible, mut infeasible) = (0, 0);
    for (seed, mut random) in seeds(400) {
        let wiring = random_faulty_system(&mut random);
        let (naive, simulator) = (Naive::new(&wiring), own_implementations(&wiring));
        let labels: Vec<Label> = wiring
            .parties
            .iter()
            .flat_map(|party| party.machine.alphabet())
            .map(|label| label.to_graph_label())
            .collect();
        let events: Vec<Label> =
            (0..random.usize(1..=3)).filter_map(|_| random.choice(&labels).cloned()).collect();
        let avoided =
            random.choice(&labels).filter(|label| random.usize(..4) == 0 && !events.contains(label));
        let text = events.iter().map(Label::to_string).collect::<Vec<_>>().join(" . ")
            + &avoided.map(|label| format!(" avoid {label}")).unwrap_or_default();
        let (met, is_cut) = (longest_prefix(&naive, &events, avoided), naive.explore().1);
        for method in [Method::Bilateral, Method::Global].into_iter().filter(|_| !events.is_empty()) {
            match generate(&wiring, &text, method) {
                Ok(test) => {
                    assert_eq!(met, events.len(), "seed {seed}");
                    naive.replay(&test.plan);
                    let mut labels = test.plan.iter().map(|step| &step.label);
                    assert!(
                        events.iter().all(|event| labels.any(|label| label.to_graph_label() == *event)),
                        "seed {seed}"
                    );
                    let outcomes = list_outcomes(&simulator, &test);
                    assert!(
                        outcomes.contains(&TestOutcome::Pass) && !outcomes.iter().any(TestOutcome::is_fail),
                        "seed {seed}: {outcomes:?}"
                    );
                    assert!(
                        !simulator.run(&test, seed, MemoryBudget::default()).unwrap().outcome.is_fail(),
                        "seed {seed}"
                    );
                    assert_eq!(
                        create_simulator(&wiring, &[])
                            .run(&test, seed, MemoryBudget::default())
                            .unwrap()
                            .outcome,
                        TestOutcome::Pass,
                        "seed {seed}"
                    );
                    feasible += 1;
                }
                Err(Refusal::Infeasible(first)) => {
                    assert!(
                        met < events.len() && (is_cut || first == Some((met + 1, events[met].to_string()))),
                        "seed {seed}"
                    );
                    infeasible += 1;
                }
                Err(Refusal::Undecided(_)) => assert!(met < events.len() && is_cut, "seed {seed}"),
            }
        }
    }
    assert!(feasible > 100 && infeasible > 100, "{feasible} feasible, {infeasible} infeasible");
}

fn connection() -> Wiring {
    let initiator = written("0 U1?A 1, 1 r1!a 2, 2 r1?b 3, 2 r1?n 4, 2 r1?busy 4, 3 U1!B 0, 4 U1!N 0");
    line(vec![initiator, written("0 l2?a 1, 1 l2!b 0, 1 l2!n 0, 1 l2!busy 0")], 4)
}

fn outputs(test: &Test) -> String {
    let outputs = test.plan.iter().filter(|step| matches!(step.action, Action::Send | Action::Response));
    outputs.map(|step| step.label.to_string()).collect::<Vec<_>>().join(" ")
}

#[test]
fn derived_purposes_mirror_lower_events_and_keep_every_cause_of_an_upper_one() {
    let derived = |text| {
        generate(&connection(), text, Method::Bilateral)
            .unwrap()
            .derived
            .into_iter()
            .map(|own| own.purpose)
            .collect::<Vec<_>>()
    };
    assert_eq!(derived("l2?a.U1!N"), ["r1!a . U1!N", "l2?a . (l2!busy | l2!n)"]);
    assert_eq!(derived("r1!a . l2?a . U1!B"), ["r1!a . U1!B", "l2?a . l2!b"]);
}

#[test]
fn alternatives_and_barred_events_shape_the_run() {
    let run = |text| generate(&connection(), text, Method::Bilateral).map(|test| outputs(&test));
    assert_eq!(run("U1!N avoid l2!n").unwrap(), "r1!a l2!busy U1!N");
    assert_eq!(run("(S2.l2!b | l2!n) . U1!* avoid U1!B").unwrap(), "r1!a l2!n U1!N");
    assert_eq!(run("U1!B . not r1!a . U1!N"), Err(Refusal::Infeasible(Some((2, "U1!N".to_owned())))));
    assert_eq!(run("U1?A . not l2!n | l2!b . U1!N . l2!n").unwrap(), "r1!a l2!busy U1!N r1!a l2!n");
}

#[test]
fn a_barred_event_after_an_early_match_does_not_lose_a_later_one() {
    let wiring = line(vec![written("0 U1!a 1, 1 U1!x 2, 2 U1!a 3, 3 U1!b 4")], 4);
    assert_eq!(
        outputs(&generate(&wiring, "U1!a . not U1!x . U1!b", Method::Bilateral).unwrap()),
        "U1!a U1!x U1!a U1!b"
    );
}

#[test]
fn fields_constrain_a_message() {
    let wiring = line(vec![written("0 U1!M{qos:0} 1, 0 U1!M{qos:1} 1")], 4);
    assert_eq!(outputs(&generate(&wiring, "S1.U1!M {qos: 1}", Method::Bilateral).unwrap()), "U1!M{qos:1}");
    assert!(generate(&wiring, "U1!M{qos: 2}", Method::Bilateral).is_err());
}

#[test]
fn a_tgv_purpose_has_regular_expressions_otherwise_accept_and_refuse() {
    let text = "des (1, 6, 4)\n(1, \"l2!n\", 3)\n(1, \"U1!.*N\", 0)\n(1, \"*\", 1)\n(0, ACCEPT, 0)\n(3, REFUSE, 3)\n";
    let test = generate(&connection(), text, Method::Bilateral).unwrap();
    assert_eq!(outputs(&test), "r1!a l2!busy U1!N");
    assert!(list_outcomes(&own_implementations(&connection()), &test).contains(&TestOutcome::Pass));
}

#[test]
fn unrelated_events_may_be_seen_in_either_order_and_related_ones_may_not() {
    let apart = line(vec![written("0 U1!a 1"), written("0 U2!b 1")], 4);
    let test = generate(&apart, "U1!a . U2!b", Method::Bilateral).unwrap();
    assert_eq!(list_outcomes(&own_implementations(&apart), &test), [TestOutcome::Pass]);
    let first = written("0 r1?m 1, 0 r1?n 1, 1 U1!a 2");
    let linked = line(vec![first, written("0 U2!b 1, 1 l2!m 2, 1 l2!n 2, 0 l2!n 3, 3 U2!b 4")], 4);
    let test = generate(&linked, "U1!a . U2!b", Method::Bilateral).unwrap();
    let passes = |second| {
        list_outcomes(&create_simulator(&linked, &[None, Some(written(second))]), &test)
            .contains(&TestOutcome::Pass)
    };
    assert!(passes("0 l2!n 1, 1 U2!b 2") && !passes("0 U2!b 1, 1 l2!n 2"));
}

#[test]
fn a_bad_purpose_names_its_cause() {
    let error = |text| Purpose::parse(text, &connection()).unwrap_err().to_string();
    assert_eq!(error("l9!a"), "there is no port `l9`; the ports are `U1`, `l2`, `r1`");
    assert_eq!(error("U1!X"), "there is no event `U1!X`; that port has `U1!B`, `U1!N`, `U1?A`");
    assert_eq!(error("S3.U1!B"), "there is no party `S3`; the parties are `S1`, `S2`");
    assert_eq!(error("U1!B ."), "expected an event at the end");
    assert_eq!(error("des (0,1,1)\n(0, \"x.*\", 0)"), "the purpose:2: `x.*` matches no event of the system");
}

#[test]
fn no_purpose_text_causes_a_panic() {
    let pieces = [
        "U1!B",
        "r1?b",
        "S1",
        ".",
        " . ",
        "|",
        "(",
        ")",
        "not ",
        " avoid ",
        "\"",
        "\\",
        "{",
        "}",
        "a: 1",
        "#",
        "3",
        "*",
        "é",
        "delta",
        "tau",
        "l2!",
        "des (",
        "0,",
        "\n(0,",
        ",1)",
        "ACCEPT",
        "REFUSE",
        "4000000000",
    ];
    let wiring = connection();
    for (_, mut random) in seeds(5_000) {
        let text: String = (0..random.usize(..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        if let Ok(purpose) = Purpose::parse(&text, &wiring) {
            assert_eq!(purpose.to_string(), text.trim());
            for_purpose(&wiring, "test", &purpose, Method::Bilateral, &Limits::default()).ok();
        }
    }
}

#[test]
fn very_many_causes_of_an_upper_event_are_derived_as_any_message() {
    let each = |label: &str| Vec::from_iter((0..200).map(|kind| format!("0 {label}{kind} 1"))).join(",");
    let wiring = line(vec![written(&each("r1!m")), written(&(each("l2?m") + ", 1 U2!done 2"))], 4);
    assert_eq!(generate(&wiring, "U2!done", Method::Bilateral).unwrap().derived[0].purpose, "r1!*");
}

/// Here the wanted move is a dead end, so the search must come back for the moves that it left out.
#[test]
fn a_wide_state_is_searched_whole_if_need_be() {
    let choices = (1..200).map(|kind| format!("0 U1?m{kind} 0"));
    let trap = "0 U1?a 1, 1 r1?never 3, 0 U1?key 2, 2 U1?a 3, 3 U1!x 0".to_owned();
    let wiring =
        line(vec![written(&Vec::from_iter(choices.chain([trap])).join(",")), written("0 l2?m 0")], 4);
    let purpose = Purpose::parse("U1?m7 . U1?a . U1!x", &wiring).unwrap();
    let test = for_purpose(&wiring, "wide", &purpose, Method::Bilateral, &Limits::default()).unwrap();
    assert_eq!(
        Vec::from_iter(test.plan.iter().map(|step| step.label.to_string())),
        ["U1?m7", "U1?key", "U1?a", "U1!x"]
    );
}
