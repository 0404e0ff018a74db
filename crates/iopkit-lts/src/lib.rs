//! Labelled transition systems: labels, compact graphs and their algorithms.

mod bisimulation;
mod compose;
pub mod formats;
mod graph;
mod label;
mod limit;
mod memory;
mod model;
mod quiescence;
mod relations;
mod slice_set;
mod subsets;
mod transform;

pub use bisimulation::{Bisimulation, Divergence, reduce, strong_classes};
pub use compose::compose;
pub use graph::{Edge, Lts, LtsBuilder, StateId, group_by_state};
pub use label::{Direction, Label, LabelId, Labels};
pub use limit::{Limit, LimitReached, Meter};
pub use memory::{MemoryBudget, MemoryGauge, MemoryUsage};
pub use model::Model;
pub use quiescence::{Quiescence, Silence};
pub use relations::{Comparison, Counterexample, Inclusion, Relation, compare};
pub use slice_set::SliceSet;
pub use smol_str::SmolStr as Text;
pub use subsets::{Subsets, determinise};
