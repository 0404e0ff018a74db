//! Polls all pipes and sockets on one thread, so that no event is delayed in another thread's queue.

use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

#[derive(Default)]
pub(crate) struct PollSet<'a>(Vec<PollFd<'a>>);

/// The file descriptors that are readable or writable.
pub(crate) struct ReadySet(Vec<RawFd>);

impl<'a> PollSet<'a> {
    pub fn add_reader(&mut self, source: &'a impl AsFd) {
        self.0.push(PollFd::new(source, PollFlags::IN));
    }

    pub fn add_writer(&mut self, sink: &'a impl AsFd) {
        self.0.push(PollFd::new(sink, PollFlags::OUT));
    }

    pub fn wait(mut self, timeout: Duration) -> io::Result<ReadySet> {
        let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
        match poll(&mut self.0, Some(&timeout)) {
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let ready = self.0.iter().filter(|entry| !entry.revents().is_empty());
        Ok(ReadySet(ready.map(|entry| entry.as_fd().as_raw_fd()).collect()))
    }
}

impl ReadySet {
    pub fn contains(&self, source: &impl AsFd) -> bool {
        self.0.contains(&source.as_fd().as_raw_fd())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Writes as much of `unsent` as `sink` accepts without blocking. Discards the rest if `sink` is closed.
pub(crate) fn write_nonblocking(mut sink: impl Write, unsent: &mut Vec<u8>) {
    while !unsent.is_empty() {
        match sink.write(unsent) {
            Ok(written) if written > 0 => drop(unsent.drain(..written)),
            Err(error) if would_block(&error) => return,
            _ => unsent.clear(),
        }
    }
}

pub(crate) fn would_block(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
