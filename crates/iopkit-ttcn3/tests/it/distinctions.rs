//! Tests that differ in one construct are neither duplicates nor contradictory.

use iopkit_audit::{Rule, audit};

use crate::{COMMON, assert_pairs, suites};

/// What two tests may differ in. `$` stands for the one difference.
#[derive(Clone, Copy, Default)]
struct Template<'a> {
    /// Of the test's own module.
    definitions: &'a str,
    parameters: &'a str,
    /// After `runs on C`.
    clauses: &'a str,
    /// Before the test's request.
    body: &'a str,
    /// After the test's expectation.
    tail: &'a str,
    /// Its part of the shared control part, where `TEST` is its name.
    control: &'a str,
}

const SHARED: &str = r#"
    type record of integer Numbers;
    type record of Reply Replies;
    type record Pair { integer left optional, integer right optional }
    type record Outer { Pair pair, integer id }
    type integer FromOne[1..3];
    type integer FromZero[3];
    type integer Grid[1..2][5..6];
    type record Table { integer cells[2..3] }
    type record Short { integer id } with { variant (id) "FIELDLENGTH(8)" }
    type record Long { integer id } with { variant (id) "FIELDLENGTH(16)" }
    type record Header { integer narrow, integer wide } with { variant (wide) "FIELDLENGTH(16)" }
    type integer Byte with { variant "8 bit" }
    type integer Word with { variant "16 bit" }
    type integer Digit (0..9);
    type integer Count;
    type map from charstring to integer Scores;
    type Pair JsonPair with { encode "JSON" }
    type Pair XmlPair with { encode "XML" }
    group binary { type Pair RawPair } with { encode "RAW" }
    type enumerated Colour { RED, GREEN }
    type port Udp message { inout all }
    type component OverUdp { port Udp p }
    type component OtherSystem { port P p }
    signature Lookup(integer key) exception (Byte, Word);
    template Outer t_outer := { { 1, 2 }, 3 }
    template Outer t_any_pair := { ?, 3 }
    template Numbers t_numbers := { 1, 2, 3 }
    const float c_random := rnd();
    external function load(charstring name) return boolean;
    external function @deterministic hash(charstring name) return integer;
    external function encode_pair(Pair pair) return octetstring with { extension "prototype(convert) encode(RAW)" }
    function discard(boolean result) { log(result) }
    function load_indirectly(charstring name) return boolean { return load(name) }
    function log_lazily(@lazy boolean result) { log(result) }
    function notify() runs on C { p.send(7) }
    function send_pair(template Pair pair) runs on C { p.send(pair) }
    function terminate(boolean kills) runs on C { if (kills) { self.kill } else { self.stop } }
    function send_eager(float number) runs on C { p.send(number); p.send(number) }
    function send_lazy(@lazy float number) runs on C { p.send(number); p.send(number) }
    function send_fuzzy(@fuzzy float number) runs on C { p.send(number); p.send(number) }
    function send_after_raise(@lazy integer number) runs on C { v_level := 5; p.send(number) }
"#;

/// The numbers of duplicates and of contradictions among two tests that expect the given causes.
fn count_findings(template: Template, variants: [&str; 2], causes: [&str; 2]) -> [usize; 2] {
    let Template { definitions, parameters, clauses, body, tail, control } = template;
    let modules = [0, 1].map(|index| {
        let test = format!("{body}; p.send(1); expect(t_reply({})); {tail}", causes[index]);
        let runs_on = if clauses.starts_with("runs on") { "" } else { "runs on C" };
        format!(
            "module M{index} {{ import from Shared all; import from Absent all; import from Missing all; {definitions}
                testcase T{index}({parameters}) {runs_on} {clauses} {{ {test} }} }}"
        )
        .replace('$', variants[index])
    });
    let control =
        [0, 1].map(|index| control.replace('$', variants[index]).replace("TEST", &format!("T{index}")));
    let shared = format!(
        "module Shared {{ import from M0 all; import from M1 all; {COMMON} {SHARED} control {{ {} }} }}",
        control.join(";")
    );
    let suite =
        suites(&[("Shared.ttcn", &shared), ("M0.ttcn", &modules[0]), ("M1.ttcn", &modules[1])]).remove(0);
    assert!(suite.tests.iter().all(|test| test.partial.is_none()), "{variants:?} give a partial test");
    [Rule::Duplicate, Rule::Contradiction].map(|rule| audit(&suite, &[rule]).findings.len())
}

