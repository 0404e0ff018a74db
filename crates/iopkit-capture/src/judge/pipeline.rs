//! Passes batches of session events through the workers, and their findings to attribution in a fixed order.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use iopkit_wire::session::SessionEvent;

use super::attribution::Attribution;
use super::batch::Batch;
use super::monitor_pool::MonitorPool;
use super::options::JudgeOptions;
use super::result::{Judgement, Progress, SessionFinding, SystemCoverage};
use super::selection::SystemSelector;
use super::worker::Worker;
use crate::summary::CaptureSummary;

const MAX_BATCHES_IN_FLIGHT: usize = 4;

pub struct Pipeline {
    selector: Arc<SystemSelector>,
    workers: Vec<Worker>,
    current: Batch,
    /// A collected batch whose memory is reused.
    spare: Batch,
    in_flight: VecDeque<Arc<Batch>>,
    attribution: Attribution,
}

impl Pipeline {
    pub fn new(selector: SystemSelector, options: &JudgeOptions) -> Self {
        let selector = Arc::new(selector);
        // The pools are the same with and without threads, and so are their findings.
        let (mut client_pools, mut server_pools) = (Vec::new(), Vec::new());
        for (pair_index, pair) in selector.pairs.iter().enumerate() {
            let [client, server] =
                pair.endpoints.map(|endpoint| pair.has_independent_parties().then_some(endpoint.party));
            client_pools
                .extend(client.map(|client| {
                    MonitorPool::new(&selector, pair_index, Some(client), options.is_complete)
                }));
            server_pools.push(MonitorPool::new(&selector, pair_index, server, options.is_complete));
        }
        let groups = [client_pools, server_pools].into_iter().filter(|pools| !pools.is_empty());
        Self {
            workers: groups
                .map(if options.uses_worker_threads { Worker::spawn } else { Worker::Inline })
                .collect(),
            current: Batch::default(),
            spare: Batch::default(),
            in_flight: VecDeque::new(),
            attribution: Attribution::new(selector.clone(), options.polls_repeated_findings),
            selector,
        }
    }

    /// Returns the progress if `event` completes a batch.
    #[inline]
    pub fn push_event(&mut self, event: SessionEvent) -> Option<Progress> {
        self.current.push_event(event);
        self.submit_if_full()
    }

    pub fn advance_time(&mut self, now: Duration) {
        self.current.push_time(now);
        self.submit_if_full();
    }

    pub fn poll_finding(&mut self) -> Option<SessionFinding> {
        self.attribution.pop_finding().or_else(|| {
            self.submit_batch(0);
            self.attribution.pop_finding()
        })
    }

    pub fn finish(mut self, summary: CaptureSummary) -> Judgement {
        self.submit_batch(0);
        let mut coverage: Vec<_> =
            self.selector.pairs.iter().map(|pair| SystemCoverage::new(&pair.system)).collect();
        for pool in self.workers.into_iter().flat_map(Worker::into_pools) {
            let pair_index = pool.pair_index();
            for finding in pool.finish(summary.end.time, &mut coverage[pair_index]) {
                self.attribution.record_pair_finding(pair_index, finding, None);
            }
        }
        self.attribution.finish(coverage, summary)
    }

    #[inline]
    fn submit_if_full(&mut self) -> Option<Progress> {
        self.current.is_full().then(|| {
            self.submit_batch(MAX_BATCHES_IN_FLIGHT);
            Progress { message_count: self.attribution.counts().messages }
        })
    }

    /// Submits the current batch, and collects the oldest batches until at most `max_in_flight` remain.
    #[inline(never)]
    fn submit_batch(&mut self, max_in_flight: usize) {
        if !self.current.is_empty() {
            let batch = Arc::new(self.current.drain_into(std::mem::take(&mut self.spare)));
            self.workers.iter().for_each(|worker| worker.submit_batch(&batch));
            self.in_flight.push_back(batch);
        }
        for batch in self.in_flight.drain(..self.in_flight.len().saturating_sub(max_in_flight)) {
            let mut findings: Vec<_> =
                self.workers.iter_mut().flat_map(|worker| worker.collect_findings(&batch)).collect();
            findings.sort_by_key(|finding| finding.item_index);
            let mut findings = findings.into_iter();
            for (index, item) in batch.iter().enumerate() {
                let count =
                    findings.as_slice().iter().take_while(|finding| finding.item_index == index).count();
                self.attribution.handle_item(item, findings.by_ref().take(count));
            }
            self.spare = Arc::into_inner(batch).unwrap_or_default();
        }
    }
}
