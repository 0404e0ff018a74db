use iopkit_audit::{Rule, audit};
use iopkit_ttcn3::Options;

use crate::{assert_pairs, module, parse, run_of, suite, suites};

const HELPERS: &str = r#"
    const integer c_two := 1 + 1;
    type function Body(integer number) runs on C;
    template Reply t_busy modifies t_base := { cause := BUSY }
    template Reply t_base := { 1, GONE, omit }
    function greet(integer number, boolean twice := false) runs on C { p.send(number); if (twice) { p.send(number) } }
    function once(integer number) runs on C { p.send(number) }
    function again(integer number) runs on C { p.send(number) }
    function other(integer number) runs on C { q.send(number) }
    function level() runs on C { p.send(v_level) }
    function raise_to(integer number) runs on C { v_level := number }
    function bump(inout integer number) { number := number + 1 }
    function sign(integer number) return integer { if (number < 0) { return -1 } return 1 }
    function factorial(integer n) return integer { if (n == 0) { return 1 } return n * factorial(n - 1) }
    function spawn(Body body, integer number) runs on C { var C c := C.create(testcasename()); c.start(body.apply(number)); c.done }
    function judge(Cause cause) { if (cause == BUSY) { setverdict(pass) } else { setverdict(fail) } }
    function retry(integer number) runs on C { p.send(number); alt { [] p.receive(0) { v_level := 2; retry(number + 1) } [] p.receive {} } }
    altstep count(inout integer seen) runs on C { [] q.receive { seen := seen + 1; repeat } }
"#;

#[test]
fn other_words_for_the_same_behaviour_are_duplicates() {
    assert_pairs(
        Rule::Duplicate,
        true,
        HELPERS,
        &[
            ["greet(2)", "greet(twice := false, number := c_two)"],
            ["greet(2, true)", "for (var integer i := 0; i < 2; i := i + 1) { p.send(2) }"],
            ["p.send(t_busy)", "p.send(Reply:{ id := 1, cause := BUSY, note := omit })"],
            ["var Reply r := t_base; r.cause := BUSY; p.send(r)", "p.send(valueof(t_busy))"],
            [
                "var Either e := { number := 1 }; e.reply := t_base; p.send(e)",
                "p.send(Either:{ reply := t_base })",
            ],
            ["v_level := 3; level()", "var integer n := 2; bump(n); p.send(n)"],
            ["p.send(factorial(4))", "p.send(oct2int('18'O))"],
            ["p.send(int2oct(enum2int(GONE), 1) & char2oct(\"A\"))", "p.send('0741'O)"],
            ["log(\"a\"); p.send(__LINE__); setverdict(pass, \"b\")", "p.send(__LINE__); judge(BUSY)"],
            ["var float a := rnd(), b := rnd(); p.send(b); p.send(a)", "p.send(rnd()); p.send(rnd())"],
            [
                "var Reply a; p.receive(t_reply) -> value a; q.send(a.id)",
                "var Reply b; p.receive(t_reply(?)) -> value b; q.send(b.id)",
            ],
            ["p.send(sign(mp_count))", "var integer s := 1; if (mp_count < 0) { s := -1 } p.send(s)"],
            ["if (mp_flag) { once(1) } else { once(2) }", "if (not mp_flag) { once(2) } else { once(1) }"],
            ["var octetstring o := encode(1); p.send(o)", "p.send(encode(1))"],
            ["absent(1); p.send(t_absent(2))", "absent(c_two - 1); p.send(t_absent(c_two))"],
            ["spawn(refers(once), 1)", "spawn(refers(again), 1)"],
            ["retry(2)", "retry(c_two)"],
            [
                "select (2) { case (1) { once(1) } case (2, 3) { once(2) } }",
                "goto last; once(1); label last; once(2)",
            ],
            [
                "alt { [] p.receive(1) { once(1) } [] p.receive(2) {} }",
                "alt { [] p.receive(2) {} [] p.receive(1) { once(1) } }",
            ],
            [
                "interleave { [] p.receive(1) {} [] q.receive(2) {} }",
                "interleave { [] q.receive(2) {} [] p.receive(1) {} }",
            ],
            ["var default d := activate(watch()); deactivate(d); guard.start; p.receive", "p.receive"],
            [
                "for (var integer i := 0; i < mp_count; i := i + 1) { once(i) }",
                "var integer k := 0; while (k < mp_count) { p.send(k); bump(k) }",
            ],
        ],
    );
}

