//! Finds where a timed run left its plan, and whether an implementation's choice was the cause.

use super::TimedStrategy;
use crate::suite::Action;
use crate::tester::execution::Execution;
use crate::tester::outcome::Departure;
use crate::tester::script::ScriptStep;

impl TimedStrategy {
    /// Returns the first step that did not happen as planned. An output that comes late still counts, and so does
    /// the reception that was skipped for it.
    pub(super) fn find_missed_step<'a>(&self, execution: &'a Execution) -> Option<&'a ScriptStep> {
        let mut steps = execution.script().iter().enumerate();
        let missed = steps.find(|(index, step)| {
            (step.action() != Action::Receive && !execution.progress.is_complete(*index))
                || self.altered_steps.iter().any(|(altered, _)| altered == index)
        });
        missed.map(|(_, step)| step)
    }

    /// Returns the first departure of an implementation, in the current script or one that it replaced.
    pub(super) fn find_departure(&self, execution: &Execution) -> Option<Departure> {
        if self.first_departure.is_some() {
            return self.first_departure.clone();
        }
        let step = self.find_missed_step(execution)?;
        let mut unplanned = self.unmatched.iter().filter(|output| !self.is_simulated(output.sender.party));
        if self.is_simulated(step.party) || !step.is_output() {
            let output = unplanned.next()?;
            return Some(Departure {
                party: output.sender.party,
                expected: None,
                observed: Some(output.message.clone()),
            });
        }
        let altered =
            self.altered_steps.iter().find(|(index, _)| std::ptr::eq(&execution.script()[*index], step));
        let observed = altered.and_then(|(_, message)| message.clone()).or_else(|| {
            unplanned.find(|output| output.sender.party == step.party).map(|output| output.message.clone())
        });
        Some(Departure { party: step.party, expected: step.message().cloned(), observed })
    }
}
