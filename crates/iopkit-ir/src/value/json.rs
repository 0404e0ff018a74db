//! The JSON form of values, which external decoders and adapters read and write.

use serde_json::{Map, Number, Value as Json, json};

use super::{Record, Value};

const BYTES_KEY: &str = "$bytes";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum JsonValueError {
    #[error(r#"expected {{"$bytes": "<pairs of hexadecimal digits>"}} with no other key, got {object}"#)]
    InvalidBytes { object: String },
}

impl Value {
    /// Converts `json` to a value.
    ///
    /// | JSON | Value |
    /// |---|---|
    /// | `null`, a boolean, a string, an array | `none`, a boolean, a text, a list |
    /// | A number | An integer if it fits 64 signed bits, and otherwise its text |
    /// | `{"$bytes": "ff00"}` | These bytes, which are a text if they are UTF-8 |
    /// | `{}` | Unknown |
    /// | Any other object | A record |
    pub fn from_json(json: &Json) -> Result<Self, JsonValueError> {
        Ok(match json {
            Json::Null => Self::None,
            Json::Bool(value) => Self::Bool(*value),
            Json::Number(number) => convert_number(number),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => items.iter().map(Self::from_json).collect::<Result<Vec<_>, _>>()?.into(),
            Json::Object(object) if object.is_empty() => Self::Unknown,
            Json::Object(object) if object.contains_key(BYTES_KEY) => decode_bytes(object)?,
            Json::Object(object) => {
                let fields = object.iter().map(|(name, json)| Ok((name.into(), Self::from_json(json)?)));
                fields.collect::<Result<Record, _>>()?.into()
            }
        })
    }

    /// Inverts [`from_json`](Self::from_json). Messages hold no sets or maps; these become their display text.
    pub fn to_json(&self) -> Json {
        match self {
            Self::None => Json::Null,
            Self::Unknown => json!({}),
            Self::Bool(value) => (*value).into(),
            Self::Int(value) => (*value).into(),
            Self::Text(text) => text.as_str().into(),
            Self::Bytes(bytes) => json!({BYTES_KEY: hex::encode(&**bytes)}),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            // `{}` denotes unknown, and a field that is null is absent.
            Self::Record(record) if record.fields().is_empty() => json!({"": null}),
            Self::Record(record) => {
                record.fields().iter().map(|(name, value)| (name.to_string(), value.to_json())).collect()
            }
            Self::Set(_) | Self::Map(_) => self.to_string().into(),
        }
    }
}

fn convert_number(number: &Number) -> Value {
    number.as_i64().map_or_else(|| number.to_string().as_str().into(), Value::Int)
}

fn decode_bytes(object: &Map<String, Json>) -> Result<Value, JsonValueError> {
    let digits = object[BYTES_KEY].as_str().filter(|_| object.len() == 1);
    let bytes = digits.and_then(|digits| hex::decode(digits).ok());
    bytes.map(|bytes| Value::from_bytes(&bytes)).ok_or_else(|| JsonValueError::InvalidBytes {
        object: Json::from(object.clone()).to_string().chars().take(80).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Message;

    fn parse_value(text: &str) -> Value {
        format!("M{{value: {text}}}").parse::<Message>().unwrap().get("value").clone()
    }

    #[test]
    fn each_kind_of_value_converts_in_both_directions() {
        for (text, json) in [
            ("[none, true, -7, \"é\"]", json!([null, true, -7, "é"])),
            ("_", json!({})),
            (r#""a\xff""#, json!({"$bytes": "61ff"})),
            (r#"{host: a, key: "\x80", port: _}"#, json!({"host": "a", "key": {"$bytes": "80"}, "port": {}})),
            ("{}", json!({"": null})),
        ] {
            assert_eq!(parse_value(text).to_json(), json);
            assert_eq!(Value::from_json(&json), Ok(parse_value(text)));
        }
    }

    #[test]
    fn utf8_bytes_and_other_numbers_are_text() {
        assert_eq!(Value::from_json(&json!([{"$bytes": "C3A9"}, 1.5])), Ok(parse_value("[\"é\", \"1.5\"]")));
    }

    #[test]
    fn invalid_bytes_are_an_error() {
        for json in [json!({"$bytes": "f"}), json!({"$bytes": 1}), json!([{"$bytes": "ff", "other": 1}])] {
            assert!(matches!(Value::from_json(&json), Err(JsonValueError::InvalidBytes { .. })), "{json}");
        }
    }
}
