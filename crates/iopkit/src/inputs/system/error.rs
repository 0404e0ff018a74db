//! The error types of loading a system.

use std::path::PathBuf;

use iopkit_ir::PurposeError;
use iopkit_spec::Diagnostics;

use crate::files::input::InputError;
use crate::inputs::model_files::ModelError;
use crate::inputs::packs::PackError;
use crate::inputs::project::ProjectError;

/// Why a system, or a model of an implementation, could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SystemError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Project(#[from] ProjectError),
    #[error(transparent)]
    Compile(#[from] Diagnostics),
    #[error("name the specification: an .iop file, a pack, or a model file for each party")]
    NoSpecification,
    #[error("there is no file {path}")]
    NoFileOrPack { path: PathBuf, source: PackError },
    #[error("an .iop file describes a whole system: name it alone")]
    SpecificationWithOtherFiles,
    #[error("the suite lacks {name}")]
    MissingSourceFile { name: String },
    #[error("--link is for model files; {path} declares its links in its `system`")]
    LinksWithSpecification { path: String },
    #[error("--system is for .iop files")]
    SystemNameWithModels,
    #[error("{path} declares no role")]
    NoRole { path: String },
    #[error("{path} has no system `{name}`; it has: {}", .available.join(", "))]
    UnknownSystem { path: String, name: String, available: Vec<String> },
    #[error("{first} and {second} would both be the party `{party}`: copy one to another name")]
    DuplicateParty { party: String, first: PathBuf, second: PathBuf },
    #[error("--link {link}")]
    InvalidLink { link: String, source: LinkError },
    #[error("purpose {name}")]
    InvalidPurpose { name: String, source: PurposeError },
    #[error("--impl {party}={path}")]
    InvalidImplementation { party: String, path: PathBuf, source: Box<Self> },
    #[error(transparent)]
    UnknownParty(PurposeError),
    #[error("{path} has no party `{party}`")]
    PartyNotInFile { party: String, path: PathBuf },
    #[error("`{party}` has two implementations")]
    DuplicateImplementation { party: String },
}

/// Why the text of a link is invalid.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LinkError {
    #[error("expected two ports, as in `l1=l2`")]
    Syntax,
    #[error("a link may be `lossy`, `duplicating`, `reordering` or `udp`, not `{name}`")]
    UnknownFault { name: String },
    #[error(transparent)]
    UnknownPort(#[from] PurposeError),
    #[error("the port `{port}` is linked twice")]
    DuplicatePort { port: String },
}
