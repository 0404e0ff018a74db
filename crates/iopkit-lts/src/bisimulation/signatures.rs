//! Strong and branching bisimilarity by signature refinement.
//!
//! A state's signature is the set of labels and blocks that it leads to. Each round splits blocks by
//! the signatures of their *dirty* states: those with a step into a block that is newer than their
//! last signature. They differ from all clean states of their block, which have no such step.
//!
//! For branching bisimilarity the signatures are inductive, after Martens and Laveaux: an *inert*
//! step, which is an internal one within a block, is recorded by the group that its target joined
//! in this round, and a state that offers nothing more than that group joins it too.

use rayon::prelude::*;

use super::partition::{BlockId, Partition};
use crate::graph::group_by_state;
use crate::{Edge, LabelId, Lts, SliceSet, StateId};

/// Stands for the label of an inert step, and sorts after every real label.
const INERT: LabelId = LabelId(u32::MAX);
/// Each thread keeps a word for every state, so there are few of them.
const MAX_SHARDS: usize = 4;
/// Fewer dirty states than this are not worth a second thread.
const PARALLEL_STATES: usize = 8192;
/// When more than one state in this many has moved, signing all states beats finding the dirty ones.
const SWEEP_SHARE: usize = 12;
/// A block that took this many edges to sign, for no split, waits until nothing else is left.
/// A hub would otherwise be signed again in each of very many rounds.
const COSTLY_EDGES: usize = 256;

/// Refines until the partition is stable or separates the `watched` states. With `branching`,
/// every internal step must lead to a lower state.
pub(super) fn refine(lts: &Lts, branching: bool, watched: Option<[StateId; 2]>) -> Partition {
    let count = lts.state_count();
    let shards = if count < PARALLEL_STATES { 1 } else { rayon::current_num_threads().min(MAX_SHARDS) };
    let mut scratch = vec![vec![0; if branching { count } else { 0 }]; shards];
    let mut refiner = Refiner {
        lts,
        branching,
        partition: Partition::new(count),
        dirty: lts.states().collect(),
        postponed: Vec::new(),
        is_dirty: vec![true; count],
        is_costly: vec![false; count],
    };
    let mut predecessors = None;
    while !refiner.dirty.is_empty() && !watched.is_some_and(|pair| refiner.partition.separates(pair)) {
        let first_new = refiner.partition.block_count();
        refiner.split_dirty(&mut scratch);
        let new_blocks = first_new..refiner.partition.block_count();
        let moved: usize = new_blocks.clone().map(|block| refiner.partition.members(block).len()).sum();
        if moved > count / SWEEP_SHARE {
            refiner.soil_all();
        } else {
            if moved > 0 {
                refiner.soil_predecessors(predecessors.get_or_insert_with(|| lts.reversed()), new_blocks);
            }
            refiner.postpone_costly();
        }
    }
    refiner.partition
}

struct Refiner<'a> {
    lts: &'a Lts,
    branching: bool,
    partition: Partition,
    /// The next round's states, in ascending order.
    dirty: Vec<StateId>,
    postponed: Vec<StateId>,
    is_dirty: Vec<bool>,
    /// By block.
    is_costly: Vec<bool>,
}

