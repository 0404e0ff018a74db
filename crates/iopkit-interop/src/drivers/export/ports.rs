//! The ports of all parties in one table.

use std::collections::BTreeSet;
use std::ops::Range;

use hashbrown::HashSet;
use iopkit_ir::{EventLabel, Text, Wiring};

pub(super) struct PortEntry {
    party: usize,
    pub name: Text,
    /// The index of the port at the other end of its link.
    pub peer: Option<usize>,
}

/// Numbers the ports of a system, sorted by party and name.
pub struct PortTable {
    pub(super) entries: Vec<PortEntry>,
}

impl PortTable {
    pub fn new(wiring: &Wiring) -> Self {
        let mut ports: BTreeSet<(usize, Text)> =
            wiring.links.iter().flat_map(|link| link.ends.clone()).collect();
        for (party, definition) in wiring.parties.iter().enumerate() {
            for label in definition.machine.alphabet() {
                if let EventLabel::Event { port, .. } = label {
                    ports.insert((party, port));
                }
            }
        }
        let mut table = Self {
            entries: ports.into_iter().map(|(party, name)| PortEntry { party, name, peer: None }).collect(),
        };
        for link in &wiring.links {
            if let [Some(first), Some(second)] =
                link.ends.each_ref().map(|(party, name)| table.find_port(*party, name))
            {
                (table.entries[first].peer, table.entries[second].peer) = (Some(second), Some(first));
            }
        }
        table
    }

    /// Lists each port's name as `party_port`, with its index appended where two would be equal.
    pub fn list_names(&self, wiring: &Wiring) -> Vec<String> {
        let mut used = HashSet::new();
        let names = self.entries.iter().enumerate().map(|(index, port)| {
            let mut name = format!("{}_{}", wiring.parties[port.party].name, port.name);
            while !used.insert(name.clone()) {
                name += &index.to_string();
            }
            name
        });
        names.collect()
    }

    pub(super) fn find_port(&self, party: usize, name: &str) -> Option<usize> {
        self.entries.binary_search_by(|port| (port.party, port.name.as_str()).cmp(&(party, name))).ok()
    }

    pub(super) fn get_party_ports(&self, party: usize) -> Range<usize> {
        self.entries.partition_point(|port| port.party < party)
            ..self.entries.partition_point(|port| port.party <= party)
    }
}
