//! The selection of a system for each session.

use iopkit_capture::{CaptureError, InconclusiveCause, Judge, JudgeOptions, Judgement, Omission, Verdict};
use iopkit_ir::Message;
use iopkit_spec::Spec;
use iopkit_wire::{
    Addresses, Codec, CodecError, CodecFactory, CodecMode, CodecRegistry, Decoded, Protocol, Side, Transport,
};

use crate::support::{conversation, find_omission, pcap};

/// A server of version 2 must reply NEW, and one of the default version OLD.
const SYSTEMS: &str = r#"
message HELLO, OLD, NEW { conn: int = 1 }
role Client {
  lower net
  machine Greeting per conn {
    Idle: net!HELLO may
    Idle: net?(OLD | NEW)
  }
}
role OldServer {
  lower net
  machine Replying per conn {
    Idle -> Greeted: net?HELLO
    Greeted -> Idle: net!OLD must
    Idle, Greeted: net!NEW must not
  }
}
role NewServer {
  lower net
  machine Replying per conn {
    Idle -> Greeted: net?HELLO
    Greeted -> Idle: net!NEW must
    Idle, Greeted: net!OLD must not
  }
}
system second {
  party client: Client
  party new_server: NewServer
  link client.net = new_server.net
}
system first {
  party client: Client
  party old_server: OldServer
  link client.net = old_server.net
}"#;

/// Each message has two bytes: its kind and its version.
#[derive(Default)]
struct VersionedCodec {
    version: Option<&'static str>,
}

impl CodecFactory for VersionedCodec {
    fn create_codec(&self, _: Transport, _: CodecMode) -> Box<dyn Codec> {
        Box::<Self>::default()
    }

    fn versions(&self) -> &[&str] {
        &["version 2"]
    }
}

impl Codec for VersionedCodec {
    fn decode(&mut self, _: Side, bytes: &[u8]) -> Result<Decoded, CodecError> {
        let name = match bytes {
            [b'h', version, ..] => {
                self.version = (*version == b'2').then_some("version 2");
                "HELLO"
            }
            [b'o', _, ..] => "OLD",
            [_, _, ..] => "NEW",
            _ => return Ok(Decoded::Incomplete(2)),
        };
        Ok(Decoded::Message(Message::new(name), 2))
    }

    fn encode(&mut self, _: Side, message: &Message, _: Addresses) -> Result<Vec<u8>, CodecError> {
        Err(CodecError::encode(message, "this codec only decodes"))
    }

    fn version(&self) -> Option<&str> {
        self.version
    }
}

/// Judges one connection for each pair of a greeting, which is split into two segments, and a reply.
fn judge_exchanges(version_systems: &str, exchanges: &[[&str; 2]]) -> Result<Judgement, CaptureError> {
    let spec = Spec::from_text("versions.iop", SYSTEMS).unwrap();
    let mut registry = CodecRegistry::default();
    registry.register("versioned", |_| Ok(VersionedCodec::default()));
    let block = format!("protocol{{codec: versioned, ports: 7, version_systems: [{version_systems}]}}");
    let protocol = Protocol::from_registry(&registry, &block.parse().unwrap()).unwrap();
    let frames = (40000..).zip(exchanges).flat_map(|(port, [greeting, reply])| {
        let (kind, version) = greeting.as_bytes().split_at(1);
        conversation([port, 7], 0, &[(0, kind), (0, version), (1, reply.as_bytes())])
    });
    let mut judge = Judge::new(spec.systems(), &protocol, &JudgeOptions::default())?;
    judge.push_stream(&pcap(&frames.collect::<Vec<_>>())[..], |_| {})?;
    judge.finish()
}

#[test]
fn each_session_is_judged_by_the_system_of_its_version() {
    let judge = |exchanges| judge_exchanges(r#""second = version 2""#, exchanges).unwrap();
    let legal = judge(&[["h1", "o1"], ["h2", "n2"]]);
    assert_eq!((legal.verdict(), legal.counts.messages), (Verdict::Pass, 4));
    let systems: Vec<_> = legal.coverage.iter().map(|coverage| coverage.system.name()).collect();
    assert_eq!(systems, ["second", "first"]);

    let illegal = judge(&[["h1", "n1"], ["h2", "o2"]]);
    let failures = illegal.iter_faults(iopkit_interop::monitor::Severity::Fail);
    let parties: Vec<_> =
        failures.map(|fault| (fault.first.system.name(), fault.first.party.as_str())).collect();
    assert_eq!(parties, [("first", "old_server"), ("second", "new_server")]);
}

#[test]
fn a_version_without_a_system_is_omitted_and_the_first_system_is_the_default() {
    let judgement = judge_exchanges("", &[["h1", "n1"], ["h2", "o2"]]).unwrap();
    assert_eq!((judgement.faults.len(), judgement.counts.messages), (0, 2));
    assert_eq!(find_omission(&judgement.summary, Omission::OtherVersion("version 2".into())), (11, 1));
    assert_eq!(judgement.verdict(), Verdict::Inconclusive(InconclusiveCause::UnreadTraffic));
}

#[test]
fn a_missing_system_is_an_error() {
    let error = judge_exchanges(r#""third = version 2""#, &[]).unwrap_err();
    assert!(matches!(error, CaptureError::UnsuitableVersionSystem { name } if name == "third"));
    let error = judge_exchanges(r#""first = version 2", "second = version 2""#, &[]).unwrap_err();
    assert!(matches!(error, CaptureError::NoSuitableSystem));
}
