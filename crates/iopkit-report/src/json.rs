//! A report as JSON, and the heading that every saved JSON format shares.

use std::io::{self, Write};

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Serialize};
use serde_json::ser::{Formatter, Serializer};

use crate::escape::is_unprintable;

/// Writes one object on one line. Whatever could steer a terminal is a `\u` escape.
pub fn write(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    value.serialize(&mut Serializer::with_formatter(&mut *out, Escaping::<false>))?;
    writeln!(out)
}

/// Without `<`, nothing in the data can end its `script` element.
pub(crate) fn write_in_html(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(out, Escaping::<true>))?)
}

struct Escaping<const IN_HTML: bool>;

impl<const IN_HTML: bool> Formatter for Escaping<IN_HTML> {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, mut text: &str) -> io::Result<()> {
        let is_hidden = |c: char| is_unprintable(c) || (IN_HTML && c == '<');
        if text.bytes().fold(false, |found, byte| found | (byte >= 0x7f) | (IN_HTML && byte == b'<')) {
            while let Some((at, hidden)) = text.char_indices().find(|&(_, c)| is_hidden(c)) {
                write!(out, "{}\\u{:04x}", &text[..at], u32::from(hidden))?;
                text = &text[at + hidden.len_utf8()..];
            }
        }
        out.write_all(text.as_bytes())
    }
}

/// A format in which iopkit saves something, and the newest version of it.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct SavedFormat {
    pub format: &'static str,
    pub version: u32,
}

#[derive(Deserialize)]
struct Heading {
    format: String,
    version: u32,
}

#[derive(Serialize)]
struct Headed<T> {
    #[serde(flatten)]
    heading: SavedFormat,
    #[serde(flatten)]
    content: T,
}

impl SavedFormat {
    /// Refuses another format, and a later version, before it looks at the content.
    pub fn read<T: DeserializeOwned>(self, text: &str) -> serde_json::Result<T> {
        let (Heading { format, version }, newest) = (serde_json::from_str(text)?, self.version);
        if format != self.format {
            return Err(Error::custom(format!("its format is `{format:.80}` and not `{}`", self.format)));
        }
        if version > newest {
            let problem = format!("it has version {version}, and this iopkit reads up to version {newest}");
            return Err(Error::custom(problem));
        }
        serde_json::from_str(text)
    }

    /// Writes the format and its version, and then the fields of `content`.
    pub fn write(self, content: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut *out, &Headed { heading: self, content })?;
        writeln!(out)
    }
}
