//! The sequence chart of a run.

use std::time::Duration;

use iopkit_interop::tester::{LinkNote, TranscriptEntry, TranscriptEvent};
use iopkit_ir::{PartyId, System, Value};
use iopkit_report::ChartEvent;

/// The capture has the rest of a longer value.
const MAX_VALUE_BYTES: usize = 4096;

pub(super) fn build_chart(system: &System, transcript: &[TranscriptEntry]) -> Vec<ChartEvent> {
    let events = transcript.iter().map(|entry| build_event(system, entry));
    events.zip(1..).map(|(event, position)| ChartEvent { position: Some(position), ..event }).collect()
}

pub(super) fn build_note(system: &System, party: PartyId, time: Duration, message: String) -> ChartEvent {
    let name = Some(system.party_name(party).to_owned());
    ChartEvent {
        from: name.clone(),
        to: name,
        message,
        seconds: Some(time.as_secs_f64()),
        ..ChartEvent::default()
    }
}

fn build_event(system: &System, TranscriptEntry { time, event }: &TranscriptEntry) -> ChartEvent {
    match event {
        TranscriptEvent::Message { sender, receiver, message } => {
            let [from, to] =
                [sender, receiver].map(|party| party.map(|party| system.party_name(party).to_owned()));
            let fields = message.fields.iter().filter(|(_, value)| *value != Value::None);
            let fields =
                fields.map(|(name, value)| (name.to_string(), truncate_value(value.to_string()))).collect();
            ChartEvent {
                from,
                to,
                message: message.name().to_owned(),
                fields,
                seconds: Some(time.as_secs_f64()),
                ..ChartEvent::default()
            }
        }
        TranscriptEvent::Cut { party, connection } => {
            build_note(system, *party, *time, format!("the relay cuts connection {connection}"))
        }
        TranscriptEvent::Link { party, message, note } => {
            let name = message.name();
            let text = match note {
                LinkNote::Lost => format!("{name} is lost on the way"),
                LinkNote::Duplicated => format!("{name} is repeated on the way"),
                LinkNote::LostInCut => format!("{name} is lost in the cut"),
                LinkNote::DeliveredLate => format!("gets {name} only now"),
            };
            build_note(system, *party, *time, text)
        }
    }
}

fn truncate_value(mut text: String) -> String {
    if text.len() > MAX_VALUE_BYTES {
        text.replace_range(text.floor_char_boundary(MAX_VALUE_BYTES).., "…");
        text.shrink_to_fit();
    }
    text
}
