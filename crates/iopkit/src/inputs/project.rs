//! A project: `iopkit.toml`, and the specification and recipes that it names.

use std::collections::BTreeMap;
use std::io;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use iopkit_interop::generate::Strength;
use iopkit_live::{Recipe, Waiver};
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::packs::{ExtractedPack, Pack, PackError};
use crate::files::input::{InputError, read_text_within};

pub const MANIFEST: &str = "iopkit.toml";
const VERSION: u32 = 1;
const MAX_BYTES: usize = 1 << 20;

/// Why a project could not be opened. `path` names its manifest, and `location` is `PATH:LINE`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProjectError {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error("cannot read the current directory")]
    CurrentDirectory(#[source] io::Error),
    #[error("{directory} is no project: name a directory that contains an {MANIFEST}")]
    NoManifest { directory: PathBuf },
    #[error("there is no {MANIFEST} here or above; start a project with `iopkit init PACK`")]
    NotFound,
    #[error("{path}:{line}: {message}")]
    Syntax { path: PathBuf, line: usize, message: String },
    #[error("{path} has version {version}, and this iopkit reads up to version {VERSION}")]
    UnsupportedVersion { path: PathBuf, version: u32 },
    #[error(transparent)]
    InvalidRecipe(Box<iopkit_live::Error>),
    #[error("{location}: {name} already has a recipe for that party, at {first_location}")]
    DuplicateRecipe { name: String, location: String, first_location: String },
    #[error("{path}")]
    UnknownPack { path: PathBuf, source: PackError },
    #[error("{path} names no specification: give it a `spec` or a `pack`")]
    NoSpecification { path: PathBuf },
}

/// An iopkit project.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "iopkit.toml")]
pub struct Manifest {
    /// The version of this file's format.
    #[schemars(range(min = 1, max = VERSION))]
    pub version: Option<u32>,
    /// The specification: one `.iop` file, or a list with one model file for each party.
    #[serde(default)]
    spec: Files,
    /// A built-in pack whose recipes to add, and whose specification to use if there is no `spec`.
    pack: Option<String>,
    /// For model files: the ports to link, each as `P=Q`.
    #[serde(default)]
    pub links: Vec<String>,
    /// The most messages that a search puts in one queue.
    pub bound: Option<NonZeroU32>,
    /// The systems of the specification to test. By default, all.
    #[serde(default)]
    pub systems: Vec<String>,
    /// What the generated suite covers. By default `states`, the strongest.
    pub cover: Option<Coverage>,
    /// The names of the tests, or the clauses, to which `iopkit test` keeps without `--only` or `--all`.
    #[serde(default)]
    pub only: Vec<String>,
    /// For each party, the implementations that `iopkit test` uses without `--impl` or `--all`.
    /// By default, all that are installed.
    #[serde(default)]
    pub default: BTreeMap<String, Vec<String>>,
    /// How to start each implementation.
    #[serde(default)]
    #[schemars(with = "Vec<Recipe>")]
    implementation: Vec<Spanned<Recipe>>,
    /// Known faults that do not fail the run.
    #[serde(default, rename = "waiver")]
    pub waivers: Vec<Waiver>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a file's name or a list of them")]
enum Files {
    One(PathBuf),
    Many(Vec<PathBuf>),
}

impl Default for Files {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Coverage {
    /// Every transition that can occur in interaction
    Transitions,
    /// Every message arriving in every state
    Receptions,
    /// Stimuli to two parties at once, and messages that cross
    Races,
    /// What tells each transition's target from other states: the strongest suite
    #[cfg_attr(feature = "cli", value(alias = "all"))]
    States,
}

impl From<Coverage> for Strength {
    fn from(coverage: Coverage) -> Self {
        match coverage {
            Coverage::Transitions => Self::Transitions,
            Coverage::Receptions => Self::Receptions,
            Coverage::Races => Self::Races,
            Coverage::States => Self::States,
        }
    }
}

pub struct Project {
    pub directory: PathBuf,
    pub manifest: Manifest,
    /// The specification's files, or a pack's name.
    pub specification_paths: Vec<PathBuf>,
    /// If two recipes have the same name and party, the first is used.
    pub recipes: Vec<Arc<Recipe>>,
    /// The built-in pack, if any, and the temporary directory to which it is extracted.
    pack: Option<(Pack, PathBuf)>,
}

impl Project {
    /// Returns the project that contains the current directory, if any.
    pub fn find() -> Result<Option<Self>, ProjectError> {
        let current = std::env::current_dir().map_err(ProjectError::CurrentDirectory)?;
        let depth = current.ancestors().position(|directory| directory.join(MANIFEST).is_file());
        depth.map(|depth| Self::read(&std::iter::repeat_n("..", depth).collect::<PathBuf>())).transpose()
    }

    /// Opens the project whose directory or manifest is `path`, or else the one that contains the current directory.
    pub fn open(path: Option<&Path>) -> Result<Self, ProjectError> {
        match path {
            Some(file) if file.ends_with(MANIFEST) => Self::read(file.parent().unwrap_or(file)),
            Some(directory) if directory.join(MANIFEST).exists() => Self::read(directory),
            Some(directory) => Err(ProjectError::NoManifest { directory: directory.to_owned() }),
            None => Self::find()?.ok_or(ProjectError::NotFound),
        }
    }

