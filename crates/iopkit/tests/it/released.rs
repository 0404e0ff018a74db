//! Files written by or for releases 0.1.0 and 0.2.0 still open. These fixtures are never edited.

use iopkit::report::{html, junit, markdown, sarif, terminal};
use serde_json::Value;

use crate::support::Folder;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

fn copy_of(project: &str) -> Folder {
    Folder::copy_of(&format!("{FIXTURES}/release-0.1.0/{project}"))
}

#[track_caller]
fn report(folder: &Folder, line: &str, status: i32) -> Value {
    let ran = folder.run_line(&format!("{line} --format json"));
    // A project with a copy of a released pack is told how to switch to the built-in one.
    let diagnostics: Vec<_> =
        ran.stderr.lines().filter(|line| !line.contains("is an unedited copy")).collect();
    assert_eq!((ran.status, diagnostics), (status, Vec::new()), "{line}\n{}", ran.stdout);
    serde_json::from_str(&ran.stdout).unwrap()
}

#[test]
fn a_project_that_init_wrote_gives_the_same_verdicts() {
    let folder = copy_of("coap");
    for (capture, status) in [("observe_blocks_libcoap", 0), ("bad_ping_nodecoap", 1)] {
        std::fs::copy(format!("{FIXTURES}/captures/coap_{capture}.pcapng"), folder.path("seen")).unwrap();
        report(&folder, "judge --capture seen", status);
    }
    assert_eq!(report(&folder, "gen --purpose piggybacked_response -o suite", 0)["tests"], 1);
}

#[test]
fn a_project_with_every_key_runs() {
    assert_eq!(report(&copy_of("drinks"), "test", 0)["summary"], "2 runs: 1 passed, 1 waived");
}

#[test]
fn saved_tests_give_the_results_that_were_saved() {
    let folder = copy_of("drinks");
    let saved = report(&folder, "merge saved/001", 1);
    assert_eq!(saved["summary"], "9 runs: 3 passed, 3 waived, 3 failed on 1 fault");
    let again = report(&folder, "run suite --impl machine=fair,generous,mean --no-shrink", 1);
    assert_eq!((&again["summary"], &again["clauses"]), (&saved["summary"], &saved["clauses"]));
    report(&folder, "run suite --impl machine=machine.aut", 0);
}

#[test]
fn a_replay_shows_its_fault_from_any_folder() {
    let (project, elsewhere) = (copy_of("drinks"), Folder::with(&[]));
    let replay = project.path("saved/001/faults/mean-machine-drinks_1.json");
    let failed = report(&elsewhere, &format!("replay {}", replay.display()), 1);
    assert_eq!(failed["failures"][0]["clause"], "drinks 1");
}

#[test]
fn outputs_are_read_and_can_be_written_again() {
    let folder = copy_of("drinks");
    report(&folder, "compare --relation strong-bisim machine.aut machine.dot", 0);
    assert_eq!(report(&folder, "show TC_served Drinks.ttcn", 0)["partial"], Value::Null);
    report(&folder, "convert machine.aut -o machine.dot --junit junit.xml", 0);
    report(&folder, "convert machine.dot -o machine.aut", 0);
    report(&folder, "gen --cover transitions -o suite", 0);
    report(&folder, "export suite -o Drinks.ttcn", 0);
}

#[test]
fn a_later_or_damaged_file_is_refused() {
    let replay = "saved/001/faults/mean-machine-drinks_1.json";
    let cases = [
        ("suite/suite.json", "run suite", "\"version\": 1", "\"version\": 2", "reads up to version 1"),
        (
            "saved/001/results.json",
            "merge saved/001",
            "\"version\": 1",
            "\"version\": 2",
            "reads up to version 1",
        ),
        ("saved/001/results.json", "merge saved/001", "\"drinks 1\"", "\"drinks 2\"", "`faults` lacks"),
        (replay, &format!("replay {replay}"), "\"version\": 1", "\"version\": 2", "reads up to version 1"),
        (replay, &format!("replay {replay}"), "slot?", "slit?", "does not fit the specification"),
    ];
    for (file, line, old, new, cause) in cases {
        let folder = copy_of("drinks");
        let text = std::fs::read_to_string(folder.path(file)).unwrap();
        std::fs::write(folder.path(file), text.replacen(old, new, 1)).unwrap();
        let ran = folder.run_line(line);
        assert!(ran.status == 2 && ran.stderr.contains(cause), "{line}\n{}", ran.stderr);
    }
}

