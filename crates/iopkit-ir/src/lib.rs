//! The intermediate representation that the `.iop` language and model files compile to, and that the engine runs.
//!
//! | Module | Holds |
//! |---|---|
//! | root | [`Value`], [`Message`], [`LinkEvent`], the typed ids, [`System`] and [`Purpose`] |
//! | [`role`] | One party's compiled machines and handlers, and the steps of a machine instance |
//! | [`evaluator`] | Expressions and statements, and their evaluation in three-valued logic |
//!
//! A [`System`] gives its parties to searches as a [`Wiring`] of [`Machine`]s.

pub mod evaluator;
mod guarantees;
mod ids;
mod machine;
mod message;
mod purpose;
pub mod role;
mod role_machine;
mod secrets;
mod system;
mod value;
mod wiring;

pub use iopkit_lts::{Direction, Text};

pub use self::guarantees::Guarantees;
pub use self::ids::{ConnectionId, EventKindId, PartyId, PortId, RuleId};
pub use self::machine::{
    GraphMachine, Machine, PackedState, Rule, Status, Step, StepKind, explore, pack_state, unpack_state,
};
pub use self::message::{
    CONNECTION_FIELD, DecodeError, EventLabel, Field, Fields, LinkEvent, Message, MessageKind, MessageLabel,
    MessageSchema, MessageSyntaxError, ValueConstraint, ValueSource, parse_string_literal,
};
pub use self::purpose::{
    LabelMatcher, Pattern, Purpose, PurposeError, PurposeState, PurposeStateId, Vocabulary,
    format_purpose_event,
};
pub use self::role_machine::{MAX_COMBINATIONS, PartySimulator, SimulatedStep};
pub use self::secrets::{MaskResolver, REDACTED, Redactor};
pub use self::system::{Diagram, Endpoint, System, SystemDefinition, SystemParty};
pub use self::value::{
    ByteString, JsonValueError, LocalityHasher, LocalityMap, Record, Table, Value, is_same_text,
};
pub use self::wiring::{Action, DEFAULT_BOUND, Link, LinkFaults, Party, Wiring};
