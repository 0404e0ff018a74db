//! A purpose from each party's point of view, after Desmoulin and Viho's bilateral method.

use std::collections::BTreeSet;

use hashbrown::{HashMap, HashSet};
use iopkit_ir::{EventLabel, MessageLabel, PurposeStateId};

use super::Goal;
use crate::causes::PartyGraph;
use crate::parties::{EventId, Move};
use crate::suite::{Action, DerivedPurpose};

const MAX_ALTERNATIVES: usize = 100;

impl Goal<'_> {
    /// Each party keeps its own events, mirrors its peers' lower events, and replaces a peer's upper event
    /// by the mirrors of the lower events that lead to it. `run` meets the purpose.
    pub fn derive(&self, run: &[Move]) -> Vec<DerivedPurpose> {
        let network = self.network;
        let Some(marks) = self.witnesses(run) else { return Vec::new() };
        let mut known_causes = HashMap::new();
        let mut derived: Vec<Vec<String>> = vec![Vec::new(); network.count()];
        // For each send whose reception has not come yet: that reception, and where its mirror stands.
        let mut in_flight: Vec<(EventId, usize)> = Vec::new();
        for (stage, index) in (0..).zip((0..run.len()).filter(|&index| marks[index])) {
            let step = &run[index];
            derived[step.party()].push(self.own_text(stage, step));
            if let Some(place) = in_flight.iter().position(|(reception, _)| *reception == step.event) {
                derived[step.party()][in_flight.remove(place).1].clear();
                continue;
            }
            let is_lower = self.mirror(step.event).is_some();
            let causes = if is_lower {
                vec![step.event]
            } else {
                self.lower_causes(&run[..=index], &mut known_causes)
            };
            let mirrors = self.mirrors(causes);
            for group in Vec::from_iter(mirrors).chunk_by(|left, right| left.0 == right.0) {
                let labels: Vec<String> = group.iter().map(|(_, label)| label.to_string()).collect();
                let text = if let [label] = &labels[..] {
                    label.clone()
                } else {
                    format!("({})", labels.join(" | "))
                };
                let events = &mut derived[group[0].0];
                in_flight
                    .extend(network.event(step.event).reception.map(|reception| (reception, events.len())));
                if is_lower || events.last() != Some(&text) {
                    events.push(text);
                }
            }
        }
        let named = derived.into_iter().enumerate().filter(|(_, events)| !events.is_empty()).map(
            |(party, mut events)| {
                events.retain(|event| !event.is_empty());
                DerivedPurpose { party: network.name(party).clone(), purpose: events.join(" . ") }
            },
        );
        named.collect()
    }

    fn own_text(&self, stage: PurposeStateId, step: &Move) -> String {
        if self.purpose.is_sequence && self.purpose.owner(stage).is_some() {
            self.purpose.states[stage as usize].text.clone()
        } else {
            self.network.label(step.event).to_string()
        }
    }

    /// Too many to read become any message on their ports.
    fn mirrors(&self, mut events: Vec<EventId>) -> BTreeSet<(usize, EventLabel)> {
        let are_many = events.len() > MAX_ALTERNATIVES;
        if are_many {
            let mut channels = HashSet::new();
            events.retain(|&event| {
                channels.insert((self.network.event(event).port, self.network.event(event).action))
            });
        }
        let mirrors = events.into_iter().filter_map(|event| self.mirror(event));
        let widened = mirrors.map(|(party, label)| match label {
            EventLabel::Event { port, direction, .. } if are_many => {
                (party, EventLabel::Event { port, direction, message: MessageLabel::from_text("*") })
            }
            label => (party, label),
        });
        widened.collect()
    }

    /// A lower event as the party at the other end of its link names it.
    fn mirror(&self, event: EventId) -> Option<(usize, EventLabel)> {
        let ports = &self.network.ports;
        let peer = &ports[ports[self.network.event(event).port? as usize].peer? as usize];
        let EventLabel::Event { direction, message, .. } = self.network.label(event) else { return None };
        Some((
            peer.party,
            EventLabel::Event { port: peer.name.clone(), direction: direction.mirrored(), message },
        ))
    }

    /// The lower events that can be the last before the upper event with which `run` ends.
    fn lower_causes(&self, run: &[Move], known: &mut HashMap<EventId, Vec<EventId>>) -> Vec<EventId> {
        let last = run[run.len() - 1];
        let is_lower =
            |step: &&Move| step.party == last.party && matches!(step.action, Action::Send | Action::Receive);
        let planned = run.iter().rfind(is_lower).map(|step| step.event);
        match self.network.causes().map(|causes| &causes.parties[last.party()]) {
            Some(graph) if planned.is_some() => {
                known.entry(last.event).or_insert_with(|| self.lower_causes_in(graph, &last)).clone()
            }
            _ => Vec::from_iter(planned),
        }
    }

    fn lower_causes_in(&self, graph: &PartyGraph, upper: &Move) -> Vec<EventId> {
        let label = graph.events.iter().position(|&event| event == upper.event);
        let edges = label.into_iter().flat_map(|label| &graph.by_label[label]);
        let mut work: Vec<u32> = edges.map(|&index| graph.transitions[index].0).collect();
        let (mut visited, mut causes) = (HashSet::new(), Vec::new());
        while let Some(state) = work.pop() {
            for index in graph.arriving(state).filter(|&index| visited.insert(index)) {
                let (source, edge) = graph.transitions[index];
                let event = graph.events[edge.label.index()];
                let is_lower = matches!(self.network.event(event).action, Action::Send | Action::Receive);
                if is_lower { causes.push(event) } else { work.push(source) }
            }
        }
        causes.sort_unstable();
        causes.dedup();
        causes
    }
}
