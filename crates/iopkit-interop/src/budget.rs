//! The memory that all the searches and tables of one system share.

use std::cell::{Cell, RefCell};

use iopkit_lts::{MemoryBudget, MemoryGauge};

pub(crate) struct SharedGauge {
    gauge: RefCell<MemoryGauge>,
    charged: Cell<usize>,
}

impl Default for SharedGauge {
    fn default() -> Self {
        Self { gauge: MemoryGauge::new(MemoryBudget::default()).into(), charged: Cell::new(0) }
    }
}

impl SharedGauge {
    /// Starts afresh with `budget`.
    pub fn reset(&self, budget: MemoryBudget) {
        self.gauge.replace(MemoryGauge::new(budget));
        self.charged.set(0);
    }

    /// Tells it that about this many states or steps were stored, which sets how often it measures.
    pub fn charge(&self, count: usize) {
        self.charged.set(self.charged.get() + count);
    }

    /// Sets aside what will be needed after the searches.
    pub fn reserve(&self, bytes: usize) {
        self.gauge.borrow_mut().reserve(bytes);
    }

    /// Whether anything was told to stop.
    pub fn was_short(&self) -> bool {
        self.gauge.borrow_mut().is_short(0)
    }

    /// Once this holds, it does so until the next [`reset`](Self::reset).
    pub fn is_short(&self) -> bool {
        self.gauge.borrow_mut().is_short(self.charged.get())
    }
}
