//! Locking without poison handling.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Ignores poisoning, because a worker's panic propagates to the whole campaign.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
