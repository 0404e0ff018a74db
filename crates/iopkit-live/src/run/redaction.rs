//! Removes the values of secret fields from what a run records.

use std::time::Duration;

use iopkit_interop::monitor::Finding;
use iopkit_interop::tester::{Admission, MissedTarget, TestOutcome, TimedRecord, TranscriptEvent};
use iopkit_ir::{EventLabel, Message, Redactor, System};

use super::driver::AbortReason;
use crate::relay::{Content, RelayMessage};

/// The secrets that a run has seen.
pub(super) struct RunSecrets {
    redactor: Redactor,
    /// The messages that have a secret, each with the index of its packet, in ascending order.
    messages: Vec<(usize, Message)>,
}

impl RunSecrets {
    pub fn new(system: &System) -> Self {
        Self { redactor: Redactor::new(system), messages: Vec::new() }
    }

    /// `message` is what the run's packet at `packet_index` decodes to.
    pub fn collect_from_packet(&mut self, packet_index: usize, message: Option<&Message>) {
        if let Some(message) = message.filter(|message| self.redactor.collect_secrets(message)) {
            self.messages.push((packet_index, message.clone()));
        }
    }

    /// Redacts a finished run, except for its executed steps, which are run again. Returns the redactor for its logs.
    pub fn redact_run(
        self,
        record: &mut TimedRecord,
        abort_reason: &mut Option<AbortReason>,
        packets: &mut [(Duration, RelayMessage)],
    ) -> Redactor {
        let Self { mut redactor, messages } = self;
        for entry in &record.transcript {
            if let TranscriptEvent::Message { message, .. } = &entry.event {
                redactor.collect_secrets(message);
            }
        }
        if let Some(TestOutcome::TargetMissed(MissedTarget::StepNotObserved(step))) = &mut record.outcome
            && let EventLabel::Event { message, .. } = &mut step.label
            && redactor.collect_secrets(message)
        {
            *message = redactor.redact_message(message).into();
        }
        if let Some(TestOutcome::Declined(departure)) = &mut record.outcome {
            for message in departure.expected.iter_mut().chain(&mut departure.observed) {
                redactor.collect_secrets(message);
                *message = redactor.redact_message(message).into();
            }
        }
        if redactor.is_empty() {
            return redactor;
        }
        for entry in &mut record.transcript {
            if let TranscriptEvent::Message { message, .. } = &mut entry.event {
                *message = redactor.redact_message(message).into();
            }
        }
        for admission in record.admissions.iter_mut().flatten() {
            if let Admission::Closed { reply: Some(message) } = admission {
                *message = redactor.redact_message(message).into();
            }
        }
        record.findings.iter_mut().for_each(|finding| redact_finding(&redactor, finding));
        if let Some(TestOutcome::Unexplained(finding)) = &mut record.outcome {
            redact_finding(&redactor, finding);
        }
        if let Some(AbortReason::Unsupported { reason, .. } | AbortReason::AdapterError { reason, .. }) =
            abort_reason
        {
            *reason = redactor.redact_text(reason);
        }
        let mut messages = messages.iter().peekable();
        for (index, (_, packet)) in packets.iter_mut().enumerate() {
            let message =
                messages.next_if(|(packet_index, _)| *packet_index == index).map(|(_, message)| message);
            if let Content::Bytes(bytes) = &mut packet.content {
                redactor.mask_packet(bytes, message);
            }
        }
        redactor
    }
}

fn redact_finding(redactor: &Redactor, finding: &mut Finding) {
    for text in finding.allowed.iter_mut().chain(&mut finding.state).chain([&mut finding.message]) {
        *text = redactor.redact_text(text);
    }
}