impl Refiner<'_> {
    fn split_dirty(&mut self, scratch: &mut [Vec<u32>]) {
        // Neither groups nor inert steps cross blocks, so threads can share the blocks out.
        let shards = scratch.len();
        let groupings = if shards == 1 || self.dirty.len() < PARALLEL_STATES {
            vec![self.group(|_| true, &mut scratch[0])]
        } else {
            let shard_of = |block: BlockId| ((block.wrapping_mul(0x9e37_79b9) >> 16) as usize * shards) >> 16;
            let jobs = scratch.par_iter_mut().enumerate();
            jobs.map(|(shard, group_of)| self.group(|block| shard_of(block) == shard, group_of)).collect()
        };
        let is_sweep = self.dirty.len() == self.lts.state_count();
        self.dirty.drain(..).for_each(|state| self.is_dirty[state as usize] = false);
        for (offsets, states) in &groupings {
            for bounds in offsets.windows(2) {
                let group = &states[bounds[0] as usize..bounds[1] as usize];
                let block = self.partition.block(group[0]) as usize;
                let in_vain = self.partition.split_off(group).is_none();
                let cost = || group.iter().map(|&state| self.lts.edges(state).len()).sum::<usize>();
                self.is_costly[block] = in_vain && !is_sweep && cost() > COSTLY_EDGES;
            }
        }
    }

    /// Groups the dirty states of some blocks by signature. `group_of` is scratch space.
    fn group(&self, is_mine: impl Fn(BlockId) -> bool, group_of: &mut [u32]) -> (Vec<u32>, Vec<StateId>) {
        let mut signatures = SliceSet::<u64>::default();
        let mut grouped = Vec::new();
        let mut signature = Vec::new();
        for &state in &self.dirty {
            let block = self.partition.block(state);
            if !is_mine(block) || self.partition.members(block).len() == 1 {
                continue;
            }
            signature.clear();
            signature.extend(self.lts.edges(state).iter().map(|&Edge { label, target }| {
                let reached = self.partition.block(target);
                let is_inert = self.branching && label == LabelId::INTERNAL && reached == block;
                match is_inert && self.is_dirty[target as usize] {
                    true => Edge { label: INERT, target: group_of[target as usize] }.key(),
                    false => Edge { label, target: reached }.key(),
                }
            }));
            signature.sort_unstable();
            signature.dedup();
            let group = inherited_group(&signature, &signatures).unwrap_or_else(|| {
                signature.push(block.into());
                signatures.intern(&signature)
            });
            if self.branching {
                group_of[state as usize] = group;
            }
            grouped.push((group, state));
        }
        group_by_state(signatures.count(), grouped.iter().copied())
    }

    fn soil_all(&mut self) {
        self.postponed.clear();
        self.dirty.extend(self.lts.states());
        self.is_dirty.fill(true);
    }

    fn soil_predecessors(&mut self, predecessors: &Lts, new_blocks: std::ops::Range<BlockId>) {
        let Self { partition, dirty, is_dirty, branching, .. } = self;
        let is_inert = |state: StateId, edge: &Edge| {
            *branching && edge.label == LabelId::INTERNAL && !partition.separates([state, edge.target])
        };
        let mut soil = |dirty: &mut Vec<StateId>, state: StateId| {
            if !std::mem::replace(&mut is_dirty[state as usize], true) {
                dirty.push(state);
            }
        };
        for &state in new_blocks.flat_map(|block| partition.members(block)) {
            let edges = predecessors.edges(state).iter();
            edges.filter(|edge| !is_inert(state, edge)).for_each(|edge| soil(dirty, edge.target));
        }
        let mut next = 0;
        while let Some(&state) = dirty.get(next) {
            let edges = predecessors.internal_edges(state).iter();
            edges.filter(|edge| is_inert(state, edge)).for_each(|edge| soil(dirty, edge.target));
            next += 1;
        }
    }

    fn postpone_costly(&mut self) {
        let is_costly = |state: &mut StateId| self.is_costly[self.partition.block(*state) as usize];
        self.postponed.extend(self.dirty.extract_if(.., is_costly));
        if self.dirty.is_empty() {
            std::mem::swap(&mut self.dirty, &mut self.postponed);
        }
        self.dirty.sort_unstable();
    }
}

/// The group of an inert successor that offers all the rest of `signature`. Only the newest can,
/// because a group is younger than those that its signature names.
fn inherited_group(signature: &[u64], signatures: &SliceSet<u64>) -> Option<u32> {
    let (&last, rest) = signature.split_last()?;
    let group = (last >> 32 == u64::from(INERT.0)).then_some(last as u32)?;
    let (_block, offered) = signatures.get(group).split_last()?;
    rest.iter().all(|entry| offered.binary_search(entry).is_ok()).then_some(group)
}
