//! `contradiction`: two tests send the same stimuli, and no implementation can pass both.
//!
//! One of them is wrong. For example, after the same request one accepts only the cause "not equipped",
//! and the other only "congestion".
//!
//! The proof follows both tests through every run that both accept. It holds if no such run reaches an
//! end, a different stimulus, or two expectations that one message might meet. A response that makes a test
//! inconclusive counts as accepted.

use std::cell::Cell;

use hashbrown::HashSet;
use iopkit_lts::StateId;
use smallvec::SmallVec;

use super::Context;
use crate::index::{Fork, Member};
use crate::walks::PairWalk;
use crate::{ComparisonLimit, Edge, EventId, Fate, Finding, Kind, LimitReached, Rule, TestGraph};

/// The conditions after an observation are followed this far, and into this many courses.
const MAX_CONDITIONS: usize = 8;
const MAX_COURSES: usize = 16;
/// A branch that answers a message and waits again is at most this long.
const MAX_DETOUR: usize = 8;
/// Two states whose edges make more pairs than this are not compared.
const MAX_EDGE_PAIRS: usize = 1_000_000;

/// An edge's event, and the conditions that follow it.
struct Course {
    events: SmallVec<EventId, 4>,
    /// The state from which a limit left further conditions out.
    truncated_at: Option<StateId>,
}

/// An edge, and the state that it leaves.
type Move<'a> = (Member, &'a Edge);
/// Set when a limit leaves a step of a proof undecided. The proof goes on as if the step held, so that the limit is
/// recorded only if no other step refutes the contradiction.
type Undecided = Cell<Option<ComparisonLimit>>;

pub(super) fn check(context: &Context) -> Vec<Finding> {
    let follows_a_stimulus = context.follows_a_stimulus();
    let part = |fork: &Fork, one, other| {
        !may_part_in_peace(context, one, other, &Undecided::default())
            && !accept_alike(context, one, other)
            && follows_a_stimulus(fork)
    };
    let proved = |one, other| are_contradictory(context, one, other);
    let disputes = context.disputes(Rule::Contradiction, context.runs(), part, proved);
    let findings = disputes.into_iter().map(|(fork, sides)| {
        let shown = sides.iter().map(|side| context.accepting_side(side)).collect();
        let relation = "after the same stimuli, no implementation can pass both";
        let mut finding =
            context.divergence(Rule::Contradiction, shown, &context.runs().trace(fork), relation);
        finding.details.extend(explain(context, sides[0][0], sides[1][0]));
        finding
    });
    findings.collect()
}

pub(super) fn are_contradictory(context: &Context, one: Member, other: Member) -> bool {
    context.contradictions.get(one, other, || {
        let undecided = Undecided::default();
        let answer = share_no_accepted_run(context, one, other, &undecided);
        context.within_limit(ComparisonLimit::StatePairs, answer) == Some(true)
            && undecided.get().inspect(|&limit| context.record_limit(limit)).is_none()
    })
}

/// Proves it from the start of both members' tests.
fn share_no_accepted_run(
    context: &Context,
    one: Member,
    other: Member,
    undecided: &Undecided,
) -> Result<bool, LimitReached> {
    let graphs = [context.graph(one), context.graph(other)];
    let mut walk = PairWalk::from(graphs.map(TestGraph::initial));
    // Most proofs fail for a plain reason somewhere, so what needs the meaning of events waits until the end.
    let mut postponed = Vec::new();
    while let Some(states) = walk.next()? {
        let members = [Member { state: states[0], ..one }, Member { state: states[1], ..other }];
        match plainly_part_in_peace(context, members[0], members[1]) {
            Some(true) => return Ok(false),
            Some(false) => {}
            None => postponed.push(members),
        }
        for edge in graphs[0].live_edges(states[0]) {
            let shared = graphs[1]
                .edge_with(states[1], edge.event)
                .filter(|same| graphs[1].fate(same.target).is_live());
            shared.into_iter().for_each(|same| walk.add([edge.target, same.target]));
        }
    }
    Ok(!postponed.into_iter().rev().any(|[one, other]| may_part_in_peace(context, one, other, undecided)))
}

