use iopkit_interop::monitor::Observation;
use iopkit_spec::Spec;

use super::support::{judge, system};

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

fn role(items: &str) -> String {
    format!("message M {{ a: int }}\nrole R {{ lower p\n{items} }}\n")
}

fn doubling_calls() -> String {
    "fn f0(x: int) -> int { x }\n".to_owned()
        + &lines(44, |n| format!("fn f{}(x: int) -> int {{ f{n}(x) + f{n}(x) }}", n + 1))
}

#[test]
fn input_past_a_limit_is_refused() {
    let names = |count, name: &str| lines(count, |n| format!("x{n}{name},")) + "last" + name;
    let too_many_parts = "over 5000000 parts";
    for (text, cause) in [
        (" ".repeat((16 << 20) + 1), "larger than 16 MiB"),
        (format!("const {} = 1", "a".repeat(257)), "at most 256 bytes"),
        (format!("const A = {}1", "(".repeat(100_000)), "nested more than"),
        (format!("const A = 1{}", " + 1".repeat(100_000)), "nested more than"),
        (format!("type A = {}", "list<".repeat(100_000)), "nested more than"),
        (
            "type T0 = int\n".to_owned() + &lines(90, |n| format!("type T{} = (T{n}, T{n})", n + 1)),
            "more than 100 parts",
        ),
        (format!("message M {{ {} }}", names(100, ": int")), "at most 100 fields"),
        (format!("fn f({}) -> int {{ 1 }}", names(100, ": int")), "at most 100 parameters"),
        (role(&format!("machine A per ({}) {{ S: p?M }}", names(100, ""))), "at most 100 keys"),
        (role(&format!("machine A {{ {}: p?M }}", names(10_000, ""))), "at most 10000 states"),
        (
            role("") + &format!("system s {{ {} }}", lines(10_001, |n| format!("party a{n}: R"))),
            "at most 10000 parties",
        ),
        (
            role(&format!(
                "let x0 = 1\n{}p!M when x90 > 0 must not",
                lines(90, |n| format!("let x{} = x{n} + x{n}", n + 1))
            )),
            too_many_parts,
        ),
        (
            "message M0\n".to_owned() + &lines(4000, |n| format!("message M{} extends M{n}", n + 1)),
            too_many_parts,
        ),
        (format!("message {} {{ {} }}", names(6000, ""), names(99, ": int")), too_many_parts),
        (
            role(&lines(5000, |n| format!("include Q{}", n % 2)))
                + "role Q0 {}\nrole Q1 {}\n"
                + &lines(60, |n| format!("role S{n} {{ include R }}")),
            too_many_parts,
        ),
        (doubling_calls() + "const A = f44(1)", "steps to compute"),
        (
            "const a0 = [0]\n".to_owned()
                + &lines(12, |n| format!("const a{} = a{n} + a{n}", n + 1))
                + "const b = [a12 for x in a12]",
            "steps to compute",
        ),
    ] {
        let errors = Spec::from_text("a.iop", &text).err().unwrap_or_else(|| panic!("accepted: {cause}"));
        assert!(
            errors.items.iter().any(|error| error.message.contains(cause)),
            "{cause}: {:?}",
            errors.items[0]
        );
    }
}

#[test]
fn imports_without_end_are_refused() {
    let errors = Spec::compile("a", &|path| Ok(format!("import \"{path}a\""))).unwrap_err();
    assert!(errors.items[0].message.contains("at most 200 files"), "{errors}");
}

#[test]
fn a_value_cannot_nest_deeper_than_its_type() {
    for operator in ["+", "-", "*"] {
        let errors =
            Spec::from_text("a.iop", &role(&format!("var x: int\non p?M {{ x = none {operator} [x] }}")))
                .unwrap_err();
        assert!(errors.items[0].message.contains("found `list<int>`"), "{errors}");
    }
}

#[test]
fn an_event_that_takes_too_many_steps_leaves_the_verdict_open() {
    let forbidden = "var done: bool\np!M when not done must not \"early\"\n";
    for items in ["signal S\non p?M { send S }\non ?S { send S; send S }", "on p?M { done = f44(a) > 0 }"] {
        let system = system(&(doubling_calls() + &role(&format!("{forbidden}{items}"))));
        assert_eq!(judge(&system, Observation::Trace, "0 p!M"), ["Fail early@1"]);
        let findings = judge(&system, Observation::Trace, "0 p?M{a: 1}\n0 p!M");
        assert_eq!(findings[0], "Inconclusive @1");
        assert!(findings.iter().all(|finding| finding.starts_with("Inconclusive")), "{findings:?}");
    }
}

#[test]
fn more_samples_than_a_search_tries_get_a_warning() {
    let warnings = |fields| {
        let text = format!(
            "message M {{ {} }}\nrole R {{ lower p\n machine A {{ S: p!M may }} }}",
            lines(fields, |n| format!("f{n}: bool"))
        );
        Spec::from_text("a.iop", &text).unwrap().diagnostics().to_string()
    };
    assert_eq!(warnings(16), "");
    assert!(warnings(17).contains("searches try only 100000"));
}
