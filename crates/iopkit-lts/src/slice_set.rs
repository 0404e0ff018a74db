//! An exact set of slices that numbers them as they arrive.

use std::hash::{BuildHasher, Hash};

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};

/// All slices lie end to end in one array, so that a small one costs no allocation.
#[derive(Clone, Debug)]
pub struct SliceSet<T> {
    items: Vec<T>,
    offsets: Vec<usize>,
    /// Each id with half of its hash, which spares a look at the items when the table grows.
    table: HashTable<(u32, u32)>,
    hasher: DefaultHashBuilder,
}

impl<T> Default for SliceSet<T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            offsets: vec![0],
            table: HashTable::new(),
            hasher: DefaultHashBuilder::default(),
        }
    }
}

impl<T: Copy + Eq + Hash> SliceSet<T> {
    /// The slice's id. A new slice gets the id [`count`](Self::count).
    pub fn intern(&mut self, slice: &[T]) -> u32 {
        let Self { items, offsets, table, hasher } = self;
        let hash = hasher.hash_one(slice) as u32;
        let widened = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let is_same = |&(id, other): &(u32, u32)| {
            other == hash && items[offsets[id as usize]..offsets[id as usize + 1]] == *slice
        };
        match table.entry(widened(hash), is_same, |&(_, hash)| widened(hash)) {
            Entry::Occupied(known) => known.get().0,
            Entry::Vacant(place) => {
                let id = offsets.len() as u32 - 1;
                place.insert((id, hash));
                items.extend_from_slice(slice);
                offsets.push(items.len());
                id
            }
        }
    }

    pub fn get(&self, id: u32) -> &[T] {
        &self.items[self.offsets[id as usize]..self.offsets[id as usize + 1]]
    }

    pub fn count(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The length of all slices together.
    pub fn item_count(&self) -> usize {
        self.items.len()
    }
}
