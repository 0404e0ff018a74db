//! Models that stand for the implementations of a system's parties.

use std::path::PathBuf;
use std::sync::Arc;

use iopkit_ir::{GraphMachine, Machine, Vocabulary};
use iopkit_spec::Spec;

use super::error::SystemError;
use super::loaded::LoadedSystem;
use crate::files::has_extension;
use crate::files::input::read_specification;
use crate::inputs::model_files::ModelReader;

/// A model of one party's implementation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelImplementation {
    pub party: String,
    /// An `.aut` or DOT file, or an `.iop` file that has a party of the same name.
    pub path: PathBuf,
}

impl ModelImplementation {
    pub fn new(party: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        Self { party: party.into(), path: path.into() }
    }

    /// In an `.iop` file, the system `system_name` is searched for the party first.
    fn load_machine(
        &self,
        system_name: Option<&str>,
        reader: &ModelReader,
    ) -> Result<Arc<dyn Machine>, SystemError> {
        let Self { party, path } = self;
        if !has_extension(path, "iop") {
            return Ok(Arc::new(GraphMachine::from(reader.load_file(path)?)));
        }
        let spec = Spec::compile(&path.to_string_lossy(), &read_specification)?;
        let preferred = spec.systems().iter().filter(|system| Some(system.name()) == system_name);
        preferred
            .chain(spec.systems())
            .find_map(|system| {
                Some(system.wiring().parties.swap_remove(system.find_party(party)?.index()).machine)
            })
            .ok_or_else(|| SystemError::PartyNotInFile { party: party.clone(), path: path.clone() })
    }
}

impl LoadedSystem {
    /// Returns, by party index, the machine that `implementations` gives that party.
    pub fn load_implementations(
        &self,
        implementations: &[ModelImplementation],
        reader: &ModelReader,
    ) -> Result<Vec<Option<Arc<dyn Machine>>>, SystemError> {
        let vocabulary = Vocabulary::from_wiring(&self.wiring);
        let mut machines = vec![None; self.wiring.parties.len()];
        for implementation @ ModelImplementation { party, path } in implementations {
            let result = implementation.load_machine(self.name(), reader).and_then(|machine| match machines
                [vocabulary.party(party).map_err(SystemError::UnknownParty)?]
            .replace(machine)
            {
                Some(_) => Err(SystemError::DuplicateImplementation { party: party.clone() }),
                None => Ok(()),
            });
            result.map_err(|source| SystemError::InvalidImplementation {
                party: party.clone(),
                path: path.clone(),
                source: source.into(),
            })?;
        }
        Ok(machines)
    }
}
