//! A smaller system of graphs with the same faults.
//!
//! No fault depends on which upper event happens, so those labels are hidden and each graph is minimised.
//! Messages that their receiver then treats alike become one, which lets their sender shrink in turn.
//! The result is strongly bisimilar to the system, queue lengths included.

use std::collections::BTreeSet;
use std::sync::Arc;

use hashbrown::HashMap;
use iopkit_ir::{Direction, EventLabel, GraphMachine, Text, pack_state};
use iopkit_lts::{Label, LabelId, Lts, LtsBuilder, strong_classes};

use crate::Limits;
use crate::configuration::Configuration;
use crate::network::{Freedom, Moves, Network};
use crate::parties::{EventId, Move};
use crate::suite::Action;

pub(super) struct Quotient {
    network: Network,
    /// For each party, the block of each of its states.
    blocks: Vec<Vec<u32>>,
    /// The input that stands for each merged one.
    merged: HashMap<EventId, EventId>,
}

impl Quotient {
    /// Fails unless every party is a graph whose final states are those with no transition.
    pub fn of(concrete: &Network, limits: &Limits) -> Option<Self> {
        if !concrete.are_graphs() {
            return None;
        }
        let mut quotient =
            Self { network: Network::new(&concrete.wiring), blocks: Vec::new(), merged: HashMap::new() };
        let mut graphs = Vec::new();
        for party in 0..concrete.count() {
            let (machine, graph) = (concrete.machine(party), concrete.machine(party).graph()?);
            let is_plain =
                |state| machine.status(&pack_state(state)).is_final == graph.edges(state).is_empty();
            if !graph.states().all(is_plain) {
                return None;
            }
            quotient.blocks.push(graph.states().collect());
            graphs.push(graph.clone());
        }
        let mut changed: BTreeSet<usize> = (0..concrete.count()).collect();
        while let Some(party) = changed.pop_last() {
            let relabelled = quotient.relabel(concrete, party, &graphs[party], |state| state);
            let blocks = strong_classes(&relabelled);
            graphs[party] = quotient.relabel(concrete, party, &relabelled, |state| blocks[state as usize]);
            for block in &mut quotient.blocks[party] {
                *block = blocks.get(*block as usize).copied().unwrap_or_default();
            }
            changed.extend(quotient.merge_inputs(concrete, party, &graphs[party]));
        }
        let mut wiring = concrete.wiring.clone();
        for (index, party) in wiring.parties.iter_mut().enumerate() {
            party.machine =
                Arc::new(GraphMachine::from(
                    quotient.relabel(concrete, index, &graphs[index], |state| state),
                ));
        }
        Some(Self { network: Network::within(&wiring, limits), ..quotient })
    }

    pub fn network(&self) -> &Network {
        &self.network
    }

    fn label(&self, concrete: &Network, party: usize, label: &Label) -> Label {
        let Label::Event { port, direction, .. } = label else { return label.clone() };
        let id = concrete.event_id(party, &label.into());
        let message = match concrete.event(id).action {
            Action::Response => return Label::Internal,
            Action::Stimulus => Text::default(),
            _ => {
                let input = concrete.event(id).reception.unwrap_or(id);
                let standing =
                    std::iter::successors(Some(input), |input| self.merged.get(input).copied()).last();
                match standing.map(|input| concrete.label(input)) {
                    Some(EventLabel::Event { message, .. }) => message.to_string().into(),
                    _ => Text::default(),
                }
            }
        };
        Label::Event { port: port.clone(), direction: *direction, message }
    }

    fn relabel(&self, concrete: &Network, party: usize, graph: &Lts, block: impl Fn(u32) -> u32) -> Lts {
        let mut builder = LtsBuilder::default();
        let labels: Vec<LabelId> = graph
            .labels()
            .iter()
            .map(|(_, label)| builder.labels.intern(&self.label(concrete, party, label)))
            .collect();
        for (source, edge) in graph.transitions() {
            builder.add_interned(block(source), labels[edge.label.index()], block(edge.target));
        }
        builder.build(block(graph.initial_state()))
    }

    /// Merges the inputs of a port that have the same edges, and gives the parties that send them.
    fn merge_inputs(&mut self, concrete: &Network, party: usize, graph: &Lts) -> Vec<usize> {
        let mut edges = vec![Vec::new(); graph.labels().count()];
        graph.transitions().for_each(|(source, edge)| edges[edge.label.index()].push((source, edge.target)));
        let (mut standing, mut senders) = (HashMap::new(), Vec::new());
        for (id, label) in
            graph.labels().iter().filter(|(_, label)| label.direction() == Some(Direction::Input))
        {
            let input = concrete.event_id(party, &label.into());
            let Some(peer) = concrete.event(input).port.and_then(|port| concrete.ports[port as usize].peer)
            else {
                continue;
            };
            let first = *standing.entry((peer, &edges[id.index()])).or_insert(input);
            if first != input {
                self.merged.insert(input, first);
                senders.push(concrete.ports[peer as usize].party);
            }
        }
        senders
    }

    /// A run of the real system that the quotient's `run` stands for.
    pub fn concrete_run(&self, concrete: &Network, run: &[Move]) -> Vec<Move> {
        let (mut configuration, mut moves) = (Configuration::default(), Moves::default());
        let follow = |step: &Move| {
            let party = step.party();
            let (label, block) =
                (self.network.label(step.event).to_graph_label(), self.network.graph_state(step.target));
            moves.clear();
            concrete.add_moves(&configuration, party, Freedom::Specified, &mut moves);
            let matches = |real: &&Move| {
                (real.action == step.action || !(real.is_link_fault() || step.is_link_fault()))
                    && self.blocks[party][concrete.graph_state(real.target) as usize] == block
                    && self.label(concrete, party, &concrete.label(real.event).to_graph_label()) == label
            };
            let real =
                *moves.enabled.iter().find(matches).expect("bisimilar systems match each other's moves");
            concrete.apply(&mut configuration, &real);
            real
        };
        run.iter().map(follow).collect()
    }
}
