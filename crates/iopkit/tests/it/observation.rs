//! What a capture lacks never makes a party fail, and a fault is blamed on its origin alone.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::time::Duration;

use iopkit::inputs::SystemOptions;
use iopkit::operations::{CaptureOptions, judge_capture_file};
use iopkit::packs::Pack;
use iopkit_interop::monitor::{Event, Finding, Monitor, Observation, Severity};
use iopkit_ir::{ConnectionId, System, Value};
use iopkit_report::{Outcome, Report, Verdict};

use crate::packs::{IDLE_STEP, random_run, show, systems};

/// Returns the lower events of `run` as a capture shows them, with random waits where nothing is due.
fn stretch_waits(system: &System, run: &[Event], rng: &mut fastrand::Rng) -> Vec<Event> {
    let (mut events, mut added_time, mut previous_time) = (Vec::new(), Duration::ZERO, Duration::ZERO);
    for event in run {
        if event.time - std::mem::replace(&mut previous_time, event.time) >= IDLE_STEP {
            added_time += Duration::from_secs(rng.choice([0, 0, 0, 3, 12, 40, 70, 400, 4000]).unwrap());
        }
        let Some(receiver) = event.sender.and_then(|sender| system.find_peer(sender)) else { continue };
        let mut event = Event { time: event.time + added_time, receiver: Some(receiver), ..event.clone() };
        // A keep-alive is a deadline on every wait.
        if let Some(index) = event.message.find_field("keep_alive") {
            event.message.fields[index].1 = Value::Int(0);
        }
        events.push(event);
    }
    events
}

/// Judges `events` without a random prefix, connection and frames. Returns the failures and the observed events.
fn judge_with_losses(
    system: &System,
    events: &[Event],
    rng: &mut fastrand::Rng,
) -> (Vec<Finding>, Vec<Event>) {
    let prefix_length = if rng.bool() { rng.usize(..=events.len() / 2) } else { 0 };
    let (dropped_connection, loss_percent) =
        (ConnectionId(rng.i64(1..8)), rng.choice([0, 5, 15, 40]).unwrap());
    let (mut monitor, mut observed) = (Monitor::new(system, Observation::Capture), Vec::new());
    // Sequence numbers reveal a loss before the connection's next message. A datagram session has only an unknown start.
    let has_datagrams = system.links()[0].faults.lossy;
    let (mut started, mut with_loss, mut with_any_loss) = (HashSet::new(), HashSet::new(), HashSet::new());
    for (index, event) in events.iter().enumerate() {
        let connection = ConnectionId(event.message.get("conn").as_int().unwrap());
        if index < prefix_length
            || (connection == dropped_connection && !has_datagrams)
            || rng.u8(..100) < loss_percent
        {
            with_loss.insert(connection);
            with_any_loss.insert(connection);
            continue;
        }
        let has_gap = if has_datagrams { started.insert(connection) } else { with_loss.remove(&connection) };
        if has_gap {
            monitor.mark_gap(connection);
        }
        monitor.observe(event);
        observed.push(event.clone());
    }
    monitor.finish(Duration::ZERO);
    let mut failures = monitor.take_findings();
    // The judge decides a missed deadline when its connection ends, and excuses it if the connection lost data.
    let is_excused = |finding: &Finding| {
        !has_datagrams
            && finding.missed_deadline
            && finding.connection.is_some_and(|id| with_any_loss.contains(&id))
    };
    failures.retain(|finding| finding.severity == Severity::Fail && !is_excused(finding));
    (failures, observed)
}

