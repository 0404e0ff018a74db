//! Synchronous parallel composition.

use crate::{Edge, Label, LabelId, Labels, Limit, LimitReached, Lts, SliceSet, StateId};

/// What one label of one component does in the composition.
enum Role {
    Free(LabelId),
    /// The later components that have its mirror, each with its id for that. Earlier ones bring this along.
    Joint(Vec<(usize, LabelId)>),
}

/// The reachable part of the product. An event whose mirror is in another component's alphabet
/// happens only together with one such mirror, as an internal step. All others interleave.
pub fn compose(components: &[Lts], limit: Limit) -> Result<Lts, LimitReached> {
    let mut labels = Labels::default();
    let roles: Vec<Vec<Role>> = (components.iter().enumerate())
        .map(|(index, lts)| {
            lts.labels().iter().map(|(_, label)| role(components, index, label, &mut labels)).collect()
        })
        .collect();
    let mut states = SliceSet::default();
    let mut tuple: Vec<StateId> = components.iter().map(Lts::initial_state).collect();
    states.intern(&tuple);
    let (mut offsets, mut edges, mut meter) = (vec![0], Vec::new(), limit.meter("the composition"));
    while offsets.len() <= states.count() {
        tuple.copy_from_slice(states.get(offsets.len() as StateId - 1));
        for (index, lts) in components.iter().enumerate() {
            let own = tuple[index];
            for edge in lts.edges(own) {
                tuple[index] = edge.target;
                match &roles[index][edge.label.index()] {
                    Role::Free(label) => edges.push(Edge { label: *label, target: states.intern(&tuple) }),
                    Role::Joint(partners) => {
                        for &(partner, mirror) in partners {
                            let before = tuple[partner];
                            for answer in components[partner].edges_with(before, mirror) {
                                tuple[partner] = answer.target;
                                edges.push(Edge { label: LabelId::INTERNAL, target: states.intern(&tuple) });
                            }
                            tuple[partner] = before;
                        }
                    }
                }
                meter.check(states.count(), edges.len().max(states.item_count()), 0)?;
            }
            tuple[index] = own;
        }
        offsets.push(edges.len() as u32);
    }
    Ok(Lts::from_rows(labels, 0, offsets, edges))
}

fn role(components: &[Lts], owner: usize, label: &Label, labels: &mut Labels) -> Role {
    let Label::Event { port, direction, message } = label else { return Role::Free(labels.intern(label)) };
    let mirror =
        Label::Event { port: port.clone(), direction: direction.mirrored(), message: message.clone() };
    let others = components.iter().enumerate().filter(|(index, _)| *index != owner);
    let mut partners: Vec<_> =
        others.filter_map(|(index, lts)| Some((index, lts.labels().find(&mirror)?))).collect();
    if partners.is_empty() {
        return Role::Free(labels.intern(label));
    }
    partners.retain(|(index, _)| *index > owner);
    Role::Joint(partners)
}
