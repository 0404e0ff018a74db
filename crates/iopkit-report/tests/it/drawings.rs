use fastrand::Rng;
use iopkit_report::{Graph, GraphEdge, svg};

use crate::samples;

fn random_graph(rng: &mut Rng, states: usize, edges: usize) -> Graph {
    let mut edge = |n| GraphEdge {
        source: rng.usize(..states),
        target: rng.usize(..states),
        label: format!("e{n}; {}", "word ".repeat(rng.usize(..14))),
        covered: None,
    };
    let edges = (0..edges).map(&mut edge).collect();
    Graph { name: "g".into(), states: (0..states).map(|state| format!("s{state}")).collect(), edges }
}

/// The left, top, right and bottom of each state and label.
fn boxes(drawing: &str) -> Vec<[f64; 4]> {
    let rectangles = drawing.split("<rect x=").skip(1).map(|rest| {
        let mut numbers = rest.split('"').skip(1).step_by(2).map(|number| number.parse::<f64>().unwrap());
        let [x, y, width, height] = std::array::from_fn(|_| numbers.next().unwrap());
        [x, y, x + width, y + height]
    });
    rectangles.collect()
}

#[test]
fn every_state_and_label_is_drawn_and_none_overlap() {
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let (states, edges) = (rng.usize(1..12), rng.usize(..30));
        let drawing = svg::document(&[random_graph(rng, states, edges)]).unwrap();
        assert!((0..states).all(|state| drawing.contains(&format!(">s{state}<"))), "seed {seed}");
        assert!((0..edges).all(|edge| drawing.contains(&format!(">e{edge};"))), "seed {seed}");
        assert!(!drawing.contains("NaN") && !drawing.contains("inf"), "seed {seed}");
        let boxes = boxes(&drawing);
        assert!(boxes.len() >= states);
        for (index, one) in boxes.iter().enumerate() {
            let is_apart = |other: &[f64; 4]| {
                one[2] <= other[0] || other[2] <= one[0] || one[3] <= other[1] || other[3] <= one[1]
            };
            assert!(one[0] > -0.1 && boxes[..index].iter().all(is_apart), "seed {seed}");
        }
    }
}

#[test]
fn coverage_shows_without_colour_too() {
    let drawing = svg::document(&samples::matrix_run().graphs).unwrap();
    assert!(drawing.contains(">✓ net?PUBLISH<") && drawing.contains(">○ net!PUBACK<"));
    assert_eq!(drawing.matches("stroke-dasharray").count(), 1);
}

#[test]
fn each_state_gets_its_own_copy_of_a_verdict() {
    let edge = |(source, target)| GraphEdge { source, target, label: "?x".into(), covered: None };
    let states = ["0", "1", "fail", "end"].map(Into::into).into();
    let graph =
        Graph { name: "t".into(), states, edges: [(0, 1), (0, 2), (1, 2), (0, 3), (1, 3)].map(edge).into() };
    let drawing = svg::document(&[graph]).unwrap();
    assert_eq!([">fail<", ">end<"].map(|name| drawing.matches(name).count()), [2, 1]);
}

#[test]
fn labels_stay_text() {
    let drawing = svg::document(&samples::hostile().graphs).unwrap();
    assert!(drawing.contains("&lt;img") && !drawing.contains("<img") && !drawing.contains(['\0', '\u{1b}']));
}

#[test]
fn a_graph_past_the_limit_is_refused() {
    let error = svg::document(&[random_graph(&mut Rng::with_seed(1), 10, svg::MAX_SIZE + 1)]).unwrap_err();
    assert_eq!(error.transitions, svg::MAX_SIZE + 1);
}
