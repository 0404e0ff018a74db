//! Small systems, written out or drawn at random.

use std::sync::Arc;

use fastrand::Rng;
use iopkit_interop::drivers::Simulator;
use iopkit_interop::{Limits, Link, LinkFaults, Party, Wiring};
use iopkit_ir::{GraphMachine, Machine, System};
use iopkit_lts::{Label, Lts, LtsBuilder};

pub type Transition = (u32, Label, u32);

/// `IOPKIT_SEEDS=100` multiplies the number of random cases by 100.
pub fn seeds(count: u64) -> impl Iterator<Item = (u64, Rng)> {
    let factor = std::env::var("IOPKIT_SEEDS").map_or(1, |factor| factor.parse().unwrap());
    (0..count * factor).map(|seed| (seed, Rng::with_seed(seed)))
}

pub fn machine(transitions: &[Transition]) -> Arc<dyn Machine> {
    let mut builder = LtsBuilder::default();
    transitions.iter().for_each(|(source, label, target)| builder.add(*source, label, *target));
    Arc::new(GraphMachine::from(builder.build(0)))
}

/// Reads `0 l1!a 1, 1 l1?b 0`.
pub fn written(text: &str) -> Arc<dyn Machine> {
    let read = |transition: &str| {
        let [source, label, target] = transition.split_whitespace().collect::<Vec<_>>()[..] else {
            panic!("{transition}")
        };
        (source.parse().unwrap(), Label::parse(label), target.parse().unwrap())
    };
    machine(&text.split(',').map(read).collect::<Vec<_>>())
}

/// Parties `S1`, `S2` and so on in a line, with each `rN` linked to the next party's `lN`.
pub fn line(machines: Vec<Arc<dyn Machine>>, bound: usize) -> Wiring {
    let link = |right: usize| Link {
        ends: [(right - 1, format!("r{right}").into()), (right, format!("l{}", right + 1).into())],
        faults: LinkFaults::default(),
    };
    let links = (1..machines.len()).map(link).collect();
    let parties =
        (1..).zip(machines).map(|(number, machine)| Party { name: format!("S{number}").into(), machine });
    Wiring { parties: parties.collect(), links, bound, scope: None }
}

pub fn graph(machine: &Arc<dyn Machine>) -> &Lts {
    machine.graph().unwrap()
}

pub fn transitions(machine: &Arc<dyn Machine>) -> Vec<Transition> {
    let lts = graph(machine);
    lts.transitions().map(|(source, edge)| (source, lts.labels()[edge.label].clone(), edge.target)).collect()
}

/// Two or three parties, with internal steps and nondeterminism. They are the projections of one random
/// conversation, so that they often fit, with a few stray transitions, so that they often do not.
pub fn random_system(random: &mut Rng) -> Wiring {
    let (count, phases) = (random.usize(2..=3), random.u32(2..=4));
    let mut parties: Vec<Vec<Transition>> = vec![Vec::new(); count];
    for number in 0..random.u32(phases..phases + 3) {
        let (source, target, between) = (number % phases, random.u32(..=phases), phases + 1 + number);
        let (left, rightwards, message) = (random.usize(..count - 1), random.bool(), random.char('a'..='c'));
        let ends = [(left, format!("r{}", left + 1)), (left + 1, format!("l{}", left + 2))];
        for ((party, port), sends) in ends.into_iter().zip([rightwards, !rightwards]) {
            let lower = Label::parse(&format!("{port}{}{message}", if sends { '!' } else { '?' }));
            let upper = Label::parse(&format!(
                "U{}{}{}",
                party + 1,
                if sends { '?' } else { '!' },
                random.char('x'..='y')
            ));
            let extra = if random.usize(..5) == 0 { Label::Internal } else { upper };
            parties[party].extend(match (random.usize(..3), sends) {
                (0, _) => vec![(source, lower, target)],
                (_, true) => vec![(source, extra, between), (between, lower, target)],
                (_, false) => vec![(source, lower, between), (between, extra, target)],
            });
        }
    }
    let machines = parties.iter().map(|transitions| machine(transitions));
    let machines =
        machines.map(|machine| if random.usize(..4) == 0 { disturbed(&machine, random) } else { machine });
    let machines = machines.collect();
    line(machines, random.usize(1..=3))
}

/// A third of them get links with faults.
pub fn random_faulty_system(random: &mut Rng) -> Wiring {
    let mut wiring = random_system(random);
    if random.usize(..3) == 0 {
        let [lossy, duplicating, reordering] = [(); 3].map(|()| random.bool());
        wiring.links[0].faults = LinkFaults { lossy, duplicating, reordering, cuttable: false };
    }
    wiring
}

/// The machine with one transition added, removed or changed.
pub fn disturbed(original: &Arc<dyn Machine>, random: &mut Rng) -> Arc<dyn Machine> {
    let (mut all, states) = (transitions(original), graph(original).state_count() as u32);
    let Some((_, label, _)) = random.choice(&all).cloned() else { return original.clone() };
    let place = random.usize(..all.len());
    match random.usize(..5) {
        0 => _ = all.remove(place),
        1 => all[place].1 = label,
        2 => all[place].2 = random.u32(..states),
        3 => all.push((random.u32(..states), Label::Internal, random.u32(..states))),
        _ => all.push((random.u32(..states), label, random.u32(..states))),
    }
    machine(&all)
}

/// Each specification as its own implementation, with a fault added after an input that no test gives.
/// So the simulator cannot know that nothing fails without looking.
pub fn own_implementations(wiring: &Wiring) -> Simulator {
    let unused = [(0, Label::parse("spare?unused"), 99), (99, Label::parse("spare!wrong"), 99)];
    let machines = wiring
        .parties
        .iter()
        .map(|party| Some(machine(&[&transitions(&party.machine)[..], &unused].concat())));
    create_simulator(wiring, &machines.collect::<Vec<_>>())
}

/// Some random systems talk for ever, and have more runs than a quick test can explore.
pub fn few_states() -> Limits {
    Limits { states: 5_000, ..Limits::default() }
}

pub fn create_simulator(wiring: &Wiring, implementations: &[Option<Arc<dyn Machine>>]) -> Simulator {
    Simulator::new(&System::from_graphs(wiring).unwrap(), wiring, implementations)
}
