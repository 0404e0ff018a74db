//! Tidies the evaluator's graph into a test model, in a form that equivalent tests share.

use iopkit_audit::{Edge, Event, EventId, Events, GraphBuilder, Kind, Marks, TestGraph};

use super::evaluator::{Evaluator, Recurrence};
use super::flow::{Exit, Flow, NodeId};
use crate::Limit;
use crate::terms::{MAX_DEPTH, MAX_PARTS, Op, Parts, Term, TermMap, Terms, holds};
use crate::vocabulary::word;

/// A suite's events, and the term of each.
pub(super) struct Alphabet {
    pub events: Events,
    pub labels: Vec<Term>,
    /// By term. The internal event stands for none.
    ids: Vec<EventId>,
}

impl Default for Alphabet {
    fn default() -> Self {
        Self { events: Events::default(), labels: vec![Term::NULL], ids: Vec::new() }
    }
}

impl Alphabet {
    fn event(&mut self, terms: &Terms, label: Term) -> EventId {
        self.ids.resize(self.ids.len().max(terms.count()), EventId::INTERNAL);
        // What is lost equals nothing, not even itself in another test.
        if self.ids[label.index()] == EventId::INTERNAL || terms.holds(label, holds::LOST) {
            let event = match terms.op(label) {
                Op::Bind(_) => {
                    let head = self.event(terms, terms.parts(label)[0]);
                    Event { unbound: Some(head), ..self.events[head] }
                }
                _ => {
                    let queue = terms.parts(label).first().map_or(0, |port| port.index() as u32);
                    Event { kind: kind(terms, label), queue, unbound: None }
                }
            };
            self.labels.push(label);
            self.ids[label.index()] = self.events.add(event);
        }
        self.ids[label.index()]
    }
}

fn kind(terms: &Terms, label: Term) -> Kind {
    match terms.op(label) {
        Op::Send | Op::Stimulus => Kind::Stimulus,
        Op::SetUp | Op::IfUnused => Kind::SetUp,
        Op::Head(operation) => match operation {
            word!("sleep" | "done" | "killed") => Kind::SetUp,
            word!("timeout" | "else") => Kind::Silence,
            _ => Kind::Response,
        },
        _ => Kind::Condition,
    }
}

/// A node, with the marks that were passed on the way to it.
type Point = (NodeId, Marks);

/// The points that a run can reach. They are numbered in the order of the source, and so are the symbols in their labels.
struct States {
    points: Vec<Point>,
    /// By node, the number of its first point.
    firsts: Vec<u32>,
}

impl States {
    fn reached(flow: &Flow, points: &[Point]) -> Self {
        // By node, a bit for each set of marks that it is reached with.
        let mut reached = vec![0_u32; flow.nodes.len()];
        let mut work = vec![points[0]];
        while let Some((node, marks)) = work.pop() {
            if reached[node as usize] == 0 {
                work.extend(flow.steps[flow.steps_of(node)].iter().map(|step| points[step.target as usize]));
            }
            reached[node as usize] |= 1 << marks.number();
        }
        let mut points = Vec::new();
        for (node, bits) in (0..).zip(&mut reached) {
            let mut left = std::mem::replace(bits, points.len() as u32);
            while left != 0 {
                points.push((node, Marks::numbered(left.trailing_zeros())));
                left &= left - 1;
            }
        }
        Self { points, firsts: reached }
    }

    fn number(&self, point: Point) -> u32 {
        let first = self.firsts[point.0 as usize];
        first + self.points[first as usize..].iter().take_while(|&&other| other != point).count() as u32
    }
}

