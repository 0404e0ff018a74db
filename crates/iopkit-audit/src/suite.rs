//! A suite of test models, whatever they were read from.

use std::sync::Arc;

use serde::Serialize;

use crate::{LimitReached, Place, TestGraph};

/// An event's index in one suite's [`Events`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EventId(pub u32);

impl EventId {
    pub const INTERNAL: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Internal,
    /// The test acts on the system.
    Stimulus,
    /// The test arranges itself: it wires ports, starts a component or sleeps.
    SetUp,
    Response,
    /// A timer runs out before any response.
    Silence,
    /// The test branches on a value.
    Condition,
}

impl Kind {
    /// The test decides that it happens.
    pub fn is_initiative(self) -> bool {
        matches!(self, Self::Stimulus | Self::SetUp)
    }

    /// The system decides that it happens.
    pub fn is_observation(self) -> bool {
        matches!(self, Self::Response | Self::Silence)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub kind: Kind,
    /// Responses with the same number wait in the same queue.
    pub queue: u32,
    /// The same event apart from the name that it gives to a received value, if that is another event.
    pub unbound: Option<EventId>,
}

#[derive(Clone, Debug)]
pub struct Events(Vec<Event>);

impl Default for Events {
    fn default() -> Self {
        Self(vec![Event { kind: Kind::Internal, queue: 0, unbound: None }])
    }
}

impl Events {
    pub fn add(&mut self, event: Event) -> EventId {
        self.0.push(event);
        EventId(self.0.len() as u32 - 1)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn kind(&self, event: EventId) -> Kind {
        self[event].kind
    }

    pub fn unbound(&self, event: EventId) -> EventId {
        self[event].unbound.unwrap_or(event)
    }
}

impl std::ops::Index<EventId> for Events {
    type Output = Event;

    fn index(&self, event: EventId) -> &Event {
        &self.0[event.0 as usize]
    }
}

/// What only the front end knows of a suite's events. Every answer of `true` must be provable.
pub trait Meaning: Send + Sync {
    fn describe(&self, event: EventId) -> String;

    /// Whether no one behaviour of the system gives both courses. A course is an observation, the
    /// conditions that follow it, or both. The two start after the same run.
    fn exclusive(&self, first: &[EventId], second: &[EventId]) -> Result<bool, LimitReached>;

    /// Whether any event of `first` conflicts with any of `second`. Each is an observation or a condition, followed by
    /// conditions from any number of courses. Only the answer `false` must be provable.
    fn may_conflict(&self, _first: &[EventId], _second: &[EventId]) -> bool {
        true
    }

    /// Says in a few words why two courses are exclusive, if their descriptions do not make that plain.
    fn explain(&self, _first: &[EventId], _second: &[EventId]) -> Option<String> {
        None
    }

    /// Whether `wide` takes every message that `narrow` takes.
    fn covers(&self, wide: EventId, narrow: EventId) -> bool;

    /// Whether a condition is about what the system has sent, and not only about the test's settings.
    fn depends_on_responses(&self, _condition: EventId) -> bool {
        false
    }

    /// Whether a state's first matching edge wins over the later ones.
    fn is_ordered(&self) -> bool;

    /// The call chain from the test down to the place.
    fn call_chain(&self, test: &Test, place: Place) -> Vec<Position>;
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Position {
    pub file: Arc<str>,
    /// Counted from 1.
    pub line: u32,
    /// The test or function that holds the line.
    pub scope: String,
}

#[derive(Clone, Debug)]
pub struct Test {
    pub name: String,
    pub file: Arc<str>,
    pub lines: std::ops::RangeInclusive<u32>,
    /// Deterministic, and without internal steps.
    pub graph: TestGraph,
    /// Why part of the behaviour is not in the graph.
    pub partial: Option<String>,
    /// Code that the graph does not show, or checks that need no run, could fail the test.
    pub checks_elsewhere: bool,
    /// It calls functions whose code is not there, which may be what it tests.
    pub calls_unseen_code: bool,
    /// Tests with different numbers are selected under different conditions, so that they may be meant
    /// for different implementations.
    pub selection: u32,
    /// Tests with different numbers differ in a type that their graphs do not show, such as that of the system.
    pub interface: u32,
    /// Tests with different numbers are run with different arguments, or after different actions. It is `None` if the
    /// arguments are left open.
    pub invocation: Option<u32>,
    /// The names of the rules that a comment turns off for this test.
    pub allowed: Vec<String>,
}

impl Test {
    /// Whether an event means the same in both tests.
    pub fn is_run_like(&self, other: &Self) -> bool {
        (self.interface, self.invocation) == (other.interface, other.invocation)
    }

    /// Whether both tests also address the same implementations.
    pub fn is_comparable_with(&self, other: &Self) -> bool {
        self.selection == other.selection && self.is_run_like(other)
    }

    pub fn position(&self) -> Position {
        Position { file: self.file.clone(), line: *self.lines.start(), scope: self.name.clone() }
    }
}

/// A function that is written as a test's body, and that nothing runs.
#[derive(Clone, Debug)]
pub struct UnusedHandler {
    pub position: Position,
    pub last_line: u32,
    /// The index of the test that it is named after.
    pub test: usize,
    pub allowed: Vec<String>,
}

/// Tests that are meant for one system, and may be compared.
pub struct Suite {
    pub tests: Vec<Test>,
    pub events: Events,
    pub meaning: Box<dyn Meaning>,
    pub unused_handlers: Vec<UnusedHandler>,
}
