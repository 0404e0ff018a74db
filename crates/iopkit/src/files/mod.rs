//! File access: size-limited reads, and atomic writes that never replace an input.

pub mod input;
pub mod output;

use std::path::Path;

/// Whether `path` has `extension`, in any letter case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension))
}
