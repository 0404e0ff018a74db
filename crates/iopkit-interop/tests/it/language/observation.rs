//! The observation model: guarantees, unknown state, eviction, and which rules are decided.

use std::fmt::Write as _;

use iopkit_interop::monitor::Observation::{self, Capture, CompleteCapture, Live};
use iopkit_ir::{Guarantees, System};
use iopkit_spec::Spec;

use super::support::{CLEAN, judge, run_script, system};

fn compile_role(items: &str) -> System {
    system(&format!(
        "message GET, PUT, DATA, CLOSE {{ conn: int, key: text, size: int = 0 }}
         role Server {{ lower net\n {items} }}"
    ))
}

/// Returns each clause with `decided`, `unexercised` or the guarantees that it lacks.
fn list_clauses(system: &System, observation: Observation, script: &str) -> Vec<String> {
    let coverage = run_script(system, observation, script).1;
    let decided = system.list_clauses(|party, rule| coverage.is_decided(party, rule));
    let missing = system.list_clauses(|party, rule| coverage.get_missing_guarantees(party, rule));
    let describe = |((name, is_decided), (_, missing)): ((_, bool), (_, Guarantees))| match is_decided {
        true => format!("{name}: decided"),
        false if missing.is_empty() => format!("{name}: unexercised"),
        false => format!("{name}: {}", missing.iter_names().collect::<Vec<_>>().join(" ")),
    };
    decided.into_iter().zip(missing).map(describe).collect()
}

#[test]
fn variable_is_unknown_without_its_guarantee() {
    let system = compile_role(
        r#"var keys: set<text> needs history
           on net?PUT { keys += key }
           net!DATA when key not in keys must not "stored"
           net!DATA when size > 9 or key not in keys and size > 5 must not "large""#,
    );
    let script = "0 net?PUT{conn: 1, key: a}\n0 net!DATA{conn: 1, key: b}";
    assert_eq!(judge(&system, Capture, script), CLEAN);
    assert_eq!(list_clauses(&system, Capture, script), ["large: decided", "stored: history"]);
    assert_eq!(judge(&system, Capture, "0 net!DATA{conn: 1, key: b, size: 10}"), ["Fail large@1"]);
    assert_eq!(list_clauses(&system, Capture, "0 net!DATA{conn: 1, key: b, size: 6}")[0], "large: history");
    for observation in [CompleteCapture, Live] {
        assert_eq!(judge(&system, observation, script), ["Fail stored@2"]);
    }
}

#[test]
fn obligation_is_optional_without_its_guarantee() {
    let system = compile_role(
        r#"machine Reply per conn { Idle -> Pending: net?GET; Pending -> Idle: net!DATA must needs defaults "reply" }"#,
    );
    assert_eq!(judge(&system, Live, "0 net?GET{conn: 1}\n99 wait"), ["Fail reply@1"]);
    assert_eq!(judge(&system, CompleteCapture, "0 net?GET{conn: 1}\n99 wait"), CLEAN);
    let script = "0 net?GET{conn: 1}\n0 net!DATA{conn: 1}";
    assert_eq!(list_clauses(&system, CompleteCapture, script), ["reply: defaults"]);
    assert_eq!(list_clauses(&system, Live, script), ["reply: decided"]);
}

#[test]
fn implied_machine_replaces_the_machine_that_is_left_out() {
    let system = compile_role(
        r#"machine Strong needs history { Any: net!DATA when size > 1 must not "strong" }
           machine Weak implied by Strong { Any: net!DATA when size > 5 must not "weak" }"#,
    );
    let script = "0 net!DATA{conn: 1, size: 9}";
    assert_eq!(judge(&system, Capture, script), ["Fail weak@1"]);
    assert_eq!(judge(&system, CompleteCapture, script), ["Fail strong@1"]);
}

#[test]
fn clause_is_decided_only_after_its_trigger() {
    let system = compile_role(
        r#"net!DATA when key == "empty" and size > 0 must not "empty"
           machine Reply per conn "reply" {
             Idle -> Pending: net?GET
             Pending -> Idle: net!DATA
             Idle -> Closing: net?CLOSE "close"
             Closing -> Idle: net!CLOSE
             any: ignore net!DATA
           }
           machine Asked per key { Idle -> Known: net?GET; Known: net!PUT allowed; Idle: net!PUT must not "asked" }"#,
    );
    let list_decided = |script| -> Vec<_> {
        let clauses = list_clauses(&system, Capture, script);
        clauses.iter().filter_map(|clause| clause.strip_suffix(": decided").map(str::to_owned)).collect()
    };
    assert_eq!(list_decided("0 net?GET{conn: 1}\n0 net?CLOSE{conn: 2}\n0 net!DATA{conn: 3, key: a}"), CLEAN);
    assert_eq!(list_decided("0 net?GET{conn: 1}\n0 net!DATA{conn: 1, key: empty}"), ["empty", "reply"]);
    assert!(list_decided("0 net?CLOSE{conn: 1}\n0 net!CLOSE{conn: 1}").contains(&"close".to_owned()));
    assert_eq!(list_decided("0 net?GET{conn: 1, key: a}\n0 net!PUT{conn: 1, key: a}"), ["asked"]);
    let after_gap = "0 joined 1\n0 net!PUT{conn: 1, key: a}\n0 net!CLOSE{conn: 1}";
    assert_eq!(list_decided(after_gap), CLEAN);
    assert_eq!(list_clauses(&system, Capture, after_gap)[0], "asked: history");
}

