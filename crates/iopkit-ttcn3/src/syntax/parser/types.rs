//! Type definitions and references.

use super::{Items, Parsed, Parser};
use crate::syntax::ast::{BehaviourKind, Call, Expression, Type};
use crate::syntax::lexer::Kind;
use crate::syntax::lock;
use crate::vocabulary::{Name, word};

impl<'a> Parser<'_, 'a> {
    pub(super) fn type_definition(&mut self) -> Parsed<(Name, Type<'a>)> {
        self.advance();
        self.eat(word!("external"));
        let has_body = self.peek(2).text == word!("{");
        match self.token.text {
            word!("record" | "set" | "union" | "enumerated")
                if has_body && self.peek(1).text != word!("of") =>
            {
                let keyword = self.advance().text;
                Ok((self.name()?, self.type_body(keyword)?))
            }
            word!("component") => self.component(),
            word!("port" | "class") => {
                self.advance();
                self.modifiers(word!(""));
                let name = self.name()?;
                while self.token.kind == Kind::Word || matches!(self.token.text, word!("," | ".")) {
                    self.advance();
                }
                self.skip_brackets(word!("{"))?;
                if self.eat(word!("finally")) {
                    self.skip_brackets(word!("{"))?;
                }
                Ok((name, Type::Unknown))
            }
            word!("function" | "altstep" | "testcase") => {
                self.advance();
                self.modifiers(word!(""));
                let name = self.name()?;
                self.header(BehaviourKind::Function)?;
                Ok((name, Type::Unknown))
            }
            _ => {
                let (name, ty) = self.named_type()?;
                let is_restricted_alias =
                    matches!(ty, Type::Named { .. }) && self.previous().text == word!(")");
                Ok((name, if is_restricted_alias { Type::Subtype(self.keep(ty)) } else { ty }))
            }
        }
    }

    /// A type, a name, and restrictions: a field or a subtype.
    fn named_type(&mut self) -> Parsed<(Name, Type<'a>)> {
        self.modifiers(word!(""));
        let ty = self.type_reference()?;
        let name = self.name()?;
        let (ty, _) = self.dimensions(ty)?;
        if self.is(word!("(")) {
            self.skip_brackets(word!("("))?;
        }
        if self.eat(word!("length")) {
            self.skip_brackets(word!("("))?;
        }
        Ok((name, ty))
    }

    pub(super) fn type_reference(&mut self) -> Parsed<Type<'a>> {
        self.deepen()?;
        let ty = match self.token.text {
            word!("record" | "set" | "union" | "enumerated") if self.peek(1).text == word!("{") => {
                let keyword = self.advance().text;
                self.type_body(keyword)?
            }
            word!("record" | "set") => {
                self.advance();
                if self.eat(word!("length")) {
                    self.skip_brackets(word!("("))?;
                }
                self.expect(word!("of"))?;
                Type::List(self.arena.alloc(self.type_reference()?), None)
            }
            word!("map") => {
                for keyword in [word!("from"), word!("to")] {
                    self.eat(word!("map"));
                    self.expect(keyword)?;
                    self.type_reference()?;
                }
                Type::Unknown
            }
            word!("function" | "altstep" | "testcase") if self.peek(1).text == word!("(") => {
                self.advance();
                self.header(BehaviourKind::Function)?;
                Type::Unknown
            }
            word!("timer" | "port") => match self.advance().text {
                word!("timer") => Type::Timer,
                _ => Type::Unknown,
            },
            _ => self.type_name()?,
        };
        self.nesting -= 1;
        Ok(ty)
    }

    fn type_name(&mut self) -> Parsed<Type<'a>> {
        if self.token.kind != Kind::Word {
            return Err(self.expected("a type"));
        }
        let start = self.at;
        let mut is_plain = !self.eat(word!("universal"));
        let (mut qualifier, mut name) = (None, self.name()?);
        while self.is(word!(".")) || self.is(word!("[")) {
            if self.eat(word!(".")) {
                is_plain &= qualifier.replace(name).is_none();
                name = self.name()?;
            } else {
                is_plain = false;
                self.skip_brackets(word!("["))?;
            }
        }
        if !is_plain {
            // Any other reference stays unresolved, and is identified by its text.
            let words =
                Items::from_iter(self.tokens[start..self.at].iter().map(|token| self.spelling(token)));
            (qualifier, name) = (None, self.intern(&words.join(" ")));
        }
        Ok(Type::Named { qualifier, name })
    }

    /// Array dimensions after a name, and the type that they make of `ty`.
    pub(super) fn dimensions(&mut self, mut ty: Type<'a>) -> Parsed<(Type<'a>, &'a [Expression<'a>])> {
        let (mut dimensions, nesting) = (Items::new(), self.nesting);
        while self.is(word!("[")) && !self.starts_branch() {
            self.deepen()?;
            self.advance();
            dimensions.push(self.range_or_expression()?);
            self.expect(word!("]"))?;
        }
        self.nesting = nesting;
        let dimensions = self.keep_all(&dimensions);
        for dimension in dimensions.iter().rev() {
            ty = Type::List(self.keep(ty), dimension.as_range().map(|bounds| &bounds[0]));
        }
        Ok((ty, dimensions))
    }

    fn type_body(&mut self, keyword: Name) -> Parsed<Type<'a>> {
        self.expect(word!("{"))?;
        if keyword == word!("enumerated") {
            return self.enumeration();
        }
        let mut optional_fields = Items::new();
        let fields = self.separated(word!("}"), |parser| {
            let field = parser.named_type()?;
            optional_fields.extend(parser.eat(word!("optional")).then_some(field.0));
            Ok(field)
        })?;
        Ok(Type::Structure {
            is_union: keyword == word!("union"),
            fields,
            optional_fields: self.keep_all(&optional_fields),
        })
    }

    fn enumeration(&mut self) -> Parsed<Type<'a>> {
        let mut written = Vec::new();
        self.each(word!("}"), |parser| {
            let name = parser.name()?;
            let number = if parser.eat(word!("(")) {
                Some(parser.separated(word!(")"), Self::range_or_expression)?)
            } else {
                None
            };
            written.push((name, number.map(|number| parser.plain_number(number))));
            Ok(())
        })?;
        // An item without a number takes the lowest that is free.
        let taken: Option<hashbrown::HashSet<i32>> = written.iter().filter_map(|item| item.1).collect();
        let mut free = taken.iter().flat_map(|taken| (0..).filter(|number| !taken.contains(number)));
        let items = written.iter().map(|&(name, number)| (name, number.unwrap_or_else(|| free.next())));
        let items = &*self.arena.alloc_slice_fill_iter(items);
        for &(name, number) in items {
            self.module
                .enumerated
                .entry(name)
                .and_modify(|known| *known = known.filter(|_| *known == number))
                .or_insert(number);
        }
        Ok(Type::Enumerated(items))
    }

    fn component(&mut self) -> Parsed<(Name, Type<'a>)> {
        self.advance();
        let name = self.name()?;
        let (mut extends, mut members) = (Vec::new(), Vec::new());
        while self.eat(word!("extends")) || self.eat(word!(",")) {
            extends.push(self.type_reference()?);
        }
        self.expect(word!("{"))?;
        while !self.eat(word!("}")) {
            match self.token.text {
                word!("private" | "public" | "friend" | ";") => drop(self.advance()),
                word!("var" | "const" | "template" | "timer" | "port") => {
                    members.extend_from_slice(self.variables()?)
                }
                _ => return Err(self.expected("a port, variable, constant or timer")),
            }
        }
        Ok((name, Type::Component { extends: self.keep_all(&extends), members: self.keep_all(&members) }))
    }

    fn plain_number(&self, written: &[Expression]) -> Option<i32> {
        let number = match *written {
            [Expression::Integer(number)] => number,
            [Expression::Call(&Call { callee: Expression::Name(name), arguments: [only], .. })]
                if lock(self.vocabulary).text(name).ends_with("2int") =>
            {
                return self.plain_number(&[only.value]);
            }
            [Expression::Text(alphabet, digits)] => i64::from_str_radix(digits, alphabet.radix()?).ok()?,
            _ => return None,
        };
        number.try_into().ok()
    }
}
