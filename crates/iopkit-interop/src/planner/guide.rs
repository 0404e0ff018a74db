//! How far a configuration is from a purpose, judged on each party's own graph.
//!
//! A party's own events in the purpose give a distance that is a lower bound, so an infinite one prunes.
//! The events of its peers give a second distance, along the chain of messages that leads to them.
//! That one only orders the search, so it never makes a feasible purpose fail.

use std::cell::{Cell, RefCell};

use hashbrown::{HashMap, HashSet};
use iopkit_ir::{EventLabel, Pattern, PurposeStateId, RuleId};
use iopkit_lts::SliceSet;

use crate::causes::{Backwards, Causes, PartyGraph, UNREACHABLE};
use crate::configuration::Configuration;
use crate::purpose::Goal;

/// The owners of this many coming events are asked for their distances.
const LOOKAHEAD: usize = 4;

/// A generous guess at what it takes to get one message out of the way.
const STEPS_PER_MESSAGE: u32 = 8;

/// Of a longer queue only the head is looked at.
const MAX_QUEUE_READ: usize = 128;

/// The most distances of one sort that are kept. A purpose that would need more is measured in stretches.
const MAX_DISTANCES: usize = 4_000_000;

/// After measuring this many distances in all, it measures no more and leaves the search to find its own way.
const MAX_MEASURED: usize = 200_000_000;

pub(crate) struct Guide<'a> {
    pub goal: Goal<'a>,
    causal: RefCell<CausalTables>,
    /// By stage: from each state of its owner, the steps to the end of the owner's events in that stretch.
    local: RefCell<HashMap<PurposeStateId, Vec<u32>>>,
    owners: Vec<Option<usize>>,
    /// The number of stages in a stretch.
    stretch: usize,
    visits: Cell<usize>,
    measured: Cell<usize>,
}

/// Stages that want the same transitions share one table.
#[derive(Default)]
struct CausalTables {
    by_stage: HashMap<PurposeStateId, u32>,
    goals: SliceSet<u32>,
    distances: Vec<Vec<u32>>,
}

impl<'a> Guide<'a> {
    pub fn new(goal: Goal<'a>) -> Self {
        let (network, purpose) = (goal.network, goal.purpose);
        let owner = |stage| {
            let is_step =
                purpose.expected(stage).all(|pattern| !pattern.matcher.matches("", &EventLabel::Delta));
            purpose.owner(stage).filter(|_| purpose.is_sequence && is_step)
        };
        let owners: Vec<_> = (0..purpose.states.len() as PurposeStateId).map(owner).collect();
        let sizes =
            owners.iter().flatten().filter_map(|&party| Some(network.machine(party).graph()?.state_count()));
        let stretch = (MAX_DISTANCES / sizes.max().unwrap_or(1)).max(LOOKAHEAD);
        let (causal, local, visits, measured) = Default::default();
        Self { goal, causal, local, owners, stretch, visits, measured }
    }

    /// How many configurations it has judged.
    pub fn visits(&self) -> usize {
        self.visits.get()
    }

