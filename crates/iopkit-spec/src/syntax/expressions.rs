//! The grammar of expressions and statements.

use iopkit_ir::Value;
use iopkit_ir::evaluator::Operator;

use super::ast::{Expr, ExprKind, Statement};
use super::lexer::Kind;
use super::parser::{Parsed, Parser};
use crate::diagnostic::Diagnostic;
use crate::source::Span;

const COMPARISON: u8 = 3;
const UNARY: u8 = 7;

/// A binary operator and how tightly it binds.
fn operator(spelling: &str) -> Option<(Operator, u8)> {
    Some(match spelling {
        "or" => (Operator::Or, 1),
        "and" => (Operator::And, 2),
        "==" => (Operator::Equal, COMPARISON),
        "!=" => (Operator::NotEqual, COMPARISON),
        "<" => (Operator::Less, COMPARISON),
        "<=" => (Operator::LessOrEqual, COMPARISON),
        ">" => (Operator::Greater, COMPARISON),
        ">=" => (Operator::GreaterOrEqual, COMPARISON),
        "in" => (Operator::In, COMPARISON),
        "??" => (Operator::OrElse, 4),
        "+" => (Operator::Add, 5),
        "-" => (Operator::Subtract, 5),
        "*" => (Operator::Multiply, 6),
        "/" => (Operator::Divide, 6),
        "%" => (Operator::Remainder, 6),
        _ => return None,
    })
}

