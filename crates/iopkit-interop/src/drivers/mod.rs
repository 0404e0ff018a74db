//! Drivers of the [tester](crate::tester) that need no process, socket or clock.
//!
//! | Driver | Use |
//! |---|---|
//! | [`Simulator`] | One seeded run, or all runs, against models of implementations |
//! | [`run_in_virtual_time`] | A run as on real implementations, against simulated ones |
//! | [`score_role_mutants`] | Mutation scoring of an `.iop` specification, in virtual time |
//! | [`linearise_test`] | A test as a fixed sequence of steps, for export |

mod all_runs;
mod export;
mod model_run;
mod models;
mod plan_walk;
mod role_mutants;
mod virtual_time;

pub use self::all_runs::AllRuns;
pub use self::export::{ExpectedOutputs, LinearStep, PortTable, is_exportable, linearise_test};
pub use self::model_run::Run;
pub use self::models::Simulator;
pub(crate) use self::plan_walk::{Kill, count_confirmed_kills};
pub use self::role_mutants::{MutationScore, score_role_mutants};
pub use self::virtual_time::{SimulatedImplementation, VirtualImplementation, run_in_virtual_time};
