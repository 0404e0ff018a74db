//! Finds the tests of a suite that repeat or contradict each other.
//!
//! A [`Suite`] holds one deterministic [`TestGraph`] per test, over shared [`Events`]. It comes from
//! model files through [`ModelSuite`], or from any front end that implements [`Meaning`].
//!
//! ```
//! use iopkit_audit::{ModelSuite, Rule, audit};
//! use iopkit_lts::formats::aut;
//!
//! let mut models = ModelSuite::default();
//! for (name, response) in [("accepts", "ok"), ("refuses", "error")] {
//!     let text = format!("des (0, 2, 3)\n(0, \"p!login\", 1)\n(1, \"p?{response}\", 2)\n");
//!     models.add(name, &aut::read(name, &text)?);
//! }
//! let findings = audit(&models.finish(), &Rule::defaults()).findings;
//! assert_eq!(findings[0].rule, Rule::Contradiction);
//! # Ok::<(), iopkit_lts::formats::ReadError>(())
//! ```

mod baseline;
mod consistency;
mod fates;
mod finding;
mod graph;
mod index;
mod limits;
mod model_files;
mod responses;
mod rules;
mod selection;
mod subsets;
mod suite;
mod walks;

pub use baseline::Baseline;
pub use consistency::{Consistency, psteq, reco};
pub use finding::{Finding, Side};
pub use graph::{Edge, Fate, GraphBuilder, Marks, Place, TestGraph};
pub use limits::ComparisonLimit;
pub use model_files::ModelSuite;
pub use responses::inconsistent_pairs;
pub use rules::{Audit, Rule, audit};
pub use selection::{Dropped, select};
pub use subsets::LimitReached;
pub use suite::{Event, EventId, Events, Kind, Meaning, Position, Suite, Test, UnusedHandler};
