//! A one-shot command that runs to completion before the tests: a probe or a build.

use std::io;
use std::process::Command;
use std::time::{Duration, Instant};

use super::child::{ExitStatus, Process};
use super::interrupt::Interrupt;
use super::log::Log;
use super::poll::PollSet;
use crate::error::{IoContext, Result};

pub(crate) struct OneShotCommand {
    process: Process,
    start_time: Instant,
    pub log: Log,
}

impl OneShotCommand {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let mut process = Process::start(command)?;
        process.close_input();
        Ok(Self { process, start_time: Instant::now(), log: Log::default() })
    }

    /// Waits for exit and passes each output line to `on_line`. Returns `None` if `timeout`, measured from
    /// the spawn, expires first.
    pub fn wait(
        &mut self,
        timeout: Duration,
        interrupt: &Interrupt,
        on_line: &dyn Fn(&str),
    ) -> Result<Option<ExitStatus>> {
        let mut poll_timeout = Duration::ZERO;
        loop {
            interrupt.check()?;
            let (mut poll_set, mut lines) = (PollSet::default(), Vec::new());
            self.process.register(&mut poll_set);
            let ready = poll_set.wait(poll_timeout).context("wait for a child process")?;
            self.process.read(&ready, &mut lines);
            let exit_status = self.process.poll_exit(&mut lines);
            for (stream, line) in lines {
                on_line(&line);
                self.log.append(stream.marker(), &line);
            }
            if exit_status.is_some() || self.start_time.elapsed() > timeout {
                return Ok(exit_status);
            }
            // The pipes close shortly before the exit status is available.
            poll_timeout = Duration::from_millis(if ready.is_empty() { 20 } else { 1 });
        }
    }
}
