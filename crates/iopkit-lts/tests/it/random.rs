//! Seeded inputs.

use fastrand::Rng;
use iopkit_lts::{Label, Lts, LtsBuilder, StateId};

const LABELS: [&str; 6] = ["tau", "?a", "!x", "tau", "?b", "!y"];

pub type Transitions = Vec<(StateId, Label, StateId)>;

pub fn build(transitions: &Transitions, initial: StateId) -> Lts {
    let mut builder = LtsBuilder::default();
    transitions.iter().for_each(|(source, label, target)| builder.add(*source, label, *target));
    builder.build(initial)
}

pub fn transitions_of(lts: &Lts) -> Transitions {
    lts.transitions().map(|(source, edge)| (source, lts.labels()[edge.label].clone(), edge.target)).collect()
}

/// Few labels and mostly short edges, so that states are often alike and differences lie deep.
pub fn graph(rng: &mut Rng, most_states: u32) -> Lts {
    let (states, labels) = (rng.u32(1..=most_states), rng.usize(2..=LABELS.len()));
    let reach = if rng.bool() { states } else { 3 };
    let mut transitions = Transitions::new();
    for _ in 0..rng.u32(states..=states * 5 / 2) {
        let source = rng.u32(..states);
        transitions.push((
            source,
            Label::parse(LABELS[rng.usize(..labels)]),
            (source + rng.u32(..reach)) % states,
        ));
    }
    build(&transitions, 0)
}

/// Each state leads to some of the next layer, by few labels and now and then by an internal step.
pub fn layers(rng: &mut Rng, width: u32, depth: u32) -> Lts {
    let mut transitions = Transitions::new();
    for source in (0..width * depth).flat_map(|source| std::iter::repeat_n(source, 6.min(width as usize))) {
        let label = if rng.u8(..40) == 0 { "tau" } else { ["?a", "!x", "?b", "!y"][rng.usize(..4)] };
        transitions.push((source, Label::parse(label), (source / width + 1) * width + rng.u32(..width)));
    }
    build(&transitions, 0)
}

/// The graph after a few small changes, of which some keep one relation and break another.
pub fn variant(rng: &mut Rng, lts: &Lts) -> Lts {
    let mut transitions = transitions_of(lts);
    for fresh in (lts.state_count() as StateId..).take(rng.usize(..3)) {
        let Some(place) = rng.choice(0..transitions.len()) else { break };
        let (source, label, target) = transitions[place].clone();
        match rng.u8(..5) {
            0 => drop(transitions.swap_remove(place)),
            1 => transitions[place].1 = Label::parse(LABELS[rng.usize(..LABELS.len())]),
            2 => transitions[place].2 = rng.u32(..fresh),
            3 => {
                transitions[place].2 = fresh;
                transitions.push((fresh, Label::Internal, target));
            }
            _ => {
                let after = transitions.iter().find(|step| step.0 == target && step.1 == Label::Internal);
                transitions.extend(after.map(|step| (source, label, step.2)));
            }
        }
    }
    rng.shuffle(&mut transitions);
    build(&transitions, lts.initial_state())
}

/// The sample with some characters dropped, and some of its own pieces and of `extras` put in.
pub fn damaged(rng: &mut Rng, sample: &str, extras: &[&str]) -> String {
    let mut chars: Vec<char> = sample.chars().collect();
    for _ in 0..rng.usize(1..6) {
        let start = rng.usize(..=chars.len());
        let end = chars.len().min(start + rng.usize(..6));
        let piece: Vec<char> = match rng.u8(..3) {
            0 => Vec::new(),
            1 => extras[rng.usize(..extras.len())].chars().collect(),
            _ => sample.chars().skip(rng.usize(..sample.len())).take(rng.usize(..12)).collect(),
        };
        chars.splice(start..if rng.bool() { start } else { end }, piece);
    }
    chars.into_iter().collect()
}
