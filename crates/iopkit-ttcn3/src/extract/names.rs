//! Resolves names and types across modules, from the point of view of one suite.

use std::path::Path;
use std::rc::Rc;

use hashbrown::{HashMap, HashSet};

use crate::program::{DefinitionId, ModuleId, Program};
use crate::sources::shared_folders;
use crate::syntax::ast::{DefinitionKind, Import, Type};
use crate::vocabulary::Name;

/// Aliases are followed at most this far.
const MAX_HOPS: usize = 32;
const RECENT: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Global {
    Definition(DefinitionId),
    Enumerated(Option<i32>),
    /// An imported module, which may be missing.
    Module(Option<ModuleId>),
    Unknown,
}

/// A type, with the module in which its names count.
#[derive(Clone, Copy)]
pub(super) struct TypeIn<'p> {
    pub module: ModuleId,
    pub ty: &'p Type<'p>,
}

impl TypeIn<'_> {
    pub const UNKNOWN: Self = Self { module: 0, ty: &Type::Unknown };
}

pub(super) struct Names<'p> {
    program: &'p Program,
    suite: &'p Path,
    imports: HashMap<ModuleId, Rc<[(ModuleId, &'p Import<'p>)]>>,
    globals: HashMap<(ModuleId, Name), Global>,
    /// The latest answers, by a part of the name. They spare most look-ups in the large table.
    recent: Vec<(ModuleId, Name, Global)>,
}

impl<'p> Names<'p> {
    pub fn new(program: &'p Program, suite: &'p Path) -> Self {
        Self {
            program,
            suite,
            imports: HashMap::new(),
            globals: HashMap::new(),
            recent: vec![(ModuleId::MAX, Name::default(), Global::Unknown); RECENT],
        }
    }

    /// Prefers the importer's folder, then the suite's, then the nearest folder that is no other suite.
    fn module_named(&self, name: Name, importer: ModuleId) -> Option<ModuleId> {
        let program = self.program;
        let home = program.source(importer).folder();
        program.modules_named.get(&name)?.iter().copied().rev().max_by_key(|&candidate| {
            let folder = program.source(candidate).folder();
            (folder == home, folder == self.suite, !program.is_suite(folder), shared_folders(folder, home))
        })
    }

    /// The modules whose definitions `module` can see.
    pub fn imports(&mut self, module: ModuleId) -> Rc<[(ModuleId, &'p Import<'p>)]> {
        if let Some(known) = self.imports.get(&module) {
            return known.clone();
        }
        let mut found: Vec<(ModuleId, &Import)> = Vec::new();
        let (mut importer, mut seen) = (module, HashSet::new());
        for next in 0.. {
            let imports = self.program.syntax(importer).imports.iter();
            for import in imports.filter(|import| next == 0 || import.is_public) {
                let imported = self.module_named(import.module, importer);
                let is_new = |id: &ModuleId| seen.insert(*id) || next == 0;
                found.extend(imported.filter(is_new).map(|id| (id, import)));
            }
            let Some(&(imported, _)) = found.get(next) else { break };
            importer = imported;
        }
        self.imports.entry(module).or_insert(found.into()).clone()
    }

    #[inline]
    pub fn global(&mut self, module: ModuleId, name: Name) -> Global {
        let at = (name.index() + module as usize) % RECENT;
        if (self.recent[at].0, self.recent[at].1) != (module, name) {
            self.recent[at] = (module, name, self.looked_up(module, name));
        }
        self.recent[at].2
    }

    fn looked_up(&mut self, module: ModuleId, name: Name) -> Global {
        if let Some(&known) = self.globals.get(&(module, name)) {
            return known;
        }
        let found = self.search(module, name);
        self.globals.insert((module, name), found);
        found
    }

