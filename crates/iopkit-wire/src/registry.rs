//! The codecs that a `protocol` block can name.

use std::sync::Arc;

use crate::codecs::BUILTIN_CODECS;
use crate::{CodecFactory, SettingError, Settings};

type Configure = dyn Fn(Settings) -> Result<Arc<dyn CodecFactory>, SettingError> + Send + Sync;

/// Maps a codec's name to the function that parses its settings. The default registry holds the built-in codecs.
#[derive(Clone)]
pub struct CodecRegistry {
    entries: Vec<(String, Arc<Configure>)>,
}

impl Default for CodecRegistry {
    fn default() -> Self {
        let entries =
            BUILTIN_CODECS.map(|(name, configure)| (name.to_owned(), Arc::new(configure) as Arc<Configure>));
        Self { entries: entries.into() }
    }
}

impl CodecRegistry {
    /// Adds a codec, or replaces the one with this `name`. `configure` is called once for each `protocol` block.
    pub fn register<F: CodecFactory + 'static>(
        &mut self,
        name: &str,
        configure: impl Fn(Settings) -> Result<F, SettingError> + Send + Sync + 'static,
    ) {
        self.entries.retain(|(known, _)| known != name);
        self.entries.push((name.to_owned(), Arc::new(move |settings| Ok(Arc::new(configure(settings)?)))));
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|(name, _)| name.as_str())
    }

    /// Configures the codec that the setting `codec` names.
    pub(crate) fn create_factory(&self, settings: Settings) -> Result<Arc<dyn CodecFactory>, SettingError> {
        let requested = settings.get("codec").as_text();
        let (_, configure) =
            self.entries.iter().find(|(name, _)| Some(name.as_str()) == requested).ok_or_else(|| {
                SettingError::new("codec", format!("must be {}", format_alternatives(self.names())))
            })?;
        configure(settings)
    }
}

/// Formats `names` as `"a", "b" or "c"`.
pub(crate) fn format_alternatives<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut names: Vec<_> = names.map(|name| format!("{name:?}")).collect();
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} or {last}", names.join(", ")) }
}
