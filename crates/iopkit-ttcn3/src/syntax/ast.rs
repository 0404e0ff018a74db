//! Syntax trees. They keep what behaviour depends on, and drop the rest. Their nodes live in an arena.

use hashbrown::HashMap;

use crate::vocabulary::{Name, word};

#[derive(Debug, Default)]
pub(crate) struct Module<'a> {
    pub name: Name,
    pub imports: Vec<Import<'a>>,
    pub definitions: Vec<Definition<'a>>,
    pub by_name: HashMap<Name, u32>,
    /// Each enumerated item's number, unless two types disagree on it.
    pub enumerated: HashMap<Name, Option<i32>>,
    /// The names that are called or referred to, with repeats.
    pub called: Vec<Name>,
    /// The encoding attributes of its imports.
    pub import_attributes: Vec<Name>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Import<'a> {
    pub module: Name,
    pub alias: Option<Name>,
    pub is_public: bool,
    /// The names in its list, and whether the list says what to leave out.
    pub listed: &'a [Name],
    pub excepts: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Definition<'a> {
    pub name: Name,
    pub first_line: u32,
    pub last_line: u32,
    pub is_private: bool,
    pub kind: DefinitionKind<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum DefinitionKind<'a> {
    Type(Type<'a>),
    ModuleParameter(Type<'a>),
    /// A constant or a template.
    Value(&'a Variable<'a>),
    Behaviour(&'a Behaviour<'a>),
    /// It has a syntax error.
    Broken {
        is_test: bool,
    },
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Type<'a> {
    #[default]
    Unknown,
    Timer,
    /// A port, with its port type.
    Port(&'a Type<'a>),
    /// The qualifier is a module, or a type of which this is a field.
    Named {
        qualifier: Option<Name>,
        name: Name,
    },
    Structure {
        is_union: bool,
        fields: &'a [(Name, Type<'a>)],
        optional_fields: &'a [Name],
    },
    /// The element type and, for an array that is declared with an index range, its first index.
    List(&'a Type<'a>, Option<&'a Expression<'a>>),
    /// An alias with a restriction or with encoding attributes, which is not interchangeable with its base type.
    Subtype(&'a Type<'a>),
    /// The type of a `@lazy` or `@fuzzy` variable or parameter.
    Deferred {
        is_fuzzy: bool,
        ty: &'a Type<'a>,
    },
    Enumerated(&'a [(Name, Option<i32>)]),
    Component {
        extends: &'a [Type<'a>],
        members: &'a [Variable<'a>],
    },
}

impl Type<'_> {
    /// The type without its array dimensions.
    pub fn element(&self) -> &Self {
        if let Self::List(element, _) = self { element.element() } else { self }
    }
}

/// A variable, constant, template, timer or port.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Variable<'a> {
    pub name: Name,
    pub ty: Type<'a>,
    pub dimensions: &'a [Expression<'a>],
    pub parameters: &'a [Parameter<'a>],
    pub modifies: Option<Expression<'a>>,
    pub value: Option<Expression<'a>>,
    pub attributes: Attributes<'a>,
}

/// The attributes of a `with` clause that affect behaviour.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Attributes<'a> {
    /// The clause's text, if it has an `encode`, `variant` or `erroneous` attribute.
    pub encoding: Option<&'a Expression<'a>>,
    /// The value of the `optional` attribute.
    pub is_implicit_omit: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Passing {
    In,
    Out,
    InOut,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Parameter<'a> {
    pub name: Name,
    pub ty: Type<'a>,
    pub passing: Passing,
    pub default: Option<Expression<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BehaviourKind {
    Function,
    External,
    Altstep,
    Test,
    Control,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Behaviour<'a> {
    pub kind: BehaviourKind,
    pub parameters: &'a [Parameter<'a>],
    pub runs_on: Option<Type<'a>>,
    pub system: Option<Type<'a>>,
    pub returns: Type<'a>,
    /// For an altstep, its local definitions.
    pub body: Block<'a>,
    pub branches: &'a [Branch<'a>],
    /// It holds a `setverdict` that is not plainly a pass.
    pub can_fail: bool,
    /// An external function without side effects: it is `@deterministic`, or declared to encode or decode.
    pub is_pure: bool,
}

