//! A plan as steps to execute, and how far a run has got through them.

use iopkit_ir::{Endpoint, EventLabel, MessageLabel, PartyId, StepKind, System};
use smallvec::SmallVec;

use crate::suite::{Action, PlanStep};

#[derive(Clone, Debug)]
pub struct ScriptStep {
    pub party: PartyId,
    /// `None` if the step is on no port.
    pub endpoint: Option<Endpoint>,
    pub plan_step: PlanStep,
    /// For a reception, a loss or a duplication, the index of the step that sends the message.
    pub(super) sent_by: Option<usize>,
    /// For a send, how many copies the plan delivers.
    pub(super) copies: u8,
}

impl ScriptStep {
    pub fn action(&self) -> Action {
        self.plan_step.action
    }

    pub fn label(&self) -> &EventLabel {
        &self.plan_step.label
    }

    pub fn message(&self) -> Option<&MessageLabel> {
        self.label().message()
    }

    pub fn is_output(&self) -> bool {
        matches!(self.action(), Action::Send | Action::Response)
    }

    pub fn is_timeout(&self) -> bool {
        self.action() == Action::Internal && self.plan_step.step_kind == StepKind::Timeout
    }

    /// Whether the tester observes the step or causes it, even if it does not control the links.
    pub fn is_visible(&self) -> bool {
        self.is_output()
            || self.is_timeout()
            || matches!(self.action(), Action::Stimulus | Action::Quiescence)
    }
}

/// Resolves the ports of `plan`, and pairs each reception with its send.
pub(super) fn build_script(
    system: &System,
    plan: impl Iterator<Item = (PartyId, PlanStep)>,
) -> Vec<ScriptStep> {
    let mut script: Vec<ScriptStep> = Vec::new();
    // The sends that are in flight, once for each copy.
    let mut in_flight: Vec<usize> = Vec::new();
    for (party, plan_step) in plan {
        let endpoint = match &plan_step.label {
            EventLabel::Event { port, .. } => system.find_port(party, port),
            _ => None,
        };
        let mut step = ScriptStep { party, endpoint, plan_step, sent_by: None, copies: 1 };
        if matches!(step.action(), Action::Receive | Action::Drop | Action::Duplicate)
            && let Some(index) = find_send(system, &script, &in_flight, &step)
        {
            let send = in_flight[index];
            step.sent_by = Some(send);
            if step.action() == Action::Duplicate {
                script[send].copies = script[send].copies.saturating_add(1);
                in_flight.insert(index, send);
            } else {
                script[send].copies -= u8::from(step.action() == Action::Drop);
                in_flight.remove(index);
            }
        }
        in_flight.extend((step.action() == Action::Send).then_some(script.len()));
        script.push(step);
    }
    script
}

/// Returns the index in `in_flight` of the oldest send of the message that `reception` takes. In a shrunk plan that
/// send may be gone, and then one of the same kind serves.
fn find_send(
    system: &System,
    script: &[ScriptStep],
    in_flight: &[usize],
    reception: &ScriptStep,
) -> Option<usize> {
    let (sender, message) = (system.find_peer(reception.endpoint?), reception.message()?);
    let find = |is_match: &dyn Fn(&MessageLabel) -> bool| {
        in_flight
            .iter()
            .position(|&send| script[send].endpoint == sender && script[send].message().is_some_and(is_match))
    };
    find(&|sent| sent == message).or_else(|| find(&|sent| sent.kind == message.kind))
}

/// The position of a run in its script. Steps before `cursor` were completed unless they are listed as skipped.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct ScriptProgress {
    pub cursor: usize,
    /// The steps from `cursor` on that have already been observed, in order.
    observed_early: SmallVec<usize, 2>,
    skipped: Vec<usize>,
    /// The skipped steps that were observed afterwards.
    observed_late: Vec<usize>,
}

impl ScriptProgress {
    pub fn at_step(cursor: usize) -> Self {
        Self { cursor, ..Self::default() }
    }

    pub fn is_complete(&self, index: usize) -> bool {
        if index < self.cursor {
            !self.is_skipped(index) || self.observed_late.contains(&index)
        } else {
            self.observed_early.contains(&index)
        }
    }

    pub fn is_skipped(&self, index: usize) -> bool {
        self.skipped.binary_search(&index).is_ok()
    }

    /// Iterates in order over the steps that are not complete, in a script of `length` steps.
    pub fn iter_incomplete(&self, length: usize) -> impl DoubleEndedIterator<Item = usize> {
        self.skipped.iter().copied().chain(self.cursor..length).filter(|&index| !self.is_complete(index))
    }

    pub fn mark_observed(&mut self, index: usize) {
        if index < self.cursor {
            self.observed_late.push(index);
        } else if let Err(position) = self.observed_early.binary_search(&index) {
            self.observed_early.insert(position, index);
        }
    }

    pub fn complete_step(&mut self) {
        self.observed_early.retain(|index| *index != self.cursor);
        self.cursor += 1;
    }

    pub fn skip_step(&mut self) {
        self.skipped.push(self.cursor);
        self.cursor += 1;
    }
}
