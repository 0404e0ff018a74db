//! A child process with non-blocking pipes, terminated on drop.

use std::fmt;
use std::io::{self, PipeReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::io::ioctl_fionbio;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, waitid};

use super::poll::{PollSet, ReadySet, would_block, write_nonblocking};
use super::tree::ProcessGroups;

/// A longer line is split.
const MAX_LINE_BYTES: usize = 1 << 20;
const READ_BYTES: usize = 16 << 10;
const STATUS_INTERVAL: Duration = Duration::from_millis(1);
/// The delay between SIGTERM and SIGKILL, in which a wrapper such as `docker run` can forward the signal.
const TERMINATION_GRACE: Duration = Duration::from_millis(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stream {
    Output,
    Error,
}

impl Stream {
    /// The prefix of this stream's lines in a log.
    pub fn marker(self) -> char {
        if self == Self::Output { '>' } else { '!' }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ExitStatus {
    Code(i32),
    Signal(i32),
}

impl fmt::Display for ExitStatus {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Code(status) => write!(out, "exited with status {status}"),
            Self::Signal(signal) => write!(out, "was ended by signal {signal}"),
        }
    }
}

impl ExitStatus {
    /// Whether the process exceeded `ulimit -f`. A shell reports a child's signal as exit code 128 + signal.
    pub fn is_file_size_exceeded(self) -> bool {
        let signal = Signal::XFSZ.as_raw();
        self == Self::Signal(signal) || self == Self::Code(128 + signal)
    }
}

pub(crate) struct Process {
    child: Child,
    input: Option<ChildStdin>,
    unsent: Vec<u8>,
    outputs: Vec<Output>,
    last_status_poll: Instant,
}

struct Output {
    stream: Stream,
    pipe: PipeReader,
    partial_line: Vec<u8>,
    is_open: bool,
}

impl Process {
    /// Spawns `command` in a new process group, so that its descendants can be terminated with it.
    pub fn start(command: &mut Command) -> io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let mut child = command.spawn()?;
        let pipes = [
            (Stream::Output, child.stdout.take().map(OwnedFd::from)),
            (Stream::Error, child.stderr.take().map(OwnedFd::from)),
        ];
        let outputs = pipes.into_iter().filter_map(|(stream, pipe)| {
            Some(Output { stream, pipe: pipe?.into(), partial_line: Vec::new(), is_open: true })
        });
        let process = Self {
            input: child.stdin.take(),
            unsent: Vec::new(),
            outputs: outputs.collect(),
            last_status_poll: Instant::now(),
            child,
        };
        process.outputs.iter().try_for_each(|output| ioctl_fionbio(&output.pipe, true))?;
        process.input.iter().try_for_each(|input| ioctl_fionbio(input, true))?;
        Ok(process)
    }

    pub fn id(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn write_line(&mut self, line: &str) {
        self.unsent.extend(line.bytes().chain(*b"\n"));
        self.flush();
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    pub fn register<'a>(&'a self, poll_set: &mut PollSet<'a>) {
        self.outputs
            .iter()
            .filter(|output| output.is_open)
            .for_each(|output| poll_set.add_reader(&output.pipe));
        self.input.iter().filter(|_| !self.unsent.is_empty()).for_each(|input| poll_set.add_writer(input));
    }

    /// Reads one buffer from each ready stream, so that heavy output on one cannot starve the other.
    pub fn read(&mut self, ready: &ReadySet, lines: &mut Vec<(Stream, String)>) {
        self.flush();
        for output in self.outputs.iter_mut().filter(|output| ready.contains(&output.pipe)) {
            output.read(lines);
        }
    }

    /// Returns the exit status if the process has exited, and then appends its remaining output to `lines`.
    pub fn poll_exit(&mut self, lines: &mut Vec<(Stream, String)>) -> Option<ExitStatus> {
        // Exit usually closes the pipes, but descendants may hold them open, so also poll periodically.
        if self.outputs.iter().all(|output| output.is_open)
            && self.last_status_poll.elapsed() < STATUS_INTERVAL
        {
            return None;
        }
        self.last_status_poll = Instant::now();
        let exit_status = self.peek_exit_status()?;
        for output in &mut self.outputs {
            // The drain is bounded, because a descendant may keep writing to the pipe.
            (0..MAX_LINE_BYTES / READ_BYTES).all(|_| output.read(lines));
            output.finish_line(lines);
        }
        Some(exit_status)
    }

    /// Discards the process's output until it exits or `timeout` expires.
    pub fn wait_for_exit(&mut self, timeout: Duration) {
        let deadline = Instant::now() + timeout;
        while self.peek_exit_status().is_none() && Instant::now() < deadline {
            let mut poll_set = PollSet::default();
            self.register(&mut poll_set);
            let Ok(ready) = poll_set.wait(5 * STATUS_INTERVAL) else { return };
            self.read(&ready, &mut Vec::new());
        }
    }

    /// Does not reap the child, so that its PID cannot be reused before its process group is killed.
    fn peek_exit_status(&self) -> Option<ExitStatus> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let status = waitid(WaitId::Pid(self.id()), options).ok()??;
        status.terminating_signal().map(ExitStatus::Signal).or(status.exit_status().map(ExitStatus::Code))
    }

    fn flush(&mut self) {
        if let Some(input) = &self.input {
            write_nonblocking(input, &mut self.unsent);
        }
    }
}

impl Output {
    /// Returns whether any bytes were read.
    fn read(&mut self, lines: &mut Vec<(Stream, String)>) -> bool {
        let mut buffer = [0; READ_BYTES];
        let length = match self.pipe.read(&mut buffer) {
            Err(error) if would_block(&error) => return false,
            result => result.unwrap_or(0),
        };
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', &buffer[..length]) {
            self.partial_line.extend_from_slice(&buffer[start..end]);
            self.finish_line(lines);
            start = end + 1;
        }
        self.partial_line.extend_from_slice(&buffer[start..length]);
        self.is_open = length > 0;
        if !self.is_open || self.partial_line.len() > MAX_LINE_BYTES {
            self.finish_line(lines);
        }
        self.is_open
    }

    fn finish_line(&mut self, lines: &mut Vec<(Stream, String)>) {
        if !self.partial_line.is_empty() {
            lines.push((self.stream, String::from_utf8_lossy(&self.partial_line).into_owned()));
            self.partial_line.clear();
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let groups = ProcessGroups::from_process_tree(self.id());
        self.close_input();
        groups.signal(Signal::TERM);
        let signal_time = Instant::now();
        while self.peek_exit_status().is_none() && signal_time.elapsed() < TERMINATION_GRACE {
            std::thread::sleep(Duration::from_millis(2));
        }
        groups.kill_and_reap();
    }
}
