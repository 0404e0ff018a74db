//! A model as its file spells it.

use hashbrown::HashMap;

use super::{ReadError, Spelling, excerpt};
use crate::{Edge, Label, LabelId, Labels, Lts, Model, StateId, Text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RawLabel {
    /// Without its quotes.
    pub text: Text,
    /// Where it first appears.
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawTransition {
    pub source: StateId,
    /// An index into [`RawModel::labels`].
    pub label: u32,
    pub target: StateId,
    pub line: u32,
}

/// The transitions of a file, in its order and with its spelling.
#[derive(Clone, Debug, Default)]
pub struct RawModel {
    pub file: Text,
    pub initial: StateId,
    pub state_count: usize,
    /// Empty if each state's id is its number in the file.
    pub state_names: Vec<Text>,
    /// How many of the last states are not the file's own, but lie within a Mealy machine's transitions.
    pub inner_states: usize,
    pub labels: Vec<RawLabel>,
    pub transitions: Vec<RawTransition>,
    /// Oddities that did not stop the reading, each with its file and line.
    pub warnings: Vec<String>,
}

/// Gives ids to names in the order in which they appear.
#[derive(Default)]
pub(super) struct Names {
    ids: HashMap<Text, u32>,
    list: Vec<Text>,
}

impl Names {
    pub fn id(&mut self, name: &str) -> u32 {
        self.find(name).unwrap_or_else(|| {
            let (id, name) = (self.list.len() as u32, Text::from(name));
            self.list.push(name.clone());
            self.ids.insert(name, id);
            id
        })
    }

    pub fn find(&self, name: &str) -> Option<u32> {
        self.ids.get(name).copied()
    }

    pub fn name(&self, id: u32) -> &str {
        &self.list[id as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &Text> {
        self.list.iter()
    }
}

impl RawModel {
    /// Refuses a visible label that is neither an input, an output nor a verdict mark.
    pub fn require_directions(&self, spelling: &Spelling) -> Result<(), ReadError> {
        let undirected = self.labels.iter().find(|raw| {
            let label = spelling.label(&self.file, &raw.text);
            matches!(label, Label::Plain(_)) && !label.is_verdict_mark()
        });
        let Some(raw) = undirected else { return Ok(()) };
        let text = excerpt(&raw.text);
        let cause = if raw.text.contains(['?', '!']) {
            format!(
                "in `{text}` the mark may be a CADP data offer or a direction; name the inputs and outputs with \
                 --inputs, --outputs or --io, or pass --marks all if it is a direction"
            )
        } else {
            format!(
                "`{text}` is neither an input nor an output; write it with `?` or `!`, or name the inputs and \
                 outputs with --inputs, --outputs or --io"
            )
        };
        Err(ReadError::new(&self.file, raw.line, cause))
    }

    fn interpret(&self, spelling: &Spelling) -> (Lts, Vec<LabelId>) {
        let mut labels = Labels::default();
        let ids: Vec<LabelId> =
            self.labels.iter().map(|raw| labels.intern(&spelling.label(&self.file, &raw.text))).collect();
        let transitions = (self.transitions.iter())
            .map(|raw| (raw.source, Edge { label: ids[raw.label as usize], target: raw.target }));
        (Lts::from_transitions(labels, self.initial, self.state_count, transitions), ids)
    }

    /// The graph alone, for work that needs no names and no lines.
    pub fn to_lts(&self, spelling: &Spelling) -> Lts {
        self.interpret(spelling).0
    }

    pub fn into_model(self, spelling: &Spelling) -> Model {
        let (lts, ids) = self.interpret(spelling);
        let mut lines = vec![0; lts.edge_count()];
        // Backwards, so that a repeated transition keeps its first line.
        for raw in self.transitions.iter().rev() {
            let edge = Edge { label: ids[raw.label as usize], target: raw.target };
            let place = lts.edges(raw.source).partition_point(|other| *other < edge);
            lines[lts.edge_indices(raw.source).start + place] = raw.line;
        }
        let mut model = Model::from(lts);
        (model.file, model.names, model.lines) = (self.file, self.state_names, lines);
        model.inner_states = self.inner_states;
        model
    }
}
