//! The grammar of a file's top level: types, messages, functions and systems.

use super::ast::{Domain, Field, FieldValue, Function, Item, Message, Name, System, SystemItem, TypeExpr};
use super::ast::{Expr, ExprKind};
use super::lexer::Kind;
use super::parser::{Parsed, Parser};

const ITEMS: &[&str] = &["import", "protocol", "const", "type", "message", "fn", "role", "system"];
const SYSTEM_ITEMS: &[&str] =
    &["party", "link", "purpose", "waive", "bound", "scope", "deadline", "tolerance"];

impl Parser<'_> {
    /// Reads one of `keywords`.
    pub fn keyword(&mut self, keywords: &[&str]) -> Parsed<Name> {
        if keywords.contains(&self.spelling(0)) {
            return self.name();
        }
        self.expected(&format!("one of `{}`", keywords.join("`, `")), keywords)
    }

    pub fn item(&mut self) -> Parsed<Item> {
        Ok(match self.keyword(ITEMS)?.text.as_str() {
            "import" => Item::Import(self.string()?),
            "protocol" => Item::Protocol(self.field_values()?),
            "const" => Item::Const(self.defined_name()?, self.expression()?),
            "type" => Item::Type(self.defined_name()?, self.domain()?),
            "message" => Item::Message(self.message()?),
            "fn" => Item::Function(self.function()?),
            "role" => Item::Role(self.role()?),
            _ => Item::System(System { name: self.name()?, items: self.block(Self::system_item)? }),
        })
    }

    /// `name =`
    pub fn defined_name(&mut self) -> Parsed<Name> {
        let name = self.name()?;
        self.expect("=")?;
        Ok(name)
    }

    /// `{ name: value, name }`, where a bare name stands for `name: name`.
    pub fn field_values(&mut self) -> Parsed<Vec<FieldValue>> {
        self.expect("{")?;
        self.list("}", |parser| {
            let name = parser.name()?;
            let same_name = || Expr { span: name.span, kind: ExprKind::Name(name.clone()) };
            let value = parser.after(":", Self::expression)?.unwrap_or_else(same_name);
            Ok(FieldValue { name, value })
        })
    }

    pub fn message(&mut self) -> Parsed<Message> {
        let names = self.separated(",", Self::name)?;
        let bases = self.after("extends", |parser| parser.separated(",", Self::name))?.unwrap_or_default();
        let fields = self.after("{", |parser| parser.list("}", Self::message_field))?.unwrap_or_default();
        Ok(Message { names, bases, fields })
    }

    pub fn field(&mut self) -> Parsed<Field> {
        let name = self.name()?;
        self.expect(":")?;
        Ok(Field {
            name,
            is_secret: false,
            domain: self.domain()?,
            default: self.after("=", Self::expression)?,
        })
    }

    /// A field of a message may have `secret` between its domain and its default.
    fn message_field(&mut self) -> Parsed<Field> {
        let name = self.name()?;
        self.expect(":")?;
        let (domain, is_secret) = (self.domain()?, self.eat_on_line("secret"));
        Ok(Field { name, is_secret, domain, default: self.after("=", Self::expression)? })
    }

    fn domain(&mut self) -> Parsed<Domain> {
        let of = self.type_expression()?;
        let samples = self.eat_on_line("sample").then(|| self.expression()).transpose()?;
        let span = self.token().span;
        let fresh =
            self.eat_on_line("fresh").then(|| self.eat_string().unwrap_or(Name { text: "{}".into(), span }));
        Ok(Domain { of, samples, fresh })
    }

    fn type_expression(&mut self) -> Parsed<TypeExpr> {
        self.nested(|parser| {
            let start = parser.token().span;
            if parser.at("-") || matches!(parser.token().kind, Kind::Int(_)) {
                let low = parser.integer()?;
                parser.expect("..")?;
                return Ok(TypeExpr::Range(low, parser.integer()?, parser.since(start)));
            }
            if parser.eat("(") {
                return Ok(TypeExpr::Tuple(parser.list(")", Self::type_expression)?));
            }
            if parser.eat("enum") {
                parser.expect("{")?;
                return Ok(TypeExpr::Enum(parser.list("}", Self::name)?));
            }
            let name = parser.name()?;
            let arguments = parser.after("<", |parser| parser.list(">", Self::type_expression))?;
            Ok(TypeExpr::Named(name, arguments.unwrap_or_default()))
        })
    }

    fn integer(&mut self) -> Parsed<i64> {
        let sign = if self.eat("-") { -1 } else { 1 };
        let Kind::Int(value) = self.token().kind else { return self.expected("a whole number", &[]) };
        self.advance();
        Ok(sign * value)
    }

    pub fn function(&mut self) -> Parsed<Function> {
        let name = self.name()?;
        self.expect("(")?;
        let parameters = self.list(")", Self::field)?;
        self.expect("->")?;
        let result = self.type_expression()?;
        self.expect("{")?;
        let body = self.function_body()?;
        self.expect("}")?;
        Ok(Function { name, parameters, result, body })
    }

    fn system_item(&mut self) -> Parsed<SystemItem> {
        let keyword = self.keyword(SYSTEM_ITEMS)?;
        Ok(match keyword.text.as_str() {
            "party" => {
                let name = self.name()?;
                self.expect(":")?;
                SystemItem::Party { name, role: self.name()? }
            }
            "link" => {
                let first = self.link_end()?;
                self.expect("=")?;
                let ends = [first, self.link_end()?];
                let mut properties = Vec::new();
                while !self.token().starts_line && !self.at("}") && !self.at(";") {
                    properties.push(self.keyword(&["lossy", "duplicating", "reordering", "cuttable"])?);
                    self.eat(",");
                }
                SystemItem::Link { ends, properties }
            }
            "purpose" => SystemItem::Purpose { name: self.defined_name()?, text: self.purpose_text()? },
            "waive" => SystemItem::Waive(self.string()?),
            _ => SystemItem::Setting(keyword, self.expression()?),
        })
    }

    fn link_end(&mut self) -> Parsed<(Name, Name)> {
        let party = self.name()?;
        self.expect(".")?;
        Ok((party, self.name()?))
    }

    /// A purpose is written as on the command line, and goes on over a line break next to a `.` or `|`.
    fn purpose_text(&mut self) -> Parsed<Name> {
        let start = self.token().span;
        let mut text = String::new();
        let (mut open, mut continues, mut previous_end) = (0, true, start.start);
        loop {
            let joins = self.at(".") || self.at("|");
            let token = self.token();
            let ends = self.at("}") || self.at(";") || (token.starts_line && !continues && !joins);
            if token.kind == Kind::End || (open == 0 && ends) {
                break;
            }
            text.push_str(if token.span.start > previous_end { " " } else { "" });
            text.push_str(&self.text[token.span.range()]);
            open += i32::from(self.at("{")) - i32::from(self.at("}"));
            continues = joins;
            previous_end = self.advance().end;
        }
        if text.is_empty() {
            return self.expected("a purpose", &[]);
        }
        Ok(Name { text: text.into(), span: self.since(start) })
    }
}
