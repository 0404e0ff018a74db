//! Generation for specifications with data, whose systems cannot be enumerated.

mod absences;
mod atoms;
mod explorer;
mod novelty;
mod selection;
mod targets;

use iopkit_ir::Purpose;

use self::explorer::Explorer;
use self::selection::{Chosen, select};
use super::Generator;
use super::cover::{Draft, Strength};
use crate::network::Network;
use crate::purpose::Goal;
use crate::suite::{Action, Test};

/// The effort spent on one purpose. About 100,000 take a second.
const PURPOSE_EFFORT: usize = 300_000;

/// The search for rules goes on in rounds of this effort, until a few in a row find none.
const ROUND_EFFORT: usize = 25_000;
const FRUITLESS_ROUNDS: usize = 2;
const MAX_ROUNDS: usize = 40;

/// What the stronger suites spend on top of that.
const RACES_EFFORT: usize = 60_000;
const LOSSES_EFFORT: usize = 120_000;

fn explore<'a>(network: &'a Network, strength: Strength) -> Explorer<'a> {
    let (mut explorer, mut counts) = (Explorer::new(network, None), Vec::new());
    while counts.len() < MAX_ROUNDS
        && counts.iter().rev().nth(FRUITLESS_ROUNDS).is_none_or(|count| Some(count) != counts.last())
    {
        explorer.explore(ROUND_EFFORT);
        counts.push(explorer.rules_taken().into_iter().filter(|(.., is_real)| *is_real).count());
    }
    if strength >= Strength::Receptions {
        explorer.explore(RACES_EFFORT);
    }
    if strength >= Strength::States {
        explorer.follows_losses = true;
        explorer.explore(LOSSES_EFFORT);
    }
    explorer
}

/// A test that meets the purpose as real programs can be made to, and ends with nothing due.
pub(super) fn purpose_test(generator: &Generator, name: &str, goal: &Goal) -> Option<Test> {
    let mut explorer = Explorer::new(goal.network, Some(goal));
    explorer.explore(PURPOSE_EFFORT)?;
    Some(generator.test(name, goal, &generator.schedule(&explorer.run(explorer.trials.last()?))))
}

pub(super) fn cover(
    generator: &Generator,
    strength: Strength,
    purposes: &[(String, Purpose)],
    draft: &mut Draft,
) {
    let network = generator.network;
    let mut explorer = explore(network, strength);
    let mut order: Vec<usize> =
        (0..explorer.trials.len()).filter(|&trial| !explorer.trials[trial].moves.is_empty()).collect();
    order.sort_by_key(|&trial| {
        (explorer.trials[trial].after.played.is_some(), explorer.trials[trial].after.cost)
    });
    for Chosen { word, run, choice, played, .. } in select(&mut explorer, &order, strength) {
        let is_answer =
            |&index: &usize| Some(run[index].party) != played && run[index].action == Action::Send;
        draft.add(word, &generator.schedule(&run), (choice..run.len()).rfind(is_answer).unwrap_or(choice));
    }
    for (name, purpose) in purposes {
        let goal = Goal::new(network, purpose);
        let found = order
            .iter()
            .map(|&trial| explorer.run(&explorer.trials[trial]))
            .find(|run| goal.witnesses(run).is_some());
        let test = found.map(|run| generator.test(name, &goal, &generator.schedule(&run)));
        draft.add_purpose(name, test.or_else(|| purpose_test(generator, name, &goal)));
    }
    let reached = explorer.rules_taken();
    for (party, rule) in draft.missing() {
        let reason = match (reached.contains(&(party, rule, false)), explorer.is_exhausted()) {
            (true, _) => "only a party that the tester plays can be made to take it",
            (false, true) => "it cannot occur while parties answer at once",
            (false, false) => "no run was found that takes it while parties answer at once",
        };
        draft.give_up(party, rule, reason);
    }
}
