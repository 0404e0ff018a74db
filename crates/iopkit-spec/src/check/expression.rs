//! Type-checks expressions and compiles them.

use iopkit_ir::Value;
use iopkit_ir::evaluator::{Expr, Operator, VariableScope};

use super::Checker;
use super::scope::{Scope, Table};
use super::types::Type;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, ExprKind, Name};

/// Limits on a specification once `let`s, constants and functions are put in place.
pub const MAX_DEPTH: usize = 200;
const MAX_NODES: usize = 5_000_000;

pub type Typed = (Expr, Type);

pub const INVALID: Typed = (Expr::Const(Value::None), Type::Any);

impl Checker<'_> {
    pub fn expect(&mut self, written: &ast::Expr, expected: &Type, scope: &Scope) -> Expr {
        let (expr, found) = self.expression(written, scope);
        self.agree(expected, &found, written.span);
        expr
    }

    pub fn condition(&mut self, written: Option<&ast::Expr>, scope: &Scope) -> Expr {
        written.map_or(Expr::TRUE, |written| self.expect(written, &Type::Bool, scope))
    }

    pub fn agree(&mut self, expected: &Type, found: &Type, span: Span) -> Type {
        expected.unify(found).unwrap_or_else(|| {
            let mismatch = Diagnostic::error(span, format!("expected `{expected}`, found `{found}`"));
            self.report(match (expected, found) {
                (Type::Duration, Type::Int) => mismatch.help("give it a unit, as in `2s` or `500ms`"),
                _ => mismatch,
            });
            Type::Any
        })
    }

    pub fn element_of(&mut self, collection: &Type, span: Span) -> Type {
        collection.element().unwrap_or_else(|| {
            self.report(Diagnostic::error(
                span,
                format!("expected a list, set or map, found `{collection}`"),
            ));
            Type::Any
        })
    }

    /// Accounts for something of this size at the current depth, and says whether it is within the limits.
    pub fn admit(&mut self, nodes: usize, depth: usize, span: Span) -> bool {
        self.nodes = self.nodes.saturating_add(nodes);
        self.deepest = self.deepest.max(self.depth + depth);
        let fits = self.nodes <= MAX_NODES && self.depth + depth <= MAX_DEPTH;
        if !fits && self.too_large.is_none() {
            let message = format!(
                "once names and included roles are put in place, the specification has over {MAX_NODES} parts or {MAX_DEPTH} levels"
            );
            self.too_large = Some(Diagnostic::error(span, message));
        }
        fits
    }

    pub fn expression(&mut self, written: &ast::Expr, scope: &Scope) -> Typed {
        if !self.admit(1, 1, written.span) {
            return INVALID;
        }
        self.depth += 1;
        let (expr, of) = self.expression_kind(written, scope);
        self.depth -= 1;
        (expr, self.limit_type(of, written.span))
    }

    fn expression_kind(&mut self, written: &ast::Expr, scope: &Scope) -> Typed {
        match &written.kind {
            ExprKind::Literal(value) => {
                let of = match value {
                    Value::Bool(_) => Type::Bool,
                    Value::Int(_) => Type::Int,
                    Value::Text(_) | Value::Bytes(_) => Type::Text,
                    _ => Type::Any,
                };
                (Expr::Const(value.clone()), of)
            }
            ExprKind::Milliseconds(count) => (Expr::Const(Value::Int(*count)), Type::Duration),
            ExprKind::Name(name) => self.name(name, scope),
            ExprKind::Field(name) => self.field(name, scope),
            ExprKind::Own(name) => self.own(name, scope).unwrap_or_else(|| self.unknown_name(name, scope)),
            ExprKind::Not(operand) => {
                (Expr::Not(Box::new(self.expect(operand, &Type::Bool, scope))), Type::Bool)
            }
            ExprKind::Binary(operator, operands) => self.binary(*operator, operands, scope),
            ExprKind::If(parts) => {
                let condition = self.expect(&parts[0], &Type::Bool, scope);
                let [(then, first), (otherwise, second)] =
                    [1, 2].map(|part| self.expression(&parts[part], scope));
                (Expr::If(Box::new([condition, then, otherwise])), self.agree(&first, &second, parts[2].span))
            }
            ExprKind::Let(name, parts) => {
                let (value, of) = self.expression(&parts[0], scope);
                let (body, result) = self.expression(&parts[1], &scope.with_local(name, of));
                (Expr::Let(Box::new([value, body])), result)
            }
            ExprKind::Call(name, arguments) => self.call(name, arguments, scope),
            ExprKind::List(items) => {
                let mut item_type = Type::Any;
                let compiled = items.iter().map(|item| {
                    let (expr, of) = self.expression(item, scope);
                    item_type = self.agree(&item_type, &of, item.span);
                    expr
                });
                (list(compiled.collect()), Type::list(item_type))
            }
            ExprKind::Tuple(parts) => {
                let (parts, types) = parts.iter().map(|part| self.expression(part, scope)).unzip();
                (list(parts), Type::Tuple(types))
            }
            ExprKind::Comprehension { item, variable, source, filter } => {
                let (collection, of) = self.expression(source, scope);
                let inner = scope.with_local(variable, self.element_of(&of, source.span));
                let (item, item_type) = self.expression(item, &inner);
                let filter = self.condition(filter.as_deref(), &inner);
                (Expr::Comprehension(Box::new([collection, filter, item])), Type::list(item_type))
            }
        }
    }

    fn binary(&mut self, operator: Operator, operands: &[ast::Expr; 2], scope: &Scope) -> Typed {
        let [(left, left_type), (right, right_type)] =
            operands.each_ref().map(|operand| self.expression(operand, scope));
        let [left_span, right_span] = operands.each_ref().map(|operand| operand.span);
        let result = match (operator, &left_type, &right_type) {
            (Operator::And | Operator::Or, ..) => {
                self.agree(&Type::Bool, &left_type, left_span);
                self.agree(&Type::Bool, &right_type, right_span)
            }
            (Operator::In, _, Type::Text) => {
                self.agree(&Type::Text, &left_type, left_span);
                Type::Bool
            }
            (Operator::In, ..) => {
                let item = self.element_of(&right_type, right_span);
                self.agree(&item, &left_type, left_span);
                Type::Bool
            }
            (Operator::Index, ..) => self.indexed(&left_type, left_span, (&right, &right_type), right_span),
            (Operator::OrElse, ..)
            | (Operator::Add, Type::Text | Type::List(_), _)
            | (Operator::Add, Type::Any, Type::Text | Type::List(_)) => {
                self.agree(&left_type, &right_type, right_span)
            }
            (Operator::Multiply | Operator::Divide, Type::Duration, Type::Int)
            | (Operator::Multiply, Type::Int, Type::Duration)
            | (Operator::Add | Operator::Subtract, Type::Duration, Type::Duration) => Type::Duration,
            (
                Operator::Add
                | Operator::Subtract
                | Operator::Multiply
                | Operator::Divide
                | Operator::Remainder,
                ..,
            ) => {
                let is_number = |of: &Type| matches!(of, Type::Any | Type::Int | Type::Duration);
                if [&left_type, &right_type].contains(&&Type::Any)
                    && is_number(&left_type)
                    && is_number(&right_type)
                {
                    Type::Any
                } else {
                    self.agree(&Type::Int, &left_type, left_span);
                    self.agree(&Type::Int, &right_type, right_span)
                }
            }
            _ => {
                self.agree(&left_type, &right_type, right_span);
                Type::Bool
            }
        };
        (Expr::binary(operator, left, right), result)
    }

    pub fn indexed(
        &mut self,
        container: &Type,
        span: Span,
        (index, of): (&Expr, &Type),
        index_span: Span,
    ) -> Type {
        let (expected, result) = match (container, index) {
            (Type::Any, _) => return Type::Any,
            (Type::List(item), _) => (&Type::Int, &**item),
            (Type::Map(key, value), _) => (&**key, &**value),
            (Type::Tuple(parts), Expr::Const(Value::Int(at))) if (0..parts.len() as i64).contains(at) => {
                (&Type::Int, &parts[*at as usize])
            }
            _ => {
                let help = "a list or a map can be indexed, and a tuple by a number within it";
                self.report(
                    Diagnostic::error(span, format!("cannot index `{container}` like this")).help(help),
                );
                return Type::Any;
            }
        };
        self.agree(expected, of, index_span);
        result.clone()
    }

    fn slot(&mut self, table: &Table<Type>, name: &Name, scope_values: VariableScope) -> Option<Typed> {
        table.find(name, &mut self.notes).map(|(index, of)| (Expr::Slot(scope_values, index), of.clone()))
    }

    pub fn field(&mut self, name: &Name, scope: &Scope) -> Typed {
        let Some(event) = scope.event else {
            self.report(Diagnostic::error(name.span, "there is no message to read a field of here"));
            return INVALID;
        };
        self.field_index(event, name)
            .map_or(INVALID, |(index, of)| (Expr::Slot(VariableScope::Fields, index), of))
    }

    /// A key or variable of the machine.
    fn own(&mut self, name: &Name, scope: &Scope) -> Option<Typed> {
        let machine = scope.machine?;
        let Some((index, of)) = machine.keys.find(name, &mut self.notes) else {
            return self.slot(&machine.vars, name, VariableScope::Machine);
        };
        Some((
            scope.key_sources.get(index).cloned().flatten().unwrap_or(Expr::Slot(VariableScope::Keys, index)),
            of.clone(),
        ))
    }

    fn name(&mut self, name: &Name, scope: &Scope) -> Typed {
        if let Some((index, local)) =
            scope.locals.iter().rev().enumerate().find(|(_, local)| local.name.text == name.text)
        {
            return (Expr::Local(index), local.refer(name.span, &mut self.notes).clone());
        }
        let is_field = scope.event.is_some_and(|event| event.fields.index(&name.text).is_some());
        if let Some(own) = self.own(name, scope) {
            if is_field && matches!(own.0, Expr::Slot(VariableScope::Machine, _)) {
                let text = &name.text;
                let ambiguous =
                    Diagnostic::error(name.span, format!("`{text}` is both a field and a variable"));
                self.report(ambiguous.help(format!("write `msg.{text}` or `self.{text}`")));
            }
            return own;
        }
        if is_field {
            return self.field(name, scope);
        }
        if let Some(role) = scope.role {
            let visible = role.lets.entries.len() - scope.hidden_lets;
            if let Some((index, definition)) =
                role.lets.find(name, &mut self.notes).filter(|(index, _)| *index < visible)
            {
                let hidden_lets = role.lets.entries.len() - index;
                return self.expression(
                    definition,
                    &Scope { role: scope.role, event: scope.event, hidden_lets, ..Scope::default() },
                );
            }
            if let Some(fact) = self.slot(&role.facts, name, VariableScope::Role) {
                return fact;
            }
        }
        if name.text == "in_capture" {
            return (Expr::InCapture, Type::Bool);
        }
        let constant = self.constants.find(name, &mut self.notes).map(|(_, constant)| constant.clone());
        constant.unwrap_or_else(|| self.unknown_name(name, scope))
    }

    fn unknown_name(&mut self, name: &Name, scope: &Scope) -> Typed {
        let candidates = (scope.locals.iter().map(|local| local.name.text.as_str()))
            .chain(scope.machine.iter().flat_map(|machine| machine.keys.names().chain(machine.vars.names())))
            .chain(scope.event.iter().flat_map(|event| event.fields.names()))
            .chain(scope.role.iter().flat_map(|role| role.facts.names().chain(role.lets.names())))
            .chain(self.constants.names())
            .chain(["in_capture"]);
        let place =
            scope.event.map(|event| format!(" in a rule on `{}`", event.compiled.name())).unwrap_or_default();
        let unknown = Diagnostic::error(name.span, format!("unknown name `{}`{place}", name.text));
        self.notes.report_near(unknown, &name.text, candidates);
        INVALID
    }
}

/// A list of constants is built once.
fn list(items: Vec<Expr>) -> Expr {
    let constant = |item: &Expr| if let Expr::Const(value) = item { Some(value.clone()) } else { None };
    items
        .iter()
        .map(constant)
        .collect::<Option<Vec<_>>>()
        .map_or(Expr::List(items), |values| Expr::Const(values.into()))
}
