//! Errors of codecs and of their settings.

use std::time::Duration;

use iopkit_ir::{JsonValueError, Message};

#[derive(Debug, thiserror::Error)]
#[error("in the `protocol` block, `{setting}` {problem}")]
#[non_exhaustive]
pub struct SettingError {
    pub setting: String,
    pub problem: String,
}

impl SettingError {
    /// `problem` completes a sentence that starts with the setting's name.
    pub fn new(setting: &str, problem: impl Into<String>) -> Self {
        Self { setting: setting.to_owned(), problem: problem.into() }
    }
}

/// A failure of the codec itself. Bytes that cannot be decoded are a [`Decoded`](crate::Decoded) value instead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CodecError {
    #[error("cannot encode {message}: {reason}")]
    Encode { message: String, reason: String },
    #[error("the decoder `{command}` {problem}")]
    Process { command: String, problem: DecoderProblem },
}

impl CodecError {
    pub fn encode(message: &Message, reason: impl Into<String>) -> Self {
        Self::Encode { message: message.to_string(), reason: reason.into() }
    }
}

/// A failure of an external decoder.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DecoderProblem {
    #[error("names no program")]
    EmptyCommand,
    #[error("cannot be started: {0}")]
    Spawn(std::io::Error),
    #[error("was not started")]
    NotStarted,
    #[error("decodes captures only, and no live runs")]
    CapturesOnly,
    #[error("closed its standard input")]
    InputClosed,
    #[error("gave no answer within {} s", .0.as_secs())]
    Timeout(Duration),
    #[error("ended without an answer")]
    OutputClosed,
    #[error("wrote a line that is not JSON: {0}")]
    InvalidJson(serde_json::Error),
    #[error("gave an invalid value for the field `{field}`: {error}")]
    InvalidField { field: String, error: JsonValueError },
    #[error("gave neither `need` nor a `length` from 1 to {max_length}")]
    InvalidLength { max_length: usize },
}
