//! Converts generated tests to a TTCN-3 module.
//!
//! An exported test has no monitor, so each verdict is computed in advance: it follows the plan, is inconclusive where
//! the specifications allow another output, and fails where they do not.

use iopkit_interop::drivers::{LinearStep, PortTable, is_exportable, linearise_test};
use iopkit_interop::suite::Test;
use iopkit_interop::tester::{TestContext, TestError};
use iopkit_ir::{Message, MessageLabel, Text, Value};
use iopkit_report::SIGNATURE;
use iopkit_ttcn3::{Export, ExportedStep, ExportedTest, Others};
use rayon::prelude::*;

use crate::inputs::LoadedSystem;

/// This many tests share one [`TestContext`] and its cache of steps.
const TESTS_PER_CONTEXT: usize = 256;

/// Omits the tests that are not [exportable](is_exportable).
pub fn build_module(module_name: &str, system: &LoadedSystem, tests: &[Test]) -> Result<Export, TestError> {
    let (wiring, compiled, ports) = (&system.wiring, system.compile_system(), PortTable::new(&system.wiring));
    let converter = StepConverter {
        has_records: system.declared.is_some(),
        fresh_fields: wiring.parties.iter().flat_map(|party| party.machine.fresh_fields()).collect(),
    };
    let convert_batch = |tests: &[Test]| {
        let context = TestContext::new(&compiled, wiring);
        let convert_test = |test: &Test| {
            let steps = linearise_test(&context, &ports, test)?
                .into_iter()
                .map(|step| converter.convert_step(step))
                .collect();
            Ok(ExportedTest { name: test.name.clone(), purpose: test.purpose.clone(), steps })
        };
        tests.iter().filter(|test| is_exportable(test)).map(convert_test).collect::<Vec<_>>()
    };
    let tests: Vec<_> = tests.par_chunks(TESTS_PER_CONTEXT).flat_map_iter(convert_batch).collect();
    Ok(Export {
        module: module_name.to_owned(),
        heading: format!("{SIGNATURE} from a generated suite."),
        ports: ports.list_names(wiring),
        has_records: converter.has_records,
        tests: tests.into_iter().collect::<Result<_, TestError>>()?,
    })
}

struct StepConverter {
    /// Whether messages have declared fields. A label of a model file has none.
    has_records: bool,
    /// The fields whose values an implementation chooses.
    fresh_fields: Vec<Text>,
}

impl StepConverter {
    fn convert_step(&self, step: LinearStep) -> ExportedStep {
        let (ports, planned, expected) = match step {
            LinearStep::Send { port, message } => {
                return ExportedStep::Send { port, message: self.convert_message(&message) };
            }
            LinearStep::Expect { ports, planned, expected } => (ports, planned, expected),
        };
        let list_alternatives = |&port: &usize| {
            let legal = expected.as_ref().map(|expected| {
                // With data, the samples represent all values, so only a message's name can be illegal.
                let outputs = expected.outputs.iter().filter(|(output_port, message)| {
                    *output_port == port && (self.has_records || Some(message) != planned.as_ref())
                });
                outputs.map(|(_, message)| self.convert_message(message).name().into()).collect()
            });
            Others { port, legal }
        };
        ExportedStep::Expect {
            planned: planned.as_ref().map(|message| (ports[0], self.build_template(message))),
            others: ports.iter().map(list_alternatives).collect(),
            may_be_silent: expected.as_ref().is_none_or(|expected| expected.may_be_quiescent),
        }
    }

    fn convert_message(&self, label: &MessageLabel) -> Message {
        if self.has_records { Message::clone(label) } else { Message::new(label.to_string()) }
    }

    /// Returns the message with a wildcard for each fresh field.
    fn build_template(&self, label: &MessageLabel) -> Message {
        let mut message = self.convert_message(label);
        for (_, value) in message.fields.iter_mut().filter(|(field, _)| self.fresh_fields.contains(field)) {
            *value = Value::Unknown;
        }
        message
    }
}
