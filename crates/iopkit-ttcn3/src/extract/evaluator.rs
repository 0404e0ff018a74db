//! The evaluator's state, and how it runs one test.

use std::path::Path;
use std::rc::Rc;

use hashbrown::{HashMap, HashSet};
use iopkit_audit::{Marks, Place};

use super::control::{ControlState, Executions};
use super::deferred::Thunk;
use super::flow::{Flow, Step};
use super::loops::{Change, Site};
use super::memo::{Chains, Memo};
use super::names::{Names, TypeIn};
use super::paths::{Jump, State, Targets};
use super::{Caller, Options};
use crate::Limit;
use crate::program::{DefinitionId, ModuleId, Program};
use crate::syntax::ast::{Behaviour, DefinitionKind, Expression};
use crate::terms::{Op, Parts, Shape, Term, TermMap, Terms};
use crate::vocabulary::Name;

/// One test is cut off after this many statements and terms, or this many nodes.
const MAX_WORK: u64 = 10_000_000;
const MAX_NODES: usize = 500_000;
/// Once a suite's terms and models take this much memory or work, its further tests get only a little work each.
const MAX_SUITE_BYTES: usize = 1 << 30;
const MAX_SUITE_WORK: u64 = 500_000_000;
const SPARE_WORK: u64 = 20_000;
const MAX_LOSSES: u64 = 1000;

/// The slots that every test has: whether any component has passed, and the variables of finished
/// components that stay alive.
pub(super) const PASSED: usize = 0;
pub(super) const KEPT: usize = 1;
/// The first slots of each component: its verdict, its defaults, and the variables of missing component types.
pub(super) const VERDICT: usize = 0;
pub(super) const DEFAULTS: usize = 1;
pub(super) const UNDECLARED: usize = 2;

#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub definition: DefinitionId,
    /// The module in which names count.
    pub module: ModuleId,
    pub sees_component: bool,
    pub first_slot: usize,
    /// The slots from this one on are out of scope. It is `usize::MAX` except for a deferred expression.
    pub end_slot: usize,
    /// The conditions before this one in the path are the caller's.
    pub first_condition: usize,
    pub call_line: u32,
    /// Its number among the call chains, once an event needs it.
    pub chain: Option<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Running {
    pub component: Term,
    pub first_slot: usize,
    pub end_slot: usize,
}

/// The next number of each kind of symbol.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Counters {
    pub alts: u32,
    pub components: u32,
    pub randoms: u32,
}

/// A variable that a loop changes: its first value, its next, and when the loop goes on.
pub(super) type Recurrence = [Term; 3];

/// What a test does that its graph may not show, as bits.
pub(super) type Checks = u8;
/// It runs code that could set a bad verdict.
pub(super) const MAY_FAIL: Checks = 1;
/// It calls a function that is external or missing.
pub(super) const UNSEEN_CODE: Checks = 2;

/// It has a cycle that only a bad verdict leaves.
pub(super) const ENDLESS: Checks = 4;

/// What is kept from test to test.
#[derive(Default)]
pub(super) struct Caches {
    pub memo: Memo,
    /// By the address of an expression.
    pub constants: HashMap<usize, Term>,
    /// By the address of a type.
    pub coerced: HashMap<(Term, usize), Term>,
    /// By the address of a record expression: its shape, and each field's place in it.
    pub layouts: HashMap<usize, (Shape, Rc<[usize]>)>,
    pub independent: HashMap<[Term; 2], bool>,
    /// Whether a behaviour is a server, looking through so many calls.
    pub servers: HashMap<(DefinitionId, usize), bool>,
    pub loop_changes: HashMap<Site, Rc<[Change]>>,
    pub chains: Chains,
    /// Room for the walks over a finished test's terms.
    pub visited: TermMap,
    /// By the address of a type, and whether it is given with its definition.
    pub type_terms: HashMap<(usize, bool), Term>,
    /// By test.
    pub executions: HashMap<DefinitionId, Executions>,
    /// The modules whose control parts reached a limit or do not parse.
    pub incomplete_controls: Vec<ModuleId>,
}

