//! What the rules share: the indexes, each built on first use, and the parts of findings.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use hashbrown::HashMap;

use super::disputes::ordered;
use crate::finding::some_of;
use crate::index::{Fork, Index, Member};
use crate::responses::Responses;
use crate::{
    ComparisonLimit, Edge, EventId, Finding, Kind, LimitReached, Place, Rule, Side, Suite, Test, TestGraph,
};

pub(crate) struct Context<'a> {
    pub suite: &'a Suite,
    pub rules: &'a [Rule],
    pub suppressed: AtomicUsize,
    pub limits: Mutex<BTreeSet<ComparisonLimit>>,
    /// Whether two tests contradict each other, and whether they are partially stimuli equivalent.
    pub(super) contradictions: PairAnswers,
    pub(super) equivalences: PairAnswers,
    runs: OnceLock<Index>,
    responses: OnceLock<Option<Responses<'a>>>,
}

/// The answers to one question about two tests, which may meet at many forks.
#[derive(Default)]
pub(super) struct PairAnswers(Mutex<HashMap<[u32; 2], bool>>);

impl PairAnswers {
    pub fn get(&self, one: Member, other: Member, work_out: impl FnOnce() -> bool) -> bool {
        let known = || self.0.lock().expect("a look-up does not panic");
        if let Some(&answer) = known().get(&ordered(one, other)) {
            return answer;
        }
        let answer = work_out();
        known().insert(ordered(one, other), answer);
        answer
    }
}

impl<'a> Context<'a> {
    pub fn new(suite: &'a Suite, rules: &'a [Rule]) -> Self {
        let (suppressed, limits, contradictions, equivalences, runs, responses) = Default::default();
        Self { suite, rules, suppressed, limits, contradictions, equivalences, runs, responses }
    }

    /// Records that `limit` ended a comparison.
    pub fn record_limit(&self, limit: ComparisonLimit) {
        self.limits.lock().expect("recording a limit does not panic").insert(limit);
    }

    /// The answer of a search, unless it reached `limit`, which is recorded.
    pub fn within_limit<T>(&self, limit: ComparisonLimit, answer: Result<T, LimitReached>) -> Option<T> {
        answer.inspect_err(|_| self.record_limit(limit)).ok()
    }

    pub fn count_suppressed(&self, is_suppressed: bool) {
        self.suppressed.fetch_add(is_suppressed.into(), Ordering::Relaxed);
    }

    pub fn test(&self, member: Member) -> &'a Test {
        &self.suite.tests[member.test as usize]
    }

    pub fn graph(&self, member: Member) -> &'a TestGraph {
        &self.test(member).graph
    }

    pub fn kind(&self, edge: &Edge) -> Kind {
        self.suite.events.kind(edge.event)
    }

    /// The forks on the runs that tests accept.
    pub fn runs(&self) -> &Index {
        self.runs.get_or_init(|| {
            let graphs: Vec<&TestGraph> = self.suite.tests.iter().map(|test| &test.graph).collect();
            // Most forks are between tests that just send different stimuli, and only two rules look at those.
            let wants_all = self.rules.iter().any(|rule| matches!(rule, Rule::Direction | Rule::Subsumed));
            let signature = |member: Member| {
                let graph = graphs[member.test as usize];
                let just_sends =
                    matches!(graph.edges(member.state), [only] if self.kind(only).is_initiative());
                (wants_all || !just_sends).then_some(Outlook { graph, member })
            };
            let index = Index::build(&graphs, |graph, state| graph.fate(state).is_live(), signature);
            if !index.complete {
                self.record_limit(ComparisonLimit::PrefixSteps);
            }
            index
        })
    }

    /// The forks on sequences of stimuli.
    pub fn responses(&self) -> Option<&Responses<'a>> {
        self.responses
            .get_or_init(|| self.within_limit(ComparisonLimit::SubsetStates, Responses::of(self.suite)))
            .as_ref()
    }

    /// Whether a comment turns the rule off, which is counted.
    pub fn is_suppressed(&self, rule: Rule, allowed: &[String]) -> bool {
        let suppressed = allows(allowed, rule);
        self.count_suppressed(suppressed);
        suppressed
    }

    pub fn side(&self, members: &[Member], events: Vec<String>, place: Option<Place>) -> Side {
        let first = self.test(members[0]);
        Side {
            tests: members.iter().map(|&member| self.test(member).name.clone()).collect(),
            events,
            call_chain: place
                .map_or_else(|| vec![first.position()], |at| self.suite.meaning.call_chain(first, at)),
            lines: first.lines.clone(),
        }
    }

    /// A side that shows what its tests accept next.
    pub fn accepting_side(&self, members: &[Member]) -> Side {
        let edges = self.graph(members[0]).live_edges(members[0].state);
        let events = edges.clone().map(|edge| self.suite.meaning.describe(edge.event)).collect();
        self.side(members, events, edges.map(|edge| edge.place).next())
    }

    /// A finding whose message names the first side, says `relation`, and names the others.
    pub fn divergence(&self, rule: Rule, sides: Vec<Side>, run: &[EventId], relation: &str) -> Finding {
        let others: Vec<String> = sides[1..].iter().flat_map(|side| &side.tests).cloned().collect();
        let message = format!("{} against {}: {relation}", some_of(&sides[0].tests), some_of(&others));
        Finding::new(rule, message, sides).after(self.suite, run)
    }

    /// A test for the forks of [`runs`](Self::runs).
    pub fn follows_a_stimulus(&self) -> impl Fn(&Fork) -> bool + Sync {
        self.runs().comes_after(|event| self.suite.events.kind(event) == Kind::Stimulus)
    }
}

pub(super) fn allows(allowed: &[String], rule: Rule) -> bool {
    allowed.iter().any(|name| name == rule.name())
}

/// A state's marks and events, and what can become of the run after each.
struct Outlook<'a> {
    graph: &'a TestGraph,
    member: Member,
}

impl Outlook<'_> {
    fn steps(&self) -> impl Iterator<Item = (EventId, crate::Fate)> {
        self.graph.edges(self.member.state).iter().map(|edge| (edge.event, self.graph.fate(edge.target)))
    }
}

impl PartialEq for Outlook<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.graph.marks(self.member.state) == other.graph.marks(other.member.state)
            && self.steps().eq(other.steps())
    }
}

impl Eq for Outlook<'_> {}

impl Hash for Outlook<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.steps().for_each(|step| step.hash(hasher));
    }
}
