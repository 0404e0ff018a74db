//! Judges a packet capture.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use iopkit_capture::{Judge, JudgeOptions, Judgement};
use iopkit_report::{Report, Verdict, counted};
use iopkit_spec::Spec;
use iopkit_wire::{CodecError, Protocol, SettingError};

use super::capture_report::{build_report, get_verdict};
use crate::files::input::{InputError, open_input};
use crate::inputs::{SystemError, SystemOptions};
use crate::runtime::Observer;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CaptureOptions {
    /// A pack or an `.iop` file.
    pub system: SystemOptions,
    /// A pcap or pcapng file, or `-` for standard input.
    pub path: PathBuf,
    /// The ports to judge. By default the protocol is detected on all ports.
    pub ports: Vec<u16>,
    /// The capture holds all of each server's traffic from its start. See [`JudgeOptions::is_complete`].
    pub is_complete: bool,
    /// The command line of the decoder, with shell quoting, for a specification whose codec is `"process"`.
    pub decoder_command: Option<String>,
    pub observer: Observer,
}

impl CaptureOptions {
    pub fn new(system: SystemOptions, path: impl Into<PathBuf>) -> Self {
        Self { system, path: path.into(), ..Self::default() }
    }

    /// Returns the command line that judges the capture again.
    fn build_replay_command(&self) -> Vec<String> {
        let flags = (self.system.paths.iter().map(|path| ("--protocol", path.display().to_string())))
            .chain([("--capture", self.path.display().to_string())])
            .chain(self.ports.iter().map(|port| ("--port", port.to_string())))
            .chain(self.decoder_command.clone().map(|command| ("--decoder", command)));
        let arguments = flags.flat_map(|(flag, value)| [flag.to_owned(), value]);
        ["iopkit", "judge"]
            .map(str::to_owned)
            .into_iter()
            .chain(arguments)
            .chain(self.is_complete.then(|| "--complete".to_owned()))
            .collect()
    }
}

pub struct CaptureResult {
    pub verdict: Verdict,
    /// The faults, counts, coverage and omissions.
    pub judgement: Judgement,
    spec: Arc<Spec>,
    ports: Vec<u16>,
    replay_command: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CaptureError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    System(#[from] SystemError),
    #[error(transparent)]
    Decoder(#[from] CodecError),
    #[error("a capture is judged against a pack or an .iop file")]
    NoSpecification,
    #[error("{specification} cannot read captures")]
    InvalidProtocol { specification: String, source: SettingError },
    #[error("--decoder has an unclosed quote")]
    InvalidDecoderCommand { command: String },
    #[error(
        "{specification} needs an external decoder, and iopkit runs none unless you name it: add --decoder COMMAND \
         (the specification suggests `{}`, in its own directory)",
        .suggested_command.join(" ")
    )]
    DecoderRequired { specification: String, suggested_command: Vec<String> },
    #[error("cannot judge {path}")]
    InvalidCapture { path: PathBuf, source: iopkit_capture::CaptureError },
}

/// Judges a capture file against a specification, as `iopkit judge --capture` does.
pub fn judge_capture_file(options: &CaptureOptions) -> Result<CaptureResult, CaptureError> {
    let CaptureOptions { system, path, ports, is_complete, decoder_command, observer } = options;
    let (spec, _) = system.load(observer)?.declared.ok_or(CaptureError::NoSpecification)?;
    let protocol = create_protocol(&spec, decoder_command.as_deref())?;
    let input: Box<dyn Read + Send> =
        if path == Path::new("-") { Box::new(std::io::stdin()) } else { Box::new(open_input(path)?.0) };
    let judgement = judge_stream(&spec, &protocol, input, ports, *is_complete, observer)
        .map_err(|source| CaptureError::InvalidCapture { path: path.clone(), source })?;
    let (verdict, replay_command) = (get_verdict(&judgement), options.build_replay_command());
    Ok(CaptureResult { verdict, judgement, spec, ports: ports.clone(), replay_command })
}

/// Judges a pcap or pcapng stream. If `ports` is empty, the protocol is detected on all ports.
pub fn judge_capture(
    spec: &Spec,
    protocol: &Protocol,
    input: impl Read + Send,
    ports: &[u16],
) -> Result<Report, iopkit_capture::CaptureError> {
    Ok(build_report(spec, ports, &judge_stream(spec, protocol, input, ports, false, &Observer::default())?))
}

fn create_protocol(spec: &Spec, decoder_command: Option<&str>) -> Result<Protocol, CaptureError> {
    let specification = spec.sources()[0].path.to_string();
    let mut protocol = Protocol::from_settings(spec.protocol())
        .map_err(|source| CaptureError::InvalidProtocol { specification: specification.clone(), source })?;
    if let Some(command) = decoder_command {
        let arguments = shlex::split(command)
            .ok_or_else(|| CaptureError::InvalidDecoderCommand { command: command.to_owned() })?;
        protocol.start_decoder(&arguments, Path::new("."))?;
    } else if let Some(command) = protocol.declared_decoder() {
        return Err(CaptureError::DecoderRequired { specification, suggested_command: command.to_vec() });
    }
    Ok(protocol)
}

fn judge_stream(
    spec: &Spec,
    protocol: &Protocol,
    input: impl Read + Send,
    ports: &[u16],
    is_complete: bool,
    observer: &Observer,
) -> Result<Judgement, iopkit_capture::CaptureError> {
    let mut options = JudgeOptions::default();
    options.ports = ports.to_vec();
    options.is_complete = is_complete;
    let mut judge = Judge::new(spec.systems(), protocol, &options)?;
    let task = observer.start_task("judging", None);
    judge.push_stream(input, |progress| task.set_status(&counted(progress.message_count, "message")))?;
    judge.finish()
}

impl From<CaptureResult> for Report {
    fn from(CaptureResult { judgement, spec, ports, replay_command, .. }: CaptureResult) -> Self {
        let mut report = build_report(&spec, &ports, &judgement);
        report.results.iter_mut().for_each(|entry| entry.replay.clone_from(&replay_command));
        report
    }
}

impl std::fmt::Debug for CaptureResult {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("CaptureResult").field("verdict", &self.verdict).finish_non_exhaustive()
    }
}
