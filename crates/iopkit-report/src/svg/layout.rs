//! Where each state, label and line of a graph goes.

use std::collections::BTreeMap;

use super::TooLarge;
use super::layers::{self, Node};
use crate::escape::{printable, shortened};
use crate::{Graph, GraphEdge, Verdict};

/// The size of a character in the monospace font, and of a line of it.
pub(super) const CHARACTER: f64 = 7.3;
pub(super) const LINE: f64 = 15.0;
pub(super) const STATE_HEIGHT: f64 = 30.0;
/// From a state's side to the labels of its loop.
pub(super) const LOOP_WIDTH: f64 = 30.0;
/// Around the labels that lie on a line.
pub(super) const PADDING: f64 = 5.0;
const WRAP: usize = 44;
const LONGEST_LABEL: usize = 260;
/// Long edges take a node in each layer that they pass.
const MAX_NODES: usize = 300_000;

/// One line of a label, and whether a run took its transition.
pub(super) type Caption = (String, Option<bool>);

/// The labels between each source and target.
type Bundled = BTreeMap<(usize, usize), Vec<Caption>>;

pub(super) struct State {
    pub name: String,
    pub loops: Vec<Caption>,
}

impl State {
    /// The verdict that the state is named after.
    pub fn verdict(&self) -> Option<Verdict> {
        match self.name.to_ascii_lowercase().as_str() {
            "pass" => Some(Verdict::Pass),
            "fail" => Some(Verdict::Fail),
            "inconc" | "inconclusive" => Some(Verdict::Inconclusive),
            _ => None,
        }
    }
}

/// All the transitions from one state to another, as one line.
pub(super) struct Bundle {
    /// The nodes that it passes, from the source to the target. The second holds its labels.
    pub path: Vec<usize>,
    pub captions: Vec<Caption>,
}

pub(super) struct Layout {
    /// The states come first.
    pub nodes: Vec<Node>,
    pub states: Vec<State>,
    pub bundles: Vec<Bundle>,
    /// The top and the bottom of each layer.
    pub bands: Vec<(f64, f64)>,
    pub width: f64,
    pub height: f64,
}

pub(super) fn text_width(text: &str) -> f64 {
    let is_wide = |c: char| matches!(c, '\u{1100}'..='\u{115f}' | '\u{2e80}'..);
    text.chars().map(|c| if is_wide(c) { 2.0 * CHARACTER } else { CHARACTER }).sum()
}

/// Wraps at spaces. Coverage has a sign as well as a colour.
fn captions(edge: &GraphEdge) -> impl Iterator<Item = Caption> {
    let sign = edge.covered.map_or("", |covered| if covered { "✓ " } else { "○ " });
    let mut lines = vec![sign.to_owned()];
    for (index, word) in shortened(&printable(&edge.label), LONGEST_LABEL).split_inclusive(' ').enumerate() {
        match lines.last_mut() {
            Some(line) if index == 0 || line.chars().count() + word.chars().count() <= WRAP => {
                line.push_str(word)
            }
            _ => {
                lines.push(format!("{}\u{a0}\u{a0}{word}", if sign.is_empty() { "" } else { "\u{a0}\u{a0}" }))
            }
        }
    }
    lines.into_iter().map(|line| (line.trim_end().to_owned(), edge.covered))
}

/// The width and height of a block of labels.
pub(super) fn extent(captions: &[Caption]) -> (f64, f64) {
    (captions.iter().map(|(line, _)| text_width(line)).fold(0.0, f64::max), captions.len() as f64 * LINE)
}

impl Layout {
    pub fn of(graph: &Graph) -> Result<Self, TooLarge> {
        let mut bundled = Bundled::new();
        graph
            .edges
            .iter()
            .for_each(|edge| bundled.entry((edge.source, edge.target)).or_default().extend(captions(edge)));
        let mut states: Vec<State> = (graph.states.iter().enumerate())
            .map(|(index, name)| State {
                name: shortened(&printable(name), WRAP).into_owned(),
                loops: bundled.remove(&(index, index)).unwrap_or_default(),
            })
            .collect();
        let bundled = with_own_verdicts(bundled, &mut states);
        let ranks = layers::ranks(states.len(), &bundled.keys().copied().collect::<Vec<_>>());
        let mut nodes: Vec<Node> =
            states.iter().zip(ranks).map(|(state, rank)| state_node(state, 2 * rank)).collect();
        let mut bundles = Vec::new();
        for ((source, target), captions) in bundled {
            bundles.push(Bundle { path: route(&mut nodes, source, target, extent(&captions)), captions });
            if nodes.len() > MAX_NODES {
                return Err(TooLarge::of(graph));
            }
        }
        // A state with many lines is made wide enough to keep their arrowheads apart.
        for node in &mut nodes[..states.len()] {
            let lines = node.neighbours.iter().map(Vec::len).max().unwrap_or(0);
            let extra = (lines as f64 * 5.0 + 8.0 - node.left).max(0.0);
            (node.left, node.right) = (node.left + extra, node.right + extra);
        }
        let bands = bands(&layers::arrange(&mut nodes), &nodes);
        let width = nodes.iter().map(|node| node.x + node.right).fold(0.0, f64::max);
        let height = bands.last().map_or(0.0, |band| band.1);
        Ok(Self { nodes, states, bundles, bands, width, height })
    }

