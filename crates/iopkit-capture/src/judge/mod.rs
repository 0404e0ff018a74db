//! Judges the sessions of a capture.
//!
//! The calling thread decodes frames and collects their events in a `batch`. The `pipeline` gives each batch to
//! the `monitor_pool`s, one for each system in the `selection` and each party. When a batch returns, `attribution`
//! adds the session and its `history` to each finding, and the `finding_log` merges repeated findings.

mod attribution;
mod batch;
mod completeness;
mod fault_set;
mod finding_log;
mod forwarding;
mod history;
mod monitor_pool;
mod options;
mod pipeline;
mod result;
mod selection;
mod worker;

use std::io::Read;
use std::time::Duration;

use iopkit_ir::System;
use iopkit_wire::Protocol;

pub use self::options::JudgeOptions;
use self::pipeline::Pipeline;
pub use self::result::{
    Counts, Fault, HistoryEntry, InconclusiveCause, Judgement, Progress, SessionFinding, SystemCoverage,
    Verdict,
};
use self::selection::SystemSelector;
use crate::error::{CaptureError, FileDamage};
use crate::file::Frame;
use crate::session_decoder::SessionDecoder;

/// Judges a capture incrementally. It reads no clock: time advances with frames and with
/// [`advance_time`](Self::advance_time).
///
/// ```
/// use iopkit_capture::{Judge, JudgeOptions, Verdict, read_frames};
/// use iopkit_wire::{Protocol, Recorder};
///
/// let spec = iopkit_spec::Spec::from_text("echo.iop", r#"
///     protocol { codec: "lines", ports: [7], client_lines: "PING = ping {id:int}", server_lines: "PONG = pong {id:int}" }
///     message PING, PONG { id: int }
///     role Client { lower net  machine Asking { Idle: net!PING may; Idle: net?PONG } }
///     role Server { lower net  machine Echo per id { Idle -> Replying: net?PING; Replying -> Idle: net!PONG } }
///     system echo { party client: Client  party server: Server  link client.net = server.net }"#)?;
/// let (client, server, time) = ("127.0.0.1:40000".parse()?, "127.0.0.1:7".parse()?, Default::default());
/// let mut recorder = Recorder::new(Vec::new())?;
/// recorder.open(time, client, server)?;
/// recorder.stream(time, client, server, b"ping 1\n")?;
/// recorder.stream(time, server, client, b"pong 2\n")?;
///
/// let mut judge = Judge::new(spec.systems(), &Protocol::from_settings(spec.protocol())?, &JudgeOptions::default())?;
/// let damage = read_frames(&recorder.finish()[..], |frame| judge.push_frame(frame))?;
/// damage.into_iter().for_each(|damage| judge.record_damage(damage));
/// assert_eq!(judge.poll_finding().unwrap().party, "server");
/// assert_eq!(judge.finish()?.verdict(), Verdict::Fail);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Judge {
    decoder: SessionDecoder,
    pipeline: Pipeline,
}

impl Judge {
    /// Each session is judged by one of `systems` that has one link: the one that [`Protocol::version_systems`] gives
    /// for its version, or the first other one for the codec's default version.
    pub fn new(
        systems: &[System],
        protocol: &Protocol,
        options: &JudgeOptions,
    ) -> Result<Self, CaptureError> {
        let pipeline = Pipeline::new(SystemSelector::new(systems, protocol.version_systems())?, options);
        Ok(Self {
            decoder: SessionDecoder::new(protocol, &options.ports).with_declared_types(systems),
            pipeline,
        })
    }

    pub fn push_frame(&mut self, frame: Frame) -> Result<(), CaptureError> {
        self.decoder.push_frame(frame, &mut |event| _ = self.pipeline.push_event(event))
    }

    /// Pushes all frames of a pcap or pcapng stream, and calls `on_progress` about every thousand messages.
    pub fn push_stream(
        &mut self,
        input: impl Read + Send,
        mut on_progress: impl FnMut(Progress),
    ) -> Result<(), CaptureError> {
        self.decoder.push_stream(input, &mut |event| {
            self.pipeline.push_event(event).into_iter().for_each(&mut on_progress)
        })
    }

    /// Records that the source of the frames could not be read to its end, so that the verdict is not PASS.
    pub fn record_damage(&mut self, damage: FileDamage) {
        self.decoder.record_damage(damage);
    }

    /// Declares that every frame before `now` has been pushed, so that deadlines and timeouts expire. `now` is in the
    /// epoch of [`Frame::time`]. An earlier time, or a call before the first frame, has no effect.
    pub fn advance_time(&mut self, now: Duration) -> Result<(), CaptureError> {
        if let Some(elapsed) =
            self.decoder.advance_time(now, &mut |event| _ = self.pipeline.push_event(event))?
        {
            self.pipeline.advance_time(elapsed);
        }
        Ok(())
    }

    /// Returns the next finding that the input so far has produced. If none is queued, it first waits until the
    /// monitors have judged all that input. See [`JudgeOptions::polls_repeated_findings`].
    pub fn poll_finding(&mut self) -> Option<SessionFinding> {
        self.pipeline.poll_finding()
    }

    /// Ends all sessions. The result holds every fault, whether it was polled or not.
    pub fn finish(mut self) -> Result<Judgement, CaptureError> {
        let summary = self.decoder.finish(&mut |event| _ = self.pipeline.push_event(event))?;
        Ok(self.pipeline.finish(summary))
    }
}
