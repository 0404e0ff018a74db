//! A recursive-descent parser that recovers at the next definition.

mod attributes;
mod definitions;
mod expressions;
mod literals;
mod operations;
mod statements;
mod types;

use std::sync::Mutex;

use bumpalo::Bump;
use smallvec::SmallVec;

use super::ast::Module;
use super::lexer::{Kind, Token};
use super::{Problem, lock};
use crate::vocabulary::{Name, Vocabulary, word};

/// How deep expressions, blocks and types may nest.
const MAX_NESTING: usize = 256;
/// The rest of a file is given up after this many errors.
const MAX_PROBLEMS: usize = 50;

type Parsed<T> = Result<T, Box<Problem>>;

/// A list on its way into the arena.
type Items<T> = SmallVec<T, 16>;

#[derive(Clone, Copy)]
pub(super) struct Lexed<'t> {
    pub tokens: &'t [Token],
    pub spellings: &'t Vocabulary,
    /// Each word's name in the program's vocabulary, by its name among the spellings.
    pub names: &'t [Name],
}

pub(super) fn modules<'a>(
    Lexed { tokens, spellings, names }: Lexed,
    vocabulary: &Mutex<Vocabulary>,
    arena: &'a Bump,
) -> (Vec<Module<'a>>, Vec<Problem>) {
    let (module, problems) = Default::default();
    let mut parser = Parser {
        tokens,
        spellings,
        names,
        vocabulary,
        arena,
        at: 0,
        token: tokens[0],
        nesting: 0,
        before_branch: false,
        can_fail: false,
        module,
        problems,
    };
    let mut modules = Vec::new();
    while parser.token.kind != Kind::End {
        let result = parser.module();
        modules.push(std::mem::take(&mut parser.module));
        if let Err(problem) = result {
            parser.problems.push(*problem);
            break;
        }
    }
    (modules, parser.problems)
}

struct Parser<'t, 'a> {
    tokens: &'t [Token],
    spellings: &'t Vocabulary,
    names: &'t [Name],
    vocabulary: &'t Mutex<Vocabulary>,
    arena: &'a Bump,
    at: usize,
    token: Token,
    nesting: usize,
    /// A `[` here may start the next branch of an `alt`.
    before_branch: bool,
    /// The current behaviour has a `setverdict` that is not plainly a pass.
    can_fail: bool,
    module: Module<'a>,
    problems: Vec<Problem>,
}

impl<'t, 'a> Parser<'t, 'a> {
    fn go_to(&mut self, at: usize) {
        self.at = at.min(self.tokens.len() - 1);
        self.token = self.tokens[self.at];
    }

    fn advance(&mut self) -> Token {
        let token = self.token;
        self.go_to(self.at + 1);
        token
    }

    fn peek(&self, ahead: usize) -> &Token {
        &self.tokens[(self.at + ahead).min(self.tokens.len() - 1)]
    }

    fn previous(&self) -> &Token {
        &self.tokens[self.at.saturating_sub(1)]
    }

    #[inline(always)]
    fn is(&self, text: Name) -> bool {
        self.token.text == text
    }

    #[inline(always)]
    fn eat(&mut self, text: Name) -> bool {
        let found = self.is(text);
        if found {
            self.advance();
        }
        found
    }

    #[inline(always)]
    fn expect(&mut self, text: Name) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected_token(text)) }
    }

    #[cold]
    fn expected_token(&self, text: Name) -> Box<Problem> {
        self.expected(&format!("`{}`", self.spellings.text(text)))
    }

    #[cold]
    fn expected(&self, wanted: &str) -> Box<Problem> {
        let shown: String = self.spelling(&self.token).chars().take(30).collect();
        let message = match self.token.kind {
            Kind::End => format!("expected {wanted}, but the file ends"),
            Kind::Invalid if shown.starts_with("/*") => "this comment never ends".to_owned(),
            Kind::Invalid if shown == "\"" => "this string never ends".to_owned(),
            Kind::Invalid if shown == "'" => "this is no well-formed bit, hex or octet string".to_owned(),
            Kind::Invalid if shown == "\u{fffd}" => {
                "this is not UTF-8 text; save the file as UTF-8".to_owned()
            }
            _ => format!("expected {wanted}, found `{shown}`"),
        };
        Box::new(Problem { line: self.token.line, message })
    }

    fn spelling(&self, token: &Token) -> &'t str {
        self.spellings.text(token.text)
    }

    fn intern(&self, text: &str) -> Name {
        lock(self.vocabulary).intern(text)
    }

    /// The name of a token that is a word.
    fn name_of(&self, word: &Token) -> Name {
        self.names[word.text.index()]
    }

    fn name(&mut self) -> Parsed<Name> {
        if self.token.kind != Kind::Word {
            return Err(self.expected("a name"));
        }
        let word = self.advance();
        Ok(self.name_of(&word))
    }

    fn keep<T: Copy>(&self, node: T) -> &'a T {
        self.arena.alloc(node)
    }

    fn keep_all<T: Copy>(&self, nodes: &[T]) -> &'a [T] {
        self.arena.alloc_slice_copy(nodes)
    }

    /// Skips words such as `@lazy`, and says whether `wanted` was among them.
    fn modifiers(&mut self, wanted: Name) -> bool {
        let mut found = false;
        while self.token.kind == Kind::Modifier {
            found |= self.advance().text == wanted;
        }
        found
    }

    fn deepen(&mut self) -> Parsed<()> {
        self.nesting += 1;
        if self.nesting <= MAX_NESTING {
            return Ok(());
        }
        Err(Box::new(Problem {
            line: self.token.line,
            message: format!("this nests more than {MAX_NESTING} deep"),
        }))
    }

    /// Parses items between commas, up to and including `close`.
    fn each(&mut self, close: Name, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        let outer = std::mem::take(&mut self.before_branch);
        while !self.is(close) {
            item(self)?;
            if !self.eat(word!(",")) {
                break;
            }
        }
        self.before_branch = outer;
        if self.eat(close) {
            return Ok(());
        }
        Err(self.expected(&format!("`,` or `{}`", self.spellings.text(close))))
    }

    /// As [`each`](Self::each), and lists the items.
    fn separated<T: Copy>(
        &mut self,
        close: Name,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<&'a [T]> {
        let mut items = Items::new();
        self.each(close, |parser| item(parser).map(|item| items.push(item)))?;
        Ok(self.keep_all(&items))
    }

    /// Skips a bracketed part that no behaviour depends on, and gives the tokens inside.
    fn skip_brackets(&mut self, open: Name) -> Parsed<&'t [Token]> {
        let start = self.at;
        if !self.is(open) {
            return Err(self.expected_token(open));
        }
        let mut closers = SmallVec::<Name, 8>::new();
        loop {
            match self.token.text {
                word!("(") => closers.push(word!(")")),
                word!("{") => closers.push(word!("}")),
                word!("[") => closers.push(word!("]")),
                text if closers.last() == Some(&text) => drop(closers.pop()),
                word!(")" | "}" | "]" | "") => return Err(self.expected_token(closers[closers.len() - 1])),
                _ if self.token.kind == Kind::Invalid => {
                    return Err(self.expected_token(closers[closers.len() - 1]));
                }
                _ => {}
            }
            self.advance();
            if closers.is_empty() {
                return Ok(&self.tokens[start + 1..self.at - 1]);
            }
        }
    }
}
