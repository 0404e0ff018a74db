//! State graphs as SVG, laid out here so that no Graphviz is needed.
//!
//! Colours are attributes, so that any viewer shows them. The HTML report overrides them by class.

mod layers;
mod layout;

use std::fmt::{self, Write};

use self::layout::{Bundle, Caption, LINE, LOOP_WIDTH, Layout, PADDING, STATE_HEIGHT, extent, text_width};
use crate::escape::{printable, xml};
use crate::{Graph, SIGNATURE, Verdict};

/// The most states, and the most transitions, of a graph that is drawn.
pub const MAX_SIZE: usize = 5000;
const MARGIN: f64 = 24.0;
const TITLE_HEIGHT: f64 = 30.0;
/// Room for the arrow to the initial state.
const ENTRY: f64 = 26.0;
const ARROWHEAD: f64 = 8.0;
/// Several graphs are set side by side up to this width.
const SHEET_WIDTH: f64 = 1500.0;
const FONT: &str =
    "font-family=\"ui-monospace, 'DejaVu Sans Mono', Menlo, Consolas, monospace\" font-size=\"12\"";
const INK: &str = "#1f2733";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name}, with {states} states and {transitions} transitions, is too large to draw")]
pub struct TooLarge {
    pub name: String,
    pub states: usize,
    pub transitions: usize,
}

impl TooLarge {
    fn of(graph: &Graph) -> Self {
        Self { name: graph.name.clone(), states: graph.states.len(), transitions: graph.edges.len() }
    }
}

/// One graph as SVG elements, with its top left corner at the origin.
struct Picture {
    elements: String,
    width: f64,
    height: f64,
}

/// An SVG file with each graph under its name.
pub fn document(graphs: &[Graph]) -> Result<String, TooLarge> {
    let (mut body, mut x, mut y, mut width, mut height) = (String::new(), MARGIN, MARGIN, 0.0, 0.0);
    for graph in graphs {
        let (picture, name) = (Picture::of(graph)?, printable(&graph.name));
        let own_width = picture.width.max(text_width(&name) * 7.0 / 6.0);
        if x > MARGIN && x + own_width > SHEET_WIDTH {
            (x, y) = (MARGIN, height + MARGIN);
        }
        body += &format!(
            "<text x=\"{x:.0}\" y=\"{:.0}\" font-size=\"14\" font-weight=\"bold\" fill=\"{INK}\">{}</text>\n\
             <g transform=\"translate({x:.0} {:.0})\">\n{}</g>\n",
            y + 10.0,
            xml(&name),
            y + TITLE_HEIGHT,
            picture.elements
        );
        width = f64::max(width, x + own_width + MARGIN);
        height = f64::max(height, y + TITLE_HEIGHT + picture.height + MARGIN);
        x += own_width + 2.0 * MARGIN;
    }
    Ok(format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!-- {SIGNATURE} -->\n<svg xmlns=\"http://www.w3.org/2000/svg\" \
         width=\"{width:.0}\" height=\"{height:.0}\" viewBox=\"0 0 {width:.0} {height:.0}\" {FONT}>\n\
         <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{body}</svg>\n"
    ))
}

/// An `svg` element for an HTML page.
pub(crate) fn element(graph: &Graph) -> Result<String, TooLarge> {
    let Picture { elements, width, height } = Picture::of(graph)?;
    let (width, height) = (width + 2.0 * MARGIN, height + 2.0 * MARGIN);
    Ok(format!(
        "<svg role=\"img\" aria-label=\"{}\" width=\"{width:.0}\" height=\"{height:.0}\" \
         viewBox=\"-{MARGIN} -{MARGIN} {width:.0} {height:.0}\" {FONT}>{elements}</svg>",
        xml(&graph.name)
    ))
}

impl Picture {
    fn of(graph: &Graph) -> Result<Self, TooLarge> {
        if graph.states.len().max(graph.edges.len()) > MAX_SIZE {
            return Err(TooLarge::of(graph));
        }
        let layout = Layout::of(graph)?;
        let mut elements = String::new();
        draw(&layout, &mut elements).expect("writing to a string cannot fail");
        Ok(Self { elements, width: layout.width, height: layout.height + ENTRY })
    }
}

fn draw(layout: &Layout, out: &mut String) -> fmt::Result {
    writeln!(out, "<g transform=\"translate(0 {ENTRY})\">")?;
    if let Some(initial) = layout.nodes.first() {
        let (x, top) = (initial.x, layout.y(0) - STATE_HEIGHT / 2.0);
        let dot = format!("M{x:.1} {:.1}a2 2 0 1 0 .1 0V{:.1}", top - ENTRY, top - ARROWHEAD);
        draw_edge(&dot, (x, top), (0.0, 1.0), &[], (0.0, 0.0), out)?;
    }
    layout.bundles.iter().try_for_each(|bundle| draw_bundle(layout, bundle, out))?;
    (0..layout.states.len()).try_for_each(|state| draw_state(layout, state, out))?;
    writeln!(out, "</g>")
}

