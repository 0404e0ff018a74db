//! Text protocols with one message a line, described by templates such as `MAIL FROM:<{sender}>`.

mod template;

use std::sync::Arc;

use iopkit_ir::{DecodeError, LinkEvent, Message, MessageKind, Text, Value};

use self::template::Template;
use crate::fields::Fields;
use crate::settings::{split_bytes, trim_bytes};
use crate::{
    Addresses, Codec, CodecError, CodecFactory, CodecMode, Decoded, ProbeConfidence, SettingError, Settings,
    Side, Transport,
};

const MAX_LINE_BYTES: usize = 1 << 20;
/// The field of a decode error that holds the line.
const LINE_FIELD: &str = "line";

const UNKNOWN_LINE: DecodeError = DecodeError::new("no template fits the line");
const LONG_LINE: DecodeError = DecodeError::from_limit("a line longer than 1 MiB");

pub struct LinesFactory(Arc<Grammar>);

impl LinesFactory {
    pub fn from_settings(settings: Settings) -> Result<Self, SettingError> {
        Ok(Self(Arc::new(Grammar::from_settings(settings)?)))
    }
}

impl CodecFactory for LinesFactory {
    fn create_codec(&self, transport: Transport, _: CodecMode) -> Box<dyn Codec> {
        Box::new(Lines { grammar: self.0.clone(), transport, recent: Vec::new(), searched: [0; 2] })
    }

    fn decode_errors(&self) -> &[DecodeError] {
        &[UNKNOWN_LINE, LONG_LINE]
    }
}

/// Lines that are one message, such as a mail's body.
struct Block {
    name: Text,
    from: Side,
    /// The messages, of either side, that come just before it.
    after: Vec<Text>,
    last_line: Vec<u8>,
}

struct Grammar {
    /// By side, in the order in which they are tried.
    templates: [Vec<(MessageKind, Template)>; 2],
    blocks: Vec<Block>,
    line_end: Vec<u8>,
}

