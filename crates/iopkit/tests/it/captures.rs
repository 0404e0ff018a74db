//! Verdicts on captures. The fixtures were recorded on loopback from the programs that their names give, and
//! their verdicts are model-labelled. A name starts with its protocol, and has `_bad_` if a party is at fault.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use std::time::Duration;

use iopkit::packs::Pack;
use iopkit_report::{Outcome, Report, Verdict};
use iopkit_spec::Spec;
use iopkit_wire::{Addresses, Protocol, Recorder, Side};
use serde_json::{Value, json};

use crate::support::Folder;

/// The headers of a pcapng block, Ethernet, IPv4 and UDP.
const BEFORE_DATAGRAM: usize = 28 + 14 + 20 + 8;

fn in_crate(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn fixture(name: &str) -> PathBuf {
    in_crate("tests/fixtures/captures").join(name).with_extension("pcapng")
}

struct Judge(Spec, Protocol);

impl Judge {
    /// For the protocol with which `name` starts.
    fn of(name: &str) -> Self {
        let pack = Pack::find(name.split('_').next().unwrap()).unwrap();
        let spec = Spec::compile(&pack.entry(), &|path| pack.read(path)).unwrap();
        let protocol = Protocol::from_settings(spec.protocol()).unwrap();
        Self(spec, protocol)
    }

    fn report(&self, capture: &[u8], ports: &[u16]) -> Report {
        iopkit::judge_capture(&self.0, &self.1, capture, ports).unwrap()
    }
}

fn report(name: &str, ports: &[u16]) -> Report {
    Judge::of(name).report(&std::fs::read(fixture(name)).unwrap(), ports)
}

fn legal_captures() -> Vec<(String, Vec<u8>)> {
    let paths =
        std::fs::read_dir(in_crate("tests/fixtures/captures")).unwrap().map(|entry| entry.unwrap().path());
    let files = paths
        .map(|path| (path.file_name().unwrap().to_str().unwrap().to_owned(), std::fs::read(path).unwrap()));
    files.filter(|(name, _)| !name.contains("_bad_")).collect()
}

/// A little-endian pcapng file's section header and interface, and then each of its frames.
fn blocks(mut file: &[u8]) -> (Vec<u8>, Vec<&[u8]>) {
    let mut blocks = Vec::new();
    while let Some(length) = file.get(4..8) {
        blocks.push(file.split_off(..u32::from_le_bytes(length.try_into().unwrap()) as usize).unwrap());
    }
    let frames = blocks.split_off(2);
    (blocks.concat(), frames)
}

#[test]
fn legal_captures_pass_and_exercise_clauses() {
    let captures = legal_captures();
    assert!(captures.len() >= 18);
    for (name, capture) in captures {
        let report = Judge::of(&name).report(&capture, &[]);
        assert_eq!(report.verdict, Verdict::Pass, "{name}: {}", report.summary);
        assert!(report.clauses.iter().any(|clause| clause.outcome == Outcome::Pass), "{name}");
    }
}

#[test]
fn a_fault_gets_its_party_frame_and_clause_with_or_without_a_port() {
    for (name, port, party, frame, clause) in [
        ("mqtt_bad_qos_upgrade_paho_amqtt", 18833, "broker", 11, "MQTT-3.8.4-6"),
        ("mqtt_bad_injected_puback_id", 18843, "broker", 9, "MQTT-2.3.1-6"),
        ("mqtt_bad_second_connect_client", 18831, "client", 8, "MQTT-3.1.0-2"),
        ("coap_bad_ping_nodecoap", 56835, "server", 2, "RFC 7252 4.2"),
        ("sip_bad_cancel_cross_linphone_baresip", 25092, "caller", 4, "RFC 3261 13.2.2.4"),
        ("sip_bad_fork_baresip", 25070, "caller", 15, "RFC 3261 13.2.2.4"),
    ] {
        for ports in [&[][..], &[port]] {
            let report = report(name, ports);
            assert_eq!(
                report.fields["failures"],
                json!([{"party": party, "frame": frame, "clause": clause, "count": 1}]),
                "{name}"
            );
            let entry = &report.results[0];
            assert!(entry.chart.iter().any(|event| event.offending) && !entry.locations.is_empty(), "{name}");
        }
    }
}

/// A capture of MQTT from messages, each after its client's number and its sender.
fn recorded(judge: &Judge, messages: &[(u16, Side, String)]) -> Vec<u8> {
    let mut recorder = Recorder::new(Vec::new()).unwrap();
    let broker = SocketAddr::from(([127, 0, 0, 1], 1883));
    for (tick, (client, from, message)) in (0..).zip(messages) {
        let (time, client) =
            (Duration::from_micros(tick), SocketAddr::from(([127, 0, 0, 1], 40_000 + client)));
        if message.starts_with("CONNECT") {
            recorder.open(time, client, broker).unwrap();
        }
        let (local, peer) = if *from == Side::Client { (client, broker) } else { (broker, client) };
        let mut connection = judge.1.connection(judge.1.transport(), 1);
        let bytes = connection.encode(*from, &message.parse().unwrap(), Addresses { local, peer }).unwrap();
        recorder.stream(time, local, peer, &bytes).unwrap();
    }
    recorder.finish()
}

#[test]
fn a_late_fault_among_many_sessions_and_filters_gets_its_own_chart() {
    let (judge, mut messages) = (Judge::of("mqtt"), Vec::new());
    for client in 0..30 {
        messages.push((client, Side::Client, format!("CONNECT{{client: c{client}, clean: true}}")));
        messages.push((client, Side::Server, "CONNACK".to_owned()));
        for id in 1..30 {
            let filter = format!("{client}/{id}{}", ["", "/#", "/+/x"][id % 3]);
            messages.push((
                client,
                Side::Client,
                format!("SUBSCRIBE{{id: {id}, filters: [{filter:?}], qos: [0]}}"),
            ));
            messages.push((client, Side::Server, format!("SUBACK{{id: {id}, codes: [0]}}")));
        }
    }
    for (topic, qos, clause) in [
        ("7/3", 0, None),
        ("7/4", 0, None),
        ("7/5/a/x", 0, None),
        ("7/4/a/b", 1, Some("MQTT-3.8.4-6")),
        ("7/5/a/x", 1, Some("MQTT-3.8.4-6")),
        ("7/5/a/y", 1, None),
        ("8/3", 1, None),
    ] {
        let publish = |qos| format!("PUBLISH{{topic: {topic:?}, payload: p, qos: {qos}, id: 1}}");
        let passed_on = [
            (2, Side::Client, publish(0)),
            (7, Side::Server, publish(qos)),
            (7, Side::Client, "DISCONNECT".to_owned()),
        ];
        let report = judge.report(&recorded(&judge, &[&messages[..], &passed_on].concat()), &[]);
        let Some(clause) = clause else {
            assert_eq!(report.verdict, Verdict::Pass, "{topic}: {}", report.summary);
            continue;
        };
        assert_eq!((report.verdict, &report.fields["clause"]), (Verdict::Fail, &json!(clause)), "{topic}");
        let chart = &report.results[0].chart;
        let names: Vec<_> = chart.iter().map(|arrow| arrow.message.as_str()).collect();
        assert_eq!(names.join(" "), format!("{}PUBLISH DISCONNECT", "SUBSCRIBE SUBACK ".repeat(3)));
        assert!(chart[6].offending && chart[5].fields.contains(&("id".into(), "29".into())), "{chart:?}");
    }
}

#[test]
fn a_wrong_value_in_one_datagram_is_a_fault_of_its_sender() {
    let (coap, sip) = ("coap_piggyback_libcoap_aiocoap", "sip_call_baresip_linphone");
    // The byte at this distance from the start of the mark is changed. Where missing frames could explain the
    // new value, it is a failure only in a complete capture.
    for (name, frame, mark, distance, party, clause, field) in [
        (coap, 2, &b"\x45"[..], 2, "server", "RFC 7252 5.3.2", "warnings"),
        (coap, 2, b"\x45", 3, "server", "RFC 7252 5.3.2", "failures"),
        (sip, 4, b"CSeq: 13830", 10, "callee", "RFC 3261 8.2.6.2", "failures"),
        (sip, 4, b"z9hG4bK", 8, "callee", "RFC 3261 8.2.6.2", "failures"),
        (sip, 5, b"CSeq: 13830", 10, "caller", "RFC 3261 13.2.2.4", "warnings"),
        (sip, 6, b"tag=1TzfQiA", 4, "caller", "RFC 3261 12.2.1.1", "warnings"),
        (sip, 6, b"CSeq: 13831", 10, "caller", "RFC 3261 12.2.1.1", "failures"),
    ] {
        let capture = std::fs::read(fixture(name)).unwrap();
        let (head, frames) = blocks(&capture);
        let mut frames: Vec<_> = frames[..frame].iter().map(|frame| frame.to_vec()).collect();
        let datagram = &mut frames[frame - 1][BEFORE_DATAGRAM..];
        datagram[datagram.windows(mark.len()).position(|bytes| bytes == mark).unwrap() + distance] ^= 1;
        let (judge, changed) = (Judge::of(name), [head, frames.concat()].concat());
        let report = judge.report(&changed, &[]);
        let expected = json!([{"party": party, "frame": frame, "clause": clause, "count": 1}]);
        assert_eq!(report.fields[field], expected, "{name}, {mark:?}");
        let mut options = iopkit_capture::JudgeOptions::default();
        options.is_complete = true;
        let mut complete = iopkit_capture::Judge::new(judge.0.systems(), &judge.1, &options).unwrap();
        complete.push_stream(&changed[..], |_| {}).unwrap();
        assert_eq!(complete.finish().unwrap().verdict(), iopkit_capture::Verdict::Fail, "{name}, {mark:?}");
    }
}

#[test]
fn the_purposes_that_a_capture_exercises_are_named() {
    let note = |name| report(name, &[]).notes.pop().unwrap();
    assert!(note("sip_call_baresip_linphone").ends_with(": call, caller_hangs_up."));
    let mqtt = note("mqtt_qos1_paho_amqtt");
    assert!(mqtt.contains("deliver_qos1") && !mqtt.contains("deliver_qos2"), "{mqtt}");
}

#[test]
fn a_departure_from_a_should_is_a_warning_and_a_proxy_is_named() {
    let warnings = |name| report(name, &[]).fields["warnings"].clone();
    assert_eq!(
        warnings("coap_should_dup_post_libcoap"),
        json!([{"party": "server", "frame": 4, "clause": "RFC 7252 4.5", "count": 1}])
    );
    assert_eq!(warnings("sip_call_via_kamailio")[0]["party"], "proxy");
}

#[test]
fn no_run_of_missing_frames_makes_a_legal_capture_fail() {
    for (name, capture) in legal_captures().iter().filter(|(name, _)| name.ends_with(".pcapng")) {
        let (judge, (head, frames)) = (Judge::of(name), blocks(capture));
        let mut random = fastrand::Rng::with_seed(1);
        for start in 0..frames.len() {
            let single = start..start + 1;
            for missing in [0..start, start..frames.len(), single, start..random.usize(start..=frames.len())]
            {
                let file = [&[&head[..]], &frames[..missing.start], &frames[missing.end..]].concat().concat();
                let report = judge.report(&file, &[]);
                assert_ne!(
                    report.verdict,
                    Verdict::Fail,
                    "{name} without frames {missing:?}: {}",
                    report.results[0].message
                );
            }
        }
    }
}

#[test]
fn a_capture_that_ends_while_a_reply_is_owed_is_inconclusive() {
    let capture = std::fs::read(fixture("coap_piggyback_libcoap_aiocoap")).unwrap();
    let (head, frames) = blocks(&capture);
    let report = Judge::of("coap").report(&[&head, frames[0]].concat(), &[56833]);
    assert_eq!((report.verdict, report.results[0].party.as_deref()), (Verdict::Inconclusive, Some("server")));
}

#[test]
fn a_truncated_file_is_judged_as_far_as_it_goes_and_never_passes() {
    let cut_short = |name| {
        let capture = std::fs::read(fixture(name)).unwrap();
        Judge::of(name).report(&capture[..capture.len() - 9], &[])
    };
    let legal = cut_short("mqtt_qos1_paho_amqtt");
    assert_eq!(legal.verdict, Verdict::Inconclusive);
    assert!(legal.notes[0].starts_with("The file breaks off after frame "), "{:?}", legal.notes);
    assert_eq!(cut_short("mqtt_bad_qos_upgrade_paho_amqtt").verdict, Verdict::Fail);
}

#[test]
fn a_capture_of_something_else_names_its_ports() {
    let capture = fixture("sip_call_baresip_linphone");
    let ran = Folder::with(&[]).run(&["judge", "--protocol", "mqtt", "--capture", capture.to_str().unwrap()]);
    assert_eq!(ran.status, 3);
    assert!(ran.stdout.contains("the capture holds udp/25060 (7 frames)"), "{}", ran.stdout);
    assert_eq!(report("mqtt_qos1_paho_amqtt", &[1883]).verdict, Verdict::Inconclusive);
}

#[test]
fn standard_input_is_read_and_other_files_are_refused() {
    let output = Command::new(env!("CARGO_BIN_EXE_iopkit"))
        .args(["judge", "--protocol", "mqtt", "--capture", "-", "--format", "json"])
        .stdin(Stdio::from(std::fs::File::open(fixture("mqtt_bad_injected_puback_id")).unwrap()))
        .output()
        .unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (output.status.code(), &report["verdict"], &report["party"], &report["frame"]),
        (Some(1), &json!("fail"), &json!("broker"), &json!(9))
    );

    let ran = Folder::with(&[("notes.txt", "hello")]).run(&[
        "judge",
        "--protocol",
        "sip",
        "--capture",
        "notes.txt",
    ]);
    assert_eq!(ran.status, 2);
    assert!(ran.stderr.contains("notes.txt: not a pcap or pcapng file"), "{}", ran.stderr);
}