#[test]
fn any_difference_that_a_run_can_show_counts() {
    let counted = |step| format!("for (var integer i := 0; i < 100000; i := i + {step}) {{ once(i) }}");
    let summed = |step| {
        format!(
            "var integer s := 0; for (var integer i := 0; i < mp_count; i := i + 1) {{ s := s + {step} }} once(s)"
        )
    };
    let updated = |raw| {
        format!(
            "const octetstring c := '{raw}'O; @update(t_base) with {{ erroneous (id) \"value(raw) := c\" }} p.send(t_base)"
        )
    };
    let counting =
        |first| format!("var integer n := {first}; alt {{ [] count(n); [] p.receive {{}} }} once(n)");
    let decoded = |id| {
        format!(
            "var Reply r := t_base; var octetstring o; p.receive -> value o; if (absent(o, r) == 0 and r.id == 5) {{ once({id}) }}"
        )
    };
    let restarted = |level| {
        format!("var C c := C.create alive; c.start(raise_to({level})); c.done; c.start(level()); c.done")
    };
    assert_pairs(
        Rule::Duplicate,
        false,
        HELPERS,
        &[
            ["greet(2)", "greet(2, true)"],
            ["once(1)", "other(1)"],
            ["once(1); log(\"sent \", once(2))", "once(1); log(\"sent \", once(3))"],
            ["retry(1)", "retry(2)"],
            [
                "var Reply r; var bitstring b := '01'B; decvalue(b, r); if (not isbound(r)) { once(1) } once(3)",
                "var Reply r; var bitstring b := '01'B; decvalue(b, r); if (not isbound(r)) { once(2) } once(3)",
            ],
            [&decoded(1), &decoded(2)],
            ["p.send(rnd()); p.send(rnd())", "var float a := rnd(); p.send(a); p.send(a)"],
            ["while (mp_flag) { p.send(rnd()) }", "var float a := rnd(); while (mp_flag) { p.send(a) }"],
            ["p.receive(integer:?)", "p.receive(charstring:?)"],
            ["if (mp_flag) { once(1) }", "once(1)"],
            ["once(1); setverdict(pass)", "once(1)"],
            ["guard.start(1.0); guard.timeout; once(1)", "guard.start(2.0); guard.timeout; once(1)"],
            ["action(\"dial\"); p.receive", "action(\"hang up\"); p.receive"],
            ["absent(1); once(1)", "absent(2); once(1)"],
            ["v_level := 2; absent(); once(1)", "absent(); once(1)"],
            ["var octetstring o := encode(1); once(1)", "var octetstring o := encode(2); once(1)"],
            ["v_absent := 1; p.send(v_absent)", "v_absent := 2; p.send(v_absent)"],
            ["spawn(refers(once), 1)", "spawn(refers(other), 1)"],
            ["guard.start; activate(watch()); p.receive", "guard.start; p.receive"],
            [
                "guard.start; activate(watch()); interleave { [] p.receive {} [] q.receive {} }",
                "guard.start; activate(watch()); interleave @nodefault { [] p.receive {} [] q.receive {} }",
            ],
            [
                "alt { [] p.receive(1) { once(1) } [] p.receive {} }",
                "alt { [] p.receive {} [] p.receive(1) { once(1) } }",
            ],
            ["alt { [] q.receive { repeat } [] p.receive {} }", "alt { [] q.receive {} [] p.receive {} }"],
            [
                "var charstring s := \"a\"; p.receive(pattern \"{s}*\")",
                "var charstring s := \"b\"; p.receive(pattern \"{s}*\")",
            ],
            ["label top; once(1); if (mp_flag) { goto top }", "once(1)"],
            [&counted(1), &counted(2)],
            [&summed(1), &summed(2)],
            [&updated("00"), &updated("D8")],
            [&counting(0), &counting(1)],
            [&restarted(2), &restarted(3)],
            ["", ""],
            ["setverdict(pass)", "setverdict(pass)"],
        ],
    );
}

#[test]
fn a_replayed_call_gives_the_same_model_and_its_own_call_chain() {
    let long = "function long() runs on C { for (var integer i := 0; i < 12; i := i + 1) { p.send(rnd()); expect(t_reply); v_level := i } }";
    let suite = suite(long, &["long(); p.send(v_level)"; 4]);
    assert_eq!(audit(&suite, &[Rule::Duplicate]).findings[0].tests.len(), 4);
    for test in &suite.tests {
        let chain = suite.meaning.call_chain(test, test.graph.edges(test.graph.initial())[0].place);
        assert_eq!((chain[0].clone(), chain[1].scope.as_str()), (test.position(), "long"));
    }
}

#[test]
fn a_server_is_environment_unless_the_settings_say_otherwise() {
    let library =
        "module L { function serve(integer id) runs on C { while (true) { p.receive; p.send(id) } } }";
    let tests = module("import from L all;", &["var C c := C.create; c.start(serve(5))"]);
    let program = parse(&[("suite/M.ttcn", &tests), ("library/L.ttcn", library)], &[]);
    let run = |options| program.map_suites(&options, |_| true, |suite| run_of(&suite)).remove(0);
    assert_eq!(run(Options::default()), ["start(C#1, serve(5))"]);
    assert_eq!(run(Options { behaviour: vec!["L.serve".into()], ..Options::default() }), ["meanwhile(C#1)"]);
}

#[test]
fn each_folder_is_a_suite_and_imports_prefer_it() {
    let tests = module("import from Values all;", &["p.send(c)"]);
    let values = |number| format!("module Values {{ const integer c := {number} }}");
    let files = [
        ("a/M.ttcn", &*tests),
        ("a/V.ttcn", &values(1)),
        ("b/M.ttcn", &tests),
        ("library/V.ttcn", &values(2)),
    ];
    assert_eq!(suites(&files).iter().map(run_of).collect::<Vec<_>>(), [["p!1"], ["p!2"]]);
}

#[test]
fn a_directory_that_is_not_audited_still_serves_imports() {
    let tests = module("import from Values all;", &["p.send(c)"]);
    let values = "module Values { const integer c := 2; testcase T() runs on C {} const broken }";
    let mut program = parse(&[("a/M.ttcn", &tests), ("b/V.ttcn", values)], &[]);
    assert_eq!(program.syntax_errors().len(), 1);
    program.retain_directories(|directory| directory.ends_with("a"));
    assert_eq!(program.map_suites(&Options::default(), |_| true, |suite| run_of(&suite)), [["p!2"]]);
    assert_eq!(program.syntax_errors(), []);
}