pub(crate) type Block<'a> = &'a [Statement<'a>];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Statement<'a> {
    pub line: u32,
    pub kind: StatementKind<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum StatementKind<'a> {
    Declare(&'a [Variable<'a>]),
    Assign(Expression<'a>, Expression<'a>),
    Do(Operation<'a>),
    Block(Block<'a>),
    If {
        arms: &'a [Arm<'a>],
        otherwise: Block<'a>,
    },
    /// A case with no templates is the `else`.
    Select {
        is_union: bool,
        subject: Expression<'a>,
        cases: &'a [Case<'a>],
    },
    Loop(&'a Loop<'a>),
    Alt {
        branches: &'a [Branch<'a>],
        no_defaults: bool,
    },
    Interleave {
        branches: &'a [Branch<'a>],
        no_defaults: bool,
    },
    Try {
        body: Block<'a>,
        message: Name,
        handler: Block<'a>,
    },
    Return(Option<Expression<'a>>),
    Label(Name),
    Goto(Name),
    Break,
    Continue,
    Repeat,
    /// A construct that is parsed, and that no model can show.
    Unmodelled(crate::Limit),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Arm<'a> {
    pub line: u32,
    pub condition: Expression<'a>,
    pub body: Block<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Case<'a> {
    pub line: u32,
    pub templates: &'a [Expression<'a>],
    pub body: Block<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Loop<'a> {
    pub start: Block<'a>,
    pub condition: Expression<'a>,
    pub tests_first: bool,
    pub body: Block<'a>,
    pub step: Block<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Branch<'a> {
    pub line: u32,
    pub guard: Option<Expression<'a>>,
    /// None for `[else]`.
    pub operation: Option<Operation<'a>>,
    pub body: Block<'a>,
}

/// A call or a port, timer or component operation, with its clauses.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operation<'a> {
    pub call: Expression<'a>,
    pub clauses: Option<&'a Clauses<'a>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Clauses<'a> {
    /// After `to` or `from`.
    pub peer: Option<Expression<'a>>,
    /// The operation inside a `check`.
    pub checked: Option<Expression<'a>>,
    pub redirects: &'a [Redirect<'a>],
    /// The branches after a `call`.
    pub responses: &'a [Branch<'a>],
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Redirect<'a> {
    pub target: Expression<'a>,
    /// The fields that lead from the received value to what is stored. `sender` and the like count as fields.
    pub source: &'a [Name],
    /// The encoding of `@decoded`, and the index for each `[` in `source`.
    pub operands: &'a [Expression<'a>],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Alphabet {
    Characters,
    Bits,
    Hex,
    Octets,
}

impl Alphabet {
    pub fn radix(self) -> Option<u32> {
        match self {
            Self::Characters => None,
            Self::Bits => Some(2),
            Self::Hex | Self::Octets => Some(16),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Expression<'a> {
    Integer(i64),
    Float(f64),
    Boolean(bool),
    Text(Alphabet, &'a str),
    /// A string with bytes that are not UTF-8.
    Undecoded,
    Omit,
    Any,
    AnyOrOmit,
    /// `-`: not changed, or left to its default.
    Dash,
    Name(Name),
    Field(&'a Expression<'a>, Name),
    Index(&'a [Expression<'a>; 2]),
    Call(&'a Call<'a>),
    Not(&'a Expression<'a>),
    /// Operators of one precedence, from left to right.
    Chain(&'a Expression<'a>, &'a [(Operator, Expression<'a>)]),
    List(&'a [Expression<'a>]),
    Fields(&'a [(Name, Expression<'a>)]),
    Indexed(&'a [[Expression<'a>; 2]]),
    /// `a : b`, a typed template or a component's port.
    Colon(&'a [Expression<'a>; 2]),
    Modifies(&'a [Expression<'a>; 2]),
    /// Any other construct, by name, such as a range or a pattern.
    Form(Name, &'a [Expression<'a>]),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Call<'a> {
    pub callee: Expression<'a>,
    pub arguments: &'a [Argument<'a>],
    pub line: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Argument<'a> {
    pub name: Option<Name>,
    pub value: Expression<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operator {
    Or,
    Xor,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    ShiftLeft,
    ShiftRight,
    RotateLeft,
    RotateRight,
    BitOr,
    BitXor,
    BitAnd,
    Add,
    Subtract,
    Concatenate,
    Multiply,
    Divide,
    Modulo,
    Remainder,
}

