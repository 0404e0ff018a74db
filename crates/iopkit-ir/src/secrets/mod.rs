//! Secret fields: their constants in a specification, and the redaction of their values.

mod constants;
mod mask;
mod redactor;

pub use self::mask::MaskResolver;
pub use self::redactor::{REDACTED, Redactor};
