//! What a source of events guarantees, and the time limits that follow from it.

use std::time::Duration;

use iopkit_ir::evaluator::{Expr, Fuel};
use iopkit_ir::{Guarantees, System, Value};

pub(super) type Micros = u64;
pub(super) const NEVER: Micros = Micros::MAX;
const MIN_READ_LATENCY: Micros = 2_000_000;

/// The source of the events, which determines what the monitor can assume about them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Observation {
    /// Lower events only, with times. The capture may lack some traffic.
    Capture,
    /// As `Capture`, but it holds all of the parties' traffic since they started.
    CompleteCapture,
    /// Every event, with times. Only the order within one channel is certain. An input is reported when it is delivered.
    Live,
    /// Every event, in exact order and without times. Links may lose or repeat messages unobserved.
    Trace,
    /// As `Trace`, but upper events are not observed.
    LowerTrace,
    /// As `Trace`, but an input is reported once for each copy that its link delivers.
    Model,
}

impl Observation {
    /// A trace is a run of a model, so its unobserved upper events are inferred and need no guarantee.
    pub fn guarantees(self) -> Guarantees {
        match self {
            Self::Capture => Guarantees::NONE,
            Self::CompleteCapture => Guarantees::HISTORY,
            Self::Live | Self::Trace | Self::LowerTrace | Self::Model => Guarantees::ALL,
        }
    }

    pub(super) fn is_capture(self) -> bool {
        matches!(self, Self::Capture | Self::CompleteCapture)
    }

    pub(super) fn is_timed(self) -> bool {
        matches!(self, Self::Capture | Self::CompleteCapture | Self::Live)
    }

    pub(super) fn hides_upper_events(self) -> bool {
        self.is_capture() || self == Self::LowerTrace
    }

    /// Whether a reported input may not have arrived.
    pub(super) fn hides_losses(self) -> bool {
        !matches!(self, Self::Live | Self::Model)
    }

    /// Whether a reported input may have arrived several times.
    pub(super) fn hides_duplicates(self) -> bool {
        matches!(self, Self::Trace | Self::LowerTrace)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Timing {
    pub observation: Observation,
    pub tolerance: Micros,
    /// The deadline of an obligation without `within`.
    pub default_deadline: Micros,
    /// After this long an input has been read or, on a lossy link, lost.
    pub read_latency: Micros,
}

impl Timing {
    pub fn new(system: &System, observation: Observation) -> Self {
        let evaluate = |expr: &Expr| {
            convert_duration(&expr.constant(observation.is_capture(), &Fuel::default())).unwrap_or(0)
        };
        let tolerance = evaluate(&system.definition().tolerance);
        Self {
            observation,
            tolerance,
            default_deadline: evaluate(&system.definition().deadline),
            read_latency: tolerance.saturating_mul(5).max(MIN_READ_LATENCY),
        }
    }

    /// Converts the time of an event. It is 0 if the observation has no times.
    #[inline]
    pub fn convert_time(&self, time: Duration) -> Micros {
        if !self.observation.is_timed() {
            return 0;
        }
        // Half the range leaves room to add deadlines.
        time.as_secs().min(Micros::MAX / 2_000_000) * 1_000_000 + Micros::from(time.subsec_micros())
    }
}

/// Converts a `duration` of the language, unless it is `none` or unknown.
pub(super) fn convert_duration(value: &Value) -> Option<Micros> {
    value.as_int().map(|milliseconds| (milliseconds.max(0) as Micros).saturating_mul(1000))
}
