use std::path::Path;

use fastrand::Rng;
use iopkit_audit::{ComparisonLimit, Rule, audit};
use iopkit_ttcn3::{Options, syntax_errors};

use crate::syntax::TOUR;
use crate::{module, parse, suite};

#[test]
fn what_is_lost_to_a_limit_equals_nothing() {
    for (definitions, body) in [
        ("function f(integer n) runs on C { p.send(n); f(n + 1) }", "f(0)"),
        ("altstep a() runs on C { [] a() {} }", "p.send(1); a()"),
        ("const integer a := b + b; const integer b := a + a;", "p.send(a)"),
        ("", "var List l := {}; for (var integer i := 0; i < 40; i := i + 1) { l := { l, l } } p.send(l)"),
        ("", "if (testcasename() == \"T0\") { p.send(1) } else { p.send(2) }"),
        ("", "p.send(\"caf\u{fffd}\")"),
    ] {
        let suite = suite(definitions, &[body, body]);
        assert!(suite.tests.iter().all(|test| test.partial.is_some()), "{body}");
        assert!(audit(&suite, &[Rule::Duplicate]).findings.is_empty());
    }
}

#[test]
fn a_template_that_unfolds_without_end_is_cut_off() {
    let suite = suite("template integer t(integer n) := (t(n + 1), t(n + 1));", &["p.send(t(0))"]);
    assert!(suite.tests[0].partial.is_some());
}

#[test]
fn the_deepest_calls_fit_on_the_stack() {
    let nested = |next| {
        format!("{} f{next}() {}", "alt { [] p.receive { while (mp_flag) {".repeat(4), "} } }".repeat(4))
    };
    let chain: String =
        (0..600).map(|at| format!("function f{at}() runs on C {{ {} }}", nested(at + 1))).collect();
    assert!(suite(&chain, &["f0()"]).tests[0].partial.is_some());
}

#[test]
fn endless_loops_and_many_branches_are_modelled_completely() {
    let branches: String = (0..60)
        .map(|at| format!("if (mp_count == {at}) {{ p.send({at}); v_level := v_level * 2 }}"))
        .collect();
    let suite = suite(
        "",
        &[
            "while (true) {}",
            "while (true) { p.send(1) }",
            "label l; goto l",
            &(branches + "p.send(v_level)"),
        ],
    );
    assert!(suite.tests.iter().all(|test| test.partial.is_none() && test.graph.states().len() < 200));
}

#[test]
fn deep_nesting_is_refused_and_long_chains_are_not() {
    for (open, close) in
        [("(", ")"), ("{", "}"), ("not ", ""), ("f(", ")"), ("-", ""), ("T:", ""), ("decmatch ", "")]
    {
        let text = module("", &[&format!("p.send({}1{})", open.repeat(20_000), close.repeat(20_000))]);
        assert!(parse(&[("M.ttcn", &text)], &[]).syntax_errors()[0].message.contains("deep"), "{open}");
    }
    let long =
        format!("if (false) {{}} {} p.send(0{})", "else if (false) {}".repeat(5000), " + 1".repeat(5000));
    assert_eq!(crate::run_of(&suite("", &[&long])), ["p!5000"]);
}

#[test]
fn macros_and_includes_end_at_their_limits() {
    let doubling: String = (0..40).map(|at| format!("#define M{} M{at} M{at}\n", at + 1)).collect();
    for text in
        [format!("#define M0 {}\n{doubling}M40", "x ".repeat(2000)), "#include \"M.ttcnpp\"\n".to_owned()]
    {
        assert!(
            parse(&[("M.ttcnpp", &text)], &[]).syntax_errors()[0].message.contains("macros and includes")
        );
    }
}

