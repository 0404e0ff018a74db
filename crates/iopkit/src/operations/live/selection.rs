//! Selects the implementations of each party, and prepares them to run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use iopkit_live::{
    Candidates, Interrupt, PartyAssignment, Recipe, SIMULATED_NAME, TestEnvironment, enter_private_network,
};

use super::error::{LiveError, MissingImplementation};
use crate::inputs::project::Project;
use crate::runtime::{Event, Observer};

const MAX_ASSIGNMENTS: usize = 10_000;

/// The names of recipes, by party. The name `played` ([`SIMULATED_NAME`]) selects iopkit's own simulator.
pub type ImplementationNames = BTreeMap<String, Vec<String>>;

pub struct Selection {
    candidates: BTreeMap<String, Candidates>,
    missing: Vec<MissingImplementation>,
}

impl Selection {
    /// A party that is not in `requested` gets every installed implementation, and the simulator.
    pub fn new(
        project: &Project,
        environments: &[TestEnvironment],
        requested: &ImplementationNames,
    ) -> Result<Self, LiveError> {
        let parties: BTreeSet<String> =
            environments.iter().flat_map(TestEnvironment::parties).map(ToString::to_string).collect();
        if let Some(party) = requested.keys().find(|&party| !parties.contains(party)) {
            return Err(LiveError::UnknownParty { party: party.clone(), available: Vec::from_iter(parties) });
        }
        let mut selection = Self { candidates: BTreeMap::new(), missing: Vec::new() };
        let mut bindings = Vec::new();
        for party in &parties {
            let names = requested.get(party);
            bindings.extend(find_recipes(project, party, names)?.into_iter().map(|recipe| (party, recipe)));
            let is_also_simulated = names.is_none_or(|names| names.iter().any(|name| name == SIMULATED_NAME));
            selection.candidates.insert(party.clone(), Candidates { real: Vec::new(), is_also_simulated });
        }
        Interrupt::handle_signals();
        let _pack = project.extract_pack()?;
        let probe_results =
            Recipe::run_probes(&bindings.iter().map(|(_, recipe)| recipe.as_ref()).collect::<Vec<_>>())?;
        for ((party, recipe), probe_result) in bindings.into_iter().zip(probe_results) {
            let Err(cause) = probe_result else {
                selection.candidates.entry(party.clone()).or_default().real.push(recipe.clone());
                continue;
            };
            let missing = MissingImplementation::new(recipe);
            if requested.contains_key(party) {
                return Err(LiveError::NotInstalled { implementation: missing, cause });
            } else if !selection.missing.contains(&missing) {
                selection.missing.push(missing);
            }
        }
        for environment in environments {
            let counts =
                environment.parties().map(|party| selection.candidates[party.as_str()].real.len().max(1));
            if counts.fold(1, usize::saturating_mul) > MAX_ASSIGNMENTS {
                let system = environment.name().to_string();
                return Err(LiveError::TooManyAssignments { system, limit: MAX_ASSIGNMENTS });
            }
        }
        Ok(selection)
    }

    pub fn recipes(&self) -> impl Iterator<Item = &Recipe> {
        self.candidates.values().flat_map(|party| &party.real).map(AsRef::as_ref)
    }

    /// Returns a note for each implementation that was skipped because it is not installed.
    pub fn describe_missing(&self) -> Vec<String> {
        self.missing.iter().map(ToString::to_string).collect()
    }

    pub fn list_assignments(&self, environment: &TestEnvironment) -> Vec<PartyAssignment> {
        let candidates = environment.parties().map(|party| self.candidates[party.as_str()].clone());
        PartyAssignment::all(&candidates.collect::<Vec<_>>())
    }

    /// Runs each `build` command once, and enters a private network namespace if a recipe sets `isolate`.
    /// Without root, that requires a single-threaded process.
    pub fn prepare_recipes(&self, observer: &Observer) -> Result<(), LiveError> {
        let mut built = BTreeSet::new();
        for recipe in self.recipes().filter(|recipe| built.insert(&recipe.build)) {
            recipe.build(&|line| observer.notify(Event::BuildOutput(line)))?;
        }
        let Some(isolated) = self.recipes().find(|recipe| recipe.isolate) else { return Ok(()) };
        let isolated = isolated.name.clone();
        match self.recipes().find(|recipe| !recipe.host.is_loopback() || !recipe.relay_host.is_loopback()) {
            Some(remote) => Err(LiveError::IsolatedWithRemote { isolated, remote: remote.name.clone() }),
            None => enter_private_network()
                .map_err(|error| LiveError::Isolation { implementation: isolated, source: error.into() }),
        }
    }
}

/// Returns the distinct recipes of `party` that have `names`, or all of them.
fn find_recipes<'a>(
    project: &'a Project,
    party: &String,
    names: Option<&Vec<String>>,
) -> Result<Vec<&'a Arc<Recipe>>, LiveError> {
    let recipes: Vec<_> = project.recipes.iter().filter(|recipe| recipe.parties.contains(party)).collect();
    let all_names: Vec<_> = recipes.iter().map(|recipe| recipe.name.clone()).collect();
    let mut seen = BTreeSet::from([SIMULATED_NAME]);
    let find_recipe = |name: &String| {
        recipes.iter().copied().find(|recipe| recipe.name == *name).ok_or_else(|| {
            LiveError::UnknownImplementation {
                party: party.clone(),
                name: name.clone(),
                available: [&all_names[..], &[SIMULATED_NAME.into()]].concat(),
            }
        })
    };
    names.unwrap_or(&all_names).iter().filter(|name| seen.insert(name)).map(find_recipe).collect()
}
