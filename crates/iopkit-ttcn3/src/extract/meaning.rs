//! What the audit may conclude of a TTCN-3 suite's events.

use std::cell::Cell;
use std::sync::Arc;

use hashbrown::HashSet;
use iopkit_audit::{EventId, LimitReached, Meaning, Place, Position, Test};

use crate::syntax::ast::Operator;
use crate::terms::{Op, Term, Terms, holds};
use crate::vocabulary::Name;

/// The most bytes in the text of an event.
const SHOWN_BYTES: usize = 2000;
/// A course is split into at most this many cases, from conditions at most this deep.
const MAX_CASES: usize = 64;
const MAX_LEVELS: usize = 32;

/// One call in a chain.
pub(super) struct Link {
    pub outer: Option<u32>,
    pub call_line: u32,
    pub file: Arc<str>,
    pub scope: Name,
}

pub(super) struct TermMeaning {
    pub terms: Terms,
    pub labels: Vec<Term>,
    pub links: Vec<Link>,
}

/// That a part of a value does, or does not, match a template.
#[derive(Clone)]
struct Fact {
    /// None for the message that the course itself receives.
    root: Option<Term>,
    steps: Vec<Term>,
    template: Term,
    holds: bool,
}

type Case = Vec<Fact>;

/// One attempt to prove that two courses are exclusive.
struct ExclusionProof<'a> {
    meaning: &'a TermMeaning,
    terms: &'a Terms,
    /// A fact was left out or left undecided because of a limit.
    is_limit_reached: Cell<bool>,
}

impl TermMeaning {
    fn label(&self, event: EventId) -> Term {
        self.labels[event.0 as usize]
    }

    /// The head of a branch, and the number of its `alt`.
    fn head(&self, event: EventId) -> Option<(Term, u32)> {
        let label = self.label(event);
        let Op::Bind(number) = self.terms.op(label) else { return None };
        Some((self.terms.parts(label)[0], number))
    }

    /// The reason why the courses are exclusive, if they are.
    fn prove_exclusion(&self, first: &[EventId], second: &[EventId]) -> Result<Option<String>, LimitReached> {
        let proof = ExclusionProof::new(self);
        let reason = proof.exclusion(first, second);
        if reason.is_none() && proof.is_limit_reached.get() { Err(LimitReached) } else { Ok(reason) }
    }
}

impl<'a> ExclusionProof<'a> {
    fn new(meaning: &'a TermMeaning) -> Self {
        Self { meaning, terms: &meaning.terms, is_limit_reached: Cell::new(false) }
    }

    /// The ways in which a course can come about. What cannot be used is left out, which only weakens them.
    fn cases(&self, course: &[EventId]) -> Vec<Case> {
        let (own, own_alt, conditions) = self.decompose_course(course);
        conditions.fold(vec![Vec::from_iter(own)], |cases, condition| {
            self.conjoin_cases(cases, self.split(condition, true, own_alt, 0))
        })
    }

    /// The fact that the course's head states, the number of its `alt`, and the conditions that can be used.
    fn decompose_course(
        &self,
        course: &[EventId],
    ) -> (Option<Fact>, Option<u32>, impl Iterator<Item = Term>) {
        let head = self.meaning.head(course[0]);
        let own = head.map(|(head, _)| Fact {
            root: None,
            steps: Vec::new(),
            template: self.terms.parts(head)[2],
            holds: true,
        });
        let conditions = course[usize::from(head.is_some())..].iter().map(|&event| self.meaning.label(event));
        // After different branches, the same words about what was taken may mean different things.
        let usable = conditions
            .filter(move |&condition| head.is_none() || !self.terms.holds(condition, holds::CHOICE));
        (own, head.map(|head| head.1), usable)
    }

