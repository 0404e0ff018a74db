//! A partition of states that can only be refined.

use std::ops::Range;

use crate::StateId;

pub(super) type BlockId = u32;

/// The members of each block lie together, so that a split costs no more than the states that ask for it.
pub(super) struct Partition {
    members: Vec<StateId>,
    places: Vec<u32>,
    pub block_of: Vec<BlockId>,
    ranges: Vec<Range<u32>>,
}

impl Partition {
    /// One block that holds every state.
    pub fn new(state_count: usize) -> Self {
        let all = 0..state_count as u32;
        let (members, places) = (all.clone().collect(), all.clone().collect());
        Self { members, places, block_of: vec![0; state_count], ranges: vec![all] }
    }

    pub fn block_count(&self) -> u32 {
        self.ranges.len() as u32
    }

    pub fn block(&self, state: StateId) -> BlockId {
        self.block_of[state as usize]
    }

    pub fn members(&self, block: BlockId) -> &[StateId] {
        let range = &self.ranges[block as usize];
        &self.members[range.start as usize..range.end as usize]
    }

    pub fn separates(&self, [one, other]: [StateId; 2]) -> bool {
        self.block(one) != self.block(other)
    }

    /// Parts `group` from the rest of its block, if there is a rest, and gives the new block.
    /// The smaller part gets the new id, so a state changes its id at most log n times.
    pub fn split_off(&mut self, group: &[StateId]) -> Option<BlockId> {
        let block = self.block(group[0]) as usize;
        let whole = self.ranges[block].clone();
        if group.len() == whole.len() {
            return None;
        }
        for (place, &state) in (whole.start..).zip(group) {
            let from = std::mem::replace(&mut self.places[state as usize], place);
            let displaced = std::mem::replace(&mut self.members[place as usize], state);
            if displaced != state {
                (self.members[from as usize], self.places[displaced as usize]) = (displaced, from);
            }
        }
        let middle = whole.start + group.len() as u32;
        let (front, back) = (whole.start..middle, middle..whole.end);
        let (smaller, larger) = if front.len() <= back.len() { (front, back) } else { (back, front) };
        let new = self.block_count();
        for place in smaller.clone() {
            self.block_of[self.members[place as usize] as usize] = new;
        }
        self.ranges[block] = larger;
        self.ranges.push(smaller);
        Some(new)
    }
}
