//! Decides whether models of implementations interoperate.

use iopkit_interop::suite::Action;
use iopkit_interop::{Criterion, Interoperability, Violation, Wiring, interoperate};
use iopkit_ir::EventLabel;
use iopkit_report::{Entry, Outcome, Report, Verdict, counted};

use crate::inputs::{LoadedSystem, ModelImplementation, ModelReader, SystemError, SystemOptions};
use crate::reporting::runs::{
    build_chart, create_observed_step, describe_violation, format_labels, format_steps,
};
use crate::reporting::searches::{describe_limits, describe_scope};
use crate::runtime::{Observer, SearchLimits};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InteropOptions {
    /// Its `models` apply to `implementations` too.
    pub system: SystemOptions,
    /// A party without an implementation behaves as its specification.
    pub implementations: Vec<ModelImplementation>,
    pub criterion: Criterion,
    pub limits: SearchLimits,
    pub observer: Observer,
}

impl InteropOptions {
    pub fn new(
        system: SystemOptions,
        implementations: impl IntoIterator<Item = ModelImplementation>,
    ) -> Self {
        Self {
            system,
            implementations: implementations.into_iter().collect(),
            criterion: Criterion::Bilateral,
            limits: SearchLimits::default(),
            observer: Observer::default(),
        }
    }
}

#[derive(Debug)]
pub struct InteropResult {
    pub verdict: Verdict,
    pub outcome: Interoperability,
    system: LoadedSystem,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InteropError {
    #[error(transparent)]
    System(#[from] SystemError),
    #[error("name at least one implementation with --impl PARTY=MODEL")]
    NoImplementation,
}

/// Decides whether the implementations interoperate, and names the party at fault, as `iopkit interop` does.
pub fn check_interoperability(options: &InteropOptions) -> Result<InteropResult, InteropError> {
    let system = options.system.load(&options.observer)?;
    if options.implementations.is_empty() {
        return Err(InteropError::NoImplementation);
    }
    let reader = ModelReader::new(&options.system.models, &options.observer).map_err(SystemError::from)?;
    let machines: Vec<_> = system
        .load_implementations(&options.implementations, &reader)?
        .into_iter()
        .zip(&system.wiring.parties)
        .map(|(machine, party)| machine.unwrap_or_else(|| party.machine.clone()))
        .collect();
    let limits = options.limits.into_engine_limits(options.observer.start_task("searching", None));
    let outcome = interoperate(&system.wiring, &machines, options.criterion, &limits);
    let verdict = match &outcome {
        Interoperability::Violated(_) => Verdict::Fail,
        Interoperability::NoViolation(extent) if !extent.is_complete() => Verdict::Inconclusive,
        Interoperability::NoViolation(_) | Interoperability::Conforming => Verdict::Pass,
    };
    Ok(InteropResult { verdict, outcome, system })
}

impl From<InteropResult> for Report {
    fn from(InteropResult { verdict, outcome, system }: InteropResult) -> Self {
        let (wiring, create_report) =
            (&system.wiring, |summary: &str| Self::new("interop", verdict, summary));
        match outcome {
            Interoperability::Conforming => {
                create_report("interoperable: each implementation is ioco to its specification")
                    .with("holds", true)
            }
            Interoperability::NoViolation(extent) if extent.is_complete() => {
                let (states, scope) =
                    (counted(extent.states, "state"), describe_scope(wiring).unwrap_or_default());
                create_report(&format!("interoperable: no violation in {states}{scope}")).with("holds", true)
            }
            Interoperability::NoViolation(extent) => {
                let states = counted(extent.states, "state");
                let summary = format!("INCONCLUSIVE: no violation in {states}, but the search was cut short");
                Self { notes: describe_limits(&extent, wiring), ..create_report(&summary) }.with("holds", ())
            }
            Interoperability::Violated(violation) => report_violation(wiring, violation),
        }
    }
}

fn report_violation(wiring: &Wiring, Violation { party, seen, allowed, mut run }: Violation) -> Report {
    let action = match (&seen, wiring.party(&party)) {
        (EventLabel::Event { port, direction, .. }, Some(party)) => wiring.action(party, port, *direction),
        _ => Action::Quiescence,
    };
    run.push(create_observed_step(&party, action, &seen));
    let entry = Entry {
        name: "interoperability".to_owned(),
        outcome: Outcome::Fail,
        message: describe_violation(&party, &seen),
        party: Some(party.to_string()),
        allowed: format_labels(&allowed),
        chart: build_chart(wiring, &run, true),
        ..Entry::default()
    };
    let summary = format!("FAIL: not interoperable, and {party} is at fault");
    Report { results: vec![entry], ..Report::new("interop", Verdict::Fail, summary) }
        .with("holds", false)
        .with("party", party)
        .with("run", format_steps(&run))
}
