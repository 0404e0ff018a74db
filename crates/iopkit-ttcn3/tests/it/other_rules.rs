use iopkit_audit::{Rule, audit};

use crate::{findings, suite, suites};

fn tests_in(rule: Rule, definitions: &str, bodies: &[&str]) -> Vec<String> {
    findings(rule, definitions, bodies).into_iter().flat_map(|finding| finding.tests).collect()
}

#[test]
fn a_handler_that_is_named_after_a_test_must_be_used() {
    let handlers = "function f_T0() runs on C {} function f_T1() runs on C {} function helper() runs on C {}";
    assert_eq!(tests_in(Rule::UnusedHandler, handlers, &["f_T0()", "f_T0()"]), ["M.T1"]);
    assert_eq!(tests_in(Rule::UnusedHandler, handlers, &["f_T0()", "run(refers(f_T1))"]), [""; 0]);
}

#[test]
fn a_pass_that_checked_nothing_is_reported() {
    let bodies = [
        "p.send(1); setverdict(pass)",
        "p.send(1); expect(t_reply)",
        "p.send(1); absent()",
        "setverdict(pass)",
        "p.receive",
        "",
    ];
    assert_eq!(tests_in(Rule::CannotFail, "", &bodies), ["M.T0"]);
    assert_eq!(tests_in(Rule::SendsNothing, "", &bodies), ["M.T3", "M.T4"]);
}

#[test]
fn a_test_of_functions_needs_no_stimulus() {
    let bodies =
        ["if (1 + 1 != 2) { setverdict(fail) } setverdict(pass)", "log(encode(1)); setverdict(pass)"];
    assert_eq!(tests_in(Rule::SendsNothing, "", &bodies), [""; 0]);
}

#[test]
fn a_comment_turns_one_rule_off_for_one_test() {
    let bodies = [
        "p.send(1); setverdict(pass)\n",
        "p.send(1); // iopkit: allow duplicate, on purpose\nsetverdict(pass)",
    ];
    let audit = audit(&suite("", &bodies), &Rule::defaults());
    assert_eq!(audit.findings.iter().map(|finding| finding.rule).collect::<Vec<_>>(), [Rule::CannotFail; 2]);
    assert_eq!(audit.suppressed, 1);
}

#[test]
fn a_comment_does_not_reach_into_the_next_module_of_its_file() {
    let module =
        |name, comment| format!("module {name} {{\n{comment}\ntestcase T() {{ setverdict(pass) }}\n}}\n");
    let text = module("A", "// iopkit: allow sends-nothing") + &module("B", "");
    let audit = audit(&suites(&[("Both.ttcn", &text)])[0], &Rule::defaults());
    assert_eq!((audit.findings.len(), &*audit.findings[0].tests[0], audit.suppressed), (1, "B.T", 1));
}
