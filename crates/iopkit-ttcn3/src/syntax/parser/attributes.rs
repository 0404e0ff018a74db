//! `with` clauses, and the definitions that they apply to.

use super::{Parsed, Parser};
use crate::syntax::ast::{
    Attributes, Behaviour, DefinitionKind, Expression, Operation, Statement, StatementKind, Type, Variable,
};
use crate::syntax::lexer::Token;
use crate::vocabulary::word;

/// What a `with` clause is attached to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AttributeScope {
    Definition,
    Group,
    Module,
}

pub(super) fn has_encoding(clause: &[Token]) -> bool {
    clause.iter().any(|token| matches!(token.text, word!("encode" | "variant" | "erroneous")))
}

impl<'t, 'a> Parser<'t, 'a> {
    /// Returns the tokens inside an optional `with` clause.
    pub(super) fn read_with_clause(&mut self) -> Parsed<&'t [Token]> {
        if self.eat(word!("with")) { self.skip_brackets(word!("{")) } else { Ok(&[]) }
    }

    pub(super) fn parse_attributes(&self, clause: &[Token]) -> Attributes<'a> {
        Attributes {
            encoding: has_encoding(clause).then(|| self.keep(self.attribute_text(clause))),
            is_implicit_omit: self.parse_optional_attribute(clause),
        }
    }

    fn parse_optional_attribute(&self, clause: &[Token]) -> Option<bool> {
        let mut texts = clause.iter().skip_while(|token| token.text != word!("optional"));
        texts.find_map(|token| match self.spelling(token).trim_matches('"') {
            "implicit omit" => Some(true),
            "explicit omit" => Some(false),
            _ => None,
        })
    }

    /// Applies `clause` to the module's definitions from `first_index` on.
    pub(super) fn apply_attributes(&mut self, clause: &[Token], scope: AttributeScope, first_index: usize) {
        let (is_encoding, is_implicit_omit) = (has_encoding(clause), self.parse_optional_attribute(clause));
        if !is_encoding && is_implicit_omit.is_none() {
            return;
        }
        let has_types = self.module.definitions[first_index..]
            .iter()
            .any(|definition| matches!(definition.kind, DefinitionKind::Type(_)));
        // Otherwise the encoding is that of the scope's types, and a value has the encoding of its own type.
        let encodes_values = (scope != AttributeScope::Module && !has_types)
            || (scope != AttributeScope::Definition
                && clause.iter().any(|token| token.text == word!("override")));
        let encoding = (is_encoding && encodes_values).then(|| self.keep(self.attribute_text(clause)));
        for index in first_index..self.module.definitions.len() {
            self.module.definitions[index].kind = match (self.module.definitions[index].kind, encoding) {
                (DefinitionKind::Type(alias @ Type::Named { .. }), _) if is_encoding => {
                    DefinitionKind::Type(Type::Subtype(self.keep(alias)))
                }
                (DefinitionKind::Value(variable), _) if encoding.is_some() || is_implicit_omit.is_some() => {
                    let own = variable.attributes;
                    let both = own
                        .encoding
                        .zip(encoding)
                        .map(|(&own, &outer)| self.form(word!("with"), [own, outer]));
                    let attributes = Attributes {
                        encoding: both.map(|both| self.keep(both)).or(own.encoding).or(encoding),
                        is_implicit_omit: own.is_implicit_omit.or(is_implicit_omit),
                    };
                    DefinitionKind::Value(self.keep(Variable { attributes, ..*variable }))
                }
                // The encoding applies to all that the body declares, so it becomes the body's first event.
                (DefinitionKind::Behaviour(behaviour), Some(encoding)) => {
                    let call = Expression::Form(word!("with"), std::slice::from_ref(encoding));
                    let kind = StatementKind::Do(Operation { call, clauses: None });
                    let event = Statement { line: self.module.definitions[index].first_line, kind };
                    let body = self.keep_all(&[&[event], behaviour.body].concat());
                    DefinitionKind::Behaviour(self.keep(Behaviour { body, ..*behaviour }))
                }
                (unchanged, _) => unchanged,
            };
        }
    }
}
