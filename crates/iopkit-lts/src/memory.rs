//! Stops a search before it exceeds its memory budget.
//!
//! No sum of table sizes covers all that a specification's states and labels may hold, so the caller passes in
//! a probe that measures the process. This crate itself reads nothing from the operating system.

/// The probe is called about once for this many bytes of growth, and at least once in `MAX_STRIDE` items.
const GROWTH_BETWEEN_READINGS: usize = 1 << 20;
const FIRST_STRIDE: usize = 64;
const MAX_STRIDE: usize = 4096;
/// The size assumed for one stored item when there is no probe.
const ESTIMATED_ITEM_BYTES: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct MemoryUsage {
    pub resident_bytes: usize,
    /// The bytes that can still be mapped, if the address space is limited.
    pub free_address_space: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct MemoryBudget {
    pub bytes: usize,
    /// Measures the whole process. Without a probe, usage is estimated from the number of stored items.
    pub probe: Option<fn() -> Option<MemoryUsage>>,
}

impl Default for MemoryBudget {
    /// 4 GiB, by estimate.
    fn default() -> Self {
        Self { bytes: 4 << 30, probe: None }
    }
}

/// Tracks one search against a [`MemoryBudget`].
#[derive(Clone, Debug)]
pub struct MemoryGauge {
    budget: MemoryBudget,
    item_count: usize,
    next_reading: usize,
    stride: usize,
    resident_bytes: Option<usize>,
    reserved_bytes: usize,
    is_short: bool,
}

impl MemoryGauge {
    pub fn new(budget: MemoryBudget) -> Self {
        Self {
            budget,
            item_count: 0,
            next_reading: FIRST_STRIDE,
            stride: FIRST_STRIDE,
            resident_bytes: None,
            reserved_bytes: 0,
            is_short: false,
        }
    }

    /// Whether the search must stop. `item_count` is the total that it has stored so far, and sets the
    /// frequency of measurements. Once the result is true, it stays true.
    #[inline]
    pub fn is_short(&mut self, item_count: usize) -> bool {
        if item_count >= self.next_reading {
            self.item_count = item_count;
            self.measure_usage();
            self.next_reading = item_count + self.stride;
        }
        self.is_short
    }

    /// Counts `bytes` as used from now on, since the caller will need them after the search.
    pub fn reserve(&mut self, bytes: usize) {
        self.reserved_bytes += bytes;
        if bytes > GROWTH_BETWEEN_READINGS {
            self.measure_usage();
        }
    }

    fn measure_usage(&mut self) {
        let estimate =
            MemoryUsage { resident_bytes: self.item_count * ESTIMATED_ITEM_BYTES, free_address_space: None };
        let usage = self.budget.probe.and_then(|probe| probe()).unwrap_or(estimate);
        let resident = usage.resident_bytes;
        let growth =
            self.resident_bytes.replace(resident).map_or(0, |before| resident.saturating_sub(before));
        let stride = self.stride * GROWTH_BETWEEN_READINGS / growth.max(1);
        self.stride = stride.clamp(1, MAX_STRIDE.min(2 * self.stride));
        // Tables grow by doubling, so the next step may touch a third more memory, and map as much again.
        self.is_short |= resident + resident / 3 + self.reserved_bytes > self.budget.bytes
            || usage.free_address_space.is_some_and(|free| resident + self.reserved_bytes > free);
    }
}