impl Evaluator<'_> {
    pub fn finish(&mut self, alphabet: &mut Alphabet) -> TestGraph {
        self.settle_starts();
        self.drop_used_calls();
        let flow = &self.run.flow;
        let points = contract(flow);
        let states = States::reached(flow, &points);
        let mut builder =
            GraphBuilder::with_capacity(states.number(points[0]), states.points.len(), flow.steps.len());
        self.model_bytes += flow.steps.len() * size_of::<Edge>() + size_of_val(&states.points[..]);
        self.caches.visited.clear();
        let mut renamer = Renamer {
            terms: &mut self.terms,
            recurrences: &self.run.recurrences,
            renamed: &mut self.caches.visited,
            counts: [0; 2],
            depth: 0,
        };
        for &(node, marks) in &states.points {
            let edges = flow.steps[flow.steps_of(node)].iter().map(|step| {
                let label = renamer.rename(step.label);
                let terms = &*renamer.terms;
                let event = alphabet.event(terms, label);
                if terms.holds(label, holds::LOST) {
                    self.run.loss = self.run.loss.or_else(|| terms.loss(label));
                } else if alphabet.events.kind(event) == Kind::Condition
                    && terms.holds(label, holds::NAMING)
                    && !terms.holds(label, holds::RECEIVED | holds::FRESH)
                {
                    self.run.loss.get_or_insert(Limit::OwnName);
                }
                Edge { event, target: states.number(points[step.target as usize]), place: step.place }
            });
            builder.add_state(marks, edges);
        }
        builder.finish()
    }

    /// A component's start also names the stimuli that are sent while it runs, since those too decide what
    /// it receives. One that is waited for cannot be passed by. The way past any other names all that it does.
    fn settle_starts(&mut self) {
        let all = self.terms.leaf(Op::External(word!("all component")));
        let flow = &mut self.run.flow;
        let labels: Vec<Term> = flow.steps.iter().map(|step| step.label).collect();
        for start in &flow.starts {
            let first = flow.steps_of(start.node).start;
            self.terms.spend(labels.len());
            if self.terms.is_out_of_work() {
                flow.steps[first..][..2]
                    .iter_mut()
                    .for_each(|step| step.label = self.terms.lost(Limit::Size));
                continue;
            }
            let terms = &self.terms;
            let awaits = |&label: &Term| {
                let Op::Bind(_) = terms.op(label) else { return false };
                let head = terms.parts(label)[0];
                matches!(terms.op(head), Op::Head(name) if name == word!("done") || name == word!("killed"))
                    && [start.component, all].contains(&terms.parts(head)[0])
            };
            let [own, later] = start.steps.map(|step| step as usize);
            let until = labels[later..].iter().position(awaits).filter(|_| start.can_finish);
            let concurrent = labels[later..].iter().take(until.unwrap_or(usize::MAX));
            let concurrent: Vec<Term> = concurrent
                .copied()
                .filter(|&label| matches!(terms.op(label), Op::Send | Op::Stimulus))
                .collect();
            let count = if until.is_some() { 1 } else { 2 };
            for (step, context) in
                flow.steps[first..].iter_mut().zip([&concurrent[..], &labels[own..later]]).take(count)
            {
                let pieces: Parts =
                    context.chunks(MAX_PARTS).map(|piece| self.terms.make(Op::Sequence, piece)).collect();
                step.label = self.terms.make(Op::SetUp, &[self.terms.parts(step.label), &pieces].concat());
            }
            flow.nodes[start.node as usize].exit =
                Exit::Steps { first: first as u32, count: count as u32, is_branch: false };
        }
    }

    /// A tentative call needs no event if it builds a message, or if it decodes a received value for a branch.
    fn drop_used_calls(&mut self) {
        let (terms, flow) = (&self.terms, &mut self.run.flow);
        // Each call is bypassed first, so that a branch that only it would keep does not count as a use.
        let mut calls = Vec::new();
        for (index, node) in flow.nodes.iter_mut().enumerate() {
            if let Exit::Steps { first, count: 1, .. } = node.exit
                && let step = flow.steps[first as usize]
                && terms.is(step.label, Op::IfUnused)
            {
                calls.push((
                    index,
                    std::mem::replace(&mut node.exit, Exit::Goto(step.target)),
                    terms.parts(step.label)[0],
                ));
            }
        }
        if calls.is_empty() {
            return;
        }
        let (mut in_events, mut in_conditions) = (Vec::new(), Vec::new());
        in_events.extend(calls.iter().flat_map(|&(.., call)| terms.parts(call)));
        for (node, point) in (0..).zip(contract(flow)) {
            if let (true, Exit::Steps { is_branch, .. }) = (point.0 == node, flow.nodes[node as usize].exit) {
                let labels = flow.steps[flow.steps_of(node)].iter().map(|step| step.label);
                if is_branch { &mut in_conditions } else { &mut in_events }.extend(labels);
            }
        }
        // By term: true if an event uses it, and false if only conditions do.
        let uses = &mut self.caches.visited;
        uses.clear();
        for (mut work, is_event) in [(in_events, Term::TRUE), (in_conditions, Term::FALSE)] {
            while let Some(term) = work.pop() {
                if terms.holds(term, holds::EXTERNAL | holds::FRESH) && uses.get(term).is_none() {
                    uses.insert(term, is_event);
                    work.extend(terms.parts(term));
                    if let Op::Carried(symbol) = terms.op(term) {
                        work.extend(self.run.recurrences.get(symbol as usize).into_iter().flatten());
                    }
                }
            }
        }
        for (index, exit, call) in calls {
            if !uses
                .get(call)
                .is_some_and(|is_event| is_event == Term::TRUE || terms.holds(call, holds::RECEIVED))
            {
                flow.nodes[index].exit = exit;
            }
        }
    }
}

