//! Partitions the jobs of a campaign across processes or hosts.

use std::str::FromStr;

/// One of `count` equal partitions of the jobs, written `I/N` with `I` counted from 1.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    index: usize,
    count: usize,
}

/// The text is not a valid [`Shard`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected I/N with I from 1 to N, as in 2/4")]
#[non_exhaustive]
pub struct ParseShardError;

impl Default for Shard {
    fn default() -> Self {
        Self { index: 0, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = ParseShardError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers =
            text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        match numbers {
            Some((index @ 1.., count)) if index <= count => Ok(Self { index: index - 1, count }),
            _ => Err(ParseShardError),
        }
    }
}

impl Shard {
    /// The number of jobs that belong to this shard, out of `job_count`.
    pub fn share(self, job_count: usize) -> usize {
        job_count.saturating_sub(self.index).div_ceil(self.count)
    }

    /// Counts up by one per job of this shard, from an offset that differs between shards.
    pub(super) fn to_rotation_index(self, global_index: usize) -> usize {
        global_index / self.count + self.index
    }

    /// Converts an index within this shard to an index over all shards.
    pub(super) fn to_global_index(self, local_index: usize) -> usize {
        local_index.saturating_mul(self.count).saturating_add(self.index)
    }
}
