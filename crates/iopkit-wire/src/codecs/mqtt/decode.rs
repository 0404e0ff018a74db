use iopkit_ir::{DecodeError, Message, Value};

use super::{BAD_STRING, LONG_LENGTH, NAMES, NULL_IN_STRING, RESERVED_TYPE, TOO_LONG, TOO_SHORT};
use crate::Decoded;
use crate::fields::create_message;

const PUBLISH: u8 = 3;

type Read<T> = Result<T, &'static DecodeError>;

/// The length of the fixed header, and of the whole packet.
pub fn lengths(bytes: &[u8]) -> Result<(usize, usize), Decoded> {
    let mut remaining = 0;
    for index in 1..=4 {
        let byte = bytes.get(index).ok_or(Decoded::Incomplete(index + 1))?;
        remaining |= usize::from(byte & 0x7F) << (7 * (index - 1));
        if byte & 0x80 == 0 {
            return Ok((index + 1, index + 1 + remaining));
        }
    }
    Err(Decoded::Unframed(LONG_LENGTH))
}

pub fn other_version(connect: &[u8]) -> Option<&'static str> {
    match connect {
        [0, 4, b'M', b'Q', b'T', b'T', 5 | 0x85, ..] => Some("MQTT 5"),
        [0, 4, b'M', b'Q', b'T', b'T', 0x84, ..] => Some("MQTT with the bridge extension"),
        [0, 6, b'M', b'Q', b'I', b's', b'd', b'p', 3 | 0x83, ..] => Some("MQTT 3.1"),
        _ => None,
    }
}

pub fn packet(first: u8, body: &[u8]) -> Read<Message> {
    let name = NAMES[usize::from(first >> 4)];
    let flags = first & 0xF;
    let mut body = Body(body);
    if first >> 4 == PUBLISH {
        let qos = i64::from(flags >> 1 & 3);
        let topic = body.string()?;
        let id = if qos == 0 { None } else { Some(body.word()?) };
        let message = create_message(name, 6).with("topic", topic).with("payload", Value::from_bytes(body.0));
        return Ok(message
            .with("qos", qos)
            .with("id", id)
            .with("dup", flags & 8 != 0)
            .with("retain", flags & 1 != 0));
    }
    let message = create_message(name, 2).with("flags", i64::from(flags));
    let message = match name {
        "" => return Err(&RESERVED_TYPE),
        "CONNECT" => connect(message, &mut body)?,
        "CONNACK" => {
            let acknowledge = body.byte()?;
            let message = message.with("reserved", acknowledge >> 1);
            message.with("session_present", acknowledge & 1 != 0).with("code", body.byte()?)
        }
        "SUBSCRIBE" => {
            let message = message.with("id", body.word()?);
            let pairs = body.repeated(|body| Ok((body.string()?, Value::Int(body.byte()?))))?;
            let (filters, qos): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
            message.with("filters", filters).with("qos", qos)
        }
        "SUBACK" => {
            message.with("id", body.word()?).with("codes", body.repeated(|body| body.byte().map(Value::Int))?)
        }
        "UNSUBSCRIBE" => message.with("id", body.word()?).with("filters", body.repeated(Body::string)?),
        "PINGREQ" | "PINGRESP" | "DISCONNECT" => message,
        _ => message.with("id", body.word()?),
    };
    if body.0.is_empty() { Ok(message) } else { Err(&TOO_LONG) }
}

fn connect(message: Message, body: &mut Body) -> Read<Message> {
    let protocol = body.string()?;
    let level = body.byte()?;
    let known_layout = level == 4 && protocol.as_text() == Some("MQTT");
    let message = message.with("protocol", protocol).with("level", level);
    if known_layout {
        return connect_rest(message, body);
    }
    // Another version may lay out the rest differently, and is refused whatever follows.
    let whole = connect_rest(message.clone(), body).unwrap_or(message);
    body.0 = &[];
    Ok(whole)
}

fn connect_rest(message: Message, body: &mut Body) -> Read<Message> {
    let flags = body.byte()?;
    let set = |bit: u8| flags >> bit & 1 != 0;
    let keep_alive = body.word()?;
    Ok(message
        .with("reserved", set(0))
        .with("client", body.string()?)
        .with("clean", set(1))
        .with("keep_alive", keep_alive)
        .with("will", set(2))
        .with("will_topic", set(2).then(|| body.string()).transpose()?)
        .with("will_payload", set(2).then(|| body.binary().map(Value::from_bytes)).transpose()?)
        .with("will_qos", flags >> 3 & 3)
        .with("will_retain", set(5))
        .with("username", set(7).then(|| body.string()).transpose()?)
        .with("password", set(6).then(|| body.binary().map(Value::from_bytes)).transpose()?))
}

struct Body<'a>(&'a [u8]);

impl<'a> Body<'a> {
    fn byte(&mut self) -> Read<i64> {
        self.0.split_off_first().map(|byte| i64::from(*byte)).ok_or(&TOO_SHORT)
    }

    fn word(&mut self) -> Read<i64> {
        Ok(self.byte()? << 8 | self.byte()?)
    }

    fn binary(&mut self) -> Read<&'a [u8]> {
        let length = self.word()? as usize;
        self.0.split_off(..length).ok_or(&TOO_SHORT)
    }

    fn string(&mut self) -> Read<Value> {
        let text = std::str::from_utf8(self.binary()?).map_err(|_| &BAD_STRING)?;
        if text.as_bytes().contains(&0) { Err(&NULL_IN_STRING) } else { Ok(text.into()) }
    }

    fn repeated<T>(&mut self, item: impl Fn(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        std::iter::from_fn(|| (!self.0.is_empty()).then(|| item(self))).collect()
    }
}
