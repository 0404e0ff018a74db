//! Transition labels and their interning.

use std::fmt;
use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::Text;

/// Whether an event enters or leaves the machine that names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Direction {
    Input,
    Output,
}

impl Direction {
    pub fn mirrored(self) -> Self {
        match self {
            Self::Input => Self::Output,
            Self::Output => Self::Input,
        }
    }

    pub fn sign(self) -> char {
        match self {
            Self::Input => '?',
            Self::Output => '!',
        }
    }
}

/// What a transition does. A message with fields is held as text.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Label {
    Internal,
    /// Observed quiescence.
    Delta,
    Event {
        port: Text,
        direction: Direction,
        message: Text,
    },
    /// A visible action with no direction, such as a verdict mark.
    Plain(Text),
}

impl Label {
    /// Reads `port?message`, `port!message`, `tau`, `i` or `delta`. Any other text is a plain label.
    pub fn parse(text: &str) -> Self {
        match (text, text.find(['?', '!'])) {
            ("tau" | "i", _) => Self::Internal,
            ("delta", _) => Self::Delta,
            (_, None) => Self::Plain(text.into()),
            (_, Some(at)) => {
                let direction =
                    if text[at..].starts_with('?') { Direction::Input } else { Direction::Output };
                Self::Event { port: text[..at].into(), direction, message: text[at + 1..].into() }
            }
        }
    }

    pub fn direction(&self) -> Option<Direction> {
        match self {
            Self::Event { direction, .. } => Some(*direction),
            _ => None,
        }
    }

    /// The label of a self-loop that marks a verdict in a test case.
    pub fn is_verdict_mark(&self) -> bool {
        matches!(self, Self::Plain(text) if matches!(text.as_str(), "pass" | "fail" | "inconc"))
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Internal => f.write_str("tau"),
            Self::Delta => f.write_str("delta"),
            Self::Event { port, direction, message } => write!(f, "{port}{}{message}", direction.sign()),
            Self::Plain(text) => f.write_str(text),
        }
    }
}

/// A label's index in one [`Labels`] table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LabelId(pub u32);

impl LabelId {
    pub const INTERNAL: Self = Self(0);
    pub const DELTA: Self = Self(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Interned labels. The internal step and `delta` have the same ids in every table.
///
/// Clones share the table until one of them adds to it, since most graphs are made from another.
#[derive(Clone, Debug)]
pub struct Labels(Arc<LabelTable>);

#[derive(Clone, Debug, Default)]
struct LabelTable {
    labels: Vec<Label>,
    ids: HashTable<LabelId>,
    hasher: DefaultHashBuilder,
}

impl Default for Labels {
    fn default() -> Self {
        let mut table = Self(Arc::default());
        table.intern(&Label::Internal);
        table.intern(&Label::Delta);
        table
    }
}

impl Labels {
    pub fn intern(&mut self, label: &Label) -> LabelId {
        self.find(label).unwrap_or_else(|| {
            let LabelTable { labels, ids, hasher } = Arc::make_mut(&mut self.0);
            let id = LabelId(labels.len() as u32);
            labels.push(label.clone());
            ids.insert_unique(hasher.hash_one(label), id, |id| hasher.hash_one(&labels[id.index()]));
            id
        })
    }

    pub fn find(&self, label: &Label) -> Option<LabelId> {
        self.0.ids.find(self.0.hasher.hash_one(label), |&id| self[id] == *label).copied()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (LabelId, &Label)> {
        self.0.labels.iter().enumerate().map(|(index, label)| (LabelId(index as u32), label))
    }

    pub fn count(&self) -> usize {
        self.0.labels.len()
    }
}

impl std::ops::Index<LabelId> for Labels {
    type Output = Label;

    fn index(&self, id: LabelId) -> &Label {
        &self.0.labels[id.index()]
    }
}
