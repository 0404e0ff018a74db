//! One execution of one test, from starting the peers to a verdict.

use std::path::PathBuf;
use std::time::Instant;

use iopkit_interop::suite::Test;
use iopkit_interop::tester::Timeouts;

use super::assignment::PartyAssignment;
use super::driver::{AbortReason, RunRecord, run_test};
use super::environment::TestEnvironment;
use crate::error::Result;
use crate::peer::{Peer, PeerPool};
use crate::process::interrupt::Interrupt;
use crate::process::log::Log;
use crate::results::Archive;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RetryPolicy {
    /// Deadlines expire as soon as the peers are quiescent. A failure is only a candidate, to be confirmed.
    SkipWaits,
    /// Pooled peers that have been reset may be reused.
    ReuseProcesses,
    NewProcesses,
}

/// The state that all executions of a campaign share.
pub(crate) struct TestExecutor<'a> {
    pub pool: PeerPool,
    pub timeouts: Timeouts,
    pub interrupt: &'a Interrupt,
}

#[derive(Clone)]
pub(crate) struct TestExecution<'a> {
    pub environment: &'a TestEnvironment,
    pub assignment: PartyAssignment,
    pub test: Test,
    pub record: RunRecord,
    pub(super) logs: Vec<Option<Log>>,
    pub(super) seconds: f64,
}

impl TestExecutor<'_> {
    pub fn run<'a>(
        &self,
        environment: &'a TestEnvironment,
        assignment: &PartyAssignment,
        test: &Test,
        retry_policy: RetryPolicy,
    ) -> Result<TestExecution<'a>> {
        let requests = assignment
            .0
            .iter()
            .enumerate()
            .map(|(party, recipe)| Some((recipe.as_ref()?, environment.create_binding(party))));
        let mut peers =
            self.pool.acquire(requests, retry_policy == RetryPolicy::NewProcesses, self.interrupt)?;
        let start_time = Instant::now();
        let mut record = run_test(
            environment,
            test,
            &mut peers,
            self.timeouts,
            retry_policy == RetryPolicy::SkipWaits,
            self.interrupt,
        )?;
        let seconds = start_time.elapsed().as_secs_f64();
        let has_problem = !record.tester.findings.is_empty() || record.abort_reason.is_some();
        if has_problem && peers.iter().flatten().any(Peer::is_out_of_storage) {
            record.tester.findings.clear();
            record.abort_reason =
                Some(AbortReason::Limit("an implementation had no room for its files".into()));
        }
        peers.iter_mut().flatten().for_each(|peer| peer.log.redact_secrets(&record.redactor));
        let logs = peers.iter_mut().map(|peer| Some(std::mem::take(&mut peer.as_mut()?.log))).collect();
        peers.into_iter().flatten().for_each(|peer| self.pool.release(peer));
        Ok(TestExecution {
            environment,
            assignment: assignment.clone(),
            test: test.clone(),
            record,
            logs,
            seconds,
        })
    }
}

impl TestExecution<'_> {
    /// Saves the capture and each party's log, and returns their paths.
    pub fn save(&self, archive: &Archive, directory: &str, stem: &str) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        if self.environment.protocol.is_some() {
            paths.push(archive.write(directory, stem, "pcapng", |out| out.write_all(&self.record.capture))?);
        }
        for (party, log) in self.environment.parties().zip(&self.logs) {
            if let Some(log) = log {
                let extension = format!("{party}.log");
                paths.push(
                    archive.write(directory, stem, &extension, |out| out.write_all(log.text().as_bytes()))?,
                );
            }
        }
        Ok(paths)
    }
}
