//! The syntax tree of one `.iop` file.

use iopkit_ir::evaluator::Operator;
use iopkit_ir::role::Modality;
use iopkit_ir::{Direction, Guarantees, Text, Value};

use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Name {
    pub text: Text,
    pub span: Span,
}

#[derive(Debug)]
pub enum Item {
    Import(Name),
    Protocol(Vec<FieldValue>),
    Const(Name, Expr),
    Type(Name, Domain),
    Message(Message),
    Function(Function),
    Role(Role),
    System(System),
}

#[derive(Debug)]
pub enum TypeExpr {
    Named(Name, Vec<TypeExpr>),
    Range(i64, i64, Span),
    Tuple(Vec<TypeExpr>),
    Enum(Vec<Name>),
}

/// A type with the values that generation draws for it.
#[derive(Debug)]
pub struct Domain {
    pub of: TypeExpr,
    pub samples: Option<Expr>,
    /// The template of a new text value.
    pub fresh: Option<Name>,
}

/// A message's field, a variable or a parameter.
#[derive(Debug)]
pub struct Field {
    pub name: Name,
    pub is_secret: bool,
    pub domain: Domain,
    pub default: Option<Expr>,
}

#[derive(Debug)]
pub struct Message {
    pub names: Vec<Name>,
    pub bases: Vec<Name>,
    pub fields: Vec<Field>,
}

#[derive(Debug)]
pub struct Function {
    pub name: Name,
    pub parameters: Vec<Field>,
    pub result: TypeExpr,
    pub body: Expr,
}

#[derive(Debug)]
pub struct Role {
    pub name: Name,
    pub items: Vec<RoleItem>,
}

#[derive(Debug)]
pub enum RoleItem {
    Include(Name),
    Ports { lower: bool, names: Vec<Name> },
    Var(Field, Guarantees),
    Caseless(Vec<Name>),
    Let(Name, Expr),
    Function(Function),
    Signal(Message),
    Handler { events: Vec<Events>, guard: Option<Expr>, needs: Guarantees, body: Vec<Statement> },
    Ignore { events: Vec<Events>, guard: Option<Expr> },
    Rule(Box<Transition>),
    Machine(Machine),
}

/// `port?MESSAGE`, `port!(A | B)` or, with no port, the signal `?Name`.
#[derive(Debug)]
pub struct Events {
    pub port: Option<Name>,
    pub direction: Direction,
    pub messages: Vec<Name>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Machine {
    pub name: Name,
    pub keys: Vec<Name>,
    pub condition: Option<Expr>,
    pub needs: Guarantees,
    pub implied_by: Option<Name>,
    pub clause: Option<Text>,
    pub items: Vec<MachineItem>,
}

#[derive(Debug)]
pub enum MachineItem {
    Var(Field),
    Final(Vec<Name>),
    Lifetime(Expr),
    Sees { events: Vec<Events>, filter: Option<Expr>, keys: Option<Vec<Expr>> },
    Transition(Box<Transition>),
}

#[derive(Debug)]
pub struct Transition {
    /// Empty for `any`.
    pub sources: Vec<Name>,
    pub target: Option<Name>,
    pub trigger: Trigger,
    pub pattern: Vec<FieldValue>,
    pub guard: Option<Expr>,
    pub modality: Option<(Modality, Span)>,
    pub within: Option<Expr>,
    pub is_immediate: bool,
    pub needs: Guarantees,
    pub confirming_state: Option<Name>,
    pub is_per_hop: bool,
    pub clause: Option<Text>,
    pub trials: Vec<Vec<FieldValue>>,
    pub actions: Vec<Statement>,
    pub doc: Option<Text>,
    /// The event, pattern and guard.
    pub event_span: Span,
    /// The same, from the first state on.
    pub span: Span,
}

#[derive(Debug)]
pub enum Trigger {
    Events(Vec<Events>),
    Internal,
    After(Expr, Option<Expr>),
}

#[derive(Debug)]
pub struct FieldValue {
    pub name: Name,
    pub value: Expr,
}

#[derive(Debug)]
pub struct System {
    pub name: Name,
    pub items: Vec<SystemItem>,
}

#[derive(Debug)]
pub enum SystemItem {
    Party { name: Name, role: Name },
    Link { ends: [(Name, Name); 2], properties: Vec<Name> },
    Setting(Name, Expr),
    Waive(Name),
    Purpose { name: Name, text: Name },
}

#[derive(Debug)]
pub enum Statement {
    Assign { variable: Name, path: Vec<Expr>, operator: Option<Operator>, value: Expr },
    Keep(Vec<Name>),
    Let(Name, Expr),
    If(Expr, Vec<Statement>, Vec<Statement>),
    For(Name, Expr, Vec<Statement>),
    Send(Name, Vec<FieldValue>),
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    Literal(Value),
    Milliseconds(i64),
    Name(Name),
    /// `msg.name`
    Field(Name),
    /// `self.name`
    Own(Name),
    Not(Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    If(Box<[Expr; 3]>),
    Let(Name, Box<[Expr; 2]>),
    Call(Name, Vec<Expr>),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Comprehension {
        item: Box<Expr>,
        variable: Name,
        source: Box<Expr>,
        filter: Option<Box<Expr>>,
    },
}