fn repeated(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

#[test]
fn shared_parts_of_a_value_are_looked_at_once() {
    let doubling = repeated(60, |at| format!("template integer t{} := (t{at}, t{at});", at + 1));
    let changes = repeated(60, |at| format!("if (mp_count == {at}) {{ r.id := 1 }} else {{ r.id := 2 }}"));
    for (body, sent) in [
        ("p.send(ispresent(t60))".to_owned(), "p!true"),
        (format!("var Reply r := mp_reply; {changes} p.send(r.cause)"), "p!Cause:mp_reply.cause"),
    ] {
        let definitions = format!("modulepar Reply mp_reply; template integer t0 := (1, 2); {doubling}");
        assert_eq!(crate::run_of(&suite(&definitions, &[&body])), [sent]);
    }
}

#[test]
fn a_test_that_is_too_wide_is_cut_off() {
    for body in [
        format!("alt {{ {} }}", repeated(15_000, |at| format!("[] p.receive({at}) {{}}"))),
        "C.create.start(one());".repeat(30_000),
    ] {
        let suite = suite("function one() runs on C { p.send(1) }", &[&body]);
        assert!(suite.tests[0].partial.as_ref().is_some_and(|reason| reason.contains("larger")));
    }
}

#[test]
fn a_response_at_the_limit_on_depth_is_whole_or_lost() {
    let body = |depth| {
        format!("p.send(1); interleave {{ [] p.receive(mp_count{}) {{}} }}", " + mp_count".repeat(depth))
    };
    let bodies: Vec<String> = (3996..4003).map(body).collect();
    let suite = suite("", &bodies.iter().map(String::as_str).collect::<Vec<_>>());
    assert!(suite.tests[0].partial.is_none() && suite.tests[6].partial.is_some());
    for test in &suite.tests {
        assert!(test.graph.typical_run().into_iter().all(|event| !suite.meaning.describe(event).is_empty()));
    }
    assert!(audit(&suite, &Rule::defaults()).findings.is_empty());
}

#[test]
fn a_cycle_of_public_imports_ends() {
    let tests = module("public import from L all;", &["p.send(c)"]);
    let library = "module L { public import from M all; const integer c := 4 }";
    assert_eq!(crate::run_of(&crate::suites(&[("M.ttcn", &tests), ("L.ttcn", library)])[0]), ["p!4"]);
}

#[test]
fn broken_text_is_read_once() {
    for (text, cause) in [
        (format!("module M {{ \"{}", "\\\"".repeat(200_000)), "string never ends"),
        ("#include \"M.ttcnpp\"\n".repeat(20_000), "macros and includes"),
    ] {
        assert!(parse(&[("M.ttcnpp", &text)], &[]).syntax_errors()[0].message.contains(cause));
    }
}

#[test]
fn damaged_modules_never_cause_a_panic() {
    let words: Vec<&str> = TOUR.split_inclusive([' ', '(', ')', '.', ';', '\n']).collect();
    let mut rng = Rng::with_seed(1);
    let rounds = std::env::var("IOPKIT_FUZZ_ROUNDS").map_or(300, |rounds| rounds.parse().unwrap());
    for _ in 0..rounds {
        let mut damaged = words.clone();
        for _ in 0..rng.usize(1..8) {
            let (at, other) = (rng.usize(..damaged.len()), words[rng.usize(..words.len())]);
            match rng.u8(..4) {
                0 => damaged[at] = "",
                1 => damaged.insert(at, other),
                // A word that ends alike often leaves the module well-formed, so that evaluation is tried too.
                _ => {
                    damaged[at] = words
                        .iter()
                        .cycle()
                        .skip(rng.usize(..words.len()))
                        .find(|word| {
                            word.bytes().last() == damaged[at].bytes().last() || damaged[at].is_empty()
                        })
                        .unwrap()
                }
            }
        }
        let program = parse(&[("M.ttcnpp", &damaged.concat())], &[]);
        let read = |_: &Path| Ok::<_, ()>(damaged.concat());
        assert_eq!(syntax_errors(&[Path::new("M.ttcnpp")], &[], read).unwrap(), program.syntax_errors());
        program.map_suites(&Options::default(), |_| true, |suite| audit(&suite, &Rule::ALL));
    }
}

#[test]
fn tests_that_meet_at_every_level_of_a_recursion_reach_the_limit_only_once() {
    let definitions = "function f(integer expected, integer times := 1) runs on C {
        for (var integer i := 5; i & times; i := i + 1) {
            timer patience := 27.0;
            p.send(1);
            patience.start;
            alt { [] p.receive(expected) {} [] patience.timeout { setverdict(fail) } }
        }
        f(1)
    }";
    let audit = audit(&suite(definitions, &["f(1)", "f(2)"]), &[Rule::ResponseInconsistency]);
    assert_eq!(
        (audit.findings.len(), Vec::from_iter(audit.limits)),
        (0, vec![ComparisonLimit::SubsetStates])
    );
}

#[test]
fn a_proof_that_a_limit_leaves_undecided_is_recorded() {
    let run_audit = |alternative_count: usize| {
        let bodies = [0, 1000].map(|first_id| {
            let alternatives =
                (0..alternative_count).map(|index| format!("{{ {}, ?, * }}", first_id + index));
            format!(
                "p.send(1); p.receive(Reply:({}))",
                alternatives.map(|list| format!("Reply:{list}")).collect::<Vec<_>>().join(", ")
            )
        });
        let audit = audit(&suite("", &[&bodies[0], &bodies[1]]), &[Rule::Contradiction]);
        (audit.findings.len(), Vec::from_iter(audit.limits))
    };
    assert_eq!([run_audit(20), run_audit(500)], [(1, vec![]), (0, vec![ComparisonLimit::ProofSize])]);
}

#[test]
fn conditions_past_the_limit_are_recorded_only_if_they_may_conflict() {
    let list_limits = |last_field: &str| {
        let checks: String =
            (0..12).map(|id| format!("if (got.id == {id}) {{ setverdict(fail) }}")).collect();
        let checking = format!(
            "var Reply got; p.send(1); p.receive(t_reply) -> value got; {checks} if (got.{last_field}) {{ setverdict(fail) }}"
        );
        let audit =
            audit(&suite("", &[&checking, "p.send(1); p.receive(t_reply(BUSY))"]), &[Rule::Contradiction]);
        assert!(audit.findings.is_empty());
        Vec::from_iter(audit.limits)
    };
    assert_eq!(list_limits("cause != GONE"), [ComparisonLimit::ProofSize]);
    assert_eq!(list_limits("note == \"none\""), []);
}

#[test]
fn a_contradiction_between_two_small_classes_among_many_is_found() {
    let parameters: String = (0..100).map(|index| format!("modulepar integer mp_{index};")).collect();
    let expected = (0..200).map(|index| format!("mp_{}", index / 2)).chain(["200".into(), "201".into()]);
    let bodies: Vec<String> = expected.map(|value| format!("p.send(1); p.receive({value})")).collect();
    let audit = audit(
        &suite(&parameters, &Vec::from_iter(bodies.iter().map(String::as_str))),
        &[Rule::Contradiction],
    );
    assert_eq!(Vec::from_iter(audit.findings.iter().map(|finding| &finding.tests)), [&["M.T200", "M.T201"]]);
    assert!(audit.limits.is_empty());
}