impl Grammar {
    fn from_settings(settings: Settings) -> Result<Self, SettingError> {
        let line_end = settings.get("line_end").as_bytes().unwrap_or(b"\r\n").to_vec();
        if !matches!(&line_end[..], b"\r\n" | b"\n") {
            return Err(SettingError::new("line_end", r#"must be "\r\n" or "\n""#));
        }
        let mut grammar = Self { templates: Default::default(), blocks: Vec::new(), line_end };
        for from in Side::ALL {
            let setting = format!("{}_lines", from.name());
            for (name, text) in settings.parse_definitions(&setting)? {
                let template = Template::parse(text).map_err(|problem| {
                    SettingError::new(
                        &setting,
                        format!("has {problem} in `{}`", String::from_utf8_lossy(text)),
                    )
                })?;
                grammar.templates[from as usize].push((MessageKind::from_name(name), template));
            }
            let setting = format!("{}_blocks", from.name());
            for (name, text) in settings.parse_definitions(&setting)? {
                let parts = text.strip_prefix(b"after ").and_then(|text| split_bytes(text, " until"));
                let (after, last_line) = parts.ok_or_else(|| {
                    SettingError::new(&setting, "must list lines such as \"BODY = after GO_AHEAD until .\"")
                })?;
                let after = String::from_utf8_lossy(after).split_whitespace().map(Text::from).collect();
                grammar.blocks.push(Block {
                    name: name.into(),
                    from,
                    after,
                    last_line: trim_bytes(last_line).to_vec(),
                });
            }
        }
        if grammar.templates.iter().all(Vec::is_empty) {
            return Err(SettingError::new("client_lines", "must list lines such as \"USER = USER {name}\""));
        }
        Ok(grammar)
    }
}

struct Lines {
    grammar: Arc<Grammar>,
    transport: Transport,
    /// The names of the latest messages.
    recent: Vec<Text>,
    /// How much of each side's unfinished message is known not to hold its end.
    searched: [usize; 2],
}

impl Lines {
    fn record_message(&mut self, name: &str) {
        // What comes next may now be a line and not a block.
        self.searched = [0; 2];
        self.recent.push(name.into());
        let needed = self.grammar.blocks.iter().map(|block| block.after.len()).max().unwrap_or(0);
        self.recent.drain(..self.recent.len().saturating_sub(needed));
    }

    fn decode_line(&self, from: Side, bytes: &[u8], searched: usize) -> Decoded {
        let length = match memchr::memchr(b'\n', &bytes[searched..]).map(|end| searched + end) {
            _ if self.transport == Transport::Udp => bytes.len(),
            Some(end) => end + 1,
            None if bytes.len() > MAX_LINE_BYTES => return Decoded::Unframed(LONG_LINE),
            None => return Decoded::Incomplete(bytes.len() + 1),
        };
        let line = strip_line_end(&bytes[..length]);
        let mut templates = self.grammar.templates[from as usize].iter();
        match templates.find_map(|(kind, template)| {
            Some(Message { fields: template.decode_line(line)?, kind: kind.clone() })
        }) {
            Some(message) => Decoded::Message(message, length),
            None if line.is_empty() => Decoded::Filler(length),
            None => {
                let details = vec![(LINE_FIELD.into(), Value::from_bytes(line))];
                Decoded::Malformed { error: UNKNOWN_LINE, details, length }
            }
        }
    }
}

fn strip_line_end(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

fn decode_block(block: &Block, bytes: &[u8], searched: usize) -> Decoded {
    for end in memchr::memchr_iter(b'\n', &bytes[searched..]).map(|end| searched + end + 1) {
        let before = strip_line_end(&bytes[..end]).strip_suffix(&block.last_line[..]);
        if let Some(text) = before.filter(|text| text.last().is_none_or(|byte| *byte == b'\n')) {
            return Decoded::Message(
                Message::new(block.name.clone()).with("text", Value::from_bytes(strip_line_end(text))),
                end,
            );
        }
    }
    Decoded::Incomplete(bytes.len() + 1)
}

impl Codec for Lines {
    fn decode(&mut self, from: Side, bytes: &[u8]) -> Result<Decoded, CodecError> {
        let searched = self.searched[from as usize];
        let decoded = match self
            .grammar
            .blocks
            .iter()
            .find(|block| block.from == from && self.recent.ends_with(&block.after))
        {
            Some(block) => decode_block(block, bytes, searched),
            None => self.decode_line(from, bytes, searched),
        };
        let is_incomplete = matches!(decoded, Decoded::Incomplete(_)) && self.transport == Transport::Tcp;
        self.searched[from as usize] = if is_incomplete { bytes.len() } else { 0 };
        match &decoded {
            Decoded::Message(message, _) => self.record_message(message.name()),
            Decoded::Malformed { .. } => self.record_message(LinkEvent::DecodeError.name()),
            _ => {}
        }
        Ok(decoded)
    }

    fn encode(&mut self, from: Side, message: &Message, _: Addresses) -> Result<Vec<u8>, CodecError> {
        let (fields, grammar) = (Fields(message), &self.grammar);
        let mut bytes = if let Some(block) =
            grammar.blocks.iter().find(|block| block.from == from && block.name == message.name())
        {
            let text = fields.bytes("text");
            if text.split(|byte| *byte == b'\n').any(|line| strip_line_end(line) == block.last_line)
                && !text.is_empty()
            {
                return Err(fields.error("the text holds the line that ends the block"));
            }
            let line_end = if text.is_empty() { &[][..] } else { &grammar.line_end };
            [&text, line_end, &block.last_line].concat()
        } else {
            let line = match grammar.templates[from as usize].iter().find(|(kind, _)| *kind == message.kind) {
                Some((_, template)) => template.encode_line(message),
                None if message.link_event() == Some(LinkEvent::DecodeError) && fields.has(LINE_FIELD) => {
                    fields.bytes(LINE_FIELD)
                }
                None => return Err(fields.error(format!("`{}_lines` has no template for it", from.name()))),
            };
            if line.iter().any(|byte| b"\r\n".contains(byte)) {
                return Err(fields.error("a line cannot hold a line break"));
            }
            line
        };
        bytes.extend(&grammar.line_end);
        self.record_message(message.name());
        Ok(bytes)
    }

    fn reset_stream(&mut self, from: Side) {
        self.searched[from as usize] = 0;
    }

    fn probe(&mut self, from: Side, bytes: &[u8]) -> Result<ProbeConfidence, CodecError> {
        let first_line = bytes.split(|byte| *byte == b'\n').next().unwrap_or(bytes);
        Ok(match self.decode_line(from, bytes, 0) {
            _ if first_line.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()) => {
                ProbeConfidence::Mismatch
            }
            Decoded::Message(message, _) if message.link_event() != Some(LinkEvent::DecodeError) => {
                ProbeConfidence::Likely
            }
            Decoded::Incomplete(_) => ProbeConfidence::Incomplete,
            _ => ProbeConfidence::Possible,
        })
    }
}