macro_rules! spellings {
    ($($text:literal $operator:ident $precedence:literal,)*) => {
        impl Operator {
            /// The operator and its precedence, in which higher binds tighter.
            pub fn named(name: Name) -> Option<(Self, u8)> {
                match name {
                    $(word!($text) => Some((Self::$operator, $precedence)),)*
                    _ => None,
                }
            }

            pub fn text(self) -> &'static str {
                match self {
                    $(Self::$operator => $text,)*
                }
            }
        }
    };
}

spellings! {
    "or" Or 1, "xor" Xor 2, "and" And 3,
    "==" Equal 5, "!=" NotEqual 5,
    "<" Less 6, "<=" LessOrEqual 6, ">" Greater 6, ">=" GreaterOrEqual 6,
    "<<" ShiftLeft 7, ">>" ShiftRight 7, "<@" RotateLeft 7, "@>" RotateRight 7,
    "or4b" BitOr 8, "xor4b" BitXor 9, "and4b" BitAnd 10,
    "+" Add 12, "-" Subtract 12, "&" Concatenate 12,
    "*" Multiply 13, "/" Divide 13, "mod" Modulo 13, "rem" Remainder 13,
}

impl<'a> Expression<'a> {
    /// The bounds of `lower .. upper`.
    pub fn as_range(&self) -> Option<&'a [Self; 2]> {
        if let Self::Form(word!(".."), bounds) = *self { bounds.try_into().ok() } else { None }
    }

    /// Whether it is written in braces, so that an assignment keeps what it does not mention.
    pub fn is_compound_literal(&self) -> bool {
        matches!(self, Self::Fields(_) | Self::List(_) | Self::Indexed(_) | Self::Form(word!("mixed"), _))
    }

    /// Splits a call into what is called and its arguments. Anything else has no arguments.
    pub fn as_call(&self) -> (&Self, &[Argument<'_>]) {
        match self {
            Self::Call(call) => (&call.callee, call.arguments),
            _ => (self, &[]),
        }
    }

    /// The variable that fields and indices lead into.
    pub fn root_name(&self) -> Option<Name> {
        match self {
            Self::Field(base, _) => base.root_name(),
            Self::Index(parts) => parts[0].root_name(),
            _ => self.last_name(),
        }
    }

    /// The name, without the module that may qualify it.
    pub fn last_name(&self) -> Option<Name> {
        match self {
            Self::Name(name) | Self::Field(_, name) => Some(*name),
            _ => None,
        }
    }
}

impl Statement<'_> {
    /// Whether `is_wanted` says yes of this statement or one inside it. Where it says nothing, the search goes no deeper.
    pub fn holds(&self, is_wanted: &impl Fn(&StatementKind) -> Option<bool>) -> bool {
        let answer = is_wanted(&self.kind);
        if answer != Some(false) {
            return answer.is_some();
        }
        let within = |block: Block| block.iter().any(|statement| statement.holds(is_wanted));
        match self.kind {
            StatementKind::Block(body) | StatementKind::Loop(&Loop { body, .. }) => within(body),
            StatementKind::If { arms, otherwise } => {
                arms.iter().any(|arm| within(arm.body)) || within(otherwise)
            }
            StatementKind::Select { cases, .. } => cases.iter().any(|case| within(case.body)),
            StatementKind::Alt { branches, .. }
            | StatementKind::Interleave { branches, .. }
            | StatementKind::Do(Operation { clauses: Some(&Clauses { responses: branches, .. }), .. }) => {
                branches.iter().any(|branch| within(branch.body))
            }
            StatementKind::Try { body, handler, .. } => within(body) || within(handler),
            _ => false,
        }
    }
}
