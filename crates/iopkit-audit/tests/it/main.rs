mod against_naive;
mod limits;
mod rules;

use iopkit_audit::{ModelSuite, Suite};
use iopkit_lts::{Label, Lts, LtsBuilder, Model};

/// Reads transitions such as `0 p!a 1; 1 pass 1`. State 0 is the initial one.
fn lts(transitions: &str) -> Lts {
    let mut builder = LtsBuilder::default();
    for transition in transitions.split_terminator(';') {
        let words: Vec<&str> = transition.split_whitespace().collect();
        builder.add(words[0].parse().unwrap(), &Label::parse(words[1]), words[2].parse().unwrap());
    }
    builder.build(0)
}

/// The tests are named `t0`, `t1` and so on.
fn suite(tests: &[Lts]) -> Suite {
    let named: Vec<_> = tests.iter().enumerate().collect();
    let parts = named.chunks(3).map(|part| {
        let mut models = ModelSuite::default();
        part.iter().for_each(|&(at, test)| models.add(&format!("t{at}"), &Model::from(test.clone())));
        models
    });
    ModelSuite::joined(parts.collect()).finish()
}
