//! Graphs made from one graph, edge by edge.

use crate::{Edge, Label, LabelId, Labels, Lts, StateId};

impl Lts {
    /// The graph with the labels for which `is_hidden` holds made internal.
    pub fn hide(&self, is_hidden: impl Fn(&Label) -> bool) -> Self {
        self.relabelled(|label| if is_hidden(label) { Label::Internal } else { label.clone() })
    }

    pub fn relabelled(&self, rename: impl Fn(&Label) -> Label) -> Self {
        let mut labels = Labels::default();
        let ids: Vec<LabelId> =
            self.labels().iter().map(|(_, label)| labels.intern(&rename(label))).collect();
        let transitions =
            self.transitions().map(|(state, edge)| (state, Edge { label: ids[edge.label.index()], ..edge }));
        Self::from_transitions(labels, self.initial_state(), self.state_count(), transitions)
    }

    /// The projection on some ports: the events of all others become internal.
    pub fn project(&self, ports: &[impl AsRef<str>]) -> Self {
        let is_kept = |port: &str| ports.iter().any(|kept| kept.as_ref() == port);
        self.hide(|label| matches!(label, Label::Event { port, .. } if !is_kept(port)))
    }

    /// The part that the initial state reaches, numbered breadth first from 0.
    pub fn reachable(&self) -> Self {
        let mut numbers = vec![StateId::MAX; self.state_count()];
        let mut order = vec![self.initial_state()];
        numbers[self.initial_state() as usize] = 0;
        let mut next = 0;
        while let Some(&state) = order.get(next) {
            for edge in self.edges(state) {
                if numbers[edge.target as usize] == StateId::MAX {
                    numbers[edge.target as usize] = order.len() as StateId;
                    order.push(edge.target);
                }
            }
            next += 1;
        }
        let transitions = self.renumbered(&numbers).filter(|(source, _)| *source != StateId::MAX);
        Self::from_transitions(self.labels().clone(), 0, order.len(), transitions)
    }

    /// The graph with every edge turned round.
    pub fn reversed(&self) -> Self {
        let transitions =
            self.transitions().map(|(source, edge)| (edge.target, Edge { target: source, ..edge }));
        Self::from_transitions(self.labels().clone(), self.initial_state(), self.state_count(), transitions)
    }

    /// One state for each of `class_count` classes, without the internal steps that stay within one.
    pub(crate) fn merged(&self, class_of: &[u32], class_count: usize) -> Self {
        let leaves = |(class, edge): &(u32, Edge)| edge.label != LabelId::INTERNAL || edge.target != *class;
        let initial = class_of[self.initial_state() as usize];
        Self::from_transitions(
            self.labels().clone(),
            initial,
            class_count,
            self.renumbered(class_of).filter(leaves),
        )
    }

    fn renumbered(&self, numbers: &[StateId]) -> impl Iterator<Item = (StateId, Edge)> + Clone {
        self.transitions().map(|(source, edge)| {
            (numbers[source as usize], Edge { target: numbers[edge.target as usize], ..edge })
        })
    }
}
