//! The C preprocessor, on tokens. What a macro or an include brings in takes the line that asked for it.

use std::path::Path;
use std::rc::Rc;

use hashbrown::HashMap;

use super::lexer::{Kind, Token, tokens};
use super::{Includes, Problem, directive_condition};
use crate::vocabulary::{Name, Vocabulary, word};

/// How deep includes and macros may nest.
const MAX_DEPTH: usize = 64;
/// How many tokens the includes and macros of one file may produce.
const MAX_TOKENS: usize = 4_000_000;
const MAX_MADE_TOKEN: usize = 65_536;

struct Macro {
    /// Each with its position.
    parameters: Option<HashMap<Name, usize>>,
    /// The last parameter takes all remaining arguments.
    is_variadic: bool,
    body: Vec<Token>,
}

struct Conditional {
    line: u32,
    is_active: bool,
    /// An earlier arm was taken, or the whole is left out.
    is_settled: bool,
}

pub(super) struct Preprocessor<'a, 's> {
    includes: &'a dyn Includes,
    included: HashMap<usize, Rc<[Token]>>,
    spellings: &'s mut Vocabulary,
    macros: HashMap<Name, Rc<Macro>>,
    expanding: Vec<Name>,
    depth: usize,
    produced: usize,
    pub output: Vec<Token>,
    pub skipped_words: Vec<Name>,
    pub problems: Vec<Problem>,
}

impl<'a, 's> Preprocessor<'a, 's> {
    pub fn new(includes: &'a dyn Includes, spellings: &'s mut Vocabulary) -> Self {
        let (included, macros, expanding, depth, produced, output, skipped_words, problems) =
            Default::default();
        Self {
            includes,
            included,
            spellings,
            macros,
            expanding,
            depth,
            produced,
            output,
            skipped_words,
            problems,
        }
    }

    /// Processes a file's tokens.
    pub fn run(&mut self, path: &Path, input: &[Token]) {
        let mut open: Vec<Conditional> = Vec::new();
        for piece in input.split(|token| matches!(token.kind, Kind::EndOfDirective | Kind::End)) {
            let start = piece.iter().position(|token| token.kind == Kind::Directive).unwrap_or(piece.len());
            let (text, directive) = piece.split_at(start);
            if open.last().is_none_or(|last| last.is_active) {
                let expanded = self.expand(text);
                self.output.extend(expanded);
            } else {
                let words = text.iter().filter(|token| token.kind == Kind::Word);
                self.skipped_words.extend(words.map(|token| token.text));
            }
            if let [_, name, rest @ ..] = directive
                && let Err(message) = self.directive(path, name, rest, &mut open)
            {
                self.problems.push(Problem { line: name.line, message });
            }
        }
        let unclosed =
            open.iter().map(|open| Problem { line: open.line, message: "this `#if` has no `#endif`".into() });
        self.problems.extend(unclosed);
    }

    fn directive(
        &mut self,
        path: &Path,
        name: &Token,
        rest: &[Token],
        open: &mut Vec<Conditional>,
    ) -> Result<(), String> {
        let is_active = open.last().is_none_or(|last| last.is_active);
        let first = rest.first().map_or(Name::default(), |token| token.text);
        match name.text {
            word!("if" | "ifdef" | "ifndef" | "elif" | "else") => {
                if matches!(name.text, word!("if" | "ifdef" | "ifndef")) {
                    open.push(Conditional { line: name.line, is_active: false, is_settled: !is_active });
                }
                let last = open
                    .last_mut()
                    .ok_or_else(|| format!("`#{}` without `#if`", self.spellings.text(name.text)))?;
                last.is_active = !last.is_settled
                    && match name.text {
                        word!("ifdef") => self.macros.contains_key(&first),
                        word!("ifndef") => !self.macros.contains_key(&first),
                        word!("else") => true,
                        _ => self.condition(rest)?,
                    };
                last.is_settled |= last.is_active;
            }
            word!("endif") => {
                open.pop().ok_or("`#endif` without `#if`")?;
            }
            _ if !is_active || name.kind == Kind::Number => {}
            word!("define") => self.define(rest)?,
            word!("undef") => drop(self.macros.remove(&first)),
            word!("include") => self.include(path, rest, name.line),
            word!("error") => return Err(format!("#error {}; -D defines macros", self.spelled(rest))),
            word!("pragma" | "line" | "warning") => {}
            other => return Err(format!("`#{}` is no preprocessor directive", self.spellings.text(other))),
        }
        Ok(())
    }