/// Asserts that the two variants give no finding, and that equal variants give a duplicate.
fn assert_distinct(cases: &[(Template, [&str; 2])]) {
    let failures = cases.iter().filter_map(|&(template, variants)| {
        let actual = [
            count_findings(template, variants, ["BUSY"; 2])[0],
            count_findings(template, variants, ["BUSY", "GONE"])[1],
            // Each module has its own copy of the definitions, so that equal text proves no equality.
            if template.definitions.is_empty() {
                count_findings(template, [variants[0]; 2], ["BUSY"; 2])[0]
            } else {
                1
            },
        ];
        let Template { definitions, body, control, .. } = template;
        (actual != [0, 0, 1]).then(|| format!("{definitions} {body} {control} with {variants:?}: {actual:?}"))
    });
    assert_eq!(failures.collect::<Vec<_>>(), Vec::<String>::new());
}

fn with_body(body: &str) -> Template<'_> {
    Template { body, ..Template::default() }
}

fn with_definitions<'a>(definitions: &'a str, body: &'a str) -> Template<'a> {
    Template { definitions, ..with_body(body) }
}

#[test]
fn tests_without_a_difference_give_both_findings() {
    let template = Template { control: "execute(TEST())", ..with_body("load(\"valid\")") };
    assert_eq!(count_findings(template, [""; 2], ["BUSY"; 2]), [1, 0]);
    assert_eq!(count_findings(template, [""; 2], ["BUSY", "GONE"]), [0, 1]);
}

#[test]
fn a_partial_assignment_keeps_the_other_parts() {
    assert_distinct(&[
        (with_body("var Numbers n := { 1, $ }; n := { [0] := 4 }; p.send(n)"), ["2", "3"]),
        (with_body("var Numbers n := { 1, $ }; n := { 4, - }; p.send(n)"), ["2", "3"]),
        (with_body("var Numbers n := $; n := { [0] := 4 }; p.send(n)"), ["t_absent", "t_other"]),
        (with_body("var Numbers n := { 1, $ }; n := { [mp_count] := 4 }; p.send(n)"), ["2", "3"]),
        (with_body("var Pair v := { left := $ }; v := { right := 2 }; p.send(v)"), ["1", "2"]),
        (
            with_body("var Outer v := { { $, 2 }, 3 }; v := { pair := { right := 5 }, id := 4 }; p.send(v)"),
            ["1", "2"],
        ),
        (with_body("var Outer v := { { $, 2 }, 3 }; v := { { -, 5 }, 4 }; p.send(v)"), ["1", "2"]),
        (
            with_body("var Replies v := { { $, BUSY, omit } }; v := { [0] := { cause := GONE } }; p.send(v)"),
            ["1", "2"],
        ),
        (with_body("var Pair v := { $, 2 }; v := { -, right := 3 }; p.send(v)"), ["1", "2"]),
        (with_body("var Unknown v := $; v := { id := 1 }; p.send(v)"), ["t_absent", "t_other"]),
        (
            with_body(
                "template Numbers a := { 1, $ }; template Numbers b modifies a := { [0] := 4 }; p.send(b)",
            ),
            ["2", "3"],
        ),
        (
            with_body(
                "template Pair a := { $, 2 }; template Pair b modifies a := { right := 4 } with { erroneous (left) \"value := 1\" }; p.send(b)",
            ),
            ["2", "3"],
        ),
    ]);
}

#[test]
fn array_indices_count_from_the_declared_first_index() {
    assert_distinct(&[
        (with_body("var $ a := { 10, 20, 30 }; p.send(a[1])"), ["FromOne", "FromZero"]),
        (with_body("var integer a[$] := { 10, 20, 30 }; p.send(a[2])"), ["1..3", "2..4"]),
        (with_body("var integer a[$ .. 3] := { 10, 20, 30 }; p.send(a[2])"), ["c_absent", "c_other"]),
        (with_body("var $ a := { 10, 20, 30 }; a[1] := 0; p.send(Numbers:a)"), ["FromOne", "FromZero"]),
        (
            with_definitions(
                "function get(integer a[$]) return integer { return a[2] }",
                "p.send(get({ 10, 20, 30 }))",
            ),
            ["1..3", "3"],
        ),
    ]);
}

