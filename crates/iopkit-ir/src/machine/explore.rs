//! A machine's reachable states as an explicit graph.

use hashbrown::HashMap;
use iopkit_lts::{Limit, LimitReached, Lts, LtsBuilder, SliceSet};

use super::{Machine, StepKind};
use crate::message::EventLabel;

/// Explores every step except violations, with input values from the machine's samples.
///
/// A state with optional outputs or timeouts can still be stable, which a graph cannot express otherwise, so
/// with `quiescence` each stable state gets an explicit `delta` loop.
///
/// A state may be stable although it has optional outputs or timeouts, which a graph cannot show.
/// With `quiescence`, such a state gets its `delta` loop here.
pub fn explore(machine: &dyn Machine, quiescence: bool, limit: Limit) -> Result<Lts, LimitReached> {
    let (mut states, mut label_ids) = (SliceSet::default(), HashMap::new());
    states.intern(&machine.initial());
    let (mut builder, mut meter) = (LtsBuilder::default(), limit.meter("exploring the specification"));
    let (mut steps, mut step_count, mut source) = (Vec::new(), 0, 0);
    while (source as usize) < states.count() {
        machine.successors(states.get(source), &|_| false, &mut steps);
        if quiescence && machine.status(states.get(source)).stable {
            builder.add(source, &iopkit_lts::Label::Delta, source);
        }
        for step in steps.drain(..).filter(|step| step.step_kind != StepKind::Violation) {
            let labels = &mut builder.labels;
            let label = *label_ids
                .entry(step.label)
                .or_insert_with_key(|label: &EventLabel| labels.intern(&label.to_graph_label()));
            builder.add_interned(source, label, states.intern(&step.target));
            step_count += 1;
        }
        meter.check(states.count(), step_count.max(states.item_count() / 16), 0)?;
        source += 1;
    }
    Ok(builder.build(0))
}