    /// Each fact that occurs in some case of the course, with no limit on their number.
    fn list_facts(&self, course: &[EventId]) -> Vec<Fact> {
        let (own, own_alt, conditions) = self.decompose_course(course);
        let (mut facts, mut visited) = (Vec::from_iter(own), HashSet::new());
        let mut work = Vec::from_iter(conditions.map(|condition| (condition, true)));
        while let Some((condition, is_true)) = work.pop() {
            let parts = self.terms.parts(condition).iter();
            match self.terms.op(condition) {
                _ if !visited.insert((condition, is_true)) => {}
                Op::Not => work.extend(parts.map(|&part| (part, !is_true))),
                Op::Binary(Operator::And | Operator::Or) => work.extend(parts.map(|&part| (part, is_true))),
                _ => facts.extend(self.split(condition, is_true, own_alt, 0).into_iter().flatten()),
            }
        }
        facts
    }

    fn split(&self, condition: Term, is_true: bool, own_alt: Option<u32>, level: usize) -> Vec<Case> {
        let (terms, parts) = (&self.terms, self.terms.parts(condition));
        if !terms.holds(condition, holds::RECEIVED) || terms.holds(condition, holds::LOST) {
            return vec![Vec::new()];
        }
        if level > MAX_LEVELS {
            return self.record_limit(vec![Vec::new()]);
        }
        let (mut subject, template) = match terms.op(condition) {
            Op::Not => return self.split(parts[0], !is_true, own_alt, level + 1),
            Op::Binary(operator @ (Operator::And | Operator::Or)) => {
                // Only the left side goes deep in a chain, so that the work stays linear.
                let [left, right] = [(0, 1), (1, MAX_LEVELS / 4)]
                    .map(|(at, cost)| self.split(parts[at], is_true, own_alt, level + cost));
                return match (operator == Operator::And) == is_true {
                    true => self.conjoin_cases(left, right),
                    false if left.len() + right.len() > MAX_CASES => self.record_limit(vec![Vec::new()]),
                    false => [left, right].concat(),
                };
            }
            Op::Match => (parts[0], parts[1]),
            _ => (condition, Term::TRUE),
        };
        let mut steps = Vec::new();
        while terms.is(subject, Op::Select) {
            steps.insert(0, terms.parts(subject)[1]);
            subject = terms.parts(subject)[0];
        }
        let root = Some(subject).filter(|&root| own_alt.is_none_or(|own| !terms.is(root, Op::Received(own))));
        vec![vec![Fact { root, steps, template, holds: is_true }]]
    }

    /// What `fact` demands of the part that `inner` is about.
    fn narrowed(&self, fact: &Fact, inner: &Fact) -> Option<Term> {
        let further =
            inner.steps.strip_prefix(&fact.steps[..]).filter(|_| fact.root == inner.root && fact.holds)?;
        further.iter().try_fold(fact.template, |template, &step| match self.terms.op(step) {
            Op::Field(name) => self.terms.known_field(template, name),
            _ => None,
        })
    }

    /// Says why the two facts cannot both hold.
    fn conflict(&self, first: &Fact, second: &Fact) -> Option<String> {
        let terms = &self.terms;
        [(first, second, false), (second, first, true)].into_iter().find_map(|(outer, inner, is_swapped)| {
            let demanded = self.narrowed(outer, inner)?;
            let mut sides = [demanded, inner.template];
            let mut path: Vec<String> = inner.steps.iter().map(|&step| terms.show(step, 80)).collect();
            if inner.holds {
                let clash =
                    terms.clash(demanded, inner.template).unwrap_or_else(|_| self.record_limit(None))?;
                sides = clash.sides;
                path.extend(clash.fields.iter().map(|&name| terms.spelling(name).to_owned()));
            } else if !terms.covers(inner.template, demanded).unwrap_or_else(|_| self.record_limit(false)) {
                return None;
            }
            let mut sides = sides.map(|side| terms.show(side, 200));
            sides[1].insert_str(0, if inner.holds { "" } else { "anything but " });
            sides.rotate_left(usize::from(is_swapped));
            let root = inner.root.filter(|&root| !matches!(terms.op(root), Op::Received(_)));
            let root = root.map_or_else(|| "response".to_owned(), |root| terms.show(root, 200));
            let path: String = path.iter().map(|step| format!(".{step}")).collect();
            Some(format!("{root}{path} must be {} for the first and {} for the second", sides[0], sides[1]))
        })
    }

