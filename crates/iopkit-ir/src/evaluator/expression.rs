//! Expressions and statements after type checking.

use std::sync::Arc;

use super::builtin::Builtin;
use super::flat_condition::FlatCondition;
use crate::guarantees::Guarantees;
use crate::ids::EventKindId;
use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    OrElse,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Index,
}

/// The variable scope that a slot belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableScope {
    /// The role's variables.
    Role,
    Keys,
    /// The event's fields, and after them its derived values.
    Fields,
    /// The machine's variables.
    Machine,
}

#[derive(Clone, Debug, PartialEq)]
#[repr(u8)]
pub enum Expr {
    Const(Value),
    Slot(VariableScope, usize),
    /// A de Bruijn index: 0 is the innermost binding.
    Local(usize),
    /// Replaced by a constant when the role is specialised.
    InCapture,
    /// Whether the event source has these guarantees. Replaced by a constant when the role is specialised.
    Guaranteed(Guarantees),
    Not(Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    If(Box<[Expr; 3]>),
    /// A value, and a body in which it is the innermost local.
    Let(Box<[Expr; 2]>),
    /// A function's body. The `Let`s around it bind its arguments.
    Body(SharedBody),
    Builtin(Builtin, Vec<Expr>),
    List(Vec<Expr>),
    /// A source, then a filter and an item in which its element is the innermost local.
    Comprehension(Box<[Expr; 3]>),
    /// Only in a specialised role.
    FlatCondition(Box<FlatCondition>),
}

/// A function's body, which its calls share. It reads only its arguments.
#[derive(Clone, Debug)]
pub struct SharedBody(pub Arc<Expr>);

impl PartialEq for SharedBody {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Expr {
    pub const TRUE: Self = Self::Const(Value::Bool(true));
    pub const UNKNOWN: Self = Self::Const(Value::Unknown);
    pub const FALSE: Self = Self::Const(Value::Bool(false));

    pub fn subexpressions_mut(&mut self) -> &mut [Expr] {
        match self {
            Self::Not(operand) => std::slice::from_mut(operand),
            Self::Binary(_, parts) | Self::Let(parts) => &mut parts[..],
            Self::If(parts) | Self::Comprehension(parts) => &mut parts[..],
            Self::Builtin(_, parts) | Self::List(parts) => parts,
            _ => &mut [],
        }
    }

    pub fn binary(operator: Operator, left: Self, right: Self) -> Self {
        Self::Binary(operator, Box::new([left, right]))
    }

    pub fn all(conditions: impl IntoIterator<Item = Self>) -> Self {
        Self::build_balanced_tree(Operator::And, conditions.into_iter().collect()).unwrap_or(Self::TRUE)
    }

    pub fn any(conditions: impl IntoIterator<Item = Self>) -> Self {
        Self::build_balanced_tree(Operator::Or, conditions.into_iter().collect()).unwrap_or(Self::FALSE)
    }

    /// Returns the operands of the outermost `and` operators, in source order.
    pub fn into_conjuncts(self) -> Vec<Self> {
        match self {
            Self::Binary(Operator::And, operands) => {
                operands.into_iter().flat_map(Self::into_conjuncts).collect()
            }
            other => vec![other],
        }
    }

    /// Builds a balanced tree, so that the depth is logarithmic in the number of `parts`.
    fn build_balanced_tree(operator: Operator, mut parts: Vec<Self>) -> Option<Self> {
        if parts.len() < 2 {
            return parts.pop();
        }
        let right_parts = parts.split_off(parts.len() / 2);
        Some(Self::binary(
            operator,
            Self::build_balanced_tree(operator, parts)?,
            Self::build_balanced_tree(operator, right_parts)?,
        ))
    }
}

#[derive(Clone, Debug)]
#[repr(u8)]
pub enum Statement {
    /// Writes a variable of the machine or, in a handler, of the role.
    Assign {
        variable: usize,
        path: Vec<Expr>,
        update: Update,
        value: Expr,
    },
    /// Binds a local for the nested statements.
    Let(Expr, Vec<Statement>),
    If(Expr, Vec<Statement>, Vec<Statement>),
    For(Expr, Vec<Statement>),
    Send(EventKindId, Vec<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    Set,
    Add,
    Subtract,
    /// Adds an item to a list.
    Push,
    /// Adds an item to a set.
    Insert,
    /// Removes an item from a list or set, or a key from a map.
    Remove,
}