    fn causes(&self) -> Option<&'a Causes> {
        self.goal.network.causes().filter(|_| self.measured.get() < MAX_MEASURED)
    }

    fn graph_state(&self, configuration: &Configuration, party: usize) -> u32 {
        self.goal.network.graph_state(self.goal.network.state(configuration, party))
    }

    /// The steps that the owners of the next events must still take, if they can.
    pub fn local_distance(&self, configuration: &Configuration, stage: PurposeStateId) -> Option<u32> {
        let Some(causes) = self.causes() else { return Some(0) };
        let coming = &self.owners[stage as usize..self.owners.len().min(stage as usize + LOOKAHEAD)];
        let mut total = 0;
        for (index, owner) in coming.iter().enumerate() {
            let Some(party) = owner.filter(|_| !coming[..index].contains(owner)) else { continue };
            let (own, state) =
                (stage + index as PurposeStateId, self.graph_state(configuration, party) as usize);
            let known = || self.local.borrow().get(&own).map(|distances| distances[state]);
            let steps = known().or_else(|| {
                self.measure(party, &causes.parties[party], own as usize / self.stretch);
                known()
            });
            total += steps.filter(|&steps| steps != UNREACHABLE)?;
        }
        Some(total)
    }

    /// Measures the party's stages in one stretch, and forgets all but the stretches beside it.
    fn measure(&self, party: usize, graph: &PartyGraph, stretch: usize) {
        let (purpose, mut tables) = (self.goal.purpose, self.local.borrow_mut());
        if self.owners.len() > self.stretch {
            tables.retain(|&stage, _| (stage as usize / self.stretch).abs_diff(stretch) <= 1);
        }
        let without = |barred: &[&Pattern]| {
            let barred: HashSet<RuleId> = self.fitting(barred.iter().copied(), party, graph).collect();
            let edges = RuleId::enumerate(&graph.transitions).filter(|(rule, _)| !barred.contains(rule));
            let edges = edges.map(|(_, (source, edge))| (*source, edge.target));
            (!barred.is_empty()).then(|| Backwards::new(graph.state_count(), edges))
        };
        let avoided: Vec<&Pattern> = purpose.patterns[purpose.avoided.clone()].iter().collect();
        let usual = without(&avoided);
        let mut later = vec![0u32; graph.state_count()];
        let states = stretch * self.stretch..self.owners.len().min((stretch + 1) * self.stretch);
        for stage in states.rev().filter(|&stage| self.owners[stage] == Some(party)) {
            let wanted = self.fitting(purpose.expected(stage as PurposeStateId), party, graph);
            let seeds = wanted
                .map(|rule| graph.transitions[rule.index()])
                .filter_map(|(source, edge)| Some((later[edge.target as usize].checked_add(1)?, source)));
            // A `not` binds from the party's own last event only if that is the one just before.
            let binds = stage == 0 || self.owners[stage - 1] == Some(party);
            let barred = purpose.states[stage].edges.iter().filter(|(_, target)| binds && target.is_none());
            let barred: Vec<&Pattern> = barred.map(|(pattern, _)| &purpose.patterns[*pattern]).collect();
            let stricter =
                (!barred.is_empty()).then(|| without(&[barred, avoided.clone()].concat())).flatten();
            later =
                stricter.as_ref().or(usual.as_ref()).unwrap_or(&graph.backwards).distances(seeds.collect());
            self.charge(&later);
            tables.insert(stage as PurposeStateId, later.clone());
        }
    }

    fn charge(&self, distances: &[u32]) {
        self.measured.set(self.measured.get() + distances.len());
        self.goal.network.memory.charge(distances.len() / 16);
    }

    fn fitting<'p>(
        &self,
        patterns: impl Iterator<Item = &'p Pattern>,
        party: usize,
        graph: &PartyGraph,
    ) -> impl Iterator<Item = RuleId> {
        let own = patterns.filter(move |pattern| pattern.party == party);
        own.flat_map(|pattern| graph.fitting(self.goal.network, pattern))
    }

    /// The index of the stage's table of causal distances.
    fn causal_table(&self, causes: &Causes, tables: &mut CausalTables, stage: PurposeStateId) -> usize {
        if let Some(&known) = tables.by_stage.get(&stage) {
            return known as usize;
        }
        if tables.distances.len() > LOOKAHEAD
            && tables.distances.len() * tables.distances[0].len() > MAX_DISTANCES
        {
            *tables = CausalTables::default();
        }
        let (network, mut nodes) = (self.goal.network, Vec::new());
        for pattern in self.goal.purpose.expected(stage) {
            let graph = &causes.parties[pattern.party];
            nodes.extend(
                graph
                    .fitting(network, pattern)
                    .into_iter()
                    .map(|rule| Causes::node_before(network, graph, rule)),
            );
        }
        let index = tables.goals.intern(&nodes);
        if index as usize == tables.distances.len() {
            tables.distances.push(causes.graph.distances(nodes.into_iter().map(|node| (0, node)).collect()));
            self.charge(&tables.distances[index as usize]);
        }
        tables.by_stage.insert(stage, index);
        index as usize
    }

    /// The shortest chain of steps from a state or a queued message to the next event.
    pub fn causal_distance(&self, configuration: &Configuration, stage: PurposeStateId) -> Option<u32> {
        self.visits.set(self.visits.get() + 1);
        let (network, mut tables) = (self.goal.network, self.causal.borrow_mut());
        let causes = self.causes()?;
        let table = self.causal_table(causes, &mut tables, stage);
        let (distances, parties) = (&tables.distances[table], network.active_parties(configuration));
        let lists = network.lists.borrow();
        let distance = |ahead: usize, node: u32| {
            let steps = distances[node as usize];
            if steps == UNREACHABLE { steps } else { steps + STEPS_PER_MESSAGE * ahead as u32 }
        };
        let (mut longest, mut nearest) = (0, UNREACHABLE);
        for queue in network.busy_ports(configuration).map(|port| network.queue(configuration, port)) {
            let length = lists.length(queue);
            let read = lists.backwards(queue).zip((0..length).rev()).take_while(|_| length <= MAX_QUEUE_READ);
            let messages = read.chain(lists.first(queue).map(|head| (head, 0)));
            let known = messages.filter(|(message, _)| *message < causes.parties[0].offset);
            nearest = known.map(|(message, ahead)| distance(ahead, message)).fold(nearest, u32::min);
            longest = longest.max(length);
        }
        // What a party has yet to send may have to wait behind the longest queue.
        let states = parties
            .into_iter()
            .map(|party| causes.parties[party].offset + self.graph_state(configuration, party));
        Some(states.map(|node| distance(longest, node)).fold(nearest, u32::min))
            .filter(|&steps| steps != UNREACHABLE)
    }
}
