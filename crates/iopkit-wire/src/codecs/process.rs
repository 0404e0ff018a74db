//! A codec that is an external program, which answers one JSON line for each request.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use iopkit_ir::{DecodeError, LinkEvent, Message, MessageKind, Value};
use serde_json::{Value as Json, json};

use super::unavailable::UnavailableCodec;
use crate::{
    Addresses, Codec, CodecError, CodecFactory, CodecMode, Decoded, DecoderProblem, SettingError, Settings,
    Side, Transport,
};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: u64 = 64 << 20;
/// The most bytes of a stream in a first request, so that a segment of many messages is not sent many times.
const FIRST_REQUEST_BYTES: usize = 4096;

const NO_NEXT_MESSAGE: DecodeError = DecodeError::new("the decoder cannot find the next message");

pub struct ProcessFactory {
    command: Vec<String>,
    /// `None` until the user has approved a command.
    decoder: Option<Arc<Decoder>>,
}

impl ProcessFactory {
    pub fn from_settings(settings: Settings) -> Result<Self, SettingError> {
        let command =
            settings.parse_list("decoder", "a list of words", |word| word.as_text().map(str::to_owned))?;
        Ok(Self { command, decoder: None })
    }

    pub fn start(command: &[String], directory: &Path) -> Result<Self, CodecError> {
        Ok(Self { command: command.to_vec(), decoder: Some(Arc::new(Decoder::start(command, directory)?)) })
    }
}

impl CodecFactory for ProcessFactory {
    fn create_codec(&self, transport: Transport, _: CodecMode) -> Box<dyn Codec> {
        let Some(decoder) = self.decoder.clone() else {
            return Box::new(UnavailableCodec {
                command: self.command.join(" "),
                create_problem: || DecoderProblem::NotStarted,
            });
        };
        Box::new(Process { stream: decoder.next_stream.fetch_add(1, Ordering::Relaxed), decoder, transport })
    }

    fn decode_errors(&self) -> &[DecodeError] {
        &[NO_NEXT_MESSAGE]
    }

    fn declared_command(&self) -> Option<&[String]> {
        Some(&self.command)
    }
}

/// One running program, which serves every connection.
struct Decoder {
    command: String,
    child: Child,
    requests: Sender<String>,
    answers: Mutex<Receiver<String>>,
    next_stream: AtomicU64,
}

impl Decoder {
    fn start(words: &[String], directory: &Path) -> Result<Self, CodecError> {
        let command = words.join(" ");
        let build_error = |problem| CodecError::Process { command: command.clone(), problem };
        let (program, arguments) =
            words.split_first().ok_or_else(|| build_error(DecoderProblem::EmptyCommand))?;
        let mut process = Command::new(program);
        process.args(arguments).current_dir(directory).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = process.spawn().map_err(|error| build_error(DecoderProblem::Spawn(error)))?;
        let (requests, to_write) = channel::<String>();
        let (to_answer, answers) = sync_channel(1);
        // Threads do the blocking, so that a program that stops reading or writing cannot hang its caller.
        if let Some((mut stdin, stdout)) = child.stdin.take().zip(child.stdout.take()) {
            std::thread::spawn(move || to_write.iter().try_for_each(|line| stdin.write_all(line.as_bytes())));
            std::thread::spawn(move || {
                let mut stdout = BufReader::new(stdout);
                let mut line = String::new();
                while stdout
                    .by_ref()
                    .take(MAX_ANSWER_BYTES)
                    .read_line(&mut line)
                    .is_ok_and(|length| length > 0)
                    && to_answer.send(std::mem::take(&mut line)).is_ok()
                {}
            });
        }
        Ok(Self { command, child, requests, answers: Mutex::new(answers), next_stream: AtomicU64::new(1) })
    }

    fn build_error(&self, problem: DecoderProblem) -> CodecError {
        CodecError::Process { command: self.command.clone(), problem }
    }

