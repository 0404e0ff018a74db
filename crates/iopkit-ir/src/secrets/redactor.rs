//! Finds the values of secret fields, and removes them from messages, text and packets.

use std::collections::BTreeSet;

use memchr::memmem;

use super::constants::{format_literal, list_texts};
use super::mask::{MASK_DIGITS, create_mask};
use crate::message::{Message, MessageKind, MessageSchema};
use crate::system::System;

/// The text that replaces a secret value.
pub const REDACTED: &str = "<redacted>";

/// A shorter value may occur by coincidence, so a report or packet is not searched for copies of it.
const MIN_DISTINCTIVE_BYTES: usize = 6;

/// Collects the secret values of one system's messages, and redacts them.
#[derive(Clone, Debug, Default)]
pub struct Redactor {
    fields: BTreeSet<(MessageKind, String)>,
    constants: Vec<Vec<u8>>,
    /// Distinct and nonempty, sorted by descending length, since one may contain another.
    values: Vec<Vec<u8>>,
}

impl MessageSchema {
    /// Returns `message` with [`REDACTED`] in each secret field that holds a text.
    pub fn redact_message(&self, mut message: Message) -> Message {
        for field in self.fields.iter().filter(|field| field.is_secret) {
            if let Some(index) = message.find_field(&field.name)
                && !list_texts(&message.fields[index].1).is_empty()
            {
                message.fields[index].1 = REDACTED.into();
            }
        }
        message
    }
}

impl Redactor {
    pub fn new(system: &System) -> Self {
        Self {
            fields: system.list_secret_fields(),
            constants: system.list_secret_constants(),
            values: Vec::new(),
        }
    }

