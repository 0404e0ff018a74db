//! One running implementation: its processes, its adapter and its relay listeners.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Write};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use iopkit_ir::{Message, MessageLabel, Text};
use iopkit_wire::{Side, Transport};
use rustix::process::Pid;
use tempfile::TempDir;

use crate::adapter::{self, Adapter, Effect};
use crate::error::{Error, IoContext, Result};
use crate::process::child::{ExitStatus, Process, Stream};
use crate::process::interrupt::Interrupt;
use crate::process::log::Log;
use crate::process::poll::{PollSet, ReadySet};
use crate::process::{ports, proc};
use crate::recipe::Recipe;
use crate::recipe::Variables;
use crate::relay::Listener;

const START_TIMEOUT: Duration = Duration::from_secs(30);
const RESET_TIMEOUT: Duration = Duration::from_secs(5);
/// How long an adapter may take to stop its implementation and exit, once it is requested to.
const QUIT_TIMEOUT: Duration = Duration::from_secs(2);
/// Bounds the events buffered before a run starts. It exceeds the step limit of any run.
const MAX_BUFFERED_EVENTS: usize = 100_000;

/// The properties of a party that determine how its implementation is started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PartyBinding {
    pub party: Text,
    pub transport: Transport,
    /// Each lower port, and the party's side of the link there.
    pub ports: Vec<(Text, Side)>,
    /// The party connects at startup, without a stimulus.
    pub connects_at_start: bool,
    /// The model file's spelling of each label that it does not spell canonically.
    pub source_labels: Arc<BTreeMap<String, String>>,
}

/// An event that a peer reports to the runner.
#[derive(Debug)]
pub(crate) enum PeerEvent {
    Response(Option<Text>, Message),
    Unsupported(String),
    AdapterError(String),
    /// The main process exited.
    Exited(ExitStatus),
}

pub(crate) struct Peer {
    pub recipe: Arc<Recipe>,
    pub binding: PartyBinding,
    /// The address on which the implementation listens, if any.
    pub address: Option<SocketAddr>,
    /// One listener for each entry of `binding.ports`.
    pub listeners: Vec<Listener>,
    pub log: Log,
    adapter: Box<dyn Adapter>,
    main: Option<Process>,
    one_shot_commands: Vec<(Process, Variables)>,
    /// Events received while waiting for readiness, returned by the next `read`.
    buffered_events: Vec<PeerEvent>,
    awaits_adapter: bool,
    awaits_line: bool,
    is_resettable: bool,
    has_exceeded_file_size_limit: bool,
    /// Declared last, so that it is dropped after the processes are terminated.
    scratch_directory: TempDir,
}

impl Peer {
    /// Spawns the processes. Call [`wait_until_ready`](Self::wait_until_ready) next.
    pub fn start(recipe: &Arc<Recipe>, binding: &PartyBinding) -> Result<Self> {
        if recipe.isolate && !proc::has_only_loopback() {
            return Err(recipe.create_error("it may run only in a network namespace that has only loopback"));
        }
        let scratch_directory =
            tempfile::Builder::new().prefix("iopkit-").tempdir().context("create a scratch directory")?;
        let port = recipe.port.map_or_else(ports::allocate_port, Ok).context("find a free port")?;
        let listeners = binding.ports.iter().map(|_| Listener::open(binding.transport, recipe.relay_host));
        let listeners = listeners.collect::<Result<Vec<_>>>()?;

        let mut variables = recipe.fixed_variables();
        variables.set("scratch", &*scratch_directory.path().to_string_lossy());
        variables.set("party", binding.party.as_str());
        variables.set("host", recipe.host.to_string().as_str());
        variables.set("port", i64::from(port));
        variables.set("peer_host", recipe.relay_host.to_string().as_str());
        // The first client-side port is sorted last, so it sets the unqualified `peer_port`.
        let mut port_listeners: Vec<_> = binding.ports.iter().zip(&listeners).rev().collect();
        port_listeners.sort_by_key(|((_, side), _)| *side == Side::Client);
        for ((name, _), listener) in port_listeners {
            variables.set("peer_port", i64::from(listener.address().port()));
            variables.set(format!("peer_port.{name}"), i64::from(listener.address().port()));
        }
        for (name, template) in &recipe.files {
            let text = variables.expand(template).map_err(|problem| recipe.create_error(problem))?;
            let path = scratch_directory.path().join(name);
            path.parent().map_or(Ok(()), std::fs::create_dir_all).context(format_args!("write {name}"))?;
            std::fs::write(path, text).context(format_args!("write {name}"))?;
        }

        let adapter = adapter::create_adapter(recipe, &variables, &binding.source_labels);
        let mut peer = Self {
            recipe: recipe.clone(),
            binding: binding.clone(),
            address: recipe.is_listening().then(|| SocketAddr::new(recipe.host, port)),
            listeners,
            log: Log::default(),
            awaits_adapter: adapter.reports_readiness(),
            awaits_line: recipe.ready.is_some(),
            adapter,
            main: None,
            one_shot_commands: Vec::new(),
            buffered_events: Vec::new(),
            is_resettable: false,
            has_exceeded_file_size_limit: false,
            scratch_directory,
        };
        if !recipe.command.is_empty() {
            peer.main = Some(peer.spawn(&recipe.command, &variables)?);
        }
        let startup_effects = peer.adapter.start();
        peer.apply_effects(startup_effects, &mut Vec::new())?;
        Ok(peer)
    }

