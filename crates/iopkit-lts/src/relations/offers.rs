//! The labels of states and of sets as bits, which show a fault one step before the search comes to it.
//! The last level of a breadth-first search is by far its largest, and so is never built.

use crate::{LabelId, Lts, StateId};

pub(super) struct Offers {
    by_state: Vec<u64>,
    /// Zero until it is known.
    by_set: Vec<u64>,
    judged: u64,
}

impl Offers {
    /// Fails if there are too many labels.
    pub fn new(lts: &Lts, is_judged: impl Fn(LabelId) -> bool) -> Option<Self> {
        let bits =
            |labels: &mut dyn Iterator<Item = LabelId>| labels.fold(0, |bits, label| bits | 1 << label.0);
        (lts.labels().count() <= u64::BITS as usize).then(|| Self {
            by_state: lts
                .states()
                .map(|state| bits(&mut lts.visible_edges(state).iter().map(|edge| edge.label)))
                .collect(),
            by_set: Vec::new(),
            judged: bits(&mut lts.labels().iter().map(|(label, _)| label).filter(|&label| is_judged(label))),
        })
    }

    /// Whether the set has every judged label that `state` has.
    pub fn are_met(&mut self, state: StateId, set: StateId, members: &[StateId]) -> bool {
        self.by_set.resize(self.by_set.len().max(set as usize + 1), 0);
        let offered = &mut self.by_set[set as usize];
        if *offered == 0 {
            *offered = members.iter().fold(0, |bits, &member| bits | self.by_state[member as usize]);
        }
        self.by_state[state as usize] & self.judged & !*offered == 0
    }
}
