//! The one search: an exact visited set of packed configurations, a frontier, limits and paths.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use iopkit_lts::{MemoryBudget, SliceSet};
use serde::Serialize;

use crate::configuration::Configuration;
use crate::network::{Moves, Network};
use crate::parties::Move;

pub(crate) type NodeId = u32;

/// Progress is told once in this many states.
const STRIDE: usize = 1 << 12;

/// Marks a node in the frontier that is to be popped once more.
const AGAIN: NodeId = 1 << 31;

/// Where a search gives up.
#[derive(Clone)]
pub struct Limits {
    pub states: usize,
    pub memory: MemoryBudget,
    /// Told the number of states now and then.
    pub progress: Option<Arc<dyn Fn(usize) + Send + Sync>>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { states: 50_000_000, memory: MemoryBudget::default(), progress: None }
    }
}

impl Limits {
    pub(crate) fn at_most(&self, states: usize) -> Self {
        Self { states: self.states.min(states), ..self.clone() }
    }
}

/// What a search covered.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Extent {
    pub states: usize,
    /// The ports, as `party.port`, on which the bound held a send back.
    pub cut_by_bound: BTreeSet<String>,
    /// It stopped at one of the [`Limits`].
    pub hit_limit: bool,
}

impl Extent {
    pub fn is_complete(&self) -> bool {
        self.cut_by_bound.is_empty() && !self.hit_limit
    }
}

struct Node<T> {
    parent: NodeId,
    depth: u32,
    /// One more than its priority while it waits, and zero once it is expanded.
    rank: u64,
    via: Option<T>,
}

/// Visits configurations by rising priority, and in the order offered among equals.
pub(crate) struct Search<'a, T = Move> {
    network: &'a Network,
    limits: Limits,
    seen: SliceSet<u8>,
    nodes: Vec<Node<T>>,
    frontier: BTreeMap<u64, VecDeque<NodeId>>,
    key: Vec<u8>,
    full_ports: BTreeSet<u32>,
    expanded: usize,
    hit_limit: bool,
}

impl<'a, T: Copy> Search<'a, T> {
    pub fn new(network: &'a Network, limits: &Limits) -> Self {
        Self {
            network,
            limits: limits.clone(),
            seen: SliceSet::default(),
            nodes: Vec::new(),
            frontier: BTreeMap::new(),
            key: Vec::new(),
            full_ports: BTreeSet::new(),
            expanded: 0,
            hit_limit: false,
        }
    }

    pub fn start(&mut self, configuration: &Configuration, priority: u64) -> NodeId {
        self.insert(configuration, Node { parent: 0, depth: 0, rank: priority + 1, via: None })
    }

    /// Adds a successor of `parent`, or finds it. A waiting node moves up if the priority is better.
    pub fn offer(&mut self, parent: NodeId, via: T, configuration: &Configuration, priority: u64) -> NodeId {
        let depth = self.depth(parent) + 1;
        self.insert(configuration, Node { parent, depth, rank: priority + 1, via: Some(via) })
    }

    /// Adds a successor of `parent`, or finds it, for a caller that keeps a frontier of its own.
    pub fn record(&mut self, parent: NodeId, via: T, configuration: &Configuration) -> NodeId {
        self.insert(configuration, Node { parent, depth: self.depth(parent) + 1, rank: 0, via: Some(via) })
    }

    fn insert(&mut self, configuration: &Configuration, node: Node<T>) -> NodeId {
        self.network.memory.charge(1);
        self.key.clear();
        configuration.pack(&mut self.key);
        let (id, rank) = (self.seen.intern(&self.key), node.rank);
        match self.nodes.get_mut(id as usize) {
            Some(known) if known.rank <= rank || rank == 0 => return id,
            Some(known) => *known = node,
            None => self.nodes.push(node),
        }
        if rank != 0 {
            self.frontier.entry(rank).or_default().push_back(id);
        }
        id
    }

    /// Has a node popped once more, for the successors that were left out. Its path stays as it is.
    pub fn come_back(&mut self, node: NodeId, priority: u64) {
        self.frontier.entry(priority + 1).or_default().push_back(node | AGAIN);
    }

    pub fn is_waiting(&self, node: NodeId) -> bool {
        self.nodes[node as usize].rank != 0
    }

    /// The next configuration to expand, with its priority.
    pub fn pop(&mut self) -> Option<(NodeId, Configuration, u64)> {
        loop {
            let mut best = self.frontier.first_entry()?;
            let Some(node) = best.get_mut().pop_front() else {
                best.remove();
                continue;
            };
            let (node, rank) = match node.checked_sub(AGAIN) {
                Some(node) => (node, *best.key()),
                None => (node, std::mem::take(&mut self.nodes[node as usize].rank)),
            };
            if rank != 0 {
                self.hit_limit |= self.is_past_limit();
                return (!self.hit_limit).then(|| (node, self.configuration(node), rank - 1));
            }
        }
    }

    fn is_past_limit(&mut self) -> bool {
        self.expanded += 1;
        if self.expanded.is_multiple_of(STRIDE) {
            self.limits.progress.iter().for_each(|progress| progress(self.count()));
        }
        self.count() > self.limits.states.min(u32::MAX as usize / 2) || self.network.memory.is_short()
    }

    /// Offers the moves of the `ample` party, a persistent set. If none leads to a node that still waits,
    /// a cycle could put the other parties off for ever, so it offers their moves too.
    pub fn expand(
        &mut self,
        moves: &Moves,
        ample: Option<usize>,
        mut offer: impl FnMut(&mut Self, &Move) -> Option<NodeId>,
    ) {
        let mut goes_on = false;
        for step in moves.enabled.iter().filter(|step| Some(step.party()) == ample) {
            goes_on |= offer(self, step).is_some_and(|node| self.is_waiting(node));
        }
        if !goes_on {
            for step in moves.enabled.iter().filter(|step| Some(step.party()) != ample) {
                offer(self, step);
            }
            self.full_ports.extend(moves.held.iter().filter_map(|step| self.network.event(step.event).port));
        }
    }

    pub fn configuration(&self, node: NodeId) -> Configuration {
        Configuration::unpack(self.seen.get(node))
    }

    pub fn depth(&self, node: NodeId) -> u32 {
        self.nodes[node as usize].depth
    }

    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    /// How `node` was reached from a start.
    pub fn path(&self, node: NodeId) -> Vec<T> {
        let nodes = std::iter::successors(Some(&self.nodes[node as usize]), |node| {
            Some(&self.nodes[node.parent as usize])
        });
        let mut path: Vec<T> = nodes.map_while(|node| node.via).collect();
        path.reverse();
        path
    }

    pub fn extent(&self) -> Extent {
        let name = |&port: &u32| {
            let port = &self.network.ports[port as usize];
            format!("{}.{}", self.network.name(port.party), port.name)
        };
        Extent {
            states: self.count(),
            cut_by_bound: self.full_ports.iter().map(name).collect(),
            hit_limit: self.hit_limit,
        }
    }
}
