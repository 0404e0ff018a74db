use iopkit_ir::{DecodeError, Message, Value};
use iopkit_wire::{
    Addresses, Codec, CodecError, CodecFactory, CodecMode, CodecRegistry, Decoded, Protocol, SettingError,
    Side, Transport,
};

use crate::support::{assert_holds, connection, decode, encode, message, protocol};

const ZERO_RECORD: DecodeError = DecodeError::new("record of zeros");

/// Decodes records of a configured length.
#[derive(Clone, Copy)]
struct FixedLength(usize);

impl CodecFactory for FixedLength {
    fn create_codec(&self, _: Transport, _: CodecMode) -> Box<dyn Codec> {
        Box::new(*self)
    }
}

impl Codec for FixedLength {
    fn decode(&mut self, _: Side, bytes: &[u8]) -> Result<Decoded, CodecError> {
        Ok(match bytes.get(..self.0) {
            None => Decoded::Incomplete(self.0),
            Some(record) if record.iter().all(|byte| *byte == 0) => Decoded::malformed(ZERO_RECORD, self.0),
            Some(record) => {
                Decoded::Message(Message::new("RECORD").with("data", Value::from_bytes(record)), self.0)
            }
        })
    }

    fn encode(&mut self, _: Side, message: &Message, _: Addresses) -> Result<Vec<u8>, CodecError> {
        message
            .get("data")
            .as_bytes()
            .map(<[u8]>::to_vec)
            .ok_or_else(|| CodecError::encode(message, "`data` is absent"))
    }
}

fn parse_protocol(block: &str) -> Result<Protocol, SettingError> {
    let mut registry = CodecRegistry::default();
    registry.register("fixed", |settings| match settings.get("length").as_int() {
        Some(length @ 1..) => Ok(FixedLength(length as usize)),
        _ => Err(SettingError::new("length", "must be a positive number")),
    });
    Protocol::from_registry(&registry, &message(block))
}

#[test]
fn a_registered_codec_gets_its_settings() {
    let mut connection = connection(&parse_protocol("protocol{codec: fixed, length: 2}").unwrap());
    let decoded = decode(&mut connection, Side::Client, b"a\xFF\0\0b");
    assert_eq!(decoded.len(), 2);
    assert_holds(&decoded[0], r#"RECORD{conn: 1, data: "a\xff"}"#);
    assert_holds(&decoded[1], r#"malformed{conn: 1, reason: "record of zeros"}"#);
    assert_eq!(encode(&mut connection, Side::Client, "RECORD{data: xy}"), b"xy");
}

#[test]
fn an_invalid_setting_is_reported_with_the_expected_values() {
    for (block, setting, problem) in [
        ("p{codec: fixed}", "length", "must be a positive number"),
        (
            "p{codec: other}",
            "codec",
            r#"must be "mqtt", "coap", "sip", "lines", "process", "tshark" or "fixed""#,
        ),
        ("p{codec: coap, transport: tcp}", "transport", r#"must be "udp" for the codec "coap""#),
        (
            r#"p{codec: mqtt, version_systems: "five = MQTT 5"}"#,
            "version_systems",
            r#"names the version `MQTT 5`, which the codec "mqtt" does not decode"#,
        ),
    ] {
        let error = parse_protocol(block).err().unwrap();
        assert_eq!((error.setting.as_str(), error.problem.as_str()), (setting, problem));
    }
}

#[test]
fn the_factory_gives_the_default_transport() {
    let transports = ["mqtt", "coap", "sip", "process"].map(|codec| protocol(codec).transport());
    assert_eq!(transports, [Transport::Tcp, Transport::Udp, Transport::Udp, Transport::Tcp]);
}

#[test]
fn the_example_of_each_declared_error_decodes_to_that_error() {
    let mut example_count = 0;
    for protocol in ["mqtt", "coap", "sip"].map(protocol) {
        for error in protocol.factory().decode_errors() {
            let Some(example) = error.example else { continue };
            let mut codec = protocol.factory().create_codec(protocol.transport(), CodecMode::DecodeOnly);
            let decoded = codec.decode(Side::Client, example).unwrap();
            assert!(
                [Decoded::malformed(*error, example.len()), Decoded::Unframed(*error)].contains(&decoded),
                "{decoded:?}"
            );
            example_count += 1;
        }
    }
    assert_eq!(example_count, 7);
}