impl Parser<'_> {
    pub fn expression(&mut self) -> Parsed<Expr> {
        self.binary(0)
    }

    fn node(&self, start: Span, kind: ExprKind) -> Expr {
        Expr { kind, span: self.since(start) }
    }

    fn binary(&mut self, least_binding: u8) -> Parsed<Expr> {
        self.nested(|parser| {
            let start = parser.token().span;
            let mut left = parser.unary()?;
            loop {
                let negated = parser.at("not") && parser.spelling(1) == "in";
                let next = operator(parser.spelling(negated.into()))
                    .filter(|(_, binding)| *binding >= least_binding);
                let Some((operator, binding)) = next else { return parser.refuse_foreign_operator(left) };
                parser.eat("not");
                parser.advance();
                parser.deepen()?;
                let right = parser.binary(binding + 1)?;
                left = parser.node(start, ExprKind::Binary(operator, Box::new([left, right])));
                if negated {
                    left = parser.node(start, ExprKind::Not(Box::new(left)));
                }
            }
        })
    }

    fn refuse_foreign_operator(&mut self, parsed: Expr) -> Parsed<Expr> {
        let ours = match self.spelling(0) {
            "&" => "and",
            "|" => "or",
            "=" => "==",
            _ => return Ok(parsed),
        };
        self.fail(
            Diagnostic::error(self.token().span, "this is not an operator").help(format!("write `{ours}`")),
        )
    }

    fn unary(&mut self) -> Parsed<Expr> {
        let start = self.token().span;
        if self.eat("not") {
            let operand = self.binary(COMPARISON)?;
            return Ok(self.node(start, ExprKind::Not(Box::new(operand))));
        }
        if self.eat("-") {
            let operands = [self.node(start, ExprKind::Literal(Value::Int(0))), self.binary(UNARY)?];
            return Ok(self.node(start, ExprKind::Binary(Operator::Subtract, Box::new(operands))));
        }
        let kind = self.primary()?;
        let mut operand = self.node(start, kind);
        while self.eat_on_line("[") {
            self.deepen()?;
            let index = self.closed_by("]")?;
            operand = self.node(start, ExprKind::Binary(Operator::Index, Box::new([operand, index])));
        }
        Ok(operand)
    }

    fn closed_by(&mut self, close: &str) -> Parsed<Expr> {
        let inner = self.expression()?;
        self.expect(close)?;
        Ok(inner)
    }

    fn primary(&mut self) -> Parsed<ExprKind> {
        let literal = match &self.token().kind {
            Kind::Int(value) => ExprKind::Literal(Value::Int(*value)),
            Kind::Milliseconds(value) => ExprKind::Milliseconds(*value),
            Kind::Text(value) => ExprKind::Literal(value.clone()),
            Kind::Word(_) => return self.word(),
            _ => return self.bracketed(),
        };
        self.advance();
        Ok(literal)
    }

    fn word(&mut self) -> Parsed<ExprKind> {
        let name = self.name()?;
        Ok(match name.text.as_str() {
            "true" => ExprKind::Literal(true.into()),
            "false" => ExprKind::Literal(false.into()),
            "none" => ExprKind::Literal(Value::None),
            "if" => {
                ExprKind::If(Box::new([self.closed_by("then")?, self.closed_by("else")?, self.expression()?]))
            }
            "msg" if self.eat(".") => ExprKind::Field(self.name()?),
            "self" if self.eat(".") => ExprKind::Own(self.name()?),
            _ if self.eat_on_line("(") => ExprKind::Call(name, self.list(")", Self::expression)?),
            _ => ExprKind::Name(name),
        })
    }

    fn bracketed(&mut self) -> Parsed<ExprKind> {
        if self.eat("(") {
            let mut items = self.list(")", Self::expression)?;
            return Ok(if items.len() == 1 { items.remove(0).kind } else { ExprKind::Tuple(items) });
        }
        if !self.eat("[") {
            return self.expected("an expression", &[]);
        }
        if self.eat("]") {
            return Ok(ExprKind::List(Vec::new()));
        }
        let first = self.expression()?;
        if !self.eat("for") {
            self.eat(",");
            return Ok(ExprKind::List(
                std::iter::once(first).chain(self.list("]", Self::expression)?).collect(),
            ));
        }
        let variable = self.name()?;
        self.expect("in")?;
        let source = Box::new(self.expression()?);
        let filter = self.after("if", Self::expression)?.map(Box::new);
        self.expect("]")?;
        Ok(ExprKind::Comprehension { item: Box::new(first), variable, source, filter })
    }

    /// Any number of `let`s, then the result.
    pub fn function_body(&mut self) -> Parsed<Expr> {
        let start = self.token().span;
        if !self.eat("let") {
            return self.expression();
        }
        let (name, value) = (self.defined_name()?, self.expression()?);
        self.eat(";");
        let body = self.nested(Self::function_body)?;
        Ok(self.node(start, ExprKind::Let(name, Box::new([value, body]))))
    }

    pub fn statement(&mut self) -> Parsed<Statement> {
        let name = self.name()?;
        if ["=", "+=", "-="].contains(&self.spelling(0)) || (self.at("[") && name.text != "if") {
            let mut path = Vec::new();
            while self.eat("[") {
                path.push(self.closed_by("]")?);
            }
            let operator = match self.spelling(0) {
                "=" => None,
                "+=" => Some(Operator::Add),
                "-=" => Some(Operator::Subtract),
                _ => return self.expected("`=`, `+=` or `-=`", &[]),
            };
            self.advance();
            return Ok(Statement::Assign { variable: name, path, operator, value: self.expression()? });
        }
        Ok(match name.text.as_str() {
            "keep" => Statement::Keep(self.separated(",", Self::name)?),
            "let" => Statement::Let(self.defined_name()?, self.expression()?),
            "if" => {
                let (condition, then) = (self.expression()?, self.block(Self::statement)?);
                let otherwise = self.after("else", |parser| match parser.at("if") {
                    true => parser.nested(Self::statement).map(|statement| vec![statement]),
                    false => parser.block(Self::statement),
                })?;
                Statement::If(condition, then, otherwise.unwrap_or_default())
            }
            "for" => {
                let variable = self.name()?;
                self.expect("in")?;
                Statement::For(variable, self.expression()?, self.block(Self::statement)?)
            }
            "send" => {
                let signal = self.name()?;
                Statement::Send(
                    signal,
                    self.at("{").then(|| self.field_values()).transpose()?.unwrap_or_default(),
                )
            }
            word => {
                let keywords = ["keep", "let", "if", "for", "send"];
                let message = "expected an assignment, `keep`, `let`, `if`, `for` or `send`";
                return self.fail(Diagnostic::error(name.span, message).suggest(word, keywords));
            }
        })
    }
}