    /// Whether no secret value has been collected.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Returns each secret text of `message`, with the index of its field.
    fn find_secrets<'a>(&self, message: &'a Message) -> Vec<(usize, &'a [u8])> {
        let fields = self.fields.iter().filter(|(kind, _)| *kind == message.kind);
        let indexes = fields.filter_map(|(_, name)| message.find_field(name));
        indexes
            .flat_map(|index| list_texts(&message.fields[index].1).into_iter().map(move |text| (index, text)))
            .collect()
    }

    /// Records the secret values of `message`, and returns whether it has any.
    pub fn collect_secrets(&mut self, message: &Message) -> bool {
        let secrets = self.find_secrets(message);
        for (_, secret) in &secrets {
            if !self.values.iter().any(|value| value == secret) {
                let index = self.values.partition_point(|value| value.len() >= secret.len());
                self.values.insert(index, secret.to_vec());
            }
        }
        !secrets.is_empty()
    }

    /// Replaces the collected values where `text` has them as quoted literals.
    pub fn redact_literals(&self, text: &str) -> String {
        let replacement = format_literal(REDACTED.as_bytes());
        self.values
            .iter()
            .fold(text.to_owned(), |text, value| text.replace(&format_literal(value), &replacement))
    }

    /// Redacts text for a report: the quoted literals, and every copy of a distinctive value.
    pub fn redact_text(&self, text: &str) -> String {
        self.replace_copies(self.redact_literals(text), MIN_DISTINCTIVE_BYTES)
    }

    /// Redacts a program's output, in which a value of any length may occur unquoted.
    pub fn redact_log_line(&self, line: &str) -> String {
        self.replace_copies(line.to_owned(), 1)
    }

    /// Replaces each value of at least `min_bytes`: verbatim, escaped for a literal, and escaped for JSON.
    fn replace_copies(&self, mut text: String, min_bytes: usize) -> String {
        for value in self.values.iter().filter(|value| value.len() >= min_bytes) {
            let verbatim = String::from_utf8_lossy(value);
            let quoted = [format_literal(value), serde_json::Value::from(&*verbatim).to_string()];
            let mut forms =
                vec![&quoted[0][1..quoted[0].len() - 1], &quoted[1][1..quoted[1].len() - 1], &verbatim];
            forms.dedup();
            text = forms.into_iter().fold(text, |text, form| text.replace(form, REDACTED));
        }
        text
    }

    /// Returns `message` with its secret texts, and the copies of distinctive ones in other fields, redacted.
    pub fn redact_message(&self, message: &Message) -> Message {
        let mut redacted = message.clone();
        for (_, value) in &mut redacted.fields {
            if let Some(bytes) = value.as_bytes() {
                let text = String::from_utf8_lossy(bytes).into_owned();
                let replaced = self.replace_copies(text.clone(), MIN_DISTINCTIVE_BYTES);
                if replaced != text {
                    *value = replaced.as_str().into();
                }
            }
        }
        for (index, _) in self.find_secrets(message) {
            redacted.fields[index].1 = REDACTED.into();
        }
        redacted
    }

    /// Overwrites the secrets in `packet` with masks of the same length, which are equal where the values are.
    /// `message` is what `packet` decodes to, and may be omitted if it has no secret.
    pub fn mask_packet(&self, packet: &mut [u8], message: Option<&Message>) {
        let original = packet.to_vec();
        let mut masks = Vec::new();
        for (index, value) in self.values.iter().enumerate().rev() {
            if value.len() >= MIN_DISTINCTIVE_BYTES {
                masks.extend(memmem::find_iter(&original, value).map(|offset| (offset, index)));
            }
        }
        for (field_index, secret) in message.map(|message| self.find_secrets(message)).unwrap_or_default() {
            // Fields are in wire order, so the copies in later fields are the last ones.
            let later_fields = message.iter().flat_map(|message| &message.fields[field_index + 1..]);
            let later_texts = later_fields.flat_map(|(_, value)| list_texts(value));
            let later_count = later_texts.map(|text| memmem::find_iter(text, secret).count()).sum();
            let offset =
                memmem::rfind_iter(&original, secret).take(1usize.saturating_add(later_count)).last();
            match offset.zip(self.values.iter().position(|value| value == secret)) {
                Some(mask) => masks.push(mask),
                // The codec transforms the value, so its location is unknown.
                None => return packet.fill(MASK_DIGITS[0]),
            }
        }
        for (offset, index) in masks {
            let mask = create_mask(&self.values[index], &self.constants, &self.values);
            packet[offset..][..mask.len()].copy_from_slice(&mask);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_redactor(passwords: &[&str]) -> Redactor {
        let fields = [(MessageKind::from_name("LOGIN"), "password".to_owned())].into();
        let mut redactor = Redactor { fields, ..Redactor::default() };
        for password in passwords {
            assert!(redactor.collect_secrets(&Message::new("LOGIN").with("password", *password)));
        }
        redactor
    }

    fn mask(redactor: &Redactor, packet: &str, message: Option<&Message>) -> String {
        let mut packet = packet.as_bytes().to_vec();
        redactor.mask_packet(&mut packet, message);
        String::from_utf8(packet).unwrap()
    }

    #[test]
    fn a_short_secret_is_masked_only_in_its_own_field() {
        let message = Message::new("LOGIN").with("user", "IN").with("password", "IN").with("realm", "MAIN");
        let redactor = create_redactor(&["IN"]);
        assert_eq!(mask(&redactor, "LOGIN IN IN MAIN", Some(&message)), "LOGIN IN ** MAIN");
        assert_eq!(
            redactor.redact_message(&message).to_string(),
            r#"LOGIN{user: "IN", password: "<redacted>", realm: "MAIN"}"#
        );
    }

    #[test]
    fn masks_preserve_length_and_equality() {
        let redactor = create_redactor(&["hunter2", "hunter3", "hunter22"]);
        assert_eq!(
            mask(&redactor, "hunter2 hunter3 hunter22 hunter2", None),
            "******* ******0 ******** *******"
        );
    }

    #[test]
    fn a_packet_with_an_encoded_secret_is_masked_entirely() {
        let message = Message::new("LOGIN").with("password", "hunter2");
        assert_eq!(mask(&create_redactor(&["hunter2"]), "aHVudGVyMg", Some(&message)), "**********");
    }

    #[test]
    fn escaped_copies_are_redacted() {
        let redactor = create_redactor(&["a\"b\u{1}cd"]);
        assert_eq!(redactor.redact_log_line("a\"b\u{1}cd a\\\"b\\u0001cd"), "<redacted> <redacted>");
        assert_eq!(redactor.redact_text(&format_literal(b"a\"b\x01cd")), "\"<redacted>\"");
    }
}
