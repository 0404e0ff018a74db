//! The part of a run that does not depend on time: its script, its actions, its outcome and replanning.

use std::collections::VecDeque;
use std::rc::Rc;

use hashbrown::HashMap;
use iopkit_ir::{PartyId, System};

use super::context::{PreparedTest, TestError};
use super::goal::{GoalTracker, SystemBeliefId};
use super::interface::{TesterAction, TesterEvent};
use super::outcome::TestOutcome;
use super::script::{ScriptProgress, ScriptStep, build_script};
use crate::network::Network;

/// The most states that one search for a new plan visits.
pub(super) const MAX_REPLANNING_STATES: usize = 20_000;

/// The result of trying the next step.
pub(super) enum StepResult {
    Completed,
    /// The step cannot happen in this run.
    Skipped,
    /// Something else has changed, so try again.
    Retry,
    /// Nothing can be done before the next event or timeout.
    Wait,
}

/// How the tester executes each kind of step in one [`TesterMode`](super::TesterMode).
pub(super) trait Strategy {
    fn handle_event(&mut self, execution: &mut Execution, event: TesterEvent);
    fn give_stimulus(&mut self, execution: &mut Execution, step: &ScriptStep) -> StepResult;
    /// Executes a reception, a loss or a duplication.
    fn steer_link(&mut self, execution: &mut Execution, step: &ScriptStep) -> StepResult;
    /// Executes an output, the expiry of a timer or a check for quiescence.
    fn await_party(&mut self, execution: &mut Execution, step: &ScriptStep) -> StepResult;
    /// Acts when the script has no step left.
    fn finish_script(&mut self, execution: &mut Execution) -> StepResult;
}

pub(super) struct Execution<'a> {
    pub test: &'a PreparedTest<'a>,
    /// The index of the current script. Script 0 is the test's own plan.
    pub script_index: usize,
    pub progress: ScriptProgress,
    pub actions: VecDeque<TesterAction>,
    pub outcome: Option<TestOutcome>,
    /// A FAIL after which the run continues. It replaces any later outcome.
    pub first_failure: Option<TestOutcome>,
    scripts: Vec<Rc<[ScriptStep]>>,
    /// The script that was planned from each belief state, if there is one.
    scripts_by_belief: HashMap<SystemBeliefId, Option<usize>>,
    goal: Option<GoalTracker<'a>>,
}

impl<'a> Execution<'a> {
    pub fn new(test: &'a PreparedTest<'a>) -> Self {
        let (progress, actions, scripts_by_belief) = Default::default();
        Self {
            test,
            script_index: 0,
            progress,
            actions,
            outcome: None,
            first_failure: None,
            scripts: vec![test.script.clone()],
            scripts_by_belief,
            goal: None,
        }
    }

    pub fn system(&self) -> &'a System {
        self.test.context.system()
    }

    pub fn network(&self) -> &'a Network {
        &self.test.context.network
    }

    pub fn script(&self) -> &Rc<[ScriptStep]> {
        &self.scripts[self.script_index]
    }

    /// Returns the tracker of the test's purpose, which is created on first use.
    pub fn get_goal(&mut self) -> Result<&mut GoalTracker<'a>, TestError> {
        let (test, network) = (self.test, self.network());
        let purpose = test.parse_purpose()?;
        Ok(self
            .goal
            .get_or_insert_with(|| GoalTracker::new(network, purpose, &test.controlled, test.script.len())))
    }

    pub fn compute_goal_work(&self) -> usize {
        self.goal.as_ref().map_or(0, GoalTracker::compute_work)
    }

    /// Ends the run, unless it has an outcome already.
    pub fn end_run(&mut self, outcome: TestOutcome) {
        self.outcome.get_or_insert(self.first_failure.clone().unwrap_or(outcome));
    }

    /// Replaces the script with one that meets the purpose from `belief`. Returns false, and changes nothing, if a
    /// search of `max_states` states finds none.
    pub fn replan(&mut self, belief: SystemBeliefId, max_states: usize) -> bool {
        let (system, network) = (self.system(), self.network());
        let found = *self.scripts_by_belief.entry(belief).or_insert_with(|| {
            let moves = self.goal.as_ref()?.find_plan(belief, max_states)?;
            let parties = moves.iter().map(|step| PartyId(step.party));
            let script = build_script(system, parties.zip(network.plan(&moves)));
            script.iter().any(ScriptStep::is_visible).then(|| {
                self.scripts.push(script.into());
                self.scripts.len() - 1
            })
        });
        found.map(|index| (self.script_index, self.progress) = (index, ScriptProgress::default())).is_some()
    }
}