/// For each node, the first one after it that does something. A branch whose sides do the same does nothing.
fn contract(flow: &Flow) -> Vec<Point> {
    let mut points: Vec<Point> = (0..).zip(&flow.nodes).map(|(node, _)| (node, Marks::NONE)).collect();
    for (at, node) in flow.nodes.iter().enumerate().rev() {
        let (target, marks) = match node.exit {
            Exit::Goto(next) => points[next as usize],
            Exit::Steps { first, is_branch: true, .. } => {
                let [then, otherwise] =
                    [0, 1].map(|side| points[flow.steps[(first + side) as usize].target as usize]);
                let both_end = then.1 == otherwise.1
                    && [then, otherwise]
                        .iter()
                        .all(|side| matches!(flow.nodes[side.0 as usize].exit, Exit::End));
                if then == otherwise || both_end { then } else { points[at] }
            }
            _ => points[at],
        };
        points[at] = (target, marks | node.marks);
    }
    // The head of a loop was not yet settled when the jumps back to it were.
    for at in 0..points.len() {
        let (head, marks) = points[at];
        if (head as usize) < at {
            points[at] = (points[head as usize].0, marks | points[head as usize].1);
        }
    }
    points
}

/// Numbers random and loop-carried symbols in the order of their first use.
struct Renamer<'a> {
    terms: &'a mut Terms,
    recurrences: &'a [Recurrence],
    renamed: &'a mut TermMap,
    counts: [u32; 2],
    depth: u16,
}

impl Renamer<'_> {
    #[inline(always)]
    fn rename(&mut self, term: Term) -> Term {
        if !self.terms.holds(term, holds::FRESH) {
            return term;
        }
        self.renamed.get(term).unwrap_or_else(|| self.rename_anew(term))
    }

    fn rename_anew(&mut self, term: Term) -> Term {
        if self.depth > 2 * MAX_DEPTH {
            return self.terms.lost(Limit::ValueSize);
        }
        let (op, mut parts) = match self.terms.op(term) {
            Op::Random(_, loops) => {
                self.counts[0] += 1;
                (Op::Random(self.counts[0], loops), Parts::new())
            }
            Op::Carried(symbol) => {
                self.counts[1] += 1;
                // Inside its own definition, the symbol stands alone.
                let op = Op::Carried(self.counts[1]);
                self.renamed.insert(term, self.terms.leaf(op));
                (op, self.recurrences.get(symbol as usize).into_iter().flatten().copied().collect())
            }
            op => (op, self.terms.owned_parts(term)),
        };
        self.depth += 1;
        parts.iter_mut().for_each(|part| *part = self.rename(*part));
        self.depth -= 1;
        let is_unchanged = self.terms.parts(term) == &parts[..] && !parts.is_empty();
        let renamed = if is_unchanged { term } else { self.terms.make(op, &parts) };
        self.renamed.insert(term, renamed);
        renamed
    }
}
