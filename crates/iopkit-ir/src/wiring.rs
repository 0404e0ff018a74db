//! The topology of a system: parties and the links between their ports.

use std::sync::Arc;

use iopkit_lts::{Direction, Text};
use serde::{Deserialize, Serialize};

use crate::machine::Machine;

/// The [`Wiring::bound`] of a system that declares none.
pub const DEFAULT_BOUND: usize = 4;

#[derive(Clone)]
pub struct Party {
    pub name: Text,
    pub machine: Arc<dyn Machine>,
}

/// The faults that a link may inject. The default is a reliable FIFO queue in each direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LinkFaults {
    pub lossy: bool,
    pub duplicating: bool,
    pub reordering: bool,
    /// The link carries connections, and one may be cut at any time.
    pub cuttable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    /// Each end is a party's index and one of its ports. Parties may share port names.
    pub ends: [(usize, Text); 2],
    pub faults: LinkFaults,
}

#[derive(Clone)]
pub struct Wiring {
    pub parties: Vec<Party>,
    pub links: Vec<Link>,
    /// The maximum number of messages per queue in a search.
    pub bound: usize,
    /// The maximum number of free choices in one run of an exhaustive search: stimuli, optional outputs,
    /// timeouts and link faults. A specification declares it to make its environment finite.
    pub scope: Option<u32>,
}

/// The kind of one step of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// The tester sends the party an input on an upper port.
    Stimulus,
    /// The party emits an output on an upper port.
    Response,
    /// The party sends a message on a link.
    Send,
    /// The party receives a message from a link: the oldest, unless the link reorders.
    Receive,
    Internal,
    /// The link drops a message addressed to the party. The label is the dropped input.
    Drop,
    /// The link duplicates a message addressed to the party.
    Duplicate,
    /// The tester observes that the party is quiescent. The label is `delta`.
    #[serde(rename = "silence")]
    Quiescence,
}

impl Wiring {
    pub fn party(&self, name: &str) -> Option<usize> {
        self.parties.iter().position(|party| party.name == name)
    }

    /// The other end of a party's port, if the port is linked.
    pub fn peer(&self, party: usize, port: &str) -> Option<&(usize, Text)> {
        self.links.iter().find_map(|link| {
            let end = link.ends.iter().position(|(owner, name)| *owner == party && name == port)?;
            Some(&link.ends[1 - end])
        })
    }

    /// Classifies an event on `port` of `party` by its direction and by whether the port is linked.
    pub fn action(&self, party: usize, port: &str, direction: Direction) -> Action {
        match (direction, self.peer(party, port)) {
            (Direction::Input, None) => Action::Stimulus,
            (Direction::Input, Some(_)) => Action::Receive,
            (Direction::Output, None) => Action::Response,
            (Direction::Output, Some(_)) => Action::Send,
        }
    }
}
