//! The state that all flows share.

use iopkit_wire::Protocol;
use iopkit_wire::session::{FrameStamp, SessionRouter, SessionSink};

use super::detector::Detector;
use crate::summary::{CaptureSummary, Omission};

pub struct SharedState {
    pub detector: Detector,
    /// Without a router, each flow is a session.
    pub router: Option<Box<dyn SessionRouter>>,
    pub summary: CaptureSummary,
}

impl SharedState {
    pub fn new(protocol: &Protocol, selected_ports: &[u16]) -> Self {
        let router = protocol.factory().create_session_router();
        let probes_other_ports = router.as_ref().is_some_and(|router| router.follows_other_ports());
        Self {
            detector: Detector::new(protocol, selected_ports, probes_other_ports),
            router,
            summary: CaptureSummary::default(),
        }
    }
}

pub struct Context<'a> {
    pub state: &'a mut SharedState,
    pub sink: SessionSink<'a>,
}

impl Context<'_> {
    /// The last frame's number, and the current time.
    pub fn now(&self) -> FrameStamp {
        self.state.summary.end
    }

    /// Records `omission`, if there is one, for the last frame.
    pub fn record_frame_omission(&mut self, omission: Option<Omission>) {
        if let Some(omission) = omission {
            self.record_omission(omission, self.now().frame);
        }
    }

    pub fn record_omission(&mut self, omission: Omission, frame: u64) {
        self.state.summary.record_omission(omission, frame);
    }
}