    /// Like a missing import, a missing include leaves its names unknown.
    fn include(&mut self, from: &Path, file: &[Token], line: u32) {
        let file: String = file.iter().map(|token| self.spellings.text(token.text)).collect();
        let Some((file, path)) = self.includes.find(file.trim_matches(['"', '<', '>']), from) else { return };
        let included = self
            .included
            .entry(file)
            .or_insert_with(|| tokens(&self.includes.text(file), self.spellings).into())
            .clone();
        if self.enter(line, included.len()) {
            self.run(path, &Vec::from_iter(included.iter().map(|token| Token { line, ..*token })));
            self.depth -= 1;
        }
    }

    fn define(&mut self, line: &[Token]) -> Result<(), String> {
        let [name @ Token { kind: Kind::Word, .. }, rest @ ..] = line else {
            return Err("expected a name after `#define`".into());
        };
        let mut definition = Macro { parameters: None, is_variadic: false, body: rest.to_vec() };
        if rest.first().is_some_and(|token| token.text == word!("(") && !token.after_space) {
            let close = rest
                .iter()
                .position(|token| token.text == word!(")"))
                .ok_or("the macro's parameters have no `)`")?;
            let words = rest[..close].iter().filter(|token| token.kind == Kind::Word);
            let mut parameters: HashMap<Name, usize> = words.map(|token| token.text).zip(0..).collect();
            let is_variadic = rest[close - 1].text == word!("...");
            if is_variadic && rest[close - 2].kind != Kind::Word {
                parameters.insert(word!("__VA_ARGS__"), parameters.len());
            }
            definition =
                Macro { parameters: Some(parameters), is_variadic, body: rest[close + 1..].to_vec() };
        }
        self.macros.insert(name.text, Rc::new(definition));
        Ok(())
    }

    fn condition(&mut self, mut line: &[Token]) -> Result<bool, String> {
        let mut known = Vec::new();
        while let [first, rest @ ..] = line {
            let (name, after) = match rest {
                [Token { text: word!("("), .. }, name, _, after @ ..] | [name, after @ ..]
                    if first.text == word!("defined") =>
                {
                    (Some(name), after)
                }
                _ => (None, rest),
            };
            let answer =
                name.map(|name| if self.macros.contains_key(&name.text) { word!("1") } else { word!("0") });
            known.push(answer.map_or(*first, |text| Token { text, kind: Kind::Number, ..*first }));
            line = after;
        }
        let expanded = self.expand(&known);
        directive_condition::holds(&Vec::from_iter(
            expanded.iter().map(|token| (token.kind, self.spellings.text(token.text))),
        ))
        .ok_or_else(|| "the condition is no integer expression".into())
    }

    /// Goes one level deeper, unless that or the new tokens pass a limit.
    fn enter(&mut self, line: u32, tokens: usize) -> bool {
        let was_within = self.produced <= MAX_TOKENS;
        self.produced += if self.depth < MAX_DEPTH { tokens + 1 } else { MAX_TOKENS + 1 };
        let is_within = self.produced <= MAX_TOKENS;
        if was_within && !is_within {
            let message = format!(
                "macros and includes nest more than {MAX_DEPTH} deep, or give more than {MAX_TOKENS} tokens"
            );
            self.problems.push(Problem { line, message });
        }
        self.depth += usize::from(is_within);
        is_within
    }

