//! Assignments and `modifies`, in which a compound literal keeps the parts that it does not mention.

use smallvec::SmallVec;

use super::evaluator::Evaluator;
use super::names::TypeIn;
use crate::syntax::ast::{Expression, Type};
use crate::terms::{Op, Parts, Term};
use crate::vocabulary::{Name, word};

/// An expression and its value. Only the syntax tells a partial update from a whole value.
#[derive(Clone, Copy)]
pub(super) struct Change<'p> {
    pub syntax: &'p Expression<'p>,
    pub value: Term,
}

impl<'p> Evaluator<'p> {
    /// The value of type `ty` that `change` makes of `base`.
    pub fn apply_change(&mut self, base: Term, change: Change<'p>, ty: TypeIn<'p>) -> Term {
        let Change { syntax, value } = change;
        if value == Term::DASH {
            return base;
        }
        if matches!(base, Term::UNBOUND | Term::OMIT)
            || !syntax.is_compound_literal()
            || matches!(self.terms.op(value), Op::Lost(..))
        {
            return self.coerce(value, ty);
        }
        let values = self.terms.owned_parts(value);
        let pair = |(syntax, &value)| Change { syntax, value };
        match (syntax, self.names.resolve(ty).ty) {
            (Expression::Fields(fields), _) => {
                let changes = fields
                    .iter()
                    .map(|(name, syntax)| (*name, Change { syntax, value: self.terms.field(value, *name) }));
                let changes: SmallVec<_, 12> = changes.collect();
                self.change_fields(base, &changes, ty)
            }
            (Expression::List(items), Type::Structure { is_union: false, fields, .. })
                if (1..=fields.len()).contains(&items.len()) =>
            {
                let changes = fields.iter().map(|field| field.0).zip(items.iter().zip(&values).map(pair));
                self.change_fields(base, &SmallVec::<_, 12>::from_iter(changes), ty)
            }
            (Expression::List(items), _) => {
                let element_type = self.names.member(ty, None).0;
                let elements = items.iter().zip(&values).map(pair).zip(0..).map(|(change, index)| {
                    let index = self.terms.integer(index);
                    self.change_member(base, index, change, element_type)
                });
                let elements: Parts = elements.collect();
                self.terms.make(Op::List, &elements)
            }
            (Expression::Indexed(items), _) => {
                let element_type = self.names.member(ty, None).0;
                items.iter().zip(values.as_chunks().0).fold(base, |list, ([_, syntax], &[index, value])| {
                    let index = self.normalise_index(index, ty);
                    let element = self.change_member(list, index, Change { syntax, value }, element_type);
                    self.terms.update(list, &[index], element, 0)
                })
            }
            _ => self.terms.apply(word!("modifies"), &[base, value]),
        }
    }

    fn change_member(&mut self, base: Term, step: Term, change: Change<'p>, member_type: TypeIn<'p>) -> Term {
        let is_update = change.value == Term::DASH || change.syntax.is_compound_literal();
        let former = if is_update { self.terms.select(base, step) } else { Term::UNBOUND };
        self.apply_change(former, change, member_type)
    }

    fn change_fields(&mut self, base: Term, changes: &[(Name, Change<'p>)], ty: TypeIn<'p>) -> Term {
        let base = self.expand_any_value(base, ty);
        let fields = changes.iter().map(|&(name, change)| {
            let (step, field_type) = (self.terms.leaf(Op::Field(name)), self.names.member(ty, Some(name)).0);
            (name, self.change_member(base, step, change, field_type))
        });
        let fields: SmallVec<_, 12> = fields.collect();
        let replaces_base = match self.names.resolve(ty).ty {
            Type::Structure { is_union, fields: declared, .. } => *is_union || declared.len() == fields.len(),
            // With the type missing, values that have one field each are taken for alternatives of a union.
            _ => fields.len() == 1 && self.terms.fields(base).len() == 1,
        };
        if replaces_base {
            return self.terms.record(fields);
        }
        fields.into_iter().fold(base, |record, (name, value)| {
            let step = self.terms.leaf(Op::Field(name));
            self.terms.update(record, &[step], value, 0)
        })
    }

    /// Rewrites `?` or `*` of a record type as a record of `?`, with `*` for each optional field.
    pub fn expand_any_value(&mut self, value: Term, ty: TypeIn<'p>) -> Term {
        if matches!(value, Term::ANY | Term::ANY_OR_OMIT)
            && let Type::Structure { is_union: false, fields, optional_fields } = self.names.resolve(ty).ty
        {
            let fields = fields.iter().map(|&(name, _)| {
                (name, if optional_fields.contains(&name) { Term::ANY_OR_OMIT } else { Term::ANY })
            });
            return self.terms.record(fields.collect());
        }
        value
    }

    /// Applies `optional "implicit omit"`: each optional field that `value` leaves unbound is omitted.
    pub fn omit_unbound_fields(&mut self, value: Term, ty: TypeIn<'p>) -> Term {
        let TypeIn { module, ty } = self.names.resolve(ty);
        match (ty, self.terms.op(value)) {
            (Type::Structure { fields, optional_fields, .. }, Op::Record(_)) => {
                let fields = fields.iter().filter_map(|(name, ty)| match self.terms.field(value, *name) {
                    Term::UNBOUND | Term::DASH => {
                        optional_fields.contains(name).then_some((*name, Term::OMIT))
                    }
                    field => Some((*name, self.omit_unbound_fields(field, TypeIn { module, ty }))),
                });
                let fields = fields.collect();
                self.terms.record(fields)
            }
            (Type::List(ty, _), Op::List) => {
                let mut elements = self.terms.owned_parts(value);
                elements
                    .iter_mut()
                    .for_each(|element| *element = self.omit_unbound_fields(*element, TypeIn { module, ty }));
                self.terms.make(Op::List, &elements)
            }
            _ => value,
        }
    }
}