    /// Returns the project that contains the current directory, or else the pack whose specification is `entries`.
    pub fn find_for_suite(entries: &[String]) -> Result<Self, ProjectError> {
        match Self::find()? {
            Some(project) => Ok(project),
            None => Self::from_pack(
                Pack::all().find(|pack| entries == [pack.entry()]).ok_or(ProjectError::NotFound)?,
                None,
            ),
        }
    }

    /// Whether `recipe` is declared in this project's manifest, and not in a built-in pack's.
    pub fn declares_recipe(&self, recipe: &Recipe) -> bool {
        self.pack.as_ref().is_none_or(|(_, directory)| recipe.project != *directory)
    }

    /// The recipes of a built-in pack can run until the result is dropped.
    pub fn extract_pack(&self) -> Result<Option<ExtractedPack>, PackError> {
        self.pack.as_ref().map(|(pack, directory)| pack.extract(directory)).transpose()
    }

    /// The commands of `pack` run in a temporary directory. `package_directory` is the absolute path of the project
    /// that uses the pack, if any.
    pub fn from_pack(pack: Pack, package_directory: Option<&Path>) -> Result<Self, ProjectError> {
        let temporary = std::path::absolute(std::env::temp_dir()).map_err(ProjectError::CurrentDirectory)?;
        let directory = temporary.join(format!("iopkit-{:016x}", fastrand::u64(..)));
        let path = PathBuf::from(format!("the {} pack's {MANIFEST}", pack.name()));
        let project = Self::parse(
            &pack.read(MANIFEST).map_err(InputError::from_io(&path))?,
            &path,
            &directory,
            package_directory,
        )?;
        Ok(Self { specification_paths: vec![pack.name().into()], pack: Some((pack, directory)), ..project })
    }

    fn read(directory: &Path) -> Result<Self, ProjectError> {
        let path = directory.join(MANIFEST);
        let absolute_path = std::path::absolute(&path).map_err(ProjectError::CurrentDirectory)?;
        let directory = absolute_path.parent().unwrap_or(directory);
        Self::parse(&read_text_within(&path, MAX_BYTES)?, &path, directory, Some(directory))
    }

    /// `recipe_directory` is the absolute path in which the recipes' commands run.
    fn parse(
        text: &str,
        path: &Path,
        recipe_directory: &Path,
        package_directory: Option<&Path>,
    ) -> Result<Self, ProjectError> {
        let directory = path.parent().unwrap_or(path);
        let find_line = |offset: usize| memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count() + 1;
        let mut manifest: Manifest = toml::from_str(text).map_err(|error| ProjectError::Syntax {
            path: path.to_owned(),
            line: find_line(error.span().map_or(0, |span| span.start)),
            message: error.message().to_owned(),
        })?;
        if let Some(version) = manifest.version.filter(|&version| version > VERSION) {
            return Err(ProjectError::UnsupportedVersion { path: path.to_owned(), version });
        }

        let mut recipes: Vec<Arc<Recipe>> = Vec::new();
        for entry in std::mem::take(&mut manifest.implementation) {
            let location = format!("{}:{}", path.display(), find_line(entry.span().start));
            let recipe = Recipe {
                location: location.clone(),
                project: recipe_directory.to_owned(),
                package_directory: package_directory.map(Path::to_owned),
                ..entry.into_inner()
            };
            recipe.validate().map_err(|error| ProjectError::InvalidRecipe(error.into()))?;
            let shares_party =
                |other: &Recipe| other.parties.iter().any(|party| recipe.parties.contains(party));
            if let Some(first) = recipes.iter().find(|other| other.name == recipe.name && shares_party(other))
            {
                let first_location = first.location.clone();
                return Err(ProjectError::DuplicateRecipe { name: recipe.name, location, first_location });
            }
            recipes.push(recipe.into());
        }
        let mut specification_paths: Vec<_> = match &manifest.spec {
            Files::One(file) => vec![directory.join(file)],
            Files::Many(files) => files.iter().map(|file| directory.join(file)).collect(),
        };
        let mut pack = None;
        if let Some(name) = &manifest.pack {
            let to_error = |source| ProjectError::UnknownPack { path: path.to_owned(), source };
            let base = Self::from_pack(Pack::find(name).map_err(to_error)?, package_directory)?;
            recipes.extend(base.recipes);
            pack = base.pack;
            if specification_paths.is_empty() {
                specification_paths = base.specification_paths;
            }
        }
        if specification_paths.is_empty() {
            return Err(ProjectError::NoSpecification { path: path.to_owned() });
        }
        Ok(Self { directory: directory.to_owned(), manifest, specification_paths, recipes, pack })
    }
}

/// Returns the JSON schema of `iopkit.toml`, for editors.
pub fn generate_schema() -> String {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    format!("{:#}\n", generator.into_root_schema_for::<Manifest>().as_value())
}
