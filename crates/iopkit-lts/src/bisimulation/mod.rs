//! The three bisimulations: their classes, and the smallest graphs under them.

mod partition;
mod signatures;
mod weak;

use crate::{Edge, Label, Limit, LimitReached, Lts, StateId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bisimulation {
    Strong,
    Branching,
    Weak,
}

/// Whether a reduction keeps cycles of internal steps, which count as quiescence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Divergence {
    Keep,
    Ignore,
}

/// Each state's class under strong bisimilarity. Classes are numbered in the order of their first states.
pub fn strong_classes(lts: &Lts) -> Vec<u32> {
    Classes::of(signatures::refine(lts, false, None).block_of).class_of
}

/// The reachable part of `lts` with one state for each class.
pub fn reduce(
    lts: &Lts,
    kind: Bisimulation,
    divergence: Divergence,
    limit: Limit,
) -> Result<Lts, LimitReached> {
    let mut lts = lts.reachable();
    if kind == Bisimulation::Strong {
        return Ok(Classes::of(signatures::refine(&lts, false, None).block_of).quotient(&lts).reachable());
    }
    // A visible loop stands in for each cycle. No file can hold its label, which is empty.
    let marker = Label::Plain("".into());
    if divergence == Divergence::Keep {
        lts = lts.with_loops(&marker, |_, marks, state| marks.diverges(state));
    }
    let lts = lts.without_internal_cycles();
    let mut lts = Classes::of(signatures::refine(&lts, true, None).block_of).quotient(&lts);
    if kind == Bisimulation::Weak {
        let classes = Classes::of(weak::refine(&lts, None, limit)?.block_of);
        lts = lts.merged(&classes.class_of, classes.firsts.len());
    }
    Ok(lts.hide(|label| *label == marker).reachable())
}

/// Two graphs as one, with the initial state of each.
pub(crate) struct Pair {
    pub lts: Lts,
    pub starts: [StateId; 2],
}

impl Pair {
    pub fn new(left: Lts, right: Lts) -> Self {
        let starts = [left.initial_state(), left.state_count() as StateId + right.initial_state()];
        Self { lts: left.joined(&right), starts }
    }

    /// As [`new`](Self::new), made fit for [`branching`](Self::is_branching_bisimilar) refinement.
    pub fn without_internal_cycles(left: Lts, right: Lts) -> Self {
        let (left, right) =
            rayon::join(move || left.without_internal_cycles(), move || right.without_internal_cycles());
        Self::new(left, right)
    }

    pub fn is_strongly_bisimilar(&self) -> bool {
        !signatures::refine(&self.lts, false, Some(self.starts)).separates(self.starts)
    }

    pub fn is_branching_bisimilar(&self) -> bool {
        !signatures::refine(&self.lts, true, Some(self.starts)).separates(self.starts)
    }

    pub fn is_weakly_bisimilar(&self, limit: Limit) -> Result<bool, LimitReached> {
        Ok(!weak::refine(&self.lts, Some(self.starts), limit)?.separates(self.starts))
    }

    /// The pair with branching bisimilar states merged, or `None` if the initial states are such.
    pub fn differences(self) -> Option<Self> {
        let partition = signatures::refine(&self.lts, true, None);
        partition.separates(self.starts).then(|| {
            let classes = Classes::of(partition.block_of);
            let starts = self.starts.map(|state| classes.class_of[state as usize]);
            Self { lts: classes.quotient(&self.lts), starts }
        })
    }
}

/// Blocks under numbers that do not depend on the order of the splits, and so not on threads.
struct Classes {
    class_of: Vec<u32>,
    firsts: Vec<StateId>,
}

impl Classes {
    fn of(mut block_of: Vec<u32>) -> Self {
        let mut classes = vec![None; block_of.len()];
        let mut firsts = Vec::new();
        for (state, block) in (0..).zip(&mut block_of) {
            *block = *classes[*block as usize].get_or_insert_with(|| {
                firsts.push(state);
                firsts.len() as u32 - 1
            });
        }
        Self { class_of: block_of, firsts }
    }

    /// A class has the edges of its first state. Where internal steps lead to lower states, that
    /// state has no inert step, and so shows all that its class can do.
    fn quotient(&self, lts: &Lts) -> Lts {
        let transitions = (0..).zip(&self.firsts).flat_map(|(class, &first)| {
            let edges = lts.edges(first).iter();
            edges.map(move |edge| (class, Edge { target: self.class_of[edge.target as usize], ..*edge }))
        });
        let initial = self.class_of[lts.initial_state() as usize];
        Lts::from_transitions(lts.labels().clone(), initial, self.firsts.len(), transitions)
    }
}
