//! The settings of a protocol that tshark decodes.

use iopkit_ir::DecodeError;

use super::unavailable::UnavailableCodec;
use crate::dissector::{DISSECTOR_ERROR, DissectorMapping, MessageRule};
use crate::settings::{split_bytes, trim_bytes};
use crate::{Codec, CodecFactory, CodecMode, DecoderProblem, SettingError, Settings, Transport};

pub struct TsharkFactory(DissectorMapping);

impl TsharkFactory {
    pub fn from_settings(settings: Settings) -> Result<Self, SettingError> {
        let mut messages = Vec::new();
        for (name, condition) in settings.parse_definitions("messages")? {
            let (field, expected) = split_bytes(condition, "==")
                .map_or((condition, None), |(field, expected)| (field, Some(trim_bytes(expected).to_vec())));
            messages.push(MessageRule {
                name: name.into(),
                field: parse_name("messages", trim_bytes(field))?,
                expected,
            });
        }
        if messages.is_empty() {
            return Err(SettingError::new(
                "messages",
                "must list lines such as \"QUERY = dns.flags.response == 0\"",
            ));
        }
        let fields = settings
            .parse_definitions("fields")?
            .into_iter()
            .map(|(name, field)| Ok((name.into(), parse_name("fields", field)?)));
        let fields = fields.collect::<Result<_, SettingError>>()?;
        let dissector = parse_name("dissector", settings.parse_text("dissector")?.as_bytes())?;
        Ok(Self(DissectorMapping { dissector, messages, fields }))
    }
}

/// Accepts only the name of a field or a dissector, so that tshark cannot read `name` as an option.
fn parse_name(setting: &str, name: &[u8]) -> Result<String, SettingError> {
    let is_valid = name.first().is_some_and(u8::is_ascii_alphanumeric)
        && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte));
    let name = String::from_utf8_lossy(name).into_owned();
    if is_valid {
        Ok(name)
    } else {
        Err(SettingError::new(setting, format!("holds `{name}`, which is no name in tshark")))
    }
}

impl CodecFactory for TsharkFactory {
    fn create_codec(&self, _: Transport, _: CodecMode) -> Box<dyn Codec> {
        Box::new(UnavailableCodec {
            command: "tshark".to_owned(),
            create_problem: || DecoderProblem::CapturesOnly,
        })
    }

    fn decode_errors(&self) -> &[DecodeError] {
        &[DISSECTOR_ERROR]
    }

    fn dissector(&self) -> Option<&DissectorMapping> {
        Some(&self.0)
    }
}
