//! Finds faults in a specification itself.

use iopkit_interop::{Checked, Extent, Fault, FaultKind, Limits};
use iopkit_ir::EventLabel;
use iopkit_report::{Entry, Location, Outcome, Report, Verdict, counted};
use serde_json::json;

use crate::inputs::{LoadedSystem, SystemError, SystemOptions};
use crate::reporting::findings::{build_graphs, build_location};
use crate::reporting::runs::{build_chart, format_labels, format_steps};
use crate::reporting::searches::{describe_limits, describe_scope};
use crate::runtime::{Observer, SearchLimits};

const MAX_LISTED_EARLY_ARRIVALS: usize = 3;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CheckOptions {
    /// Every system of an `.iop` file is checked, unless this names one.
    pub system: SystemOptions,
    /// Whether an early arrival is a fault.
    pub strict: bool,
    /// The maximum number of free choices in one run. The default is the system's own.
    pub scope: Option<u32>,
    pub limits: SearchLimits,
    pub observer: Observer,
}

impl CheckOptions {
    pub fn new(system: SystemOptions) -> Self {
        Self { system, ..Self::default() }
    }
}

#[derive(Debug)]
#[non_exhaustive]
pub struct CheckResult {
    pub verdict: Verdict,
    pub systems: Vec<CheckedSystem>,
}

#[derive(Debug)]
pub struct CheckedSystem {
    /// `None` for model files.
    pub name: Option<String>,
    pub faults: Vec<Fault>,
    /// A sample of the early arrivals, if they are not faults.
    pub early_arrivals: Vec<Fault>,
    pub extent: Extent,
    system: LoadedSystem,
}

/// Searches for unspecified receptions, deadlocks and orphan messages, as `iopkit check` does.
pub fn check_specification(options: &CheckOptions) -> Result<CheckResult, SystemError> {
    let mut systems = options.system.load_all(&options.observer)?;
    systems.iter_mut().for_each(|system| system.wiring.scope = options.scope.or(system.wiring.scope));
    let limits = options.limits.into_engine_limits(options.observer.start_task("checking", None));
    Ok(check_systems(systems, options.strict, &limits))
}

pub fn check_systems(systems: Vec<LoadedSystem>, strict: bool, limits: &Limits) -> CheckResult {
    let check_system = |system: LoadedSystem| {
        let Checked { faults, early_arrivals, extent } =
            iopkit_interop::check(&system.wiring, strict, limits);
        CheckedSystem { name: system.name().map(str::to_owned), faults, early_arrivals, extent, system }
    };
    let systems: Vec<_> = systems.into_iter().map(check_system).collect();
    let verdicts =
        systems.iter().map(|system| match (system.faults.is_empty(), system.extent.is_complete()) {
            (false, _) => Verdict::Fail,
            (true, false) => Verdict::Inconclusive,
            (true, true) => Verdict::Pass,
        });
    CheckResult { verdict: verdicts.max().unwrap_or_default(), systems }
}

impl CheckResult {
    /// The faults of all systems.
    pub fn faults(&self) -> impl Iterator<Item = &Fault> {
        self.systems.iter().flat_map(|system| &system.faults)
    }
}

impl From<CheckResult> for Report {
    fn from(result: CheckResult) -> Self {
        let state_count = result.systems.iter().map(|system| system.extent.states).sum();
        let states = counted(state_count, "state");
        let summary = match result.verdict {
            Verdict::Pass => format!("clean: no fault in {states} after reduction"),
            Verdict::Inconclusive => {
                format!("INCONCLUSIVE: no fault in {states}, but the search was cut short")
            }
            Verdict::Fail => format!("FAIL: {} in {states}", counted(result.faults().count(), "fault")),
        };
        let mut report = Self::new("check", result.verdict, summary);
        for CheckedSystem { name, faults, early_arrivals, extent, system } in &result.systems {
            let prefix = name.as_ref().filter(|_| result.systems.len() > 1).map(|name| format!("{name}: "));
            let prefix = prefix.unwrap_or_default();
            let mut notes =
                if faults.is_empty() { describe_limits(extent, &system.wiring) } else { Vec::new() };
            notes
                .extend(describe_scope(&system.wiring).map(|scope| format!("the search covers runs{scope}")));
            for fault in early_arrivals.iter().take(MAX_LISTED_EARLY_ARRIVALS) {
                notes.push(format!("early arrival (a fault under --strict): {}", describe_fault(fault)));
            }
            report.notes.extend(notes.into_iter().map(|note| format!("{prefix}{note}")));
            report.results.extend(faults.iter().map(|fault| build_entry(system, fault, &prefix)));
            report.graphs.extend(system.declared.iter().flat_map(|(_, system)| build_graphs(system, None)));
        }
        let faults = result.faults().map(|Fault { kind, party, state, run, .. }| {
            json!({ "kind": kind, "party": party, "state": state, "run": format_steps(run) })
        });
        report.with("states", state_count).with("faults", faults.collect::<Vec<_>>())
    }
}

fn describe_fault(Fault { kind, party, state, input, .. }: &Fault) -> String {
    let input = input.as_ref().map(ToString::to_string).unwrap_or_default();
    match kind {
        FaultKind::UnspecifiedReception => format!("{party} has no transition for {input} in state {state}."),
        FaultKind::EarlyArrival => {
            format!("{input} waits while {party}, in state {state}, does not listen on that port.")
        }
        FaultKind::Orphan => format!("Nothing can move, and {party} never takes {input} in state {state}."),
        FaultKind::Deadlock => {
            format!("Nothing can move, and {party} is in state {state}, which is not final.")
        }
    }
}

fn build_entry(system: &LoadedSystem, fault: &Fault, prefix: &str) -> Entry {
    let mut chart = build_chart(&system.wiring, &fault.run, false);
    if let Some(EventLabel::Event { message, .. }) = &fault.input {
        let name = message.name();
        let waiting = chart
            .iter_mut()
            .rfind(|event| event.to.as_deref() == Some(&fault.party) && event.message == name);
        waiting.into_iter().for_each(|event| event.offending = true);
    }
    let rule = json!(fault.kind).as_str().unwrap_or_default().to_owned();
    Entry {
        name: format!("{prefix}{}", fault.party),
        outcome: Outcome::Fail,
        message: describe_fault(fault),
        rule: Some(rule),
        party: Some(fault.party.to_string()),
        allowed: format_labels(&fault.expected),
        chart,
        locations: locate_fault(system, fault).into_iter().collect(),
        ..Entry::default()
    }
}

/// Returns the last rule that the party took, or else the start of its file.
fn locate_fault(system: &LoadedSystem, fault: &Fault) -> Option<Location> {
    let rules = system.wiring.parties[system.wiring.party(&fault.party)?].machine.rules();
    let last_rule =
        fault.run.iter().filter(|step| step.party == fault.party).flat_map(|step| &step.rules).next_back();
    let (file, line) = rules.get(last_rule.map_or(0, |&rule| rule.index()))?.source.clone()?;
    let (label, line) = match last_rule {
        Some(_) => (format!("the last rule that {} took", fault.party), line),
        None => (String::new(), 0),
    };
    Some(Location { label, ..build_location(&file, line, system.sources()) })
}
