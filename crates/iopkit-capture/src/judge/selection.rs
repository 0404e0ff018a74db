//! Selects the system that judges a session, by the system's links and the session's protocol version.

use iopkit_ir::{Endpoint, System, Text};
use iopkit_wire::session::Session;

use crate::error::CaptureError;

/// A system with one link, which judges the two sides of a session.
pub struct PairSystem {
    pub system: System,
    /// Indexed by side.
    pub endpoints: [Endpoint; 2],
    /// The versions that it judges, with `None` for the codec's default version.
    versions: Vec<Option<Text>>,
}

/// A system with a party between two links, which judges a proxy between sessions.
pub struct ProxySystem {
    pub system: System,
    /// The proxy's endpoint in a session, indexed by its side there.
    pub endpoints: [Endpoint; 2],
}

pub struct SystemSelector {
    pub pairs: Vec<PairSystem>,
    /// Applies to sessions of the default version.
    pub proxy: Option<ProxySystem>,
}

impl SystemSelector {
    /// `version_systems` pairs a system's name with a version. The first suitable system that it does not name
    /// judges the default version.
    pub fn new(systems: &[System], version_systems: &[(Text, Text)]) -> Result<Self, CaptureError> {
        let mut pairs = Vec::new();
        let mut has_default = false;
        for system in systems.iter().filter(|system| system.links().len() == 1) {
            let entries = version_systems.iter().filter(|(name, _)| name == system.name());
            let mut versions: Vec<_> = entries.map(|(_, version)| Some(version.clone())).collect();
            if versions.is_empty() {
                if std::mem::replace(&mut has_default, true) {
                    continue;
                }
                versions.push(None);
            }
            pairs.push(PairSystem { system: system.clone(), endpoints: system.link_endpoints(0), versions });
        }
        for (name, _) in version_systems {
            if !pairs.iter().any(|pair| pair.system.name() == name) {
                return Err(CaptureError::UnsuitableVersionSystem { name: name.clone() });
            }
        }
        if !has_default {
            return Err(CaptureError::NoSuitableSystem);
        }
        Ok(Self { pairs, proxy: systems.iter().find_map(ProxySystem::from_system) })
    }

    /// Returns an index into `pairs`.
    pub fn select_pair(&self, session: &Session) -> Option<usize> {
        self.pairs.iter().position(|pair| pair.versions.contains(&session.version))
    }
}

impl PairSystem {
    /// Whether each party can have a monitor of its own. On a lossy link, a loss that one party's monitor detects
    /// affects the other party's verdict.
    pub fn has_independent_parties(&self) -> bool {
        !self.system.links()[0].faults.lossy && self.endpoints[0].party != self.endpoints[1].party
    }
}

impl ProxySystem {
    fn from_system(system: &System) -> Option<Self> {
        if system.links().len() != 2 {
            return None;
        }
        let ([_, as_server], [as_client, _]) = (system.link_endpoints(0), system.link_endpoints(1));
        (as_server.party == as_client.party)
            .then(|| Self { system: system.clone(), endpoints: [as_client, as_server] })
    }

    pub fn party_name(&self) -> &str {
        self.system.party_name(self.endpoints[0].party)
    }
}
