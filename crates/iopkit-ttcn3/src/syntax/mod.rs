//! From text to syntax trees: the TTCN-3 core language, Titan's extensions and the C preprocessor.

pub(crate) mod ast;
mod directive_condition;
mod lexer;
mod parser;
mod preprocessor;

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Mutex, MutexGuard};

use bumpalo::Bump;
use hashbrown::HashSet;

use self::ast::Module;
use self::preprocessor::Preprocessor;
use crate::vocabulary::Vocabulary;

/// What is wrong, and on which line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Problem {
    pub line: u32,
    pub message: String,
}

/// Finds an included file, given its name and the including file.
pub(crate) trait Includes: Sync {
    /// Gives the file's number and its path.
    fn find(&self, name: &str, from: &Path) -> Option<(usize, &Path)>;

    fn text(&self, file: usize) -> Cow<'_, str>;
}

/// What the files of one program share while they are parsed.
pub(crate) struct Surroundings<'a> {
    /// The directives that come before each file.
    pub defines: &'a str,
    pub includes: &'a dyn Includes,
    pub vocabulary: &'a Mutex<Vocabulary>,
}

/// Parses one file. A definition with a problem is skipped, and the rest is kept.
pub(crate) fn parse<'a>(
    path: &Path,
    text: &str,
    surroundings: &Surroundings,
    arena: &'a Bump,
) -> (Vec<Module<'a>>, Vec<Problem>) {
    // A small vocabulary stays in the processor's cache, and needs no lock.
    let mut spellings = Vocabulary::for_text(text.len());
    let mut tokens = lexer::tokens(text, &mut spellings);
    let (mut skipped_words, mut problems) = (Vec::new(), Vec::new());
    if tokens.len() == 1 {
        return (Vec::new(), vec![Problem { line: 1, message: "the file holds no module".to_owned() }]);
    }
    let is_marked = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ttcnpp"));
    if is_marked || tokens.iter().any(|token| token.kind == lexer::Kind::Directive) {
        let defines = lexer::tokens(surroundings.defines, &mut spellings);
        let mut preprocessor = Preprocessor::new(surroundings.includes, &mut spellings);
        preprocessor.run(path, &defines);
        preprocessor.run(path, &tokens);
        preprocessor.output.extend(tokens.last());
        Preprocessor { output: tokens, skipped_words, problems, .. } = preprocessor;
    }
    let names = lock(surroundings.vocabulary).absorb(&spellings);
    let lexed = parser::Lexed { tokens: &tokens, spellings: &spellings, names: &names };
    let (mut modules, syntax_problems) = parser::modules(lexed, surroundings.vocabulary, arena);
    // Another build may use what this one leaves out.
    let skipped: HashSet<_> = skipped_words.iter().map(|word| names[word.index()]).collect();
    modules.iter_mut().for_each(|module| module.called.extend(&skipped));
    problems.extend(syntax_problems);
    (modules, problems)
}

fn lock(vocabulary: &Mutex<Vocabulary>) -> MutexGuard<'_, Vocabulary> {
    vocabulary.lock().expect("interning does not panic")
}
