//! Assigns each party of a run to a real implementation or to the simulator.

use std::collections::HashSet;
use std::sync::Arc;

use iopkit_interop::suite::Test;

use super::environment::TestEnvironment;
use crate::recipe::{Recipe, SIMULATED_NAME};

/// The implementation of each party, or `None` if the party is simulated.
#[derive(Clone, Debug)]
pub struct PartyAssignment(pub Vec<Option<Arc<Recipe>>>);

/// The implementations to try for one party.
#[derive(Clone, Debug, Default)]
pub struct Candidates {
    pub real: Vec<Arc<Recipe>>,
    /// Also simulate this party in tests that do not require it, which tests each other party in isolation.
    pub is_also_simulated: bool,
}

impl PartyAssignment {
    /// Every combination of real implementations, plus each implementation alone among simulated parties. A
    /// party with no candidate is always simulated.
    pub fn all(candidates: &[Candidates]) -> Vec<Self> {
        let mut assignments = vec![Vec::new()];
        for party in candidates {
            let mut choices: Vec<_> = party.real.iter().cloned().map(Some).collect();
            if choices.is_empty() {
                choices.push(None);
            }
            let extend = |assignment: Vec<_>| {
                choices.iter().map(move |choice| [&assignment[..], std::slice::from_ref(choice)].concat())
            };
            assignments = assignments.into_iter().flat_map(extend).collect();
        }
        for (party, party_candidates) in candidates.iter().enumerate() {
            let mut others = candidates.iter().enumerate().filter(|(other, _)| *other != party);
            if others.all(|(_, other)| other.is_also_simulated || other.real.is_empty()) {
                let alone = |recipe: &Arc<Recipe>| {
                    (0..candidates.len()).map(|index| (index == party).then(|| recipe.clone())).collect()
                };
                assignments.extend(party_candidates.real.iter().map(alone));
            }
        }
        let mut seen = HashSet::new();
        assignments
            .into_iter()
            .map(Self)
            .filter(|assignment| assignment.has_real_party() && seen.insert(assignment.name()))
            .collect()
    }

    /// Returns this assignment with the parties in `test.played` simulated, or `None` if the test would then
    /// check no real party.
    pub fn for_test(&self, environment: &TestEnvironment, test: &Test) -> Option<Self> {
        let bindings = environment.parties().zip(&self.0);
        let assignment = Self(
            bindings.map(|(party, recipe)| recipe.clone().filter(|_| !test.played.contains(party))).collect(),
        );
        let is_real =
            |party: &str| environment.party(party).is_none_or(|party| assignment.0[party].is_some());
        let targets_only_simulated = test.played.is_empty()
            && !test.aims.is_empty()
            && !test.aims.iter().any(|aim| is_real(&aim.party));
        (assignment.has_real_party() && !targets_only_simulated).then_some(assignment)
    }

    pub fn implementation(&self, party: usize) -> &str {
        self.0[party].as_ref().map_or(SIMULATED_NAME, |recipe| &recipe.name)
    }

    /// The implementation names joined with `+`, in party order.
    pub fn name(&self) -> String {
        (0..self.0.len()).map(|party| self.implementation(party)).collect::<Vec<_>>().join("+")
    }

    /// Each party's name and its implementation's.
    pub(crate) fn list_implementations(&self, environment: &TestEnvironment) -> Vec<(String, String)> {
        environment
            .parties()
            .enumerate()
            .map(|(party, name)| (name.to_string(), self.implementation(party).into()))
            .collect()
    }

    fn has_real_party(&self) -> bool {
        self.0.iter().any(Option::is_some)
    }
}
