//! The syntax of a start line and its header fields.

/// The compact forms of RFC 3261, 7.3.3.
const COMPACT: [(&str, &str); 9] = [
    ("c", "Content-Type"),
    ("e", "Content-Encoding"),
    ("f", "From"),
    ("i", "Call-ID"),
    ("k", "Supported"),
    ("l", "Content-Length"),
    ("m", "Contact"),
    ("t", "To"),
    ("v", "Via"),
];

#[derive(Clone, Copy)]
pub enum Start<'a> {
    Request { method: &'a str, uri: &'a str, version: &'a str },
    Response { code: u16, version: &'a str },
}

impl<'a> Start<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let version_of = |word: &'a str| {
            word.split_at_checked(4)
                .filter(|(name, _)| name.eq_ignore_ascii_case("SIP/"))
                .map(|(_, number)| number)
        };
        let mut words = line.split_ascii_whitespace();
        let (first, second) = (words.next()?, words.next()?);
        if let Some(version) = version_of(first) {
            return Some(Self::Response { code: second.parse().ok()?, version });
        }
        let is_token =
            first.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.!%*_+`'~".contains(&byte));
        let version = version_of(words.next()?)?;
        (is_token && words.next().is_none()).then_some(Self::Request { method: first, uri: second, version })
    }
}

pub struct Head<'a> {
    pub start: Start<'a>,
    /// Names in their long form. A folded value keeps its line breaks, which read as white space.
    rows: Vec<(&'a str, &'a str)>,
}

/// The length of the start line and the headers, with the empty line that ends them.
pub fn length(bytes: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b'\n', bytes).find_map(|end| match &bytes[end + 1..] {
        [b'\n', ..] => Some(end + 2),
        [b'\r', b'\n', ..] => Some(end + 3),
        _ => None,
    })
}

/// Returns the length of the first line of `bytes`, with the lines that continue it.
pub fn measure_row(bytes: &[u8]) -> usize {
    let end = memchr::memchr_iter(b'\n', bytes).find(|end| !matches!(bytes.get(end + 1), Some(b' ' | b'\t')));
    end.map_or(bytes.len(), |end| end + 1)
}

fn rows(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let row;
        (row, text) = text.split_at(measure_row(text.as_bytes()));
        (!row.is_empty()).then_some(row)
    })
}

pub fn name_and_value(row: &str) -> Option<(&str, &str)> {
    let (name, value) = row.split_once(':')?;
    let name = name.trim_ascii_end();
    let long = COMPACT.iter().find(|(short, _)| short.eq_ignore_ascii_case(name));
    Some((long.map_or(name, |(_, long)| long), value.trim_ascii()))
}

impl<'a> Head<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut rows = rows(text);
        let start = Start::parse(rows.next()?)?;
        Some(Self {
            start,
            rows: rows.take_while(|row| !row.trim_ascii().is_empty()).filter_map(name_and_value).collect(),
        })
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &'a str> {
        self.rows.iter().filter(move |(row, _)| row.eq_ignore_ascii_case(name)).map(|(_, value)| *value)
    }

    pub fn value(&self, name: &str) -> Option<&'a str> {
        self.values(name).next()
    }

    /// The items of a header that is a list, whether they share a row or not.
    pub fn items(&self, name: &str) -> impl Iterator<Item = &'a str> {
        self.values(name).flat_map(|value| split_unquoted(value, b',')).filter(|item| !item.is_empty())
    }

    pub fn tag(&self, header: &str) -> Option<&'a str> {
        parameter(self.value(header)?, "tag")
    }

    pub fn branch(&self) -> Option<&'a str> {
        parameter(self.items("Via").next()?, "branch")
    }

    pub fn sequence(&self) -> Option<(u32, &'a str)> {
        let mut words = self.value("CSeq")?.split_ascii_whitespace();
        Some((words.next()?.parse().ok()?, words.next()?))
    }
}

/// Splits at separators outside quotes and angle brackets.
pub fn split_unquoted(text: &str, separator: u8) -> impl Iterator<Item = &str> {
    let (mut quoted, mut escaped, mut bracketed) = (false, false, false);
    let mut separates = move |byte| {
        match byte {
            _ if std::mem::take(&mut escaped) => {}
            b'\\' if quoted => escaped = true,
            b'"' if !bracketed => quoted = !quoted,
            _ if quoted => {}
            _ if byte == separator && !bracketed => return true,
            b'<' => bracketed = true,
            b'>' => bracketed = false,
            _ => {}
        }
        false
    };
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest?;
        let end = text.bytes().position(&mut separates);
        rest = end.map(|end| &text[end + 1..]);
        Some(text[..end.unwrap_or(text.len())].trim_ascii())
    })
}

pub fn parameter<'a>(value: &'a str, name: &str) -> Option<&'a str> {
    let mut parameters =
        split_unquoted(value, b';').skip(1).filter_map(|parameter| parameter.split_once('='));
    parameters
        .find(|(key, _)| key.trim_ascii().eq_ignore_ascii_case(name))
        .map(|(_, value)| value.trim_ascii())
}

/// The URI of a From, To, Contact or Route value.
pub fn uri(value: &str) -> &str {
    let address = split_unquoted(value, b';').next().unwrap_or(value);
    let bracketed = address.strip_suffix('>').and_then(|address| address.rsplit_once('<'));
    bracketed.map_or(address, |(_, uri)| uri.trim_ascii())
}
