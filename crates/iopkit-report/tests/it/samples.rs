//! Reports to render.

use std::io::{self, Write};

use iopkit_report::{
    ChartEvent, Clause, Entry, Graph, GraphEdge, Location, Matrix, Outcome, Report, Verdict,
};

/// Text that would be markup, or would steer a terminal, in each format.
pub const MARKUP: &str =
    "</script><img src=x onerror=\"window.ran=1\">]]>&amp; \u{1b}[2J\u{202e}\0\n# | ``` [a](b) {0}";

pub fn rendered(report: &Report, write: fn(&Report, &mut dyn Write) -> io::Result<()>) -> String {
    let mut bytes = Vec::new();
    write(report, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

pub fn event(from: Option<&str>, to: Option<&str>, message: &str) -> ChartEvent {
    ChartEvent {
        from: from.map(Into::into),
        to: to.map(Into::into),
        message: message.into(),
        ..ChartEvent::default()
    }
}

fn run(name: &str, outcome: Outcome, client: &str, broker: &str) -> Entry {
    let cell = Some((Some(client.into()), Some(broker.into())));
    Entry { name: name.into(), outcome, cell, seconds: Some(0.25), ..Entry::default() }
}

fn failure() -> Entry {
    let (client, broker) = (Some("client"), Some("broker"));
    let mut chart = vec![
        event(None, client, "publish"),
        event(client, broker, "PUBLISH"),
        event(client, client, "silence"),
        ChartEvent { offending: true, ..event(broker, client, "PUBREC") },
    ];
    for (position, event) in (9..).zip(&mut chart) {
        (event.position, event.seconds) = (Some(position), Some(position as f64 / 1000.0));
    }
    chart[1].fields = vec![("qos".into(), "1".into()), ("id".into(), "7".into())];
    let excerpt = vec![(11, "\tIdle -> Owed: net?PUBLISH".into()), (12, "\tOwed -> Idle: net!PUBACK".into())];
    Entry {
        message: "broker sent PUBREC".into(),
        party: Some("broker".into()),
        clause: Some("MQTT-4.3.2-2".into()),
        allowed: vec!["net!PUBACK".into(), "net!close".into()],
        chart,
        locations: vec![Location { file: "my spec.iop".into(), line: 12, label: String::new(), excerpt }],
        replay: ["iopkit", "replay", "my results", "--only=qos1"].map(Into::into).into(),
        ..run("qos1", Outcome::Fail, "ash", "yew")
    }
}

pub fn matrix_run() -> Report {
    let edge = |source, target, label: &str, covered| GraphEdge {
        source,
        target,
        label: label.into(),
        covered: Some(covered),
    };
    let clauses = [
        ("MQTT-3.1.0-1", Outcome::Pass),
        ("MQTT-3.3.1-1", Outcome::Skipped),
        ("MQTT-4.3.2-2", Outcome::Fail),
    ];
    Report {
        notes: vec!["1 transition is not covered".into()],
        results: vec![
            run("qos1", Outcome::Pass, "ash", "oak"),
            failure(),
            Entry {
                same_as: Some(1),
                message: "the same fault".into(),
                ..run("qos1", Outcome::Fail, "elm", "yew")
            },
            Entry { message: "out of reach".into(), ..run("ping", Outcome::Inconclusive, "elm", "yew") },
        ],
        matrix: Some(Matrix {
            row_party: "client".into(),
            column_party: "broker".into(),
            rows: vec!["ash".into(), "elm".into()],
            columns: vec!["oak".into(), "yew".into()],
        }),
        clauses: clauses.map(|(name, outcome)| Clause { name: name.into(), outcome }).into(),
        graphs: vec![Graph {
            name: "broker: Inbound".into(),
            states: vec!["Idle".into(), "Owed".into()],
            edges: vec![
                edge(0, 1, "net?PUBLISH", true),
                edge(1, 0, "net!PUBACK", false),
                edge(1, 1, "net?PING", true),
            ],
        }],
        ..Report::new("test", Verdict::Fail, "FAIL: 2 of 4 runs failed")
    }
}

/// [`matrix_run`] with [`MARKUP`] after every text that a user can influence.
pub fn hostile() -> Report {
    fn taint(value: &mut serde_json::Value) {
        match value {
            serde_json::Value::String(text) => text.push_str(MARKUP),
            serde_json::Value::Array(items) => items.iter_mut().for_each(taint),
            serde_json::Value::Object(fields) => {
                let free =
                    fields.iter_mut().filter(|(name, _)| !["verdict", "outcome"].contains(&name.as_str()));
                free.for_each(|(_, value)| taint(value));
            }
            _ => {}
        }
    }
    let mut report = serde_json::to_value(matrix_run()).unwrap();
    taint(&mut report);
    serde_json::from_value(report).unwrap()
}

pub fn audit() -> Report {
    let source = |label: &str, response: &str| Location {
        file: "/suite/Calls.ttcn".into(),
        line: 3,
        label: label.into(),
        excerpt: (1..)
            .zip([
                format!("testcase {label}() {{"),
                "p.send(INVITE);".into(),
                format!("p.receive({response});"),
            ])
            .collect(),
    };
    let finding = |rule: &str, outcome| Entry {
        name: "TC_a, TC_b".into(),
        outcome,
        message: "they part after INVITE".into(),
        rule: Some(rule.into()),
        chart: vec![event(None, Some("system"), "p!INVITE")],
        locations: vec![source("TC_a", "ok"), source("TC_b", "busy")],
        ..Entry::default()
    };
    let results = vec![finding("duplicate", Outcome::Waived), finding("contradiction", Outcome::Fail)];
    Report { results, ..Report::new("audit", Verdict::Fail, "1 finding") }
}
