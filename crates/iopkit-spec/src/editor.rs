//! What an editor asks about a place in a specification.

use iopkit_ir::Text;
use iopkit_ir::evaluator::BUILTINS;

use crate::check::Reference;
use crate::spec::Spec;

const KEYWORDS: &str = "import protocol const type message extends fn role system include lower upper var let signal on \
    ignore defer machine per sees as final any tau after when must should may allowed within at once try do keep send if then \
    else for in not and or true false none in_capture msg self sample fresh secret enum bool int text duration list set map \
    needs implied by lifetime caseless hop \
    party link lossy duplicating reordering cuttable bound scope deadline tolerance waive purpose";

/// The kinds of name that mean something only inside their machine.
const OF_A_MACHINE: [&str; 2] = ["state", "key"];

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

impl Reference {
    /// Such as `message` or `state`.
    fn kind(&self) -> &str {
        self.description.split(' ').next().unwrap_or_default()
    }
}

impl Spec {
    /// The name at a byte of a file, with its definition.
    pub fn reference_at(&self, file: u32, offset: usize) -> Option<&Reference> {
        let references = self.notes.references.iter();
        references
            .filter(|Reference { span, .. }| {
                span.file == file && (span.start..=span.end).contains(&(offset as u32))
            })
            .max()
    }

    /// The words that make sense at a byte of a file, each with its description.
    pub fn completions(&self, file: u32, offset: usize) -> Vec<(Text, Text)> {
        let before = self.sources()[file as usize].text[..offset].trim_end_matches(is_word);
        let line = before.rsplit('\n').next().unwrap_or_default();
        let mut words = if line.ends_with(['?', '!']) || line.ends_with("| ") || line.ends_with("send ") {
            self.defined(|reference| ["message", "signal"].contains(&reference.kind()))
        } else if line.ends_with("msg.")
            || (line.trim_end().ends_with(['{', ',']) && line.rfind('{') > line.rfind('}'))
        {
            self.fields_on(line)
        } else {
            self.everything_at(file, offset as u32, line)
        };
        words.sort();
        words.dedup_by(|later, earlier| later.0 == earlier.0);
        words
    }

    fn defined(&self, wanted: impl Fn(&Reference) -> bool) -> Vec<(Text, Text)> {
        let definitions = self
            .notes
            .references
            .iter()
            .filter(|reference| reference.span == reference.definition && wanted(reference));
        let name = |reference: &Reference| {
            self.sources()[reference.span.file as usize].text[reference.span.range()].into()
        };
        definitions.map(|reference| (name(reference), reference.description.clone())).collect()
    }

    /// The fields of the last message that the line names.
    fn fields_on(&self, line: &str) -> Vec<(Text, Text)> {
        line.rsplit(|character| !is_word(character))
            .find_map(|word| self.notes.fields.get(word))
            .cloned()
            .unwrap_or_default()
    }

    fn everything_at(&self, file: u32, offset: u32, line: &str) -> Vec<(Text, Text)> {
        let machines = self
            .notes
            .references
            .iter()
            .filter(|reference| reference.span.file == file && reference.kind() == "machine");
        let starts = machines.map(|machine| machine.span.start);
        let machine = starts.clone().filter(|&start| start <= offset).max().unwrap_or(0)
            ..starts.filter(|&start| start > offset).min().unwrap_or(u32::MAX);
        let mut words = self.defined(|reference| match reference.kind() {
            "field" | "machine" => false,
            kind => {
                !OF_A_MACHINE.contains(&kind)
                    || (reference.span.file == file && machine.contains(&reference.span.start))
            }
        });
        words.extend(self.fields_on(line));
        words.extend(BUILTINS.iter().map(|(name, _, signature)| (Text::from(*name), Text::from(*signature))));
        words.extend(KEYWORDS.split_whitespace().map(|keyword| (keyword.into(), "keyword".into())));
        words
    }
}
