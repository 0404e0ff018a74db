//! The `.iop` specification language: parsing, type checking, and compiling to [`iopkit_ir`].
//!
//! ```
//! let spec = iopkit_spec::Spec::from_text("echo.iop", r#"
//!     message PING, PONG { id: int }
//!     role Server {
//!       lower net
//!       machine Echo per id "echo 1.1" {
//!         Idle -> Replying: net?PING
//!         Replying -> Idle: net!PONG must within 1s
//!       }
//!     }"#)?;
//! assert!(spec.systems()[0].find_endpoint("Server", "net").is_some());
//! # Ok::<(), iopkit_spec::Diagnostics>(())
//! ```

mod check;
mod diagnostic;
mod editor;
mod source;
mod spec;
mod syntax;

pub use check::Reference;
pub use diagnostic::{Diagnostic, Diagnostics};
pub use source::{Source, Span};
pub use spec::{MAX_FILE_BYTES, Reader, Spec};
