//! Statements.

use super::{Items, Parsed, Parser};
use crate::syntax::ast::{Arm, Block, Branch, Case, Expression, Loop, Operation, Statement, StatementKind};
use crate::syntax::lexer::Kind;
use crate::vocabulary::{Name, word};

impl<'a> Parser<'_, 'a> {
    pub(super) fn block(&mut self) -> Parsed<Block<'a>> {
        self.deepen()?;
        self.expect(word!("{"))?;
        let outer = std::mem::take(&mut self.before_branch);
        let mut block = Items::new();
        while !self.eat(word!("}")) {
            block.extend(self.statement()?);
        }
        self.before_branch = outer;
        self.nesting -= 1;
        Ok(self.keep_all(&block))
    }

    /// Gives nothing for a lone semicolon.
    pub(super) fn statement(&mut self) -> Parsed<Option<Statement<'a>>> {
        let line = self.token.line;
        let kind = match self.token.text {
            word!(";") => {
                self.advance();
                return Ok(None);
            }
            word!("var" | "const" | "template" | "timer") => StatementKind::Declare(self.variables()?),
            word!("@nodefault") => {
                self.advance();
                let operation = Some(self.operand().and_then(|call| self.operation(call))?);
                let branches = self.keep([Branch { line, guard: None, operation, body: &[] }]);
                StatementKind::Alt { branches, no_defaults: true }
            }
            word!("{") => StatementKind::Block(self.block()?),
            word!(
                "if" | "select" | "for" | "while" | "do" | "alt" | "interleave" | "return" | "label" | "goto"
            )
            | word!("break" | "continue" | "repeat" | "@try" | "@update") => self.control_statement()?,
            _ => self.simple_statement()?,
        };
        Ok(Some(Statement { line, kind }))
    }

    fn simple_statement(&mut self) -> Parsed<StatementKind<'a>> {
        if self.token.kind != Kind::Word {
            return Err(self.expected("a statement"));
        }
        let start = self.operand()?;
        if self.eat(word!(":=")) {
            return Ok(StatementKind::Assign(start, self.expression()?));
        }
        match start {
            Expression::Name(name)
                if !matches!(name, word!("stop" | "kill" | "deactivate" | "unmap" | "disconnect")) =>
            {
                Err(self.expected("`:=` or `(`"))
            }
            Expression::Name(_) | Expression::Field(..) | Expression::Call(_) | Expression::Form(..) => {
                Ok(StatementKind::Do(self.operation(start)?))
            }
            _ => Err(self.expected("`:=`")),
        }
    }

    fn control_statement(&mut self) -> Parsed<StatementKind<'a>> {
        Ok(match self.advance().text {
            word!("if") => self.conditional()?,
            word!("select") => self.select()?,
            word!("for") => self.for_loop()?,
            keyword @ (word!("while" | "do")) => {
                let first_body = if keyword == word!("do") { Some(self.block()?) } else { None };
                if first_body.is_some() {
                    self.expect(word!("while"))?;
                }
                let condition = self.parenthesised()?;
                let body = first_body.map_or_else(|| self.block(), Ok)?;
                let (start, step) = Default::default();
                StatementKind::Loop(self.keep(Loop {
                    start,
                    condition,
                    tests_first: keyword == word!("while"),
                    body,
                    step,
                }))
            }
            word!("alt") => {
                let no_defaults = self.modifiers(word!("@nodefault"));
                let line = self.token.line;
                let (locals, branches) = self.branches_with_locals()?;
                let kind = StatementKind::Alt { branches, no_defaults };
                if locals.is_empty() {
                    return Ok(kind);
                }
                StatementKind::Block(self.keep_all(&[locals, &[Statement { line, kind }]].concat()))
            }
            word!("interleave") => {
                let no_defaults = self.modifiers(word!("@nodefault"));
                StatementKind::Interleave { branches: self.branches()?, no_defaults }
            }
            word!("return") if matches!(self.token.text, word!(";" | "}")) => StatementKind::Return(None),
            word!("return") => StatementKind::Return(Some(self.expression()?)),
            word!("label") => StatementKind::Label(self.name()?),
            word!("goto") if self.eat(word!("alt")) => StatementKind::Repeat,
            word!("goto") => StatementKind::Goto(self.name()?),
            word!("break") => StatementKind::Break,
            word!("continue") => StatementKind::Continue,
            word!("repeat") => StatementKind::Repeat,
            word!("@try") => {
                let body = self.block()?;
                self.expect(word!("@catch"))?;
                self.expect(word!("("))?;
                let message = self.name()?;
                self.expect(word!(")"))?;
                StatementKind::Try { body, message, handler: self.block()? }
            }
            _ => {
                let (target, clause) = (self.parenthesised()?, self.read_with_clause()?);
                let parts = Items::from_iter(
                    [target].into_iter().chain(self.parse_attributes(clause).encoding.copied()),
                );
                StatementKind::Do(Operation {
                    call: Expression::Form(word!("@update"), self.keep_all(&parts)),
                    clauses: None,
                })
            }
        })
    }

    fn parenthesised(&mut self) -> Parsed<Expression<'a>> {
        self.expect(word!("("))?;
        let expression = self.expression()?;
        self.expect(word!(")"))?;
        Ok(expression)
    }

    fn conditional(&mut self) -> Parsed<StatementKind<'a>> {
        let mut arms = Items::new();
        loop {
            arms.push(Arm { line: self.token.line, condition: self.parenthesised()?, body: self.block()? });
            if self.peek(1).text == word!("else") {
                self.eat(word!(";"));
            }
            if !self.eat(word!("else")) {
                return Ok(StatementKind::If { arms: self.keep_all(&arms), otherwise: &[] });
            }
            if !self.eat(word!("if")) {
                return Ok(StatementKind::If { arms: self.keep_all(&arms), otherwise: self.block()? });
            }
        }
    }

    fn select(&mut self) -> Parsed<StatementKind<'a>> {
        let is_union = self.eat(word!("union")) || self.eat(word!("class"));
        let subject = self.parenthesised()?;
        self.expect(word!("{"))?;
        let mut cases = Items::new();
        while !self.eat(word!("}")) {
            let line = self.token.line;
            self.expect(word!("case"))?;
            let templates = match self.eat(word!("else")) {
                true => &[],
                false => self
                    .expect(word!("("))
                    .and_then(|()| self.separated(word!(")"), Self::range_or_expression))?,
            };
            cases.push(Case { line, templates, body: self.block()? });
            while self.eat(word!(";")) {}
        }
        Ok(StatementKind::Select { is_union, subject, cases: self.keep_all(&cases) })
    }

    fn for_loop(&mut self) -> Parsed<StatementKind<'a>> {
        self.expect(word!("("))?;
        if (1..4).any(|ahead| self.peek(ahead).text == word!("in")) {
            self.go_to(self.at - 1);
            self.skip_brackets(word!("("))?;
            self.block()?;
            return Ok(StatementKind::Unmodelled(crate::Limit::RangeLoop));
        }
        let start = self.loop_clause(word!(";"))?;
        let condition = if self.is(word!(";")) { Expression::Boolean(true) } else { self.expression()? };
        self.expect(word!(";"))?;
        let step = self.loop_clause(word!(")"))?;
        Ok(StatementKind::Loop(self.arena.alloc(Loop {
            start,
            condition,
            tests_first: true,
            body: self.block()?,
            step,
        })))
    }

    fn loop_clause(&mut self, end: Name) -> Parsed<Block<'a>> {
        let line = self.token.line;
        let kind = match self.token.text {
            word!("var") => Some(StatementKind::Declare(self.variables()?)),
            text if text == end => None,
            _ => Some(self.simple_statement()?),
        };
        self.expect(end)?;
        Ok(self.keep_all(kind.map(|kind| Statement { line, kind }).as_slice()))
    }
}
