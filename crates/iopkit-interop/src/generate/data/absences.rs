//! Runs in which an output fails to come only because an earlier choice undid its cause.
//!
//! After an unsubscription the specification is back in an old state, so no rule and no new state leads a
//! search to publish once more. An implementation that kept the subscription shows it only then.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

use super::atoms::Atom;
use super::explorer::{Explorer, Trial};
use super::targets::Target;
use crate::parties::Move;

/// What all the trials had in common in which one sort of choice led to one output.
struct Cause {
    party: usize,
    output: Atom,
    /// The name of the choice.
    trigger: Atom,
    /// The features that were there, beyond those that the choice needs in any case.
    needed: Vec<Atom>,
    /// Those of them that the trial used up.
    consumed: Vec<Atom>,
    /// The kinds of the choices.
    triggers: HashSet<Atom>,
}

pub(super) struct Causes(Vec<Cause>);

fn choice(trial: &Trial) -> Option<&Move> {
    trial
        .moves
        .first()
        .filter(|step| step.is_choice() && trial.before.is_at_rest && trial.after.played.is_none())
}

fn has(features: &[Atom], feature: &Atom) -> bool {
    features.binary_search(feature).is_ok()
}

impl Causes {
    pub fn learn(Explorer { atoms, trials, .. }: &mut Explorer) -> Self {
        let (mut causes, mut enabling_condition) = (BTreeMap::new(), HashMap::<_, Vec<Atom>>::new());
        for (trial, choice) in trials.iter().filter_map(|trial| Some((trial, choice(trial)?))) {
            let trigger = atoms.shape(choice);
            let [before, after] = [trial.before, trial.after].map(|trail| atoms.members(trail.rest).to_vec());
            enabling_condition
                .entry(trigger.name)
                .or_insert_with(|| before.clone())
                .retain(|feature| has(&before, feature));
            for step in trial.moves[1..].iter().filter(|step| step.is_output()) {
                let (party, output) = (step.party(), atoms.shape(step).name);
                let first = || Cause {
                    party,
                    output,
                    trigger: trigger.name,
                    needed: before.clone(),
                    consumed: before.clone(),
                    triggers: HashSet::new(),
                };
                let cause = causes.entry((trigger.name, output, step.rules)).or_insert_with(first);
                cause.needed.retain(|feature| has(&before, feature));
                cause.consumed.retain(|feature| has(&before, feature) && !has(&after, feature));
                cause.triggers.insert(trigger.kind);
            }
        }
        for cause in causes.values_mut() {
            cause.needed.retain(|feature| !has(&enabling_condition[&cause.trigger], feature));
            cause.consumed.retain(|feature| has(&cause.needed, feature));
        }
        Self(causes.into_values().filter(|cause| !cause.needed.is_empty()).collect())
    }

    /// The outputs that a trial would have had but for a loss, each with the party that must not give it.
    pub fn absences(
        &self,
        Explorer { atoms, trials, losses, .. }: &mut Explorer,
        trial: usize,
    ) -> Vec<(Target, usize)> {
        let trial = &trials[trial];
        let Some(kind) = choice(trial).map(|choice| atoms.shape(choice).kind) else { return Vec::new() };
        let given: Vec<Atom> =
            trial.moves.iter().filter(|step| step.is_output()).map(|step| atoms.shape(step).name).collect();
        let (before, after, losses) = (
            atoms.members(trial.before.rest),
            atoms.members(trial.after.rest),
            losses.get(trial.before.losses),
        );
        let undoing = |cause: &Cause| {
            let mut missing = cause.needed.iter().filter(|feature| !has(before, feature)).peekable();
            if missing.peek().is_none() {
                // The choice itself may undo the cause, as a farewell discards what was to follow a break.
                return cause.consumed.iter().any(|feature| !has(after, feature)).then_some(kind);
            }
            let undone_by =
                |feature: &Atom| losses.iter().find(|loss| loss.feature == *feature).map(|loss| loss.cause);
            cause
                .triggers
                .contains(&kind)
                .then(|| missing.map(undone_by).try_fold(0, |latest, cause| Some(cause?.max(latest))))
                .flatten()
        };
        let unmet = self.0.iter().filter(|cause| !given.contains(&cause.output));
        unmet
            .filter_map(|cause| {
                Some((Target::Absence(cause.output, cause.trigger, undoing(cause)?), cause.party))
            })
            .collect()
    }
}
