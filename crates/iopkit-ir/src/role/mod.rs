//! A type-checked role, with names resolved to indices. [`Role::specialise`] computes the routes, the
//! derived values and the lookup tables.

mod derived;
mod instance;
mod restrict;
mod routing;
mod specialise;

use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::HashMap;
use iopkit_lts::{Direction, Text};

use crate::evaluator::{Expr, Statement};
use crate::guarantees::Guarantees;
use crate::ids::{EventKindId, PortId, RuleId};
use crate::machine::Rule;
use crate::message::{MessageKind, MessageSchema};
use crate::value::Value;

pub use self::instance::{Instance, Stepper};
pub use self::routing::{InstanceSelection, Keys, is_selected};

#[derive(Clone, Debug)]
pub struct Port {
    pub name: Text,
    pub lower: bool,
}

/// A message kind with its port and direction, or a signal, together with its routes and handler.
#[derive(Clone, Debug)]
pub struct EventKind {
    /// `None` for a signal.
    pub port: Option<PortId>,
    pub direction: Direction,
    pub message: Arc<MessageSchema>,
    /// The role ignores the event if any of these conditions is true.
    pub ignore_conditions: Vec<Expr>,
    /// The indices of the fields that have a value constraint.
    pub restricted: Vec<usize>,
    /// The indices of the fields that the monitor converts to lower case.
    pub caseless: Vec<usize>,
    /// The subexpressions over role variables that machines read, evaluated once when the event is observed.
    pub derived: Vec<Expr>,
    pub routes: Vec<Route>,
    pub handler: Vec<Statement>,
}

/// How one kind of event reaches one machine.
#[derive(Clone, Debug)]
pub struct Route {
    pub machine: usize,
    /// The first view whose filter may be true selects the instances.
    pub views: Vec<View>,
    /// A necessary condition for the event to affect any instance. It reads no instance state.
    pub relevance: Expr,
}

/// The transitions of one state on one event.
#[derive(Clone, Debug)]
pub struct Reaction {
    /// `MustNot` transitions precede `ShouldNot` transitions.
    pub prohibitions: Vec<usize>,
    pub ordinary: Vec<usize>,
    pub fallbacks: Vec<usize>,
    /// Some ordinary transition has [`Transition::is_immediate`] set.
    pub is_immediate: bool,
}

impl Reaction {
    pub const NONE: Self =
        Self { prohibitions: Vec::new(), ordinary: Vec::new(), fallbacks: Vec::new(), is_immediate: false };
}

#[derive(Clone, Debug)]
pub struct View {
    pub filter: Expr,
    /// A key of `None` selects every live instance.
    pub keys: Vec<Option<Expr>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modality {
    /// An input, an internal step or a timer.
    Plain,
    Must,
    Should,
    May,
    Allowed,
    MustNot,
    ShouldNot,
    Ignore,
    Defer,
}

impl Modality {
    pub fn is_obligation(self) -> bool {
        matches!(self, Self::Must | Self::Should)
    }

    pub fn is_prohibition(self) -> bool {
        matches!(self, Self::MustNot | Self::ShouldNot)
    }

    /// Whether the transition applies only if no other transition accepts the event.
    pub fn is_fallback(self) -> bool {
        matches!(self, Self::Ignore | Self::Defer)
    }

    pub fn is_ordinary(self) -> bool {
        !self.is_prohibition() && !self.is_fallback()
    }
}

#[derive(Clone, Debug)]
pub enum Trigger {
    Event(EventKindId),
    Internal,
    /// The minimum and maximum time in the state.
    After(Expr, Expr),
}

#[derive(Clone, Debug)]
pub struct Transition {
    pub rule: RuleId,
    pub trigger: Trigger,
    pub modality: Modality,
    /// With `None`, the state is unchanged and its clock is not reset.
    pub target: Option<usize>,
    /// The event, pattern and guard as written.
    pub label: Text,
    pub guard: Option<Text>,
    /// The pattern and the guard together.
    pub condition: Expr,
    /// The part of the guard that does not depend on the event.
    pub enabling_condition: Expr,
    /// The fields that the pattern fixes.
    pub fixed_fields: Vec<(usize, Expr)>,
    /// Further values for generation, one list per variant.
    pub variants: Vec<Vec<(usize, Expr)>>,
    pub within: Option<Expr>,
    pub actions: Vec<Statement>,
    /// The input is consumed as soon as it is observed, so no output can cross it.
    pub is_immediate: bool,
    /// The transition applies in every state and reads no instance state.
    pub stateless: bool,
    /// Without these guarantees a prohibition is undecided, and an obligation is only allowed.
    pub needs: Guarantees,
    /// Of a prohibition in a specialised role, all conjuncts of `condition` but the last: when the rule applies.
    pub antecedent: Expr,
    /// A violation of this prohibition is a fault only once the instance reaches this state.
    pub confirming_state: Option<usize>,
    /// The rule binds a proxy too, whatever it has received.
    pub is_per_hop: bool,
}

#[derive(Clone, Debug, Default)]
pub struct State {
    pub name: Text,
    pub is_final: bool,
    /// The indices of the outgoing transitions.
    pub transitions: Vec<usize>,
    /// The subsets of `transitions` that are obligations, and that are `tau` or `after` transitions.
    pub obligations: Vec<usize>,
    pub spontaneous: Vec<usize>,
    /// The sorted events that have transitions, and the reaction to each at the same index.
    pub events: Vec<EventKindId>,
    pub reactions: Vec<Reaction>,
}

#[derive(Clone, Debug)]
pub struct MachineDefinition {
    /// Empty for the implicit machine of the rules that are declared directly in a role.
    pub name: Text,
    pub keys: Vec<Text>,
    pub condition: Expr,
    /// Without these guarantees the machine is left out, and its rules are undecided.
    pub needs: Guarantees,
    /// With these guarantees another machine implies this one, which is then left out.
    pub implied_given: Option<Guarantees>,
    /// The `duration` after an instance's last event for which its keys identify it.
    pub lifetime: Option<Expr>,
    pub clause: Option<Text>,
    pub source: Option<(Text, u32)>,
    pub variable_names: Vec<Text>,
    pub initial_values: Vec<Value>,
    /// The first is the initial state.
    pub states: Vec<State>,
    pub transitions: Vec<Transition>,
    /// The events that the machine observes.
    pub views: BTreeMap<EventKindId, Vec<View>>,
    /// The sorted events that need no transition: signals, and outputs that have only prohibitions.
    pub unconstrained: Vec<EventKindId>,
    /// The machine has outputs on several ports, whose relative order a live run cannot observe reliably.
    pub has_multiple_output_ports: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Role {
    pub ports: Vec<Port>,
    pub role_variables: Vec<(Text, Value)>,
    /// For each role variable, the guarantees without which it is unknown.
    pub variable_needs: Vec<Guarantees>,
    pub events: Vec<EventKind>,
    pub event_ids: HashMap<(Option<PortId>, Direction, MessageKind), EventKindId>,
    /// The role comes from a model file, in which a whole label with its fields is one kind of message.
    pub has_atomic_messages: bool,
    /// For each port, the event kind that stands for every input that the role never mentions. No transition takes it.
    /// It is empty unless the role is specialised and has a [sole machine](Self::find_sole_machine).
    pub undeclared_inputs: Vec<EventKindId>,
    pub machines: Vec<MachineDefinition>,
    pub rules: Vec<Rule>,
    /// In a specialised role, the guarantees that each rule needs, with those of its machine and its variables.
    pub rule_needs: Vec<Guarantees>,
    /// Each rule's `///` comment.
    pub docs: Vec<Option<Text>>,
}