    /// The height at which a node's middle lies.
    pub fn y(&self, node: usize) -> f64 {
        let (top, bottom) = self.bands[self.nodes[node].layer];
        (top + bottom) / 2.0
    }

    /// Where the line from `neighbour` meets `state`. Lines share its side out in their own order.
    pub fn port(&self, state: usize, neighbour: usize) -> f64 {
        let (node, from) = (&self.nodes[state], &self.nodes[neighbour]);
        let lines = &node.neighbours[usize::from(from.layer > node.layer)];
        let place = lines.iter().filter(|&&other| self.nodes[other].x < from.x).count();
        let step = ((2.0 * node.left - 14.0) / lines.len() as f64).min(22.0);
        node.x + (place as f64 - (lines.len() - 1) as f64 / 2.0) * step
    }
}

/// Nearly every state of a test leads to a verdict. A copy of it for each spares as many long lines.
fn with_own_verdicts(bundled: Bundled, states: &mut Vec<State>) -> Bundled {
    let mut is_end: Vec<bool> =
        states.iter().map(|state| state.loops.is_empty() && state.verdict().is_some()).collect();
    bundled.keys().for_each(|&(source, _)| is_end[source] = false);
    let mut is_taken = vec![false; states.len()];
    let own = |((source, mut target), captions): ((usize, usize), _)| {
        if is_end[target] && std::mem::replace(&mut is_taken[target], true) {
            states.push(State { name: states[target].name.clone(), loops: Vec::new() });
            target = states.len() - 1;
        }
        ((source, target), captions)
    };
    bundled.into_iter().map(own).collect()
}

fn state_node(state: &State, layer: usize) -> Node {
    let half = (text_width(&state.name) / 2.0 + 13.0).max(STATE_HEIGHT / 2.0);
    let (width, height) = extent(&state.loops);
    let right = half + if state.loops.is_empty() { 0.0 } else { LOOP_WIDTH + width + 2.0 * PADDING };
    Node { layer, left: half, right, height: height.max(STATE_HEIGHT), ..Node::default() }
}

/// Adds a node in each layer between two states. The first has room for the labels.
fn route(nodes: &mut Vec<Node>, source: usize, target: usize, (width, height): (f64, f64)) -> Vec<usize> {
    let (from, to) = (nodes[source].layer, nodes[target].layer);
    let mut path = vec![source];
    for step in 1..from.abs_diff(to) {
        path.push(nodes.len());
        let layer = if from < to { from + step } else { from - step };
        let (half, height) = if step == 1 { (width / 2.0 + PADDING, height + PADDING) } else { (0.0, 0.0) };
        nodes.push(Node { layer, left: half, right: half, height, ..Node::default() });
    }
    path.push(target);
    for ends in path.windows(2) {
        nodes[ends[0]].neighbours[usize::from(from < to)].push(ends[1]);
        nodes[ends[1]].neighbours[usize::from(from > to)].push(ends[0]);
    }
    path
}

/// Layers lie further apart where lines must travel far sideways.
fn bands(layers: &[Vec<usize>], nodes: &[Node]) -> Vec<(f64, f64)> {
    let mut top = 0.0;
    let band = |layer: &Vec<usize>| {
        let layer = layer.iter().map(|&node| &nodes[node]);
        let band = (top, top + layer.clone().map(|node| node.height).fold(0.0, f64::max));
        let shifts =
            layer.flat_map(|node| node.neighbours[1].iter().map(|&below| (nodes[below].x - node.x).abs()));
        top = band.1 + 20.0 + (shifts.fold(0.0, f64::max) / 5.0).min(90.0);
        band
    };
    layers.iter().map(band).collect()
}