#[test]
fn saved_files_that_went_through_windows_read_the_same() {
    let folder = copy_of("drinks");
    for (name, bytes) in folder.contents() {
        if name.extension().is_some_and(|extension| extension == "json" || extension == "toml") {
            let text =
                String::from_utf8(bytes).unwrap().trim_end().replace("\n  ", "\n\t").replace('\n', "\r\n");
            std::fs::write(folder.path(name), format!("\u{feff}\r\n{text}")).unwrap();
        }
    }
    std::fs::rename(folder.path("saved/001/results.json"), folder.path("my résumé.JSON")).unwrap();
    assert!(folder.run(&["merge", "my résumé.JSON"]).stdout.ends_with("3 failed on 1 fault\n"));
    report(&folder, "replay saved/001/faults/mean-machine-drinks_1.json", 1);
}

#[test]
fn no_damage_to_a_saved_file_causes_a_panic() {
    let (folder, mut random) = (copy_of("drinks"), fastrand::Rng::with_seed(1));
    let place = |name| folder.path(name).display().to_string();
    let commands = [
        ("saved/001/results.json", vec!["merge".into(), place("saved/001")]),
        ("suite/suite.json", vec!["run".into(), place("suite")]),
        ("iopkit.toml", vec!["test".into(), place("."), "--impl=machine=played".into()]),
    ];
    let values = ["0", "7", "-1", "4294967295", "1e308", "null", "true", "[]", "{}", "\"\"", "\"é\""];
    let value = regex::Regex::new(r#"[:=] ?("[^"\\]*"|[\w.]+|\[[^\[\]]*\])"#).unwrap();
    for (name, command) in commands {
        let (text, mut opened) = (std::fs::read_to_string(folder.path(name)).unwrap(), 0);
        let spans: Vec<_> = value.captures_iter(&text).map(|found| found.get(1).unwrap().range()).collect();
        for _ in 0..300 {
            let (mut damaged, [span, other]) =
                (text.clone(), [(); 2].map(|()| random.choice(&spans).unwrap()));
            let new = if random.bool() { random.choice(values).unwrap() } else { &text[other.clone()] };
            damaged.replace_range(span.clone(), new);
            std::fs::write(folder.path(name), damaged).unwrap();
            let Ok(report) = iopkit::run(&command) else { continue };
            opened += 1;
            terminal::render(&report, terminal::Options::default());
            for write in [html::write, junit::write, sarif::write, markdown::write] {
                write(&report, &mut std::io::sink()).unwrap();
            }
        }
        assert!((1..300).contains(&opened), "{name}: {opened}");
    }
}

mod release_0_2_0 {
    use serde_json::json;

    use super::{FIXTURES, Folder, Value, report as run_command};

    const REPLAY_PATH: &str = "saved/001/faults/transcoding-client-greeting_2.json";
    const CAPTURE_PATH: &str = "saved/001/exact+played/echoed.pcapng";

    fn copy_fixture(name: &str) -> Folder {
        Folder::copy_of(&format!("{FIXTURES}/release-0.2.0/{name}"))
    }

    /// Returns the values of `keys` for each item of the JSON array `items`.
    fn select_fields(items: &Value, keys: &[&str]) -> Value {
        let select_item = |item: &Value| keys.iter().map(|key| item[key].clone()).collect::<Value>();
        items.as_array().unwrap().iter().map(select_item).collect()
    }

    #[track_caller]
    fn assert_only_failure(report: &Value, expected_party: &str, expected_clause: &str) {
        let failures = select_fields(&report["failures"], &["party", "clause"]);
        assert_eq!(failures, json!([[expected_party, expected_clause]]));
    }

    #[test]
    fn model_file_suite_passes_its_specification_and_fails_a_faulty_model() {
        let directory = copy_fixture("connection");
        let passed = run_command(&directory, "run suite --impl responder=responder.aut --all-runs", 0);
        assert_eq!(passed["results"].as_array().unwrap().len(), 7);
        let failed =
            run_command(&directory, "run suite --impl responder=forgetful-responder.aut --all-runs", 1);
        assert_eq!(select_fields(&failed["failures"], &["party"]), json!(vec![["responder"]; 5]));
    }

    #[test]
    fn iop_suite_passes_its_specification_and_fails_a_model_that_sends_another_byte() {
        let directory = copy_fixture("greeting");
        let passed = run_command(&directory, "run suite --impl server=greeting.iop", 0);
        assert_eq!(
            select_fields(&passed["results"], &["name", "outcome"]),
            json!([["t001_vary_client_ECHO", "pass"], ["echoed", "pass"]])
        );
        let source = std::fs::read_to_string(directory.path("greeting.iop")).unwrap();
        std::fs::write(directory.path("faulty.iop"), source.replace('\u{10ffe9}', "\u{10ffe8}")).unwrap();
        let failed = run_command(&directory, "run suite --impl server=faulty.iop", 1);
        assert_eq!(failed["failures"][0]["party"], "server");
    }

    /// `client.sh` replies with a hex dump of the name that it receives, and clause "greeting 1" requires
    /// `636166e9`. A run therefore passes only if the simulated server writes U+10FFE9 as the byte 0xE9.
    #[test]
    fn simulated_party_sends_the_non_utf8_byte() {
        for command_line in ["run suite --impl client=exact", "test"] {
            let report = run_command(&copy_fixture("greeting"), command_line, 0);
            assert_eq!(report["verdicts"], json!(["pass"]), "{command_line}");
            let clauses = select_fields(&report["clauses"], &["name", "outcome"]);
            assert!(clauses.as_array().unwrap().contains(&json!(["greeting 1", "pass"])), "{clauses}");
        }
    }

    #[test]
    fn capture_matches_only_with_the_specified_non_utf8_byte() {
        let directory = copy_fixture("greeting");
        let command_line = format!("judge --capture {CAPTURE_PATH}");
        assert_eq!(run_command(&directory, &command_line, 0)["messages"], 3);

        let mut capture = std::fs::read(directory.path(CAPTURE_PATH)).unwrap();
        let name_offset = capture.array_windows().position(|bytes| bytes == b"caf\xe9").unwrap();
        capture[name_offset + 3] = 0xe8;
        std::fs::write(directory.path(CAPTURE_PATH), capture).unwrap();
        let failed = run_command(&directory, &command_line, 1);
        assert_eq!((&failed["party"], &failed["clause"]), (&json!("server"), &json!("greeting 3")));
    }

    #[test]
    fn saved_results_equal_those_of_a_new_run() {
        let directory = copy_fixture("greeting");
        let saved = run_command(&directory, "merge saved/001", 1);
        assert_eq!(saved["summary"], "4 runs: 2 passed, 2 failed on 1 fault");
        assert_only_failure(&saved, "client", "greeting 2");
        let repeated = run_command(&directory, "run suite --impl client=exact,transcoding --no-shrink", 1);
        assert_only_failure(&repeated, "client", "greeting 2");
        assert_eq!((&repeated["summary"], &repeated["clauses"]), (&saved["summary"], &saved["clauses"]));
    }

    #[test]
    fn replay_fails_the_faulty_client_and_passes_the_correct_one() {
        let directory = copy_fixture("greeting");
        let failed = run_command(&directory, &format!("replay {REPLAY_PATH}"), 1);
        assert_only_failure(&failed, "client", "greeting 2");
        let passed = run_command(&directory, &format!("replay {REPLAY_PATH} --impl client=exact"), 0);
        assert_eq!(passed["verdicts"], json!(["pass"]));
    }

    #[test]
    fn audit_baseline_suppresses_its_findings_and_no_new_one() {
        let directory = copy_fixture("audit");
        let findings = &run_command(&directory, "audit .", 1)["findings"];
        assert_eq!(select_fields(findings, &["rule"]), json!([["contradiction"], ["duplicate"]]));
        assert_eq!(run_command(&directory, "audit . --baseline baseline.json", 0)["findings"], json!([]));

        let source = std::fs::read_to_string(directory.path("Lamp.ttcn")).unwrap();
        std::fs::write(directory.path("Lamp.ttcn"), source.replace("TC_on_twice", "TC_renamed")).unwrap();
        let findings = &run_command(&directory, "audit . --baseline baseline.json", 1)["findings"];
        assert_eq!(
            select_fields(findings, &["rule", "tests"]),
            json!([["duplicate", ["Lamp.TC_on", "Lamp.TC_renamed"]]])
        );
    }

    #[test]
    fn outputs_with_checksums_open_and_can_be_replaced() {
        let directory = copy_fixture("connection");
        for path in ["converted.aut", "converted.dot"] {
            run_command(&directory, &format!("compare --relation strong-bisim {path} responder.aut"), 0);
            run_command(&directory, &format!("convert initiator.aut -o {path} --junit junit.xml"), 0);
            run_command(&directory, &format!("compare --relation strong-bisim {path} initiator.aut"), 0);
        }
        run_command(
            &directory,
            "gen initiator.aut responder.aut --link l1=l2 --purpose U1!refused -o suite",
            0,
        );
        assert_eq!(
            run_command(&directory, "run suite --all-runs", 0)["results"].as_array().unwrap().len(),
            1
        );

        let directory = copy_fixture("greeting");
        let audit = run_command(&directory, "audit Greeting.ttcn --disable duplicate", 0);
        assert_eq!((&audit["tests"]["total"], &audit["tests"]["complete"]), (&json!(2), &json!(2)));
        run_command(&directory, "export suite -o Greeting.ttcn", 0);
    }
}
