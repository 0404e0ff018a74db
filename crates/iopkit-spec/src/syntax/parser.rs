//! The token cursor that the grammar's parts share, with its error recovery.

use iopkit_ir::Text;

use super::ast::{Item, Name};
use super::lexer::{Kind, Token, tokenize};
use crate::diagnostic::Diagnostic;
use crate::source::Span;

/// Deeper nesting is refused, so that no later stage can overflow the stack.
const MAX_NESTING: usize = 100;

/// An error that is already among the diagnostics.
pub struct Reported;

pub type Parsed<T> = Result<T, Reported>;

pub struct Parser<'a> {
    pub text: &'a str,
    tokens: Vec<Token>,
    at: usize,
    depth: usize,
    diagnostics: &'a mut Vec<Diagnostic>,
}

pub fn parse(file: u32, text: &str, diagnostics: &mut Vec<Diagnostic>) -> Vec<Item> {
    let tokens = tokenize(file, text, diagnostics);
    let mut parser = Parser { text, tokens, at: 0, depth: 0, diagnostics };
    let mut items = Vec::new();
    while parser.token().kind != Kind::End {
        items.extend(parser.recovering(Parser::item));
    }
    items
}

impl Parser<'_> {
    pub fn token(&self) -> &Token {
        self.ahead(0)
    }

    pub fn ahead(&self, distance: usize) -> &Token {
        &self.tokens[(self.at + distance).min(self.tokens.len() - 1)]
    }

    pub fn advance(&mut self) -> Span {
        let span = self.token().span;
        self.at = (self.at + 1).min(self.tokens.len() - 1);
        span
    }

    /// From `start` to the end of the last token read.
    pub fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.at.saturating_sub(1)].span)
    }

    /// The word or symbol `distance` tokens ahead, or nothing for another kind of token.
    pub fn spelling(&self, distance: usize) -> &str {
        match &self.ahead(distance).kind {
            Kind::Word(word) => word,
            Kind::Symbol(symbol) => symbol,
            _ => "",
        }
    }

    pub fn at(&self, spelling: &str) -> bool {
        self.spelling(0) == spelling
    }

    pub fn eat(&mut self, spelling: &str) -> bool {
        let found = self.at(spelling);
        if found {
            self.advance();
        }
        found
    }

    /// For a token that would mean something else at the start of a line.
    pub fn eat_on_line(&mut self, spelling: &str) -> bool {
        !self.token().starts_line && self.eat(spelling)
    }

    pub fn expect(&mut self, spelling: &str) -> Parsed<()> {
        if self.eat(spelling) { Ok(()) } else { self.expected(&format!("`{spelling}`"), &[spelling]) }
    }

    /// Parses what follows `keyword`, if that comes next.
    pub fn after<T>(
        &mut self,
        keyword: &str,
        parse: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        self.eat(keyword).then(|| parse(self)).transpose()
    }

    pub fn fail<T>(&mut self, diagnostic: Diagnostic) -> Parsed<T> {
        self.diagnostics.push(diagnostic);
        Err(Reported)
    }

    /// Reports that `what` was due. A word close to one of `keywords` gets that as a suggestion.
    pub fn expected<T>(&mut self, what: &str, keywords: &[&str]) -> Parsed<T> {
        let token = self.token();
        let found = match token.kind {
            Kind::Invalid => return Err(Reported),
            Kind::End => "the end of the file".to_owned(),
            _ => format!("`{}`", &self.text[token.span.range()]),
        };
        let diagnostic = Diagnostic::error(token.span, format!("expected {what}, found {found}"));
        let diagnostic = match &token.kind {
            Kind::Word(word) => {
                diagnostic.suggest(word, keywords.iter().copied().filter(|keyword| keyword.len() > 1))
            }
            _ => diagnostic,
        };
        self.fail(diagnostic)
    }

    pub fn name(&mut self) -> Parsed<Name> {
        let Kind::Word(text) = self.token().kind.clone() else { return self.expected("a name", &[]) };
        Ok(Name { text, span: self.advance() })
    }

    pub fn eat_string(&mut self) -> Option<Name> {
        let Kind::Text(iopkit_ir::Value::Text(text)) = self.token().kind.clone() else { return None };
        Some(Name { text, span: self.advance() })
    }

    pub fn string(&mut self) -> Parsed<Name> {
        self.eat_string().map_or_else(|| self.expected("a string in double quotes", &[]), Ok)
    }

    pub fn doc(&self) -> Option<Text> {
        self.token().doc.clone()
    }

    /// One or more items with `separator` between them.
    pub fn separated<T>(&mut self, separator: &str, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Items up to `close`, with a comma or a line break between them.
    pub fn list<T>(&mut self, close: &str, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && !self.at(close) && !self.token().starts_line {
                return self.expected(&format!("`,` or `{close}`"), &[]);
            }
        }
        Ok(items)
    }

    /// Items in braces. One that does not parse is skipped, so that the rest are still checked.
    pub fn block<T>(&mut self, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let open = self.token().span;
        self.expect("{")?;
        let mut items = Vec::new();
        while !self.eat("}") {
            if self.token().kind == Kind::End {
                return self.fail(Diagnostic::error(open, "this `{` is never closed"));
            }
            items.extend(self.recovering(&item));
        }
        Ok(items)
    }

    /// Counts one more level of nesting, until the enclosing [`nested`](Self::nested) ends.
    pub fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            let message = format!("this is nested more than {MAX_NESTING} levels deep");
            return self.fail(Diagnostic::error(self.token().span, message));
        }
        Ok(())
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        let parsed = self.deepen().and_then(|()| parse(self));
        self.depth = depth;
        parsed
    }

    /// After an error, skips to the next line that starts outside the item's braces and is not indented further.
    fn recovering<T>(&mut self, item: impl Fn(&mut Self) -> Parsed<T>) -> Option<T> {
        let start = self.at;
        if let Ok(parsed) = self.nested(item) {
            self.eat(";");
            return Some(parsed);
        }
        let failed = std::mem::replace(&mut self.at, start);
        let indent = self.indent();
        let mut open = 0;
        while self.token().kind != Kind::End {
            let next_item = self.at >= failed && self.token().starts_line && self.indent() <= indent;
            if self.at > start && open == 0 && (next_item || self.at("}")) {
                break;
            }
            open = (open + i32::from(self.at("{")) - i32::from(self.at("}"))).max(0);
            self.advance();
        }
        None
    }

    fn indent(&self) -> usize {
        self.text[..self.token().span.start as usize]
            .bytes()
            .rev()
            .take_while(|byte| b" \t".contains(byte))
            .count()
    }
}
