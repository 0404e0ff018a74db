//! Shows the model that the audit extracts for one test.

use std::path::Path;

use iopkit_audit::{Kind, Suite, Test};
use iopkit_lts::StateId;
use iopkit_report::{Graph, GraphEdge, Report, Verdict, counted, printable};

use crate::inputs::{TestSourceError, TestSourceOptions};
use crate::runtime::Observer;

const MAX_LABEL_BYTES: usize = 120;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ShowOptions {
    pub sources: TestSourceOptions,
    /// The test's name, with or without its module.
    pub test_name: String,
    /// Whether the listing has the whole call chain of each event.
    pub list_calls: bool,
    pub observer: Observer,
}

impl ShowOptions {
    pub fn new(sources: TestSourceOptions, test_name: impl Into<String>) -> Self {
        Self { sources, test_name: test_name.into(), ..Self::default() }
    }
}

#[derive(Debug)]
#[non_exhaustive]
pub struct ShowResult {
    /// Inconclusive if the test was modelled only in part.
    pub verdict: Verdict,
    /// It has the test's full name.
    pub graph: Graph,
    /// One line for each transition and each final state.
    pub listing: String,
    /// Why the test was modelled only in part.
    pub partial_reason: Option<String>,
}

/// Extracts the model of one test, as `iopkit show` does.
pub fn show_test(options: &ShowOptions) -> Result<ShowResult, TestSourceError> {
    let suite = options.sources.load(&options.observer)?.find_test(&options.test_name)?;
    let test = &suite.tests[0];
    Ok(ShowResult {
        verdict: if test.partial.is_some() { Verdict::Inconclusive } else { Verdict::Pass },
        graph: build_extracted_graph(&suite, test),
        listing: format_listing(&suite, test, options.list_calls),
        partial_reason: test.partial.clone(),
    })
}

impl From<ShowResult> for Report {
    fn from(ShowResult { verdict, graph, listing, partial_reason }: ShowResult) -> Self {
        let (states, transitions) =
            (counted(graph.states.len(), "state"), counted(graph.edges.len(), "transition"));
        let summary = format!("{}: {states}, {transitions}", graph.name);
        let note = partial_reason.as_ref().map(|reason| format!("modelled only in part, since {reason}\n"));
        let document = Some(format!("{}\n{}{listing}", printable(&summary), note.unwrap_or_default()));
        Self { document, graphs: vec![graph], ..Self::new("show", verdict, summary) }
            .with("partial", partial_reason)
    }
}

/// Returns the initial state, followed by the other reachable states in ascending order.
fn list_states(test: &Test) -> Vec<StateId> {
    let mut states: Vec<StateId> = test.graph.reachable().into_iter().map(|(state, ..)| state).collect();
    states[1..].sort_unstable();
    states
}

pub fn build_extracted_graph(suite: &Suite, test: &Test) -> Graph {
    let states = list_states(test);
    let mut indexes = vec![0; test.graph.states().len()];
    states.iter().enumerate().for_each(|(index, &state)| indexes[state as usize] = index);
    let mut graph = Graph { name: test.name.clone(), ..Graph::default() };
    for (source, &state) in states.iter().enumerate() {
        graph.states.push(test.graph.marks(state).verdict().map_or_else(|| state.to_string(), str::to_owned));
        for edge in test.graph.edges(state) {
            let mut label = suite.meaning.describe(edge.event);
            if label.len() > MAX_LABEL_BYTES {
                label.replace_range(label.floor_char_boundary(MAX_LABEL_BYTES).., "…");
            }
            graph.edges.push(GraphEdge {
                source,
                target: indexes[edge.target as usize],
                label,
                covered: None,
            });
        }
    }
    graph
}

fn format_listing(suite: &Suite, test: &Test, list_calls: bool) -> String {
    let mut text = String::new();
    for state in list_states(test) {
        let edges = test.graph.edges(state);
        if let Some(verdict) = test.graph.marks(state).verdict().or(edges.is_empty().then_some("end")) {
            text += &format!("{state:>5}  {verdict}\n");
        }
        for edge in edges {
            let prefix = if suite.events.kind(edge.event) == Kind::Condition { "if " } else { "" };
            let chain = suite.meaning.call_chain(test, edge.place);
            let calls = chain.iter().skip(if list_calls { 0 } else { chain.len() - 1 }).map(|call| {
                let file_name = Path::new(&*call.file).file_name().unwrap_or_default();
                format!("{} {}:{}", call.scope, file_name.display(), call.line)
            });
            let (event, calls) = (suite.meaning.describe(edge.event), calls.collect::<Vec<_>>().join(" > "));
            text += &format!(
                "{state:>5} -> {:<5} {prefix}{}  // {}\n",
                edge.target,
                printable(&event),
                printable(&calls)
            );
        }
    }
    text
}
