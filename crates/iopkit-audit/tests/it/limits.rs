use iopkit_audit::{ComparisonLimit, LimitReached, Rule, audit, inconsistent_pairs, psteq};
use iopkit_lts::Lts;

use crate::{lts, suite};

fn generated(count: usize, transition: impl Fn(usize) -> String) -> Lts {
    lts(&(0..count).map(transition).collect::<String>())
}

#[test]
fn cycles_of_different_lengths_are_compared_without_their_product() {
    let cycles =
        [9973, 10_007].map(|length| generated(length, |at| format!("{at} p!a {};", (at + 1) % length)));
    let audit = audit(&suite(&cycles), &[Rule::Duplicate]);
    assert_eq!((audit.findings[0].tests.len(), audit.limits.len()), (2, 0));
}

#[test]
fn tests_with_the_same_few_events_are_told_apart() {
    let spelling = |number: usize| {
        generated(14, |at| format!("{at} p!{} {};", if at < 2 { at } else { number >> (at - 2) & 1 }, at + 1))
    };
    let tests: Vec<Lts> = (0..4096).chain([77]).map(spelling).collect();
    let findings = audit(&suite(&tests), &[Rule::Duplicate]).findings;
    assert_eq!(findings.iter().map(|finding| &finding.tests).collect::<Vec<_>>(), [&["t77", "t4096"]]);
}

#[test]
fn states_too_wide_to_compare_give_no_finding_and_say_so() {
    let of = |width| {
        let tests = ["x", "y"].map(|name| generated(width, |at| format!("0 p!a 1; 1 p?{name}{at} 2;")));
        let audit = audit(&suite(&tests), &[Rule::Contradiction]);
        (audit.findings.len(), Vec::from_iter(audit.limits))
    };
    assert_eq!([of(100), of(1001)], [(1, vec![]), (0, vec![ComparisonLimit::EdgePairs])]);
}

#[test]
fn too_many_pairs_are_refused() {
    let tests: Vec<Lts> = (0..3000).map(|at| lts(&format!("0 p!a 1; 1 p?r{} 2", at % 2))).collect();
    assert_eq!(inconsistent_pairs(&suite(&tests)), Err(LimitReached));
}

#[test]
fn a_test_too_nondeterministic_to_follow_is_partial() {
    let test = generated(30_000, |at| format!("{at} tau {0}; {at} p!a{at} {0};", at + 1));
    assert!(suite(&[test]).tests[0].partial.is_some());
}

#[test]
fn partial_stimuli_equivalence_of_very_wide_tests_is_refused() {
    let wide = generated(5000, |at| format!("0 p?r{at} 1; 1 p!s{at} 2;"));
    assert_eq!(psteq(&wide, &wide), Err(LimitReached));
}

/// The two part at 90,000 points, each at the end of a longer run.
#[test]
fn cycles_that_part_at_every_pair_of_states_give_one_finding() {
    let tests = [(300, "x"), (301, "y")].map(|(length, answer)| {
        generated(length, |at| {
            format!("0 p!s 1; {0} p?a {1}; {0} p?{answer} 9999;", at + 1, (at + 1) % length + 1)
        })
    });
    let audit = audit(&suite(&tests), &[Rule::Contradiction]);
    assert_eq!((audit.findings.len(), audit.limits.len()), (1, 0));
}

#[test]
fn classes_that_are_not_compared_are_recorded() {
    let list_limits = |class_count| {
        let tests: Vec<Lts> =
            (0..class_count).map(|index| lts(&format!("0 p!a 1; 1 q{index}?b 2"))).collect();
        Vec::from_iter(audit(&suite(&tests), &[Rule::VerdictConflict]).limits)
    };
    assert_eq!([list_limits(1400), list_limits(1500)], [vec![], vec![ComparisonLimit::ClassPairs]]);
}

/// Both classes accept the response `shared`, after which only the last test of each class contradicts the other.
#[test]
fn tests_that_are_not_compared_are_recorded() {
    let run_audit = |class_size: usize| {
        let tests = ["x", "y"].into_iter().flat_map(|response| {
            (1..=class_size).map(move |number| {
                let tail = if number == class_size { format!("3 p?{response} 4") } else { String::new() };
                lts(&format!("0 p!a 1; 1 p?{response} 2; 1 p?shared 3;{tail}"))
            })
        });
        let audit = audit(&suite(&Vec::from_iter(tests)), &[Rule::Contradiction]);
        (audit.findings.len(), Vec::from_iter(audit.limits))
    };
    assert_eq!(run_audit(100), (1, vec![]));
    assert_eq!(run_audit(800).1, [ComparisonLimit::TestPairs]);
}
