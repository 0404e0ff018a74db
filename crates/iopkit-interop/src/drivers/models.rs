//! Runs tests against models of implementations.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::sync::Arc;

use iopkit_ir::{Machine, PartyId, System, Wiring};
use iopkit_lts::{Bisimulation, Comparison, Limit, MemoryBudget, Relation, compare};

use super::all_runs::{AllRuns, search_runs};
use super::model_run::{ModelRun, Run, is_visible};
use crate::Limits;
use crate::configuration::Configuration;
use crate::network::Moves;
use crate::parties::{Move, StateId};
use crate::suite::{Action, Test};
use crate::tester::{PreparedTest, ScriptStep, TestContext, TestError, TestOutcome};

/// A run ends after this many moves, even if none of them is visible.
const MAX_MOVES: usize = 10_000_000;

/// Caches the steps of the models, so use one for many tests.
pub struct Simulator {
    context: TestContext,
    /// The model of each party's implementation, if it has one, with its initial state.
    implementations: Vec<Option<(Arc<dyn Machine>, StateId)>>,
    equals_specification: OnceCell<bool>,
}

impl Simulator {
    /// `wiring` must be that of `system`, though its bound may differ. A party that has no model in
    /// `implementations` follows its specification.
    pub fn new(system: &System, wiring: &Wiring, implementations: &[Option<Arc<dyn Machine>>]) -> Self {
        let models = implementations
            .iter()
            .enumerate()
            .filter_map(|(party, machine)| Some((party, machine.as_ref()?)));
        let labels = models
            .flat_map(|(party, machine)| machine.alphabet().into_iter().map(move |label| (party, label)));
        let context = TestContext::with_labels(system, wiring, labels);
        let add_model = |party: usize| {
            let machine = implementations.get(party)?.clone()?;
            Some((machine.clone(), context.network.add_machine(party, machine, true)))
        };
        let implementations = (0..wiring.parties.len()).map(add_model).collect();
        Self { context, implementations, equals_specification: OnceCell::new() }
    }

    /// Makes one run. Implementations choose at random, and the other parties follow the plan while they can.
    pub fn run(&self, test: &Test, seed: u64, memory: MemoryBudget) -> Result<Run, TestError> {
        self.context.reset_memory(memory);
        let (network, test) = (&self.context.network, self.context.prepare_test(test)?);
        let (mut run, mut configuration) = (ModelRun::new(&test)?, self.build_initial_configuration(&test));
        // The remaining steps of the plan, for each party.
        let mut planned: Vec<VecDeque<&ScriptStep>> = vec![VecDeque::new(); network.count()];
        let own_steps = test
            .script
            .iter()
            .filter(|step| !matches!(step.action(), Action::Drop | Action::Duplicate | Action::Quiescence));
        own_steps.for_each(|step| planned[step.party].push_back(step));

        let (mut random, mut moves) = (fastrand::Rng::with_seed(seed), Moves::default());
        let (mut path, mut steps_left) = (Vec::new(), test.compute_step_limit());
        while run.tester.outcome().is_none() && steps_left > 0 && path.len() < MAX_MOVES {
            run.list_moves(&configuration, &mut moves);
            // The bound holds back no real program.
            moves.enabled.append(&mut moves.held);
            let has_label = |expected: &ScriptStep, step: &Move| {
                expected.party.0 == step.party && *expected.label() == network.label(step.event)
            };
            let is_next = |step: &Move| {
                planned[step.party()].front().is_some_and(|next| {
                    has_label(next, step) && *next.plan_step.rules == *network.rules(step)
                })
            };
            let follows_plan = |step: &&Move| {
                let is_due = !is_visible(step)
                    || run.tester.expected_step().is_some_and(|expected| has_label(expected, step));
                is_due && (step.action == Action::Quiescence || is_next(step))
            };
            let is_free = |step: &&Move| {
                !run.tester.is_on_plan() || self.find_initial_state(&test, PartyId(step.party)).is_some()
            };
            let preferred: Vec<&Move> =
                moves.enabled.iter().filter(|step| is_free(step) || follows_plan(step)).collect();
            let Some(&step) = random.choice(preferred).or_else(|| random.choice(&moves.enabled)) else {
                return Ok(Run::new(network, TestOutcome::Blocked, path));
            };
            if is_next(&step) {
                planned[step.party()].pop_front();
            }
            run.apply_move(&mut configuration, &step);
            steps_left -= usize::from(is_visible(&step));
            path.push(step);
        }
        Ok(Run::new(network, run.tester.outcome().cloned().unwrap_or(TestOutcome::StepLimit), path))
    }

    /// Explores every run under the system's bound.
    pub fn all_runs(&self, test: &Test, limits: &Limits) -> Result<AllRuns, TestError> {
        self.context.reset_memory(limits.memory);
        let test = self.context.prepare_test(test)?;
        search_runs(&test, self.build_initial_configuration(&test), limits, &|| {
            self.equals_specification(limits.memory)
        })
    }

    /// Returns the initial state of the model of `party`, unless the party follows its specification in `test`.
    fn find_initial_state(&self, test: &PreparedTest, party: PartyId) -> Option<StateId> {
        self.implementations[party]
            .as_ref()
            .filter(|_| !test.controlled.contains(&party))
            .map(|(_, state)| *state)
    }

    fn build_initial_configuration(&self, test: &PreparedTest) -> Configuration {
        let mut configuration = Configuration::default();
        for party in self.context.system().party_ids() {
            if let Some(state) = self.find_initial_state(test, party) {
                self.context.network.set_state(&mut configuration, party.index(), state);
            }
        }
        configuration
    }

    /// Whether each model is strongly bisimilar to its specification, so that no run can fail.
    fn equals_specification(&self, memory: MemoryBudget) -> bool {
        let is_bisimilar = |party: usize, model: &dyn Machine| {
            model.graph().zip(self.context.network.machine(party).graph()).is_some_and(|(left, right)| {
                let (relation, limit) =
                    (Relation::Bisimulation(Bisimulation::Strong), Limit { memory, ..Limit::default() });
                compare(left.clone(), right.clone(), relation, limit) == Ok(Comparison::Holds)
            })
        };
        let mut models = self.implementations.iter().enumerate();
        *self.equals_specification.get_or_init(|| {
            models.all(|(party, model)| model.as_ref().is_none_or(|(model, _)| is_bisimilar(party, &**model)))
        })
    }
}
