use iopkit_audit::Rule;

use crate::{assert_pairs, findings};

const HELPERS: &str = r#"
    function check(template Cause cause) runs on C {
        var Reply got;
        p.receive(t_reply) -> value got;
        if (not match(got.cause, cause)) { setverdict(fail) }
        setverdict(pass);
    }
    function skim(template Reply wanted) runs on C { alt { [] p.receive(wanted) { setverdict(pass) } [] p.receive { repeat } } }
    function tolerate(template Reply wanted) runs on C { alt { [] p.receive(wanted) { setverdict(pass) } [] p.receive { setverdict(inconc) } } }
    function child(template Reply wanted) runs on C { p.send(1); expect(wanted) }
    function quiet(verdicttype on_reply, verdicttype on_silence) runs on C {
        guard.start;
        alt { [] p.receive(t_reply) { setverdict(on_reply) } [] guard.timeout { setverdict(on_silence) } }
    }
    function busy_is(verdicttype outcome) runs on C {
        alt { [] p.receive(t_reply(GONE)) { setverdict(pass) } [] p.receive(t_reply(BUSY)) { setverdict(outcome) } }
    }
"#;

#[test]
fn provably_disjoint_expectations_contradict() {
    let parallel = |cause| format!("var C c := C.create; c.start(child(t_reply({cause}))); c.done");
    assert_pairs(
        Rule::Contradiction,
        true,
        HELPERS,
        &[
            ["p.send(1); expect(t_reply(BUSY))", "p.send(1); expect(t_reply(GONE))"],
            ["p.send(1); p.receive(integer:(1..5))", "p.send(1); p.receive(integer:(6, 7))"],
            ["p.send(1); p.receive(integer:complement(3))", "p.send(1); p.receive(3)"],
            ["p.send(1); p.receive(Either:{ number := ? })", "p.send(1); p.receive(Either:{ reply := ? })"],
            ["p.send(1); check(BUSY)", "p.send(1); check((GONE, OTHER))"],
            ["p.send(1); check(BUSY)", "p.send(1); expect(t_reply(GONE))"],
            ["p.send(1); quiet(pass, fail)", "p.send(1); quiet(fail, pass)"],
            [
                "if (mp_flag) { q.send(0) } p.send(rnd()); check(BUSY); p.send(2)",
                "if (mp_flag) { q.send(0) } p.send(rnd()); check(GONE); p.send(3)",
            ],
            [&parallel("BUSY"), &parallel("GONE")],
        ],
    );
}

#[test]
fn nothing_unproved_is_a_contradiction() {
    let parallel = |cause, sent| {
        format!("var C c := C.create; c.start(child(t_reply({cause}))); q.send({sent}); c.done")
    };
    let optional = |cause| format!("if (mp_flag) {{ p.send(1); check({cause}) }}");
    assert_pairs(
        Rule::Contradiction,
        false,
        HELPERS,
        &[
            ["p.send(1); expect(t_reply(BUSY))", "p.send(2); expect(t_reply(GONE))"],
            ["p.send(1); expect(t_reply(BUSY))", "p.send(1); expect(t_reply(?, 4))"],
            ["p.send(1); p.receive(t_absent)", "p.send(1); p.receive(t_also_absent)"],
            ["p.send(1); p.receive(mp_count)", "p.send(1); p.receive(3)"],
            ["p.send(1); p.receive(1)", "p.send(1); q.receive(2)"],
            ["p.send(1); p.trigger(1)", "p.send(1); p.trigger(2)"],
            ["p.send(1); p.receive({ 1, 2 })", "p.send(1); p.receive({ 2, 1 })"],
            ["p.send(1); skim(t_reply(BUSY))", "p.send(1); skim(t_reply(GONE))"],
            ["p.send(1); tolerate(t_reply(BUSY))", "p.send(1); tolerate(t_reply(GONE))"],
            [
                "p.send(1); if (mp_flag) { setverdict(fail) }",
                "p.send(1); if (not mp_flag) { setverdict(fail) }",
            ],
            ["check(BUSY)", "check(GONE)"],
            [&optional("BUSY"), &optional("GONE")],
            [&parallel("BUSY", 1), &parallel("GONE", 2)],
        ],
    );
}

#[test]
fn tests_that_are_selected_for_different_implementations_do_not_contradict() {
    let bodies = ["p.send(1); check(BUSY)", "p.send(1); check(GONE)"];
    let count =
        |control| findings(Rule::Contradiction, &format!("{HELPERS} control {{ {control} }}"), &bodies).len();
    assert_eq!(count("if (mp_flag) { execute(T0()) } else { execute(T1()) }"), 0);
    assert_eq!(count("if (mp_flag and wanted(\"T0\")) { execute(T0()) } if (mp_flag) { execute(T1()) }"), 1);
}

#[test]
fn findings_that_part_at_the_same_lines_are_one() {
    let helpers =
        "function granted() runs on C { p.receive(1) }\nfunction refused() runs on C { p.receive(2) }";
    let bodies =
        ["q.send(1); granted()", "q.send(1); refused()", "q.send(2); granted()", "q.send(2); refused()"];
    let found = findings(Rule::Contradiction, helpers, &bodies);
    assert_eq!((found.len(), found[0].tests.len()), (1, 4));
}

#[test]
fn a_finding_says_what_clashes_and_where() {
    let finding =
        findings(Rule::Contradiction, HELPERS, &["p.send(1); check(BUSY)", "p.send(1); check(GONE)"])
            .remove(0);
    assert_eq!(finding.stimuli, ["p!1"]);
    assert_eq!(finding.details, ["response.cause must be BUSY for the first and GONE for the second"]);
    assert_eq!(
        finding.sides[1].call_chain.iter().map(|at| at.scope.as_str()).collect::<Vec<_>>(),
        ["M.T1", "check"]
    );
}

#[test]
fn verdicts_conflict_only_on_the_same_response_after_the_same_stimuli() {
    assert_pairs(
        Rule::VerdictConflict,
        true,
        HELPERS,
        &[["p.send(1); busy_is(pass)", "p.send(1); busy_is(fail)"]],
    );
    assert_pairs(
        Rule::VerdictConflict,
        false,
        HELPERS,
        &[
            ["p.send(1); busy_is(pass)", "p.send(1); busy_is(inconc)"],
            ["p.send(1); expect(t_reply)", "p.send(1); expect(t_reply(BUSY))"],
            ["p.send(1); check(?)", "p.send(1); check(BUSY)"],
            [
                "q.send(0); if (mp_flag) { p.send(1) } busy_is(pass)",
                "q.send(0); if (mp_flag) { p.send(2) } busy_is(fail)",
            ],
        ],
    );
}
