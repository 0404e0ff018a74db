//! A loaded system, with the source that it came from.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use iopkit_ir::{DEFAULT_BOUND, GraphMachine, Party, Purpose, System, Vocabulary, Wiring};
use iopkit_lts::Text;
use iopkit_lts::formats::aut;
use iopkit_spec::{Reader, Source, Spec};

use super::error::SystemError;
use super::links::parse_links;
use super::source::{SourceFile, SystemSource};
use crate::files::has_extension;
use crate::inputs::model_files::{ModelOptions, ModelReader, get_model_name};
use crate::runtime::{Event, Observer};

#[derive(Clone)]
pub struct LoadedSystem {
    pub wiring: Wiring,
    /// The compiled `.iop` specification and this system of it, or `None` for model files.
    pub declared: Option<(Arc<Spec>, System)>,
    /// For each model file, its spelling of each label that it does not spell canonically.
    pub source_labels: Vec<Arc<BTreeMap<String, String>>>,
    source: SystemSource,
    /// Whether loading `source` with default [`ModelOptions`] gives the same graphs.
    pub(super) is_source_canonical: bool,
}

impl LoadedSystem {
    pub fn from_source(source: &SystemSource, observer: &Observer) -> Result<Self, SystemError> {
        match &source.entries[..] {
            [entry] if has_extension(Path::new(entry), "iop") => {
                let read = |name: &str| source.find_text(name).ok_or(io::ErrorKind::NotFound.into());
                Self::compile(source, entry, &read, observer)
            }
            entries => {
                let files = entries.iter().map(|name| match source.find_text(name) {
                    Some(text) => Ok((name.into(), text)),
                    None => Err(SystemError::MissingSourceFile { name: name.clone() }),
                });
                let reader = ModelReader::new(&ModelOptions::default(), observer)?;
                Self::from_models(source, files.collect::<Result<_, _>>()?, &reader)
            }
        }
    }

    /// Compiles the `.iop` file `entry`. Only `name`, `links` and `bound` of `settings` are used.
    pub(super) fn compile(
        settings: &SystemSource,
        entry: &str,
        read: Reader,
        observer: &Observer,
    ) -> Result<Self, SystemError> {
        if !settings.links.is_empty() {
            return Err(SystemError::LinksWithSpecification { path: entry.to_owned() });
        }
        let spec = Spec::compile(entry, read)?;
        if !spec.diagnostics().items.is_empty() {
            observer.notify(Event::CompilerWarnings(spec.diagnostics()));
        }
        Self::from_spec(Arc::new(spec), settings.name.as_deref(), settings.bound)
    }

    /// Selects the system `name` of `spec`, or else its first.
    fn from_spec(spec: Arc<Spec>, name: Option<&str>, bound: Option<usize>) -> Result<Self, SystemError> {
        let systems = spec.systems();
        let Some(system) =
            systems.iter().find(|system| name.is_none_or(|name| system.name() == name)).cloned()
        else {
            let path = spec.sources()[0].path.to_string();
            let available = systems.iter().map(|system| system.name().to_owned()).collect();
            return Err(match name.filter(|_| !systems.is_empty()) {
                Some(name) => SystemError::UnknownSystem { path, name: name.to_owned(), available },
                None => SystemError::NoRole { path },
            });
        };
        let source = SystemSource { bound, ..SystemSource::from_spec(&spec, system.name())? };
        let mut wiring = system.wiring();
        wiring.bound = bound.unwrap_or(wiring.bound);
        Ok(Self {
            wiring,
            declared: Some((spec, system)),
            source_labels: Vec::new(),
            source,
            is_source_canonical: true,
        })
    }

    /// Makes a party of each path and text in `files`. Only `name`, `links` and `bound` of `settings` are used.
    pub(super) fn from_models(
        settings: &SystemSource,
        files: Vec<(PathBuf, String)>,
        reader: &ModelReader,
    ) -> Result<Self, SystemError> {
        if settings.name.is_some() {
            return Err(SystemError::SystemNameWithModels);
        }
        let bound = settings.bound.unwrap_or(DEFAULT_BOUND);
        let mut source =
            SystemSource { links: settings.links.clone(), bound: Some(bound), ..SystemSource::default() };
        let mut wiring =
            Wiring { parties: Vec::with_capacity(files.len()), links: Vec::new(), bound, scope: None };
        let (mut path_by_party, mut source_labels) = (HashMap::new(), Vec::new());
        for (path, text) in files {
            let (name, raw) = (get_model_name(&path), reader.parse_text(&path, &text)?);
            source_labels.push(Arc::new(reader.list_source_labels(&raw)));
            let model = reader.interpret_model(raw)?;
            if let Some(first) = path_by_party.insert(name.clone(), path.clone()) {
                return Err(SystemError::DuplicateParty { party: name.into(), first, second: path });
            }
            source.entries.push(format!("{name}.aut"));
            source.files.push(SourceFile { name: format!("{name}.aut"), text });
            wiring.parties.push(Party { name, machine: Arc::new(GraphMachine::from(model)) });
        }
        wiring.links = parse_links(&source.links, &Vocabulary::from_wiring(&wiring))?;
        Ok(Self { wiring, declared: None, source_labels, source, is_source_canonical: true })
    }

    /// Returns the system `name` of the same specification, with the same bound. Model files make only one system.
    pub fn load_sibling(&self, name: &str) -> Result<Self, SystemError> {
        let Some((spec, _)) = &self.declared else { return Ok(self.clone()) };
        Self::from_spec(spec.clone(), Some(name), self.source.bound)
    }

    /// Returns the source to save, and the system as it loads from that source, so that rule ids agree.
    pub fn into_saved(mut self, observer: &Observer) -> Result<(SystemSource, Self), SystemError> {
        if !self.is_source_canonical {
            for (file, party) in self.source.files.iter_mut().zip(&self.wiring.parties) {
                let mut bytes = Vec::new();
                if let Some(graph) = party.machine.graph() {
                    aut::write(graph, &mut bytes).expect("writing to a vector cannot fail");
                }
                file.text = String::from_utf8_lossy_owned(bytes);
            }
            self = Self::from_source(&self.source, observer)?;
        }
        Ok((std::mem::take(&mut self.source), self))
    }

    /// The system's name, or `None` for model files.
    pub fn name(&self) -> Option<&str> {
        self.declared.as_ref().map(|(_, system)| system.name())
    }

    /// The `.iop` files of the specification. Model files have none.
    pub fn sources(&self) -> &[Source] {
        self.declared.as_ref().map_or(&[], |(spec, _)| spec.sources())
    }

    /// Returns the compiled system, for the monitor and the tester. Model files are compiled by each call.
    pub fn compile_system(&self) -> System {
        match &self.declared {
            Some((_, system)) => system.clone(),
            None => System::from_graphs(&self.wiring)
                .expect("a system without a specification consists of model files"),
        }
    }

    /// Returns the purposes that the specification declares, with their names.
    pub fn parse_purposes(&self) -> Result<Vec<(String, Purpose)>, SystemError> {
        let Some((_, system)) = &self.declared else { return Ok(Vec::new()) };
        let vocabulary = Vocabulary::from_wiring(&self.wiring);
        let parse = |(name, text): &(Text, Text)| match Purpose::parse_with(text, &vocabulary) {
            Ok(purpose) => Ok((name.to_string(), purpose)),
            Err(source) => Err(SystemError::InvalidPurpose { name: name.to_string(), source }),
        };
        system.purposes().iter().map(parse).collect()
    }
}

impl fmt::Debug for LoadedSystem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("LoadedSystem").field("name", &self.name()).finish_non_exhaustive()
    }
}
