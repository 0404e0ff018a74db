//! Building a system from a specification, from model files, or from the copy in a saved suite.

mod error;
mod implementations;
mod links;
mod loaded;
mod options;
mod source;

pub use self::error::{LinkError, SystemError};
pub use self::implementations::ModelImplementation;
pub use self::loaded::LoadedSystem;
pub use self::options::SystemOptions;
pub use self::source::{SourceFile, SystemSource};
