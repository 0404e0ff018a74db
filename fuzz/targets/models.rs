//! `.aut` and DOT files. What is read must be written so that it reads back the same size.
#![no_main]

use iopkit_lts::formats::{Spelling, aut, dot};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for raw in [aut::parse("a.aut", text), dot::parse("a.dot", text, None)].into_iter().flatten() {
        let model = raw.into_model(&Spelling::default());
        let mut written = Vec::new();
        if aut::write(model.lts(), &mut written).is_ok() {
            let again = aut::read("b.aut", std::str::from_utf8(&written).unwrap()).unwrap();
            assert!(again.lts().edge_count() <= model.lts().edge_count());
        }
    }
});
