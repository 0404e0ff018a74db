//! Weak bisimilarity by splitters. Weak steps are found backwards from one block at a time and never
//! stored, because there can be quadratically many.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::partition::Partition;
use crate::subsets::InternalClosure;
use crate::{Edge, LabelId, Limit, LimitReached, Lts, StateId};

/// Refines until the partition is stable or separates the `watched` states.
pub(super) fn refine(
    lts: &Lts,
    watched: Option<[StateId; 2]>,
    limit: Limit,
) -> Result<Partition, LimitReached> {
    let predecessors = lts.reversed();
    let mut closure = InternalClosure::new(&predecessors);
    let mut partition = Partition::new(lts.state_count());
    // Small splitters go first, so that a large block is seldom searched from just before it splits.
    let mut splitters = BinaryHeap::from([Reverse((lts.state_count(), 0))]);
    let mut is_waiting = vec![false; lts.state_count()];
    let (mut sources, mut arrivals, mut steps) = (Vec::new(), Vec::<Edge>::new(), 0);
    let mut meter = limit.meter("weak bisimulation");
    while let Some(Reverse((_, splitter))) = splitters.pop() {
        is_waiting[splitter as usize] = false;
        closure.of(partition.members(splitter).iter().copied(), &mut sources);
        arrivals.clear();
        let edges = sources.iter().flat_map(|&state| predecessors.edges(state));
        arrivals.extend(edges.filter(|edge| edge.label != LabelId::INTERNAL));
        arrivals.sort_unstable_by_key(|edge| edge.label);
        let mut by_label = arrivals.chunk_by(|one, other| one.label == other.label);
        steps += arrivals.len();
        loop {
            steps += sources.len();
            sources.retain(|&state| partition.members(partition.block(state)).len() > 1);
            sources.sort_unstable_by_key(|&state| partition.block(state));
            let mut rest = &sources[..];
            while let Some(&first) = rest.first() {
                let old = partition.block(first);
                let size = rest.iter().take_while(|&&state| partition.block(state) == old).count();
                for block in partition.split_off(&rest[..size]).into_iter().flat_map(|new| [old, new]) {
                    if !std::mem::replace(&mut is_waiting[block as usize], true) {
                        splitters.push(Reverse((partition.members(block).len(), block)));
                    }
                }
                rest = &rest[size..];
            }
            let Some(edges) = by_label.next() else { break };
            closure.of(edges.iter().map(|edge| edge.target), &mut sources);
        }
        let is_finest = partition.block_count() as usize == lts.state_count();
        if is_finest || watched.is_some_and(|pair| partition.separates(pair)) {
            break;
        }
        meter.check(0, 0, steps)?;
    }
    Ok(partition)
}