#[test]
fn legal_run_with_losses_and_long_waits_never_fails() {
    let run_count = std::env::var("IOPKIT_RUNS").map_or(40, |count| count.parse().unwrap());
    // One example for each rule that fails.
    let mut examples = BTreeMap::new();
    for system in systems() {
        let mut observed_count = 0;
        for seed in 0..run_count {
            let (run, mut rng) = (random_run(&system, seed, false), fastrand::Rng::with_seed(seed));
            for _ in 0..20 {
                let events = stretch_waits(&system, &run, &mut rng);
                let (failures, observed) = judge_with_losses(&system, &events, &mut rng);
                for failure in failures {
                    let describe = || {
                        format!("{}, seed {seed}: {failure:?}\n{}", system.name(), show(&system, &observed))
                    };
                    examples.entry(failure.source.clone()).or_insert_with(describe);
                }
                observed_count += observed.len() as u64;
            }
        }
        assert!(observed_count > 20 * run_count, "{}: only {observed_count} events", system.name());
    }
    assert!(examples.is_empty(), "{}", examples.into_values().collect::<Vec<_>>().join("\n"));
}

#[test]
fn packs_do_not_ask_how_they_are_observed() {
    for pack in Pack::all() {
        let Ok(spec) = iopkit_spec::Spec::compile(&pack.entry(), &|path| pack.read(path)) else { continue };
        assert!(spec.sources().iter().all(|source| !source.text.contains("in_capture")), "{}", pack.entry());
    }
}

/// Judges a model-written and model-labelled capture, whose name starts with its protocol.
fn judge_fixture(name: &str, is_complete: bool) -> Report {
    let mut system = SystemOptions::default();
    system.paths.push(name.split('_').next().unwrap().into());
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/verdicts/{name}.pcap"));
    let mut options = CaptureOptions::new(system, path);
    options.is_complete = is_complete;
    judge_capture_file(&options).unwrap().into()
}

fn list_findings(report: &Report, outcome: Outcome) -> Vec<String> {
    let entries = report.results.iter().filter(|entry| entry.outcome == outcome);
    entries
        .map(|entry| format!("{} {}", entry.party.as_ref().unwrap(), entry.clause.as_ref().unwrap()))
        .collect()
}

#[test]
fn unusual_legal_captures_pass() {
    for name in [
        "coap_non_answered_after_60s",
        "coap_observe_60s",
        "mqtt_qos2_method_a",
        "mqtt_server_assigned_subscription",
        "mqtt_will_real_mosquitto",
        "sip_2xx_after_408_short",
        "sip_ack_routed_elsewhere",
        "sip_branch_case",
        "sip_ring_180_each_minute",
    ] {
        for is_complete in [false, true] {
            let report = judge_fixture(name, is_complete);
            assert_eq!(report.verdict, Verdict::Pass, "{name}, {is_complete}: {}", report.summary);
        }
    }
}

#[test]
fn missing_traffic_fails_only_if_the_capture_is_declared_complete() {
    for (name, failure) in [
        ("coap_observe_began_before_capture", "server RFC 7252 5.3.1"),
        ("mqtt_unseen_publisher", "broker MQTT-3.8.4-6"),
        ("sip_fork_prack_frame_missed", "callee RFC 3261 8.2.6.2"),
    ] {
        assert_eq!(judge_fixture(name, false).verdict, Verdict::Pass, "{name}");
        assert_eq!(list_findings(&judge_fixture(name, true), Outcome::Fail), [failure]);
    }
}

#[test]
fn one_fault_has_one_party_and_one_clause() {
    for (name, outcome, finding) in [
        ("coap_class3", Outcome::Fail, "client RFC 7252 12.1.2"),
        ("mqtt_one_missing_puback", Outcome::Fail, "client MQTT-4.3.2-2"),
        ("sip_proxy_forwards_405", Outcome::Fail, "callee RFC 3261 8.2.1"),
        ("sip_cseq_goes_back", Outcome::Warning, "caller RFC 3261 12.2.1.1"),
    ] {
        assert_eq!(list_findings(&judge_fixture(name, false), outcome), [finding]);
    }
    assert_eq!(judge_fixture("sip_proxy_silent_callee_rfc4320", false).verdict, Verdict::Inconclusive);
}

