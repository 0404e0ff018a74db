//! Scores a suite on mutants of an `.iop` specification: roles with one transition missing or leading to a wrong state.

use std::sync::Arc;

use hashbrown::HashMap;
use iopkit_ir::evaluator::Expr;
use iopkit_ir::role::{Modality, Role};
use iopkit_ir::{Guarantees, PartyId, PartySimulator, RuleId, System};
use serde::Serialize;

use super::virtual_time::{SimulatedImplementation, run_in_virtual_time};
use crate::monitor::Severity;
use crate::suite::Test;
use crate::tester::{PreparedTest, TestContext, TestError, TimedOptions};

/// With more mutants than this, an evenly spread sample is tried.
const MAX_TRIED: usize = 500;

/// The result of a suite on mutants with one wrong output, one wrong target or one missing transition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct MutationScore {
    pub total: usize,
    /// All of them, or a sample.
    pub tried: usize,
    /// The tester gives FAIL in some run of some test.
    pub killed: usize,
    /// No run within the bound can end in FAIL. Only the strongest suite for model files looks for these.
    pub unkillable: usize,
}

#[derive(Clone, Copy)]
struct Mutation {
    party: PartyId,
    rule: RuleId,
    /// With `None`, the transition is missing.
    target: Option<usize>,
}

impl Mutation {
    fn apply_to(self, role: &Role) -> Role {
        let mut role = role.clone();
        let transitions = role.machines.iter_mut().flat_map(|machine| &mut machine.transitions);
        for transition in transitions.filter(|transition| transition.rule == self.rule) {
            match self.target {
                Some(_) => transition.target = self.target,
                None => transition.condition = Expr::FALSE,
            }
        }
        role.specialise(Guarantees::ALL)
    }
}

/// Runs each mutant as the only implementation, in virtual time, on the tests whose plans take its mutated rule.
/// A mutant is killed if it fails a test that the original role does not fail.
pub fn score_role_mutants(system: &System, tests: &[Test]) -> Result<MutationScore, TestError> {
    let context = TestContext::new(system, &system.wiring());
    let tests: Vec<_> = tests.iter().map(|test| context.prepare_test(test)).collect::<Result<_, _>>()?;
    let mutations = list_mutations(system);
    let sample = mutations.iter().step_by(mutations.len().div_ceil(MAX_TRIED).max(1));
    let (mut score, mut original_failures) = (
        MutationScore { total: mutations.len(), tried: sample.len(), ..MutationScore::default() },
        HashMap::new(),
    );
    for &mutation @ Mutation { party, rule, .. } in sample {
        let (original, mutant) = (
            system.definition().parties[party].specialised_role(Guarantees::ALL),
            Arc::new(mutation.apply_to(system.role(party))),
        );
        let takes_rule = |test: &PreparedTest| {
            test.script.iter().any(|step| step.party == party && step.plan_step.rules.contains(&rule))
        };
        let mut relevant = tests
            .iter()
            .enumerate()
            .filter(|(_, test)| !test.controlled.contains(&party) && takes_rule(test));
        score.killed += usize::from(relevant.any(|(index, test)| {
            is_failed_by(test, party, &mutant)
                && !*original_failures
                    .entry((index, party))
                    .or_insert_with(|| is_failed_by(test, party, &original))
        }));
    }
    Ok(score)
}

fn is_failed_by<'a>(test: &'a PreparedTest<'a>, party: PartyId, role: &Arc<Role>) -> bool {
    let mut faults = test.context.system().links().iter().map(|link| link.faults);
    let uses_datagrams = faults.any(|faults| faults.lossy || faults.duplicating || faults.reordering);
    let mut implementation =
        SimulatedImplementation::new(party, PartySimulator::new(role.clone(), party, None));
    let record = run_in_virtual_time(
        test,
        TimedOptions { uses_datagrams, ..TimedOptions::default() },
        &mut [(party, &mut implementation)],
    );
    record.is_ok_and(|record| record.findings.iter().any(|finding| finding.severity == Severity::Fail))
}

/// Mutates only what an implementation must do: an optional output may be missing, and a prohibition is no behaviour.
fn list_mutations(system: &System) -> Vec<Mutation> {
    let mut mutations = Vec::new();
    for (party, definition) in PartyId::enumerate(&system.definition().parties) {
        let role = definition.specialised_role(Guarantees::ALL);
        for machine in &role.machines {
            for transition in
                machine.transitions.chunk_by(|left, right| left.rule == right.rule).map(|group| &group[0])
            {
                if matches!(transition.modality, Modality::Plain | Modality::Must)
                    && role.rules[transition.rule].is_coverable
                {
                    let wrong_targets = (0..machine.states.len())
                        .filter(|&state| transition.target.is_some_and(|target| target != state));
                    mutations.extend(wrong_targets.map(Some).chain([None]).map(|target| Mutation {
                        party,
                        rule: transition.rule,
                        target,
                    }));
                }
            }
        }
    }
    mutations
}
