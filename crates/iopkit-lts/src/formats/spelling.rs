//! What the text of a label means: its direction, and what to call it.

use regex::{Regex, RegexSet};

use super::{LabelMap, ReadError, content_lines, excerpt, without_quotes};
use crate::{Direction, Label};

/// Which signs in a label give its direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Marks {
    /// `port?m`, `?m`, `m?` and `m_i`, and likewise for outputs, but not CADP's `G !offer`.
    #[default]
    Unambiguous,
    /// Those, and also a `?` or `!` that follows a space.
    All,
    /// None: labels are taken as they are.
    None,
}

/// How labels are read. The default needs no help from the user and never guesses.
#[derive(Clone, Debug, Default)]
pub struct Spelling {
    pub marks: Marks,
    /// If only one of these two is given, the labels with no mark that it leaves out go the other way.
    pub inputs: Patterns,
    pub outputs: Patterns,
    pub hidden: Patterns,
    pub map: LabelMap,
}

/// Regular expressions, each of which must match a whole label.
#[derive(Clone, Debug, Default)]
pub struct Patterns(Option<RegexSet>);

impl Patterns {
    pub fn extend(&mut self, patterns: &[impl AsRef<str>]) -> Result<(), regex::Error> {
        let mut all = self.0.as_ref().map_or(Vec::new(), |set| set.patterns().to_vec());
        for pattern in patterns {
            all.push(format!("^(?:{})$", Regex::new(pattern.as_ref())?.as_str()));
        }
        if !all.is_empty() {
            self.0 = Some(RegexSet::new(all)?);
        }
        Ok(())
    }

    fn matches(&self, text: &str) -> bool {
        self.0.as_ref().is_some_and(|set| set.is_match(text))
    }
}

impl Spelling {
    /// Adds a TGV `.io` file: the word `input` or `output`, then one basic regular expression a line.
    pub fn add_io_file(&mut self, file: &str, text: &str) -> Result<(), ReadError> {
        const START: &str = "expected the word `input` or `output`";
        let mut listed: [Option<Vec<String>>; 2] = [None, None];
        let mut side = None;
        for (line, row) in content_lines(text) {
            let heading = ["input", "output"].iter().position(|word| row.eq_ignore_ascii_case(word));
            side = heading.or(side);
            let side =
                side.ok_or_else(|| ReadError::new(file, line, format!("{START}, found `{}`", excerpt(row))))?;
            let patterns = listed[side].get_or_insert_default();
            if heading.is_none() {
                patterns.push(from_basic_regex(without_quotes(row)));
                let cause = |_| format!("`{}` is not a regular expression", excerpt(row));
                Regex::new(&patterns[patterns.len() - 1])
                    .map_err(|error| ReadError::new(file, line, cause(error)))?;
            }
        }
        side.ok_or_else(|| ReadError::new(file, 1, format!("the file is empty; {START}")))?;
        for (patterns, listed) in [&mut self.inputs, &mut self.outputs].into_iter().zip(listed) {
            let Some(listed) = listed else { continue };
            patterns.0.get_or_insert_with(RegexSet::empty);
            patterns.extend(&listed).map_err(|error| ReadError::new(file, 1, error.to_string()))?;
        }
        Ok(())
    }

    /// The label that `text` stands for in `file`.
    pub fn label(&self, file: &str, text: &str) -> Label {
        self.renamed(file, text, self.directed(text))
    }

    /// Applies the label map and the hidden patterns. They are tried on `text`, which is how the file
    /// spells the label, and on its usual spelling.
    pub fn renamed(&self, file: &str, text: &str, mut label: Label) -> Label {
        if label == Label::Delta || (self.map.is_empty() && self.hidden.0.is_none()) {
            return label;
        }
        if let Some(renamed) = self.map.rename(file, &[text, &label.to_string()]) {
            label = match (self.marked(&renamed), label) {
                (Label::Plain(message), Label::Event { direction, .. }) => {
                    Label::Event { port: "".into(), direction, message }
                }
                (Label::Plain(_), _) => self.directed(&renamed),
                (renamed, _) => renamed,
            };
        }
        if self.hidden.matches(text) || self.hidden.matches(&label.to_string()) {
            Label::Internal
        } else {
            label
        }
    }

    fn directed(&self, text: &str) -> Label {
        let marked = self.marked(text);
        let is_plain = matches!(marked, Label::Plain(_)) && !marked.is_verdict_mark();
        if !is_plain && (marked.direction().is_none() || text.starts_with(['?', '!'])) {
            return marked;
        }
        let direction = match (&self.inputs.0, &self.outputs.0) {
            _ if self.inputs.matches(text) => Direction::Input,
            _ if self.outputs.matches(text) => Direction::Output,
            (Some(_), None) if is_plain => Direction::Output,
            (None, Some(_)) if is_plain => Direction::Input,
            _ => return marked,
        };
        match marked.direction() == Some(direction) {
            true => marked,
            false => Label::Event { port: "".into(), direction, message: text.into() },
        }
    }

    fn marked(&self, text: &str) -> Label {
        let event = |port: &str, direction, message: &str| Label::Event {
            port: port.trim().into(),
            direction,
            message: message.trim().into(),
        };
        match Label::parse(text) {
            Label::Event { .. } | Label::Plain(_) if self.marks == Marks::None => Label::Plain(text.into()),
            Label::Event { port, direction, message } if message.is_empty() => event("", direction, &port),
            Label::Event { port, direction, message } => {
                let is_port = !port.contains(|c: char| c.is_whitespace() || c == '"')
                    && port.matches(['(', '{']).count() == port.matches([')', '}']).count();
                if is_port || self.marks == Marks::All {
                    event(&port, direction, &message)
                } else {
                    Label::Plain(text.into())
                }
            }
            Label::Plain(plain) => match text.rsplit_once('_') {
                Some((name, "i")) if !name.is_empty() => event("", Direction::Input, name),
                Some((name, "o")) if !name.is_empty() => event("", Direction::Output, name),
                _ => Label::Plain(plain),
            },
            other => other,
        }
    }
}

/// Rewrites a POSIX basic regular expression, as CADP's files hold them, for the `regex` crate.
/// In those, `( ) { } | + ?` stand for themselves unless a backslash precedes them.
pub fn from_basic_regex(pattern: &str) -> String {
    const SWAPPED: &str = "(){}|+?";
    let mut rewritten = String::new();
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match (c, chars.clone().next()) {
            ('\\', Some(next)) => {
                rewritten.extend((!SWAPPED.contains(next)).then_some('\\').into_iter().chain(chars.next()));
            }
            _ if SWAPPED.contains(c) || (c == '*' && rewritten.is_empty()) => rewritten.extend(['\\', c]),
            _ => rewritten.push(c),
        }
    }
    rewritten
}
