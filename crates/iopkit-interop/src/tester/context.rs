//! The data that runs share: the caches of a system, and a test resolved against it.

use std::cell::{OnceCell, RefCell, RefMut};
use std::rc::Rc;

use iopkit_ir::{EventLabel, PartyId, Purpose, PurposeError, System, Text, Vocabulary, Wiring};
use iopkit_lts::MemoryBudget;

use super::script::{ScriptStep, build_script};
use crate::monitor::MonitorAutomaton;
use crate::network::Network;
use crate::parties::Parties;
use crate::suite::{Action, Test};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TestError {
    #[error("test `{test}`: {cause}")]
    Purpose { test: String, cause: PurposeError },
    #[error("the test `{test}` does not fit the specification: it has no party `{party}`")]
    UnknownParty { test: String, party: Text },
    #[error("the test `{test}` does not fit the specification: {party} has no port for `{label}`")]
    UnknownPort { test: String, party: Text, label: EventLabel },
    #[error("the test `{test}` does not fit the specification: its plan is not a legal run")]
    IllegalPlan { test: String },
}

/// Caches the steps of one system's parties and of their monitors. Use one for many tests on one thread.
pub struct TestContext {
    system: System,
    pub(crate) network: Network,
    vocabulary: OnceCell<Vocabulary>,
    automaton: OnceCell<RefCell<MonitorAutomaton>>,
}

impl TestContext {
    /// `wiring` must be that of `system`, though its bound may differ.
    pub fn new(system: &System, wiring: &Wiring) -> Self {
        Self::with_labels(system, wiring, [])
    }

    /// As [`new`](Self::new), with further events that models of implementations have, each with its party's index.
    pub(crate) fn with_labels(
        system: &System,
        wiring: &Wiring,
        labels: impl IntoIterator<Item = (usize, EventLabel)>,
    ) -> Self {
        let network = Parties::new(wiring, labels).into();
        Self { system: system.clone(), network, vocabulary: OnceCell::new(), automaton: OnceCell::new() }
    }

    pub fn system(&self) -> &System {
        &self.system
    }

    /// Starts a new budget for the searches of the following runs.
    pub fn reset_memory(&self, budget: MemoryBudget) {
        self.network.memory.reset(budget);
    }

    pub fn prepare_test<'a>(&'a self, test: &'a Test) -> Result<PreparedTest<'a>, TestError> {
        let find_party = |party: &Text| {
            let index = self.get_vocabulary().party(party);
            index
                .map(PartyId::from_index)
                .map_err(|_| TestError::UnknownParty { test: test.name.clone(), party: party.clone() })
        };
        let parties: Vec<_> =
            test.plan.iter().map(|step| find_party(&step.party)).collect::<Result<_, _>>()?;
        let script = build_script(&self.system, parties.into_iter().zip(test.plan.iter().cloned()));
        if let Some(ScriptStep { plan_step, .. }) = script.iter().find(|step| !self.has_port(step)) {
            let (party, label) = (plan_step.party.clone(), plan_step.label.clone());
            return Err(TestError::UnknownPort { test: test.name.clone(), party, label });
        }
        let controlled = test.played.iter().map(find_party).collect::<Result<_, _>>()?;
        Ok(PreparedTest { context: self, test, script: script.into(), controlled, purpose: OnceCell::new() })
    }

    fn has_port(&self, step: &ScriptStep) -> bool {
        let is_linked = step.endpoint.map(|endpoint| self.system.find_link(endpoint).is_some());
        match step.action() {
            Action::Internal | Action::Quiescence => true,
            Action::Stimulus | Action::Response => is_linked == Some(false),
            Action::Send | Action::Receive | Action::Drop | Action::Duplicate => is_linked == Some(true),
        }
    }

    fn get_vocabulary(&self) -> &Vocabulary {
        self.vocabulary.get_or_init(|| Vocabulary::from_wiring(&self.network.wiring))
    }

    pub(super) fn borrow_automaton(&self) -> RefMut<'_, MonitorAutomaton> {
        self.automaton.get_or_init(|| MonitorAutomaton::new(&self.system).into()).borrow_mut()
    }
}

/// A test whose parties and ports have been resolved.
pub struct PreparedTest<'a> {
    pub(crate) context: &'a TestContext,
    pub(crate) test: &'a Test,
    pub(crate) script: Rc<[ScriptStep]>,
    /// The parties whose optional outputs and violations the plan relies on. They are never judged.
    pub(crate) controlled: Vec<PartyId>,
    purpose: OnceCell<Result<Purpose, PurposeError>>,
}

impl PreparedTest<'_> {
    /// Parses the purpose on first use, since a timed run that follows its plan may never need it.
    pub(super) fn parse_purpose(&self) -> Result<&Purpose, TestError> {
        let purpose = self
            .purpose
            .get_or_init(|| Purpose::parse_with(&self.test.purpose, self.context.get_vocabulary()));
        purpose
            .as_ref()
            .map_err(|cause| TestError::Purpose { test: self.test.name.clone(), cause: cause.clone() })
    }

    /// Returns the number of visible steps after which a run stops planning again.
    pub fn compute_step_limit(&self) -> usize {
        3 * self.script.iter().filter(|step| step.is_visible()).count() + 10
    }
}
