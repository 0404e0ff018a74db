//! The values of secret fields appear in no output.

use std::net::SocketAddr;
use std::time::Duration;

use iopkit_wire::Recorder;

use super::{SHOP, failures, report, shop};
use crate::support::Folder;

const PASSWORD: &str = "hunter2";

#[test]
fn a_live_run_saves_no_secret_and_its_replay_and_capture_show_the_fault() {
    let specification = SHOP
        .replace("ORDER = ORDER {id:int}\"", "ORDER = ORDER {id:int}\", \"LOGIN = LOGIN {password}\"")
        .replace(
            "message order,",
            &format!("message LOGIN {{ password: text secret = {PASSWORD:?} }}\nmessage order,"),
        )
        .replace("Sending -> Waiting:", "Sending -> Known: net!LOGIN must \"shop 1\"\n    Known -> Waiting:")
        .replace("net?(CANCEL | REFUND)", "net?(CANCEL | REFUND | LOGIN)");
    let directory = shop(&specification, "");
    let arguments = ["test", "--impl", "client=played", "--impl", "server=wrong", "--html", "report.html"];
    let failed = report(&directory, &arguments, 1);
    assert!(!failed.to_string().contains(PASSWORD) && failed.to_string().contains("<redacted>"), "{failed}");

    let replay = failed["failures"][0]["replay"][2].as_str().unwrap();
    let replayed = report(&directory, &["replay", replay], 1);
    assert_eq!(failures(&replayed), [["wrong", "server", "shop 2"]]);
    let capture = replay.replace(".json", ".pcapng");
    let judged = report(&directory, &["judge", "--capture", &capture], 1);
    assert_eq!((&judged["party"], &judged["clause"]), (&"server".into(), &"shop 2".into()));

    let mut saved = String::new();
    for (path, bytes) in directory.contents().iter().filter(|(path, _)| !path.ends_with("shop.iop")) {
        let text = String::from_utf8_lossy(bytes);
        assert!(!text.contains(PASSWORD), "{}", path.display());
        saved += &text;
    }
    for expected in ["got LOGIN <redacted>", "LOGIN *******\r\n", "<secret 0>"] {
        assert!(saved.contains(expected), "{expected}");
    }
}

#[test]
fn a_saved_capture_gets_the_same_verdict_from_a_rule_that_compares_a_secret() {
    // The server answers every order, which is legal only with the correct password.
    for (password, status) in [(PASSWORD, 0), ("hunter1", 1)] {
        let specification = format!(
            r#"protocol {{
              codec: "lines", transport: "tcp", ports: [7000]
              client_lines: ["LOGIN = LOGIN {{password}}", "ORDER = ORDER {{id:int}}"]
              server_lines: ["DONE = DONE {{id:int}}"]
            }}
            message LOGIN {{ password: text secret = {password:?} }}
            message ORDER, DONE {{ id: int = 1 }}
            role Client {{
              lower net
              machine Ordering {{
                Idle -> Known: net!LOGIN must "login"
                Known -> Waiting: net!ORDER must "order"
                Waiting -> Over: net?DONE
              }}
            }}
            role Server {{
              lower net
              machine Serving "serve" {{
                Idle -> Accepted: net?LOGIN when password == {PASSWORD:?}
                Idle -> Rejected: net?LOGIN when password != {PASSWORD:?}
                Rejected: ignore net?ORDER
                Accepted -> Pending: net?ORDER
                Pending -> Over: net!DONE must "serve"
              }}
            }}
            system shop {{
              party client: Client
              party server: Server
              link client.net = server.net
            }}"#
        );
        let directory = shop(&specification, "");
        let live = report(&directory, &["test", "--no-check", "--impl", "client=played"], status);
        let mut captures = directory.contents();
        captures.retain(|path, bytes| {
            path.extension() == Some("pcapng".as_ref()) && String::from_utf8_lossy(bytes).contains("DONE")
        });
        assert!(!captures.is_empty(), "{live}");
        for (path, bytes) in captures {
            assert!(!String::from_utf8_lossy(&bytes).contains("hunter"));
            report(&directory, &["judge", "--capture", path.to_str().unwrap()], status);
        }
    }
}

#[test]
fn the_packs_redact_passwords_and_digest_responses_in_a_capture_report() {
    let [client, server]: [SocketAddr; 2] =
        ["127.0.0.1:40000", "127.0.0.2:1883"].map(|text| text.parse().unwrap());
    let mut mqtt = Recorder::new(Vec::new()).unwrap();
    mqtt.open(Duration::ZERO, client, server).unwrap();
    // A password without a user name.
    mqtt.stream(Duration::ZERO, client, server, b"\x10\x16\0\x04MQTT\x04\x42\0\x3c\0\x01a\0\x07hunter2")
        .unwrap();

    // It lacks Max-Forwards.
    let request = format!(
        "OPTIONS sip:b@example.com SIP/2.0\r\nVia: SIP/2.0/UDP {client};branch=z9hG4bK1\r\n\
         From: <sip:a@example.com>;tag=1\r\nTo: <sip:b@example.com>\r\nCall-ID: 1\r\nCSeq: 1 OPTIONS\r\n\
         Authorization: Digest response=\"{PASSWORD}\", username=\"a\"\r\n\
         Proxy-Authorization: Digest username=\"a\", Response=\"{PASSWORD}b\"\r\nContent-Length: 0\r\n\r\n"
    );
    let mut sip = Recorder::new(Vec::new()).unwrap();
    sip.datagram(Duration::ZERO, client, (server.ip(), 5060).into(), request.as_bytes()).unwrap();

    let directory = Folder::with(&[]);
    for (pack, recorder, field) in [("mqtt", mqtt, "password"), ("sip", sip, "digest_responses")] {
        std::fs::write(directory.path("a.pcapng"), recorder.finish()).unwrap();
        let judged =
            report(&directory, &["judge", "--protocol", pack, "--capture", "a.pcapng"], 1).to_string();
        assert!(
            !judged.contains(PASSWORD) && judged.contains(field) && judged.contains("<redacted>"),
            "{judged}"
        );
    }
}

#[test]
fn only_a_text_field_can_be_secret() {
    let directory = Folder::with(&[("shop.iop", &SHOP.replace("{ id: Id }", "{ id: Id secret }"))]);
    let ran = directory.run(&["check", "shop.iop"]);
    assert!(ran.status == 2 && ran.stderr.contains("must have type text"), "{}", ran.stderr);
}
