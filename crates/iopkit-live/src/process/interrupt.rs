//! Defers termination signals until child processes are terminated and temporary files are removed.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, Once};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::{flag, low_level};

use super::proc;
use crate::error::{Error, Result};
use crate::mutex::lock;

/// The number of the deferred signal, or 0.
static PENDING_SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
static IS_DEFAULT_ACTION_ENABLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(true.into()));
static DEFERRALS: Mutex<Deferrals> =
    Mutex::new(Deferrals { count: 0, is_handled: false, fatal_signals: Vec::new() });

struct Deferrals {
    count: usize,
    is_handled: bool,
    /// The handled signals whose previous disposition was to terminate the process.
    fatal_signals: Vec<i32>,
}

/// A guard that defers SIGINT, SIGTERM and SIGHUP. When the last guard is dropped, a pending signal takes its
/// default action, unless [`answer`](Self::answer) was called. Drop all resources that need cleanup first.
#[derive(Debug)]
pub struct Interrupt {
    is_raised: AtomicBool,
}

impl Interrupt {
    /// Installs the signal handlers; no signal is deferred before this call. Afterwards, a write beyond
    /// `ulimit -f` returns an I/O error.
    pub fn handle_signals() {
        static ONCE: Once = Once::new();
        ONCE.call_once(|| {
            // `nohup`, or a host program with its own handlers, overrides the default disposition.
            let overridden_signals = proc::read_overridden_signals();
            let has_default_disposition = |signal: i32| overridden_signals >> (signal - 1) & 1 == 0;
            let registered = "these signals can be handled";
            for signal in [SIGINT, SIGTERM, SIGHUP]
                .into_iter()
                .filter(|&signal| signal != SIGHUP || has_default_disposition(signal))
            {
                flag::register_usize(signal, PENDING_SIGNAL.clone(), signal as usize).expect(registered);
                if has_default_disposition(signal) {
                    flag::register_conditional_default(signal, IS_DEFAULT_ACTION_ENABLED.clone())
                        .expect(registered);
                    lock(&DEFERRALS).fatal_signals.push(signal);
                }
            }
            flag::register(SIGXFSZ, Arc::<AtomicBool>::default()).expect(registered);
        });
    }

    pub fn defer() -> Self {
        let mut deferrals = lock(&DEFERRALS);
        if deferrals.count == 0 {
            PENDING_SIGNAL.store(0, Ordering::SeqCst);
            IS_DEFAULT_ACTION_ENABLED.store(false, Ordering::SeqCst);
        }
        deferrals.count += 1;
        Self { is_raised: false.into() }
    }

    /// Marks a pending signal as handled: the work has stopped, and its result reports the interruption.
    pub fn answer(&self) {
        lock(&DEFERRALS).is_handled |= PENDING_SIGNAL.load(Ordering::SeqCst) != 0;
    }

    pub fn is_raised(&self) -> bool {
        self.is_raised.load(Ordering::Relaxed) || PENDING_SIGNAL.load(Ordering::Relaxed) != 0
    }

    pub(crate) fn raise(&self) {
        self.is_raised.store(true, Ordering::Relaxed);
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_raised() { Err(Error::Interrupted) } else { Ok(()) }
    }
}

impl Drop for Interrupt {
    fn drop(&mut self) {
        let mut deferrals = lock(&DEFERRALS);
        deferrals.count -= 1;
        if deferrals.count == 0 {
            IS_DEFAULT_ACTION_ENABLED.store(true, Ordering::SeqCst);
            let signal = PENDING_SIGNAL.load(Ordering::SeqCst) as i32;
            if !std::mem::take(&mut deferrals.is_handled) && deferrals.fatal_signals.contains(&signal) {
                let _ = low_level::emulate_default_handler(signal);
            }
        }
    }
}
