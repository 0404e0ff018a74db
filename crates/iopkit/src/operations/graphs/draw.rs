//! Draws specifications, models and tests as SVG.

use std::path::{Path, PathBuf};

use iopkit_lts::{Edge, Model, StateId};
use iopkit_report::{Graph, GraphEdge, Report, counted, svg};

use super::error::{GraphError, LimitError};
use super::operands::{LabelRequirement, OperandOptions, OperandReader, SystemOperand};
use crate::files::output::{Destination, Document, FileKind};
use crate::inputs::TestSourceOptions;
use crate::inputs::saved_suite::SavedSuite;
use crate::operations::audit::build_extracted_graph;
use crate::reporting::findings::build_graphs;
use crate::reporting::runs::build_test_graph;
use crate::runtime::Observer;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DrawOptions {
    /// Operands, directories of saved suites, or TTCN-3 sources.
    pub paths: Vec<PathBuf>,
    /// The file to write. Without one, the result holds the text.
    pub output: Option<PathBuf>,
    /// The test to draw, of a saved suite or of TTCN-3 sources.
    pub test_name: Option<String>,
    /// Directories of TTCN-3 modules that resolve imports.
    pub library_paths: Vec<PathBuf>,
    /// The machine of a specification to draw. The default is all.
    pub machine_name: Option<String>,
    /// Whether to draw a party's explored states with their data, in place of its machines.
    pub explore: bool,
    pub operands: OperandOptions,
    pub observer: Observer,
}

impl DrawOptions {
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { paths: paths.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

#[derive(Debug)]
#[non_exhaustive]
pub struct DrawResult {
    pub graphs: Vec<Graph>,
    pub document: Document,
}

/// Draws specifications, models or tests as one SVG document, as `iopkit draw` does.
pub fn draw_graphs(options: &DrawOptions) -> Result<DrawResult, GraphError> {
    let destination = Destination::new(options.output.as_deref(), FileKind::Svg)?;
    // Loading TTCN-3 sources has its own tasks.
    let _task = options.test_name.is_none().then(|| options.observer.start_task("drawing", None));
    let graphs = match &options.test_name {
        Some(name) if !options.paths.iter().any(|path| SavedSuite::exists_in(path)) => {
            vec![extract_test_graph(name, options)?]
        }
        _ => options
            .paths
            .iter()
            .map(|path| load_graphs(path, options))
            .collect::<Result<Vec<_>, _>>()?
            .concat(),
    };
    if graphs.is_empty() {
        return Err(GraphError::NothingToDraw);
    }
    let text = svg::document(&graphs).map_err(LimitError::from)?;
    Ok(DrawResult { graphs, document: destination.write(|out| out.write_all(text.as_bytes()))? })
}

impl From<DrawResult> for Report {
    fn from(DrawResult { graphs, document }: DrawResult) -> Self {
        let report = document.into_report("draw", &counted(graphs.len(), "graph"));
        Self { graphs, ..report }
    }
}

/// Returns the model that the audit extracts for the test `name`.
fn extract_test_graph(name: &str, options: &DrawOptions) -> Result<Graph, GraphError> {
    let sources = TestSourceOptions {
        library_paths: options.library_paths.clone(),
        models: options.operands.models.clone(),
        ..TestSourceOptions::new(&options.paths)
    };
    let suite = sources.load(&options.observer)?.find_test(name)?;
    let mut graph = build_extracted_graph(&suite, &suite.tests[0]);
    graph.name.extend(suite.tests[0].partial.iter().map(|reason| format!(" (in part, since {reason})")));
    Ok(graph)
}

fn load_graphs(path: &Path, options: &DrawOptions) -> Result<Vec<Graph>, GraphError> {
    if SavedSuite::exists_in(path) {
        let saved = SavedSuite::load_tests(path, options.test_name.as_slice())?;
        return Ok(saved.suite.tests.iter().map(build_test_graph).collect());
    }
    if path.is_dir()
        || path
            .extension()
            .is_some_and(|extension| extension.to_string_lossy().to_lowercase().starts_with("ttcn"))
    {
        return Err(GraphError::TestRequired { path: path.to_owned() });
    }
    let reader = OperandReader::new(&options.operands, LabelRequirement::None, &options.observer)?;
    if !options.explore
        && let Some(operand) = reader.read_system(path)?
    {
        return build_machine_graphs(&operand, options.machine_name.as_deref());
    }
    let operand = reader.read_graph(path)?;
    Ok(vec![build_model_graph(operand.name.clone(), &operand.into_model())])
}

fn build_machine_graphs(
    SystemOperand { system, party }: &SystemOperand,
    machine_name: Option<&str>,
) -> Result<Vec<Graph>, GraphError> {
    let mut machines: Vec<_> = system.build_diagrams().into_iter().zip(build_graphs(system, None)).collect();
    machines.retain(|(diagram, _)| party.is_none_or(|party| diagram.party == party));
    if let Some(name) = machine_name {
        let available = machines.iter().map(|(diagram, _)| diagram.machine.to_string()).collect();
        machines.retain(|(diagram, _)| diagram.machine == name);
        if machines.is_empty() {
            return Err(GraphError::UnknownMachine { name: name.to_owned(), available });
        }
    }
    Ok(machines.into_iter().map(|(_, graph)| graph).collect())
}

/// A Mealy machine's transition is drawn as one edge, and a verdict mark as the name of its state.
fn build_model_graph(name: String, model: &Model) -> Graph {
    let lts = model.lts();
    let mut states = model.mentioned_states();
    states.retain(|&state| !model.is_inner(state));
    states.sort_by_key(|&state| state != lts.initial_state());
    let mut indexes = vec![0; lts.state_count()];
    states.iter().enumerate().for_each(|(index, &state)| indexes[state as usize] = index);
    let mut graph = Graph { name, ..Graph::default() };
    for (source, &state) in states.iter().enumerate() {
        let mark = lts
            .edges(state)
            .iter()
            .find(|edge| edge.target == state && lts.labels()[edge.label].is_verdict_mark());
        graph.states.push(
            mark.map_or_else(|| model.state_name(state).into(), |mark| lts.labels()[mark.label].to_string()),
        );
        for &edge in lts.edges(state).iter().filter(|edge| Some(*edge) != mark) {
            let (label, target) = join_mealy_transition(model, edge);
            graph.edges.push(GraphEdge { source, target: indexes[target as usize], label, covered: None });
        }
    }
    graph
}

fn join_mealy_transition(model: &Model, mut edge: Edge) -> (String, StateId) {
    let mut label = model.lts().labels()[edge.label].to_string();
    while model.is_inner(edge.target) {
        edge = model.lts().edges(edge.target)[0];
        label += &format!(" {}", model.lts().labels()[edge.label]);
    }
    (label, edge.target)
}