    fn search(&mut self, module: ModuleId, name: Name) -> Global {
        let program = self.program;
        let own = &program.syntax(module);
        let defined =
            |module| program.syntax(module).by_name.get(&name).map(|&index| DefinitionId { module, index });
        if let Some(id) = defined(module) {
            return Global::Definition(id);
        }
        let (imports, homes) = (self.imports(module), program.modules_defining(name));
        let imports = imports.iter().filter(|import| homes.binary_search(&import.0).is_ok());
        let candidates = imports.clone().rev().filter_map(|&(imported, import)| {
            let id = defined(imported)?;
            let is_visible = !program.definition(id).is_private;
            Some(((is_visible, import.listed.contains(&name) != import.excepts), id))
        });
        let best = candidates.max_by_key(|candidate| candidate.0);
        let visible = imports.map(|import| import.0).chain([module]);
        let number = visible
            .filter_map(|module| program.syntax(module).enumerated.get(&name).copied())
            .reduce(|one, other| one.filter(|_| one == other));
        let as_module = own.imports.iter().find(|import| import.alias.unwrap_or(import.module) == name);
        match (best, number, as_module) {
            (Some(((true, _), id)), ..) | (Some((_, id)), None, _) => Global::Definition(id),
            (_, Some(number), _) => Global::Enumerated(number),
            (.., Some(import)) => Global::Module(self.module_named(import.module, module)),
            _ if name == own.name => Global::Module(Some(module)),
            _ => Global::Unknown,
        }
    }

    /// The module that `name` stands for before a dot. A type or function may share its module's name.
    pub fn qualifier(&mut self, module: ModuleId, name: Name) -> Option<Option<ModuleId>> {
        match self.global(module, name) {
            Global::Module(found) => Some(found),
            _ => None,
        }
    }

    /// The type definition that a reference names.
    pub fn find_type(&mut self, reference: TypeIn<'p>) -> Option<(DefinitionId, TypeIn<'p>)> {
        let &Type::Named { qualifier, name } = reference.ty else { return None };
        let home = match qualifier {
            Some(qualifier) => self.qualifier(reference.module, qualifier)??,
            None => reference.module,
        };
        let Global::Definition(id) = self.global(home, name) else { return None };
        let DefinitionKind::Type(ty) = &self.program.definition(id).kind else { return None };
        Some((id, TypeIn { module: id.module, ty }))
    }

    /// Follows aliases, and calls `visit` with each definition on the way.
    pub fn follow(
        &mut self,
        mut found: TypeIn<'p>,
        mut visit: impl FnMut(DefinitionId, &Type),
    ) -> TypeIn<'p> {
        for _ in 0..MAX_HOPS {
            if let Type::Subtype(ty) | Type::Deferred { ty, .. } = found.ty {
                found.ty = ty;
            }
            let Some((id, defined)) = self.find_type(found) else { break };
            visit(id, defined.ty);
            found = defined;
        }
        found
    }

    pub fn resolve(&mut self, ty: TypeIn<'p>) -> TypeIn<'p> {
        self.follow(ty, |_, _| {})
    }

    /// A component type and those that it extends, directly or not. A missing one stays a reference.
    pub fn list_ancestors(&mut self, component: TypeIn<'p>) -> Vec<TypeIn<'p>> {
        let (mut ancestors, mut work, mut seen) = (Vec::new(), vec![component], HashSet::new());
        while let Some(reference) = work.pop() {
            let found = self.resolve(reference);
            if seen.insert(std::ptr::from_ref(found.ty)) {
                ancestors.push(found);
                if let Type::Component { extends, .. } = found.ty {
                    work.extend(extends.iter().map(|ty| TypeIn { ty, ..found }));
                }
            }
        }
        ancestors
    }

    /// The type of a field, or with no name of an element, and whether it is an alternative of a union.
    pub fn member(&mut self, ty: TypeIn<'p>, name: Option<Name>) -> (TypeIn<'p>, bool) {
        let TypeIn { module, ty } = self.resolve(ty);
        match (ty, name) {
            (Type::List(ty, _), None) => (TypeIn { module, ty }, false),
            (Type::Structure { is_union, fields, .. }, Some(name)) => {
                let field = fields.iter().find(|field| field.0 == name);
                (field.map_or(TypeIn::UNKNOWN, |(_, ty)| TypeIn { module, ty }), *is_union)
            }
            _ => (TypeIn::UNKNOWN, false),
        }
    }
}
