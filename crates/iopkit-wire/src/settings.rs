//! Typed access to the settings of a `protocol` block.

use iopkit_ir::{Message, Value};

use crate::SettingError;

#[derive(Clone, Copy)]
pub struct Settings<'a>(&'a Message);

impl<'a> Settings<'a> {
    pub fn new(block: &'a Message) -> Self {
        Self(block)
    }

    /// Returns the value of `setting`, or [`Value::None`] if it is absent.
    pub fn get(self, setting: &str) -> &'a Value {
        self.0.get(setting)
    }

    pub fn parse_text(self, setting: &str) -> Result<&'a str, SettingError> {
        self.get(setting).as_text().ok_or_else(|| SettingError::new(setting, "must be a text"))
    }

    /// Parses a setting that is absent, one item or a list of items. `expected` describes it in the error.
    pub fn parse_list<T>(
        self,
        setting: &str,
        expected: &str,
        parse_item: impl Fn(&'a Value) -> Option<T>,
    ) -> Result<Vec<T>, SettingError> {
        let items = match self.get(setting) {
            Value::None => &[][..],
            Value::List(items) => items,
            item => std::slice::from_ref(item),
        };
        let items: Option<_> = items.iter().map(parse_item).collect();
        items.ok_or_else(|| SettingError::new(setting, format!("must be {expected}")))
    }

    /// Parses a list of strings of the form `NAME = definition`. A definition may hold any bytes.
    pub fn parse_definitions(self, setting: &str) -> Result<Vec<(&'a str, &'a [u8])>, SettingError> {
        self.parse_list(setting, r#"a list of texts of the form "NAME = definition""#, |value| {
            let (name, definition) = split_bytes(value.as_bytes()?, "=")?;
            let name = str::from_utf8(name).ok()?.trim();
            let is_identifier = !name.is_empty()
                && name.chars().all(|character| character.is_alphanumeric() || character == '_');
            is_identifier.then_some((name, trim_bytes(definition)))
        })
    }
}

/// Splits `bytes` at the first `separator`.
pub(crate) fn split_bytes<'a>(bytes: &'a [u8], separator: &str) -> Option<(&'a [u8], &'a [u8])> {
    let index = memchr::memmem::find(bytes, separator.as_bytes())?;
    Some((&bytes[..index], &bytes[index + separator.len()..]))
}

/// Removes white space from both ends: Unicode's if `bytes` are UTF-8, and otherwise ASCII's.
pub(crate) fn trim_bytes(bytes: &[u8]) -> &[u8] {
    str::from_utf8(bytes).map_or(bytes.trim_ascii(), |text| text.trim().as_bytes())
}