    fn expand(&mut self, mut input: &[Token]) -> Vec<Token> {
        let mut output = Vec::with_capacity(input.len());
        while let [first, rest @ ..] = input {
            input = rest;
            let mut token = Some(*first);
            while let Some(name) = token.take() {
                let found =
                    self.macros.get(&name.text).filter(|_| !self.expanding.contains(&name.text)).cloned();
                let Some(definition) =
                    found.filter(|found| found.parameters.is_none() || starts_arguments(input))
                else {
                    output.push(name);
                    break;
                };
                let before = input.len();
                let arguments = if definition.parameters.is_some() {
                    arguments(&definition, &mut input)
                } else {
                    Vec::new()
                };
                if !self.enter(name.line, definition.body.len() + before - input.len()) {
                    output.push(Token { kind: Kind::Invalid, ..name });
                    break;
                }
                let body = self.substitute(&definition, &arguments, name.line);
                self.expanding.push(name.text);
                let mut expanded = self.expand(&body);
                self.expanding.pop();
                self.depth -= 1;
                // The expansion may end in the name of a macro whose arguments follow it.
                token = expanded.pop_if(|last| last.text != name.text && starts_arguments(input));
                output.extend(expanded);
            }
        }
        output
    }

    fn substitute(&mut self, definition: &Macro, arguments: &[&[Token]], line: u32) -> Vec<Token> {
        let argument = |token: &Token| {
            let &at = definition.parameters.as_ref()?.get(&token.text)?;
            Some(arguments.get(at).copied().unwrap_or_default())
        };
        let mut output: Vec<Token> = Vec::new();
        let (mut body, mut pastes, mut left_is_empty) = (&definition.body[..], false, false);
        while let [token, rest @ ..] = body {
            body = rest;
            let next = rest.first();
            let mut piece = match (token.text, argument(token), next.and_then(argument)) {
                (word!("##"), ..) => {
                    pastes = !left_is_empty;
                    continue;
                }
                (word!("#"), _, Some(quoted)) => {
                    body = &rest[1..];
                    self.made(&format!("{:?}", self.spelled(quoted)), line)
                }
                (_, Some(raw), _) if pastes || next.is_some_and(|next| next.text == word!("##")) => {
                    raw.to_vec()
                }
                (_, Some(raw), _) => self.expand(raw),
                _ => vec![Token { line, ..*token }],
            };
            left_is_empty = piece.is_empty() && !pastes;
            if std::mem::take(&mut pastes) {
                // As in GNU C, an empty variable argument takes the comma before it away.
                let left = output.pop_if(|left| left.text != word!(",") || piece.is_empty());
                match (left, piece.first()) {
                    (Some(left), Some(right)) => {
                        let pasted = [left.text, right.text].map(|part| self.spellings.text(part)).concat();
                        piece.splice(..1, self.made(&pasted, line));
                    }
                    (Some(left), None) if left.text != word!(",") => output.push(left),
                    _ => {}
                }
            }
            if !self.enter(line, piece.len()) {
                return vec![Token { kind: Kind::Invalid, line, ..*token }];
            }
            self.depth -= 1;
            output.extend(piece);
        }
        output
    }

    /// The tokens of text that is in no file.
    fn made(&mut self, text: &str, line: u32) -> Vec<Token> {
        self.produced += text.len();
        let text = if text.len() <= MAX_MADE_TOKEN { text } else { "\"" };
        let made = tokens(text, self.spellings).into_iter().filter(|token| token.text != Name::default());
        made.map(|token| Token { line, ..token }).collect()
    }

    fn spelled(&self, tokens: &[Token]) -> String {
        let pieces = tokens
            .iter()
            .flat_map(|token| [if token.after_space { " " } else { "" }, self.spellings.text(token.text)]);
        pieces.collect::<String>().trim_start().to_owned()
    }
}

fn starts_arguments(input: &[Token]) -> bool {
    input.first().is_some_and(|token| token.text == word!("("))
}

/// Takes the parenthesised arguments off the front of `input`.
fn arguments<'t>(definition: &Macro, input: &mut &'t [Token]) -> Vec<&'t [Token]> {
    let count = definition.parameters.as_ref().map_or(0, HashMap::len);
    let (mut arguments, mut start, mut depth) = (Vec::new(), 1, 0);
    for (at, token) in input.iter().enumerate() {
        depth += i32::from(token.text == word!("(")) - i32::from(token.text == word!(")"));
        let takes_the_rest = definition.is_variadic && arguments.len() + 1 == count;
        if depth == 0 || (depth == 1 && token.text == word!(",") && !takes_the_rest) {
            arguments.push(&input[start..at]);
            start = at + 1;
        }
        if depth == 0 {
            *input = &input[start..];
            return arguments;
        }
    }
    *input = &[];
    arguments
}
