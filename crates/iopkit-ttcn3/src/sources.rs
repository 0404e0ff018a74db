//! Source files, and parsing many at once.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use bumpalo::Bump;
use hashbrown::HashMap;
use rayon::prelude::*;
use serde::Serialize;

use crate::syntax::ast::Module;
use crate::syntax::{self, Includes, Problem, Surroundings};
use crate::threads::on_large_stacks;
use crate::vocabulary::Vocabulary;

#[derive(Clone, Debug)]
pub struct Source {
    pub path: PathBuf,
    pub text: String,
    /// It only serves imports, and its tests are left alone.
    pub is_library: bool,
}

impl Source {
    /// The extensions of TTCN-3 files, in lower case.
    pub const EXTENSIONS: [&str; 4] = ["ttcn", "ttcn3", "ttcnpp", "ttcnin"];

    pub(crate) fn folder(&self) -> &Path {
        folder_of(&self.path)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{file}:{line}: {message}")]
pub struct SyntaxError {
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    pub message: String,
}

/// The errors that [`Program::parse`](crate::Program::parse) finds. It has each file `read` when its turn comes, and
/// keeps neither text nor syntax trees.
pub fn syntax_errors<E: Send>(
    paths: &[&Path],
    defines: &[String],
    read: impl Fn(&Path) -> Result<String, E> + Sync,
) -> Result<Vec<SyntaxError>, E> {
    let failures = Mutex::new(BTreeMap::new());
    let text = |file: usize| {
        let note = |error| drop(failures.lock().expect("a note does not panic").insert(file, error));
        Cow::Owned(read(paths[file]).map_err(note).unwrap_or_default())
    };
    let sizes = paths.iter().map(|path| path.metadata().map_or(0, |file| file.len() as usize));
    let files = Files::new(paths.iter().copied().zip(sizes).collect(), &text);
    let (errors, _) = files.share_out(defines, &mut arenas(), |arena, share, surroundings| {
        let parsed = share.map(|file| {
            arena.reset();
            (file, files.parse(file, surroundings, arena).1)
        });
        parsed.collect()
    });
    let first_failure = failures.lock().expect("a note does not panic").pop_first();
    first_failure
        .map_or_else(|| Ok(errors.into_iter().flat_map(|file| file.1).collect()), |failure| Err(failure.1))
}

pub(crate) type ParsedFile<'a> = (Vec<Module<'a>>, Vec<SyntaxError>);

/// One for each thread.
pub(crate) fn arenas() -> Vec<Bump> {
    (0..rayon::current_num_threads()).map(|_| Bump::new()).collect()
}

/// Gives what each file holds, with its index, and the names in all of them.
pub(crate) fn parse_files<'a>(
    sources: &[Source],
    defines: &[String],
    arenas: &'a mut [Bump],
) -> (Vec<(usize, ParsedFile<'a>)>, Vocabulary) {
    let text = |file: usize| Cow::Borrowed(sources[file].text.as_str());
    let files = Files::new(sources.iter().map(|source| (&*source.path, source.text.len())).collect(), &text);
    files.share_out(defines, arenas, |arena, share, surroundings| {
        let arena: &'a Bump = arena;
        share.map(|file| (file, files.parse(file, surroundings, arena))).collect()
    })
}

/// Files that are parsed together, by number.
struct Files<'f, 't> {
    /// Each one's path and size.
    all: Vec<(&'f Path, usize)>,
    by_name: HashMap<Option<&'f OsStr>, Vec<usize>>,
    text: &'f (dyn Fn(usize) -> Cow<'t, str> + Sync),
}

impl<'f, 't> Files<'f, 't> {
    fn new(all: Vec<(&'f Path, usize)>, text: &'f (dyn Fn(usize) -> Cow<'t, str> + Sync)) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        all.iter()
            .enumerate()
            .for_each(|(file, (path, _))| by_name.entry(path.file_name()).or_default().push(file));
        Self { all, by_name, text }
    }

    fn parse<'a>(&self, file: usize, surroundings: &Surroundings, arena: &'a Bump) -> ParsedFile<'a> {
        let path = self.all[file].0;
        let (modules, problems) = syntax::parse(path, &self.text(file), surroundings, arena);
        let error =
            |Problem { line, message }| SyntaxError { file: path.to_string_lossy().into(), line, message };
        (modules, problems.into_iter().map(error).collect())
    }

    /// Has each thread `work` with one arena through its share of the files, and sorts the results by file.
    fn share_out<'a, T: Send>(
        &self,
        defines: &[String],
        arenas: &'a mut [Bump],
        work: impl Fn(&'a mut Bump, &mut dyn Iterator<Item = usize>, &Surroundings) -> Vec<(usize, T)> + Sync,
    ) -> (Vec<(usize, T)>, Vocabulary) {
        let definitions = defines.iter().map(|define| define.split_once('=').unwrap_or((define, "1")));
        let defines: String = definitions.map(|(name, value)| format!("#define {name} {value}\n")).collect();
        let vocabulary = Mutex::new(Vocabulary::for_text(self.all.iter().map(|file| file.1).sum()));
        let surroundings = Surroundings { defines: &defines, includes: self, vocabulary: &vocabulary };
        let is_only_included =
            |path: &Path| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("ttcnin"));
        let mut order: Vec<usize> =
            (0..self.all.len()).filter(|&file| !is_only_included(self.all[file].0)).collect();
        // The largest go first, so that the threads finish together.
        order.sort_by_key(|&file| Reverse(self.all[file].1));
        let taken = AtomicUsize::new(0);
        let share = || std::iter::from_fn(|| order.get(taken.fetch_add(1, Ordering::Relaxed)).copied());
        let results = arenas
            .par_iter_mut()
            .with_max_len(1)
            .flat_map_iter(|arena| work(arena, &mut share(), &surroundings));
        let mut results: Vec<_> = on_large_stacks(|| results.collect());
        results.sort_unstable_by_key(|result| result.0);
        (results, vocabulary.into_inner().expect("interning does not panic"))
    }
}

impl Includes for Files<'_, '_> {
    fn find(&self, name: &str, from: &Path) -> Option<(usize, &Path)> {
        let candidates = self.by_name.get(&Path::new(name).file_name())?.iter().rev();
        candidates
            .map(|&file| (file, self.all[file].0))
            .max_by_key(|(_, path)| shared_folders(folder_of(path), from))
    }

    fn text(&self, file: usize) -> Cow<'_, str> {
        (self.text)(file)
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

/// How many folders two paths share from their start, less a little for each that `folder` goes on.
pub(crate) fn shared_folders(folder: &Path, other: &Path) -> (usize, isize) {
    let shared = folder.components().zip(other.components()).take_while(|(one, other)| one == other).count();
    (shared, -(folder.components().count() as isize))
}
