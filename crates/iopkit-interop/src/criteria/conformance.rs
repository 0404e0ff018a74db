//! The shortcut that needs no search of the system: each completed implementation is `ioco` to its specification.

use hashbrown::HashMap;
use iopkit_ir::{Direction, EventLabel, Machine, StepKind};
use iopkit_lts::{
    Comparison, Inclusion, Label, Limit, Lts, LtsBuilder, MemoryBudget, MemoryGauge, Relation, SliceSet,
    compare,
};

use crate::Limits;
use crate::parties::Parties;

/// Completion can square the size of a model. Beyond this many transitions, the system is searched instead.
const MAX_TRANSITIONS: usize = 20_000_000;

/// The error state, which lies before the machine's own.
const ERROR: u32 = 0;

/// A limit gives no, which costs only the search.
pub(super) fn conforms(
    parties: &Parties,
    party: usize,
    implementation: &dyn Machine,
    limits: &Limits,
) -> bool {
    let (specification, is_linked) = (parties.machine(party), |port: &str| parties.is_linked(party, port));
    let mut messages = specification.alphabet();
    messages.retain(
        |label| matches!(label, EventLabel::Event { port, direction: Direction::Input, .. } if is_linked(port)),
    );
    // What it leaves behind must not starve the search.
    let limit = Limit {
        states: limits.states.min(Limit::default().states),
        memory: MemoryBudget { bytes: limits.memory.bytes / 2, ..limits.memory },
    };
    let (Some(left), Some(right)) =
        (completed(implementation, &is_linked, &messages, limit), specification.graph())
    else {
        return false;
    };
    let steps = right.transitions().filter(|(_, edge)| is_behaviour(&right.labels()[edge.label]));
    let right =
        Lts::from_transitions(right.labels().clone(), right.initial_state(), right.state_count(), steps);
    compare(left, right, Relation::Inclusion(Inclusion::Ioco), limit) == Ok(Comparison::Holds)
}

/// A file's own `delta` loops and verdict marks are none.
fn is_behaviour(label: &Label) -> bool {
    !matches!(label, Label::Delta | Label::Plain(_))
}

/// The machine as a graph in which each stable state takes all of the `messages`.
fn completed(
    machine: &dyn Machine,
    is_linked: &dyn Fn(&str) -> bool,
    messages: &[EventLabel],
    limit: Limit,
) -> Option<Lts> {
    let (mut states, mut builder, mut memory) =
        (SliceSet::default(), LtsBuilder::default(), MemoryGauge::new(limit.memory));
    let ids: Vec<_> =
        messages.iter().map(|message| builder.labels.intern(&message.to_graph_label())).collect();
    ids.iter().for_each(|&message| builder.add_interned(ERROR, message, ERROR));
    states.intern(&machine.initial());
    let (mut steps, mut label_ids, mut count, mut source) = (Vec::new(), HashMap::new(), 0, 1);
    while source as usize <= states.count() {
        let state = states.get(source - 1);
        machine.successors(state, is_linked, &mut steps);
        let is_stable = machine.status(state).stable;
        for (message, &id) in messages.iter().zip(&ids) {
            let before = steps.len();
            machine.receive(state, message, &mut steps);
            if is_stable && steps.len() == before {
                builder.add_interned(source, id, ERROR);
            }
        }
        if is_stable {
            builder.add(source, &Label::Delta, source);
        }
        count += messages.len() + steps.len();
        for step in steps.drain(..).filter(|step| step.step_kind != StepKind::Violation) {
            let labels = &mut builder.labels;
            let label = label_ids.entry(step.label).or_insert_with_key(|label: &EventLabel| {
                Some(label.to_graph_label()).filter(is_behaviour).map(|label| labels.intern(&label))
            });
            if let Some(label) = *label {
                builder.add_interned(source, label, states.intern(&step.target) + 1);
            }
        }
        if count > MAX_TRANSITIONS || states.count() > limit.states || memory.is_short(count) {
            return None;
        }
        source += 1;
    }
    Some(builder.build(1))
}
