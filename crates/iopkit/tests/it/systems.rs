//! `check`, `interop`, `gen`, `run` on models, and `judge` on traces.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::Folder;

const CONNECTION: &str = "initiator.aut responder.aut --link l1=l2";

fn repository_file(path: &str) -> String {
    format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))
}

/// A copy of the examples, after `edit`.
fn examples(edit: fn(String) -> String) -> Folder {
    let folder = Folder::with(&[]);
    for example in ["examples/connection", "examples/alternating-bit"] {
        for file in std::fs::read_dir(repository_file(example)).unwrap().map(|entry| entry.unwrap()) {
            write(&folder, file.file_name(), &edit(std::fs::read_to_string(file.path()).unwrap()));
        }
    }
    folder
}

fn write(folder: &Folder, name: impl AsRef<Path>, text: &str) {
    std::fs::write(folder.0.path().join(name), text).unwrap();
}

fn answer(folder: &Folder, line: &str) -> (i32, Value) {
    let words = shlex::split(line).unwrap();
    let ran = folder.run(&words.iter().map(String::as_str).chain(["--format", "json"]).collect::<Vec<_>>());
    (ran.status, serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{line}: {}", ran.stderr)))
}

fn status(folder: &Folder, line: &str) -> i32 {
    answer(folder, line).0
}

#[test]
fn every_command_blames_the_forgetful_responder_however_the_files_were_saved() {
    let untidy = |text: String| format!("\u{feff}{}", text.trim_end().replace('\n', " \r\n"));
    for folder in [examples(|text| text), examples(untidy)] {
        let faulty = "--impl responder=forgetful-responder.aut";
        assert_eq!(status(&folder, &format!("check {CONNECTION}")), 0);
        assert_eq!(answer(&folder, &format!("interop {CONNECTION} {faulty}")).1["party"], "responder");
        let (code, judged) = answer(&folder, &format!("judge {CONNECTION} --trace silent.trace"));
        assert_eq!((code, &judged["party"], &judged["line"]), (1, &json!("responder"), &json!(8)));
        let (code, generated) = answer(&folder, &format!("gen {CONNECTION} --cover states -o 'my tests'"));
        assert_eq!((code, &generated["uncovered"][0]["text"]), (0, &json!("5 -> 5: l1?ping")));
        assert_eq!(status(&folder, "run 'my tests' --impl responder=responder.aut --all-runs"), 0);
        let (code, ran) = answer(&folder, &format!("run 'my tests' {faulty} --all-runs"));
        assert_eq!((code, &ran["failures"][0]["party"]), (1, &json!("responder")));
    }
}

#[test]
fn the_alternating_bit_survives_loss_and_repeats_but_not_reordering() {
    let folder = examples(|text| text);
    let check =
        |rest: &str| answer(&folder, &format!("check sender.aut receiver.aut --bound 6 --link l1=l2:{rest}"));
    assert_eq!(check("lossy,duplicating --scope 5").0, 0);
    assert_eq!(check("udp --scope 5").1["faults"][0]["kind"], "unspecified-reception");
    let (code, unscoped) = check("lossy");
    assert!(
        code == 3 && unscoped["notes"][0].as_str().unwrap().contains("more than 6 messages"),
        "{unscoped}"
    );
    assert_eq!(check("lossy --max-states 5").0, 3);
}

#[test]
fn a_purpose_shows_its_derived_purposes_or_the_event_that_cannot_follow() {
    let folder = examples(|text| text);
    let derived = &answer(&folder, &format!("gen {CONNECTION} --purpose 'l2?request . U1!refused' -o tests"))
        .1["derived"];
    assert_eq!(derived[1], json!({ "party": "responder", "purpose": "l2?request . l2!refuse" }));
    let (code, refused) =
        answer(&folder, &format!("gen {CONNECTION} --purpose 'l1!data . l1?ping . U2!data' -o none"));
    assert_eq!(
        (code, &refused["event"], folder.0.path().join("none").exists()),
        (1, &json!("l1?ping"), false)
    );
    write(&folder, "Wanted.AUT", "des (0, 2, 2)\n(0, \"U2!.*\", 1)\n(1, \"ACCEPT\", 1)\n");
    assert_eq!(status(&folder, &format!("gen {CONNECTION} --purpose Wanted.AUT -o tests")), 0);
    assert_eq!(status(&folder, "run tests --impl responder=responder.aut --all-runs"), 0);
}

#[test]
fn a_suite_keeps_what_flags_made_of_its_files() {
    let folder = Folder::with(&[(
        "lamp.dot",
        "digraph { __start0 -> off; off -> on [label=\"press/glow\"]; on -> off [label=\"press/dim\"] }",
    )]);
    assert_eq!(status(&folder, "gen lamp.dot --cover states -o tests"), 0);
    assert_eq!(answer(&folder, "run tests --impl lamp=lamp.dot --all-runs").1["verdicts"], json!(["pass"]));
}

#[test]
fn bad_input_gets_status_2_and_its_cause() {
    let folder = examples(|text| text);
    write(&folder, "read.trace", "U1?connect\nl1!request\nl2?request\n");
    let cases = [
        ("check initiator.aut responder.aut --link l1=l9", "there is no port `l9`"),
        ("check initiator.aut responder.aut --link l1=l2 --link l1=U2", "`l1` is linked twice"),
        ("check initiator.aut sender.aut --link l1=U1", "write one of `initiator.l1`, `sender.l1`"),
        ("check initiator.aut initiator.aut", "would both be the party `initiator`"),
        ("check missing.aut", "cannot read missing.aut"),
        ("check mqtt --system other", "has no system `other`"),
        ("gen mqtt --purpose 'broker.net!PUBLISH{qso: 1}' -o tests", "PUBLISH has no field `qso`"),
        ("gen initiator.aut --cover transitions -o .", "no part of a generated suite"),
        ("interop initiator.aut --impl other=responder.aut", "there is no party `other`"),
        (
            "judge initiator.aut responder.aut --link l1=l2 --trace read.trace",
            "read.trace:3: `l2?request` is a reception",
        ),
    ];
    for (line, cause) in cases {
        let (code, error) = answer(&folder, line);
        assert!(code == 2 && error["error"].as_str().unwrap().contains(cause), "{line}: {error}");
    }
}

#[test]
fn a_suite_replaces_only_a_suite() {
    let (folder, generate) =
        (examples(|text| text), format!("gen {CONNECTION} --cover transitions -o tests"));
    assert_eq!([status(&folder, &generate), status(&folder, &generate)], [0, 0]);
    write(&folder, "tests/spec/notes.txt", "mine");
    assert_eq!(status(&folder, &generate), 2);
    assert!(folder.0.path().join("tests/spec/notes.txt").exists());
}

#[test]
fn version_1_of_the_suite_format_still_runs_and_a_later_one_is_refused() {
    let fixture = format!("{}/tests/fixtures/suite-version-1", env!("CARGO_MANIFEST_DIR"));
    let folder = Folder::with(&[("later/suite.json", r#"{ "format": "iopkit-suite", "version": 2 }"#)]);
    assert_eq!(folder.run(&["run", &fixture]).status, 0);
    assert!(folder.run(&["run", "later"]).stderr.contains("has version 2"));
}

#[test]
fn a_trace_of_a_specification_with_data_may_hold_any_values() {
    let shop = include_str!("../fixtures/live/shop.iop");
    let trace = |id: u32| format!("app?order\nclient.net!ORDER{{id: 907}}\nserver.net!DONE{{id: {id}}}\n");
    let folder =
        Folder::with(&[("shop.iop", shop), ("right", &(trace(907) + "app!done")), ("wrong", &trace(908))]);
    assert_eq!(status(&folder, "judge shop.iop --trace right"), 0);
    write(&folder, "empty", "# No event\n");
    assert_eq!(status(&folder, "judge shop.iop --trace empty"), 3);
    write(&folder, "returns", &format!("# A comment\r{}", trace(908).replace('\n', "\r")));
    assert_eq!(answer(&folder, "judge shop.iop --trace returns").1["line"], 4);
    let (code, judged) = answer(&folder, "judge shop.iop --trace wrong");
    assert_eq!((code, &judged["party"], &judged["line"]), (1, &json!("server"), &json!(3)));
}

/// A subscription that an implementation fails to forget shows only in a run that no rule leads to.
#[test]
fn the_strongest_suite_with_data_checks_that_an_undone_cause_has_no_effect() {
    let news = |forgets: &str| {
        format!(
            "message join, leave, post
             message JOIN, LEAVE, LEFT, NEWS
             role Reader {{
               lower net
               upper app
               machine Reading {{
                 Idle -> Joining: app?join
                 Joining -> Idle: net!JOIN must
                 Idle -> Leaving: app?leave
                 Leaving -> Idle: net!LEAVE must
                 any: ignore net?(LEFT | NEWS)
               }}
             }}
             role Hub {{
               lower net
               upper app
               machine List {{
                 Out, In -> In: net?JOIN
                 Out: net?LEAVE
                 In -> Going: net?LEAVE
                 Going -> {forgets}: net!LEFT must
                 Out: app?post
                 In -> Owed: app?post
                 Owed -> In: net!NEWS must
                 final In
               }}
             }}
             system news {{
               party reader: Reader
               party hub: Hub
               link reader.net = hub.net
             }}"
        )
    };
    let folder = Folder::with(&[("news.iop", &news("Out")), ("sticky.iop", &news("In"))]);
    assert_eq!(status(&folder, "gen news.iop --cover states -o tests"), 0);
    assert_eq!(status(&folder, "run tests"), 0);
    assert_eq!(
        answer(&folder, "run tests --impl hub=sticky.iop --all-runs").1["failures"][0]["party"],
        "hub"
    );
}

#[test]
#[ignore = "needs an optimised build to be quick"]
fn the_packs_suites_reach_deep_rules_and_pass_on_their_own_models() {
    let deep = [
        ("mqtt", &["MQTT-4.4.0-1", "MQTT-3.1.2-5", "MQTT-3.1.2-8", "MQTT-3.1.2-24"][..]),
        ("coap", &["RFC 7252 5.2.2", "RFC 7252 4.3"]),
        ("sip", &["RFC 3261 13.2.2.4", "RFC 3261 17.1.2.2"]),
    ];
    for (pack, clauses) in deep {
        let folder = Folder::with(&[]);
        assert_eq!(status(&folder, &format!("gen {pack} --cover states -o tests")), 0);
        let suite = iopkit::saved_suite::SavedSuite::load(&folder.0.path().join("tests")).unwrap().suite;
        for clause in clauses {
            assert!(
                suite
                    .tests
                    .iter()
                    .flat_map(|test| &test.aims)
                    .any(|aim| aim.clause.as_deref() == Some(clause)),
                "{clause}"
            );
        }
        let redelivers = |qos: &str| {
            let steps = suite.tests.iter().filter(|test| test.played.is_empty()).flat_map(|test| &test.plan);
            let mut sent = steps.filter(|step| step.party == "broker").map(|step| step.label.to_string());
            sent.any(|label| {
                label.starts_with("net!PUBLISH") && label.contains(qos) && label.contains("dup: true")
            })
        };
        assert!(pack != "mqtt" || (redelivers("qos: 1") && redelivers("qos: 2")));
        assert!((100..1_000).contains(&suite.tests.len()), "{pack}");
        assert_eq!(status(&folder, "run tests"), 0, "{pack}");
    }
}

#[test]
fn a_model_file_and_a_specification_of_one_machine_judge_unread_inputs_alike() {
    let graph = "des (0, 3, 3)\n(0, \"p?a\", 1)\n(1, \"p!x\", 0)\n(2, \"p!y\", 0)\n";
    let spec =
        "message a, x, y\nrole R { upper p; machine M { S0 -> S1: p?a; S1 -> S0: p!x; Never -> S0: p!y } }";
    for input_count in [1, 8, 70, 300] {
        for (output, expected_status) in [("p!x", 0), ("p!y", 1)] {
            let trace = "p?a\n".repeat(input_count) + output;
            let directory = Folder::with(&[("r.aut", graph), ("r.iop", spec), ("run.trace", &trace)]);
            for file in ["r.aut", "r.iop"] {
                let status = directory.run(&["judge", file, "--trace", "run.trace"]).status;
                assert_eq!(status, expected_status, "{file}, {input_count} inputs, {output}");
            }
        }
    }
}

/// The second stimulus waits for quiescence, since one machine may not have read the reply to the first.
#[test]
fn a_stimulus_that_waits_for_quiescence_keeps_the_run_on_its_plan() {
    let directory = Folder::with(&[]);
    assert_eq!(directory.run(&["gen", "mqtt", "--cover", "transitions", "-o", "suite"]).status, 0);
    let run = directory.run(&["run", "suite"]);
    assert_eq!(run.status, 0, "{}", run.stdout);
}