#[test]
fn indices_modifications_and_deferred_values_are_computed() {
    assert_pairs(
        Rule::Duplicate,
        true,
        SHARED,
        &[
            ["var Numbers n := { 1, 2, 3 }; n := { [0] := 4 }; p.send(n)", "p.send(Numbers:{ 4, 2, 3 })"],
            [
                "p.send(modifies t_numbers := { [1] := 0 })",
                "p.send(Numbers:{ [2] := 3, [0] := 1, [1] := 0 })",
            ],
            ["p.send(modifies t_outer := { pair := { right := 5 } })", "p.send(Outer:{ { 1, 5 }, 3 })"],
            ["var FromOne a := { 10, 20, 30 }; p.send(a[1])", "p.send(10)"],
            [
                "var FromOne a := { [1] := 10, [2] := 20, [3] := 30 }; p.send(a)",
                "p.send(FromOne:{ 10, 20, 30 })",
            ],
            [
                "var FromOne a := { 10, 20, 30 }; a := { [3] := 0 }; a[1] := 5; p.send(a)",
                "p.send(FromOne:{ 5, 20, 0 })",
            ],
            ["var Grid g := { { 1, 2 }, { 3, 4 } }; p.send(g[2][5])", "p.send(3)"],
            ["var Table t := { cells := { [3] := 8, [2] := 9 } }; p.send(t.cells[2])", "p.send(9)"],
            [
                "timer t[1..2] := { 3.0, 4.0 }; t[1].start; t[1].timeout; notify()",
                "guard.start(3.0); guard.timeout; notify()",
            ],
            [
                "template Pair t := { left := 1 } with { optional \"implicit omit\" }; p.send(t)",
                "p.send(Pair:{ 1, omit })",
            ],
            [
                "var Unknown v := t_absent; v := { a := 1, b := 2 }; v := { a := 1, b := 3 }; p.send(v)",
                "var Unknown v := t_absent; v.a := 1; v.b := 3; p.send(v)",
            ],
            [
                "p.receive(modifies t_any_pair := { pair := { left := 1 } })",
                "p.receive(Outer:{ { 1, * }, 3 })",
            ],
            ["p.receive(Pair:{ 1, t_any_pair.pair.right })", "p.receive(Pair:{ 1, * })"],
            ["var Scores s := { [\"a\"] := 1 }; unmap(s, \"a\"); p.send(isbound(s[\"a\"]))", "p.send(false)"],
            ["log_lazily(load(\"a\")); notify()", "discard(load(\"a\")); notify()"],
            ["p.send(Count:1)", "p.send(1)"],
            ["var Short s := { 1 }; p.send(encvalue(s))", "p.send(encvalue(valueof(Short:{ 1 })))"],
            ["send_lazy(rnd())", "send_eager(rnd())"],
            ["send_fuzzy(rnd())", "p.send(rnd()); p.send(rnd())"],
            ["send_after_raise(v_level + 1)", "p.send(6)"],
            [
                "var integer n := 1; var @lazy integer m := n; n := 2; p.send(m); n := 3; p.send(m)",
                "p.send(2); p.send(2)",
            ],
            ["log(hash(\"a\"), encode_pair({ 1, 2 })); notify()", "notify()"],
        ],
    );
}

#[test]
fn modifying_any_value_leaves_the_other_fields_open() {
    let bodies = ["left", "right"].map(|field| {
        format!("p.send(1); p.receive(modifies t_any_pair := {{ pair := {{ {field} := 1 }} }})")
    });
    assert_pairs(Rule::Contradiction, false, SHARED, &[[&bodies[0], &bodies[1]]]);
}

