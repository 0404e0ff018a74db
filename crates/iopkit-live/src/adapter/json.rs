//! One JSON object a line, both ways.

use iopkit_ir::{Message, MessageLabel, Text, Value};
use serde::Deserialize;
use serde_json::{Map, Number, Value as Json, json};

use super::error::ResponseError;
use super::interface::{Adapter, Effect};
use crate::process::child::Stream;
use crate::recipe::Variables;

pub(super) struct JsonLines;

#[derive(Deserialize)]
struct Line {
    event: Option<Text>,
    port: Option<Text>,
    #[serde(default)]
    fields: Map<String, Json>,
    control: Option<Control>,
    #[serde(default)]
    resettable: bool,
    #[serde(default)]
    reason: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Control {
    Ready,
    Unsupported,
    Error,
}

/// Converts the value of a field. A fraction is an error of the adapter, since no field of a specification has one.
pub(super) fn convert_field(json: &Json) -> Result<Value, ResponseError> {
    match find_non_integer(json) {
        Some(number) => Err(ResponseError::InvalidInteger(number.to_string())),
        None => Ok(Value::from_json(json)?),
    }
}

fn find_non_integer(json: &Json) -> Option<&Number> {
    match json {
        Json::Number(number) => (!number.is_i64()).then_some(number),
        Json::Array(items) => items.iter().find_map(find_non_integer),
        Json::Object(members) => members.values().find_map(find_non_integer),
        _ => None,
    }
}

fn parse_line(text: &str) -> Result<Option<Effect>, ResponseError> {
    let line: Line = serde_json::from_str(text)?;
    let fields = line.fields.iter().map(|(field, value)| Ok((field.into(), convert_field(value)?)));
    let fields = fields.collect::<Result<_, ResponseError>>()?;
    Ok(match line.control {
        Some(Control::Ready) => Some(Effect::Ready { resettable: line.resettable }),
        Some(Control::Unsupported) => Some(Effect::Unsupported(line.reason)),
        Some(Control::Error) => Some(Effect::AdapterError(line.reason)),
        None => line.event.map(|name| {
            Effect::Response(line.port, Message { kind: iopkit_ir::MessageKind::from_name(name), fields })
        }),
    })
}

impl Adapter for JsonLines {
    fn send_stimulus(&mut self, port: &str, stimulus: &MessageLabel) -> Vec<Effect> {
        let fields = stimulus.fields.iter().map(|(field, value)| (field.to_string(), value.to_json()));
        let line = json!({ "event": stimulus.name(), "port": port, "fields": Map::from_iter(fields) });
        vec![Effect::WriteLine(line.to_string())]
    }

    fn read(&mut self, stream: Stream, line: &str, _: Option<&Variables>) -> Vec<Effect> {
        // Libraries print banners and warnings of their own.
        let line = line.trim_start_matches(['\u{feff}', ' ', '\t']);
        if stream == Stream::Error || !line.starts_with('{') {
            return Vec::new();
        }
        let to_error_effect =
            |problem| Some(Effect::AdapterError(format!("cannot read `{line:.200}`: {problem}")));
        parse_line(line).unwrap_or_else(to_error_effect).into_iter().collect()
    }

    fn reset_line(&self) -> Option<&'static str> {
        Some(r#"{"control":"reset"}"#)
    }
}
