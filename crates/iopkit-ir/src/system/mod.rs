//! A system: parties with their compiled roles, and the links between them.

mod diagram;
mod from_graphs;

use std::collections::BTreeMap;
use std::ops::BitOrAssign;
use std::sync::{Arc, OnceLock};

use iopkit_lts::{Direction, Text};

pub use self::diagram::Diagram;
use crate::evaluator::Expr;
use crate::guarantees::Guarantees;
use crate::ids::{PartyId, PortId, RuleId};
use crate::machine::Machine;
use crate::message::{Message, MessageSchema};
use crate::purpose::{Purpose, PurposeError, Vocabulary};
use crate::role::Role;
use crate::role_machine::{PartySimulator, RoleMachine};
use crate::value::Value;
use crate::wiring::{DEFAULT_BOUND, Link, LinkFaults, Party, Wiring};

#[derive(Clone, Debug)]
pub struct SystemParty {
    pub name: Text,
    /// The role as it was written.
    pub role: Arc<Role>,
    /// The role specialised for each set of guarantees, on first use.
    specialised_roles: [OnceLock<Arc<Role>>; Guarantees::ALL.index() + 1],
}

impl SystemParty {
    pub fn new(name: &Text, role: Arc<Role>) -> Self {
        Self { name: name.clone(), role, specialised_roles: Default::default() }
    }

    pub fn specialised_role(&self, provided: Guarantees) -> Arc<Role> {
        let role = &self.specialised_roles[provided.index()];
        role.get_or_init(|| Arc::new(self.role.specialise(provided))).clone()
    }
}

/// The declarations of a `system` block.
#[derive(Clone, Debug)]
pub struct SystemDefinition {
    pub name: Text,
    pub parties: Vec<SystemParty>,
    pub links: Vec<Link>,
    pub bound: usize,
    pub scope: Option<u32>,
    pub deadline: Expr,
    pub tolerance: Expr,
    pub waivers: Vec<Text>,
    /// The name and the text of each purpose.
    pub purposes: Vec<(Text, Text)>,
}

impl SystemDefinition {
    pub fn new(name: &str) -> Self {
        // A capture may come from a slow network, whereas a live run is on one machine.
        let build_duration = |capture_milliseconds: i64, live_milliseconds: i64| {
            let [in_capture, live] =
                [capture_milliseconds, live_milliseconds].map(Value::Int).map(Expr::Const);
            Expr::If(Box::new([Expr::InCapture, in_capture, live]))
        };
        Self {
            name: name.into(),
            parties: Vec::new(),
            links: Vec::new(),
            bound: DEFAULT_BOUND,
            scope: None,
            deadline: build_duration(30_000, 2000),
            tolerance: build_duration(1000, 500),
            waivers: Vec::new(),
            purposes: Vec::new(),
        }
    }
}

/// One port of one party.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Endpoint {
    pub party: PartyId,
    pub port: PortId,
}

/// A compiled system. Cloning it takes constant time.
#[derive(Clone, Debug)]
pub struct System(Arc<IndexedSystem>);

#[derive(Debug)]
struct IndexedSystem {
    definition: SystemDefinition,
    /// The two endpoints of each link, if its ports exist.
    link_endpoints: Vec<Option<[Endpoint; 2]>>,
    /// For each linked endpoint, the index of its link and its index among the link's ends.
    links_by_endpoint: BTreeMap<Endpoint, (usize, usize)>,
}

impl From<SystemDefinition> for System {
    fn from(definition: SystemDefinition) -> Self {
        let resolve_end = |(party, port): &(usize, Text)| {
            let port = definition.parties[*party].role.find_port(port)?;
            Some(Endpoint { party: PartyId::from_index(*party), port })
        };
        let resolve_link = |link: &Link| Some([resolve_end(&link.ends[0])?, resolve_end(&link.ends[1])?]);
        let link_endpoints: Vec<_> = definition.links.iter().map(resolve_link).collect();
        let mut links_by_endpoint = BTreeMap::new();
        for (link, ends) in link_endpoints.iter().enumerate() {
            links_by_endpoint
                .extend(ends.iter().flatten().zip([(link, 0), (link, 1)]).map(|(end, link)| (*end, link)));
        }
        Self(Arc::new(IndexedSystem { definition, link_endpoints, links_by_endpoint }))
    }
}

impl System {
    pub fn definition(&self) -> &SystemDefinition {
        &self.0.definition
    }

    pub fn name(&self) -> &str {
        &self.definition().name
    }

    pub fn party_ids(&self) -> impl DoubleEndedIterator<Item = PartyId> + ExactSizeIterator + Clone + use<> {
        PartyId::range(self.definition().parties.len())
    }