/// What belongs to the test in hand.
#[derive(Default)]
pub(super) struct Run<'p> {
    pub flow: Flow,
    /// Each slot's name, and apart from it, so that looking for a name is quick, its type.
    pub slots: Vec<Name>,
    pub types: Vec<TypeIn<'p>>,
    pub frames: Vec<Frame>,
    pub jumps: Vec<Jump>,
    pub targets: Targets,
    pub counters: Counters,
    pub recurrences: Vec<Recurrence>,
    /// The names that are assigned without a declaration in sight.
    pub undeclared: HashSet<Name>,
    /// By placeholder.
    pub thunks: HashMap<Term, Thunk<'p>>,
    /// The number of frames while the argument of a `send` or `receive` is evaluated, and else 0.
    pub message_depth: usize,
    pub line: u32,
    pub nesting: usize,
    pub loops: u32,
    pub in_default: bool,
    /// Counts what the graph must show.
    pub effects: u64,
    /// Counts what makes a result depend on more than the arguments.
    pub dependencies: u64,
    /// Counts the uses of variables.
    pub reads: u64,
    pub checks: Checks,

    pub loss: Option<Limit>,
}

pub(super) struct Evaluator<'p> {
    pub program: &'p Program,
    pub options: &'p Options,
    pub names: Names<'p>,
    pub terms: Terms,
    pub caches: Caches,
    pub run: Run<'p>,
    pub state: State,
    pub running: Running,
    /// Set while a control part is evaluated.
    pub control: Option<ControlState>,
    pub timer_shape: Shape,
    /// About how much memory the finished tests take.
    pub model_bytes: usize,
}

impl<'p> Evaluator<'p> {
    pub fn new(program: &'p Program, suite: &'p Path, options: &'p Options) -> Self {
        let (caches, run, state) = Default::default();
        let mut terms = Terms::new(program.vocabulary.clone());
        let timer_shape = terms.shape(&super::variables::TIMER_FIELDS);
        let running = Running { component: Term::NULL, first_slot: 0, end_slot: 0 };
        Self {
            program,
            options,
            names: Names::new(program, suite),
            terms,
            caches,
            run,
            state,
            running,
            control: None,
            timer_shape,
            model_bytes: 0,
        }
    }

    pub fn behaviour(&self, id: DefinitionId) -> Option<&'p Behaviour<'p>> {
        match &self.program.definition(id).kind {
            DefinitionKind::Behaviour(behaviour) => Some(behaviour),
            _ => None,
        }
    }

    /// Resets `self.run`, and enters the scope of the definition.
    pub fn start_run(&mut self, id: DefinitionId) {
        let mut flow = std::mem::take(&mut self.run.flow);
        flow.clear();
        self.state = State::at(flow.node());
        let line = self.program.definition(id).first_line;
        let has_room =
            self.terms.bytes() + self.model_bytes < MAX_SUITE_BYTES && self.terms.work < MAX_SUITE_WORK;
        self.terms.last_work = self.terms.work + if has_room { MAX_WORK } else { SPARE_WORK };
        self.run = Run { flow, line, ..Run::default() };
        self.push_frame(id, false);
        self.declare_hidden(Term::FALSE);
        self.declare_hidden(Term::UNBOUND);
    }

    /// Evaluates a test or a control part into `self.run`.
    pub fn run_test(&mut self, id: DefinitionId) {
        self.start_run(id);
        let Some(behaviour) = self.behaviour(id) else { return self.give_up(Limit::SyntaxError) };
        let ty = behaviour.runs_on.as_ref().map_or(TypeIn::UNKNOWN, |ty| TypeIn { module: id.module, ty });
        let arguments: Parts =
            (0..behaviour.parameters.len() as u32).map(|at| self.terms.leaf(Op::Argument(at))).collect();
        let mtc = self.terms.leaf(Op::Component(0));
        self.run_component(mtc, ty, Term::UNBOUND, |this| this.invoke(id, behaviour, &arguments));
        self.run.line = self.program.definition(id).last_line;
        let passed = self.value(PASSED);
        self.either(passed, |this| this.end(Marks::PASS), |this| this.end(Marks::END));
    }

