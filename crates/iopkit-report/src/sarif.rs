//! A report as SARIF 2.1.0.

use std::collections::BTreeSet;
use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::escape::printable_lines;
use crate::terminal::plain_evidence;
use crate::{Entry, Location, Outcome, Report, SIGNATURE, Verdict};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ENCODED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Serialize)]
struct Log<'a> {
    #[serde(flatten)]
    heading: Value,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
struct Run<'a> {
    #[serde(flatten)]
    heading: Value,
    results: Results<'a>,
}

/// Each result is built only as it is written, so that a long list takes no memory.
struct Results<'a>(&'a [&'a Entry], &'a Report);

impl Serialize for Results<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|entry| finding(entry, rule_id(entry, self.1))))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Finding<'a> {
    rule_id: &'a str,
    level: &'a str,
    message: Message,
    locations: Vec<Place>,
    related_locations: Vec<Place>,
    partial_fingerprints: Fingerprints,
    #[serde(skip_serializing_if = "Option::is_none")]
    suppressions: Option<Value>,
}

#[derive(Serialize)]
struct Message {
    text: String,
}

#[derive(Serialize)]
struct Fingerprints {
    #[serde(rename = "ruleAndName/v1")]
    rule_and_name: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Place {
    id: usize,
    physical_location: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<Message>,
}

/// Writes a result for each entry that neither passed nor was skipped. Waived ones are suppressed.
pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut entries = report.problems();
    entries.retain(|entry| entry.outcome != Outcome::Skipped);
    let rules: BTreeSet<&str> = entries.iter().map(|entry| rule_id(entry, report)).collect();
    let rules =
        rules.into_iter().map(|id| json!({ "id": id, "shortDescription": message(&id.replace('-', " ")) }));
    let notes = report.notes.iter().chain([&report.summary]);
    let notes = notes.map(|note| json!({ "level": "note", "message": message(note) }));
    let run = json!({
        "tool": { "driver": {
            "name": "iopkit",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": rules.collect::<Value>(),
        } },
        "automationDetails": { "id": format!("iopkit/{}/", report.command) },
        "invocations": [{
            "executionSuccessful": report.verdict != Verdict::Inconclusive,
            "exitCode": report.verdict.exit_status(),
            "toolExecutionNotifications": notes.collect::<Value>(),
        }],
    });
    let heading = json!({ "$schema": SCHEMA, "version": "2.1.0", "properties": { "origin": SIGNATURE } });
    crate::json::write(
        &Log { heading, runs: [Run { heading: run, results: Results(&entries, report) }] },
        out,
    )
}

fn rule_id<'a>(entry: &'a Entry, report: &'a Report) -> &'a str {
    entry.rule.as_ref().or(entry.clause.as_ref()).unwrap_or(&report.command)
}

/// SARIF gives braces and brackets a meaning in messages: placeholders and links.
fn message(text: &str) -> Message {
    Message { text: printable_lines(text).replace('{', "{{").replace('}', "}}").replace("](", "] (") }
}

fn finding<'a>(entry: &Entry, rule_id: &'a str) -> Finding<'a> {
    let level = match entry.outcome {
        Outcome::Fail => "error",
        Outcome::Warning => "warning",
        _ => "note",
    };
    let text = format!("{}: {}\n{}", entry.name, entry.message, plain_evidence(entry));
    let mut places = entry.locations.iter().enumerate().map(place);
    Finding {
        rule_id,
        level,
        message: message(text.trim_end()),
        locations: places.next().into_iter().collect(),
        related_locations: places.collect(),
        partial_fingerprints: Fingerprints { rule_and_name: format!("{rule_id}:{}", entry.name) },
        suppressions: (entry.outcome == Outcome::Waived).then(|| json!([{ "kind": "external" }])),
    }
}

fn place((id, Location { file, line, label, .. }): (usize, &Location)) -> Place {
    let path = utf8_percent_encode(file.trim_start_matches("./"), ENCODED_IN_PATHS);
    let uri = format!("{}{path}", if file.starts_with('/') { "file://" } else { "" });
    Place {
        id,
        physical_location: json!({ "artifactLocation": { "uri": uri }, "region": { "startLine": line.max(&1) } }),
        message: (!label.is_empty()).then(|| message(label)),
    }
}
