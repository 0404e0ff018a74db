//! Trace files, and the verdict on one: an upper event, a lower send or `delta PARTY` on each line.

use std::time::Duration;

use hashbrown::HashMap;
use iopkit_ir::{EventLabel, Message, MessageLabel, MessageSchema, PartyId, System, Vocabulary, Wiring};
use iopkit_lts::Label;

use crate::monitor::{Coverage, Event, Finding, Monitor, Observation};
use crate::suite::Action;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}: {cause}")]
pub struct TraceError {
    pub line: usize,
    pub cause: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceEvent {
    /// Counted from 1.
    pub line: usize,
    pub party: usize,
    pub action: Action,
    pub label: EventLabel,
}

#[derive(Clone, Debug)]
pub struct TraceVerdict {
    /// In order of position.
    pub findings: Vec<Finding>,
    pub coverage: Coverage,
}

/// Blank lines and comments, which start with `#`, are skipped.
pub fn read_trace(text: &str, wiring: &Wiring) -> Result<Vec<TraceEvent>, TraceError> {
    let vocabulary = Vocabulary::from_wiring(wiring);
    let mut ports = HashMap::new();
    let mut read = |text: &str| -> Result<(usize, Action, EventLabel), String> {
        let silent = text
            .split_once(char::is_whitespace)
            .filter(|(word, _)| *word == "delta")
            .map(|(_, party)| party.trim());
        if let Some(party) = silent.or(text.strip_suffix(".delta").filter(|party| vocabulary.is_party(party)))
        {
            return Ok((
                vocabulary.party(party).map_err(|error| error.to_string())?,
                Action::Quiescence,
                EventLabel::Delta,
            ));
        }
        match Label::parse(text) {
            Label::Delta if wiring.parties.len() == 1 => Ok((0, Action::Quiescence, EventLabel::Delta)),
            Label::Event { port, direction, message } => {
                let known = ports.entry((port, direction)).or_insert_with_key(|(port, _)| {
                    let (party, port) = vocabulary.port(port.trim()).map_err(|error| error.to_string())?;
                    Ok::<_, String>((party, wiring.action(party, &port, direction), port))
                });
                let (party, action, port) = known.clone()?;
                if action == Action::Receive {
                    return Err(format!(
                        "`{text}` is a reception from a link, which no observer sees; write the peer's send"
                    ));
                }
                let label = |message: &str| EventLabel::Event {
                    port: port.clone(),
                    direction,
                    message: MessageLabel::from_text(message.trim()),
                };
                let is_known = |message| vocabulary.find_event_owners(Some(party), &label(message)).is_ok();
                // A model's own label may hold what looks like a comment.
                let comment =
                    message.match_indices('#').find(|&(at, _)| message[..at].ends_with(char::is_whitespace));
                let end = comment.filter(|_| !is_known(&message)).map_or(message.len(), |(at, _)| at);
                Ok((party, action, label(&message[..end])))
            }
            _ => Err(format!("expected `port?message`, `port!message` or `delta PARTY`, found `{text:.60}`")),
        }
    };
    let lines = (1..)
        .zip(text.lines().flat_map(|line| line.split('\r')).map(str::trim))
        .filter(|(_, text)| !text.is_empty() && !text.starts_with('#'));
    let events = lines.map(|(line, text)| {
        let (party, action, label) = read(text).map_err(|cause| TraceError { line, cause })?;
        Ok(TraceEvent { line, party, action, label })
    });
    events.collect()
}

/// Judges `trace` on the monitor of `system`. The position of a finding is the index of its event in `trace`.
///
/// With `lower_only`, upper events may happen unobserved, and those in the trace are ignored.
pub fn judge_trace(
    system: &System,
    trace: &[TraceEvent],
    lower_only: bool,
) -> Result<TraceVerdict, TraceError> {
    let mut monitor =
        Monitor::new(system, if lower_only { Observation::LowerTrace } else { Observation::Trace });
    for (position, TraceEvent { line, party, action, label }) in (0..).zip(trace) {
        let party = PartyId::from_index(*party);
        let EventLabel::Event { port, direction, message } = label else {
            monitor.observe_quiescence(party, position);
            continue;
        };
        let endpoint = system.find_port(party, port);
        if !system.role(party).has_atomic_messages {
            let schema = endpoint.and_then(|endpoint| system.find_schema(endpoint, *direction, message));
            validate_fields(message, schema).map_err(|cause| TraceError { line: *line, cause })?;
        }
        let peer = endpoint.and_then(|endpoint| system.find_peer(endpoint));
        let (sender, receiver) =
            if *action == Action::Stimulus { (None, endpoint) } else { (endpoint, peer) };
        monitor.observe(&Event {
            time: Duration::ZERO,
            position,
            sender,
            receiver,
            message: Message::clone(message),
        });
    }
    let coverage = monitor.finish(Duration::ZERO);
    let mut findings = monitor.take_findings();
    findings.sort_by_key(|finding| finding.position);
    Ok(TraceVerdict { findings, coverage })
}

fn validate_fields(message: &Message, schema: Option<&MessageSchema>) -> Result<(), String> {
    // A label whose fields do not parse is kept whole as its name.
    if message.name().contains('{') {
        message.name().parse::<Message>().map_err(|error| error.to_string())?;
    }
    let Some(schema) = schema else { return Ok(()) };
    match message.fields.iter().find(|(name, _)| schema.fields.iter().all(|field| field.name != *name)) {
        Some((name, _)) => {
            let declared: Vec<&str> = schema.fields.iter().map(|field| field.name.as_str()).collect();
            Err(format!("{} has no field `{name}`; its fields are: {}", message.name(), declared.join(", ")))
        }
        None => Ok(()),
    }
}
