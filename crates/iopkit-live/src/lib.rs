//! Runs tests against real implementations.
//!
//! A [`Recipe`] starts an implementation and reaches its upper interface through an adapter. The relay
//! intercepts every link. The runner follows a test's plan while the specification's monitor judges, and a
//! [`Campaign`] does that for every test and every [`PartyAssignment`].

mod adapter;
mod campaign;
mod error;
mod mutex;
mod peer;
mod process;
mod recipe;
mod relay;
mod results;
mod run;

pub use campaign::{Campaign, CampaignOutcome, Job, ParseShardError, RandomWalks, Settings, Shard};
pub use error::{Error, Result};
pub use process::interrupt::Interrupt;
pub use process::isolation::enter_private_network;
pub use process::tree::OrphanReaper;
pub use recipe::{Recipe, SIMULATED_NAME};
pub use results::{Archive, Failure, LiveReport, Replay, Results, Waiver, resolve_secret_references};
pub use run::{Candidates, Explain, PartyAssignment, TestEnvironment, Timeouts};
