//! Creates a project from a pack.

use std::path::{Path, PathBuf};

use iopkit_live::Recipe;
use iopkit_report::{Report, Verdict, counted};

use super::error::MissingImplementation;
use crate::files::output::{OutputError, create_files};
use crate::inputs::packs::{Pack, PackError};
use crate::inputs::project::{MANIFEST, Project, ProjectError, generate_schema};

const SCHEMA_FILE: &str = "iopkit.schema.json";

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InitOptions {
    /// The name of a built-in pack.
    pub pack: String,
    pub directory: PathBuf,
    /// Whether to copy the pack's specification, recipes and adapters. By default the project refers to the pack.
    pub copies_pack: bool,
}

impl InitOptions {
    pub fn new(pack: impl Into<String>, directory: impl Into<PathBuf>) -> Self {
        Self { pack: pack.into(), directory: directory.into(), copies_pack: false }
    }
}

#[derive(Debug)]
#[non_exhaustive]
pub struct InitResult {
    pub directory: PathBuf,
    /// The project's files, relative to `directory`.
    pub files: Vec<PathBuf>,
    /// How many of `files` did not exist before.
    pub created_count: usize,
    pub missing_implementations: Vec<MissingImplementation>,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InitError {
    #[error(transparent)]
    Pack(#[from] PackError),
    #[error(transparent)]
    Output(#[from] OutputError),
    #[error(transparent)]
    Project(#[from] ProjectError),
    #[error(transparent)]
    Probe(#[from] iopkit_live::Error),
}

/// Writes a project that uses a pack and probes the pack's implementations, as `iopkit init` does.
pub fn init_project(
    InitOptions { pack, directory, copies_pack }: &InitOptions,
) -> Result<InitResult, InitError> {
    let (pack, schema) = (Pack::find(pack)?, generate_schema());
    let manifest = build_manifest(pack);
    let mut files =
        if *copies_pack { pack.files() } else { vec![(Path::new(MANIFEST), manifest.as_bytes())] };
    files.push((Path::new(SCHEMA_FILE), schema.as_bytes()));
    // The manifest is written last, so a directory that has one is complete.
    files.sort_by_key(|(name, _)| *name == Path::new(MANIFEST));
    let created_count = create_files(directory, &files)?;

    // The probes run in a temporary copy of the pack, where an interpreter cannot import a file of `directory`.
    let package_directory = std::path::absolute(directory).map_err(ProjectError::CurrentDirectory)?;
    let project = Project::from_pack(pack, Some(&package_directory))?;
    let _extracted_pack = project.extract_pack()?;
    let recipes: Vec<&Recipe> = project.recipes.iter().map(AsRef::as_ref).collect();
    let missing =
        recipes.iter().zip(Recipe::are_installed(&recipes)?).filter(|(_, is_installed)| !is_installed);
    Ok(InitResult {
        directory: directory.clone(),
        files: files.iter().map(|(name, _)| name.to_path_buf()).collect(),
        created_count,
        missing_implementations: missing.map(|(recipe, _)| MissingImplementation::new(recipe)).collect(),
    })
}

/// Returns the pack's manifest without its recipes, and with `pack` in place of `spec`.
fn build_manifest(pack: Pack) -> String {
    let manifest = pack.read(MANIFEST).expect("every pack has a manifest");
    let header = manifest.split("\n[[implementation]]").next().unwrap_or_default();
    header.replace(&format!("spec = \"{}\"", pack.entry()), &format!("pack = \"{}\"", pack.name()))
}

impl From<InitResult> for Report {
    fn from(InitResult { directory, files, created_count, missing_implementations }: InitResult) -> Self {
        let location =
            if directory == Path::new(".") { String::new() } else { format!(" in {}", directory.display()) };
        let summary =
            format!("wrote {}{location}; `iopkit test` runs the project", counted(created_count, "file"));
        let notes = missing_implementations.iter().map(ToString::to_string).collect();
        Self { notes, ..Self::new("init", Verdict::Pass, summary) }.with("files", files)
    }
}