/// Whether a run might go on from these states, other than by a shared edge, with neither test failing.
fn may_part_in_peace(context: &Context, one: Member, other: Member, undecided: &Undecided) -> bool {
    plainly_part_in_peace(context, one, other).unwrap_or_else(|| {
        part_unless(context, one, other, |first, second| are_exclusive(context, first, second, undecided))
    })
}

/// Answers as [`may_part_in_peace`] does, if the kinds of the events are enough for that.
fn plainly_part_in_peace(context: &Context, one: Member, other: Member) -> Option<bool> {
    let graphs = [context.graph(one), context.graph(other)];
    if graphs[0].marks(one.state).may_end() || graphs[1].marks(other.state).may_end() {
        return Some(true);
    }
    let edges = [graphs[0].edges(one.state), graphs[1].edges(other.state)];
    // Two testers may choose differently, but the same choice of observations is decided alike.
    let chooses = || edges[0].iter().filter(|edge| context.kind(edge) == Kind::Stimulus).count() > 1;
    // Tests that want different settings of their own say nothing of the implementation.
    let is_setting = |edge: &Edge| {
        context.kind(edge) == Kind::Condition && !context.suite.meaning.depends_on_responses(edge.event)
    };
    let is_alike = graphs[0].events(one.state).eq(graphs[1].events(other.state))
        && !chooses()
        && (accept_alike(context, one, other) || !edges[0].iter().any(is_setting));
    if is_alike {
        return Some(edges[0].iter().zip(edges[1]).any(|(first, second)| {
            let fates = [graphs[0].fate(first.target), graphs[1].fate(second.target)];
            fates.contains(&Fate::Lost) && fates.iter().any(|fate| fate.is_live())
        }));
    }
    if edges[0].len() * edges[1].len() > MAX_EDGE_PAIRS {
        context.record_limit(ComparisonLimit::EdgePairs);
        return Some(true);
    }
    let may_exclude = |first: Move, second: Move| {
        let kinds = [context.kind(first.1), context.kind(second.1)];
        kinds.iter().all(|kind| kind.is_observation()) || kinds == [Kind::Condition; 2]
    };
    part_unless(context, one, other, may_exclude).then_some(true)
}

/// Whether one test accepts an edge while the other takes one that does not `exclude` it. What leaves one test
/// inconclusive while the other goes on is no contradiction either.
fn part_unless(context: &Context, one: Member, other: Member, exclude: impl Fn(Move, Move) -> bool) -> bool {
    [(one, other), (other, one)].into_iter().any(|(passing, tolerant)| {
        context.graph(passing).live_edges(passing.state).any(|first| {
            tolerated(context.graph(tolerant), tolerant.state).any(|second| {
                match second.event == first.event {
                    true => !context.graph(tolerant).fate(second.target).is_live(),
                    false => !exclude((passing, first), (tolerant, second)),
                }
            })
        })
    })
}

fn accept_alike(context: &Context, one: Member, other: Member) -> bool {
    let accepted = |member: Member| context.graph(member).live_edges(member.state).map(|edge| edge.event);
    accepted(one).eq(accepted(other))
}

/// The edges after which the test does not have to fail.
fn tolerated(graph: &TestGraph, state: StateId) -> impl Iterator<Item = &Edge> {
    graph.edges(state).iter().filter(|edge| graph.fate(edge.target) != Fate::Fails)
}

/// Both edges are observations, or both are conditions.
fn are_exclusive(context: &Context, first: Move, second: Move, undecided: &Undecided) -> bool {
    if is_overruled(context, first, second) || is_overruled(context, second, first) {
        return true;
    }
    let (meaning, graphs) =
        (&context.suite.meaning, [first, second].map(|(member, _)| context.graph(member)));
    let (firsts, seconds) = (courses(context, graphs[0], first.1), courses(context, graphs[1], second.1));
    let is_exclusive =
        |first: &Course, second: &Course| match meaning.exclusive(&first.events, &second.events) {
            Ok(answer) if answer || first.truncated_at.or(second.truncated_at).is_none() => answer,
            _ => {
                undecided.set(Some(ComparisonLimit::ProofSize));
                meaning.may_conflict(
                    &list_all_conditions(context, graphs[0], first),
                    &list_all_conditions(context, graphs[1], second),
                )
            }
        };
    firsts.iter().all(|first| seconds.iter().all(|second| is_exclusive(first, second)))
}

