//! Seeded random walks of the specifications, for testing online.

use iopkit_ir::{RuleId, StepKind, Wiring};

use super::schedule::Schedule;
use crate::configuration::Configuration;
use crate::network::{Freedom, Network};
use crate::parties::Move;
use crate::planner::{BeliefCache, PlanPermissions};
use crate::suite::{Action, Test};

/// One choice in this many is made while something is still due, which makes a race.
const RACE_ODDS: usize = 8;

/// How many choices are tried out in search of a wanted rule.
const SAMPLES: usize = 6;

/// A test of about `length` free choices, steered toward the rules that are `wanted`.
/// The tester plays the parties in `played`, of which one may commit one violation.
pub fn random_walk(
    wiring: &Wiring,
    seed: u64,
    length: usize,
    played: &[usize],
    wanted: &dyn Fn(usize, RuleId) -> bool,
) -> Test {
    let (network, permissions) = (Network::new(wiring), PlanPermissions { played, link_faults: true });
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut configuration, mut run) = (Configuration::default(), Vec::<Move>::new());
    for turn in 0..=length {
        let mut answer = network.settle(&mut configuration.clone(), |moves| random.choice(moves).copied());
        if turn < length && random.usize(..RACE_ODDS) == 0 {
            answer.truncate(random.usize(..=answer.len()));
        }
        answer.iter().for_each(|step| network.apply(&mut configuration, step));
        run.extend(answer);
        // A violation tends to end the conversation, so it comes late.
        let may_violate = 2 * turn >= length && run.iter().all(|step| step.step_kind != StepKind::Violation);
        let mut choices =
            network.moves(&configuration, if may_violate { Freedom::All } else { Freedom::Specified });
        choices.retain(|step| turn < length && step.is_choice() && permissions.allows(&network, step));
        random.shuffle(&mut choices);
        let gain = |choice: &&Move| {
            let steps = [
                vec![**choice],
                network.settle(&mut network.after(&configuration, choice), |moves| moves.first().copied()),
            ]
            .concat();
            let is_new = |step: &&Move| {
                run.iter().all(|earlier| (earlier.party, earlier.rules) != (step.party, step.rules))
            };
            steps
                .iter()
                .filter(is_new)
                .any(|step| network.rules(step).iter().any(|&rule| wanted(step.party(), rule)))
        };
        let Some(&choice) = choices.iter().take(SAMPLES).find(gain).or(choices.first()) else { continue };
        network.apply(&mut configuration, &choice);
        run.push(choice);
    }
    if run.iter().all(|step| step.action == Action::Internal) {
        run.extend(network.silences(&configuration).take(1));
    }
    let schedule = Schedule::new(&network, &BeliefCache::new(&network), &run);
    schedule.test(&network, format!("walk_{seed}"), schedule.purpose(&network, |_| None))
}
