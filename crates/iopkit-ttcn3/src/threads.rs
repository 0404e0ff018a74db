//! Threads with large stacks.

use std::sync::LazyLock;

/// Room for the deepest nesting that the limits of the parser and the extractor allow.
const STACK_BYTES: usize = 64 << 20;

/// Runs recursive work where the stack is large enough, whichever thread asks.
pub(crate) fn on_large_stacks<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).stack_size(STACK_BYTES);
        pool.build().expect("the system can start threads")
    });
    POOL.install(work)
}