    pub fn wait_until_ready(&mut self, interrupt: &Interrupt) -> Result<()> {
        let (start_time, was_reset) = (Instant::now(), self.is_resettable);
        let timeout = if was_reset { RESET_TIMEOUT } else { START_TIMEOUT };
        let needs_port_probe = !self.adapter.reports_readiness() && self.recipe.ready.is_none();
        let mut closed_port = self.address.filter(|_| needs_port_probe);
        loop {
            closed_port
                .take_if(|address| ports::is_open(self.binding.transport, self.recipe.relay_host, *address));
            let unmet_condition = match closed_port {
                Some(address) => format!("nothing listened on {address}"),
                None if self.awaits_adapter => "its adapter had not reported `ready`".into(),
                None if self.awaits_line => "no line of its output matched `ready`".into(),
                None => break,
            };
            interrupt.check()?;
            if start_time.elapsed() > timeout {
                return Err(
                    self.create_start_error(format!("after {} s {unmet_condition}", timeout.as_secs()))
                );
            }
            let mut poll_set = PollSet::default();
            self.register(&mut poll_set);
            let poll_timeout =
                (start_time.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(50));
            let ready = poll_set.wait(poll_timeout).context("wait for a child process")?;
            self.buffered_events = self.read(&ready)?;
            if let Some(PeerEvent::Exited(exit_status)) = self.buffered_events.last() {
                return Err(self.create_start_error(format!("it {exit_status}")));
            }
            self.buffered_events.truncate(MAX_BUFFERED_EVENTS);
        }
        // The previous test may have left a connection or a datagram in flight.
        if was_reset && !self.binding.connects_at_start {
            self.listeners.iter().for_each(Listener::drain);
        }
        Ok(())
    }

    /// Requests a state reset from the adapter, which is faster than a restart. Returns whether the peer is
    /// reusable.
    pub fn reset(&mut self) -> bool {
        // An idle peer would keep a fixed port bound and block the next process.
        let is_poolable = self.is_resettable && self.recipe.port.is_none();
        let Some(line) = self.adapter.reset_line().filter(|_| is_poolable) else { return false };
        self.awaits_adapter = true;
        self.buffered_events.clear();
        self.listeners.iter().for_each(Listener::drain);
        self.write_line(line);
        self.main.is_some()
    }

    pub fn send_stimulus(&mut self, port: &str, stimulus: &MessageLabel) -> Result<Vec<PeerEvent>> {
        let mut events = Vec::new();
        let effects = self.adapter.send_stimulus(port, stimulus);
        self.apply_effects(effects, &mut events)?;
        Ok(events)
    }

