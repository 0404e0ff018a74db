//! Relations between two graphs.

mod bounds;
mod cost;
mod inclusion;
mod offers;
mod simulation;
mod weak_edges;

use self::inclusion::find_excess;
use crate::bisimulation::Pair;
use crate::{Bisimulation, Label, Limit, LimitReached, Lts};

/// A trace that explains why two graphs are not bisimilar is looked for only this far.
const EXPLANATION_STATES: usize = 20_000;

/// Ways in which the left graph may do no more than the right one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inclusion {
    /// Every observable trace of the left is one of the right.
    Traces,
    /// After each suspension trace of the right, the left has no other output or quiescence.
    Ioco,
    /// As `Ioco`, after only those traces whose inputs the right takes in all its states.
    Uioco,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Inclusion(Inclusion),
    Bisimulation(Bisimulation),
}

/// A shortest trace that one graph has and the other lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterexample {
    /// The offending label is last.
    pub trace: Vec<Label>,
    /// What the other graph has in its place: its outputs for `ioco` and `uioco`, else all its labels.
    pub allowed: Vec<Label>,
    /// The right graph has the trace. Only a bisimulation can fail this way round.
    pub is_of_right: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Comparison {
    Holds,
    /// An inclusion always has its counterexample. Graphs that are not bisimilar may have none.
    Fails(Option<Counterexample>),
}

/// Decides whether `left` is related to `right`. For an inclusion, `right` is the specification.
pub fn compare(left: Lts, right: Lts, relation: Relation, limit: Limit) -> Result<Comparison, LimitReached> {
    match relation {
        Relation::Inclusion(Inclusion::Traces) => include(left, right, Inclusion::Traces, limit),
        Relation::Inclusion(kind) => {
            let (left, right) = rayon::join(move || left.with_quiescence(), move || right.with_quiescence());
            include(left, right, kind, limit)
        }
        Relation::Bisimulation(Bisimulation::Strong) => {
            let pair = Pair::new(left, right);
            Ok(if pair.is_strongly_bisimilar() {
                Comparison::Holds
            } else {
                Comparison::Fails(explain(&pair, limit))
            })
        }
        Relation::Bisimulation(Bisimulation::Branching) => {
            let pair = Pair::without_internal_cycles(left, right);
            Ok(if pair.is_branching_bisimilar() {
                Comparison::Holds
            } else {
                Comparison::Fails(explain(&pair, limit))
            })
        }
        Relation::Bisimulation(Bisimulation::Weak) => {
            let Some(pair) = Pair::without_internal_cycles(left, right).differences() else {
                return Ok(Comparison::Holds);
            };
            Ok(match explain(&pair, limit) {
                None if pair.is_weakly_bisimilar(limit)? => Comparison::Holds,
                explanation => Comparison::Fails(explanation),
            })
        }
    }
}

/// Reducing both graphs together settles all that they share, so only their differences are searched.
fn include(left: Lts, right: Lts, kind: Inclusion, limit: Limit) -> Result<Comparison, LimitReached> {
    let Some(pair) = Pair::without_internal_cycles(left, right).differences() else {
        return Ok(Comparison::Holds);
    };
    let excess = find_excess(&pair.lts, pair.starts, kind, limit)?;
    Ok(excess.map_or(Comparison::Holds, |excess| Comparison::Fails(Some(excess))))
}

fn explain(pair: &Pair, limit: Limit) -> Option<Counterexample> {
    let ([left, right], limit) = (pair.starts, Limit { states: EXPLANATION_STATES, ..limit });
    let search = |starts| find_excess(&pair.lts, starts, Inclusion::Traces, limit).ok().flatten();
    let backwards = search([right, left]).map(|found| Counterexample { is_of_right: true, ..found });
    search([left, right]).into_iter().chain(backwards).min_by_key(|found| found.trace.len())
}
