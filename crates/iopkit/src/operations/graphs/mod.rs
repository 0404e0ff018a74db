//! Operations on explicit graphs: model files, and the explored parties of specifications.

mod compare;
mod compare_report;
mod draw;
mod error;
mod operands;
mod transform;

pub use self::compare::{
    CompareOptions, CompareOutcome, CompareResult, Relation, ResponseConflict, StateName, compare_models,
};
pub use self::draw::{DrawOptions, DrawResult, draw_graphs};
pub use self::error::{GraphError, LimitError};
pub use self::operands::OperandOptions;
pub use self::transform::{
    ComposeOptions, ConvertOptions, Equivalence, ModelOutputOptions, ModelResult, ReduceOptions,
    compose_models, convert_model, reduce_model,
};
