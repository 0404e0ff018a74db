//! Operations that produce a model: reduction, composition and conversion.

use std::collections::BTreeSet;
use std::path::PathBuf;

use iopkit_lts::{Bisimulation, Divergence, Label, Lts, Model, determinise};
use iopkit_report::{Report, counted};

use super::error::GraphError;
use super::operands::{LabelRequirement, OperandOptions, OperandReader};
use crate::files::output::{Document, ModelFormat, ModelOutput};
use crate::runtime::Observer;

/// Where and how to write a model.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ModelOutputOptions {
    /// The file to write. Without one, the result holds the text.
    pub path: Option<PathBuf>,
    /// The default is the format that the extension of `path` names, or else `.aut`.
    pub format: Option<ModelFormat>,
}

/// What a reduction preserves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Equivalence {
    StrongBisim,
    #[default]
    BranchingBisim,
    WeakBisim,
    /// The smallest deterministic model with the same traces
    Traces,
}

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReduceOptions {
    pub model: PathBuf,
    pub equivalence: Equivalence,
    /// If not empty, the events of all other ports become internal steps.
    pub visible_ports: Vec<String>,
    /// Whether to add a `delta` loop to each quiescent state first.
    pub add_quiescence: bool,
    /// Whether to drop cycles of internal steps.
    pub ignore_divergence: bool,
    pub output: ModelOutputOptions,
    pub operands: OperandOptions,
    pub observer: Observer,
}

impl ReduceOptions {
    pub fn new(model: impl Into<PathBuf>) -> Self {
        Self { model: model.into(), ..Self::default() }
    }
}

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ComposeOptions {
    pub components: Vec<PathBuf>,
    pub output: ModelOutputOptions,
    pub operands: OperandOptions,
    pub observer: Observer,
}

impl ComposeOptions {
    pub fn new(components: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { components: components.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ConvertOptions {
    pub model: PathBuf,
    pub output: ModelOutputOptions,
    pub operands: OperandOptions,
    pub observer: Observer,
}

impl ConvertOptions {
    pub fn new(model: impl Into<PathBuf>) -> Self {
        Self { model: model.into(), ..Self::default() }
    }
}

#[derive(Debug)]
pub struct ModelResult {
    pub model: Model,
    pub document: Document,
    command: &'static str,
    /// For a reduction, the numbers of states and transitions of the input.
    input_size: Option<(usize, usize)>,
}

/// Minimises, projects or determinises a model, as `iopkit reduce` does.
pub fn reduce_model(options: &ReduceOptions) -> Result<ModelResult, GraphError> {
    let output = ModelOutput::new(options.output.path.as_deref(), options.output.format)?;
    let requirement =
        if options.add_quiescence { LabelRequirement::Quiescence } else { LabelRequirement::None };
    let reader = OperandReader::new(&options.operands, requirement, &options.observer)?;
    let _task = options.observer.start_task("reducing", None);
    let mut lts = reader.read_graph(&options.model)?.to_lts();
    let input_size = Some(get_size(&lts));
    if options.add_quiescence {
        lts = lts.with_quiescence();
    }
    if !options.visible_ports.is_empty() {
        check_visible_ports(&lts, options)?;
        lts = lts.project(&options.visible_ports);
    }
    let divergence = if options.ignore_divergence { Divergence::Ignore } else { Divergence::Keep };
    let minimise = |lts: &Lts, kind| iopkit_lts::reduce(lts, kind, divergence, reader.limit);
    let model = Model::from(match options.equivalence {
        Equivalence::StrongBisim => minimise(&lts, Bisimulation::Strong)?,
        Equivalence::BranchingBisim => minimise(&lts, Bisimulation::Branching)?,
        Equivalence::WeakBisim => minimise(&lts, Bisimulation::Weak)?,
        Equivalence::Traces => minimise(
            &determinise(&minimise(&lts, Bisimulation::Branching)?, reader.limit)?,
            Bisimulation::Strong,
        )?,
    });
    Ok(ModelResult { document: output.write(&model)?, model, command: "reduce", input_size })
}

/// Builds the synchronous product of models, as `iopkit compose` does.
pub fn compose_models(options: &ComposeOptions) -> Result<ModelResult, GraphError> {
    let output = ModelOutput::new(options.output.path.as_deref(), options.output.format)?;
    let reader = OperandReader::new(&options.operands, LabelRequirement::None, &options.observer)?;
    let _task = options.observer.start_task("composing", None);
    let components =
        options.components.iter().map(|path| reader.read_graph(path).map(|operand| operand.to_lts()));
    let model = Model::from(iopkit_lts::compose(&components.collect::<Result<Vec<_>, _>>()?, reader.limit)?);
    Ok(ModelResult { document: output.write(&model)?, model, command: "compose", input_size: None })
}

/// Writes a model in another format, as `iopkit convert` does.
pub fn convert_model(options: &ConvertOptions) -> Result<ModelResult, GraphError> {
    let output = ModelOutput::new(options.output.path.as_deref(), options.output.format)?;
    let reader = OperandReader::new(&options.operands, LabelRequirement::None, &options.observer)?;
    let _task = options.observer.start_task("converting", None);
    let model = reader.read_graph(&options.model)?.into_model();
    Ok(ModelResult { document: output.write(&model)?, model, command: "convert", input_size: None })
}

fn check_visible_ports(lts: &Lts, options: &ReduceOptions) -> Result<(), GraphError> {
    let ports = lts.labels().iter().filter_map(|(_, label)| match label {
        Label::Event { port, .. } => Some(port.as_str()),
        _ => None,
    });
    let ports: BTreeSet<&str> = ports.collect();
    match options.visible_ports.iter().find(|port| !ports.contains(port.as_str())) {
        Some(port) => Err(GraphError::UnknownPort {
            operand: options.model.clone(),
            port: port.clone(),
            available: ports.into_iter().map(str::to_owned).collect(),
        }),
        None => Ok(()),
    }
}

fn get_size(lts: &Lts) -> (usize, usize) {
    (lts.state_count(), lts.edge_count())
}

impl From<ModelResult> for Report {
    fn from(ModelResult { model, document, command, input_size }: ModelResult) -> Self {
        let format_size = |(states, transitions)| {
            format!("{} and {}", counted(states, "state"), counted(transitions, "transition"))
        };
        let size @ (state_count, transition_count) = get_size(model.lts());
        let mut summary = format_size(size);
        summary.extend(input_size.map(|size| format!(", from {}", format_size(size))));
        document
            .into_report(command, &summary)
            .with("states", state_count)
            .with("transitions", transition_count)
    }
}
