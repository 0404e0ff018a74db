//! What a run is worth: the things that a suite sets out to cover, and which of them a run has.

use hashbrown::{HashMap, HashSet};
use iopkit_ir::{RuleId, StepKind};

use super::atoms::{Atom, Shape};
use super::explorer::{Explorer, eagerly};
use crate::configuration::Configuration;
use crate::generate::Strength;
use crate::network::Freedom;
use crate::parties::Move;
use crate::suite::Action;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Target {
    /// A party takes a rule.
    Rule(usize, RuleId),
    /// A played party gives an output of this kind, which it does not owe.
    Probe(Atom),
    /// A party gives an output of this kind by these rules.
    Variant(Atom, u32),
    /// A message of this name reaches a party that has this feature.
    Reception(Atom, Atom),
    /// A choice of this name is made while a message of that name is on its way on the same connection, or on another.
    Race(Action, Atom, Atom, bool),
    /// A message of this kind arrives twice, or is lost and a timer then runs out.
    Upset(Action, Atom),
    /// An output follows an earlier choice: by their names if it is the usual answer, and else by their kinds.
    Pair(Atom, Action, Atom),
    /// An output of this name does not answer a choice of that name, because a choice of this kind has undone its cause.
    Absence(Atom, Atom, Atom),
}

pub(super) struct Appraiser {
    /// The kinds of choice, each with a kind of output that nearly always answers it.
    usual: HashSet<(Atom, Atom)>,
    /// The targets that only stronger suites have are left out.
    strength: Strength,
}

impl Appraiser {
    pub fn new(Explorer { atoms, trials, .. }: &mut Explorer, strength: Strength) -> Self {
        let (mut choices, mut answers) = (HashMap::<_, usize>::new(), HashMap::<_, usize>::new());
        for (choice, rest) in trials
            .iter()
            .filter(|trial| trial.before.is_at_rest && strength > Strength::Transitions)
            .filter_map(|trial| trial.moves.split_first())
        {
            let choice = atoms.shape(choice).kind;
            *choices.entry(choice).or_default() += 1;
            for output in rest.iter().filter(|step| step.is_output()) {
                *answers.entry((choice, atoms.shape(output).kind)).or_default() += 1;
            }
        }
        let usual = answers.into_iter().filter(|((choice, _), count)| 10 * count >= 9 * choices[choice]);
        Self { usual: usual.map(|(pair, _)| pair).collect(), strength }
    }

    /// The targets of a trial's own moves or, with `whole`, of the way to it too.
    pub fn targets(&self, explorer: &mut Explorer, trial: usize, whole: bool) -> Vec<Target> {
        let is_basic = self.strength == Strength::Transitions;
        let own = &explorer.trials[trial];
        let run = if is_basic && !whole { own.moves.clone() } else { explorer.run(own) };
        let mut configuration =
            if whole || is_basic { Configuration::default() } else { explorer.configuration(own.from) };
        let (network, atoms, trial) = (explorer.network, &mut explorer.atoms, &explorer.trials[trial]);
        let first = if whole { 0 } else { run.len() - trial.moves.len() };
        let (mut targets, mut choices) = (Vec::new(), Vec::<(Move, Shape)>::new());
        for (index, step) in run.iter().enumerate() {
            let is_real = |step: &Move| trial.after.played != Some(step.party);
            // After a violation little else is specified, so only the answer to it is of interest.
            let is_lawful = choices.iter().all(|(choice, _)| choice.step_kind != StepKind::Violation)
                && step.step_kind != StepKind::Violation;
            if index >= first {
                let (shape, is_probe) = (atoms.shape(step), network.needs_player(step));
                if is_real(step) || is_probe {
                    targets.extend(network.rules(step).iter().map(|&rule| Target::Rule(step.party(), rule)));
                }
                targets.extend(is_probe.then_some(Target::Probe(shape.kind)));
                if is_real(step) && step.is_output() && step.step_kind == StepKind::Ordinary {
                    targets.push(Target::Variant(shape.kind, step.rules));
                    self.add_pairs(shape, &choices, &mut targets);
                }
                if is_basic {
                    continue;
                }
                if is_real(step) && is_lawful && matches!(step.action, Action::Receive | Action::Duplicate) {
                    let features = atoms.features(network.state(&configuration, step.party()));
                    targets.extend(features.iter().map(|&feature| Target::Reception(shape.name, feature)));
                    targets.extend(
                        (step.action == Action::Duplicate).then_some(Target::Upset(step.action, shape.kind)),
                    );
                }
                let lost = choices.last().filter(|(choice, _)| {
                    choice.action == Action::Drop && step.step_kind == StepKind::Timeout
                });
                targets.extend(
                    lost.filter(|_| is_real(step) && is_lawful)
                        .map(|(choice, lost)| Target::Upset(choice.action, lost.kind)),
                );
                let is_race = step.is_choice() && !step.is_link_fault() && is_lawful;
                let next = is_race.then(|| eagerly(&network.moves(&configuration, Freedom::Due))).flatten();
                if let Some(held) =
                    next.filter(|next| next.action == Action::Receive).map(|next| atoms.shape(&next))
                {
                    targets.push(Target::Race(
                        step.action,
                        shape.name,
                        held.name,
                        held.connection == shape.connection,
                    ));
                }
                network.apply(&mut configuration, step);
            }
            choices.extend(step.is_choice().then(|| (*step, atoms.shape(step))));
        }
        targets.sort_unstable();
        targets.dedup();
        targets
    }

    fn add_pairs(&self, output: Shape, choices: &[(Move, Shape)], targets: &mut Vec<Target>) {
        let is_usual = choices.iter().any(|(_, choice)| self.usual.contains(&(choice.kind, output.kind)));
        if choices.iter().rev().skip(1).any(|(choice, _)| choice.step_kind == StepKind::Violation) {
            return;
        }
        let pair = |(choice, shape): &(Move, Shape)| match is_usual || choice.step_kind == StepKind::Violation
        {
            true => Target::Pair(output.name, choice.action, shape.name),
            false => Target::Pair(output.kind, choice.action, shape.kind),
        };
        targets.extend(choices.iter().filter(|(choice, _)| choice.step_kind != StepKind::Timeout).map(pair));
    }
}
