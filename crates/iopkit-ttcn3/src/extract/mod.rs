//! Turns test cases into test models by partial evaluation.
//!
//! What is known is computed. Module parameters, received values and random values stay symbols, and a
//! branch on one is a condition in the model.

mod alts;
mod calls;
mod comments;
mod components;
mod control;
mod deferred;
mod evaluator;
mod expressions;
mod finish;
mod flow;
mod handlers;
mod loops;
mod meaning;
mod memo;
mod modification;
mod names;
mod operations;
mod paths;
mod statements;
mod types;
mod variables;

use std::path::Path;

use iopkit_audit::{Position, Suite, Test, UnusedHandler};
use rayon::prelude::*;

use self::evaluator::{Evaluator, MAY_FAIL, UNSEEN_CODE};
use self::finish::Alphabet;
use self::meaning::{Link, TermMeaning};
use crate::program::{DefinitionId, ModuleId, Program, is_test};
use crate::threads::on_large_stacks;
use crate::vocabulary::word;

/// What cannot be inferred from a suite. Each entry is a function's name.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Started on a component, these are part of the environment, and only their start is an event.
    pub environment: Vec<String>,
    /// Started on a component, these are the test's own behaviour, even if they look like servers.
    pub behaviour: Vec<String>,
    /// Calls of these only log, and are left out.
    pub ignore: Vec<String>,
}

/// A call, and the chain of calls that led to it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Caller {
    outer: Option<u32>,
    call_line: u32,
    definition: DefinitionId,
}

impl Program {
    /// Models each suite, in parallel, and hands it to `use_suite`. A suite is the tests of one folder.
    /// Only the tests whose `Module.testcase` names are `wanted` are modelled.
    pub fn map_suites<T: Send>(
        &self,
        options: &Options,
        wanted: impl Fn(&str) -> bool + Sync,
        use_suite: impl Fn(Suite) -> T + Sync,
    ) -> Vec<T> {
        let mut suites: Vec<(usize, &Path, &[ModuleId])> =
            self.suites().enumerate().map(|(at, (folder, modules))| (at, folder, modules)).collect();
        // The largest go first, so that the threads finish together.
        suites.sort_by_cached_key(|suite| {
            std::cmp::Reverse(suite.2.iter().map(|&module| self.source(module).text.len()).sum::<usize>())
        });
        let mut results: Vec<(usize, T)> = on_large_stacks(|| {
            let work = suites.into_iter().par_bridge();
            work.map(|(at, folder, modules)| (at, use_suite(self.suite(folder, modules, options, &wanted))))
                .collect()
        });
        results.sort_unstable_by_key(|result| result.0);
        results.into_iter().map(|result| result.1).collect()
    }

    fn suite(
        &self,
        folder: &Path,
        modules: &[ModuleId],
        options: &Options,
        wanted: &impl Fn(&str) -> bool,
    ) -> Suite {
        let mut evaluator = Evaluator::new(self, folder, options);
        let definitions = || modules.iter().flat_map(|&module| self.definitions(module));
        for (id, _) in definitions().filter(|(_, definition)| definition.name == word!("control")) {
            evaluator.run_control_part(id);
        }
        let allowances = comments::allowances(self, modules);
        let allowed = |id| allowances.get(&id).cloned().unwrap_or_default();
        let (mut alphabet, mut ids, mut tests) = (Alphabet::default(), Vec::new(), Vec::new());
        for (id, definition) in definitions().filter(|(_, definition)| is_test(definition)) {
            let name = self.qualified_name(id);
            if !wanted(&name) {
                continue;
            }
            let invocation = evaluator.evaluate_invocation(id);
            evaluator.run_test(id);
            let graph = evaluator.finish(&mut alphabet);
            let loss = evaluator.run.loss.or_else(|| evaluator.terms.loss(invocation?));
            ids.push(id);
            tests.push(Test {
                name,
                file: self.module(id.module).file.clone(),
                lines: definition.first_line..=definition.last_line,
                graph,
                partial: loss.map(|limit| limit.to_string()),
                checks_elsewhere: evaluator.run.checks & MAY_FAIL != 0,
                calls_unseen_code: evaluator.run.checks & UNSEEN_CODE != 0,
                selection: evaluator.get_selection(id).index() as u32,
                interface: evaluator.get_interface(id).index() as u32,
                invocation: invocation.map(|term| term.index() as u32),
                allowed: allowed(id),
            });
        }
        let unused =
            handlers::unused(self, &mut evaluator.names, modules).into_iter().filter_map(|(id, test)| {
                let (file, line) = (self.module(id.module).file.clone(), self.definition(id).first_line);
                let position = Position { file, line, scope: self.qualified_name(id) };
                Some(UnusedHandler {
                    position,
                    last_line: self.definition(id).last_line,
                    test: ids.binary_search(&test).ok()?,
                    allowed: allowed(id),
                })
            });
        let unused_handlers = unused.collect();
        let links =
            evaluator.caches.chains.callers.iter().map(|&Caller { outer, call_line, definition }| Link {
                outer,
                call_line,
                file: self.module(definition.module).file.clone(),
                scope: self.definition(definition).name,
            });
        let meaning = TermMeaning { links: links.collect(), terms: evaluator.terms, labels: alphabet.labels };
        Suite { tests, events: alphabet.events, meaning: Box::new(meaning), unused_handlers }
    }
}
