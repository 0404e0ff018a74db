//! A set of parsed files, and the suites in it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bumpalo::Bump;
use hashbrown::HashMap;
use self_cell::{MutBorrow, self_cell};
use smallvec::SmallVec;

use crate::sources::{Source, SyntaxError, arenas, parse_files};
use crate::syntax::ast::{BehaviourKind, Definition, DefinitionKind, Module};
use crate::vocabulary::{Name, Vocabulary};

pub(crate) type ModuleId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct DefinitionId {
    pub module: ModuleId,
    pub index: u32,
}

pub(crate) struct LoadedModule {
    pub source: usize,
    pub file: Arc<str>,
    pub has_tests: bool,
    pub has_errors: bool,
}

type Modules<'a> = Vec<Module<'a>>;

self_cell! {
    /// The syntax of every module, and the arenas that hold it.
    struct Trees {
        owner: MutBorrow<Vec<Bump>>,
        #[covariant]
        dependent: Modules,
    }
}

/// Parsed TTCN-3 files. Imports need not resolve.
pub struct Program {
    pub(crate) sources: Vec<Source>,
    pub(crate) modules: Vec<LoadedModule>,
    trees: Trees,
    pub(crate) vocabulary: Arc<Vocabulary>,
    pub(crate) modules_named: HashMap<Name, Vec<ModuleId>>,
    /// Made on first use, which a check of the syntax alone does not come to.
    modules_defining: OnceLock<HashMap<Name, SmallVec<ModuleId, 4>>>,
    /// The modules of each folder that holds tests. There are none for a suite that is not audited.
    suites: BTreeMap<PathBuf, Vec<ModuleId>>,
    syntax_errors: Vec<SyntaxError>,
}

impl Program {
    /// Each of `defines` is `NAME` or `NAME=VALUE`, as for a C preprocessor.
    pub fn parse(sources: Vec<Source>, defines: &[String]) -> Self {
        let (mut modules, mut modules_named, mut syntax_errors) =
            (Vec::new(), HashMap::<_, Vec<_>>::new(), Vec::new());
        let mut vocabulary = None;
        let trees = Trees::new(MutBorrow::new(arenas()), |arenas| {
            let mut trees = Vec::new();
            let (files, names) = parse_files(&sources, defines, arenas.borrow_mut());
            vocabulary = Some(Arc::new(names));
            for (source, (found, errors)) in files {
                let file: Arc<str> = sources[source].path.to_string_lossy().into();
                for syntax in found {
                    modules_named.entry(syntax.name).or_default().push(modules.len() as ModuleId);
                    let (has_tests, has_errors) =
                        (syntax.definitions.iter().any(is_test), !errors.is_empty());
                    modules.push(LoadedModule { source, file: file.clone(), has_tests, has_errors });
                    trees.push(syntax);
                }
                syntax_errors.extend(errors);
            }
            trees
        });
        let mut suites: BTreeMap<PathBuf, Vec<ModuleId>> = BTreeMap::new();
        for (module, id) in modules.iter().zip(0..).filter(|(module, _)| !sources[module.source].is_library) {
            suites.entry(sources[module.source].folder().to_owned()).or_default().push(id);
        }
        suites.retain(|_, members| members.iter().any(|&id| modules[id as usize].has_tests));
        let vocabulary = vocabulary.expect("it is made with the trees");
        Self {
            sources,
            modules,
            trees,
            vocabulary,
            modules_named,
            modules_defining: OnceLock::new(),
            suites,
            syntax_errors,
        }
    }

    /// Keeps the suites and syntax errors of the directories that `is_audited` accepts. All modules still serve imports.
    pub fn retain_directories(&mut self, is_audited: impl Fn(&Path) -> bool) {
        self.suites
            .iter_mut()
            .filter(|(directory, _)| !is_audited(directory))
            .for_each(|(_, modules)| modules.clear());
        self.syntax_errors.retain(|error| Path::new(&error.file).parent().is_none_or(&is_audited));
    }

    pub(crate) fn suites(&self) -> impl Iterator<Item = (&Path, &[ModuleId])> {
        let audited = self.suites.iter().filter(|(_, modules)| !modules.is_empty());
        audited.map(|(folder, modules)| (folder.as_path(), modules.as_slice()))
    }

    pub(crate) fn is_suite(&self, folder: &Path) -> bool {
        self.suites.contains_key(folder)
    }

    pub fn syntax_errors(&self) -> &[SyntaxError] {
        &self.syntax_errors
    }

    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    pub(crate) fn module(&self, id: ModuleId) -> &LoadedModule {
        &self.modules[id as usize]
    }

    pub(crate) fn syntax(&self, id: ModuleId) -> &Module<'_> {
        &self.trees.borrow_dependent()[id as usize]
    }

    /// The modules that have a definition or an enumerated item of this name, in order.
    pub(crate) fn modules_defining(&self, name: Name) -> &[ModuleId] {
        let all = self.modules_defining.get_or_init(|| {
            let mut all = HashMap::<_, SmallVec<_, _>>::with_capacity(self.vocabulary.count() / 2);
            for (module, id) in self.trees.borrow_dependent().iter().zip(0..) {
                let names = module.by_name.keys().chain(module.enumerated.keys());
                names.for_each(|&name| all.entry(name).or_default().push(id));
            }
            all
        });
        all.get(&name).map_or(&[], |modules| modules)
    }

    pub(crate) fn source(&self, module: ModuleId) -> &Source {
        &self.sources[self.module(module).source]
    }

    pub(crate) fn definition(&self, id: DefinitionId) -> &Definition<'_> {
        &self.syntax(id.module).definitions[id.index as usize]
    }

    pub(crate) fn definitions(
        &self,
        module: ModuleId,
    ) -> impl Iterator<Item = (DefinitionId, &Definition<'_>)> {
        self.syntax(module)
            .definitions
            .iter()
            .zip(0..)
            .map(move |(found, index)| (DefinitionId { module, index }, found))
    }

    /// `Module.name`.
    pub(crate) fn qualified_name(&self, id: DefinitionId) -> String {
        [self.syntax(id.module).name, self.definition(id).name]
            .map(|name| self.vocabulary.text(name))
            .join(".")
    }
}

pub(crate) fn is_test(definition: &Definition) -> bool {
    match &definition.kind {
        DefinitionKind::Behaviour(behaviour) => behaviour.kind == BehaviourKind::Test,
        kind => matches!(kind, DefinitionKind::Broken { is_test: true }),
    }
}
