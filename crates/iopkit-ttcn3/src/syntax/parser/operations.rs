//! Communication operations with their clauses, and the branches that hold them.

use super::{Items, Parsed, Parser};
use crate::syntax::ast::{Block, Branch, Clauses, Expression, Operation, Operator, Redirect};
use crate::syntax::lexer::Kind;
use crate::vocabulary::{Name, word};

/// How far to look for the `]` that tells a guard from an index.
const MAX_GUARD_TOKENS: usize = 400;

impl<'a> Parser<'_, 'a> {
    /// Completes an operation whose call has been read.
    pub(super) fn operation(&mut self, call: Expression<'a>) -> Parsed<Operation<'a>> {
        let mut clauses = Clauses::default();
        let inner = match &call {
            Expression::Form(name, parts) if *name == word!("any from") => &parts[0],
            _ => &call,
        };
        let name = inner.as_call().0.last_name().unwrap_or_default();
        if name == word!("check") && self.eat(word!("(")) {
            if !matches!(self.token.text, word!(")" | "from" | "->")) {
                clauses.checked = Some(self.operand()?);
            }
            self.clauses(&mut clauses)?;
            self.expect(word!(")"))?;
        }
        self.clauses(&mut clauses)?;
        if name == word!("call") && self.is(word!("{")) {
            clauses.responses = self.branches()?;
        }
        let is_bare = clauses.peer.is_none()
            && clauses.checked.is_none()
            && clauses.redirects.is_empty()
            && clauses.responses.is_empty();
        Ok(Operation { call, clauses: (!is_bare).then(|| self.keep(clauses)) })
    }

    fn clauses(&mut self, clauses: &mut Clauses<'a>) -> Parsed<()> {
        if self.eat(word!("to")) || self.eat(word!("from")) {
            clauses.peer = Some(self.expression()?);
        }
        if !self.eat(word!("->")) {
            return Ok(());
        }
        let (before, mut redirects) = (self.at, Items::from(clauses.redirects));
        while self.starts_redirect() {
            let keyword = self.advance().text;
            if keyword == word!("@index") {
                self.expect(word!("value"))?;
            }
            let source = (keyword != word!("value")).then_some(keyword);
            if !self.eat(word!("(")) {
                let (target, source) = (self.operand()?, self.keep_all(source.as_slice()));
                redirects.push(Redirect { target, source, operands: &[] });
                continue;
            }
            let mut position = 0;
            self.each(word!(")"), |parser| {
                let mut source = Items::from_iter(source);
                let mut operands = Items::new();
                let target = parser.redirect(&mut source, &mut operands)?;
                if keyword == word!("param") && source.len() == 1 {
                    source.push(parser.intern(&position.to_string()));
                }
                position += 1;
                redirects.push(Redirect {
                    target,
                    source: parser.keep_all(&source),
                    operands: parser.keep_all(&operands),
                });
                Ok(())
            })?;
        }
        clauses.redirects = self.keep_all(&redirects);
        if self.at == before { Err(self.expected("`value`, `sender` or `param`")) } else { Ok(()) }
    }

    fn starts_redirect(&self) -> bool {
        matches!(self.token.text, word!("value" | "param" | "sender" | "@index" | "verdict" | "timestamp"))
            && (self.peek(1).kind == Kind::Word || self.peek(1).text == word!("("))
    }

    /// `target`, `target := field.field` or `-`. Gives the target, and adds the fields to `source`.
    fn redirect(
        &mut self,
        source: &mut Items<Name>,
        operands: &mut Items<Expression<'a>>,
    ) -> Parsed<Expression<'a>> {
        let target = self.expression()?;
        if self.eat(word!(":=")) {
            if self.modifiers(word!("@decoded")) {
                source.push(word!("@decoded"));
                if self.is(word!("(")) {
                    self.advance();
                    operands.extend(self.separated(word!(")"), Self::expression)?);
                }
            }
            while !matches!(self.token.text, word!("," | ")" | "")) {
                if self.eat(word!("[")) {
                    operands.extend(self.separated(word!("]"), Self::expression)?);
                    source.push(word!("["));
                    continue;
                }
                let part = self.advance();
                source.extend((part.kind != Kind::Punctuation).then(|| self.intern(self.spelling(&part))));
            }
        }
        Ok(target)
    }

    /// Whether the `[` here opens a guard. Semicolons are optional, so it may also open an index.
    pub(super) fn starts_branch(&self) -> bool {
        if matches!(self.peek(1).text, word!("]" | "else")) {
            return true;
        }
        if !self.before_branch {
            return false;
        }
        let mut depth = 0;
        let close = (0..MAX_GUARD_TOKENS).find(|&ahead| {
            let text = self.peek(ahead).text;
            depth += i32::from(text == word!("[")) - i32::from(text == word!("]"));
            depth == 0
        });
        close.map(|close| self.peek(close + 1)).is_none_or(|after| {
            after.kind == Kind::Word
                && Operator::named(after.text).is_none()
                && !matches!(
                    after.text,
                    word!("var" | "const" | "timer" | "template" | "sender" | "param" | "value" | "verdict")
                )
        })
    }

    pub(super) fn branches(&mut self) -> Parsed<&'a [Branch<'a>]> {
        self.expect(word!("{"))?;
        self.branch_list()
    }

    pub(super) fn branches_with_locals(&mut self) -> Parsed<(Block<'a>, &'a [Branch<'a>])> {
        self.expect(word!("{"))?;
        let mut locals = Items::new();
        let outer = std::mem::replace(&mut self.before_branch, true);
        while matches!(self.token.text, word!("var" | "const" | "timer" | "template" | ";")) {
            locals.extend(self.statement()?);
        }
        self.before_branch = outer;
        Ok((self.keep_all(&locals), self.branch_list()?))
    }

    fn branch_list(&mut self) -> Parsed<&'a [Branch<'a>]> {
        let outer = self.before_branch;
        let mut branches = Items::new();
        while !self.eat(word!("}")) {
            let line = self.token.line;
            self.before_branch = false;
            self.expect(word!("["))?;
            let is_else = self.eat(word!("else"));
            let guard = if self.is(word!("]")) { None } else { Some(self.expression()?) };
            self.expect(word!("]"))?;
            self.before_branch = true;
            let operation =
                if is_else { None } else { Some(self.operand().and_then(|call| self.operation(call))?) };
            self.eat(word!(";"));
            let body = if self.is(word!("{")) { self.block()? } else { &[] };
            while self.eat(word!(";")) {}
            branches.push(Branch { line, guard, operation, body });
        }
        self.before_branch = outer;
        Ok(self.keep_all(&branches))
    }
}