#[test]
fn types_and_encoding_attributes_are_differences() {
    assert_distinct(&[
        (with_body("var $ m := { 1 }; p.send(encvalue(m))"), ["Short", "Long"]),
        (with_body("p.send(encvalue_unichar($:1))"), ["Byte", "Word"]),
        (with_body("p.send(encvalue(valueof($:{ 1, 2 })))"), ["JsonPair", "XmlPair"]),
        (with_body("var Header h := { 1, 1 }; p.send(encvalue(h.$))"), ["narrow", "wide"]),
        (with_body("var $ m := 1; p.send(encvalue(m))"), ["Absent.Number", "Missing.Number"]),
        (with_body("var $ m; var bitstring b := '01'B; decvalue(b, m); p.send(m.id)"), ["Short", "Long"]),
        (with_body("var $ e; int2enum(1, e); p.send(log2str(e))"), ["Colour", "Cause"]),
        (with_body("var $ m; q.receive -> value (m := @decoded payload); p.send(m.id)"), ["Short", "Long"]),
        (with_body("var integer i := $, m; q.receive -> value (m := items[i]); p.send(m)"), ["1", "2"]),
        (with_body("p.send($:1)"), ["Byte", "Word"]),
        (with_body("p.send($:1)"), ["Digit", "integer"]),
        (with_body("p.send($:\"a\")"), ["universal charstring", "charstring"]),
        (with_body("p.send($:{ 1, 2 })"), ["JsonPair", "XmlPair"]),
        (with_body("p.send($:{ 1, 2 })"), ["RawPair", "Pair"]),
        (with_body("p.raise(Lookup, $:1)"), ["Byte", "Word"]),
        (with_body("p.setencode(Pair, \"$\")"), ["JSON", "XML"]),
        (with_body("var Pair v with { encode \"$\" }; v := { 1, 2 }; p.send(v)"), ["JSON", "XML"]),
        (
            with_definitions("type record Own { integer id } with { encode \"$\" }", "p.send(Own:{ 1 })"),
            ["JSON", "XML"],
        ),
        (
            with_definitions("template Pair t := { 1, 2 } with { encode \"$\" }", "send_pair(t)"),
            ["JSON", "XML"],
        ),
        (
            with_definitions("const Pair a := { 1, 2 }, b := a with { variant \"$\" }", "send_pair(a)"),
            ["x", "y"],
        ),
        (
            with_definitions("group g { template Pair t := { 1, 2 } } with { encode \"$\" }", "send_pair(t)"),
            ["JSON", "XML"],
        ),
        (
            with_definitions(
                "group g { template Pair t := { left := 1 } } with { optional \"$ omit\" }",
                "send_pair(t)",
            ),
            ["implicit", "explicit"],
        ),
        (
            with_definitions("function f() runs on C { send_pair({ 1, 2 }) } with { encode \"$\" }", "f()"),
            ["JSON", "XML"],
        ),
        (
            with_definitions(
                "import from Shared { type Pair } with { encode \"$\" }",
                "p.send(Pair:{ 1, 2 })",
            ),
            ["JSON", "XML"],
        ),
        (
            with_definitions(
                "external function e(Pair v) return octetstring with { extension \"encode($)\" }",
                "p.send(e({ 1, 2 }))",
            ),
            ["RAW", "BER"],
        ),
    ]);
}

#[test]
fn external_and_missing_calls_are_differences_wherever_they_are() {
    let bodies = [
        "if (not F(\"$\")) { log(\"not loaded\") }",
        "var boolean ok := F(\"$\"); if (ok) { log(\"loaded\") }",
        "var boolean ok := mp_flag or not F(\"$\")",
        "select (F(\"$\")) { case (true) { log(1) } }",
        "discard(F(\"$\"))",
        "log(\"result: \" & log2str(F(\"$\")))",
        "setverdict(pass, F(\"$\"))",
        "var C c := C.create(log2str(F(\"$\")))",
        "var Numbers n := { lengthof(log2str(F(\"$\"))) }",
    ];
    let bodies = ["load", "load_indirectly", "absent"].map(|name| bodies.map(|body| body.replace('F', name)));
    assert_distinct(&Vec::from_iter(
        bodies.as_flattened().iter().map(|body| (with_body(body), ["valid", "expired"])),
    ));
    let checked_later = |body| Template { tail: "if (not ok) { setverdict(fail) }", ..with_body(body) };
    assert_distinct(&[
        (checked_later("var boolean ok := load(\"$\")"), ["valid", "expired"]),
        (checked_later("var boolean ok := absent(\"$\")"), ["valid", "expired"]),
        (Template { tail: "p.send(ok)", ..with_body("var boolean ok := load(\"$\")") }, ["valid", "expired"]),
        (with_body("var boolean a := load(\"x\"), b := load(\"x\"); p.send(a); p.send($)"), ["a", "b"]),
        (
            with_body("var boolean ok; $; p.send(ok)"),
            ["ok := load(\"x\"); notify()", "notify(); ok := load(\"x\")"],
        ),
        (with_body("$.reset()"), ["Absent", "Missing"]),
        (with_body("activate(absent($ := 1)); q.receive"), ["first", "second"]),
    ]);
}

