//! The static types of expressions, as far as they are declared, and the terms that identify them.

use super::evaluator::{Evaluator, Frame};
use super::names::{Global, TypeIn};
use crate::program::DefinitionId;
use crate::syntax::ast::{DefinitionKind, Expression, Operator, Type};
use crate::terms::{Op, Parts, Term, holds};
use crate::vocabulary::{Name, word};

impl<'p> Evaluator<'p> {
    /// The declared type of what an expression names, as far as it is known.
    pub fn infer_type(&mut self, expression: &'p Expression) -> TypeIn<'p> {
        let (named, arguments) = expression.as_call();
        if let Expression::Name(name) = named
            && let Some(slot) = self.slot_named(*name)
        {
            return self.run.types[slot];
        }
        if let Some((Global::Definition(id), _)) = self.global_in(named) {
            let ty = match &self.program.definition(id).kind {
                DefinitionKind::ModuleParameter(ty) => ty,
                DefinitionKind::Value(variable) => &variable.ty,
                DefinitionKind::Behaviour(behaviour) => &behaviour.returns,
                _ => &Type::Unknown,
            };
            return TypeIn { module: id.module, ty };
        }
        let (base, name) = match (named, arguments) {
            (Expression::Name(word!("valueof")), [only]) => return self.infer_type(&only.value),
            (Expression::Modifies(parts), _) => return self.infer_type(&parts[0]),
            (Expression::Colon(parts), _) => return self.resolve_type_name(&parts[0]).0,
            (Expression::Form(word!("=>"), [_, ty]), _) => return self.resolve_type_name(ty).0,
            (Expression::Field(base, name), _) => (&**base, Some(*name)),
            (Expression::Index(parts), _) => (&parts[0], None),
            _ => return TypeIn::UNKNOWN,
        };
        let base = self.infer_type(base);
        self.names.member(base, name).0
    }

    /// The type that an expression such as the `T` of `T:?` names, and its term.
    pub fn resolve_type_name(&mut self, expression: &'p Expression) -> (TypeIn<'p>, Term) {
        let name = match (self.global_in(expression), expression) {
            (Some((Global::Definition(id), _)), _)
                if let DefinitionKind::Type(ty) = &self.program.definition(id).kind =>
            {
                let ty = TypeIn { module: id.module, ty };
                return (ty, self.get_type_term(ty, Some(id)));
            }
            (Some((_, name)), _) => name,
            (None, Expression::Field(parent, field)) => {
                let (parent, parent_term) = self.resolve_type_name(parent);
                let ty = self.names.member(parent, Some(*field)).0;
                return (ty, self.terms.make(Op::Type(*field, false), &[parent_term]));
            }
            (None, Expression::Index(parts)) => {
                let (list, list_term) = self.resolve_type_name(&parts[0]);
                let ty = self.names.member(list, None).0;
                return (ty, self.terms.make(Op::Type(word!("of"), false), &[list_term]));
            }
            _ => return (TypeIn::UNKNOWN, Term::NULL),
        };
        (TypeIn::UNKNOWN, self.terms.leaf(Op::Type(name, is_basic(name))))
    }

    /// Equal for types that are interchangeable, and null for an anonymous one. `definition` is the one that holds `ty`.
    pub fn get_type_term(&mut self, ty: TypeIn<'p>, definition: Option<DefinitionId>) -> Term {
        let key = (std::ptr::from_ref(ty.ty).addr(), definition.is_some());
        if let Some(&known) = self.caches.type_terms.get(&key) {
            return known;
        }
        let is_subtype = |ty: &Type| matches!(ty, Type::Subtype(_));
        let (mut base, mut subtype) = (definition, definition.filter(|_| is_subtype(ty.ty)));
        let found = self.names.follow(ty, |id, defined| {
            base = Some(id);
            subtype = subtype.or(is_subtype(defined).then_some(id));
        });
        let mut parts = Parts::from_iter(subtype.map(|id| self.behaviour_term(id)));
        let term = match (found.ty, base) {
            (&Type::Named { qualifier, name }, _) => {
                let name = qualifier.map_or(name, |qualifier| self.qualify_name(qualifier, name));
                self.terms.make(Op::Type(name, is_basic(name)), &parts)
            }
            (_, Some(base)) => {
                parts.push(self.behaviour_term(base));
                let is_own = matches!(found.ty, Type::Structure { .. } | Type::Enumerated(_));
                self.terms.make(Op::Type(self.program.definition(base).name, is_own), &parts)
            }
            _ => Term::NULL,
        };
        self.caches.type_terms.insert(key, term);
        term
    }

    pub fn infer_type_term(&mut self, expression: &'p Expression) -> Term {
        match (expression, expression.as_call()) {
            (Expression::Colon(parts), _) => self.resolve_type_name(&parts[0]).1,
            (_, (Expression::Name(word!("valueof")), [only])) => self.infer_type_term(&only.value),
            _ => {
                let ty = self.infer_type(expression);
                self.get_type_term(ty, None)
            }
        }
    }

    /// The type that a codec is given. A field or element may have encoding attributes in the type that contains it.
    pub fn infer_codec_type(&mut self, expression: &'p Expression) -> Term {
        let (parent, name) = match (expression, expression.as_call()) {
            (_, (Expression::Name(word!("valueof")), [only])) => return self.infer_codec_type(&only.value),
            (Expression::Field(parent, name), _) if self.global_in(expression).is_none() => {
                (&**parent, *name)
            }
            (Expression::Index(parts), _) => (&parts[0], word!("of")),
            _ => return self.infer_type_term(expression),
        };
        let parent = self.infer_codec_type(parent);
        self.terms.make(Op::Type(name, false), &[parent])
    }

    /// A message or template, with its type. The type is null for a specific value of a basic type.
    pub fn evaluate_message(&mut self, expression: &'p Expression) -> [Term; 2] {
        let outer = std::mem::replace(&mut self.run.message_depth, self.run.frames.len());
        let value = self.evaluate(expression);
        self.run.message_depth = outer;
        let ty = self.infer_type_term(expression);
        let is_plain = !self.terms.holds(value, holds::MATCHING)
            && matches!(self.terms.op(ty), Op::Type(name, _) if is_basic(name))
            && self.terms.parts(ty).is_empty();
        [if is_plain { Term::NULL } else { ty }, value]
    }

    /// The zero-based index of `list[index]`.
    pub fn evaluate_index(&mut self, [list, index]: &'p [Expression; 2]) -> Term {
        let (index, ty) = (self.evaluate(index), self.infer_type(list));
        self.normalise_index(index, ty)
    }

    /// Subtracts the first index of an array type. A port is only named by its index, which it keeps.
    pub fn normalise_index(&mut self, index: Term, list_type: TypeIn<'p>) -> Term {
        let TypeIn { module, ty } = self.names.resolve(list_type);
        let (Type::List(_, Some(first_index)), false) = (ty, matches!(ty.element(), Type::Port(_))) else {
            return index;
        };
        let first_index = self.evaluate_in_frame(first_index, Frame { module, ..*self.frame() });
        self.terms.binary(Operator::Subtract, index, first_index)
    }

    pub fn qualify_name(&mut self, qualifier: Name, name: Name) -> Name {
        let text = [qualifier, name].map(|part| self.terms.spelling(part)).join(".");
        self.terms.vocabulary.intern(&text)
    }
}

fn is_basic(name: Name) -> bool {
    matches!(
        name,
        word!("integer" | "float" | "boolean" | "charstring" | "bitstring" | "hexstring" | "octetstring")
    )
}