    pub fn register<'a>(&'a self, poll_set: &mut PollSet<'a>) {
        self.processes().for_each(|process| process.register(poll_set));
    }

    pub fn read(&mut self, ready: &ReadySet) -> Result<Vec<PeerEvent>> {
        let (mut effects, mut lines, mut exit_status) = (Vec::new(), Vec::new(), None);
        if let Some(main) = &mut self.main {
            main.read(ready, &mut lines);
            exit_status = main.poll_exit(&mut lines);
        }
        self.interpret_lines(lines, None, &mut effects);
        effects.extend(self.adapter.poll(Instant::now()));
        for (mut process, variables) in std::mem::take(&mut self.one_shot_commands) {
            let mut lines = Vec::new();
            process.read(ready, &mut lines);
            let exit_status = process.poll_exit(&mut lines);
            self.interpret_lines(lines, Some(&variables), &mut effects);
            match exit_status {
                Some(exit_status) => self.has_exceeded_file_size_limit |= exit_status.is_file_size_exceeded(),
                None => self.one_shot_commands.push((process, variables)),
            }
        }
        let mut events = std::mem::take(&mut self.buffered_events);
        self.apply_effects(effects, &mut events)?;
        if let Some(exit_status) = exit_status {
            self.main = None;
            self.has_exceeded_file_size_limit |= exit_status.is_file_size_exceeded();
            events.push(PeerEvent::Exited(exit_status));
        }
        Ok(events)
    }

    pub fn process_ids(&self) -> Vec<Pid> {
        self.processes().map(Process::id).collect()
    }

    /// Whether a file size limit or a full disk may have caused the peer to misbehave.
    pub fn is_out_of_storage(&self) -> bool {
        let write_result =
            tempfile::tempfile_in(&self.scratch_directory).and_then(|mut file| file.write_all(&[0; 512]));
        let is_full =
            |error: io::Error| matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
        self.has_exceeded_file_size_limit || write_result.is_err_and(is_full)
    }

    fn processes(&self) -> impl Iterator<Item = &Process> {
        self.main.iter().chain(self.one_shot_commands.iter().map(|(process, _)| process))
    }

    fn interpret_lines(
        &mut self,
        lines: Vec<(Stream, String)>,
        variables: Option<&Variables>,
        effects: &mut Vec<Effect>,
    ) {
        for (stream, line) in lines {
            self.log.append(stream.marker(), &line);
            self.awaits_line &= !self.recipe.ready.as_ref().is_some_and(|ready| ready.0.is_match(&line));
            effects.extend(self.adapter.read(stream, &line, variables));
        }
    }

    fn apply_effects(&mut self, effects: Vec<Effect>, events: &mut Vec<PeerEvent>) -> Result<()> {
        for effect in effects {
            match effect {
                Effect::WriteLine(line) => self.write_line(&line),
                Effect::Run(arguments, variables) => {
                    let mut process = self.spawn(&arguments, &variables)?;
                    process.close_input();
                    self.one_shot_commands.push((process, variables));
                }
                Effect::Ready { resettable } => {
                    (self.awaits_adapter, self.is_resettable) = (false, resettable)
                }
                // Output before `Ready` belongs to the previous test.
                _ if self.awaits_adapter => {}
                Effect::Response(port, message) => events.push(PeerEvent::Response(port, message)),
                Effect::Unsupported(reason) => events.push(PeerEvent::Unsupported(reason)),
                Effect::AdapterError(reason) => events.push(PeerEvent::AdapterError(reason)),
            }
        }
        Ok(())
    }

    fn write_line(&mut self, line: &str) {
        self.log.append('<', line);
        self.main.iter_mut().for_each(|main| main.write_line(line));
    }

    fn spawn(&mut self, arguments: &[String], variables: &Variables) -> Result<Process> {
        let mut command = self.recipe.create_command(arguments, variables)?;
        command.current_dir(&self.scratch_directory).envs(self.adapter.environment().iter().copied());
        for (name, template) in &self.recipe.environment {
            command
                .env(name, variables.expand(template).map_err(|problem| self.recipe.create_error(problem))?);
        }
        self.log.append('$', &variables.expand_all(arguments).unwrap_or_default().join(" "));
        Process::start(&mut command)
            .map_err(|error| self.create_start_error(format!("`{}`: {error}", arguments[0])))
    }

    fn create_start_error(&self, problem: String) -> Error {
        let (location, name) = (self.recipe.location.clone(), self.recipe.name.clone());
        Error::Start { location, name, problem, output: self.log.last_lines() }
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        if let Some((line, main)) = self.adapter.quit_line().zip(self.main.as_mut()) {
            main.write_line(line);
            main.close_input();
            main.wait_for_exit(QUIT_TIMEOUT);
        }
    }
}
