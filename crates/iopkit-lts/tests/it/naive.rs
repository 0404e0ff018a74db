//! The definitions, written out with no thought for speed.

use std::collections::BTreeSet;

use iopkit_lts::{Bisimulation, Direction, Inclusion, Label, Lts, StateId};

pub type States = BTreeSet<StateId>;

fn steps(lts: &Lts, state: StateId) -> impl Iterator<Item = (&Label, StateId)> {
    lts.edges(state).iter().map(|edge| (&lts.labels()[edge.label], edge.target))
}

fn step(lts: &Lts, states: &States, wanted: &Label) -> States {
    let all = states.iter().flat_map(|&state| steps(lts, state));
    all.filter(|(label, _)| *label == wanted).map(|(_, target)| target).collect()
}

pub fn closure(lts: &Lts, mut states: States) -> States {
    loop {
        let more = step(lts, &states, &Label::Internal);
        if more.is_subset(&states) {
            return states;
        }
        states.extend(more);
    }
}

pub fn diverges(lts: &Lts, state: StateId) -> bool {
    closure(lts, step(lts, &[state].into(), &Label::Internal)).contains(&state)
}

pub fn is_stable(lts: &Lts, state: StateId) -> bool {
    steps(lts, state).all(|(label, _)| label.direction() == Some(Direction::Input))
}

/// The states after a visible label, from a closed set.
pub fn after(lts: &Lts, states: &States, label: &Label) -> States {
    let quiescent = states.iter().copied().filter(|&state| is_stable(lts, state) || diverges(lts, state));
    closure(lts, if *label == Label::Delta { quiescent.collect() } else { step(lts, states, label) })
}

pub fn after_trace(lts: &Lts, trace: &[Label]) -> States {
    trace.iter().fold(closure(lts, [lts.initial_state()].into()), |states, label| after(lts, &states, label))
}

/// The length of a shortest counterexample, and the fewest inputs that one of that length has.
pub fn shortest_excess(left: &Lts, right: &Lts, kind: Inclusion) -> Option<(usize, usize)> {
    let alphabet = ["?a", "?b", "!x", "!y", "delta"].map(Label::parse);
    let alphabet = &alphabet[..if kind == Inclusion::Traces { 4 } else { 5 }];
    // Each item is a length, a number of inputs, and the two sets; one with no right set is a fault.
    let mut queue = BTreeSet::from([(0, 0, after_trace(left, &[]), after_trace(right, &[]))]);
    let mut seen = BTreeSet::new();
    while let Some((length, inputs, own, allowed)) = queue.pop_first() {
        if allowed.is_empty() {
            return Some((length, inputs));
        }
        if !seen.insert((own.clone(), allowed.clone())) {
            continue;
        }
        for label in alphabet {
            let is_input = label.direction() == Some(Direction::Input);
            let takes = |&state: &StateId| !after(right, &closure(right, [state].into()), label).is_empty();
            let is_followed = match kind {
                Inclusion::Ioco if is_input => allowed.iter().any(takes),
                Inclusion::Uioco if is_input => allowed.iter().all(takes),
                _ => true,
            };
            let next = after(left, &own, label);
            if is_followed && !next.is_empty() {
                queue.insert((
                    length + 1,
                    inputs + usize::from(is_input),
                    next,
                    after(right, &allowed, label),
                ));
            }
        }
    }
    None
}

/// The greatest bisimulation between the states of two graphs.
pub fn bisimilarity(left: &Lts, right: &Lts, kind: Bisimulation) -> BTreeSet<(StateId, StateId)> {
    let mut related: BTreeSet<_> =
        left.states().flat_map(|one| right.states().map(move |other| (one, other))).collect();
    loop {
        let mut kept = related.clone();
        kept.retain(|&(one, other)| {
            answers((left, one), (right, other), kind, &|one, other| related.contains(&(one, other)))
                && answers((right, other), (left, one), kind, &|other, one| related.contains(&(one, other)))
        });
        if kept == related {
            return related;
        }
        related = kept;
    }
}

pub fn are_bisimilar(left: &Lts, right: &Lts, kind: Bisimulation) -> bool {
    bisimilarity(left, right, kind).contains(&(left.initial_state(), right.initial_state()))
}

/// Whether `other` has an answer to each step of `one`.
fn answers(
    (left, one): (&Lts, StateId),
    (right, other): (&Lts, StateId),
    kind: Bisimulation,
    related: &dyn Fn(StateId, StateId) -> bool,
) -> bool {
    steps(left, one).all(|(label, target)| {
        let (mut before, is_internal) = (closure(right, [other].into()), *label == Label::Internal);
        let ends = match kind {
            Bisimulation::Strong => step(right, &[other].into(), label),
            Bisimulation::Branching => {
                before.retain(|&state| related(one, state));
                step(right, &before, label).into_iter().chain(is_internal.then_some(other)).collect()
            }
            Bisimulation::Weak if is_internal => before,
            Bisimulation::Weak => closure(right, step(right, &before, label)),
        };
        ends.into_iter().any(|end| related(target, end))
    })
}

/// The number of classes under branching bisimilarity, by plain signature refinement.
pub fn branching_class_count(lts: &Lts) -> usize {
    let mut blocks = vec![0; lts.state_count()];
    let mut count = 1;
    loop {
        let signature = |state: StateId| {
            let (block, mut offers) = (blocks[state as usize], BTreeSet::new());
            let (mut inert, mut stack) = (States::from([state]), vec![state]);
            while let Some(state) = stack.pop() {
                for (label, target) in steps(lts, state) {
                    if *label != Label::Internal || blocks[target as usize] != block {
                        offers.insert((label, blocks[target as usize]));
                    } else if inert.insert(target) {
                        stack.push(target);
                    }
                }
            }
            (block, offers)
        };
        let signatures: Vec<_> = lts.states().map(signature).collect();
        let distinct: Vec<_> = signatures.iter().collect::<BTreeSet<_>>().into_iter().collect();
        if distinct.len() == count {
            return count;
        }
        count = distinct.len();
        blocks = signatures.iter().map(|signature| distinct.binary_search(&signature).unwrap()).collect();
    }
}
