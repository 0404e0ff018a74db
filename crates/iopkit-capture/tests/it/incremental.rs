//! The incremental interface of the judge.

use std::path::Path;
use std::time::Duration;

use iopkit_capture::{
    CaptureError, FileDamage, Frame, InconclusiveCause, Judge, JudgeOptions, Judgement, SessionFinding,
    Verdict, read_frames,
};
use iopkit_interop::monitor::Severity;
use iopkit_spec::Spec;
use iopkit_wire::{Protocol, Side};

use crate::support::{RAW_IP, address, conversation, pcap, tcp, udp};

const PORTS: [u16; 2] = [40000, 7];
const START: Duration = Duration::from_secs(1_700_000_000);
const ECHO_SPEC: &str = r#"
protocol { codec: "lines", transport: ["tcp", "udp"], ports: [7], client_lines: "PING = ping {id:int}", server_lines: "PONG = pong {id:int}" }
message PING, PONG { conn: int = 1, id: int }
role Client {
  lower net
  machine Asking per conn {
    Idle: net!PING may
    Idle: net?PONG
  }
}
role Server {
  lower net
  machine Echo per (conn, id) "echo-1" {
    Idle -> Replying: net?PING
    Replying -> Idle: net!PONG must within 5s
  }
}
system echo {
  party client: Client
  party server: Server
  link client.net = server.net
}"#;

fn create_judge(spec: &Spec, configure: impl FnOnce(&mut JudgeOptions)) -> Judge {
    let mut options = JudgeOptions::default();
    configure(&mut options);
    Judge::new(spec.systems(), &Protocol::from_settings(spec.protocol()).unwrap(), &options).unwrap()
}

fn compile_echo_spec() -> Spec {
    Spec::from_text("echo.iop", ECHO_SPEC).unwrap()
}

fn push_frames(judge: &mut Judge, frames: &[Vec<u8>], seconds: u64) {
    for bytes in frames {
        judge
            .push_frame(Frame { link_type: RAW_IP, time: Some(START + Duration::from_secs(seconds)), bytes })
            .unwrap();
    }
}

fn poll_findings(judge: &mut Judge) -> Vec<SessionFinding> {
    std::iter::from_fn(|| judge.poll_finding()).collect()
}

/// Returns everything in `judgement` but the systems, in a form that can be compared.
fn format_judgement(judgement: &Judgement) -> String {
    let faults = judgement.faults.iter().map(|fault| {
        let SessionFinding { party, finding, session, side_names, history, .. } = &fault.first;
        (party, finding, session, side_names, history, fault.count, &fault.other_frames)
    });
    let coverage = judgement.coverage.iter().map(|coverage| (&coverage.rules, &coverage.met_purposes));
    format!(
        "{:?}",
        (faults.collect::<Vec<_>>(), coverage.collect::<Vec<_>>(), judgement.counts, &judgement.summary)
    )
}

#[test]
fn a_finding_is_polled_before_the_input_ends() {
    let frames = conversation(PORTS, 0, &[(0, b"ping 1\n"), (1, b"pong 1\n"), (1, b"pong 2\n")]);
    for uses_worker_threads in [true, false] {
        let mut judge =
            create_judge(&compile_echo_spec(), |options| options.uses_worker_threads = uses_worker_threads);
        push_frames(&mut judge, &frames[..4], 0);
        assert!(judge.poll_finding().is_none());
        push_frames(&mut judge, &frames[4..5], 0);
        let SessionFinding { party, finding, session, history, is_provisional, .. } =
            judge.poll_finding().unwrap();
        assert_eq!(
            (party.as_str(), finding.severity, finding.position, is_provisional),
            ("server", Severity::Fail, 5, false)
        );
        assert_eq!(session.unwrap().client, address(PORTS[0]));
        let history: Vec<_> =
            history.iter().map(|entry| (entry.sender, entry.event.message.name())).collect();
        assert_eq!(
            history,
            [(Side::Client, "open"), (Side::Client, "PING"), (Side::Server, "PONG"), (Side::Server, "PONG")]
        );
        assert!(judge.poll_finding().is_none());
        assert_eq!(judge.finish().unwrap().faults[0].first.finding, finding);
    }
}

#[test]
fn repeated_findings_are_polled_only_on_request() {
    let frames =
        conversation(PORTS, 0, &[(0, b"ping 1\n"), (1, b"pong 1\n"), (1, b"pong 2\n"), (1, b"pong 3\n")]);
    for (polls_repeated_findings, expected_frames) in [(false, &[5][..]), (true, &[5, 6])] {
        let mut judge = create_judge(&compile_echo_spec(), |options| {
            options.polls_repeated_findings = polls_repeated_findings
        });
        push_frames(&mut judge, &frames, 0);
        let polled_frames: Vec<_> =
            poll_findings(&mut judge).iter().map(|polled| polled.finding.position).collect();
        assert_eq!(polled_frames, expected_frames);
        let faults = judge.finish().unwrap().faults;
        assert_eq!((faults.len(), faults[0].count, &faults[0].other_frames[..]), (1, 2, &[6][..]));
    }
}

#[test]
fn advancing_time_expires_a_deadline_of_a_datagram_session() {
    let mut judge = create_judge(&compile_echo_spec(), |_| {});
    push_frames(&mut judge, &[udp(PORTS[0], PORTS[1], b"ping 1")], 0);
    judge.advance_time(START + Duration::from_secs(4)).unwrap();
    assert!(judge.poll_finding().is_none());
    judge.advance_time(START + Duration::from_secs(20)).unwrap();
    let SessionFinding { finding, is_provisional, .. } = judge.poll_finding().unwrap();
    assert_eq!((finding.missed_deadline, finding.position, is_provisional), (true, 1, false));
    assert_eq!(finding.clause.as_deref(), Some("echo-1"));
}

