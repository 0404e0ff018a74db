//! The source text of a system, as a saved suite stores it.

use std::path::{Component, Path};

use iopkit_spec::Spec;
use serde::{Deserialize, Serialize};

use crate::files::input::InputError;

/// All that it takes to build a system again, without the files that it came from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SystemSource {
    /// One `.iop` file, or one `.aut` file for each party.
    pub entries: Vec<String>,
    /// The entries and what they import.
    pub files: Vec<SourceFile>,
    /// The system's name in an `.iop` file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// As given to `--link`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bound: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceFile {
    /// A relative path with `/` between its parts, and no `..`.
    pub name: String,
    #[serde(skip)]
    pub text: String,
}

impl SystemSource {
    /// Returns the files of `spec`, named relative to the deepest directory that contains them all.
    pub(super) fn from_spec(spec: &Spec, system_name: &str) -> Result<Self, InputError> {
        let paths = spec.sources().iter().map(|source| split_absolute_path(Path::new(source.path.as_str())));
        let paths: Vec<Vec<String>> = paths.collect::<Result<_, _>>()?;
        let is_common = |&depth: &usize| {
            paths.iter().all(|path| depth + 1 < path.len() && path[depth] == paths[0][depth])
        };
        let common_depth = (0..paths[0].len()).take_while(is_common).count();
        let files: Vec<_> = paths
            .iter()
            .zip(spec.sources())
            .map(|(path, source)| SourceFile {
                name: path[common_depth..].join("/"),
                text: source.text.clone(),
            })
            .collect();
        Ok(Self {
            entries: vec![files[0].name.clone()],
            files,
            name: Some(system_name.to_owned()),
            ..Self::default()
        })
    }

    pub(super) fn find_text(&self, name: &str) -> Option<String> {
        self.files.iter().find(|file| Path::new(&file.name) == Path::new(name)).map(|file| file.text.clone())
    }
}

/// Returns the components of the absolute form of `path`, with `..` resolved lexically.
fn split_absolute_path(path: &Path) -> Result<Vec<String>, InputError> {
    let mut names = Vec::new();
    for component in std::path::absolute(path).map_err(InputError::from_io(path))?.components() {
        match component {
            Component::Normal(name) => names.push(name.to_string_lossy().into_owned()),
            Component::ParentDir => _ = names.pop(),
            _ => {}
        }
    }
    Ok(names)
}
