//! Suites whose tests are labelled transition systems.

use hashbrown::HashMap;
use iopkit_lts::{Direction, Label, Labels, Lts, Model, Text};
use rayon::prelude::*;

use crate::subsets::determinise;
use crate::{
    Edge, Event, EventId, Events, GraphBuilder, Kind, LimitReached, Marks, Meaning, Place, Position, Suite,
    Test, TestGraph,
};

/// Collects tests that are written from the tester's side: `!` is a stimulus and `?` a response.
#[derive(Default)]
pub struct ModelSuite {
    labels: Labels,
    pub(crate) events: Events,
    queues: HashMap<Text, u32>,
    tests: Vec<Test>,
}

impl ModelSuite {
    pub fn add(&mut self, name: &str, model: &Model) {
        let mut graph = self.graph(model.lts(), |edge| model.line(edge).unwrap_or(1));
        let mut partial = None;
        if !graph.is_deterministic() {
            graph = match determinise(&graph, |event| event == EventId::INTERNAL) {
                Ok((graph, _)) => graph,
                Err(limit) => {
                    partial = Some(limit.to_string());
                    let mut unknown = GraphBuilder::new(0);
                    unknown.add_state(Marks::END, []);
                    unknown.finish()
                }
            };
        }
        let last_line = (0..model.lts().edge_count()).filter_map(|edge| model.line(edge)).max();
        self.tests.push(Test {
            name: name.to_owned(),
            file: model.file().into(),
            lines: 1..=last_line.unwrap_or(1),
            graph,
            partial,
            checks_elsewhere: false,
            calls_unseen_code: false,
            selection: 0,
            interface: 0,
            invocation: None,
            allowed: Vec::new(),
        });
    }

    /// The tests of all the parts, in order. Threads can so collect a part each.
    pub fn joined(mut parts: Vec<Self>) -> Self {
        let mut whole = Self::default();
        let mut renumber = |part: &Self| -> Vec<EventId> {
            part.labels
                .iter()
                .map(|(_, label)| whole.event_or_verdict(label).unwrap_or(EventId::INTERNAL))
                .collect()
        };
        let numbers: Vec<_> = parts.iter().map(&mut renumber).collect();
        parts.par_iter_mut().zip(numbers).for_each(|(part, numbers)| {
            part.tests.iter_mut().for_each(|test| test.graph.renumber_events(&numbers));
        });
        whole.tests.reserve_exact(parts.iter().map(|part| part.tests.len()).sum());
        parts.into_iter().for_each(|part| whole.tests.extend(part.tests));
        whole
    }

    pub fn finish(self) -> Suite {
        let meaning = Box::new(PlainLabels(self.labels));
        Suite { tests: self.tests, events: self.events, meaning, unused_handlers: Vec::new() }
    }

    /// The same states, with verdict loops turned into marks and each state's edges sorted by event.
    pub(crate) fn graph(&mut self, lts: &Lts, line: impl Fn(usize) -> u32) -> TestGraph {
        let meanings: Vec<Result<EventId, Marks>> =
            lts.labels().iter().map(|(_, label)| self.event_or_verdict(label)).collect();
        let mut marks = vec![Marks::NONE; lts.state_count()];
        for (_, edge) in lts.transitions() {
            if let Err(verdict) = meanings[edge.label.index()] {
                marks[edge.target as usize] = marks[edge.target as usize] | verdict;
            }
        }
        let mut builder =
            GraphBuilder::with_capacity(lts.initial_state(), lts.state_count(), lts.edge_count());
        let mut edges = Vec::new();
        for state in lts.states() {
            for (edge, index) in lts.edges(state).iter().zip(lts.edge_indices(state)) {
                let event = meanings[edge.label.index()].unwrap_or(EventId::INTERNAL);
                if event != EventId::INTERNAL || edge.target != state {
                    edges.push(Edge {
                        event,
                        target: edge.target,
                        place: Place { context: 0, line: line(index) },
                    });
                }
            }
            edges.sort_by_key(|edge| edge.event);
            builder.add_state(marks[state as usize], edges.drain(..));
        }
        builder.finish()
    }

    fn event_or_verdict(&mut self, label: &Label) -> Result<EventId, Marks> {
        let (kind, port) = match label {
            Label::Internal => return Ok(EventId::INTERNAL),
            Label::Plain(text) if text == "pass" => return Err(Marks::PASS),
            Label::Plain(text) if text == "inconc" => return Err(Marks::INCONCLUSIVE),
            Label::Plain(text) if text == "fail" => return Err(Marks::FAIL),
            Label::Plain(_) => (Kind::SetUp, ""),
            Label::Delta => (Kind::Silence, ""),
            Label::Event { port, direction: Direction::Output, .. } => (Kind::Stimulus, port.as_str()),
            Label::Event { port, direction: Direction::Input, .. } => (Kind::Response, port.as_str()),
        };
        // An event has the number of its label. `delta` is in every table, and comes first.
        let id = self.labels.intern(label).0;
        if id as usize == self.events.count() {
            let next_queue = self.queues.len() as u32;
            let queue = *self.queues.entry(port.into()).or_insert(next_queue);
            self.events.add(Event { kind, queue, unbound: None });
        }
        Ok(EventId(id))
    }
}

/// Different labels are different messages.
struct PlainLabels(Labels);

impl PlainLabels {
    fn label(&self, event: EventId) -> &Label {
        &self.0[iopkit_lts::LabelId(event.0)]
    }
}

impl Meaning for PlainLabels {
    fn describe(&self, event: EventId) -> String {
        self.label(event).to_string()
    }

    fn exclusive(&self, first: &[EventId], second: &[EventId]) -> Result<bool, LimitReached> {
        Ok(match (self.label(first[0]), self.label(second[0])) {
            // A system may answer on two ports, in either order.
            (Label::Event { port, .. }, Label::Event { port: other, .. }) if port != other => false,
            (first, second) => first != second,
        })
    }

    fn covers(&self, wide: EventId, narrow: EventId) -> bool {
        wide == narrow
    }

    fn is_ordered(&self) -> bool {
        false
    }

    fn call_chain(&self, test: &Test, place: Place) -> Vec<Position> {
        vec![Position { line: place.line, ..test.position() }]
    }
}
