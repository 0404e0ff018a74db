//! A saved replay refers to the specification's secret constants by index, and does not contain them.

use iopkit_interop::suite::Test;
use iopkit_ir::{EventLabel, System};

/// Returns each secret literal of `system` with the literal that refers to it.
fn list_references(system: &System) -> impl Iterator<Item = (String, String)> {
    let literals = system.list_secret_literals().into_iter().enumerate();
    literals.map(|(index, literal)| (literal, format!("\"<secret {index}>\"")))
}

/// Replaces the secret constants of `system` in `test` by references.
pub(crate) fn insert_secret_references(system: &System, test: Test) -> Test {
    list_references(system).fold(test, |test, (literal, reference)| replace_text(test, &literal, &reference))
}

/// Replaces the references in the `test` of a saved replay by the secret constants of `system`.
pub fn resolve_secret_references(system: &System, test: Test) -> Test {
    list_references(system).fold(test, |test, (literal, reference)| replace_text(test, &reference, &literal))
}

fn replace_text(mut test: Test, old: &str, new: &str) -> Test {
    let purposes = test.derived.iter_mut().map(|derived| &mut derived.purpose).chain([&mut test.purpose]);
    for text in purposes.chain(test.aims.iter_mut().map(|aim| &mut aim.text)) {
        *text = text.replace(old, new);
    }
    for step in &mut test.plan {
        let label = step.label.to_string();
        if label.contains(old) {
            step.label = EventLabel::parse(&label.replace(old, new));
        }
    }
    test
}
