//! Turns a test into a fixed sequence of steps, for a tool that has no monitor.
//!
//! The tester walks the plan, and the outputs that the specifications allow at each step are computed in advance.

mod ports;
mod prediction;

use iopkit_ir::{EventLabel, MessageLabel};

pub use self::ports::PortTable;
pub use self::prediction::ExpectedOutputs;
use self::prediction::OutputPredictor;
use super::plan_walk::PlanWalk;
use crate::suite::{Action, Test};
use crate::tester::{TestContext, TestError, TestOutcome};

/// Ports are indexes into a [`PortTable`].
#[derive(Clone, Debug)]
pub enum LinearStep {
    Send {
        port: usize,
        message: MessageLabel,
    },
    /// Waits for `planned` on the only one of `ports` or, without it, for quiescence on all of them.
    Expect {
        ports: Vec<usize>,
        planned: Option<MessageLabel>,
        /// What is legal there. With `None`, anything may be.
        expected: Option<ExpectedOutputs>,
    },
}

/// Whether a tool that only gives stimuli and observes outputs can run `test`.
pub fn is_exportable(test: &Test) -> bool {
    test.played.is_empty()
        && test.plan.iter().all(|step| !matches!(step.action, Action::Drop | Action::Duplicate))
}

/// `test` must be [exportable](is_exportable), and `ports` must be the table of the system of `context`.
pub fn linearise_test(
    context: &TestContext,
    ports: &PortTable,
    test: &Test,
) -> Result<Vec<LinearStep>, TestError> {
    // A fixed sequence cannot delay a stimulus, so it sends each where the plan has it.
    let test = Test { race: true, ..test.clone() };
    let prepared = context.prepare_test(&test)?;
    let (mut walk, mut predictor, mut steps) =
        (PlanWalk::new(&prepared)?, OutputPredictor::new(&context.network.wiring, ports), Vec::new());
    while let Some(step) = walk.take_step() {
        let party = step.party.index();
        let (step_ports, message) = match step.label() {
            EventLabel::Event { port, message, .. } => {
                (Vec::from_iter(ports.find_port(party, port)), Some(message.clone()))
            }
            EventLabel::Delta => (ports.get_party_ports(party).collect(), None),
            _ => continue,
        };
        steps.push(match (step.action(), &step_ports[..], message) {
            (Action::Stimulus, &[port], Some(message)) => {
                predictor.add_stimulus(port, &message);
                LinearStep::Send { port, message }
            }
            (_, _, planned) => {
                let expected = predictor.predict_outputs(&step_ports, planned.as_ref());
                LinearStep::Expect { ports: step_ports, planned, expected }
            }
        });
    }
    match walk.tester.outcome() {
        Some(TestOutcome::Pass) => Ok(steps),
        _ => Err(TestError::IllegalPlan { test: test.name.clone() }),
    }
}
