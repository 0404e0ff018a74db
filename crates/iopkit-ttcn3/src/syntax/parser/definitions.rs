//! Modules and what they define.

use super::attributes::{AttributeScope, has_encoding};
use super::{Items, MAX_PROBLEMS, Parsed, Parser};
use crate::syntax::ast::{
    Attributes, Behaviour, BehaviourKind, Definition, DefinitionKind, Import, Parameter, Passing, Statement,
    StatementKind, Type, Variable,
};
use crate::syntax::lexer::Kind;
use crate::vocabulary::{Name, word};

impl<'a> Parser<'_, 'a> {
    pub(super) fn module(&mut self) -> Parsed<()> {
        self.expect(word!("module"))?;
        self.module.name = self.name()?;
        self.module_suffix()?;
        self.expect(word!("{"))?;
        let known_problems = self.problems.len();
        // The index of the first definition of the module and of each open group.
        let mut open_groups = vec![0];
        while !open_groups.is_empty() {
            let has_recovered = self.problems.len() > known_problems;
            if has_recovered && (self.token.kind == Kind::End || self.is(word!("module"))) {
                break;
            }
            let start = self.at;
            self.nesting = 0;
            self.before_branch = false;
            match self.definition(&mut open_groups) {
                Err(problem) if self.problems.len() >= MAX_PROBLEMS => return Err(problem),
                Err(problem) => {
                    self.problems.push(*problem);
                    self.recover(start);
                }
                // After an error, the braces of groups may no longer pair up.
                Ok(()) if has_recovered && open_groups.is_empty() => open_groups.push(0),
                Ok(()) => {}
            }
        }
        Ok(())
    }

    fn module_suffix(&mut self) -> Parsed<()> {
        if self.is(word!(".")) || self.is(word!("objid")) {
            self.eat(word!("."));
            self.expect(word!("objid"))?;
            self.skip_brackets(word!("{"))?;
        }
        if self.eat(word!("language")) {
            while self.token.kind == Kind::Text || self.is(word!(",")) {
                self.advance();
            }
        }
        Ok(())
    }

    /// Notes the broken definition at `start`, and moves on to the next one.
    fn recover(&mut self, start: usize) {
        self.go_to(start);
        while matches!(self.token.text, word!("private" | "public" | "friend")) {
            self.advance();
        }
        let keyword = self.advance();
        self.modifiers(word!(""));
        let has_name = matches!(keyword.text, word!("testcase" | "function" | "altstep"))
            && self.token.kind == Kind::Word;
        let name = has_name.then(|| self.name_of(&self.token));
        let name = name.or((keyword.text == word!("control")).then_some(word!("control")));
        let mut braces = 0;
        loop {
            let starts_definition = match self.token.text {
                word!("testcase" | "function" | "altstep") => {
                    self.previous().text != word!("type") && self.peek(2).text == word!("(")
                }
                word!("type" | "group" | "module") => self.peek(1).kind == Kind::Word && braces <= 0,
                word!("const" | "template" | "import" | "modulepar" | "signature" | "external") => {
                    braces <= 0 && matches!(self.previous().text, word!("}" | ";"))
                }
                word!("control") => self.peek(1).text == word!("{"),
                _ => self.token.kind == Kind::End,
            };
            if starts_definition {
                break;
            }
            braces += i32::from(self.is(word!("{"))) - i32::from(self.is(word!("}")));
            self.advance();
        }
        if let Some(name) = name {
            self.define(
                name,
                keyword.line,
                false,
                DefinitionKind::Broken { is_test: keyword.text == word!("testcase") },
            );
        }
    }

    fn define(&mut self, name: Name, first_line: u32, is_private: bool, kind: DefinitionKind<'a>) {
        self.module.by_name.entry(name).or_insert(self.module.definitions.len() as u32);
        let last_line = self.previous().line.max(first_line);
        self.module.definitions.push(Definition { name, first_line, last_line, is_private, kind });
    }

    fn definition(&mut self, open_groups: &mut Vec<usize>) -> Parsed<()> {
        let line = self.token.line;
        let (mut scope, mut first_index) = (AttributeScope::Definition, self.module.definitions.len());
        let is_private = self.eat(word!("private"));
        let is_public = self.eat(word!("public"));
        self.eat(word!("friend"));
        match self.token.text {
            word!(";") => {}
            word!("}") => {
                self.advance();
                first_index = open_groups.pop().unwrap_or_default();
                scope = if open_groups.is_empty() { AttributeScope::Module } else { AttributeScope::Group };
            }
            word!("group") => {
                self.advance();
                self.name()?;
                self.expect(word!("{"))?;
                open_groups.push(first_index);
            }
            word!("module") if self.previous().text == word!("friend") => {
                while self.eat(word!("module")) || self.eat(word!(",")) {
                    self.name()?;
                }
            }
            word!("import") => self.import(is_public)?,
            word!("type") => {
                let (name, ty) = self.type_definition()?;
                self.define(name, line, is_private, DefinitionKind::Type(ty));
            }
            word!("signature") => self.signature()?,
            word!("const" | "template" | "timer") => {
                for variable in self.variables()? {
                    self.define(variable.name, line, is_private, DefinitionKind::Value(variable));
                }
            }
            word!("modulepar") => self.module_parameters(line, is_private)?,
            word!("external") if self.peek(1).text == word!("const") => {
                self.advance();
                self.module_parameters(line, is_private)?;
            }
            word!("external" | "function" | "altstep" | "testcase" | "control") => {
                let (name, behaviour) = self.behaviour()?;
                self.define(name, line, is_private, DefinitionKind::Behaviour(self.keep(behaviour)));
            }
            _ => return Err(self.expected("a definition")),
        }
        let clause = self.read_with_clause()?;
        self.apply_attributes(clause, scope, first_index);
        self.eat(word!(";"));
        Ok(())
    }

    fn import(&mut self, is_public: bool) -> Parsed<()> {
        self.advance();
        self.expect(word!("from"))?;
        let module = self.name()?;
        self.module_suffix()?;
        let alias = if self.eat(word!("->")) { Some(self.name()?) } else { None };
        self.eat(word!("recursive"));
        let mut import = Import { module, alias, is_public, listed: &[], excepts: self.eat(word!("all")) };
        if !import.excepts || self.eat(word!("except")) {
            let words = self.skip_brackets(word!("{"))?.iter().filter(|token| token.kind == Kind::Word);
            import.listed = self.keep_all(&Items::from_iter(words.map(|word| self.name_of(word))));
        }
        self.module.imports.push(import);
        let clause = self.read_with_clause()?;
        if has_encoding(clause) {
            let text: String = clause.iter().map(|token| self.spelling(token)).collect();
            self.module.import_attributes.extend([module, self.intern(&text)]);
        }
        Ok(())
    }

    fn signature(&mut self) -> Parsed<()> {
        self.advance();
        self.name()?;
        self.parameters()?;
        self.eat(word!("noblock"));
        if self.eat(word!("return")) {
            self.type_reference()?;
        }
        if self.eat(word!("exception")) {
            self.skip_brackets(word!("("))?;
        }
        Ok(())
    }

    fn module_parameters(&mut self, line: u32, is_private: bool) -> Parsed<()> {
        self.advance();
        let is_block = self.eat(word!("{"));
        while !(is_block && self.eat(word!("}"))) {
            self.template_prefix()?;
            let ty = self.type_reference()?;
            for variable in self.declarators(ty, None)? {
                self.define(variable.name, line, is_private, DefinitionKind::ModuleParameter(variable.ty));
            }
            if !is_block {
                break;
            }
            self.eat(word!(";"));
        }
        Ok(())
    }

    /// A declaration that starts with `var`, `const`, `template`, `timer` or `port`.
    pub(super) fn variables(&mut self) -> Parsed<&'a [Variable<'a>]> {
        let variables = match self.token.text {
            word!("template") => std::slice::from_mut(self.arena.alloc(self.template()?)),
            word!("timer") => {
                self.advance();
                self.declarators(Type::Timer, None)?
            }
            keyword => {
                self.advance();
                let evaluation = self.template_prefix()?;
                let ty = self.type_reference()?;
                let ty = if keyword == word!("port") { Type::Port(self.keep(ty)) } else { ty };
                self.declarators(ty, evaluation)?
            }
        };
        let clause = self.read_with_clause()?;
        if !clause.is_empty() {
            let attributes = self.parse_attributes(clause);
            variables.iter_mut().for_each(|variable| variable.attributes = attributes);
        }
        Ok(variables)
    }

    fn declarators(&mut self, ty: Type<'a>, evaluation: Option<Name>) -> Parsed<&'a mut [Variable<'a>]> {
        let mut variables = Items::new();
        loop {
            let name = self.name()?;
            let (ty, dimensions) = self.dimensions(ty)?;
            let value = if self.eat(word!(":=")) { Some(self.expression()?) } else { None };
            let (ty, attributes) = (self.apply_evaluation(ty, evaluation), Attributes::default());
            variables.push(Variable {
                name,
                ty,
                dimensions,
                parameters: &[],
                modifies: None,
                value,
                attributes,
            });
            if !self.eat(word!(",")) {
                return Ok(self.arena.alloc_slice_copy(&variables));
            }
        }
    }

    fn template(&mut self) -> Parsed<Variable<'a>> {
        let evaluation = self.template_prefix()?;
        let ty = self.type_reference()?;
        let name = self.name()?;
        let (ty, dimensions) = self.dimensions(ty)?;
        let parameters = if self.is(word!("(")) { self.parameters()? } else { &[] };
        let modifies = if self.eat(word!("modifies")) { Some(self.operand()?) } else { None };
        self.expect(word!(":="))?;
        let (ty, value) = (self.apply_evaluation(ty, evaluation), Some(self.expression()?));
        Ok(Variable { name, ty, dimensions, parameters, modifies, value, attributes: Attributes::default() })
    }

    /// Skips `template`, its restriction and modifiers, in any of their forms. Returns `@lazy` or `@fuzzy`.
    pub(super) fn template_prefix(&mut self) -> Parsed<Option<Name>> {
        let start = self.at;
        self.modifiers(word!(""));
        if self.eat(word!("template")) {
            self.modifiers(word!(""));
            if self.eat(word!("(")) {
                self.name()?;
                self.expect(word!(")"))?;
            }
        } else if matches!(self.token.text, word!("omit" | "value" | "present")) {
            self.advance();
        }
        self.modifiers(word!(""));
        let mut words = self.tokens[start..self.at].iter().map(|token| token.text);
        Ok(words.find(|&word| matches!(word, word!("@lazy" | "@fuzzy"))))
    }

    /// `evaluation` is the result of [`template_prefix`](Self::template_prefix).
    fn apply_evaluation(&self, ty: Type<'a>, evaluation: Option<Name>) -> Type<'a> {
        evaluation.map_or(ty, |modifier| Type::Deferred {
            is_fuzzy: modifier == word!("@fuzzy"),
            ty: self.keep(ty),
        })
    }

    pub(super) fn parameters(&mut self) -> Parsed<&'a [Parameter<'a>]> {
        self.expect(word!("("))?;
        self.separated(word!(")"), |parser| {
            let passing = match parser.token.text {
                word!("in") => Some(Passing::In),
                word!("out") => Some(Passing::Out),
                word!("inout") => Some(Passing::InOut),
                _ => None,
            };
            parser.go_to(parser.at + usize::from(passing.is_some()));
            let evaluation = parser.template_prefix()?;
            let ty = parser.type_reference()?;
            let passing =
                if matches!(ty, Type::Timer) { Passing::InOut } else { passing.unwrap_or(Passing::In) };
            let name = parser.name()?;
            let (ty, _) = parser.dimensions(ty)?;
            parser.eat(word!("..."));
            let default = if parser.eat(word!(":=")) { Some(parser.expression()?) } else { None };
            Ok(Parameter { name, ty: parser.apply_evaluation(ty, evaluation), passing, default })
        })
    }

    fn behaviour(&mut self) -> Parsed<(Name, Behaviour<'a>)> {
        let kind = match self.advance().text {
            word!("external") => self.expect(word!("function")).map(|()| BehaviourKind::External)?,
            word!("function") => BehaviourKind::Function,
            word!("altstep") => BehaviourKind::Altstep,
            word!("testcase") => BehaviourKind::Test,
            _ => BehaviourKind::Control,
        };
        let is_deterministic = self.modifiers(word!("@deterministic"));
        let is_interleaved = kind == BehaviourKind::Altstep
            && self.peek(1).text != word!("(")
            && self.eat(word!("interleave"));
        let name = if kind == BehaviourKind::Control { word!("control") } else { self.name()? };
        let mut behaviour = self.header(kind)?;
        self.can_fail = false;
        match kind {
            BehaviourKind::External => {
                let texts = self.read_with_clause()?.iter().map(|token| self.spelling(token));
                let text: String = texts.flat_map(str::split_whitespace).collect();
                behaviour.is_pure = is_deterministic || text.contains("encode(") || text.contains("decode(");
            }
            BehaviourKind::Altstep => (behaviour.body, behaviour.branches) = self.branches_with_locals()?,
            _ => behaviour.body = self.block()?,
        }
        if is_interleaved {
            let kind = StatementKind::Unmodelled(crate::Limit::InterleavedAltstep);
            behaviour.body =
                self.keep_all(&[behaviour.body, &[Statement { line: self.previous().line, kind }]].concat());
        }
        behaviour.can_fail = self.can_fail;
        Ok((name, behaviour))
    }

    /// The parameters and clauses that follow a behaviour's name.
    pub(super) fn header(&mut self, kind: BehaviourKind) -> Parsed<Behaviour<'a>> {
        let parameters = if kind == BehaviourKind::Control { &[] } else { self.parameters()? };
        let (mut runs_on, mut system, mut returns) = (None, None, Type::Unknown);
        loop {
            if self.eat(word!("runs")) {
                self.expect(word!("on"))?;
                runs_on = Some(self.type_reference()?);
            } else if self.eat(word!("system")) {
                system = Some(self.type_reference()?);
            } else if self.eat(word!("mtc")) || self.eat(word!("port")) {
                self.type_reference()?;
            } else if self.eat(word!("return")) {
                self.template_prefix()?;
                let ty = self.type_reference()?;
                returns = self.dimensions(ty)?.0;
            } else if self.eat(word!("exception")) {
                self.skip_brackets(word!("("))?;
            } else {
                let (body, branches) = Default::default();
                return Ok(Behaviour {
                    kind,
                    parameters,
                    runs_on,
                    system,
                    returns,
                    body,
                    branches,
                    can_fail: false,
                    is_pure: false,
                });
            }
        }
    }
}
