use std::time::Duration;

use iopkit_interop::monitor::{Coverage, Event, Finding, Monitor, Observation};
use iopkit_ir::{ConnectionId, Direction, EventLabel, Message, PartyId, System};
use iopkit_spec::Spec;

pub fn system(text: &str) -> System {
    Spec::from_text("test.iop", text).unwrap_or_else(|errors| panic!("{errors}")).systems()[0].clone()
}

/// Judges the first party on a script. A line is `SECONDS EVENT`, where the event is a label, `delta`, `joined N`,
/// `ended N` or `wait`. The observation ends at the last line's time.
pub fn run_script(system: &System, observation: Observation, script: &str) -> (Vec<Finding>, Coverage) {
    let mut monitor = Monitor::new(system, observation);
    let mut time = Duration::ZERO;
    for (position, line) in (1..).zip(script.trim().lines()) {
        let (seconds, event) = line.trim().split_once(' ').unwrap();
        time = Duration::from_secs_f64(seconds.parse().unwrap());
        match (EventLabel::parse(event), event.split_once(' ')) {
            (EventLabel::Event { port, direction, message }, _) => {
                let end = Some(system.find_endpoint(system.party_name(PartyId(0)), &port).unwrap());
                let (sender, receiver) =
                    if direction == Direction::Output { (end, None) } else { (None, end) };
                monitor.observe(&Event {
                    time,
                    position,
                    sender,
                    receiver,
                    message: Message::clone(&message),
                });
            }
            (EventLabel::Delta, _) => monitor.observe_quiescence(PartyId(0), position),
            (_, Some(("joined", conn))) => monitor.mark_gap(ConnectionId(conn.parse().unwrap())),
            (_, Some(("ended", conn))) => monitor.end_connection(ConnectionId(conn.parse().unwrap())),
            _ => monitor.advance_time(time),
        }
    }
    let coverage = monitor.finish(time);
    (monitor.take_findings(), coverage)
}

pub fn findings(system: &System, observation: Observation, script: &str) -> Vec<Finding> {
    run_script(system, observation, script).0
}

/// Each finding as `Severity clause@line`.
pub fn judge(system: &System, observation: Observation, script: &str) -> Vec<String> {
    let brief = |finding: Finding| {
        format!("{:?} {}@{}", finding.severity, finding.clause.unwrap_or_default(), finding.position)
    };
    findings(system, observation, script).into_iter().map(brief).collect()
}

pub const CLEAN: [&str; 0] = [];
