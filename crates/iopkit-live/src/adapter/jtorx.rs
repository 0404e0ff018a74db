//! JTorX's adapter protocol: one request at a time, each with one answer.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use iopkit_ir::{EventLabel, Message, MessageLabel};

use super::interface::{Adapter, Effect};
use crate::process::child::Stream;
use crate::recipe::Variables;

/// An adapter may answer `C_OUTPUT` at once, so the interval between two of them grows with the idle time, up to this.
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(20);

pub(super) struct Jtorx {
    /// The model file's spelling of each label that it does not spell canonically.
    source_labels: BTreeMap<String, String>,
    /// The labels that the adapter has not acknowledged, oldest first.
    stimuli: VecDeque<String>,
    /// The outstanding request is `C_INPUT` for the oldest stimulus.
    is_input_outstanding: bool,
    /// If no request is outstanding, when the next `C_OUTPUT` is due.
    next_poll_time: Option<Instant>,
    last_request_time: Instant,
    /// When the adapter last gave an answer other than quiescence.
    last_event_time: Instant,
}

impl Jtorx {
    pub fn new(source_labels: BTreeMap<String, String>) -> Self {
        let now = Instant::now();
        Self {
            source_labels,
            stimuli: VecDeque::new(),
            is_input_outstanding: false,
            next_poll_time: None,
            last_request_time: now,
            last_event_time: now,
        }
    }

    /// The adapter only replies to requests, so poll for output when no stimulus is queued.
    fn create_request(&mut self) -> Effect {
        self.is_input_outstanding = !self.stimuli.is_empty();
        (self.next_poll_time, self.last_request_time) = (None, Instant::now());
        Effect::WriteLine(
            self.stimuli.front().map_or("C_OUTPUT".into(), |label| format!("C_INPUT\tevent={label}")),
        )
    }

    fn parse_response(&self, event: &str) -> Effect {
        let canonical = self.source_labels.iter().find(|(_, source)| *source == event);
        let label = canonical.map_or(event.trim_end_matches('!'), |(canonical, _)| canonical);
        let (port, message) = match EventLabel::parse(label) {
            EventLabel::Event { port, message, .. } => (Some(port).filter(|port| !port.is_empty()), message),
            _ => (None, MessageLabel::from_text(label)),
        };
        Effect::Response(port, Message::clone(&message))
    }
}

impl Adapter for Jtorx {
    fn start(&mut self) -> Vec<Effect> {
        vec![Effect::WriteLine("C_IOKIND".into())]
    }

    /// The monitor judges quiescence, so the adapter's own timeout would only delay the next stimulus.
    fn environment(&self) -> &[(&str, &str)] {
        &[("TORXTIMEOUT", "10"), ("TORXTIMEUNIT", "MILLISECONDS")]
    }

    fn send_stimulus(&mut self, port: &str, stimulus: &MessageLabel) -> Vec<Effect> {
        let label = format!("{port}?{stimulus}");
        self.stimuli.push_back(self.source_labels.get(&label).cloned().unwrap_or(label));
        Vec::from_iter(self.next_poll_time.is_some().then(|| self.create_request()))
    }

    fn read(&mut self, stream: Stream, line: &str, _: Option<&Variables>) -> Vec<Effect> {
        let (answer, fields) = line.split_once(['\t', ' ']).unwrap_or((line, ""));
        let find_field = |prefix| fields.split('\t').find_map(|field| field.trim().strip_prefix(prefix));
        let event = if find_field("suspension=") == Some("1") { Some("delta") } else { find_field("event=") };
        let effect = match (answer, event) {
            _ if stream == Stream::Error => return Vec::new(),
            ("A_IOKIND", _) => Some(Effect::Ready { resettable: false }),
            ("A_INPUT" | "A_INPUT_ERROR", _) => {
                let label = self.stimuli.pop_front_if(|_| self.is_input_outstanding).unwrap_or_default();
                (answer != "A_INPUT").then(|| Effect::Unsupported(format!("the adapter refused {label}")))
            }
            ("A_OUTPUT", Some("delta")) if self.stimuli.is_empty() => {
                let interval = (self.last_event_time.elapsed() / 2).min(MAX_POLL_INTERVAL);
                self.next_poll_time = Some(self.last_request_time + interval);
                return Vec::new();
            }
            ("A_OUTPUT", Some("delta")) => None,
            ("A_OUTPUT", Some(event)) => Some(self.parse_response(event)),
            ("A_OUTPUT" | "A_ERROR", _) => {
                return vec![Effect::AdapterError(format!("it answered `{line:.200}`"))];
            }
            _ => return Vec::new(),
        };
        self.last_event_time = Instant::now();
        effect.into_iter().chain([self.create_request()]).collect()
    }

    fn poll(&mut self, now: Instant) -> Option<Effect> {
        self.next_poll_time.is_some_and(|time| time <= now).then(|| self.create_request())
    }

    fn quit_line(&self) -> Option<&'static str> {
        Some("C_QUIT")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quiescence_defers_the_next_poll_but_not_a_stimulus() {
        for answer in ["A_OUTPUT event=delta", "A_OUTPUT suspension=1", "A_OUTPUT\tevent=Delta\tsuspension=1"]
        {
            let mut adapter = Jtorx::new(BTreeMap::new());
            adapter.last_event_time -= Duration::from_secs(1);
            let request_time = adapter.last_request_time;
            assert!(adapter.read(Stream::Output, answer, None).is_empty());
            assert!(adapter.poll(request_time + MAX_POLL_INTERVAL / 2).is_none());
            assert!(adapter.poll(request_time + MAX_POLL_INTERVAL).is_some());
            assert!(adapter.poll(request_time + 9 * MAX_POLL_INTERVAL).is_none());
            adapter.read(Stream::Output, answer, None);
            let effects = adapter.send_stimulus("", &MessageLabel::from_text("pay{n:1}"));
            assert!(matches!(&effects[..], [Effect::WriteLine(line)] if line == "C_INPUT\tevent=?pay{n:1}"));
        }
    }
}
