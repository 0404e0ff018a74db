mod contradictions;
mod distinctions;
mod duplicates;
mod limits;
mod other_rules;
mod syntax;

use iopkit_audit::{Finding, Rule, Suite, audit};
use iopkit_ttcn3::{Options, Program, Source};

/// What the tests' snippets may use.
const COMMON: &str = r#"
    import from Missing all;
    modulepar boolean mp_flag;
    modulepar integer mp_count;
    type enumerated Cause { BUSY, GONE (7), OTHER }
    type record Reply { integer id, Cause cause, charstring note optional }
    type union Either { integer number, Reply reply }
    type port P message { inout all }
    type component C { port P p, q; timer guard := 30.0; var integer v_level := 1 }
    template Reply t_reply(template Cause cause := ?, template integer id := ?) := { id := id, cause := cause, note := * }
    external function encode(in integer number) return octetstring;
    altstep watch() runs on C { [] guard.timeout { setverdict(fail); mtc.stop } }
    function expect(template Reply wanted) runs on C {
        timer t := 2.0; t.start;
        alt { [] p.receive(wanted) { setverdict(pass) } [] p.receive { setverdict(fail) } [] t.timeout { setverdict(fail) } }
    }
"#;

fn parse(files: &[(&str, &str)], defines: &[&str]) -> Program {
    let sources =
        files.iter().map(|&(path, text)| Source { path: path.into(), text: text.into(), is_library: false });
    Program::parse(sources.collect(), &defines.iter().map(|&define| define.to_owned()).collect::<Vec<_>>())
}

fn suites(files: &[(&str, &str)]) -> Vec<Suite> {
    let program = parse(files, &[]);
    assert_eq!(program.syntax_errors(), []);
    program.map_suites(&Options::default(), |_| true, |suite| suite)
}

/// A module `M` with `definitions`, and a test `T0`, `T1` and so on for each body.
fn module(definitions: &str, bodies: &[&str]) -> String {
    let tests =
        bodies.iter().enumerate().map(|(at, body)| format!("testcase T{at}() runs on C {{ {body} }}\n"));
    format!("module M {{ {COMMON} {definitions}\n{} }}", tests.collect::<String>())
}

fn suite(definitions: &str, bodies: &[&str]) -> Suite {
    suites(&[("M.ttcn", &module(definitions, bodies))]).remove(0)
}

fn findings(rule: Rule, definitions: &str, bodies: &[&str]) -> Vec<Finding> {
    let suite = suite(definitions, bodies);
    assert!(suite.tests.iter().all(|test| test.partial.is_none()), "{bodies:?}");
    audit(&suite, &[rule]).findings
}

/// Asserts of each pair of bodies that the rule does, or does not, report it.
fn assert_pairs(rule: Rule, is_reported: bool, definitions: &str, pairs: &[[&str; 2]]) {
    let wrong: Vec<_> = pairs
        .iter()
        .filter(|pair| findings(rule, definitions, &pair[..]).is_empty() == is_reported)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// The events of the first test's typical run.
fn run_of(suite: &Suite) -> Vec<String> {
    suite.tests[0].graph.typical_run().into_iter().map(|event| suite.meaning.describe(event)).collect()
}
