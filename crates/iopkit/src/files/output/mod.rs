//! Output files and directories. A path is validated before the command runs, and is replaced atomically.

mod destination;
mod directory;
mod error;
mod file;
mod kind;
mod model;
pub(crate) mod registry;
mod temporary;

pub(crate) use self::destination::Destination;
pub use self::destination::Document;
pub(crate) use self::directory::{check_directory, create_files, replace_entries};
pub use self::error::OutputError;
pub(crate) use self::file::OutputFile;
#[cfg(feature = "cli")]
pub(crate) use self::file::write_to_stream;
pub(crate) use self::kind::FileKind;
pub use self::model::ModelFormat;
pub(crate) use self::model::ModelOutput;
