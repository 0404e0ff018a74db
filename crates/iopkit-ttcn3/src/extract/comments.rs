//! Comments that turn a rule off: `// iopkit: allow duplicate, contradiction`.

use hashbrown::HashMap;

use crate::program::{DefinitionId, ModuleId, Program};

const MARKER: &str = "iopkit:";

/// The rules that such comments name, by the definition that holds the comment or else follows it.
pub(super) fn allowances(program: &Program, modules: &[ModuleId]) -> HashMap<DefinitionId, Vec<String>> {
    let mut found: HashMap<_, Vec<_>> = HashMap::new();
    for file in modules.chunk_by(|&one, &other| program.module(one).source == program.module(other).source) {
        let text = &program.source(file[0]).text;
        if memchr::memmem::find(text.as_bytes(), MARKER.as_bytes()).is_none() {
            continue;
        }
        let mut definitions = file.iter().flat_map(|&module| program.definitions(module)).peekable();
        for (line, number) in text.lines().zip(1..) {
            while definitions.next_if(|(_, definition)| definition.last_line < number).is_some() {}
            let rules = line.split_once(MARKER).and_then(|(_, rest)| rest.trim_start().strip_prefix("allow"));
            if let Some((rules, &(id, _))) = rules.zip(definitions.peek()) {
                let names = rules.split(|letter: char| !letter.is_ascii_alphabetic() && letter != '-');
                found
                    .entry(id)
                    .or_default()
                    .extend(names.filter(|name| !name.is_empty()).map(str::to_ascii_lowercase));
            }
        }
    }
    found
}