fn draw_state(layout: &Layout, index: usize, out: &mut String) -> fmt::Result {
    let (state, node, y) = (&layout.states[index], &layout.nodes[index], layout.y(index));
    if !state.loops.is_empty() {
        let (side, far) = (node.x + node.left, node.x + node.left + LOOP_WIDTH);
        let [start, high, low, end] = [y - 6.0, y - 20.0, y + 12.0, y + 6.0];
        let curve = format!(
            "M{:.1} {start:.1}C{far:.1} {high:.1} {far:.1} {low:.1} {:.1} {end:.1}",
            side - 1.0,
            side + 6.0
        );
        draw_edge(&curve, (side - 1.0, end), (-1.0, 0.0), &state.loops, (far + PADDING, y), out)?;
    }
    let (class, fill, stroke) = match state.verdict() {
        Some(Verdict::Pass) => ("pass", "#e2f6e8", "#177a3b"),
        Some(Verdict::Fail) => ("fail", "#fde8e8", "#c0262d"),
        Some(Verdict::Inconclusive) => ("inconclusive", "#fdf1d6", "#94600a"),
        None => ("plain", "#eef2fb", "#4a5c86"),
    };
    writeln!(
        out,
        "<g class=\"state {class}\"><rect x=\"{:.1}\" y=\"{:.1}\" width=\"{:.1}\" height=\"{STATE_HEIGHT}\" rx=\"11\" \
         fill=\"{fill}\" stroke=\"{stroke}\" stroke-width=\"1.3\"/><text x=\"{:.1}\" y=\"{:.1}\" text-anchor=\"middle\" \
         font-weight=\"bold\" fill=\"{INK}\">{}</text></g>",
        node.x - node.left,
        y - STATE_HEIGHT / 2.0,
        2.0 * node.left,
        node.x,
        y + 4.0,
        xml(&state.name)
    )
}

/// The line runs straight through each layer, and bends only in the gaps between them.
fn draw_bundle(layout: &Layout, Bundle { path, captions }: &Bundle, out: &mut String) -> fmt::Result {
    let (source, target, last) = (path[0], path[path.len() - 1], path.len() - 1);
    let way = if layout.nodes[source].layer < layout.nodes[target].layer { 1.0 } else { -1.0 };
    let entry_and_exit = |node: usize| {
        let (top, bottom) = layout.bands[layout.nodes[node].layer];
        if way > 0.0 { (top, bottom) } else { (bottom, top) }
    };
    let (mut x, mut y) = (layout.port(source, path[1]), entry_and_exit(source).1);
    let mut line = format!("M{x:.1} {:.1}V{y:.1}", layout.y(source) + way * STATE_HEIGHT / 2.0);
    let tip = layout.y(target) - way * STATE_HEIGHT / 2.0;
    for &node in &path[1..] {
        let (next_x, (entry, exit)) = if node == target {
            let base = tip - way * (ARROWHEAD - 1.0);
            (
                layout.port(target, path[last - 1]),
                (way * f64::min(way * entry_and_exit(node).0, way * base), base),
            )
        } else {
            (layout.nodes[node].x, entry_and_exit(node))
        };
        let middle = (y + entry) / 2.0;
        write!(line, "C{x:.1} {middle:.1} {next_x:.1} {middle:.1} {next_x:.1} {entry:.1}V{exit:.1}")?;
        (x, y) = (next_x, exit);
    }
    draw_edge(
        &line,
        (x, tip),
        (0.0, way),
        captions,
        (layout.nodes[path[1]].x - layout.nodes[path[1]].left + PADDING, layout.y(path[1])),
        out,
    )
}

fn paint(covered: Option<bool>) -> (&'static str, &'static str) {
    match covered {
        None => ("plain", "#4b5668"),
        Some(true) => ("covered", "#177a3b"),
        Some(false) => ("uncovered", "#a8560a"),
    }
}

/// A line with its arrowhead at `tip`, and its labels centred on the height of `anchor`.
fn draw_edge(
    line: &str,
    (x, y): (f64, f64),
    (dx, dy): (f64, f64),
    captions: &[Caption],
    anchor: (f64, f64),
    out: &mut String,
) -> fmt::Result {
    let covered = captions.iter().filter_map(|(_, covered)| *covered).max();
    let ((class, colour), dashes) =
        (paint(covered), if covered == Some(false) { " stroke-dasharray=\"5 4\"" } else { "" });
    let corner =
        |side: f64| format!("{:.1},{:.1}", x - dx * ARROWHEAD + dy * side, y - dy * ARROWHEAD + dx * side);
    write!(
        out,
        "<g class=\"edge {class}\"><path d=\"{line}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"1.2\"{dashes}/>\
         <polygon points=\"{x:.1},{y:.1} {} {}\" fill=\"{colour}\"/>",
        corner(3.5),
        corner(-3.5)
    )?;
    if !captions.is_empty() {
        let (width, height) = extent(captions);
        let (width, height) = (width + 2.0 * PADDING, height + PADDING);
        let (x, y) = (anchor.0 - PADDING, anchor.1 - height / 2.0);
        write!(
            out,
            "<rect x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\" rx=\"4\" fill=\"#f5f6f9\"/>"
        )?;
    }
    for (index, (text, covered)) in captions.iter().enumerate() {
        let baseline = anchor.1 + (index as f64 - (captions.len() - 1) as f64 / 2.0) * LINE + 4.0;
        let (class, colour) = paint(*covered);
        write!(
            out,
            "<text class=\"{class}\" x=\"{:.1}\" y=\"{baseline:.1}\" fill=\"{colour}\">{}</text>",
            anchor.0,
            xml(text)
        )?;
    }
    writeln!(out, "</g>")
}
