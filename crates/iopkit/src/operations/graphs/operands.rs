//! Loads an operand as a graph. An operand is a model file, `FILE.iop[:PARTY]` or `PACK[:PARTY]`.

use std::path::{Path, PathBuf};

use iopkit_ir::{PartyId, System, explore};
use iopkit_lts::formats::RawModel;
use iopkit_lts::{LabelId, Limit, Lts, Model};

use super::error::{GraphError, LimitError};
use crate::files::has_extension;
use crate::inputs::packs::Pack;
use crate::inputs::{ModelError, ModelOptions, ModelReader, SystemOptions, get_model_name};
use crate::runtime::{Observer, SearchLimits};

/// A state with data is far larger than a state of a graph.
const DEFAULT_EXPLORED_STATES: usize = 100_000;

/// How to load an operand, which is an `.aut` or DOT file, `FILE.iop:PARTY` or `PACK:PARTY`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct OperandOptions {
    /// One of the systems of an `.iop` file. The default is the first.
    pub system_name: Option<String>,
    pub models: ModelOptions,
    pub limits: SearchLimits,
}

/// What an operation requires of an operand's labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelRequirement {
    None,
    /// Every visible label is an input or an output.
    Directions,
    /// As `Directions`, and an explored party marks its quiescent states.
    Quiescence,
}

pub struct OperandReader<'a> {
    options: &'a OperandOptions,
    observer: &'a Observer,
    model_reader: ModelReader,
    requirement: LabelRequirement,
    pub limit: Limit,
}

pub struct Operand<'a> {
    pub name: String,
    graph: OperandGraph<'a>,
}

enum OperandGraph<'a> {
    File(RawModel, &'a ModelReader),
    Party(Lts),
}

/// The system that an operand names, and the party if it names one.
pub struct SystemOperand {
    pub system: System,
    pub party: Option<PartyId>,
}

impl<'a> OperandReader<'a> {
    pub fn new(
        options: &'a OperandOptions,
        requirement: LabelRequirement,
        observer: &'a Observer,
    ) -> Result<Self, ModelError> {
        let limit = Limit {
            states: options.limits.max_states.unwrap_or(Limit::default().states),
            memory: options.limits.create_memory_budget(),
        };
        Ok(Self {
            options,
            observer,
            model_reader: ModelReader::new(&options.models, observer)?,
            requirement,
            limit,
        })
    }

    pub fn read_graph(&self, operand: &Path) -> Result<Operand<'_>, GraphError> {
        if let Some(system) = self.read_system(operand)? {
            return self.explore_party(operand, system);
        }
        let raw = self.model_reader.parse_file(operand)?;
        if self.requirement != LabelRequirement::None {
            raw.require_directions(&self.model_reader.label_syntax).map_err(ModelError::from)?;
        }
        Ok(Operand {
            name: get_model_name(operand).into(),
            graph: OperandGraph::File(raw, &self.model_reader),
        })
    }

    /// Returns `None` if `operand` names neither an `.iop` file nor a pack.
    pub fn read_system(&self, operand: &Path) -> Result<Option<SystemOperand>, GraphError> {
        let text = operand.to_string_lossy();
        let (path, party_name) =
            match text.rsplit_once(':').filter(|_| !has_extension(operand, "iop") && !operand.exists()) {
                Some((path, party_name)) => (PathBuf::from(path), Some(party_name)),
                None => (operand.to_owned(), None),
            };
        let is_pack = || !operand.exists() && Pack::find(&path.to_string_lossy()).is_ok();
        if !has_extension(&path, "iop") && !is_pack() {
            return Ok(None);
        }
        let options = SystemOptions { name: self.options.system_name.clone(), ..SystemOptions::new([path]) };
        let Some((_, system)) = options.load(self.observer)?.declared else { return Ok(None) };
        let find_party = |name| {
            system.find_party(name).ok_or_else(|| GraphError::UnknownParty {
                operand: operand.to_owned(),
                system: system.name().to_owned(),
                available: system.party_names().map(str::to_owned).collect(),
            })
        };
        Ok(Some(SystemOperand { party: party_name.map(find_party).transpose()?, system }))
    }

    fn explore_party(
        &self,
        operand: &Path,
        SystemOperand { system, party }: SystemOperand,
    ) -> Result<Operand<'_>, GraphError> {
        let Some(index) = party.map(PartyId::index).or((system.party_names().len() == 1).then_some(0)) else {
            return Err(GraphError::PartyRequired {
                operand: operand.to_owned(),
                system: system.name().to_owned(),
                available: system.party_names().map(str::to_owned).collect(),
            });
        };
        let party = system.wiring().parties.swap_remove(index);
        let limit =
            Limit { states: self.options.limits.max_states.unwrap_or(DEFAULT_EXPLORED_STATES), ..self.limit };
        let lts = explore(&*party.machine, self.requirement == LabelRequirement::Quiescence, limit)
            .map_err(|limit| LimitError::Exploration { operand: operand.to_owned(), limit })?;
        // Every relation would hold vacuously.
        if lts.transitions().all(|(_, edge)| edge.label == LabelId::DELTA) {
            return Err(GraphError::NoTransitions { operand: operand.to_owned() });
        }
        if lts.labels().iter().any(|(_, label)| label.to_string().ends_with('}')) {
            self.observer.warn(&format!("{}: fields take only their declared samples", operand.display()));
        }
        let label_syntax = &self.model_reader.label_syntax;
        let lts =
            lts.relabelled(|label| label_syntax.renamed(&party.name, &label.to_string(), label.clone()));
        Ok(Operand { name: party.name.into(), graph: OperandGraph::Party(lts) })
    }
}

impl Operand<'_> {
    pub fn to_lts(&self) -> Lts {
        match &self.graph {
            OperandGraph::File(raw, reader) => raw.to_lts(&reader.label_syntax),
            OperandGraph::Party(lts) => lts.clone(),
        }
    }

    /// Returns the graph with the names of its states and the line numbers of its transitions.
    pub fn into_model(self) -> Model {
        match self.graph {
            OperandGraph::File(raw, reader) => raw.into_model(&reader.label_syntax),
            OperandGraph::Party(lts) => lts.into(),
        }
    }
}