/// The course's events, and each condition that may follow where it is truncated.
fn list_all_conditions(context: &Context, graph: &TestGraph, course: &Course) -> Vec<EventId> {
    let (mut events, mut work) = (course.events.to_vec(), Vec::from_iter(course.truncated_at));
    let mut visited: HashSet<StateId> = work.iter().copied().collect();
    while let Some(state) = work.pop() {
        for edge in tolerated(graph, state).filter(|edge| context.kind(edge) == Kind::Condition) {
            events.push(edge.event);
            work.extend(visited.insert(edge.target).then_some(edge.target));
        }
    }
    events
}

/// Whether one test would not leave its state by `edge` when the other test observes `seen`.
fn is_overruled(context: &Context, (member, edge): Move, (other, seen): Move) -> bool {
    let (meaning, events) = (&context.suite.meaning, &context.suite.events);
    if context.kind(seen) != Kind::Response {
        return false;
    }
    let edges = context.graph(member).edges(member.state);
    let in_other = context.graph(other).edge_with(other.state, edge.event);
    if context.kind(edge) == Kind::Silence {
        // With the same timer in both, the message came in time.
        return in_other.is_some() && edges.iter().any(|taken| meaning.covers(taken.event, seen.event));
    }
    if events[edge.event].queue != events[seen.event].queue {
        // Both tests put up with that message and wait again, so it might as well have come first.
        return returns(context.graph(member), edge, member.state)
            && in_other.is_some_and(|same| returns(context.graph(other), same, other.state));
    }
    let mut earlier = edges.iter().take_while(|earlier| earlier.event != edge.event);
    meaning.is_ordered() && earlier.any(|earlier| meaning.covers(earlier.event, seen.event))
}

/// Whether `edge` leads straight back to `state`.
pub(super) fn returns(graph: &TestGraph, edge: &Edge, state: StateId) -> bool {
    let only_next = |&at: &StateId| {
        let mut edges = graph.live_edges(at);
        edges.next().filter(|_| edges.next().is_none()).map(|edge| edge.target)
    };
    std::iter::successors(Some(edge.target), only_next).take(MAX_DETOUR).any(|at| at == state)
}

/// The edge's event, with each sequence of conditions that the test accepts right after it.
fn courses(context: &Context, graph: &TestGraph, edge: &Edge) -> Vec<Course> {
    let mut work: Vec<(SmallVec<EventId, 4>, StateId)> = vec![([edge.event].into(), edge.target)];
    let mut courses = Vec::new();
    while let Some((course, state)) = work.pop() {
        let branches = graph.edges(state).first().is_some_and(|edge| context.kind(edge) == Kind::Condition);
        if !branches || course.len() > MAX_CONDITIONS || courses.len() + work.len() >= MAX_COURSES {
            courses.push(Course { events: course, truncated_at: branches.then_some(state) });
            continue;
        }
        let longer = |next: &Edge| (course.iter().copied().chain([next.event]).collect(), next.target);
        work.extend(tolerated(graph, state).map(longer));
    }
    courses
}

fn explain(context: &Context, one: Member, other: Member) -> Option<String> {
    let [firsts, seconds] = [(one, other), (other, one)].map(|(member, rival)| {
        let graph = context.graph(member);
        let is_own =
            |edge: &&Edge| context.graph(rival).live_edges(rival.state).all(|same| same.event != edge.event);
        graph
            .live_edges(member.state)
            .filter(is_own)
            .flat_map(|edge| courses(context, graph, edge))
            .collect::<Vec<_>>()
    });
    firsts.iter().find_map(|first| {
        seconds.iter().find_map(|second| context.suite.meaning.explain(&first.events, &second.events))
    })
}
