//! Graphviz's DOT: graphs with one label an edge, and Mealy machines, whose `in / out` becomes `?in` then `!out`.

mod mealy;
mod syntax;
mod tokens;

use std::io::{self, Write};

use self::mealy::Row;
use self::syntax::{DotGraph, Id};
use super::raw::Names;
use super::{RawLabel, RawModel, RawTransition, ReadError, excerpt, one_line};
use crate::{Model, StateId, Text};

/// Marks the files of [`write()`], whose labels are whole and never a Mealy machine's.
const SIGNATURE: &str = "// Written by iopkit: each edge is one event";
const START_NODE: &str = "__start";

/// One edge may stand for many transitions. A file may have one for each of its bytes, and this many more.
const SPARE_TRANSITIONS: usize = 1_000_000;
/// This much text of a label counts as one transition.
const BYTES_PER_TRANSITION: usize = 16;

/// `initial` names the initial state, for a file that does not mark one.
pub fn parse(file: &str, text: &str, initial: Option<&str>) -> Result<RawModel, ReadError> {
    let mut graph = syntax::parse(file, text)?;
    let is_ours = text.starts_with(SIGNATURE);
    let rows_of = |label: &Id| match is_ours && !label.text.trim().is_empty() {
        true => vec![Row::Text(label.text.replace("&amp;", "&"))],
        false => mealy::rows(label),
    };
    let rows: Vec<Vec<Row>> = graph.labels.iter().map(rows_of).collect();
    let mut is_state = own_states(&graph, &rows);
    let pointers = graph.edges.extract_if(.., |edge| !is_state[edge.source as usize]);
    let starts = pointers.map(|edge| (edge.target, edge.line)).collect();
    let initial = initial_state(file, &graph, starts, initial)?;
    graph
        .edges
        .iter()
        .map(|edge| edge.target)
        .chain([initial])
        .for_each(|node| is_state[node as usize] = true);

    let (mut model, mut states) = (RawModel { file: file.into(), ..RawModel::default() }, Vec::new());
    for (name, is_state) in graph.names.iter().zip(is_state) {
        states.push(model.state_names.len() as StateId);
        model.state_names.extend(is_state.then(|| name.clone()));
    }
    let mut is_used = vec![false; rows.len()];
    graph.edges.iter().for_each(|edge| is_used[edge.label] = true);
    let used = rows.iter().zip(is_used).filter(|(_, is_used)| *is_used);
    let is_mealy = !is_ours && used.flat_map(|(rows, _)| rows).any(Row::is_surely_mealy);
    let (mut labels, mut paths, mut size) = (Names::default(), vec![Vec::new(); rows.len()], 0);
    for edge in &graph.edges {
        let malformed = |cause: &str| {
            let [source, target] = [edge.source, edge.target].map(|state| excerpt(graph.names.name(state)));
            ReadError::new(file, edge.line, format!("edge {source} -> {target}: {cause}"))
        };
        if rows[edge.label].is_empty() {
            return Err(malformed("it has no label; write `tau` for an internal step"));
        }
        for (index, row) in rows[edge.label].iter().enumerate() {
            if index == paths[edge.label].len() {
                size += row.text_length() / BYTES_PER_TRANSITION;
                let texts = row.labels(is_mealy).map_err(malformed)?;
                let path = texts.iter().map(|text| label_id(&mut model, &mut labels, text, edge.line));
                paths[edge.label].push(path.collect::<Vec<u32>>());
            }
            size += paths[edge.label][index].len();
            if size > text.len() + SPARE_TRANSITIONS {
                return Err(malformed(
                    "the labels so far stand for over a million more transitions than the file has bytes",
                ));
            }
            let ends = [edge.source, edge.target].map(|node| states[node as usize]);
            add_path(&mut model, ends, edge.line, &paths[edge.label][index]);
        }
    }
    Ok(RawModel { initial: states[initial as usize], state_count: model.state_names.len(), ..model })
}

/// For each node, whether it is more than the tail of an arrow that marks the initial state.
fn own_states(graph: &DotGraph, rows: &[Vec<Row>]) -> Vec<bool> {
    let mut is_visible = vec![true; graph.names.iter().count()];
    graph.invisible.iter().for_each(|&node| is_visible[node as usize] = false);
    let labelled = graph.edges.iter().filter(|edge| !rows[edge.label].is_empty());
    labelled.for_each(|edge| is_visible[edge.source as usize] = true);
    graph
        .names
        .iter()
        .zip(is_visible)
        .map(|(name, is_visible)| is_visible && !name.starts_with(START_NODE))
        .collect()
}

fn label_id(model: &mut RawModel, labels: &mut Names, text: &str, line: u32) -> u32 {
    let label = labels.id(text);
    if label as usize == model.labels.len() {
        model.labels.push(RawLabel { text: text.into(), line });
    }
    label
}

/// Adds a path with these labels. A state on the way is named after the first state and the input.
fn add_path(model: &mut RawModel, [first, last]: [StateId; 2], line: u32, path: &[u32]) {
    let mut source = first;
    for (step, &label) in (1..).zip(path) {
        let mut target = last;
        if step < path.len() {
            target = model.state_names.len() as StateId;
            let [state, input] = [&model.state_names[first as usize], &model.labels[path[0] as usize].text]
                .map(|text| excerpt(text));
            model.state_names.push(format!("{state}{input}.{step}").into());
            model.inner_states += 1;
        }
        model.transitions.push(RawTransition { source, label, target, line });
        source = target;
    }
}

fn initial_state(
    file: &str,
    graph: &DotGraph,
    starts: Vec<(StateId, u32)>,
    named: Option<&str>,
) -> Result<StateId, ReadError> {
    let mut marked = if starts.is_empty() { graph.red.clone() } else { starts };
    marked.dedup_by_key(|(state, _)| *state);
    let name = |state: StateId| excerpt(graph.names.name(state));
    match (&marked[..], named) {
        ([(state, _)], _) => Ok(*state),
        (_, Some(named)) => graph
            .names
            .find(named)
            .ok_or_else(|| ReadError::new(file, 1, format!("--initial: there is no state `{named}`"))),
        ([], None) => Err(ReadError::new(
            file,
            1,
            "no initial state is marked; add an edge `__start0 -> STATE`, or name it with --initial",
        )),
        ([(one, _), (other, line), ..], None) => Err(ReadError::new(
            file,
            *line,
            format!(
                "both `{}` and `{}` are marked as initial; choose one with --initial",
                name(*one),
                name(*other)
            ),
        )),
    }
}

/// Graphviz reads backslash escapes and HTML entities even in a quoted label.
fn quoted(text: &str) -> String {
    let text = one_line(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{text}\"")
}

pub fn write(model: &Model, out: &mut dyn Write) -> io::Result<()> {
    let lts = model.lts();
    let labels: Vec<Text> = lts.labels().iter().map(|(_, label)| quoted(&label.to_string()).into()).collect();
    writeln!(out, "{SIGNATURE}\ndigraph {{\n  {START_NODE}0 [label=\"\", shape=none];")?;
    for state in model.mentioned_states() {
        writeln!(out, "  {state} [label={}];", quoted(&model.state_name(state)))?;
    }
    writeln!(out, "  {START_NODE}0 -> {};", lts.initial_state())?;
    for (source, edge) in lts.transitions() {
        writeln!(out, "  {source} -> {} [label={}];", edge.target, labels[edge.label.index()])?;
    }
    writeln!(out, "}}")
}
