//! Finds the functions that are written as a test's body and that nothing uses.
//!
//! A suite's habit of naming is learnt from the suite: if several tests `TC_x` each have a function `f_x`,
//! then an unused `f_y` belongs to `TC_y`.

use hashbrown::{HashMap, HashSet};

use super::names::Names;
use crate::program::{DefinitionId, ModuleId, Program, is_test};
use crate::syntax::ast::{BehaviourKind, DefinitionKind};
use crate::vocabulary::Name;

/// A function's name may have at most this many words before the part that it shares with its test.
const MAX_PREFIX_WORDS: usize = 2;
/// So many used functions must be named in one way for it to be a habit, unless they hold the test's whole name.
const MIN_HABIT: usize = 3;

/// The unused handlers in `modules`, each with the test that it is named after.
pub(super) fn unused(
    program: &Program,
    names: &mut Names,
    modules: &[ModuleId],
) -> Vec<(DefinitionId, DefinitionId)> {
    if modules.iter().any(|&module| program.module(module).has_errors) {
        return Vec::new();
    }
    let definitions = || modules.iter().flat_map(|&module| program.definitions(module));
    let mut tests: HashMap<String, Vec<(DefinitionId, usize)>> = HashMap::new();
    for (id, test) in definitions().filter(|(_, definition)| is_test(definition)) {
        for (words, stem) in
            stems(&program.vocabulary.text(test.name).to_ascii_lowercase()).enumerate().take(2)
        {
            tests.entry(stem.to_owned()).or_default().push((id, words));
        }
    }
    let called: HashSet<Name> =
        modules.iter().flat_map(|&module| &program.syntax(module).called).copied().collect();
    let mut habits: HashMap<(String, usize), usize> = HashMap::new();
    let mut candidates = Vec::new();
    for (id, function) in definitions() {
        if !matches!(&function.kind, DefinitionKind::Behaviour(code) if code.kind == BehaviourKind::Function && code.runs_on.is_some())
        {
            continue;
        }
        let name = program.vocabulary.text(function.name).to_ascii_lowercase();
        let named = stems(&name).take(MAX_PREFIX_WORDS + 1).find_map(|stem| {
            let &(test, dropped) =
                tests.get(stem)?.iter().min_by_key(|(test, _)| test.module != id.module)?;
            Some((test, (name[..name.len() - stem.len()].to_owned(), dropped)))
        });
        match named {
            Some((_, habit)) if called.contains(&function.name) => *habits.entry(habit).or_default() += 1,
            Some((test, habit)) => candidates.push((id, test, habit)),
            None => {}
        }
    }
    candidates.retain(|(id, _, habit)| {
        (habit.1 == 0 || habits.get(habit).is_some_and(|&count| count >= MIN_HABIT))
            && !is_used_elsewhere(program, names, *id)
    });
    candidates.into_iter().map(|(id, test, _)| (id, test)).collect()
}

/// The name, and what is left of it after each `_`.
fn stems(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |rest| Some(rest.split_once('_')?.1))
}

fn is_used_elsewhere(program: &Program, names: &mut Names, function: DefinitionId) -> bool {
    let name = program.definition(function).name;
    (0..program.modules.len() as ModuleId).any(|module| {
        program.syntax(module).called.contains(&name)
            && names.imports(module).iter().any(|import| import.0 == function.module)
    })
}
