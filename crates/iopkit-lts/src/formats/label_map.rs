//! Label maps, which let models with different spellings be compared or linked.

use std::path::Path;

use hashbrown::HashMap;
use regex::Regex;

use super::{ReadError, content_lines, excerpt, without_quotes};

/// Lines `OLD -> NEW`, in which each `*` of NEW repeats what the same `*` of OLD matched. A line
/// `[name]` limits the rules below it to the files with that stem. The first rule that fits applies.
#[derive(Clone, Debug, Default)]
pub struct LabelMap {
    /// The rules with no `*`, by their old label. A generated map may have thousands.
    exact: HashMap<String, Vec<Renaming>>,
    wild: Vec<(Regex, Renaming)>,
}

#[derive(Clone, Debug)]
struct Renaming {
    model: Option<String>,
    line: u32,
    new: String,
}

impl LabelMap {
    pub fn parse(file: &str, text: &str) -> Result<Self, ReadError> {
        let mut map = Self::default();
        let mut model = None;
        for (line, row) in content_lines(text).filter(|(_, row)| !row.starts_with('#')) {
            let malformed =
                |cause: &str| ReadError::new(file, line, format!("{cause} in `{}`", excerpt(row)));
            let sides = row.split_once(" -> ").or_else(|| row.split_once("->"));
            let Some((old, new)) =
                sides.map(|(old, new)| (without_quotes(old.trim()), without_quotes(new.trim())))
            else {
                let name = row.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
                model = Some(
                    name.ok_or_else(|| malformed("expected `OLD -> NEW` or `[model]`"))?.trim().to_owned(),
                );
                continue;
            };
            if old.is_empty() || new.is_empty() {
                return Err(malformed("expected a label on each side of `->`"));
            }
            if new.matches('*').count() > old.matches('*').count() {
                return Err(malformed("the new label has more `*` than the old one"));
            }
            let renaming = Renaming { model: model.clone(), line, new: new.to_owned() };
            if !old.contains('*') {
                map.exact.entry_ref(old).or_default().push(renaming);
                continue;
            }
            let parts: Vec<String> = old.split('*').map(regex::escape).collect();
            let old = Regex::new(&format!("^{}$", parts.join("(.*?)")))
                .map_err(|_| malformed("the label is too long"))?;
            map.wild.push((old, renaming));
        }
        if map.is_empty() {
            return Err(ReadError::new(file, 1, "the map has no line `OLD -> NEW`"));
        }
        Ok(map)
    }

    pub fn is_empty(&self) -> bool {
        self.exact.is_empty() && self.wild.is_empty()
    }

    /// The new text of a label that has these spellings.
    pub(super) fn rename(&self, file: &str, spellings: &[&str]) -> Option<String> {
        let stem = Path::new(file).file_stem().unwrap_or_default();
        let applies = |renaming: &Renaming| renaming.model.as_deref().is_none_or(|model| stem == model);
        let exact = spellings
            .iter()
            .filter_map(|text| self.exact.get(*text)?.iter().find(|renaming| applies(renaming)));
        let exact = exact.min_by_key(|renaming| renaming.line);
        let earlier =
            self.wild.iter().take_while(|(_, wild)| exact.is_none_or(|exact| wild.line < exact.line));
        let wild = earlier.filter(|(_, renaming)| applies(renaming)).find_map(|(old, renaming)| {
            let matched = spellings.iter().find_map(|text| old.captures(text))?;
            let parts = renaming.new.split('*').enumerate();
            Some(parts.flat_map(|(star, part)| [if star == 0 { "" } else { &matched[star] }, part]).collect())
        });
        wild.or_else(|| exact.map(|renaming| renaming.new.clone()))
    }
}