#[test]
fn clause_without_its_trigger_or_guarantee_is_not_passed() {
    let get_outcome = |report: &Report, name: &str| {
        let outcome = report.clauses.iter().find(|clause| clause.name == name).unwrap().outcome;
        (outcome, report.undecided_clauses.get(name).map(|missing| missing.join(" ")))
    };
    let report = judge_fixture("mqtt_one_missing_puback", false);
    assert_eq!(get_outcome(&report, "MQTT-3.1.4-4"), (Outcome::Pass, None));
    assert_eq!(get_outcome(&report, "MQTT-3.12.4-1"), (Outcome::Skipped, None));
    assert_eq!(get_outcome(&report, "MQTT-3.2.2-4"), (Outcome::Skipped, None));
    assert_eq!(get_outcome(&report, "MQTT-3.2.2-3"), (Outcome::Skipped, Some("history".to_owned())));
    assert_eq!(
        get_outcome(&judge_fixture("mqtt_one_missing_puback", true), "MQTT-3.2.2-3"),
        (Outcome::Pass, None)
    );
}

/// Judges MQTT events in a live run. A line is `client` or `broker`, the sender, and then a message.
fn list_live_failures(script: &str) -> Vec<String> {
    let system = systems().into_iter().find(|system| system.name() == "mqtt").unwrap();
    let mut monitor = Monitor::new(&system, Observation::Live);
    for (sender, message) in script.trim().lines().map(|line| line.trim().split_once(' ').unwrap()) {
        let sender = system.find_endpoint(sender, "net");
        let receiver = system.find_peer(sender.unwrap());
        monitor.observe(&Event { sender, receiver, message: message.parse().unwrap(), ..Event::default() });
    }
    monitor.finish(Duration::from_secs(10));
    let broker = system.find_endpoint("broker", "net").unwrap().party;
    let mut failures = monitor.take_findings();
    failures.retain(|finding| finding.severity == Severity::Fail && finding.party == broker);
    failures.into_iter().map(|finding| finding.clause.unwrap().to_string()).collect()
}

const SUBSCRIBED: &str = r#"client open{conn: 1}
    client CONNECT{conn: 1, client: a}
    broker CONNACK{conn: 1, session_present: false}
    client SUBSCRIBE{conn: 1, id: 1, filters: ["t", "+"], qos: [0, 1]}
    broker SUBACK{conn: 1, id: 1, codes: [0, 1]}"#;

#[test]
fn will_may_be_seen_before_or_after_the_close() {
    let connected = "client open{conn: 2}
        client CONNECT{conn: 2, client: b, will: true, will_topic: t, will_payload: w, will_qos: 1}
        broker CONNACK{conn: 2, session_present: false}";
    let (will, close) =
        ("broker PUBLISH{conn: 1, topic: t, payload: w, qos: 1, id: 1}", "broker close{conn: 2}");
    assert!(list_live_failures(&[SUBSCRIBED, connected, will, close].join("\n")).is_empty());
    assert!(list_live_failures(&[SUBSCRIBED, connected, close, will].join("\n")).is_empty());
    assert_eq!(list_live_failures(&[SUBSCRIBED, connected, close].join("\n")), ["MQTT-3.1.2-8"]);
}

#[test]
fn missing_delivery_and_downgraded_delivery_cite_different_clauses() {
    let (publish, puback) =
        ("client PUBLISH{conn: 1, topic: t, payload: p, qos: 1, id: 2}", "broker PUBACK{conn: 1, id: 2}");
    let downgraded = "broker PUBLISH{conn: 1, topic: t, payload: p, qos: 0}";
    assert_eq!(list_live_failures(&[SUBSCRIBED, publish, puback].join("\n")), ["MQTT-4.5.0-1"]);
    assert_eq!(list_live_failures(&[SUBSCRIBED, publish, puback, downgraded].join("\n")), ["MQTT-3.3.5-1"]);
    assert_eq!(list_live_failures(&[SUBSCRIBED, publish, downgraded, puback].join("\n")), ["MQTT-3.3.5-1"]);
}
