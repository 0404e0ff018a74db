//! Messages, signals and their fields.

use std::sync::Arc;

use iopkit_ir::evaluator::Expr;
use iopkit_ir::{Field, MessageSchema, ValueSource};

use super::scope::{Definition, Scope, Table};
use super::types::Type;
use super::{Checker, MAX_LISTED};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{self, FieldValue, Name};

/// A field takes as much memory as this many parts of an expression.
const FIELD_WEIGHT: usize = 10;

#[derive(Debug)]
pub struct MessageInfo {
    pub compiled: Arc<MessageSchema>,
    pub fields: Table<(Type, Field)>,
    /// Every message that it extends, directly or not.
    pub ancestors: Vec<usize>,
}

impl Checker<'_> {
    /// One entry for each name that the declaration has, with its description.
    pub fn message<'d>(&mut self, declared: &'d ast::Message) -> Vec<(&'d Name, String, Arc<MessageInfo>)> {
        let mut fields = Table::default();
        let mut ancestors = Vec::new();
        for base in &declared.bases {
            let Some(index) = self.messages.resolve_index(base, "message", &[], &mut self.notes) else {
                continue;
            };
            let base = self.messages.entries[index].meaning.clone();
            if self.admit(base.ancestors.len() + base.fields.entries.len(), 0, declared.names[0].span) {
                ancestors.extend(base.ancestors.iter().chain([&index]));
                base.fields.entries.iter().for_each(|field| _ = fields.redefine(field.clone()));
            }
        }
        ancestors.sort_unstable();
        ancestors.dedup();
        self.extended.extend(ancestors.iter().copied());
        let mut own = Table::default();
        for field in &declared.fields {
            let (of, compiled) = self.message_field(field);
            own.define(
                &field.name,
                format!("field {}: {of}", field.name.text),
                (of, compiled),
                &mut self.notes,
            );
        }
        own.entries.into_iter().for_each(|field| _ = fields.redefine(field));
        let (span, size) = (declared.names[0].span, ancestors.len() + FIELD_WEIGHT * fields.entries.len());
        if !self.at_most(fields.entries.len(), MAX_LISTED, ["message", "fields"], span)
            || !self.admit(size * declared.names.len(), 0, span)
        {
            ancestors.clear();
            fields = Table::default();
        }
        let listed: Vec<String> =
            fields.entries.iter().map(|field| format!("{}: {}", field.name.text, field.meaning.0)).collect();
        let described: Vec<_> =
            fields.entries.iter().map(|field| (field.name.text.clone(), field.description.clone())).collect();
        self.notes.fields.extend(declared.names.iter().map(|name| (name.text.clone(), described.clone())));
        let info = |name: &Name| {
            let compiled = fields
                .entries
                .iter()
                .map(|field: &Definition<(Type, Field)>| field.meaning.1.clone())
                .collect();
            let compiled = Arc::new(MessageSchema {
                kind: iopkit_ir::MessageKind::from_name(name.text.clone()),
                fields: compiled,
            });
            Arc::new(MessageInfo { compiled, fields: fields.clone(), ancestors: ancestors.clone() })
        };
        let describe = |name: &Name| format!("message {} {{ {} }}", name.text, listed.join(", "));
        declared.names.iter().map(|name| (name, describe(name), info(name))).collect()
    }

    fn message_field(&mut self, declared: &ast::Field) -> (Type, Field) {
        let domain = self.domain(&declared.domain);
        let default = declared.default.as_ref().map(|default| self.constant(default, &domain.of));
        let has_own_draw = declared.domain.samples.is_some() || declared.domain.fresh.is_some();
        let draw = default
            .clone()
            .filter(|_| !has_own_draw)
            .map_or(domain.draw, |default| ValueSource::Samples([default].into()));
        let item_type = if let Type::List(item) = &domain.of { item } else { &domain.of };
        if declared.is_secret && !matches!(item_type, Type::Text | Type::Any) {
            let problem = format!("a `secret` field must have type text or list<text>, not {}", domain.of);
            self.report(Diagnostic::error(declared.name.span, problem));
        }
        let field = Field {
            is_secret: declared.is_secret,
            name: declared.name.text.clone(),
            default: default.unwrap_or_default(),
            source: draw,
            constraint: domain.legal,
        };
        (domain.of, field)
    }

    /// The messages that a name stands for: itself or, if others extend it, those that nothing extends.
    pub fn concrete_messages(&mut self, name: &Name) -> Vec<Arc<MessageInfo>> {
        let Some(named) = self.messages.resolve_index(name, "message", &[], &mut self.notes) else {
            return Vec::new();
        };
        if self.extended.contains(&named) && !self.admit(self.messages.entries.len() - named, 0, name.span) {
            return Vec::new();
        }
        let concrete = |index: &usize| !self.extended.contains(index);
        let indices: Vec<usize> = if concrete(&named) {
            vec![named]
        } else {
            let entries = &self.messages.entries;
            (named..entries.len())
                .filter(concrete)
                .filter(|&index| entries[index].meaning.ancestors.contains(&named))
                .collect()
        };
        self.used_messages.extend(&indices);
        indices.into_iter().map(|index| self.messages.entries[index].meaning.clone()).collect()
    }

    pub fn field_index(&mut self, message: &MessageInfo, name: &Name) -> Option<(usize, Type)> {
        let found = message.fields.find(name, &mut self.notes).map(|(index, (of, _))| (index, of.clone()));
        if found.is_none() {
            let unknown = Diagnostic::error(
                name.span,
                format!("`{}` has no field `{}`", message.compiled.name(), name.text),
            );
            self.notes.report_near(unknown, &name.text, message.fields.names());
        }
        found
    }

    /// Compiles `{ field: value, ... }` for `message`.
    pub fn field_values(
        &mut self,
        message: &MessageInfo,
        written: &[FieldValue],
        scope: &Scope,
    ) -> Vec<(usize, Expr)> {
        let mut values: Vec<(usize, Expr)> = Vec::new();
        for FieldValue { name, value } in written {
            let Some((index, of)) = self.field_index(message, name) else { continue };
            if values.iter().any(|(known, _)| *known == index) {
                self.report(Diagnostic::error(name.span, format!("`{}` is given twice", name.text)));
                continue;
            }
            values.push((index, self.expect(value, &of, scope)));
        }
        values
    }
}