    fn send_request(&self, request: &Json) -> Result<Json, CodecError> {
        let answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        self.requests
            .send(format!("{request}\n"))
            .map_err(|_| self.build_error(DecoderProblem::InputClosed))?;
        let line = answers.recv_timeout(ANSWER_TIMEOUT).map_err(|error| match error {
            RecvTimeoutError::Timeout => self.build_error(DecoderProblem::Timeout(ANSWER_TIMEOUT)),
            RecvTimeoutError::Disconnected => self.build_error(DecoderProblem::OutputClosed),
        })?;
        serde_json::from_str(&line).map_err(|error| self.build_error(DecoderProblem::InvalidJson(error)))
    }
}

impl Drop for Decoder {
    fn drop(&mut self) {
        // It has ended already if this fails.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

struct Process {
    decoder: Arc<Decoder>,
    transport: Transport,
    stream: u64,
}

impl Process {
    fn build_request(&self, operation: &str, from: Side) -> Json {
        json!({"op": operation, "stream": self.stream, "transport": self.transport.name(), "from": from.name()})
    }

    fn decode_prefix(&self, from: Side, bytes: &[u8]) -> Result<Decoded, CodecError> {
        let mut request = self.build_request("decode", from);
        request["hex"] = hex::encode(bytes).into();
        let answer = self.decoder.send_request(&request)?;
        let size = |key| answer.get(key).and_then(Json::as_u64).and_then(|size| usize::try_from(size).ok());
        let length = if self.transport == Transport::Udp {
            Some(bytes.len())
        } else {
            size("length").filter(|length| (1..=bytes.len()).contains(length))
        };
        Ok(match (size("need"), answer.get("name").and_then(Json::as_str), length) {
            (Some(needed), ..) => Decoded::Incomplete(needed.max(bytes.len() + 1)),
            (None, Some(name), Some(length)) => {
                let fields = answer.get("fields").and_then(Json::as_object).into_iter().flatten();
                let fields = fields.map(|(field, json)| match Value::from_json(json) {
                    Ok(value) => Ok((field.into(), value)),
                    Err(error) => Err(self
                        .decoder
                        .build_error(DecoderProblem::InvalidField { field: field.clone(), error })),
                });
                Decoded::Message(
                    Message { kind: MessageKind::from_name(name), fields: fields.collect::<Result<_, _>>()? },
                    length,
                )
            }
            (None, Some(name), None) if name == LinkEvent::DecodeError.name() => {
                Decoded::Unframed(NO_NEXT_MESSAGE)
            }
            (None, None, Some(length)) => Decoded::Filler(length),
            _ => {
                return Err(self
                    .decoder
                    .build_error(DecoderProblem::InvalidLength { max_length: bytes.len() }));
            }
        })
    }
}

impl Codec for Process {
    fn decode(&mut self, from: Side, bytes: &[u8]) -> Result<Decoded, CodecError> {
        let mut prefix_length =
            if self.transport == Transport::Udp { bytes.len() } else { FIRST_REQUEST_BYTES };
        loop {
            match self.decode_prefix(from, &bytes[..prefix_length.min(bytes.len())])? {
                Decoded::Incomplete(needed) if needed <= bytes.len() => {
                    prefix_length = needed.max(2 * prefix_length)
                }
                decoded => return Ok(decoded),
            }
        }
    }

    fn encode(&mut self, from: Side, message: &Message, _: Addresses) -> Result<Vec<u8>, CodecError> {
        let mut request = self.build_request("encode", from);
        request["name"] = message.name().into();
        request["fields"] =
            message.fields.iter().map(|(name, value)| (name.to_string(), value.to_json())).collect();
        let answer = self.decoder.send_request(&request)?;
        let bytes = answer.get("hex").and_then(Json::as_str).and_then(|digits| hex::decode(digits).ok());
        bytes.ok_or_else(|| {
            CodecError::encode(message, format!("the decoder answered {answer}, without `hex`"))
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // A decoder that has ended has nothing to forget.
        let _ = self.decoder.requests.send(format!("{}\n", json!({"op": "end", "stream": self.stream})));
    }
}
