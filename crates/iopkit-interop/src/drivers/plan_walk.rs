//! Drives the tester along a test's own plan, as if every party behaved as planned.

use iopkit_ir::{EventLabel, PartyId, System, Wiring};

use super::model_run::{NO_TIME, build_event};
use crate::suite::{Action, Test};
use crate::tester::{
    PreparedTest, ScriptStep, TestContext, TestError, TestOutcome, Tester, TesterEvent, TesterMode,
};

pub(super) struct PlanWalk<'a> {
    pub tester: Tester<'a>,
    test: &'a PreparedTest<'a>,
}

impl<'a> PlanWalk<'a> {
    pub fn new(test: &'a PreparedTest<'a>) -> Result<Self, TestError> {
        Ok(Self { tester: Tester::new(test, TesterMode::PlanOnly)?, test })
    }

    /// Lets the expected step happen and returns it, or returns `None` if the run is over or the tester refuses the stimulus.
    pub fn take_step(&mut self) -> Option<ScriptStep> {
        let step = self.tester.expected_step().filter(|_| self.tester.outcome().is_none())?.clone();
        if step.action() == Action::Stimulus {
            self.tester.poll_action(NO_TIME)?;
        } else {
            self.report_event(step.party, step.label().clone());
        }
        Some(step)
    }

    fn report_event(&mut self, party: PartyId, label: EventLabel) {
        let event = build_event(self.test, party, label);
        let is_send = matches!(event, TesterEvent::Sent(_));
        self.tester.handle_event(NO_TIME, event);
        if is_send {
            self.tester.poll_action(NO_TIME);
        }
    }

    /// Whether the test would fail if `party` gave `label` now.
    fn is_failing_event(&mut self, party: PartyId, label: &EventLabel) -> bool {
        let Some(state) = self.tester.save_state().filter(|_| self.tester.outcome().is_none()) else {
            return false;
        };
        self.report_event(party, label.clone());
        let is_fail = self.tester.outcome().is_some_and(TestOutcome::is_fail);
        self.tester.restore_state(&state);
        is_fail
    }
}

/// An event by which generation predicts that a mutant fails a test.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kill {
    /// The index of the test in its suite.
    pub test: usize,
    /// How many visible steps of the plan precede the event.
    pub step_count: usize,
    pub party: PartyId,
    /// An output, or `delta`.
    pub label: EventLabel,
}

/// Counts the `kills` on which the tester gives FAIL. Every party of `wiring` must be a graph.
pub(crate) fn count_confirmed_kills(wiring: &Wiring, tests: &[Test], mut kills: Vec<Kill>) -> usize {
    let Some(system) = (!kills.is_empty()).then(|| System::from_graphs(wiring)).flatten() else { return 0 };
    let context = TestContext::new(&system, wiring);
    kills.sort_unstable();
    let count_in_test = |kills: &[Kill]| {
        let test = context.prepare_test(&tests[kills[0].test]).ok()?;
        let (mut walk, mut step_count, mut count) = (PlanWalk::new(&test).ok()?, 0, 0);
        for equal in kills.chunk_by(|left, right| left == right) {
            while step_count < equal[0].step_count && walk.take_step().is_some() {
                step_count += 1;
            }
            if step_count == equal[0].step_count && walk.is_failing_event(equal[0].party, &equal[0].label) {
                count += equal.len();
            }
        }
        Some(count)
    };
    kills.chunk_by(|left, right| left.test == right.test).filter_map(count_in_test).sum()
}
