use iopkit_ir::{LinkEvent, Message, Value};

use super::{DECODE_ERRORS, NAMES, fixed_flags};
use crate::CodecError;
use crate::fields::{Fields, format_value};

pub fn packet(message: &Message) -> Result<Vec<u8>, CodecError> {
    let fields = Fields(message);
    let name = message.name();
    if message.link_event() == Some(LinkEvent::DecodeError) {
        return fields.encode_decode_error(&DECODE_ERRORS);
    }
    let kind =
        NAMES.iter().position(|known| *known == name).ok_or_else(|| fields.error("no such MQTT packet"))?;
    let mut flags = fields.number("flags", 4, fixed_flags(name).into())?;
    let mut body = Body { fields, bytes: Vec::new() };
    match name {
        "CONNECT" => connect(&mut body)?,
        "CONNACK" => {
            let acknowledge =
                fields.number("reserved", 7, 0)? << 1 | u32::from(fields.flag("session_present"));
            body.bytes.extend([acknowledge as u8, fields.number("code", 8, 0)? as u8]);
        }
        "PUBLISH" => {
            let qos = fields.number("qos", 2, 0)?;
            flags = u32::from(fields.flag("dup")) << 3 | qos << 1 | u32::from(fields.flag("retain"));
            body.string(message.get("topic"))?;
            if qos != 0 {
                body.word("id")?;
            }
            body.bytes.extend(fields.bytes("payload"));
        }
        "SUBSCRIBE" | "UNSUBSCRIBE" => {
            body.word("id")?;
            for (index, filter) in fields.list("filters").iter().enumerate() {
                body.string(filter)?;
                if name == "SUBSCRIBE" {
                    body.byte("qos", fields.list("qos").get(index).unwrap_or(&Value::Int(0)))?;
                }
            }
        }
        "SUBACK" => {
            body.word("id")?;
            fields.list("codes").iter().try_for_each(|code| body.byte("codes", code))?;
        }
        "PINGREQ" | "PINGRESP" | "DISCONNECT" => {}
        _ => body.word("id")?,
    }
    let mut bytes = vec![(kind as u8) << 4 | flags as u8];
    let mut remaining = body.bytes.len();
    while remaining >= 0x80 {
        bytes.push(remaining as u8 | 0x80);
        remaining >>= 7;
    }
    bytes.push(remaining as u8);
    bytes.extend(body.bytes);
    Ok(bytes)
}

fn connect(body: &mut Body) -> Result<(), CodecError> {
    let fields = body.fields;
    let value = |field| fields.0.get(field);
    body.string(&if fields.has("protocol") { value("protocol").clone() } else { "MQTT".into() })?;
    let bits = [
        (fields.flag("reserved"), 0),
        (fields.flag("clean"), 1),
        (fields.flag("will"), 2),
        (fields.flag("will_retain"), 5),
        (fields.has("password"), 6),
        (fields.has("username"), 7),
    ];
    let flags: u32 = bits.iter().map(|(set, bit)| u32::from(*set) << bit).sum();
    body.bytes
        .extend([fields.number("level", 8, 4)? as u8, (flags | fields.number("will_qos", 2, 0)? << 3) as u8]);
    body.word("keep_alive")?;
    body.string(value("client"))?;
    if fields.flag("will") {
        body.string(value("will_topic"))?;
        body.string(value("will_payload"))?;
    }
    ["username", "password"]
        .into_iter()
        .filter(|field| fields.has(field))
        .try_for_each(|field| body.string(value(field)))
}

struct Body<'a> {
    fields: Fields<'a>,
    bytes: Vec<u8>,
}

impl Body<'_> {
    fn byte(&mut self, field: &str, value: &Value) -> Result<(), CodecError> {
        self.bytes.push(self.fields.item(field, value, 8)? as u8);
        Ok(())
    }

    fn word(&mut self, field: &str) -> Result<(), CodecError> {
        self.bytes.extend((self.fields.number(field, 16, 0)? as u16).to_be_bytes());
        Ok(())
    }

    fn string(&mut self, value: &Value) -> Result<(), CodecError> {
        let bytes = format_value(value);
        let length =
            u16::try_from(bytes.len()).map_err(|_| self.fields.error("a string is over 65,535 bytes"))?;
        self.bytes.extend(length.to_be_bytes());
        self.bytes.extend(bytes);
        Ok(())
    }
}
