//! A hash that maps consecutive integers to adjacent buckets.
//!
//! Connections and packets are numbered sequentially, and close numbers tend to be active at the same time,
//! so this avoids cache misses in large tables. The hash is deterministic, and so is a table's iteration
//! order.
//!
//! Connections and packets are numbered in order, and those that began together are mostly active together. Scattered
//! over a large table, each would cost a cache miss. The hash is the same in every run, and so is a table's order.

use std::hash::{BuildHasher, BuildHasherDefault, Hasher};

use foldhash::fast::FixedState;

/// Integers that differ only in this many low bits map to consecutive buckets.
const BLOCK_BITS: u32 = 14;
/// The top 7 bits, which `hashbrown` uses to distinguish the entries of one group.
const TAG_MASK: u64 = !(u64::MAX >> 7);

pub type LocalityMap<K, V> = hashbrown::HashMap<K, V, BuildHasherDefault<LocalityHasher>>;

#[derive(Clone, Copy, Default)]
pub struct LocalityHasher(u64);

#[inline(always)]
fn mix_bits(bits: u64) -> u64 {
    let product = u128::from(bits) * 0x9E37_79B9_7F4A_7C15;
    product as u64 ^ (product >> 64) as u64
}

impl Hasher for LocalityHasher {
    #[inline(always)]
    fn finish(&self) -> u64 {
        self.0
    }

    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        let mut hasher = FixedState::with_seed(self.0).build_hasher();
        hasher.write(bytes);
        self.0 = hasher.finish();
    }

    #[inline(always)]
    fn write_u8(&mut self, byte: u8) {
        self.0 = mix_bits(self.0 ^ u64::from(byte));
    }

    #[inline(always)]
    fn write_i64(&mut self, number: i64) {
        let index = mix_bits(self.0 ^ (number >> BLOCK_BITS) as u64).wrapping_add(number as u64);
        self.0 = index & !TAG_MASK | mix_bits(index) & TAG_MASK;
    }
}
