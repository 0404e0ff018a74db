//! The limits of a search.

use std::sync::Arc;

use iopkit_interop::Limits;
use iopkit_lts::MemoryBudget;
use iopkit_report::counted;

use super::memory::create_process_budget;
use super::observer::Task;

/// When a search stops without an answer.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct SearchLimits {
    /// The default depends on the operation, as that of `--max-states` does.
    pub max_states: Option<usize>,
    /// The resident size of the whole process. See [`create_process_budget`] for the default.
    pub max_memory_bytes: Option<usize>,
}

impl SearchLimits {
    pub(crate) fn create_memory_budget(self) -> MemoryBudget {
        create_process_budget(self.max_memory_bytes)
    }

    /// Returns limits that report the number of states as the status of `task`, and end it when dropped.
    pub(crate) fn into_engine_limits(self, task: Task) -> Limits {
        Limits {
            states: self.max_states.unwrap_or(Limits::default().states),
            memory: self.create_memory_budget(),
            progress: Some(Arc::new(move |state_count| task.set_status(&counted(state_count, "state")))),
        }
    }
}