    /// Gives the first reason, if every pair of cases has one.
    fn exclusion(&self, first: &[EventId], second: &[EventId]) -> Option<String> {
        if let (Some((one, _)), Some((other, _))) =
            (self.meaning.head(first[0]), self.meaning.head(second[0]))
        {
            if !self.terms.share_a_queue([one, other]) {
                return None;
            }
            if self.terms.differ_in_type([one, other]) {
                return Some("the responses have different types".to_owned());
            }
        }
        let (firsts, seconds) = (self.cases(first), self.cases(second));
        let pairs = firsts.iter().flat_map(|first| seconds.iter().map(move |second| (first, second)));
        let mut reasons = pairs.map(|(first, second)| {
            first.iter().find_map(|one| second.iter().find_map(|other| self.conflict(one, other)))
        });
        let reason = reasons.next()??;
        reasons.all(|reason| reason.is_some()).then_some(reason)
    }

    fn conjoin_cases(&self, left: Vec<Case>, right: Vec<Case>) -> Vec<Case> {
        if left.len() * right.len() > MAX_CASES {
            return self.record_limit(left);
        }
        left.iter().flat_map(|left| right.iter().map(|right| [&left[..], right].concat())).collect()
    }

    /// Returns `fallback`, the weaker result that is used past a limit.
    fn record_limit<T>(&self, fallback: T) -> T {
        self.is_limit_reached.set(true);
        fallback
    }
}

impl Meaning for TermMeaning {
    fn describe(&self, event: EventId) -> String {
        self.terms.show(self.label(event), SHOWN_BYTES)
    }

    fn exclusive(&self, first: &[EventId], second: &[EventId]) -> Result<bool, LimitReached> {
        Ok(self.prove_exclusion(first, second)?.is_some())
    }

    fn may_conflict(&self, first: &[EventId], second: &[EventId]) -> bool {
        let heads = self.head(first[0]).zip(self.head(second[0]));
        let proof = ExclusionProof::new(self);
        let (firsts, seconds) = (proof.list_facts(first), proof.list_facts(second));
        heads.is_none_or(|(one, other)| self.terms.share_a_queue([one.0, other.0]))
            && (firsts.iter().any(|one| seconds.iter().any(|other| proof.conflict(one, other).is_some()))
                || proof.is_limit_reached.get())
    }

    fn explain(&self, first: &[EventId], second: &[EventId]) -> Option<String> {
        // The shortest courses that are exclusive give the plainest reason.
        (1..=first.len().max(second.len())).find_map(|length| {
            self.prove_exclusion(&first[..length.min(first.len())], &second[..length.min(second.len())])
                .ok()?
        })
    }

    fn covers(&self, wide: EventId, narrow: EventId) -> bool {
        self.head(wide)
            .zip(self.head(narrow))
            .is_some_and(|(wide, narrow)| self.terms.head_covers(wide.0, narrow.0))
    }

    fn depends_on_responses(&self, condition: EventId) -> bool {
        self.terms.holds(self.label(condition), holds::RECEIVED)
    }

    fn is_ordered(&self) -> bool {
        true
    }

    fn call_chain(&self, test: &Test, place: Place) -> Vec<Position> {
        let (mut chain, mut line) = (Vec::new(), place.line);
        let links = std::iter::successors(self.links.get(place.context as usize), |link| {
            self.links.get(link.outer? as usize)
        });
        // The outermost frame only holds the test's component.
        for link in links.filter(|link| link.outer.is_some()) {
            chain.push(Position {
                file: link.file.clone(),
                line,
                scope: self.terms.spelling(link.scope).to_owned(),
            });
            line = link.call_line;
        }
        chain.pop().map_or_else(
            || vec![Position { line, ..test.position() }],
            |own| {
                std::iter::once(Position { scope: test.name.clone(), ..own })
                    .chain(chain.into_iter().rev())
                    .collect()
            },
        )
    }
}
