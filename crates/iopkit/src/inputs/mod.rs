//! What operations load: model files, systems, packs, projects, saved suites and test sources.

mod model_files;
mod outdated_packs;
pub mod packs;
pub(crate) mod project;
pub mod saved_suite;
mod system;
mod test_sources;

#[cfg(feature = "cli")]
pub(crate) use self::model_files::is_model_file;
pub use self::model_files::{ModelError, ModelOptions};
pub(crate) use self::model_files::{ModelReader, get_model_name};
pub use self::project::{Coverage, ProjectError};
pub(crate) use self::system::LoadedSystem;
pub use self::system::{LinkError, ModelImplementation, SystemError, SystemOptions};
pub(crate) use self::test_sources::{SettingsScope, read_source};
pub use self::test_sources::{TestSourceError, TestSourceOptions};
