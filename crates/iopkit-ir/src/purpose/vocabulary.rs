//! The parties, ports and events of a system, for resolving the names in user input.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use iopkit_lts::{Direction, Text};

use super::PurposeError;
use crate::machine::Machine;
use crate::message::{EventLabel, Message};
use crate::wiring::Wiring;

/// The maximum number of names listed in an error message.
const MAX_LISTED_NAMES: usize = 12;

pub struct Vocabulary {
    pub(super) names: Vec<Text>,
    parties: HashMap<Text, usize>,
    owners: HashMap<Text, Vec<usize>>,
    events: HashSet<(usize, Text, Direction, Text)>,
    pub(super) alphabets: Vec<Vec<EventLabel>>,
    machines: Vec<Arc<dyn Machine>>,
}

impl Vocabulary {
    pub fn from_wiring(wiring: &Wiring) -> Self {
        let names: Vec<Text> = wiring.parties.iter().map(|party| party.name.clone()).collect();
        let alphabets: Vec<_> = wiring.parties.iter().map(|party| party.machine.alphabet()).collect();
        let (mut owners, mut events) = (HashMap::<_, Vec<_>>::new(), HashSet::new());
        let mut add_port = |party: usize, port: &Text| {
            let owners = owners.entry(port.clone()).or_default();
            if !owners.contains(&party) {
                owners.push(party);
            }
        };
        for (party, alphabet) in alphabets.iter().enumerate() {
            for label in alphabet {
                if let EventLabel::Event { port, direction, .. } = label {
                    add_port(party, port);
                    events.insert((party, port.clone(), *direction, label.message_name().into()));
                }
            }
        }
        wiring.links.iter().flat_map(|link| &link.ends).for_each(|(party, port)| add_port(*party, port));
        let machines = wiring.parties.iter().map(|party| party.machine.clone()).collect();
        Self { parties: names.iter().cloned().zip(0..).collect(), names, owners, events, alphabets, machines }
    }

    pub fn is_party(&self, name: &str) -> bool {
        self.parties.contains_key(name)
    }

    pub fn party(&self, name: &str) -> Result<usize, PurposeError> {
        let unknown = || {
            PurposeError(format!("there is no party `{name}`; the parties are {}", format_names(&self.names)))
        };
        self.parties.get(name).copied().ok_or_else(unknown)
    }

    /// Returns the parties that have `port`, restricted to `party` if it is given.
    pub(super) fn find_owners(&self, party: Option<usize>, port: &str) -> Result<Vec<usize>, PurposeError> {
        let is_selected = |owner: &usize| party.is_none_or(|party| party == *owner);
        let owners: Vec<usize> =
            self.owners.get(port).into_iter().flatten().copied().filter(is_selected).collect();
        if owners.is_empty() {
            let ports =
                self.owners.iter().filter(|(_, owners)| owners.iter().any(is_selected)).map(|(port, _)| port);
            return Err(PurposeError(format!(
                "there is no port `{port}`; the ports are {}",
                format_names(ports)
            )));
        }
        Ok(owners)
    }

    /// Reads `port` or `party.port`, which must belong to one party only.
    pub fn port(&self, text: &str) -> Result<(usize, Text), PurposeError> {
        let qualified = text
            .match_indices('.')
            .find_map(|(offset, _)| Some((*self.parties.get(&text[..offset])?, &text[offset + 1..])));
        let (party, port) = match qualified {
            Some((party, port)) if !self.owners.contains_key(text) => (Some(party), port),
            _ => (None, text),
        };
        match self.find_owners(party, port)?[..] {
            [owner] => Ok((owner, port.into())),
            ref owners => {
                let choices =
                    format_names(owners.iter().map(|&owner| format!("{}.{port}", self.names[owner])));
                Err(PurposeError(format!("several parties have a port `{port}`; write one of {choices}")))
            }
        }
    }

    /// Returns the parties that have the event kind of `label`, restricted to `party` if it is given.
    pub fn find_event_owners(
        &self,
        party: Option<usize>,
        label: &EventLabel,
    ) -> Result<Vec<usize>, PurposeError> {
        let EventLabel::Event { port, direction, message } = label else {
            return Ok(party.map_or_else(|| (0..self.names.len()).collect(), |party| vec![party]));
        };
        let owners = self.find_owners(party, port)?;
        let has_event = |owner: &usize| {
            self.events.contains(&(*owner, port.clone(), *direction, label.message_name().into()))
        };
        let find_event_owners: Vec<usize> = owners.iter().copied().filter(has_event).collect();
        if find_event_owners.is_empty() {
            let declared =
                self.events.iter().filter(|(owner, other, ..)| other == port && owners.contains(owner));
            let declared = format_names(
                declared.map(|(_, port, direction, name)| format!("{port}{}{name}", direction.sign())),
            );
            return Err(PurposeError(format!("there is no event `{label}`; that port has {declared}")));
        }
        let (name, fields) = (message.name(), &message.fields);
        let kind = EventLabel::Event {
            port: port.clone(),
            direction: *direction,
            message: Message::from(message.kind.clone()).into(),
        };
        for declared in find_event_owners.iter().filter_map(|&party| self.machines[party].fields(&kind)) {
            if let Some((field, _)) = fields.iter().find(|(field, _)| !declared.contains(field)) {
                return Err(PurposeError(format!(
                    "{name} has no field `{field}`; its fields are {}",
                    format_names(declared)
                )));
            }
        }
        Ok(find_event_owners)
    }
}

fn format_names(names: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let mut names: Vec<String> = names.into_iter().map(|name| format!("`{name}`")).collect();
    names.sort();
    names.dedup();
    if names.len() > MAX_LISTED_NAMES {
        names.splice(MAX_LISTED_NAMES.., [format!("and {} more", names.len() - MAX_LISTED_NAMES)]);
    }
    if names.is_empty() { "none".to_owned() } else { names.join(", ") }
}
