//! The state machine interface that explicit graphs and specifications with data share.

mod explore;
mod graph;

use iopkit_lts::{Lts, Text};
use smallvec::SmallVec;

pub use self::explore::explore;
pub use self::graph::{GraphMachine, pack_state, unpack_state};
use crate::ids::RuleId;
use crate::message::EventLabel;

/// A canonically serialised state: two states of one machine are equal if and only if their bytes are.
pub type PackedState = SmallVec<u8, 16>;

/// A source-level transition, which is the unit of coverage. With data, one rule yields many steps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    /// The display text, such as `Inbound: Pending -> Idle: net!ACK`.
    pub text: String,
    pub clause: Option<Text>,
    /// The file and the line, counted from 1.
    pub source: Option<(Text, u32)>,
    /// False for a rule that only judges real traffic, and is therefore not a coverage target.
    pub is_coverable: bool,
}

/// The cause of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum StepKind {
    /// An input, an internal step or an obligatory output. Every step of a graph is ordinary.
    Ordinary,
    /// An output that the party may omit. A test can rely on it only by simulating the party.
    Optional,
    /// A timer expires.
    Timeout,
    /// A deliberate violation by a simulated party. It is not part of the specified behaviour.
    Violation,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub label: EventLabel,
    pub target: PackedState,
    pub step_kind: StepKind,
    /// The rules that fire together in this step.
    pub rules: SmallVec<RuleId, 4>,
}

/// The stability and finality of a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    /// The state has no ordinary output and no ordinary internal step.
    pub stable: bool,
    /// A run may end here.
    pub is_final: bool,
}

/// A state machine that is explored on the fly.
pub trait Machine: Send + Sync {
    fn initial(&self) -> PackedState;

    /// Appends the outgoing steps of `state`. Input values come from samples. Inputs on ports for which
    /// `is_linked` is true are omitted; use [`receive`](Self::receive) for those.
    fn successors(&self, state: &[u8], is_linked: &dyn Fn(&str) -> bool, steps: &mut Vec<Step>);

    /// Appends only the ordinary outputs and internal steps. Searches call this far more often than
    /// `successors`, so a machine with many inputs should override it to avoid enumerating them.
    fn due(&self, state: &[u8], steps: &mut Vec<Step>) {
        let mut all = Vec::new();
        self.successors(state, &|_| true, &mut all);
        steps.extend(all.into_iter().filter(|step| step.step_kind == StepKind::Ordinary));
    }

    /// Appends the steps of `state` on `input`, whose values need not be samples.
    fn receive(&self, state: &[u8], input: &EventLabel, steps: &mut Vec<Step>);

    /// Whether `state` has any input on `port`.
    fn listens(&self, state: &[u8], port: &str) -> bool;

    fn status(&self, state: &[u8]) -> Status;

    /// Returns the label of every event kind, without fields.
    fn alphabet(&self) -> Vec<EventLabel>;

    fn rules(&self) -> Vec<Rule>;

    /// Formats `state` for display.
    fn describe(&self, state: &[u8]) -> String;

    /// Appends hashed features of `state`, such as the control state of each instance. A bounded search
    /// prefers states with a new combination of features.
    fn features(&self, _state: &[u8], _features: &mut Vec<u64>) {}

    /// The fields of an event of the [`alphabet`](Self::alphabet), if the machine declares them.
    fn fields(&self, _event: &EventLabel) -> Option<Vec<Text>> {
        None
    }

    /// The fields whose values only distinguish messages, such as identifiers and tokens.
    fn fresh_fields(&self) -> Vec<Text> {
        Vec::new()
    }

    /// The explicit graph, if there is one, for backward and whole-graph algorithms. A packed state is then
    /// the little-endian bytes of its [`StateId`](iopkit_lts::StateId).
    fn graph(&self) -> Option<&Lts> {
        None
    }
}
