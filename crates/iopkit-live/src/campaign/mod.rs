//! Many executions: scheduling, sharding and shrinking.

mod refusals;
mod scheduler;
mod shard;
mod shrink;

pub use self::scheduler::{Campaign, CampaignOutcome, Job, RandomWalks, Settings};
pub use self::shard::{ParseShardError, Shard};
