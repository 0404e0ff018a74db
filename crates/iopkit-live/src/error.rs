//! Errors that abort a live run. A fault of an implementation is a verdict, not an error.

use std::io;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{location}: {name} did not start: {problem}{}", format_output(.output))]
    Start { location: String, name: String, problem: String, output: Vec<String> },
    #[error("{location}: {name} was not built: {problem}{}", format_output(.output))]
    Build { location: String, name: String, problem: String, output: Vec<String> },
    #[error("{location}: in the recipe for {name}: {problem}")]
    Recipe { location: String, name: String, problem: String },
    /// `implementation` is the recipe's name.
    #[error("{implementation} ({party}) could not be tested: {cause}")]
    Unreachable { implementation: String, party: String, cause: String },
    #[error(transparent)]
    Test(#[from] iopkit_interop::tester::TestError),
    #[error("the system `{system}` has links, but no `protocol` block that names their codec")]
    MissingProtocol { system: String },
    #[error("cannot {action}: {cause}")]
    Io { action: String, cause: io::Error },
    #[error(transparent)]
    Codec(#[from] iopkit_wire::CodecError),
    #[error("interrupted")]
    Interrupted,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) fn format_output(output: &[String]) -> String {
    output.iter().map(|line| format!("\n  | {}", line.replace(char::is_control, " "))).collect()
}

/// Attaches the failed action to an I/O error.
pub(crate) trait IoContext<T> {
    fn context(self, action: impl ToString) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn context(self, action: impl ToString) -> Result<T> {
        self.map_err(|cause| Error::Io { action: action.to_string(), cause: cause.into() })
    }
}
