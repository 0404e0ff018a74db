//! Test generation: for one purpose, or to cover the specifications.

mod cover;
mod data;
mod global;
mod graph_cover;

mod mutants;

mod schedule;
mod scoring;
mod walk;

pub use self::cover::{CoverOptions, Covered, Strength, cover};
use iopkit_ir::{Purpose, Wiring};

use self::global::Composition;
use self::schedule::Schedule;
use crate::configuration::Configuration;
use crate::network::Network;
use crate::parties::Move;
use crate::planner::{BeliefCache, Guide, PlanPermissions, Planner};
use crate::purpose::Goal;
use crate::suite::Test;
use crate::{Extent, Limits};

pub use self::mutants::{Mutant, Mutants};

pub use self::walk::random_walk;

/// The states spent on looking for a run that excuses no party, when the first run found does.
const CAREFUL_STATES: usize = 20_000;

/// The states of the exhaustive search of a specification with data, once the search by novelty has failed.
const DATA_STATES: usize = 200_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// Searches on the fly, guided by each party's own graph.
    #[default]
    Bilateral,
    /// Builds the composition first.
    Global,
}

/// Why there is no test for a purpose.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// No run meets it. For a sequence, this holds the first event that cannot follow, counted from 1.
    Infeasible(Option<(usize, String)>),
    /// No run was found, but the search was cut short.
    Undecided(Extent),
}

/// Plans one test that meets `purpose`.
pub fn for_purpose(
    wiring: &Wiring,
    name: &str,
    purpose: &Purpose,
    method: Method,
    limits: &Limits,
) -> Result<Test, Refusal> {
    let network = Network::within(wiring, limits);
    let generator = Generator::new(&network, limits);
    let guide = Guide::new(Goal::new(&network, purpose));
    if method == Method::Bilateral
        && !network.are_graphs()
        && let Some(test) = data::purpose_test(&generator, name, &guide.goal)
    {
        return Ok(test);
    }
    let limits = &limits.at_most(if network.are_graphs() || method == Method::Global {
        usize::MAX
    } else {
        DATA_STATES
    });
    let composition = (method == Method::Global).then(|| Composition::build(&guide.goal, limits));
    let plan = |guide: &Guide| {
        composition
            .as_ref()
            .map_or_else(|| generator.plan(guide, limits), |whole| whole.plan(&guide.goal, limits))
    };
    match plan(&guide) {
        Ok(run) => Ok(generator.purpose_test(name, &guide, &run)),
        Err(extent) if !extent.is_complete() => Err(Refusal::Undecided(extent)),
        Err(_) if !purpose.is_sequence => Err(Refusal::Infeasible(None)),
        Err(_) => {
            let lengths: Vec<usize> = (1..purpose.states.len() - 1).collect();
            let may_be_feasible = |&length: &usize| {
                let prefix = purpose.prefix(length);
                !plan(&Guide::new(Goal::new(&network, &prefix))).is_err_and(|extent| extent.is_complete())
            };
            let first = lengths.partition_point(may_be_feasible);
            Err(Refusal::Infeasible(Some((first + 1, purpose.states[first].text.clone()))))
        }
    }
}

struct Generator<'a> {
    network: &'a Network,
    beliefs: BeliefCache<'a>,
    limits: &'a Limits,
}

impl<'a> Generator<'a> {
    fn new(network: &'a Network, limits: &'a Limits) -> Self {
        Self { network, beliefs: BeliefCache::new(network), limits }
    }

    fn plan(&self, guide: &Guide, limits: &Limits) -> Result<Vec<Move>, Extent> {
        let everyone: Vec<usize> = (0..self.network.count()).collect();
        let planner = Planner {
            guide,
            permissions: PlanPermissions { played: &everyone, link_faults: true },
            tracked: None,
        };
        planner.plan(&[Configuration::default()], limits)
    }

    /// A run in which none of `parties` is excused.
    fn plan_carefully(&self, guide: &Guide, parties: &[usize]) -> Option<Vec<Move>> {
        let planner = Planner {
            guide,
            permissions: PlanPermissions { played: &[], link_faults: false },
            tracked: Some((&self.beliefs, parties)),
        };
        planner.plan(&[Configuration::default()], &self.limits.at_most(CAREFUL_STATES)).ok()
    }

    /// Leaves out of a run what the purpose does not depend on.
    fn trim(&self, goal: &Goal, run: &[Move]) -> Vec<Move> {
        let trimmed = goal.witnesses(run).map(|marks| self.network.causal_past(run, marks));
        trimmed.filter(|trimmed| goal.witnesses(trimmed).is_some()).unwrap_or_else(|| run.to_vec())
    }

    fn schedule(&self, run: &[Move]) -> Schedule {
        Schedule::new(self.network, &self.beliefs, run)
    }

    fn purpose_test(&self, name: &str, guide: &Guide, run: &[Move]) -> Test {
        let mut schedule = self.schedule(&self.trim(&guide.goal, run));
        if !schedule.excused.is_empty()
            && let Some(run) = self.plan_carefully(guide, &Vec::from_iter(0..self.network.count()))
        {
            schedule = self.schedule(&run);
        }
        self.test(name, &guide.goal, &schedule)
    }

    fn test(&self, name: &str, goal: &Goal, schedule: &Schedule) -> Test {
        Test {
            derived: goal.derive(&schedule.run),
            ..schedule.test(self.network, name.to_owned(), goal.purpose.to_string())
        }
    }
}
