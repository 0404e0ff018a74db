//! Runs monitor pools on a thread of their own, or on the calling thread.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use super::batch::Batch;
use super::monitor_pool::{MonitorPool, PoolFinding};

pub enum Worker {
    Inline(Vec<MonitorPool>),
    /// The thread ends when `batches` is dropped.
    Threaded {
        batches: Sender<Arc<Batch>>,
        findings: Receiver<Vec<PoolFinding>>,
        thread: JoinHandle<Vec<MonitorPool>>,
    },
}

impl Worker {
    pub fn spawn(mut pools: Vec<MonitorPool>) -> Self {
        let ((batches, batch_receiver), (finding_sender, findings)) = (channel::<Arc<Batch>>(), channel());
        let thread = std::thread::spawn(move || {
            for batch in batch_receiver {
                let findings = judge_batch(&mut pools, &batch);
                // The caller reuses the batch only if it holds the last reference.
                drop(batch);
                if finding_sender.send(findings).is_err() {
                    break;
                }
            }
            pools
        });
        Self::Threaded { batches, findings, thread }
    }

    pub fn submit_batch(&self, batch: &Arc<Batch>) {
        if let Self::Threaded { batches, .. } = self {
            // If the thread has panicked, `collect_findings` propagates that.
            _ = batches.send(batch.clone());
        }
    }

    /// Returns the findings of `batch`, which must be the oldest submitted batch that has not been collected.
    pub fn collect_findings(&mut self, batch: &Batch) -> Vec<PoolFinding> {
        match self {
            Self::Inline(pools) => judge_batch(pools, batch),
            Self::Threaded { findings, .. } => findings.recv().unwrap_or_else(|_| {
                std::mem::replace(self, Self::Inline(Vec::new())).into_pools();
                unreachable!("the thread ends early only by a panic, which `into_pools` resumes")
            }),
        }
    }

    pub fn into_pools(self) -> Vec<MonitorPool> {
        match self {
            Self::Inline(pools) => pools,
            Self::Threaded { batches, thread, .. } => {
                drop(batches);
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            }
        }
    }
}

fn judge_batch(pools: &mut [MonitorPool], batch: &Batch) -> Vec<PoolFinding> {
    let mut findings = Vec::new();
    pools.iter_mut().for_each(|pool| pool.judge_batch(batch, &mut findings));
    findings
}
