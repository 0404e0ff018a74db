//! Sends and receives messages with `lsp-server`.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::sync::mpsc::{Receiver, sync_channel};

use lsp_server::{ErrorCode, Message};
use serde::de::IgnoredAny;
use serde_json::json;

const MAX_MESSAGE_BYTES: u64 = 256 << 20;
const MAX_HEADER_BYTES: u64 = 1024;
/// The maximum number of messages that are queued while one is handled.
const QUEUE_CAPACITY: usize = 64;

/// A failure that ends the session.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TransportError {
    #[error("cannot read a message from the editor")]
    Read(#[source] io::Error),
    #[error("cannot write a message to the editor")]
    Write(#[source] io::Error),
}

pub enum Incoming {
    Message(Message),
    InvalidJson(serde_json::Error),
}

/// Reads `input` on its own thread, so that the server can test whether more messages are queued.
/// The channel closes at the end of `input`, even in the middle of a message.
pub fn spawn_reader(input: impl Read + Send + 'static) -> Receiver<Result<Incoming, TransportError>> {
    let (sender, receiver) = sync_channel(QUEUE_CAPACITY);
    let mut reader = CheckedReader { input: BufReader::new(input), body_check: None };
    std::thread::spawn(move || {
        loop {
            let incoming = match (Message::read(&mut reader), reader.body_check.take()) {
                (Ok(Some(message)), _) => Ok(Incoming::Message(message)),
                (Ok(None), _) => return,
                (Err(_), Some(Err(error))) => Ok(Incoming::InvalidJson(error)),
                // The body is JSON but no message, so there is no id to respond to.
                (Err(_), Some(Ok(_))) => continue,
                (Err(error), None) if error.kind() == ErrorKind::UnexpectedEof => return,
                (Err(error), None) => Err(TransportError::Read(error)),
            };
            if sender.send(incoming).is_err() {
                return;
            }
        }
    });
    receiver
}

pub fn send_message(message: impl Into<Message>, output: &mut impl Write) -> Result<(), TransportError> {
    message.into().write(output).map_err(TransportError::Write)
}

/// JSON-RPC requires a null id in this response, which `lsp_server::Response` cannot represent.
pub fn send_parse_error(error: &serde_json::Error, output: &mut impl Write) -> Result<(), TransportError> {
    let error = json!({ "code": ErrorCode::ParseError as i32, "message": error.to_string() });
    let body = json!({ "jsonrpc": "2.0", "id": null, "error": error }).to_string();
    write!(output, "Content-Length: {}\r\n\r\n{body}", body.len())
        .and_then(|()| output.flush())
        .map_err(TransportError::Write)
}

/// Adds two checks to `Message::read`, which allocates any `Content-Length`, and which returns the same error kind
/// for a bad header (fatal) and a bad body (recoverable). It reads headers with `read_line`, a body with `read_exact`.
struct CheckedReader<R> {
    input: BufReader<R>,
    /// The JSON syntax check of the current message's body, once that has been read.
    body_check: Option<serde_json::Result<IgnoredAny>>,
}

impl<R: Read> Read for CheckedReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer)
    }

    fn read_exact(&mut self, body: &mut [u8]) -> io::Result<()> {
        self.input.read_exact(body)?;
        self.body_check = Some(serde_json::from_slice(body));
        Ok(())
    }
}

impl<R: Read> BufRead for CheckedReader<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.input.fill_buf()
    }

    fn consume(&mut self, byte_count: usize) {
        self.input.consume(byte_count);
    }

    fn read_line(&mut self, header: &mut String) -> io::Result<usize> {
        let byte_count = (&mut self.input).take(MAX_HEADER_BYTES).read_line(header)?;
        match header.to_ascii_lowercase().strip_prefix("content-length:").map(|value| value.trim().parse()) {
            Some(Ok(length)) if MAX_MESSAGE_BYTES < length => Err(io::Error::other(format!(
                "Content-Length {length} exceeds the limit of {MAX_MESSAGE_BYTES}"
            ))),
            _ if !header.ends_with('\n') && (byte_count as u64) < MAX_HEADER_BYTES => Ok(0),
            _ => Ok(byte_count),
        }
    }
}
