//! The TTCN-3 preprocessor and parser, extraction, and every rule of the audit.
#![no_main]

use iopkit_audit::{Rule, audit};
use iopkit_ttcn3::{Options, Program, Source};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let path = if text.contains('#') { "M.ttcnpp" } else { "M.ttcn" };
    let program =
        Program::parse(vec![Source { path: path.into(), text: text.into(), is_library: false }], &[]);
    program.map_suites(&Options::default(), |_| true, |suite| audit(&suite, &Rule::ALL));
});
