//! Trace files, and the messages with fields that they hold.
#![no_main]

use iopkit_fuzz::GRAPHS;
use iopkit_interop::{judge_trace, read_trace};
use iopkit_ir::{Message, System};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(trace) = read_trace(text, &GRAPHS) {
        let _ = judge_trace(&System::from_graphs(&GRAPHS).unwrap(), &trace, text.len().is_multiple_of(2));
    }
    if let Ok(message) = text.parse::<Message>() {
        assert_eq!(message.to_string().parse(), Ok(message));
    }
});