#[test]
fn components_ports_timers_and_evaluation_order_are_differences() {
    let with_clauses = |clauses| Template { clauses, ..with_body("map(self:p, system:p)") };
    assert_distinct(&[
        (with_clauses("system $"), ["C", "OtherSystem"]),
        (with_clauses("system $"), ["AbsentSystem", "MissingSystem"]),
        (with_clauses("runs on $"), ["OtherSystem", "OverUdp"]),
        (with_clauses("runs on $"), ["AbsentComponent", "MissingComponent"]),
        (with_body("var C c := C.create(\"peer\", \"$\"); c.start(notify()); c.done"), ["alpha", "beta"]),
        (with_body("var C c := C.create(-, \"$\") alive; c.start(notify()); c.done"), ["alpha", "beta"]),
        (with_body("var C c := C.create alive; c.start(terminate($)); c.done"), ["true", "false"]),
        (with_body("map(self:p, system:p) param ($)"), ["1", "2"]),
        (with_body("map(self:p, system:p) param ($ := 1)"), ["local_port", "remote_port"]),
        (with_body("p.call(Lookup:{ 1 }, $) { [] p.getreply {} [] p.catch(timeout) {} }"), ["1.0", "2.0"]),
        (with_body("timer t[2] := { $, 9.0 }; t[0].start; any timer.timeout"), ["1.0", "2.0"]),
        (
            with_body("timer t[2]; t[0].start(1.0); $; alt { [] t[0].timeout {} [] q.receive {} }"),
            ["all timer.stop", ""],
        ),
        (with_body("var float seeded := rnd($); p.send(rnd())"), ["1.0", "2.0"]),
        (with_body("p.send($); p.send($)"), ["c_random", "rnd()"]),
        (with_body("$(rnd())"), ["send_fuzzy", "send_eager"]),
        (with_body("var integer n := 1; var @lazy integer m := n; n := $; p.send(m)"), ["2", "3"]),
        (with_body("var integer n := 1; var @fuzzy integer m; m := n; n := $; p.send(m)"), ["2", "3"]),
    ]);
}

#[test]
fn the_way_in_which_a_test_is_executed_is_a_difference() {
    let with_control = |parameters, control| Template { parameters, control, ..with_body("p.send(a)") };
    assert_distinct(&[
        (with_control("integer a", "execute(TEST($))"), ["1", "2"]),
        (with_control("integer a", "execute(derefers(refers(TEST))($))"), ["1", "2"]),
        (with_control("integer a := 0, integer b := 0", "execute(TEST($ := 1))"), ["a", "b"]),
        (with_control("integer a := $", "execute(TEST())"), ["1", "2"]),
        (with_control("integer a := $", ""), ["1", "2"]),
        (with_control("$ a", ""), ["integer", "float"]),
        (with_control("", "execute(TEST(), $)"), ["1.0", "60.0"]),
        (with_control("", "execute(TEST(), -, \"$\")"), ["alpha", "beta"]),
    ]);
}

#[test]
fn a_test_that_is_given_no_arguments_repeats_one_that_is() {
    let template = Template { parameters: "integer a", control: "$", ..with_body("p.send(a)") };
    let variants = ["execute(TEST(1))", ""];
    assert_eq!(count_findings(template, variants, ["BUSY"; 2]), [1, 0]);
    assert_eq!(count_findings(template, variants, ["BUSY", "GONE"]), [0, 0]);
}

#[test]
fn an_action_in_the_control_part_separates_the_tests_around_it() {
    let count_after = |statement| {
        let template = Template { control: "$; execute(TEST())", ..Template::default() };
        [
            count_findings(template, ["", statement], ["BUSY"; 2])[0],
            count_findings(template, ["", statement], ["BUSY", "GONE"])[1],
        ]
    };
    for action in [
        "action(\"switch the lamp off\")",
        "load(\"expired\")",
        "if (load(\"expired\")) { log(1) }",
        "var boolean ok := absent(1)",
        "mp_count := 2",
    ] {
        assert_eq!(count_after(action), [0, 0], "{action}");
    }
    assert_eq!(count_after("log(\"next\"); timer pause := 1.0; pause.start; pause.timeout"), [1, 1]);
    let template = Template { control: "$; if (load(\"TEST\")) { execute(TEST()) }", ..Template::default() };
    assert_eq!(count_findings(template, ["action(\"switch the lamp on\")", ""], ["BUSY", "GONE"]), [0, 1]);
}

#[test]
fn a_test_that_an_incomplete_control_part_may_execute_is_partial() {
    let text = crate::module("control { execute(T0()); goto nowhere; execute(T1()) }", &["p.send(1)"; 2]);
    let suite = suites(&[("M.ttcn", &text)]).remove(0);
    assert_eq!(suite.tests.iter().map(|test| test.partial.is_some()).collect::<Vec<_>>(), [false, true]);
}

#[test]
fn a_fuzzy_variable_that_refers_to_itself_gives_a_partial_test() {
    for source in ["n", "n + n"] {
        let suite = crate::suite("", &[&format!("var @fuzzy integer n := 1; n := {source}; p.send(n)")]);
        assert!(suite.tests[0].partial.is_some());
    }
}