#[test]
fn a_deadline_of_a_tcp_connection_is_provisional_until_the_connection_ends() {
    let request = &conversation(PORTS, 0, &[(0, b"ping 1\n")])[..3];
    let reversed_ports = [PORTS[1], PORTS[0]];
    // With 7 bytes missing, the server's FIN shows that the capture lacks the reply.
    for (missing_bytes, expected) in [(0, Severity::Fail), (7, Severity::Inconclusive)] {
        let mut judge = create_judge(&compile_echo_spec(), |_| {});
        push_frames(&mut judge, &[request, &[tcp(reversed_ports, 1, Some(8), "", &[])]].concat(), 0);
        judge.advance_time(START + Duration::from_secs(20)).unwrap();
        let [provisional] = &poll_findings(&mut judge)[..] else { panic!("expected one finding") };
        assert!(provisional.is_provisional && provisional.finding.missed_deadline);
        assert_eq!(provisional.finding.severity, Severity::Inconclusive);

        let closing = [
            tcp(reversed_ports, 1 + missing_bytes, Some(8), "F", &[]),
            tcp(PORTS, 8, Some(2 + missing_bytes), "R", &[]),
        ];
        push_frames(&mut judge, &closing, 21);
        let decided = judge.poll_finding().unwrap();
        assert_eq!(
            (decided.is_provisional, decided.finding.severity, decided.finding.position),
            (false, expected, 3)
        );
    }
}

#[test]
fn damage_that_the_caller_records_prevents_a_pass() {
    for (damage, expected) in [
        (None, Verdict::Pass),
        (Some(FileDamage::IncompleteRecord), Verdict::Inconclusive(InconclusiveCause::DamagedFile)),
    ] {
        let mut judge = create_judge(&compile_echo_spec(), |_| {});
        push_frames(&mut judge, &conversation(PORTS, 0, &[(0, b"ping 1\n"), (1, b"pong 1\n")]), 0);
        damage.into_iter().for_each(|damage| judge.record_damage(damage));
        assert_eq!(judge.finish().unwrap().verdict(), expected);
    }
}

#[test]
fn single_frames_are_refused_if_tshark_decodes_the_protocol() {
    let block = r#"protocol{codec: tshark, dissector: echo, messages: "PING = echo.request"}"#;
    let protocol = Protocol::from_settings(&block.parse().unwrap()).unwrap();
    let mut judge = Judge::new(compile_echo_spec().systems(), &protocol, &JudgeOptions::default()).unwrap();
    let result = judge.push_frame(Frame { link_type: RAW_IP, time: None, bytes: &[] });
    assert!(matches!(result, Err(CaptureError::StreamRequired)));
}

/// Judges `file` whole, and frame by frame with and without threads. Returns the number of progress reports.
fn assert_equal_results(spec: &Spec, file: &[u8], name: &str) -> usize {
    let (mut judge, mut progress_count) = (create_judge(spec, |_| {}), 0);
    judge.push_stream(file, |_| progress_count += 1).unwrap();
    let expected = judge.finish().unwrap();
    for uses_worker_threads in [true, false] {
        let (mut judge, mut polled) =
            (create_judge(spec, |options| options.uses_worker_threads = uses_worker_threads), Vec::new());
        let damage = read_frames(file, |frame| {
            judge.push_frame(frame)?;
            polled.extend(poll_findings(&mut judge));
            Ok(())
        });
        assert_eq!(damage.unwrap(), None);
        assert_eq!(format_judgement(&judge.finish().unwrap()), format_judgement(&expected), "{name}");
        for polled in polled.iter().filter(|polled| !polled.is_provisional) {
            let is_in_result = expected
                .iter_faults(polled.finding.severity)
                .any(|fault| fault.first.finding.source == polled.finding.source);
            assert!(is_in_result, "{name}: {:?}", polled.finding);
        }
    }
    progress_count
}

#[test]
fn results_do_not_depend_on_batches_or_threads() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut frames = Vec::new();
    for client in 0..60 {
        let lines: Vec<_> = (0..50)
            .flat_map(|id| {
                [format!("ping {id}\n"), format!("pong {}\n", if random.u8(..) == 0 { 99 } else { id })]
            })
            .collect();
        let segments: Vec<_> =
            lines.iter().enumerate().map(|(index, line)| (index % 2, line.as_bytes())).collect();
        frames.extend(conversation([PORTS[0] + client, PORTS[1]], 0, &segments));
    }
    assert!(assert_equal_results(&compile_echo_spec(), &pcap(&frames), "echo") >= 5);
}

#[test]
fn each_recorded_capture_gives_the_same_result_frame_by_frame() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../iopkit");
    for pack in ["mqtt", "coap", "sip"] {
        let entry = directory.join(format!("packs/{pack}/{pack}.iop"));
        let spec = Spec::compile(entry.to_str().unwrap(), &|path| std::fs::read_to_string(path)).unwrap();
        let entries =
            std::fs::read_dir(directory.join("tests/fixtures/captures")).unwrap().map(Result::unwrap);
        let captures: Vec<_> =
            entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(pack)).collect();
        assert!(captures.len() >= 5);
        for capture in captures {
            assert_equal_results(
                &spec,
                &std::fs::read(capture.path()).unwrap(),
                &capture.file_name().to_string_lossy(),
            );
        }
    }
}
