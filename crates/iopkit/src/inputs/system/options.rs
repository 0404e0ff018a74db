//! The options that select a system, and loading it from files, a pack or a project.

use std::num::NonZeroU32;
use std::path::PathBuf;

use super::error::SystemError;
use super::loaded::LoadedSystem;
use super::source::SystemSource;
use crate::files::has_extension;
use crate::files::input::{InputError, read_specification, read_text};
use crate::inputs::model_files::{ModelOptions, ModelReader, is_model_file};
use crate::inputs::outdated_packs::describe_outdated_copy;
use crate::inputs::packs::Pack;
use crate::inputs::project::Project;
use crate::runtime::Observer;

/// The specification of a system. The default is that of the project that contains the current directory.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SystemOptions {
    /// One `.iop` file, a pack's name, or an `.aut` or DOT file for each party.
    pub paths: Vec<PathBuf>,
    /// For model files, the ports to join, each as `--link` takes it: `P=Q` or `P=Q:lossy`.
    pub links: Vec<String>,
    /// The maximum length of a queue in a search. The default is the system's own, or 4.
    pub bound: Option<NonZeroU32>,
    /// One of the systems of an `.iop` file.
    pub name: Option<String>,
    pub models: ModelOptions,
}

impl SystemOptions {
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { paths: paths.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    pub(crate) fn from_project(project: &Project) -> Self {
        Self {
            links: project.manifest.links.clone(),
            bound: project.manifest.bound,
            ..Self::new(&project.specification_paths)
        }
    }

    /// Loads the system `name`, or else every system of the specification.
    pub(crate) fn load_all(&self, observer: &Observer) -> Result<Vec<LoadedSystem>, SystemError> {
        let first = self.load(observer)?;
        match first.declared.as_ref().filter(|_| self.name.is_none()) {
            Some((spec, _)) => {
                spec.systems().iter().map(|system| first.load_sibling(system.name())).collect()
            }
            None => Ok(vec![first]),
        }
    }

    /// Loads the system `name`, or else the first system of the specification.
    pub(crate) fn load(&self, observer: &Observer) -> Result<LoadedSystem, SystemError> {
        let settings = SystemSource {
            name: self.name.clone(),
            links: self.links.clone(),
            bound: self.bound.map(|bound| bound.get() as usize),
            ..SystemSource::default()
        };
        match &self.paths[..] {
            [] => {
                let defaults = Self::from_project(&Project::find()?.ok_or(SystemError::NoSpecification)?);
                let links = if self.links.is_empty() { defaults.links } else { self.links.clone() };
                Self { paths: defaults.paths, links, bound: self.bound.or(defaults.bound), ..self.clone() }
                    .load(observer)
            }
            [path] if has_extension(path, "iop") => {
                let system =
                    LoadedSystem::compile(&settings, &path.to_string_lossy(), &read_specification, observer)?;
                describe_outdated_copy(system.sources()).inspect(|warning| observer.warn(warning));
                Ok(system)
            }
            [name] if name.extension().is_none() && !name.is_file() && name.components().count() == 1 => {
                let pack = Pack::find(&name.to_string_lossy())
                    .map_err(|source| SystemError::NoFileOrPack { path: name.clone(), source })?;
                LoadedSystem::compile(&settings, &pack.entry(), &|path| pack.read(path), observer)
            }
            paths if paths.iter().any(|path| has_extension(path, "iop")) => {
                Err(SystemError::SpecificationWithOtherFiles)
            }
            paths => {
                let files = paths.iter().map(|path| Ok((path.clone(), read_text(path)?)));
                let files = files.collect::<Result<_, InputError>>()?;
                let mut system =
                    LoadedSystem::from_models(&settings, files, &ModelReader::new(&self.models, observer)?)?;
                let is_aut = |path: &PathBuf| has_extension(path, "aut") || !is_model_file(path);
                system.is_source_canonical =
                    self.models == ModelOptions::default() && paths.iter().all(is_aut);
                Ok(system)
            }
        }
    }
}
