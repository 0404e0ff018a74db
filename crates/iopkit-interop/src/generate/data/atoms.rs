//! Small numbers for what makes one step or situation differ from another, fresh values aside.

use std::rc::Rc;

use hashbrown::HashMap;
use iopkit_ir::{CONNECTION_FIELD, Direction, EventLabel, Message, Text, Value};
use iopkit_lts::SliceSet;
use smallvec::SmallVec;

use crate::configuration::Configuration;
use crate::network::Network;
use crate::parties::{EventId, Move, StateId};

pub(super) type Atom = u32;

/// A set of features, by number.
pub(super) type Situation = u32;

/// An event without the values that differ from run to run.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    /// Its party, port, direction and message name.
    pub name: Atom,
    /// Also the values of its fields.
    pub kind: Atom,
    pub connection: u32,
}

/// A party's index, a port with its direction, and a message.
type ShapeKey = (u32, Option<(Text, Direction)>, Message);

pub(super) struct Atoms<'a> {
    network: &'a Network,
    fresh_fields: Vec<Text>,
    shape_atoms: HashMap<ShapeKey, Atom>,
    shapes: HashMap<EventId, Shape>,
    features: HashMap<(usize, u64), Atom>,
    features_of: HashMap<StateId, Rc<[Atom]>>,
    situations: SliceSet<Atom>,
    /// The tuples of the parties' states, and the situation of each.
    tuples: SliceSet<StateId>,
    situation_of: Vec<Situation>,
}

impl<'a> Atoms<'a> {
    pub fn new(network: &'a Network) -> Self {
        let (shapes, features, features_of, tuples, situation_of) = Default::default();
        let fresh_fields = (0..network.count())
            .flat_map(|party| network.machine(party).fresh_fields())
            .chain([CONNECTION_FIELD.into()])
            .collect();
        Self {
            network,
            fresh_fields,
            shape_atoms: HashMap::new(),
            shapes,
            features,
            features_of,
            situations: SliceSet::default(),
            tuples,
            situation_of,
        }
    }

    pub fn shape(&mut self, step: &Move) -> Shape {
        *self.shapes.entry(step.event).or_insert_with(|| {
            let (port, message) = match self.network.label(step.event) {
                EventLabel::Event { port, direction, message } => {
                    (Some((port, direction)), Message::clone(&message))
                }
                _ => (None, Message::default()),
            };
            let connection = message.connection().unwrap_or_default().0 as u32;
            let mut intern = |message| {
                let next = self.shape_atoms.len() as Atom;
                *self.shape_atoms.entry((step.party, port.clone(), message)).or_insert(next)
            };
            let name = intern(Message::from(message.kind.clone()));
            let mut significant = message;
            significant.fields.retain(|(field, value)| {
                let is_blank = matches!(value, Value::None | Value::Int(0)) || value.as_text() == Some("");
                is_blank || !self.fresh_fields.contains(field)
            });
            Shape { name, kind: intern(significant), connection }
        })
    }

    /// In order. The state of a graph is its only feature.
    pub fn features(&mut self, state: StateId) -> Rc<[Atom]> {
        let known = self.features_of.entry(state).or_insert_with(|| {
            let (party, mut hashes) = (self.network.party_of(state), Vec::new());
            self.network.features(state, &mut hashes);
            hashes.extend(self.network.machine(party).graph().map(|_| u64::from(state)));
            let number = |hash| {
                let next = self.features.len() as Atom;
                *self.features.entry((party, hash)).or_insert(next)
            };
            let mut features: Vec<Atom> = hashes.into_iter().map(number).collect();
            features.sort_unstable();
            features.into()
        });
        known.clone()
    }

    pub fn situation(&mut self, configuration: &Configuration) -> Situation {
        let states: SmallVec<StateId, 4> =
            (0..self.network.count()).map(|party| self.network.state(configuration, party)).collect();
        let tuple = self.tuples.intern(&states) as usize;
        if tuple == self.situation_of.len() {
            let mut features = Vec::new();
            states.into_iter().for_each(|state| features.extend_from_slice(&self.features(state)));
            // This sort merges the parties' runs.
            features.sort();
            self.situation_of.push(self.situations.intern(&features));
        }
        self.situation_of[tuple]
    }

    /// In order.
    pub fn members(&self, situation: Situation) -> &[Atom] {
        self.situations.get(situation)
    }
}
