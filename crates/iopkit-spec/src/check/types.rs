//! Types, and the domains that say which of a type's values generation draws.

use std::fmt;
use std::sync::Arc;

use iopkit_ir::evaluator::{Expr, elements};
use iopkit_ir::{Text, Value, ValueConstraint, ValueSource};

use super::Checker;
use super::scope::Scope;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, Name, TypeExpr};

/// A range with more values than this is sampled at its two ends.
const SMALL_RANGE: i64 = 8;
const MAX_TYPE_SIZE: usize = 100;
const MAX_VARIANTS_NAMED: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// The type of `none`, and of anything that already has an error.
    Any,
    Bool,
    Int,
    Duration,
    Text,
    Enum(Arc<[Text]>),
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>, Box<Type>),
    Tuple(Vec<Type>),
}

impl Type {
    pub fn list(item: Type) -> Self {
        Self::List(Box::new(item))
    }

    /// The type that both fit, if there is one.
    pub fn unify(&self, other: &Type) -> Option<Type> {
        Some(match (self, other) {
            (Self::Any, known) | (known, Self::Any) => known.clone(),
            (Self::List(a), Self::List(b)) => Self::list(a.unify(b)?),
            (Self::Set(a), Self::Set(b)) => Self::Set(Box::new(a.unify(b)?)),
            (Self::Map(a, x), Self::Map(b, y)) => Self::Map(Box::new(a.unify(b)?), Box::new(x.unify(y)?)),
            (Self::Tuple(a), Self::Tuple(b)) if a.len() == b.len() => {
                Self::Tuple(a.iter().zip(b).map(|(a, b)| a.unify(b)).collect::<Option<_>>()?)
            }
            (Self::Enum(a), Self::Enum(b)) if Arc::ptr_eq(a, b) => self.clone(),
            _ => (self == other).then(|| self.clone())?,
        })
    }

    /// What a loop over this type binds.
    pub fn element(&self) -> Option<Type> {
        match self {
            Self::Any => Some(Self::Any),
            Self::List(item) | Self::Set(item) | Self::Map(item, _) => Some((**item).clone()),
            _ => None,
        }
    }

    fn size(&self) -> usize {
        1 + match self {
            Self::List(item) | Self::Set(item) => item.size(),
            Self::Map(key, value) => key.size() + value.size(),
            Self::Tuple(parts) => parts.iter().map(Self::size).sum(),
            _ => 0,
        }
    }

