//! The `tshark` codec.

use iopkit_capture::{CaptureError, CaptureSummary, Omission, SessionDecoder, SessionEvent};
use iopkit_ir::{Message, Value};
use iopkit_spec::Spec;
use iopkit_wire::Protocol;

use crate::support::{conversation, encode_message, find_omission, pcap};

const SPEC: &str = r#"
    protocol {
      codec: "tshark", dissector: "mqtt", ports: [1883],
      messages: ["CONNECT = mqtt.clientid", "PUBLISH = mqtt.topic"],
      fields: ["topic = mqtt.topic", "id = mqtt.msgid", "retain = mqtt.retain", "data = mqtt.msg", "port = tcp.dstport"],
    }
    message CONNECT
    message PUBLISH { topic: text, id: int, retain: bool, data: text, port: int }
    role Client { lower net  machine Sending { Idle: net!CONNECT may; Idle: net!PUBLISH may } }
    role Server { lower net  machine Receiving { Idle: net?CONNECT; Idle: net?PUBLISH } }
    system pair { party client: Client  party server: Server  link client.net = server.net }"#;

/// Decodes a connection with one segment, which holds all `packets`.
fn decode_segment(spec: &str, packets: &[&str]) -> Result<(Vec<Message>, CaptureSummary), CaptureError> {
    let spec = Spec::from_text("mqtt.iop", spec).unwrap();
    let segment: Vec<_> = packets.iter().flat_map(|packet| encode_message("mqtt", packet)).collect();
    let protocol = Protocol::from_settings(spec.protocol()).unwrap();
    let (mut decoder, mut messages) =
        (SessionDecoder::new(&protocol, &[]).with_declared_types(spec.systems()), Vec::new());
    decoder.push_stream(&pcap(&conversation([40000, 1883], 0, &[(0, &segment)]))[..], &mut |event| {
        match event {
            SessionEvent::Message { message, .. } if message.link_event().is_none() => messages.push(message),
            _ => {}
        }
    })?;
    Ok((messages, decoder.finish(&mut |_| {})?))
}

#[test]
#[ignore = "needs tshark"]
fn each_message_of_a_frame_has_its_own_fields_with_their_declared_types() {
    let packets = [
        "CONNECT{client: c}",
        r#"PUBLISH{topic: "7", payload: "ab"}"#,
        "PINGREQ",
        r#"PUBLISH{topic: "007", qos: 1, id: 5, retain: true}"#,
        r#"PUBLISH{topic: "<é & 'x'>"}"#,
    ];
    let (messages, summary) = decode_segment(SPEC, &packets).unwrap();
    let names: Vec<_> = messages.iter().map(Message::name).collect();
    assert_eq!(names, ["CONNECT", "PUBLISH", "PUBLISH", "PUBLISH"]);
    let get_values =
        |index: usize| ["topic", "id", "retain", "port"].map(|field| messages[index].get(field).clone());
    assert_eq!(get_values(1), ["7".into(), Value::None, false.into(), Value::Int(1883)]);
    assert_eq!(get_values(2), ["007".into(), Value::Int(5), true.into(), Value::Int(1883)]);
    assert_eq!(messages[1].get("data").as_text(), Some("6162"));
    assert_eq!(messages[3].get("topic").as_text(), Some("<é & 'x'>"));
    assert_eq!(find_omission(&summary, Omission::UnrecognisedPayload), (3, 1));
}

#[test]
#[ignore = "needs tshark"]
fn an_unknown_field_name_is_an_error() {
    let error = decode_segment(&SPEC.replace("mqtt.msgid", "mqtt.absent"), &["PINGREQ"]).unwrap_err();
    assert!(matches!(error, CaptureError::TsharkFailed { message } if message.contains("mqtt.absent")));
}
