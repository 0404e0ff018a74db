use iopkit_audit::{Baseline, Dropped, Finding, Rule, audit, psteq, reco, select};

use crate::{lts, suite};

fn findings(rules: &[Rule], tests: &[&str]) -> Vec<Finding> {
    audit(&suite(&tests.iter().map(|test| lts(test)).collect::<Vec<_>>()), rules).findings
}

fn named(rule: Rule, tests: &[&str]) -> Vec<String> {
    findings(&[rule], tests).iter().map(|finding| finding.tests.join(" ")).collect()
}

const NOTHING: [&str; 0] = [];
const WANTS_X: &str = "0 p!a 1; 1 p?x 2; 2 pass 2";
const WANTS_Y: &str = "0 p!a 1; 1 p?y 2; 2 pass 2";
const TAKES_BOTH: &str = "0 p!a 1; 1 p?x 2; 1 p?y 2; 2 pass 2";
const REFUSES_Y: &str = "0 p!a 1; 1 p?x 2; 2 pass 2; 1 p?y 3; 3 fail 3";
const GOES_ON: &str = "0 p!a 1; 1 p?x 2; 2 p!b 3; 3 p?z 4; 4 pass 4";

#[test]
fn one_finding_holds_all_sides_of_a_divergence_with_the_odd_one_first() {
    let found = findings(&[Rule::Contradiction], &[WANTS_X, GOES_ON, WANTS_Y, REFUSES_Y]);
    assert_eq!(found.len(), 1);
    assert_eq!(found[0].stimuli, ["p!a"]);
    assert_eq!(found[0].sides[0].tests, ["t2"]);
    assert_eq!(found[0].tests.len(), 4);
}

#[test]
fn what_one_implementation_could_satisfy_is_no_contradiction() {
    for other in [
        TAKES_BOTH,
        "0 p!b 1; 1 p?y 2",
        "0 p!a 1; 1 q?y 2; 2 p?x 3",
        "0 p!a 1; 1 p!b 2; 2 p?y 3",
        "0 p!a 1; 1 p?y 2; 2 pass 2; 1 p?x 3; 3 inconc 3",
    ] {
        assert_eq!(named(Rule::Contradiction, &[WANTS_X, other]), NOTHING, "{other}");
    }
}

#[test]
fn silence_contradicts_a_response() {
    assert_eq!(named(Rule::Contradiction, &[WANTS_X, "0 p!a 1; 1 delta 2; 2 pass 2"]), ["t0 t1"]);
}

#[test]
fn a_verdict_conflict_needs_a_run_that_passes_one_and_fails_the_other() {
    assert_eq!(named(Rule::VerdictConflict, &[TAKES_BOTH, REFUSES_Y]), ["t0 t1"]);
    assert_eq!(named(Rule::VerdictConflict, &[TAKES_BOTH, WANTS_X]), NOTHING);
    let found = findings(&Rule::defaults(), &[WANTS_Y, REFUSES_Y]);
    assert_eq!(found.iter().map(|finding| finding.rule).collect::<Vec<_>>(), [Rule::Contradiction]);
}

#[test]
fn duplicates_may_be_folded_and_numbered_differently() {
    let unfolded = "0 p!a 5; 5 tau 1; 1 p?x 2; 2 p!a 3; 3 p?x 0";
    assert_eq!(named(Rule::Duplicate, &["0 p!a 1; 1 p?x 0", unfolded, WANTS_X]), ["t0 t1"]);
    assert_eq!(named(Rule::Duplicate, &[TAKES_BOTH, REFUSES_Y, "0 pass 0", "0 pass 0"]), NOTHING);
}

#[test]
fn tests_that_check_or_send_nothing_are_found() {
    let accepts_silence = "0 p!a 1; 1 p?x 2; 1 delta 2; 2 pass 2";
    assert_eq!(named(Rule::CannotFail, &["0 p!a 1; 1 pass 1", WANTS_X, accepts_silence]), ["t0", "t2"]);
    assert_eq!(named(Rule::SendsNothing, &["0 p?x 1", "0 pass 0", WANTS_X, ""]), ["t0", "t1"]);
}

#[test]
fn response_inconsistencies_are_classified() {
    let overlapping = "0 p!a 1; 1 p?y 2; 1 p?z 2";
    for (other, kind) in [(WANTS_X, "subset"), (overlapping, "overlap"), ("0 p!a 1; 1 p?z 2", "disjoint")] {
        let found = findings(&[Rule::ResponseInconsistency], &[TAKES_BOTH, other]);
        assert!(found[0].message.contains(kind), "{}", found[0].message);
    }
}

#[test]
fn the_weak_form_lets_a_concurrent_test_take_a_response_early() {
    let sequential = "0 p!a 1; 1 q!b 2; 2 p?x 3";
    let concurrent = "0 p!a 1; 1 q!b 2; 2 p?x 3; 1 p?x 4; 4 q!b 3";
    assert_eq!(named(Rule::ResponseInconsistency, &[sequential, concurrent]), ["t0 t1"]);
    assert_eq!(named(Rule::WeakResponseInconsistency, &[sequential, concurrent]), NOTHING);
    assert_eq!(named(Rule::WeakResponseInconsistency, &[WANTS_X, TAKES_BOTH]), ["t0 t1"]);
}

#[test]
fn direction_and_subsumption() {
    assert_eq!(named(Rule::Direction, &[WANTS_X, "0 p!a 1; 1 p!b 2"]), ["t0 t1"]);
    assert_eq!(named(Rule::Direction, &[WANTS_X, WANTS_Y]), NOTHING);
    assert_eq!(named(Rule::Subsumed, &[GOES_ON, WANTS_X, WANTS_Y]), ["t1 t0"]);
}

#[test]
fn selection_drops_repeats_and_prefixes_and_keeps_stricter_tests() {
    let tests = [WANTS_X, WANTS_X, GOES_ON, WANTS_Y, TAKES_BOTH].map(lts);
    assert_eq!(select(&suite(&tests)), [0, 1].map(|test| Dropped { test, covered_by: 2 }));
}

#[test]
fn a_baseline_knows_a_finding_until_it_gains_a_test() {
    let of = |count| findings(&[Rule::Duplicate], &vec![WANTS_X; count]);
    let baseline = Baseline::of(&of(3));
    assert_eq!([2, 3, 4].map(|count| baseline.knows(&of(count)[0])), [true, true, false]);
}

#[test]
fn a_response_before_the_next_stimulus_breaks_both_relations() {
    let [eager, patient] = ["0 p!a 1; 1 q!b 2; 2 p?x 3", "0 p!a 1; 1 p?x 2; 2 q!b 3"].map(lts);
    let consistency = reco(&eager, &patient).unwrap();
    assert_eq!(consistency.inconsistent_states, [[2], [1]]);
    assert_eq!(
        (consistency.stimuli, &consistency.responses[1]),
        (vec!["p!a".to_owned()], &vec!["p?x".to_owned()])
    );
    assert_eq!((psteq(&eager, &patient), psteq(&eager, &eager)), (Ok(false), Ok(true)));
}

#[test]
fn a_baseline_lists_only_the_partial_tests_that_it_was_given() {
    let baseline = iopkit_audit::Baseline::of(&[]).with_partial_tests(["M.known".to_owned()]);
    assert_eq!(["M.known", "M.new"].map(|name| baseline.lists_partial_test(name)), [true, false]);
}