    pub fn party_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.definition().parties.iter().map(|party| party.name.as_str())
    }

    pub fn party_name(&self, party: PartyId) -> &str {
        &self.definition().parties[party].name
    }

    /// Returns the role of `party` as it was written.
    pub fn role(&self, party: PartyId) -> &Role {
        &self.definition().parties[party].role
    }

    pub fn find_party(&self, name: &str) -> Option<PartyId> {
        self.party_names().position(|known| known == name).map(PartyId::from_index)
    }

    pub fn find_endpoint(&self, party: &str, port: &str) -> Option<Endpoint> {
        self.find_port(self.find_party(party)?, port)
    }

    pub fn find_port(&self, party: PartyId, port: &str) -> Option<Endpoint> {
        Some(Endpoint { party, port: self.role(party).find_port(port)? })
    }

    pub fn endpoints(&self) -> impl Iterator<Item = Endpoint> {
        self.party_ids().flat_map(|party| {
            PortId::range(self.role(party).ports.len()).map(move |port| Endpoint { party, port })
        })
    }

    pub fn port_name(&self, endpoint: Endpoint) -> &Text {
        &self.role(endpoint.party).ports[endpoint.port].name
    }

    pub fn is_lower(&self, endpoint: Endpoint) -> bool {
        self.role(endpoint.party).ports[endpoint.port].lower
    }

    pub fn links(&self) -> &[Link] {
        &self.definition().links
    }

    /// Returns the endpoints of `link`. The first one opens its connections.
    pub fn link_endpoints(&self, link: usize) -> [Endpoint; 2] {
        self.0.link_endpoints[link].expect("a system without errors links only ports that exist")
    }

    /// Returns the index of the link at `endpoint`, and the index of `endpoint` among that link's ends.
    pub fn find_link(&self, endpoint: Endpoint) -> Option<(usize, usize)> {
        self.0.links_by_endpoint.get(&endpoint).copied()
    }

    /// Returns the other end of the link at `endpoint`.
    pub fn find_peer(&self, endpoint: Endpoint) -> Option<Endpoint> {
        self.find_link(endpoint).map(|(link, end)| self.link_endpoints(link)[1 - end])
    }

    /// Returns the faults of the link at `endpoint`. A port without a link has none.
    pub fn link_faults(&self, endpoint: Endpoint) -> LinkFaults {
        self.find_link(endpoint).map(|(link, _)| self.links()[link].faults).unwrap_or_default()
    }

    /// Returns the schema of `message`, if the party has it at `endpoint` in `direction`.
    pub fn find_schema(
        &self,
        endpoint: Endpoint,
        direction: Direction,
        message: &Message,
    ) -> Option<&MessageSchema> {
        let role = self.role(endpoint.party);
        Some(&role.events[role.find_event(endpoint.port, direction, message)?].message)
    }

    /// Whether messages have a connection. If not, the system describes one connection, and each needs its own monitor.
    pub fn has_connections(&self) -> bool {
        self.party_ids().flat_map(|party| &self.role(party).events).any(|kind| kind.message.has_connection())
    }

    /// Returns the name and the text of each purpose.
    pub fn purposes(&self) -> &[(Text, Text)] {
        &self.definition().purposes
    }

    /// Parses the purposes, in the order of [`purposes`](Self::purposes).
    pub fn parse_purposes(&self) -> Vec<Result<Purpose, PurposeError>> {
        if self.purposes().is_empty() {
            return Vec::new();
        }
        // Parsing needs only names, so the roles need not be specialised.
        let vocabulary = Vocabulary::from_wiring(&self.build_wiring(|party| party.role.clone()));
        self.purposes().iter().map(|(_, text)| Purpose::parse_with(text, &vocabulary)).collect()
    }

    /// Lists every clause that the system cites, in order, with the union of `get_value` over its rules.
    /// A machine's clause applies to those of its rules that cite none.
    pub fn list_clauses<T: Default + BitOrAssign>(
        &self,
        get_value: impl Fn(PartyId, RuleId) -> T,
    ) -> Vec<(Text, T)> {
        let mut clauses = BTreeMap::<Text, T>::new();
        for party in self.party_ids() {
            let role = self.role(party);
            for machine in &role.machines {
                for transition in
                    machine.transitions.iter().filter(|transition| !transition.modality.is_fallback())
                {
                    if let Some(clause) =
                        role.rules[transition.rule].clause.as_ref().or(machine.clause.as_ref())
                    {
                        *clauses.entry(clause.clone()).or_default() |= get_value(party, transition.rule);
                    }
                }
            }
        }
        clauses.into_iter().collect()
    }

    /// Returns the `///` comment of the first rule that cites `clause` and has one.
    pub fn find_clause_text(&self, clause: &str) -> Option<&Text> {
        let mut rules =
            self.party_ids().flat_map(|party| self.role(party).rules.iter().zip(&self.role(party).docs));
        rules.find_map(|(rule, doc)| doc.as_ref().filter(|_| rule.clause.as_deref() == Some(clause)))
    }

    /// Returns the parties as machines, for searches and generation.
    pub fn wiring(&self) -> Wiring {
        self.build_wiring(|party| party.specialised_role(Guarantees::ALL))
    }

    fn build_wiring(&self, get_role: impl Fn(&SystemParty) -> Arc<Role>) -> Wiring {
        let SystemDefinition { parties, links, bound, scope, .. } = self.definition();
        let parties = PartyId::enumerate(parties).map(|(id, party)| Party {
            name: party.name.clone(),
            machine: Arc::new(RoleMachine::new(get_role(party), id, None)) as Arc<dyn Machine>,
        });
        Wiring { parties: parties.collect(), links: links.clone(), bound: *bound, scope: *scope }
    }

    /// Creates a simulator of `party`. See [`PartySimulator::new`] for `salt`.
    pub fn create_simulator(&self, party: PartyId, salt: Option<u64>) -> PartySimulator {
        PartySimulator::new(self.definition().parties[party].specialised_role(Guarantees::ALL), party, salt)
    }
}
