//! Purposes as text and as TGV files, and generation for those that parse.
#![no_main]

use iopkit_fuzz::GRAPHS;
use iopkit_interop::generate::{Method, for_purpose};
use iopkit_interop::{Limits, Purpose};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(purpose) = Purpose::parse(text, &GRAPHS) {
        let _ = for_purpose(&GRAPHS, "test", &purpose, Method::Bilateral, &Limits::default());
    }
});
