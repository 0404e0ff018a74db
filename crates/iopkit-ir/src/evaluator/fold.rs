//! Constant folding: substitutes `in_capture` and evaluates the subexpressions that become constant.

use super::{Builtin, Environment, Expr, Fuel, Operator, ReadSet, Statement, VariableScope};
use crate::ids::EventKindId;
use crate::value::Value;

/// A function is inlined if its body has at most this many nodes and no calls.
const MAX_INLINED_NODES: usize = 12;
/// The fuel, in steps, that an operand may cost and still be folded.
const MAX_FOLDED_STEPS: usize = 16;

impl Expr {
    pub fn into_folded(mut self, in_capture: bool) -> Self {
        self.fold(in_capture);
        self
    }

    pub fn fold(&mut self, in_capture: bool) {
        self.subexpressions_mut().iter_mut().for_each(|part| part.fold(in_capture));
        let take = |part: &mut Expr| std::mem::replace(part, Expr::TRUE);
        let as_constant_bool =
            |part: &Expr| if let Expr::Const(Value::Bool(is_true)) = part { Some(*is_true) } else { None };
        *self = match self {
            Self::InCapture => Self::Const(in_capture.into()),
            Self::Binary(operator @ (Operator::And | Operator::Or), operands) => {
                let short_circuit_value = *operator == Operator::Or;
                match operands.each_ref().map(as_constant_bool) {
                    constants if constants.contains(&Some(short_circuit_value)) => {
                        Self::Const(short_circuit_value.into())
                    }
                    [Some(_), _] => take(&mut operands[1]),
                    [_, Some(_)] => take(&mut operands[0]),
                    _ => return,
                }
            }
            Self::Let(parts)
                if matches!(
                    parts[0],
                    Self::Const(_)
                        | Self::Slot(VariableScope::Fields | VariableScope::Keys | VariableScope::Machine, _)
                ) && !parts[1].ends_in_shared_body() =>
            {
                let [value, body] = &mut **parts;
                body.substitute(0, value);
                take(body)
            }
            Self::Body(body)
                if matches!(
                    ReadSet::from_expr(&body.0),
                    ReadSet { nodes: ..=MAX_INLINED_NODES, calls: false, .. }
                ) =>
            {
                Self::clone(&body.0).into_folded(in_capture)
            }
            Self::If(parts) => match as_constant_bool(&parts[0]) {
                Some(is_true) => take(&mut parts[if is_true { 1 } else { 2 }]),
                None => return,
            },
            Self::Builtin(Builtin::Surely, arguments) => {
                if arguments[0].can_be_true() {
                    return;
                }
                Self::FALSE
            }
            Self::Builtin(_, arguments) if arguments.contains(&Self::UNKNOWN) => Self::UNKNOWN,
            Self::Binary(operator, operands)
                if *operator != Operator::OrElse && operands.contains(&Self::UNKNOWN) =>
            {
                Self::UNKNOWN
            }
            Self::Comprehension(parts) if parts[0] == Self::UNKNOWN => Self::UNKNOWN,
            Self::Not(_) | Self::Binary(..) | Self::List(_) => {
                if !self
                    .subexpressions_mut()
                    .iter()
                    .all(|part| matches!(part, Self::Const(value) if is_small(value)))
                {
                    return;
                }
                Self::Const(Environment::new(&Fuel::default(), &[]).value(self))
            }
            _ => return,
        };
    }

    /// Returns false if this folded condition is false or unknown for every event.
    pub fn can_be_true(&self) -> bool {
        match self {
            Self::Const(value) => *value == Value::Bool(true),
            Self::Binary(Operator::And, operands) => operands.iter().all(Self::can_be_true),
            Self::Binary(Operator::Or, operands) => operands.iter().any(Self::can_be_true),
            _ => true,
        }
    }

    /// A shared body reads its arguments from the enclosing `Let` bindings, so those cannot be eliminated.
    fn ends_in_shared_body(&self) -> bool {
        match self {
            Self::Let(parts) => parts[1].ends_in_shared_body(),
            other => matches!(other, Self::Body(_)),
        }
    }

    /// Removes the binding with de Bruijn index `depth`, and replaces each read of it with `value`.
    fn substitute(&mut self, depth: usize, value: &Expr) {
        match self {
            Self::Local(index) if *index == depth => *self = value.clone(),
            Self::Local(index) => *index -= usize::from(*index > depth),
            _ => {
                let binding_count = usize::from(matches!(self, Self::Let(_) | Self::Comprehension(_)));
                for (index, part) in self.subexpressions_mut().iter_mut().enumerate() {
                    part.substitute(depth + if index == 0 { 0 } else { binding_count }, value);
                }
            }
        }
    }

    /// Evaluates an expression that reads no variable and no event.
    pub fn constant(&self, in_capture: bool, fuel: &Fuel) -> Value {
        Environment::new(fuel, &[]).value(&self.clone().into_folded(in_capture))
    }
}

/// Operations on larger values are left to run time, where they consume fuel.
fn is_small(value: &Value) -> bool {
    *value == Value::Unknown
        || Fuel::from_steps(MAX_FOLDED_STEPS).charge_value(value.clone()) != Value::Unknown
}

/// Folds `statements`, and removes each `Send` of a signal for which `has_receiver` is false.
pub fn fold_statements(
    statements: &mut Vec<Statement>,
    in_capture: bool,
    has_receiver: &dyn Fn(EventKindId) -> bool,
) {
    for mut statement in std::mem::take(statements) {
        match &mut statement {
            Statement::Assign { path, value, .. } => {
                path.iter_mut().chain([value]).for_each(|expr| expr.fold(in_capture))
            }
            Statement::Let(value, body) | Statement::For(value, body) => {
                value.fold(in_capture);
                fold_statements(body, in_capture, has_receiver);
                if body.is_empty() {
                    continue;
                }
            }
            Statement::If(condition, then, otherwise) => {
                condition.fold(in_capture);
                fold_statements(then, in_capture, has_receiver);
                fold_statements(otherwise, in_capture, has_receiver);
                if *condition == Expr::TRUE
                    || *condition == Expr::FALSE
                    || (then.is_empty() && otherwise.is_empty())
                {
                    statements.append(if *condition == Expr::FALSE { otherwise } else { then });
                    continue;
                }
            }
            Statement::Send(signal, _) if !has_receiver(*signal) => continue,
            Statement::Send(_, fields) => fields.iter_mut().for_each(|field| field.fold(in_capture)),
        }
        statements.push(statement);
    }
}
