//! The interface that every adapter implements.

use std::time::Instant;

use iopkit_ir::{Message, MessageLabel, Text};

use crate::process::child::Stream;
use crate::recipe::Variables;

/// The result of translating an output line or a stimulus.
#[derive(Debug)]
pub(crate) enum Effect {
    /// Write a line to the main process's standard input.
    WriteLine(String),
    /// Start a one-shot command, whose output is read with these variables.
    Run(Vec<String>, Variables),
    Ready {
        resettable: bool,
    },
    /// An upper output, on the named port or else on the first one that has it.
    Response(Option<Text>, Message),
    /// The implementation does not support the stimulus.
    Unsupported(String),
    /// The adapter failed, so the implementation cannot be judged.
    AdapterError(String),
}

/// Translates between messages and lines. It performs no I/O: the peer owns the processes.
pub(crate) trait Adapter: Send {
    fn start(&mut self) -> Vec<Effect> {
        Vec::new()
    }

    /// Whether the adapter emits [`Effect::Ready`].
    fn reports_readiness(&self) -> bool {
        true
    }

    fn environment(&self) -> &[(&str, &str)] {
        &[]
    }

    fn send_stimulus(&mut self, port: &str, stimulus: &MessageLabel) -> Vec<Effect>;

    /// Reads a line of the main process, or of the one-shot command that was started with `variables`.
    fn read(&mut self, stream: Stream, line: &str, variables: Option<&Variables>) -> Vec<Effect>;

    /// Returns a deferred request that is due at `now`. The peer calls this whenever its driver wakes.
    fn poll(&mut self, _now: Instant) -> Option<Effect> {
        None
    }

    /// The request to reset all state and then report readiness.
    fn reset_line(&self) -> Option<&'static str> {
        None
    }

    /// The request to exit.
    fn quit_line(&self) -> Option<&'static str> {
        None
    }
}