const KEY_RULES: &str = r#"
    var size: int
    Idle -> Known: net?PUT do keep size
    Known: net!DATA when msg.size != self.size must not "size"
    Known: net!DATA allowed
    Idle: net!DATA must not "unknown key""#;

#[test]
fn expired_instance_is_unknown_and_not_initial() {
    let system = compile_role(&format!("machine Store per key {{ lifetime 45s {KEY_RULES} }}"));
    let judge_at =
        |time| judge(&system, Capture, &format!("0 net?PUT{{key: a}}\n{time} net!DATA{{key: a, size: 1}}"));
    assert_eq!(judge_at(44), ["Fail size@2"]);
    assert_eq!(judge_at(46), CLEAN);
}

#[test]
fn evicted_instance_is_unknown_and_recent_one_is_kept() {
    let system = compile_role(&format!("machine Store per key {{ {KEY_RULES} }}"));
    let (mut script, key_count) = (String::new(), 140_000);
    (0..key_count).for_each(|key| writeln!(script, "{key} net?PUT{{key: k{key}}}").unwrap());
    writeln!(script, "{key_count} net!DATA{{key: k0, size: 1}}").unwrap();
    writeln!(script, "{key_count} net!DATA{{key: k{}, size: 1}}", key_count - 1).unwrap();
    assert_eq!(judge(&system, Capture, &script), [format!("Fail size@{}", key_count + 2)]);
}

#[test]
fn conditional_violation_needs_its_confirming_state() {
    let system = compile_role(
        r#"machine Size per conn {
             Idle -> Large: net!DATA when size > 5 must not if Closed "size"
             Large -> Idle: net!PUT allowed
             Large -> Closed: net!CLOSE allowed
           }"#,
    );
    let judge_then = |event| judge(&system, Capture, &format!("0 net!DATA{{conn: 1, size: 6}}\n1 {event}"));
    assert_eq!(judge_then("net!CLOSE{conn: 1}"), ["Fail size@1"]);
    assert_eq!(judge_then("net!PUT{conn: 1}"), CLEAN);
    assert_eq!(judge_then("joined 1"), CLEAN);
    assert_eq!(judge_then("wait"), ["Inconclusive size@1"]);
}

#[test]
fn caseless_field_selects_one_instance() {
    let system = compile_role(&format!("caseless key\n machine Store per key {{ {KEY_RULES} }}"));
    assert_eq!(judge(&system, Live, "0 net?PUT{key: aB}\n0 net!DATA{key: Ab}"), CLEAN);
    assert_eq!(judge(&system, Live, "0 net?PUT{key: aB}\n0 net!DATA{key: Ac}"), ["Fail unknown key@2"]);
}

#[test]
fn unknown_part_of_a_key_is_a_wildcard() {
    let system = compile_role(
        r#"var owner: int = 1 needs history
           machine Reply per request {
             sees net?GET as ((conn, key))
             sees net!DATA as ((owner, key))
             Idle -> Pending: net?GET
             Pending -> Idle: net!DATA must "reply"
           }"#,
    );
    let script =
        "0 net?GET{conn: 1, key: a}\n0 net?GET{conn: 1, key: b}\n0 net!DATA{conn: 1, key: a}\n99 wait";
    assert_eq!(judge(&system, Capture, script), ["Fail reply@2"]);
}

#[test]
fn maps_with_unknown_values_are_neither_equal_nor_different() {
    let system = compile_role(
        r#"var total: int needs history
           var left: map<text, int>
           var right: map<text, int>
           on net?PUT { left[key] = total; right[key] = total }
           net!DATA when left == right must not "equal"
           net!DATA when left != right must not "different"
           net!CLOSE when key not in left must not "absent""#,
    );
    let script = "0 net?PUT{conn: 1, key: a}\n0 net!DATA{conn: 1}\n0 net!CLOSE{conn: 1, key: b}";
    assert_eq!(judge(&system, Capture, script), ["Fail absent@3"]);
}

#[test]
fn decoder_limit_is_inconclusive_and_hides_no_later_reply() {
    let system = compile_role(&format!("machine Store per key {{ {KEY_RULES} }}"));
    let script = "0 net!malformed{conn: 1, reason: long, exceeds_limit: true}\n0 net!DATA{conn: 1, key: a}";
    assert_eq!(judge(&system, Capture, script), ["Inconclusive @1"]);
    assert_eq!(judge(&system, Live, script), ["Inconclusive @1", "Inconclusive unknown key@2"]);
}

#[test]
fn misplaced_declarations_are_errors() {
    for (items, expected) in [
        ("var x: int needs histor", "history"),
        ("caseless missing", "no message of this role has a field `missing`"),
        ("machine M implied by N { A: net!M allowed }", "`N` is not an earlier machine with `needs`"),
        ("machine M { A: net?M needs upper }", "only an obligation or a prohibition takes `needs`"),
        ("machine M { A: net!M must not if A }", "only a `must not` with a target state takes `if`"),
    ] {
        let errors =
            Spec::from_text("test.iop", &format!("message M\nrole R {{ lower net\n{items} }}")).unwrap_err();
        assert!(errors.to_string().contains(expected), "{items}: {errors}");
    }
}
