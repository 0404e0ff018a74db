use std::process::Command;

use iopkit_report::{Report, Verdict, junit, markdown, sarif};
use serde_json::{Value, json};

use crate::samples::{self, rendered};

fn cut_short() -> Report {
    Report::new("check", Verdict::Inconclusive, "stopped at the limit")
}

#[test]
fn junit_has_a_suite_for_each_pair_and_a_case_for_each_run() {
    let xml = rendered(&samples::matrix_run(), junit::write);
    assert!(
        xml.contains(r#"<testsuites name="iopkit test" tests="4" failures="2" errors="1" time="1.000">"#),
        "{xml}"
    );
    assert!(xml.contains(
        r#"<testsuite name="elm + yew" tests="2" failures="1" errors="1" time="0.500" skipped="0">"#
    ));
    assert!(
        xml.contains(r#"<failure type="FAIL" message="broker sent PUBREC">"#) && xml.contains("MQTT-4.3.2-2")
    );
}

#[test]
fn a_heading_for_runs_is_no_case_but_lends_them_its_text() {
    let mut report = samples::matrix_run();
    report.results[1].cell = None;
    let xml = rendered(&report, junit::write);
    assert!(xml.contains(r#"tests="3" failures="1""#) && xml.contains("PUBREC"), "{xml}");
}

#[test]
fn junit_never_shows_green_for_a_verdict_that_is_not_a_pass() {
    assert!(
        rendered(&cut_short(), junit::write)
            .contains(r#"<error type="INCONCLUSIVE" message="stopped at the limit">"#)
    );
}

#[test]
fn sarif_places_each_finding_and_suppresses_waived_ones() {
    let log: Value = serde_json::from_str(&rendered(&samples::audit(), sarif::write)).unwrap();
    let [found, waived] = &log["runs"][0]["results"].as_array().unwrap()[..] else { panic!("{log}") };
    assert_eq!((&found["ruleId"], &found["level"]), (&json!("contradiction"), &json!("error")));
    let place =
        json!({ "artifactLocation": { "uri": "file:///suite/Calls.ttcn" }, "region": { "startLine": 3 } });
    assert_eq!(found["locations"][0]["physicalLocation"], place);
    assert_eq!(found["relatedLocations"][0]["message"]["text"], "TC_b");
    assert!(found.get("suppressions").is_none() && waived["suppressions"].is_array());
    assert!(rendered(&samples::matrix_run(), sarif::write).contains(r#""uri":"my%20spec.iop""#));
}

#[test]
fn markdown_has_the_matrix_and_each_fault_once() {
    let text = rendered(&samples::matrix_run(), markdown::write);
    assert!(text.contains("## iopkit test: FAIL\n\n2 of 4 runs failed\n"), "{text}");
    assert!(text.contains("| elm | not run | **FAIL 1/2** |\n"), "{text}");
    assert!(text.contains("| FAIL | qos1 (ash + yew) | MQTT-4.3.2-2 | broker sent PUBREC |\n"), "{text}");
    assert!(!text.contains("the same fault"));
}

#[test]
fn users_text_stays_text() {
    let report = samples::hostile();
    let xml = rendered(&report, junit::write);
    assert!(xml.contains("&lt;img") && !xml.contains("<img") && !xml.contains(['\0', '\u{1b}']));
    let text = rendered(&report, markdown::write);
    let prose: String = text.lines().skip(1).filter(|line| !line.starts_with("    ")).collect();
    assert!(
        prose.contains(r"\# \| \`\`\` \[a\](b)") && !prose.contains('<') && !prose.contains("``"),
        "{prose}"
    );
    assert!(rendered(&report, sarif::write).contains("[a] (b) {{0}}"));
}

#[test]
fn users_whitespace_causes_no_whitespace_error() {
    let mut report = Report { notes: vec!["note ".into(), String::new()], ..samples::audit() };
    report.results[0].message = "first \n \tsecond\t".into();
    report.results[0].details = vec![" \tdetail ".into(), String::new()];
    for text in [rendered(&report, junit::write), rendered(&report, markdown::write)] {
        let has_error =
            |line: &str| line.ends_with([' ', '\t']) || line.trim_start_matches(' ').starts_with('\t');
        assert!(!text.lines().any(has_error) && !text.ends_with("\n\n"), "{text}");
    }
}

#[test]
fn markdown_makes_no_link_and_no_list_of_users_text() {
    let notes = ["1. see http://a.example".into(), "- www.b.example, 2. 3.1.4".into()];
    let text = rendered(&Report { notes: notes.into(), ..cut_short() }, markdown::write);
    assert!(text.contains("- 1\\. see http\\://a.example\n- \\- www\\.b.example, 2. 3.1.4\n"), "{text}");
}

#[test]
fn json_spells_out_what_could_steer_a_terminal_and_loses_nothing() {
    let report = Report { notes: vec!["é\u{9b}\u{7f}<😀".into()], ..samples::hostile() };
    let text = rendered(&report, |report, out| iopkit_report::json::write(report, out));
    assert!(!text.contains(['\u{1b}', '\u{7f}', '\u{9b}', '\u{202e}']));
    assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), json!(report));
}

/// Runs a validator, with the schema that the variable names, on each sample in one format.
fn validate(variable: &str, render: impl Fn(&Report) -> String, validator: &[&str]) {
    let schema = std::env::var(variable).expect(variable);
    for report in [samples::matrix_run(), samples::audit(), samples::hostile(), cut_short()] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, render(&report)).unwrap();
        let output =
            Command::new(validator[0]).args(&validator[1..]).arg(&schema).arg(file.path()).output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
        );
    }
}

#[test]
#[ignore = "needs xmllint, and junit-10.xsd in JUNIT_SCHEMA"]
fn junit_is_valid_against_its_schema() {
    validate(
        "JUNIT_SCHEMA",
        |report| rendered(report, junit::write),
        &["xmllint", "--nonet", "--noout", "--schema"],
    );
}

#[test]
#[ignore = "needs Python's jsonschema, and the SARIF 2.1.0 schema in SARIF_SCHEMA"]
fn sarif_is_valid_against_its_schema() {
    let script = "import json, sys, jsonschema; schema, log = (json.load(open(path, 'rb')) for path in sys.argv[1:]); \
                  jsonschema.validate(log, schema, format_checker=jsonschema.FormatChecker())";
    validate("SARIF_SCHEMA", |report| rendered(report, sarif::write), &["python3", "-c", script]);
}
