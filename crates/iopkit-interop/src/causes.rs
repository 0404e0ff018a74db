//! A system of graphs read backwards: what can lead to a state, to a message or to an event of a purpose.

use std::collections::VecDeque;

use hashbrown::HashMap;
use iopkit_ir::{EventLabel, Pattern, RuleId, Text};
use iopkit_lts::{Edge, LabelId, Lts, group_by_state};

use crate::parties::{EventId, Parties};
use crate::suite::Action;

pub(crate) const UNREACHABLE: u32 = u32::MAX;

/// A graph with its edges turned round.
pub(crate) struct Backwards {
    offsets: Vec<u32>,
    sources: Vec<u32>,
}

impl Backwards {
    /// Each edge is a source and a target.
    pub fn new(node_count: usize, edges: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let (offsets, sources) = group_by_state(node_count, edges.map(|(source, target)| (target, source)));
        Self { offsets, sources }
    }

    fn sources(&self, node: u32) -> &[u32] {
        &self.sources[self.offsets[node as usize] as usize..self.offsets[node as usize + 1] as usize]
    }

    /// Each node's distance, given pairs of a distance and a node to start from.
    pub fn distances(&self, mut seeds: Vec<(u32, u32)>) -> Vec<u32> {
        let (mut distances, mut queue) =
            (vec![UNREACHABLE; self.offsets.len() - 1], VecDeque::<(u32, u32)>::new());
        seeds.sort_unstable_by(|one, other| other.cmp(one));
        loop {
            // Both lists come in the order of their distances.
            let seed = seeds.pop_if(|seed| queue.front().is_none_or(|next| seed.0 <= next.0));
            let Some((distance, node)) = seed.or_else(|| queue.pop_front()) else { return distances };
            if distance > distances[node as usize] || (seed.is_some() && distance == distances[node as usize])
            {
                continue;
            }
            distances[node as usize] = distance;
            for &source in self.sources(node) {
                if distance + 1 < distances[source as usize] {
                    distances[source as usize] = distance + 1;
                    queue.push_back((distance + 1, source));
                }
            }
        }
    }
}

/// One party's graph. A transition is known by its index, which is its rule.
pub(crate) struct PartyGraph {
    pub transitions: Vec<(u32, Edge)>,
    pub backwards: Backwards,
    /// By label.
    pub events: Vec<EventId>,
    pub by_label: Vec<Vec<RuleId>>,
    /// Where its states start among the nodes of [`Causes::graph`].
    pub offset: u32,
    arriving: Backwards,
    by_name: HashMap<Text, Vec<LabelId>>,
}

impl PartyGraph {
    fn of(parties: &Parties, party: usize, graph: &Lts) -> Self {
        let transitions: Vec<_> = graph.transitions().collect();
        let (mut by_label, mut by_name) =
            (vec![Vec::new(); graph.labels().count()], HashMap::<_, Vec<_>>::new());
        RuleId::enumerate(&transitions).for_each(|(rule, (_, edge))| by_label[edge.label.index()].push(rule));
        let mut events = Vec::with_capacity(by_label.len());
        for (id, label) in graph.labels().iter() {
            let label = EventLabel::from(label);
            by_name.entry(label.message_name().into()).or_default().push(id);
            events.push(parties.event_id(party, &label));
        }
        Self {
            backwards: Backwards::new(
                graph.state_count(),
                transitions.iter().map(|(source, edge)| (*source, edge.target)),
            ),
            arriving: Backwards::new(
                graph.state_count(),
                RuleId::enumerate(&transitions).map(|(rule, (_, edge))| (rule.0, edge.target)),
            ),
            events,
            offset: 0,
            transitions,
            by_label,
            by_name,
        }
    }

    pub fn state_count(&self) -> usize {
        self.backwards.offsets.len() - 1
    }

    /// The transitions that lead to `state`.
    pub fn arriving(&self, state: u32) -> impl Iterator<Item = RuleId> {
        self.arriving.sources(state).iter().copied().map(RuleId)
    }

    /// The transitions that fit a pattern of this party.
    pub fn fitting(&self, parties: &Parties, pattern: &Pattern) -> Vec<RuleId> {
        let fits = |label: usize| {
            pattern.matcher.matches(parties.name(pattern.party), &parties.label(self.events[label]))
        };
        if let Some(rule) = pattern.rule {
            let transition = self.transitions.get(rule.index());
            return Vec::from_iter(transition.filter(|(_, edge)| fits(edge.label.index())).map(|_| rule));
        }
        let labels: Vec<usize> = match pattern.matcher.name() {
            Some(name) => self.by_name.get(name).into_iter().flatten().map(|label| label.index()).collect(),
            None => (0..self.events.len()).collect(),
        };
        labels
            .into_iter()
            .filter(|&label| fits(label))
            .flat_map(|label| &self.by_label[label])
            .copied()
            .collect()
    }
}

pub(crate) struct Causes {
    pub parties: Vec<PartyGraph>,
    /// A state leads on by its own steps, and a message by its receptions. Messages are the first nodes, by their
    /// event ids.
    pub graph: Backwards,
}

impl Causes {
    /// Every party must be a graph.
    pub fn of(parties: &Parties) -> Self {
        let own = |party| Some(PartyGraph::of(parties, party, parties.machine(party).graph()?));
        let mut graphs: Vec<PartyGraph> = (0..parties.count()).filter_map(own).collect();
        let mut node_count = graphs.iter().flat_map(|graph| &graph.events).max().map_or(0, |last| last + 1);
        let mut edges = Vec::new();
        for graph in &mut graphs {
            graph.offset = node_count;
            node_count += graph.state_count() as u32;
            for (rule, (_, edge)) in RuleId::enumerate(&graph.transitions) {
                let cause = Self::node_before(parties, graph, rule);
                edges.push((cause, graph.offset + edge.target));
                edges.extend(
                    parties.event(graph.events[edge.label.index()]).reception.map(|message| (cause, message)),
                );
            }
        }
        Self { graph: Backwards::new(node_count as usize, edges.iter().copied()), parties: graphs }
    }

    /// The node that brings a transition about: its message if it is a reception, and else its source.
    pub fn node_before(parties: &Parties, graph: &PartyGraph, rule: RuleId) -> u32 {
        let (source, edge) = graph.transitions[rule.index()];
        let event = graph.events[edge.label.index()];
        if parties.event(event).action == Action::Receive { event } else { graph.offset + source }
    }
}
