//! The system under test, with the topology queries that a live run needs.

use std::collections::BTreeMap;
use std::sync::Arc;

use iopkit_interop::monitor::Finding;
use iopkit_interop::tester::declares_opening;
use iopkit_ir::{Direction, Endpoint, Message, PartyId, System, Text, Wiring};
use iopkit_report::Entry;
use iopkit_wire::{Protocol, Side, Transport};

use crate::peer::PartyBinding;

/// Renders a finding as a report entry, with source locations from the specification.
pub type Explain = Box<dyn Fn(&Finding) -> Entry + Send + Sync>;

/// The parties, their ports and the links between them. A link's first end opens its connections.
pub struct TestEnvironment {
    pub(crate) system: System,
    pub(crate) wiring: Wiring,
    pub(crate) protocol: Option<Protocol>,
    pub(crate) explain: Explain,
    source_labels: Vec<Arc<BTreeMap<String, String>>>,
}

impl TestEnvironment {
    /// A system with no link needs no protocol.
    pub fn new(system: System, protocol: Option<Protocol>, explain: Explain) -> Self {
        Self { wiring: system.wiring(), system, protocol, explain, source_labels: Vec::new() }
    }

    /// Sets, for each party, the map from canonical labels to their spelling in its model file.
    pub fn with_source_labels(self, source_labels: Vec<Arc<BTreeMap<String, String>>>) -> Self {
        Self { source_labels, ..self }
    }

    pub fn name(&self) -> &str {
        self.system.name()
    }

    pub fn system(&self) -> &System {
        &self.system
    }

    pub fn parties(&self) -> impl Iterator<Item = &Text> {
        self.wiring.parties.iter().map(|party| &party.name)
    }

    pub(crate) fn party_name(&self, party: usize) -> &Text {
        &self.wiring.parties[party].name
    }

    pub(crate) fn party(&self, name: &str) -> Option<usize> {
        self.wiring.party(name)
    }

    pub(crate) fn transport(&self) -> Transport {
        self.protocol.as_ref().map_or(Transport::Tcp, Protocol::transport)
    }

    pub(crate) fn get_endpoint(&self, link: usize, side: Side) -> Endpoint {
        self.system.link_endpoints(link)[side as usize]
    }

    /// Returns the link at `endpoint`, and the side of it that `endpoint` is.
    pub(crate) fn find_link(&self, endpoint: Endpoint) -> Option<(usize, Side)> {
        self.system.find_link(endpoint).map(|(link, end)| (link, [Side::Client, Side::Server][end]))
    }

    /// Returns the upper port of `party` that is `named` or, without a name, the first that declares `response`.
    pub(crate) fn find_response_port(
        &self,
        party: PartyId,
        named: Option<Text>,
        response: &Message,
    ) -> Option<Text> {
        let mut upper = self
            .system
            .endpoints()
            .filter(|&endpoint| endpoint.party == party && self.find_link(endpoint).is_none());
        let endpoint = upper.find(|&endpoint| match &named {
            Some(name) => self.system.port_name(endpoint) == name,
            None => self.system.find_schema(endpoint, Direction::Output, response).is_some(),
        })?;
        Some(self.system.port_name(endpoint).clone())
    }

    pub(crate) fn create_binding(&self, party: usize) -> PartyBinding {
        let ends =
            (0..self.system.links().len()).flat_map(|link| [(link, Side::Client), (link, Side::Server)]);
        let own_ends: Vec<_> =
            ends.filter(|&(link, side)| self.get_endpoint(link, side).party.index() == party).collect();
        let opens_implicitly =
            |&(link, side): &(usize, Side)| side == Side::Client && !declares_opening(&self.system, link);
        PartyBinding {
            party: self.party_name(party).clone(),
            transport: self.transport(),
            source_labels: self.source_labels.get(party).cloned().unwrap_or_default(),
            ports: own_ends
                .iter()
                .map(|&(link, side)| (self.system.port_name(self.get_endpoint(link, side)).clone(), side))
                .collect(),
            connects_at_start: self.transport() == Transport::Tcp && own_ends.iter().any(opens_implicitly),
        }
    }
}
