//! The text form of purposes: `a . (b | c) . not d . e avoid x | y`.

use super::{LabelMatcher, Pattern, Purpose, PurposeError, PurposeState, PurposeStateId, Vocabulary};
use crate::ids::RuleId;
use crate::message::{EventLabel, Message, parse_string_literal};

type ParseResult<T> = Result<T, PurposeError>;

pub(super) fn parse(text: &str, vocabulary: &Vocabulary) -> ParseResult<Purpose> {
    let mut parser = Parser { rest: text, vocabulary, patterns: Vec::new() };
    let (mut states, mut state) = (Vec::<PurposeState>::new(), PurposeState::default());
    loop {
        if parser.consume_keyword("not") {
            state.edges.extend(parser.parse_alternatives()?.map(|pattern| (pattern, None)));
            if let Some(previous) = states.last_mut() {
                previous.has_implicit_self_loop = true;
            }
            if !parser.consume_char('.') {
                return Err(parser.create_error(
                    "`.` and the event that ends the `not` (to bar an event throughout, write `avoid`)",
                ));
            }
            continue;
        }
        let (start, next) = (parser.rest, Some(states.len() as PurposeStateId + 1));
        state.edges.extend(parser.parse_alternatives()?.map(|pattern| (pattern, next)));
        state.text = start[..start.len() - parser.rest.len()].trim().to_owned();
        states.push(std::mem::take(&mut state));
        if !parser.consume_char('.') {
            break;
        }
    }
    let avoided = if parser.consume_keyword("avoid") { parser.parse_alternatives()? } else { 0..0 };
    if !parser.rest.trim().is_empty() {
        return Err(parser
            .create_error("`.`, `|`, `avoid` or the end (put a label that holds spaces in double quotes)"));
    }
    states.push(PurposeState { accepts: true, ..PurposeState::default() });
    Ok(Purpose {
        text: text.trim().to_owned(),
        patterns: parser.patterns,
        states,
        avoided,
        is_sequence: true,
    })
}

/// Formats one event in the syntax that [`Purpose::parse`] accepts.
pub fn format_purpose_event(party: &str, label: &EventLabel, rule: Option<RuleId>) -> String {
    let is_plain = |text: &str| text.chars().all(|c| c.is_alphanumeric() || "_-?!".contains(c));
    let text = label.to_string();
    let has_fields =
        text.split_once('{').is_some_and(|(head, _)| is_plain(head) && text.parse::<Message>().is_ok());
    let label = if is_plain(&text) || has_fields { text } else { format!("{text:?}") };
    let party =
        if is_plain(party) && !party.contains(['?', '!']) { party.to_owned() } else { format!("{party:?}") };
    format!("{party}.{label}{}", rule.map(|rule| format!("#{rule}")).unwrap_or_default())
}

struct Parser<'a> {
    rest: &'a str,
    vocabulary: &'a Vocabulary,
    patterns: Vec<Pattern>,
}

impl Parser<'_> {
    fn create_error(&self, expected: &str) -> PurposeError {
        let found: String = self.rest.trim().chars().take(30).collect();
        let location = if found.is_empty() { "the end".to_owned() } else { format!("`{found}`") };
        PurposeError(format!("expected {expected} at {location}"))
    }

    fn consume_char(&mut self, token: char) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn consume_keyword(&mut self, word: &str) -> bool {
        let rest = self.rest.trim_start().strip_prefix(word);
        rest.filter(|rest| rest.starts_with(|c: char| c.is_whitespace() || c == '('))
            .map(|rest| self.rest = rest)
            .is_some()
    }

    /// Parses `a | b | ...`, appends the patterns and returns their index range.
    fn parse_alternatives(&mut self) -> ParseResult<std::ops::Range<usize>> {
        let (first, is_parenthesized) = (self.patterns.len(), self.consume_char('('));
        self.parse_event()?;
        while self.consume_char('|') {
            self.parse_event()?;
        }
        if is_parenthesized && !self.consume_char(')') {
            return Err(self.create_error("`)`"));
        }
        Ok(first..self.patterns.len())
    }

    fn parse_event(&mut self) -> ParseResult<()> {
        let (mut party, mut word) = (None, self.parse_word()?);
        if (self.vocabulary.is_party(&word.0) || !word.0.contains(['?', '!'])) && self.rest.starts_with('.') {
            party = Some(self.vocabulary.party(&word.0)?);
            self.consume_char('.');
            word = self.parse_word()?;
        }
        let ((text, is_quoted), mut rule) = (word, None);
        if self.consume_char('#') {
            let digit_count = self.rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(self.rest.len());
            rule = Some(RuleId(
                self.rest[..digit_count].parse().map_err(|_| self.create_error("the number of a rule"))?,
            ));
            self.rest = &self.rest[digit_count..];
        }
        let label = EventLabel::parse(&text);
        let (parties, matcher) = match &label {
            EventLabel::Plain(_) => {
                return Err(PurposeError(format!(
                    "`{text}` is no event: write `port?message` or `port!message`"
                )));
            }
            EventLabel::Event { port, message, .. } if message.name() == "*" && !is_quoted => {
                (self.vocabulary.find_owners(party, port)?, LabelMatcher::AnyMessage(label))
            }
            _ => {
                if !is_quoted {
                    text.parse::<Message>().map_err(|error| PurposeError(format!("in `{text}`: {error}")))?;
                }
                (self.vocabulary.find_event_owners(party, &label)?, LabelMatcher::Label(label))
            }
        };
        self.patterns.extend(parties.into_iter().map(|party| Pattern {
            party,
            matcher: matcher.clone(),
            rule,
        }));
        Ok(())
    }

    /// Parses a string literal, or text up to a separator outside brackets. Returns the text and whether it
    /// was quoted.
    fn parse_word(&mut self) -> ParseResult<(String, bool)> {
        if self.consume_char('"') {
            let literal = parse_string_literal(self.rest)
                .and_then(|(value, rest)| Some((value.as_text()?.to_owned(), rest)));
            let (text, rest) =
                literal.ok_or_else(|| self.create_error("a UTF-8 string with its closing quote"))?;
            self.rest = rest;
            return Ok((text, true));
        }
        let start = self.rest.trim_start();
        let (mut rest, mut depth) = (start, 0);
        while let Some(next) = rest.chars().next() {
            let after = &rest[next.len_utf8()..];
            let has_fields = next.is_whitespace() && after.starts_with('{');
            if depth == 0 && !has_fields && (next.is_whitespace() || ".|#)".contains(next)) {
                break;
            }
            depth += i32::from("({[".contains(next)) - i32::from(")}]".contains(next));
            rest = if next == '"' { parse_string_literal(after).map_or("", |(_, rest)| rest) } else { after };
        }
        if rest.len() == start.len() {
            return Err(self.create_error("an event"));
        }
        self.rest = rest;
        Ok((start[..start.len() - rest.len()].to_owned(), false))
    }
}
