//! The output of a campaign: saved results, the archive directory and the report.

mod archive;
mod report;
mod saved;
mod secret_references;
mod waiver;

pub use self::archive::Archive;
pub use self::report::{Failure, LiveReport};
pub(crate) use self::saved::{Fault, RunResult};
pub use self::saved::{Replay, Results};
pub(crate) use self::secret_references::insert_secret_references;
pub use self::secret_references::resolve_secret_references;
pub use self::waiver::Waiver;
pub(crate) use self::waiver::{CRASH_CLAUSE, FaultId, UNSPECIFIED_CLAUSE};