/// The exit status and the last line of judging an example's capture.
fn example(folder: &str, spec: &str, more: &[&str]) -> (i32, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_iopkit"))
        .args(["judge", "--protocol", spec, "--capture", "session.pcapng"])
        .args(more)
        .current_dir(in_crate("../../examples").join(folder))
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text.lines().last().unwrap().split(" (").next().unwrap().to_owned())
}

#[test]
fn the_line_codec_example_finds_its_fault() {
    assert_eq!(
        example("pop3-lines", "pop3.iop", &[]),
        (1, "FAIL: server is at fault, frame 27, RFC 1939 3".into())
    );
}

#[test]
fn a_decoder_is_run_only_if_the_user_names_it() {
    let (status, message) = example("modbus-decoder", "modbus.iop", &[]);
    assert!(status == 2 && message.ends_with("add --decoder COMMAND"), "{message}");
}

#[test]
#[ignore = "needs python3"]
fn the_decoder_example_finds_its_fault() {
    let outcome = example("modbus-decoder", "modbus.iop", &["--decoder", "python3 decoder.py"]);
    assert_eq!(outcome, (1, "FAIL: server is at fault, frame 11, Modbus/TCP 3.1.3".into()));
}

#[test]
#[ignore = "needs tshark"]
fn the_tshark_example_finds_its_fault() {
    assert_eq!(
        example("dns-tshark", "dns.iop", &[]),
        (1, "FAIL: server is at fault, frame 4, RFC 1035 4.1.1".into())
    );
}
