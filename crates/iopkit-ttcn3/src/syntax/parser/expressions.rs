//! Expressions and templates, which share one grammar here.

use super::{Items, Parsed, Parser};
use crate::syntax::ast::{Argument, Call, Expression, Operator};
use crate::syntax::lexer::Kind;
use crate::vocabulary::{Name, word};

/// What the operands of `not`, `not4b` and a sign may hold, among the precedences of [`Operator`].
const NOT: u8 = 4;
const BIT_NOT: u8 = 11;
const SIGN: u8 = 14;

impl<'a> Parser<'_, 'a> {
    pub(super) fn form<const N: usize>(&self, name: Name, parts: [Expression<'a>; N]) -> Expression<'a> {
        Expression::Form(name, self.keep(parts))
    }

    pub(super) fn expression(&mut self) -> Parsed<Expression<'a>> {
        let nesting = self.nesting;
        let mut expression = self.binary(0)?;
        while !matches!(self.token.kind, Kind::Punctuation) || self.is(word!(":")) {
            expression = match self.token.text {
                word!(":") => {
                    self.advance();
                    self.deepen()?;
                    Expression::Colon(self.arena.alloc([expression, self.expression()?]))
                }
                word!("length") if self.peek(1).text == word!("(") => {
                    self.advance();
                    let restricted =
                        Expression::Form(word!("length"), self.arena.alloc([expression, self.primary()?]));
                    // In a concatenation, the restriction belongs to one part.
                    self.chains(restricted, 0)?
                }
                word!("ifpresent") => Expression::Form(self.advance().text, self.keep([expression])),
                word!("implies" | "except") => {
                    Expression::Form(self.advance().text, self.arena.alloc([expression, self.binary(0)?]))
                }
                _ => break,
            };
            self.deepen()?;
        }
        self.nesting = nesting;
        Ok(expression)
    }

    pub(super) fn range_or_expression(&mut self) -> Parsed<Expression<'a>> {
        let bound = |parser: &mut Self| match parser.eat(word!("!")) {
            true => parser.expression().map(|bound| parser.form(word!("!"), [bound])),
            false => parser.expression(),
        };
        let lower = bound(self)?;
        Ok(if self.eat(word!("..")) {
            Expression::Form(word!(".."), self.arena.alloc([lower, bound(self)?]))
        } else {
            lower
        })
    }

    fn binary(&mut self, loosest: u8) -> Parsed<Expression<'a>> {
        self.deepen()?;
        let first = self.unary()?;
        let expression = self.chains(first, loosest)?;
        self.nesting -= 1;
        Ok(expression)
    }

    fn chains(&mut self, mut left: Expression<'a>, loosest: u8) -> Parsed<Expression<'a>> {
        while let Some((_, level)) = Operator::named(self.token.text).filter(|found| found.1 > loosest) {
            let mut rest = Items::new();
            while let Some((operator, _)) = Operator::named(self.token.text).filter(|found| found.1 == level)
            {
                self.advance();
                rest.push((operator, self.binary(level)?));
            }
            left = Expression::Chain(self.keep(left), self.keep_all(&rest));
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Expression<'a>> {
        let (text, loosest) = match self.token.text {
            word!("not") => (word!("not"), NOT),
            word!("not4b") => (word!("not4b"), BIT_NOT),
            word!("-") if matches!(self.peek(1).text, word!("," | ")" | "}" | "]" | ";")) => {
                self.advance();
                return Ok(Expression::Dash);
            }
            sign @ (word!("-" | "+")) => (sign, SIGN),
            _ => return self.operand(),
        };
        self.advance();
        Ok(match (text, self.binary(loosest)?) {
            (word!("+"), operand) => operand,
            (word!("not"), operand) => Expression::Not(self.keep(operand)),
            (word!("-"), Expression::Integer(number)) => Expression::Integer(-number),
            (word!("-"), Expression::Float(number)) => Expression::Float(-number),
            (_, operand) => self.form(text, [operand]),
        })
    }

    /// A primary with its fields, indices and calls.
    pub(super) fn operand(&mut self) -> Parsed<Expression<'a>> {
        let (nesting, line) = (self.nesting, self.token.line);
        let mut operand = self.primary()?;
        while self.token.kind == Kind::Punctuation {
            operand = match self.token.text {
                word!(".") => {
                    self.advance();
                    self.eat(word!("universal"));
                    // A module's object identifier adds nothing to its name.
                    if self.peek(1).text == word!("{") && self.eat(word!("objid")) {
                        self.skip_brackets(word!("{"))?;
                        continue;
                    }
                    Expression::Field(self.keep(operand), self.name()?)
                }
                word!("[") if !self.starts_branch() => {
                    self.advance();
                    let indices = self.separated(word!("]"), Self::expression)?;
                    indices.iter().try_for_each(|_| self.deepen())?;
                    self.nesting -= 1;
                    indices.iter().fold(operand, |base, &index| Expression::Index(self.keep([base, index])))
                }
                // `check` holds an operation with clauses, which is no argument.
                word!("(")
                    if self.previous().text == word!("check") && matches!(operand, Expression::Field(..)) =>
                {
                    break;
                }
                word!("(") if matches!(operand, Expression::Name(_) | Expression::Field(..)) => {
                    self.call(operand, line)?
                }
                word!("=>") => {
                    self.advance();
                    let ty =
                        if self.is(word!("(")) { self.primary()? } else { Expression::Name(self.name()?) };
                    self.form(word!("=>"), [operand, ty])
                }
                _ => break,
            };
            self.deepen()?;
        }
        match self.token.text {
            word!("alive") if operand.as_call().0.last_name().is_some_and(|name| name == word!("create")) => {
                operand = Expression::Form(self.advance().text, self.keep([operand]));
            }
            word!("->") if matches!(self.previous().text, word!("running" | "alive")) => {
                [word!("->"), word!("@index"), word!("value")]
                    .into_iter()
                    .try_for_each(|word| self.expect(word))?;
                operand = Expression::Form(word!("@index"), self.arena.alloc([operand, self.binary(SIGN)?]));
            }
            _ => {}
        }
        self.nesting = nesting;
        Ok(operand)
    }

    fn call(&mut self, callee: Expression<'a>, line: u32) -> Parsed<Expression<'a>> {
        self.advance();
        let mut arguments = self.separated(word!(")"), Self::argument)?;
        let name = callee.last_name().unwrap_or_default();
        self.module.called.push(name);
        let first = arguments.first().map(|first| &first.value);
        match name {
            word!("refers") => self.module.called.extend(first.and_then(Expression::last_name)),
            word!("setverdict") => {
                self.can_fail |=
                    first.and_then(Expression::last_name).is_none_or(|name| name != word!("pass"))
            }
            word!("map" | "unmap") if self.eat(word!("param")) => {
                self.expect(word!("("))?;
                let parameters = self.separated(word!(")"), Self::argument)?;
                arguments = self.keep_all(&[arguments, parameters].concat());
            }
            _ => {}
        }
        let call = Expression::Call(self.keep(Call { callee, arguments, line }));
        // `derefers(f)(x)` is `f.apply(x)`.
        if name == word!("derefers") && self.is(word!("(")) {
            self.deepen()?;
            return self.call(Expression::Field(self.keep(call), word!("apply")), line);
        }
        Ok(call)
    }

    pub(super) fn argument(&mut self) -> Parsed<Argument<'a>> {
        let is_named = self.token.kind == Kind::Word && self.peek(1).text == word!(":=");
        let name = if is_named { Some(self.name()?) } else { None };
        self.eat(word!(":="));
        let mut value = self.range_or_expression()?;
        // The return value in `getreply` and `reply`.
        if self.eat(word!("value")) {
            value = Expression::Form(word!("value"), self.arena.alloc([value, self.expression()?]));
        }
        Ok(Argument { name, value })
    }

    fn primary(&mut self) -> Parsed<Expression<'a>> {
        match self.token.kind {
            Kind::Word => return self.word(),
            Kind::Number => return self.number(),
            Kind::Text => return Ok(self.text()),
            Kind::Binary => return Ok(self.binary_string()),
            _ => {}
        }
        if !matches!(self.token.text, word!("?" | "*" | "(" | "{" | "@dynamic")) {
            return Err(self.expected("a value"));
        }
        Ok(match self.advance().text {
            word!("?") => Expression::Any,
            word!("*") => Expression::AnyOrOmit,
            word!("(") if self.is(word!(")")) => return Err(self.expected("a value")),
            word!("(") => match self.separated(word!(")"), Self::range_or_expression)? {
                &[only] => only,
                alternatives => Expression::Form(word!("one of"), alternatives),
            },
            word!("{") => self.braces()?,
            _ if self.is(word!("{")) => {
                let code: Vec<&str> =
                    self.skip_brackets(word!("{"))?.iter().map(|token| self.spelling(token)).collect();
                let names = code.iter().filter(|word| word.starts_with(char::is_alphabetic));
                let names = Items::from_iter(names.map(|name| Expression::Name(self.intern(name))));
                Expression::Form(
                    self.intern(&format!("@dynamic {{ {} }}", code.join(" "))),
                    self.keep_all(&names),
                )
            }
            _ => Expression::Form(word!("@dynamic"), self.arena.alloc([self.binary(SIGN)?])),
        })
    }

    fn braces(&mut self) -> Parsed<Expression<'a>> {
        let (mut values, mut fields, mut indexed) = (Items::new(), Items::new(), Vec::new());
        self.each(word!("}"), |parser| {
            if parser.token.kind == Kind::Word && parser.peek(1).text == word!(":=") {
                let name = parser.name()?;
                parser.advance();
                fields.push((name, parser.expression()?));
            } else if parser.is(word!("[")) {
                indexed.push(parser.indexed_item()?);
            } else {
                let value = parser.range_or_expression()?;
                // An alternative of `anytype` may be named with a dot.
                match value.last_name().filter(|_| parser.eat(word!(":="))) {
                    Some(name) => fields.push((name, parser.expression()?)),
                    None => values.push(value),
                }
            }
            Ok(())
        })?;
        let (values, fields, indexed) =
            (self.keep_all(&values), self.keep_all(&fields), self.keep_all(&indexed));
        Ok(match (values.is_empty(), fields.is_empty(), indexed.is_empty()) {
            (_, true, true) => Expression::List(values),
            (true, _, true) => Expression::Fields(fields),
            (true, true, _) => Expression::Indexed(indexed),
            _ => self.form(
                word!("mixed"),
                [Expression::List(values), Expression::Fields(fields), Expression::Indexed(indexed)],
            ),
        })
    }

    /// `[index] := value`. Further indices nest.
    fn indexed_item(&mut self) -> Parsed<[Expression<'a>; 2]> {
        self.deepen()?;
        self.advance();
        let index = self.expression()?;
        self.expect(word!("]"))?;
        let value = match self.is(word!("[")) {
            true => Expression::Indexed(self.arena.alloc([self.indexed_item()?])),
            false => self.expect(word!(":=")).and_then(|()| self.expression())?,
        };
        self.nesting -= 1;
        Ok([index, value])
    }

    fn word(&mut self) -> Parsed<Expression<'a>> {
        let next = self.peek(1).text;
        let word = self.name_of(&self.token);
        if is_reserved(word) && !(word == word!("testcase") && next == word!(".")) {
            return Err(self.expected("a value"));
        }
        self.advance();
        Ok(match word {
            word!("true") => Expression::Boolean(true),
            word!("false") => Expression::Boolean(false),
            word!("omit") if next != word!("(") => Expression::Omit,
            word!("infinity") => Expression::Float(f64::INFINITY),
            word!("pattern") => self.pattern()?,
            word!("universal") if next == word!("charstring") => self.two_words(),
            word!("any" | "all") if next == word!("from") => {
                self.advance();
                Expression::Form(
                    if word == word!("any") { word!("any from") } else { word!("all from") },
                    self.arena.alloc([self.binary(SIGN)?]),
                )
            }
            word!("any" | "all") if matches!(next, word!("port" | "timer" | "component")) => self.two_words(),
            word!("modifies") => {
                let base = self.binary(SIGN)?;
                self.expect(word!(":="))?;
                self.deepen()?;
                Expression::Modifies(self.arena.alloc([base, self.expression()?]))
            }
            word!("decmatch") => {
                let encoding = if self.is(word!("(")) { self.primary()? } else { Expression::Dash };
                self.deepen()?;
                let matches_itself = matches!(self.token.text, word!("," | ")" | "}"));
                Expression::Form(
                    word,
                    self.arena.alloc([
                        encoding,
                        if matches_itself { Expression::Dash } else { self.expression()? },
                    ]),
                )
            }
            word!("objid") if next == word!("{") => self.spelled(word, word!("{"))?,
            word!("char") if next == word!("(") && self.spelling(self.peek(1)).starts_with(['U', 'u']) => {
                self.spelled(word, word!("("))?
            }
            word!("regexp") if next == word!("@nocase") => self.two_words(),
            _ => Expression::Name(word),
        })
    }

    /// A constant that is known by its spelling.
    fn spelled(&mut self, keyword: Name, open: Name) -> Parsed<Expression<'a>> {
        let words: Vec<&str> = self.skip_brackets(open)?.iter().map(|token| self.spelling(token)).collect();
        let text = format!("{}({})", self.spellings.text(keyword), words.join(" "));
        Ok(Expression::Form(self.intern(&text), &[]))
    }

    /// One name of the word that has been read and the next.
    fn two_words(&mut self) -> Expression<'a> {
        let words = [*self.previous(), self.advance()].map(|word| self.spelling(&word));
        Expression::Name(self.intern(&words.join(" ")))
    }
}

/// Words that never name a value, so that an error is found where it is.
fn is_reserved(word: Name) -> bool {
    matches!(
        word,
        word!("alt" | "altstep" | "and" | "case" | "const" | "do" | "else" | "for" | "function" | "if")
            | word!("import" | "interleave" | "module" | "modulepar" | "or" | "return" | "select")
            | word!("template" | "testcase" | "type" | "var" | "while")
    )
}
