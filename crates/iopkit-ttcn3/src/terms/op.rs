//! The heads of terms.

use std::mem::{Discriminant, discriminant};

use crate::Limit;
use crate::program::DefinitionId;
use crate::syntax::ast::{Alphabet, Operator};
use crate::vocabulary::Name;

/// A record's field names, sorted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape(pub(super) u32);

/// The head of a term. The comments give the parts.
#[derive(Clone, Copy, Debug, Eq)]
pub(crate) enum Op {
    Unbound,
    Omit,
    Any,
    AnyOrOmit,
    Dash,
    Null,
    Boolean(bool),
    /// The variables of component types that are not there, as one record.
    Missing,
    Integer(i64),
    /// The number's bits.
    Float(u64),
    Text(Alphabet, Name),
    Enumerated(Name, Option<i32>),
    Record(Shape),
    List,
    /// A field's name, as a step into a record. A step into a list is the index.
    Field(Name),
    /// Base, step.
    Select,
    /// Base, step, new value.
    With,
    Binary(Operator),
    Not,
    /// Value, template.
    Match,
    IfThenElse,
    /// A predefined function or a construct of the language.
    Apply(Name),
    /// An external function, or a name that no module here defines.
    External(Name),
    /// A module parameter, and its module.
    Parameter(Name, u32),
    /// A test's parameter, by position.
    Argument(u32),
    /// The test's name, or a place in the source.
    Naming,
    /// Its name as a field.
    Behaviour(DefinitionId),
    /// The type's name, and whether it is known not to be an alias. Its definition and subtype, if any.
    Type(Name, bool),
    /// Numbered in the order of creation. Its type, its host, and whether it stays alive.
    Component(u32),
    /// Its port type, if that is known.
    Port(Name),
    /// A running timer: its duration, and the number of the first `alt` after its start.
    Timer,
    /// Stands for a variable, by slot. The steps into it.
    Reference(u32),
    /// An altstep and its arguments.
    Default,
    /// The activated defaults, oldest first.
    Defaults,
    /// Terms that only belong together, and are no value.
    Sequence,
    /// What the `alt` with this number received.
    Received(u32),
    /// That the `alt` with this number took a branch: its [`Op::Bind`].
    Took(u32),
    /// A random or unknowable value, and how many loops enclose it.
    Random(u32, u32),
    /// A variable that a loop changes. In a finished model: its first value, its next, and when the loop goes on.
    Carried(u32),
    Lost(Limit, u32),
    /// Port, type, message, recipient.
    Send,
    /// The head of a branch, by its operation: port, type, template, sender, guard.
    Head(Name),
    /// The `alt` with this number takes a branch: its head.
    Bind(u32),
    Stimulus,
    SetUp,
    /// A call that is an event unless it only computes a message or decodes one.
    IfUnused,
}

/// A head as plain numbers, which compare without a branch.
pub(super) type OpKey = (Discriminant<Op>, [u64; 2]);

impl Op {
    #[inline(always)]
    pub(super) fn key(self) -> OpKey {
        (discriminant(&self), self.payload())
    }

    /// All that tells two heads of one kind apart.
    #[inline(always)]
    fn payload(self) -> [u64; 2] {
        let number = |name: Name| name.index() as u64;
        match self {
            Self::Unbound | Self::Omit | Self::Any | Self::AnyOrOmit | Self::Dash | Self::Null => [0; 2],
            Self::Missing | Self::List | Self::Select | Self::With | Self::Not | Self::Match => [0; 2],
            Self::IfThenElse | Self::Naming | Self::Timer | Self::Default | Self::Defaults => [0; 2],
            Self::Sequence | Self::Send | Self::Stimulus | Self::SetUp | Self::IfUnused => [0; 2],
            Self::Boolean(value) => [value.into(), 0],
            Self::Integer(value) => [value as u64, 0],
            Self::Float(bits) => [bits, 0],
            Self::Binary(operator) => [operator as u64, 0],
            Self::Field(name) | Self::Apply(name) | Self::External(name) => [number(name), 0],
            Self::Port(name) | Self::Head(name) => [number(name), 0],
            Self::Record(Shape(at)) | Self::Argument(at) | Self::Component(at) => [at.into(), 0],
            Self::Reference(at) | Self::Carried(at) => [at.into(), 0],
            Self::Received(alt) | Self::Took(alt) | Self::Bind(alt) => [alt.into(), 0],
            Self::Text(alphabet, text) => [number(text), alphabet as u64],
            Self::Enumerated(name, value) => {
                [number(name), value.map_or(u64::MAX, |value| (value as u32).into())]
            }
            Self::Parameter(name, module) => [number(name), module.into()],
            Self::Behaviour(id) => [id.module.into(), id.index.into()],
            Self::Type(name, is_own) => [number(name), is_own.into()],
            Self::Random(at, loops) => [at.into(), loops.into()],
            Self::Lost(limit, at) => [at.into(), limit as u64],
        }
    }
}

// The derived form is not inlined. This shrinks to an instruction or two where the kind of one side is known.
impl PartialEq for Op {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        discriminant(self) == discriminant(other) && self.payload() == other.payload()
    }
}
