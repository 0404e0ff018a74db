//! Tests of the language through the crate's public interface. Those that run a specification are in `iopkit-interop`.

mod diagnostics;
