//! Minimises a failing test while preserving its fault.

use iopkit_interop::suite::{Action, PlanStep, Test};
use iopkit_ir::{ConnectionId, EventLabel, StepKind};

use crate::error::Result;

/// Whether `step` is a stimulus, a link fault or a spontaneous step of a party.
fn is_choice(step: &PlanStep) -> bool {
    matches!(step.action, Action::Stimulus | Action::Drop | Action::Duplicate)
        || step.step_kind != StepKind::Ordinary
}

pub(crate) fn count_choices(test: &Test) -> usize {
    test.plan.iter().filter(|step| is_choice(step)).count()
}

fn get_connection(step: &PlanStep) -> Option<ConnectionId> {
    let EventLabel::Event { message, .. } = &step.label else { return None };
    message.connection()
}

/// Returns `test` with `plan`, and with no targets or purpose.
pub(crate) fn replace_plan(test: &Test, plan: Vec<PlanStep>) -> Test {
    Test { name: test.name.clone(), played: test.played.clone(), race: test.race, plan, ..Test::default() }
}

/// Returns `test` with only the steps that satisfy `keep`.
pub(crate) fn filter_steps(test: &Test, keep: impl Fn(usize, &PlanStep) -> bool) -> Test {
    let plan = test.plan.iter().enumerate().filter(|(index, step)| keep(*index, step));
    replace_plan(test, plan.map(|(_, step)| step.clone()).collect())
}

/// Removes whole connections, then ranges of choices of decreasing width, each with its dependent steps.
/// `attempt` returns the candidate, possibly shortened, if it still fails. The tester skips steps whose cause
/// was removed, so a candidate need not be a trace of the specification.
pub(crate) fn shrink(mut test: Test, mut attempt: impl FnMut(Test) -> Result<Option<Test>>) -> Result<Test> {
    let mut connections: Vec<_> = test.plan.iter().filter_map(get_connection).collect();
    connections.sort_unstable();
    connections.dedup();
    for &number in connections.iter().rev().filter(|_| connections.len() > 1) {
        test = attempt(filter_steps(&test, |_, step| get_connection(step) != Some(number)))?.unwrap_or(test);
    }
    let mut width = (count_choices(&test) / 4).max(1);
    loop {
        let initial_count = count_choices(&test);
        let mut end = initial_count;
        while end > 0 {
            let choices = test.plan.iter().enumerate().filter(|(_, step)| is_choice(step));
            let bounds: Vec<_> = choices.map(|(index, _)| index).chain([test.plan.len()]).collect();
            let start = end.saturating_sub(width);
            let removed = bounds[start]..bounds[end];
            test = attempt(filter_steps(&test, |index, _| !removed.contains(&index)))?.unwrap_or(test);
            end = start.min(count_choices(&test));
        }
        if width == 1 && count_choices(&test) == initial_count {
            return Ok(test);
        }
        width = (width / 2).max(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shrinking_keeps_only_the_required_choices() {
        for seed in 0..50 {
            let mut random = fastrand::Rng::with_seed(seed);
            let step = |action, label: String| PlanStep {
                party: "p".into(),
                action,
                label: EventLabel::parse(&label),
                step_kind: StepKind::Ordinary,
                rules: Vec::new(),
            };
            let pairs: Vec<_> = (0..random.usize(1..30))
                .map(|n| {
                    [step(Action::Stimulus, format!("u?a{n}")), step(Action::Response, format!("u!b{n}"))]
                })
                .collect();
            let required: Vec<_> = pairs.iter().filter(|_| random.u8(..5) == 0).flatten().cloned().collect();
            let test = Test { plan: pairs.concat(), ..Test::default() };
            let fails = |test: Test| Ok(required.iter().all(|step| test.plan.contains(step)).then_some(test));
            assert_eq!(shrink(test, fails).unwrap().plan, required);
        }
    }
}