    pub fn frame(&self) -> &Frame {
        self.run.frames.last().expect("a test runs inside a frame")
    }

    pub fn push_frame(&mut self, definition: DefinitionId, sees_component: bool) {
        self.run.frames.push(Frame {
            definition,
            module: definition.module,
            sees_component,
            first_slot: self.run.slots.len(),
            end_slot: usize::MAX,
            first_condition: self.state.path.len(),
            call_line: self.run.line,
            chain: None,
        });
    }

    pub fn pop_frame(&mut self) {
        let frame = self.run.frames.pop().expect("frames are popped as they were pushed");
        self.run.line = frame.call_line;
        self.truncate_slots(frame.first_slot);
    }

    /// Evaluates an expression that is written in another scope than the current one.
    pub fn evaluate_in_frame(&mut self, expression: &'p Expression, frame: Frame) -> Term {
        let line = self.run.line;
        self.run.frames.push(frame);
        let value = self.evaluate(expression);
        self.run.frames.pop();
        self.run.line = line;
        value
    }

    pub fn place(&mut self) -> Place {
        let known = self.run.frames.iter().rposition(|frame| frame.chain.is_some());
        let mut chain = known.and_then(|at| self.run.frames[at].chain);
        for frame in &mut self.run.frames[known.map_or(0, |at| at + 1)..] {
            let caller = Caller { outer: chain, call_line: frame.call_line, definition: frame.definition };
            chain = Some(self.caches.chains.id(caller));
            frame.chain = chain;
        }
        Place { context: chain.unwrap_or_default(), line: self.run.line }
    }

    pub fn emit(&mut self, op: Op, parts: &[Term]) {
        if self.state.is_alive {
            let step =
                Step { label: self.terms.make(op, parts), target: self.run.flow.node(), place: self.place() };
            self.run.flow.leave(self.state.at, &[step], false);
            self.state.at = step.target;
            self.run.effects += 1;
            if let Some(control) = &mut self.control {
                control.pending_events.push(step.label);
            }
        }
    }

    pub fn set_up(&mut self, name: Name, parts: &[Term]) {
        let event = self.terms.apply(name, parts);
        self.emit(Op::SetUp, &[event]);
    }

    pub fn mark(&mut self, marks: Marks) {
        if self.state.is_alive {
            let marked = self.run.flow.after(self.state.at);
            self.run.flow.nodes[marked as usize].marks = marks;
            self.state.at = self.run.flow.after(marked);
            self.state.is_doomed |= marks.rules_out_pass();
            self.run.effects += 1;
        }
    }

    pub fn end(&mut self, marks: Marks) {
        self.mark(marks);
        self.state = State::default();
    }

    pub fn random(&mut self) -> Term {
        self.run.dependencies += 1;
        self.run.counters.randoms += 1;
        self.terms.leaf(Op::Random(self.run.counters.randoms, self.run.loops))
    }

    /// Leaves an event that equals no other, and gives a value that does not either.
    pub fn lose(&mut self, limit: Limit) -> Term {
        if !self.state.is_alive {
            return Term::UNBOUND;
        }
        let lost = self.terms.lost(limit);
        self.run.dependencies += 1;
        self.run.loss.get_or_insert(limit);
        // A test that keeps running into limits is soon given up.
        self.terms.last_work = self.terms.last_work.saturating_sub(MAX_WORK / MAX_LOSSES);
        self.emit(Op::Stimulus, &[lost]);
        lost
    }

    pub fn give_up(&mut self, limit: Limit) {
        self.lose(limit);
        self.end(Marks::END);
    }

    /// Counts a step, and ends the path if the test has had its share.
    pub fn goes_on(&mut self) -> bool {
        self.terms.work += 1;
        if self.state.is_alive && (self.terms.is_out_of_work() || self.run.flow.nodes.len() > MAX_NODES) {
            self.give_up(Limit::Size);
        }
        self.state.is_alive
    }
}