    /// What a variable holds until it is set.
    pub fn initial_value(&self) -> Value {
        match self {
            Self::Bool => false.into(),
            Self::Int | Self::Duration => Value::Int(0),
            _ => Value::None,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("_"),
            Self::Bool => f.write_str("bool"),
            Self::Int => f.write_str("int"),
            Self::Duration => f.write_str("duration"),
            Self::Text => f.write_str("text"),
            Self::Enum(variants) if variants.len() > MAX_VARIANTS_NAMED => {
                write!(f, "enum {{ {}, ... }}", variants[..MAX_VARIANTS_NAMED].join(", "))
            }
            Self::Enum(variants) => write!(f, "enum {{ {} }}", variants.join(", ")),
            Self::List(item) => write!(f, "list<{item}>"),
            Self::Set(item) => write!(f, "set<{item}>"),
            Self::Map(key, value) => write!(f, "map<{key}, {value}>"),
            Self::Tuple(parts) => {
                write!(f, "({})", parts.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

#[derive(Clone, Debug)]
pub struct Domain {
    pub of: Type,
    pub draw: ValueSource,
    pub legal: ValueConstraint,
}

impl Domain {
    fn plain(of: Type) -> Self {
        let samples = match &of {
            Type::Bool => vec![false.into(), true.into()],
            Type::Text => vec!["".into()],
            Type::Enum(variants) => variants.iter().cloned().map(Value::Text).collect(),
            other => vec![other.initial_value()],
        };
        let legal = if let Type::Enum(variants) = &of {
            ValueConstraint::OneOf(variants.clone())
        } else {
            ValueConstraint::Any
        };
        Self { of, draw: ValueSource::Samples(samples.into()), legal }
    }
}

impl Checker<'_> {
    pub fn domain(&mut self, declared: &ast::Domain) -> Domain {
        let mut domain = self.type_expression(&declared.of);
        if let Some(samples) = &declared.samples {
            let values = self.constant(samples, &Type::list(domain.of.clone()));
            domain.draw = ValueSource::Samples(elements(&values).cloned().collect());
        }
        if let Some(template) = &declared.fresh {
            if !matches!(domain.of, Type::Int | Type::Text | Type::Any) || !template.text.contains("{}") {
                self.report(Diagnostic::error(
                    template.span,
                    "`fresh` takes a number, or text with `{}` in its template",
                ));
            }
            let template = (domain.of == Type::Text).then(|| template.text.clone());
            domain.draw = ValueSource::Fresh { sequence: self.sequences, template };
            self.sequences += 1;
        }
        domain
    }

    pub fn type_expression(&mut self, written: &TypeExpr) -> Domain {
        match written {
            &TypeExpr::Range(low, high, span) => {
                if low > high {
                    self.report(Diagnostic::error(span, "this range is empty"));
                }
                let samples = if high.saturating_sub(low) < SMALL_RANGE {
                    (low..=high).collect()
                } else {
                    vec![low, high]
                };
                let draw = ValueSource::Samples(samples.into_iter().map(Value::Int).collect());
                Domain { of: Type::Int, draw, legal: ValueConstraint::Range(low, high) }
            }
            TypeExpr::Tuple(parts) => {
                Domain::plain(Type::Tuple(parts.iter().map(|part| self.type_expression(part).of).collect()))
            }
            TypeExpr::Enum(names) => {
                let of = Type::Enum(names.iter().map(|name| name.text.clone()).collect());
                for name in names {
                    self.define_constant(name, Expr::Const(Value::Text(name.text.clone())), of.clone());
                }
                Domain::plain(of)
            }
            TypeExpr::Named(name, arguments) => {
                let arguments: Vec<Type> =
                    arguments.iter().map(|argument| self.type_expression(argument).of).collect();
                let domain = self.named_type(name, &arguments);
                Domain { of: self.limit_type(domain.of, name.span), ..domain }
            }
        }
    }

    fn named_type(&mut self, name: &Name, arguments: &[Type]) -> Domain {
        let boxed = |of: &Type| Box::new(of.clone());
        Domain::plain(match (name.text.as_str(), arguments) {
            ("bool", []) => Type::Bool,
            ("int", []) => Type::Int,
            ("duration", []) => Type::Duration,
            ("text", []) => Type::Text,
            ("list", [item]) => Type::List(boxed(item)),
            ("set", [item]) => Type::Set(boxed(item)),
            ("map", [key, value]) => Type::Map(boxed(key), boxed(value)),
            ("list" | "set" | "map", _) | (_, [_, ..]) => {
                let help = "only `list<T>`, `set<T>` and `map<K, V>` take types";
                self.report(Diagnostic::error(name.span, "wrong number of types in `<>`").help(help));
                Type::Any
            }
            _ => {
                let built_in = ["bool", "int", "duration", "text"];
                match self.types.resolve(name, "type", &built_in, &mut self.notes) {
                    Some(domain) => return domain.clone(),
                    None => Type::Any,
                }
            }
        })
    }

    pub fn limit_type(&mut self, of: Type, span: Span) -> Type {
        if of.size() <= MAX_TYPE_SIZE {
            return of;
        }
        self.report(Diagnostic::error(span, format!("this type has more than {MAX_TYPE_SIZE} parts")));
        Type::Any
    }

    /// The value of an expression that reads no variable and no event.
    pub fn constant(&mut self, written: &ast::Expr, expected: &Type) -> Value {
        let expr = self.expect(written, expected, &Scope::default());
        self.compute(&expr, false, written.span)
    }
}
