//! Placing boxes in layers so that the lines between them are short and seldom cross (Sugiyama's method).

use std::collections::VecDeque;

const ORDERING_SWEEPS: usize = 16;
const PLACING_SWEEPS: usize = 24;
const SPACING: f64 = 14.0;

/// A state, a label, or the place where a line passes through a layer.
#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    pub layer: usize,
    /// How far it reaches to each side of `x`, where its lines meet it.
    pub left: f64,
    pub right: f64,
    pub height: f64,
    pub x: f64,
    /// Its neighbours in the layer above, and in the layer below.
    pub neighbours: [Vec<usize>; 2],
}

/// Gives each state a rank, so that linked states differ and a link points up only to close a cycle.
pub(super) fn ranks(state_count: usize, links: &[(usize, usize)]) -> Vec<usize> {
    let mut successors = vec![Vec::new(); state_count];
    let mut unplaced_sources = vec![0; state_count];
    for &(source, target) in links {
        successors[source].push(target);
        unplaced_sources[target] += 1;
    }
    let mut ranks = vec![0; state_count];
    let mut is_placed = vec![false; state_count];
    let (mut ready, mut reached, mut all) = (VecDeque::new(), VecDeque::new(), 0..state_count);
    while let Some(state) = ready.pop_front().or_else(|| reached.pop_front()).or_else(|| all.next()) {
        if std::mem::replace(&mut is_placed[state], true) {
            continue;
        }
        let above = successors[state].iter().filter(|&&target| is_placed[target]);
        ranks[state] = above.map(|&target| ranks[target] + 1).fold(ranks[state], usize::max);
        for &target in successors[state].iter().filter(|&&target| !is_placed[target]) {
            ranks[target] = ranks[target].max(ranks[state] + 1);
            unplaced_sources[target] -= 1;
            if unplaced_sources[target] == 0 {
                ready.push_back(target);
            } else if !successors[target].is_empty() {
                reached.push_back(target);
            }
        }
    }
    ranks
}

/// Sets each node's `x`, and gives the nodes of each layer from left to right.
pub(super) fn arrange(nodes: &mut [Node]) -> Vec<Vec<usize>> {
    let mut layers = vec![Vec::new(); nodes.iter().map(|node| node.layer + 1).max().unwrap_or(0)];
    nodes.iter().enumerate().for_each(|(index, node)| layers[node.layer].push(index));
    let layers = untangled(nodes, layers);
    layers.iter().for_each(|layer| place(nodes, layer, &[]));
    for sweep in 0..PLACING_SWEEPS {
        // Sweeps that look one way spread the graph out, and the later ones straighten its lines.
        let sides: &[usize] = if sweep < PLACING_SWEEPS / 3 { &[sweep % 2] } else { &[0, 1] };
        sweep_order(layers.len(), sweep).for_each(|layer| place(nodes, &layers[layer], sides));
    }
    let leftmost = nodes.iter().map(|node| node.x - node.left).fold(f64::INFINITY, f64::min);
    nodes.iter_mut().for_each(|node| node.x -= leftmost);
    layers
}

/// Downwards in even sweeps, upwards in odd ones.
fn sweep_order(count: usize, sweep: usize) -> impl Iterator<Item = usize> {
    (0..count).map(move |step| if sweep.is_multiple_of(2) { step } else { count - 1 - step })
}

fn mean_x(nodes: &[Node], node: usize, sides: &[usize]) -> f64 {
    let neighbours = sides.iter().flat_map(|&side| &nodes[node].neighbours[side]);
    let (sum, count) =
        neighbours.fold((0.0, 0.0), |(sum, count), &other| (sum + nodes[other].x, count + 1.0));
    if count == 0.0 { nodes[node].x } else { sum / count }
}

/// Sorts each layer by its nodes' neighbours, again and again, and keeps the order with the fewest crossings.
fn untangled(nodes: &mut [Node], mut layers: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
    let mut best = (usize::MAX, Vec::new());
    for sweep in 0..ORDERING_SWEEPS {
        for layer in sweep_order(layers.len(), sweep) {
            let layer = &mut layers[layer];
            layer.sort_by_cached_key(|&node| (mean_x(nodes, node, &[sweep % 2]) * 1e9) as i64);
            for (place, &node) in layer.iter().enumerate() {
                nodes[node].x = (place as f64 + 0.5) / layer.len() as f64;
            }
        }
        let crossings = layers.iter().map(|layer| crossings_below(nodes, layer)).sum();
        if crossings < best.0 {
            best = (crossings, layers.clone());
        }
    }
    best.1
}

fn crossings_below(nodes: &[Node], layer: &[usize]) -> usize {
    let (mut ends, mut crossings) = (Vec::<f64>::new(), 0);
    for &node in layer {
        let own = nodes[node].neighbours[1].iter().map(|&below| nodes[below].x);
        crossings += own.clone().map(|x| ends.len() - ends.partition_point(|&end| end <= x)).sum::<usize>();
        own.for_each(|x| ends.insert(ends.partition_point(|&end| end <= x), x));
    }
    crossings
}

/// Moves a layer's nodes as near to their neighbours as their order and widths allow: nodes that
/// would overlap form a run, which lies at the mean of their wishes.
fn place(nodes: &mut [Node], layer: &[usize], sides: &[usize]) {
    let (mut offsets, mut edge) = (Vec::new(), 0.0);
    let mut runs: Vec<(f64, usize)> = Vec::new();
    for &node in layer {
        let offset = edge + nodes[node].left;
        edge = offset + nodes[node].right + SPACING;
        offsets.push(offset);
        let mut run = (mean_x(nodes, node, sides) - offset, 1);
        while let Some((sum, count)) = runs.pop_if(|(sum, count)| *sum / *count as f64 > run.0 / run.1 as f64)
        {
            run = (run.0 + sum, run.1 + count);
        }
        runs.push(run);
    }
    let shifts = runs.into_iter().flat_map(|(sum, count)| std::iter::repeat_n(sum / count as f64, count));
    layer.iter().zip(offsets).zip(shifts).for_each(|((&node, offset), shift)| nodes[node].x = shift + offset);
}
