//! `--max-states` and `--max-memory`.

use clap::Args;

use crate::runtime::SearchLimits;

pub const HEADING: &str = "Limits";

#[derive(Args)]
pub struct LimitArgs {
    /// Give up after this many states [default: 50000000, or 2000000 a test for --all-runs]
    #[arg(long, value_name = "N", help_heading = HEADING)]
    pub max_states: Option<usize>,
    #[command(flatten)]
    pub memory: MemoryArgs,
}

#[derive(Args)]
pub struct MemoryArgs {
    /// Give up before the process holds this many megabytes [default: 4096, or what the machine has]
    #[arg(long, value_name = "MB", help_heading = HEADING)]
    pub max_memory: Option<usize>,
}

impl MemoryArgs {
    pub fn into_limits(self, max_states: Option<usize>) -> SearchLimits {
        SearchLimits {
            max_states,
            max_memory_bytes: self.max_memory.map(|megabytes| megabytes.saturating_mul(1 << 20)),
        }
    }
}

impl From<LimitArgs> for SearchLimits {
    fn from(args: LimitArgs) -> Self {
        args.memory.into_limits(args.max_states)
    }
}
