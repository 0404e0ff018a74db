//! Groups of arguments that several commands share, each with a conversion to its options.
//!
//! The structs have no doc comments, because clap would use one as the description of the command.

mod limits;
mod live;
mod models;
mod sources;
mod system;

pub use self::limits::LimitArgs;
pub use self::live::{LiveArgs, parse_implementation_names, parse_seconds};
pub use self::models::{ModelArgs, ModelOutputArgs, OperandArgs};
pub use self::sources::SuiteArgs;
pub use self::system::{SystemArgs, parse_model_implementations};
