//! Removes the values of secret fields from report entries.

use iopkit_ir::{Message, Redactor, System};
use iopkit_report::Entry;

/// Redacts, everywhere in `entry`, the secrets that `messages` of `system` carry.
pub fn redact_entry<'a>(entry: &mut Entry, system: &System, messages: impl Iterator<Item = &'a Message>) {
    let mut redactor = Redactor::new(system);
    messages.for_each(|message| _ = redactor.collect_secrets(message));
    if redactor.is_empty() {
        return;
    }
    let values = entry.chart.iter_mut().flat_map(|event| &mut event.fields).map(|(_, value)| value);
    for text in values.chain(&mut entry.allowed).chain(&mut entry.details).chain([&mut entry.message]) {
        *text = redactor.redact_text(text);
    }
}

/// Redacts the secret constants of `system` in the excerpts of its specification.
pub fn redact_excerpts(entry: &mut Entry, system: &System) {
    let literals = system.list_secret_literals();
    for (_, line) in entry.locations.iter_mut().flat_map(|location| &mut location.excerpt) {
        for literal in &literals {
            *line = line.replace(literal, &format!("\"{}\"", iopkit_ir::REDACTED));
        }
    }
}
