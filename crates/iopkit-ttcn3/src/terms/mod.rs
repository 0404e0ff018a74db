//! Values, templates, conditions and events as shared terms: equal terms have equal ids.

mod builtins;
mod display;
mod heads;
mod logic;
mod matching;
mod op;
mod operators;
mod structures;

use std::hash::BuildHasher;

use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};
use smallvec::SmallVec;

use self::op::OpKey;
pub(crate) use self::op::{Op, Shape};
use crate::Limit;
use crate::syntax::ast::Operator;
use crate::vocabulary::{Extension, Name, Vocabulary, widen, word};

/// A term that is deeper, or a value with more parts, is lost.
pub(crate) const MAX_DEPTH: u16 = 4000;
pub(crate) const MAX_PARTS: usize = 65_000;
const MAX_HOLDERS: usize = 3;
/// Going through this many parts or bytes counts as one step of work.
const ITEMS_PER_STEP: usize = 8;
/// Past the end of its work, one operation may still make terms of this many parts, so that it can end.
const FEW_PARTS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Term(u32);

impl Term {
    pub const UNBOUND: Self = Self(0);
    pub const OMIT: Self = Self(1);
    pub const ANY: Self = Self(2);
    pub const ANY_OR_OMIT: Self = Self(3);
    pub const DASH: Self = Self(4);
    pub const NULL: Self = Self(5);
    pub const FALSE: Self = Self(6);
    pub const TRUE: Self = Self(7);
    pub const MISSING: Self = Self(8);

    pub fn as_bool(self) -> Option<bool> {
        (self == Self::TRUE || self == Self::FALSE).then_some(self == Self::TRUE)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl From<bool> for Term {
    fn from(value: bool) -> Self {
        if value { Self::TRUE } else { Self::FALSE }
    }
}

pub(crate) type Parts = SmallVec<Term, 12>;

/// What a term holds somewhere inside.
pub(crate) mod holds {
    pub const RECEIVED: u8 = 1;
    pub const CHOICE: u8 = 2;
    /// Symbols that get their final numbers in the order of their use.
    pub const FRESH: u8 = 4;
    pub const EXTERNAL: u8 = 8;
    pub const NAMING: u8 = 16;
    pub const LOST: u8 = 32;
    /// These two count only through records, lists and concatenations.
    pub const MATCHING: u8 = 64;
    pub const LIST: u8 = 128;
}

#[derive(Clone, Copy)]
struct Node {
    op: Op,
    start: u32,
    /// A list of terms whose newest part this is, and the next in the list that this term is in.
    first_holder: Term,
    next_holder: Term,
    count: u16,
    /// The parts of a record or list, counted through those inside it.
    size: u16,
    depth: u16,
    flags: u8,
    /// The alternatives of nested conditionals, up to 255.
    leaves: u8,
    presence: Option<bool>,
}

pub(crate) struct Terms {
    pub vocabulary: Extension,
    nodes: Vec<Node>,
    parts: Vec<Term>,
    /// The terms with no parts. They are few, and asked for all the time.
    atoms: HashMap<OpKey, Term>,
    table: HashTable<(u32, Term)>,
    hasher: DefaultHashBuilder,
    shapes: Vec<Box<[Name]>>,
    shape_ids: HashMap<Vec<Name>, Shape>,
    /// A step into a conditional, and where it leads. Both sides often lead on into the same conditional.
    selections: HashMap<[Term; 2], Term>,
    /// The steps so far: the terms that have been asked for, and whatever else takes time.
    pub work: u64,
    /// Where the work of the test in hand ends.
    pub last_work: u64,
}

impl Terms {
    pub fn new(vocabulary: Arc<Vocabulary>) -> Self {
        let (nodes, parts, atoms, table, hasher, shapes, shape_ids, selections) = Default::default();
        let mut terms = Self {
            vocabulary: Extension::of(vocabulary),
            nodes,
            parts,
            atoms,
            table,
            hasher,
            shapes,
            shape_ids,
            selections,
            work: 0,
            last_work: 0,
        };

        for op in [
            Op::Unbound,
            Op::Omit,
            Op::Any,
            Op::AnyOrOmit,
            Op::Dash,
            Op::Null,
            Op::Boolean(false),
            Op::Boolean(true),
            Op::Missing,
        ] {
            terms.leaf(op);
        }
        terms
    }

    pub fn op(&self, term: Term) -> Op {
        self.nodes[term.index()].op
    }

    #[inline(always)]
    pub fn is(&self, term: Term, op: Op) -> bool {
        self.nodes[term.index()].op == op
    }

    pub fn parts(&self, term: Term) -> &[Term] {
        let node = &self.nodes[term.index()];
        &self.parts[node.start as usize..][..node.count as usize]
    }

    pub fn owned_parts(&self, term: Term) -> Parts {
        Parts::from(self.parts(term))
    }

    /// The parts of a term that is known to have `N`.
    pub fn exactly<const N: usize>(&self, term: Term) -> [Term; N] {
        self.parts(term).try_into().expect("each operator has a fixed number of parts")
    }

    pub fn holds(&self, term: Term, flags: u8) -> bool {
        self.nodes[term.index()].flags & flags != 0
    }

    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    /// About how much memory the terms take.
    pub fn bytes(&self) -> usize {
        let tables =
            self.atoms.allocation_size() + self.table.allocation_size() + self.selections.allocation_size();
        size_of_val(&self.nodes[..]) + size_of_val(&self.parts[..]) + tables + self.vocabulary.added_bytes()
    }

    /// Counts the work of going through so many parts or bytes.
    pub fn spend(&mut self, items: usize) {
        self.work += (items / ITEMS_PER_STEP) as u64;
    }

    pub fn is_out_of_work(&self) -> bool {
        self.work > self.last_work
    }

    fn is_too_much(&self, parts: usize) -> bool {
        parts > FEW_PARTS && self.is_out_of_work()
    }

    #[inline(always)]
    pub fn leaf(&mut self, op: Op) -> Term {
        self.work += 1;
        self.atoms.get(&op.key()).copied().unwrap_or_else(|| self.new_atom(op))
    }

    #[cold]
    fn new_atom(&mut self, op: Op) -> Term {
        self.insert(op, &[], |terms, new| {
            terms.atoms.insert(op.key(), new);
        })
    }

    /// Builds a term as it is, with no simplification.
    ///
    /// The first few terms over a part hang from their newest part, which is likely to be in the processor's
    /// cache. Only the others need the large table.
    #[inline(always)]
    pub fn make(&mut self, op: Op, parts: &[Term]) -> Term {
        let Some(&newest) = parts.iter().max() else { return self.leaf(op) };
        self.work += 1;
        self.spend(parts.len());
        if self.is_too_much(parts.len()) {
            return self.lost(Limit::Size);
        }

        let mut holder = self.nodes[newest.index()].first_holder;
        for _ in 0..MAX_HOLDERS {
            if holder == Term::UNBOUND {
                return self.new_holder(op, parts, newest);
            }
            if self.is(holder, op) && self.has_parts(holder, parts) {
                return holder;
            }
            holder = self.nodes[holder.index()].next_holder;
        }
        self.through_table(op, parts)
    }

    #[inline(always)]
    fn has_parts(&self, term: Term, parts: &[Term]) -> bool {
        let own = self.parts(term);
        own.len() == parts.len() && own.iter().zip(parts).all(|(own, part)| own == part)
    }

    fn new_holder(&mut self, op: Op, parts: &[Term], newest: Term) -> Term {
        self.insert(op, parts, |terms, new| {
            terms.nodes[new.index()].next_holder =
                std::mem::replace(&mut terms.nodes[newest.index()].first_holder, new);
        })
    }

    fn through_table(&mut self, op: Op, parts: &[Term]) -> Term {
        let hash = self.hasher.hash_one((op.key(), parts)) as u32;
        let is_same = |known| self.is(known, op) && self.has_parts(known, parts);
        match self.table.find(widen(hash), |known| known.0 == hash && is_same(known.1)) {
            Some(known) => known.1,
            None => self.insert(op, parts, |terms, new| {
                terms.table.insert_unique(widen(hash), (hash, new), |known| widen(known.0));
            }),
        }
    }

    fn insert(&mut self, op: Op, parts: &[Term], register: impl FnOnce(&mut Self, Term)) -> Term {
        let Some(node) = self.node(op, parts) else { return self.lost(Limit::ValueSize) };
        let term = Term(self.nodes.len() as u32);
        self.nodes.push(node);
        self.parts.extend_from_slice(parts);
        register(self, term);
        term
    }

    /// Gives nothing for a term that is past the limits.
    fn node(&self, op: Op, parts: &[Term]) -> Option<Node> {
        let is_structure = matches!(op, Op::Record(_) | Op::List);
        let inherited = if is_structure || op == Op::Binary(Operator::Concatenate) {
            u8::MAX
        } else {
            !(holds::MATCHING | holds::LIST)
        };
        let (mut flags, mut depth, mut size) = (self.own_flags(op), 0, 1);
        for part in parts.iter().map(|part| &self.nodes[part.index()]) {
            flags |= part.flags & inherited;
            depth = depth.max(part.depth + 1);
            size += if is_structure { usize::from(part.size) } else { 0 };
        }
        if depth > MAX_DEPTH || size.max(parts.len()) > MAX_PARTS {
            return None;
        }
        let leaves = match op {
            Op::IfThenElse => self.leaves(parts[1]).saturating_add(self.leaves(parts[2])),
            _ => 1,
        };
        let (start, count, size) = (self.parts.len() as u32, parts.len() as u16, size as u16);
        Some(Node {
            op,
            start,
            first_holder: Term::UNBOUND,
            next_holder: Term::UNBOUND,
            count,
            size,
            depth,
            flags,
            leaves,
            presence: self.presence_of(op, parts),
        })
    }

    fn leaves(&self, term: Term) -> u8 {
        self.nodes[term.index()].leaves
    }

    /// A value that equals no other.
    pub fn lost(&mut self, limit: Limit) -> Term {
        self.leaf(Op::Lost(limit, self.nodes.len() as u32))
    }

    /// The limit that lost a part of the term.
    pub fn loss(&self, mut term: Term) -> Option<Limit> {
        loop {
            if let Op::Lost(limit, _) = self.op(term) {
                return Some(limit);
            }
            term = *self.parts(term).iter().find(|&&part| self.holds(part, holds::LOST))?;
        }
    }

    pub fn integer(&mut self, number: i64) -> Term {
        self.leaf(Op::Integer(number))
    }

    pub fn float(&mut self, number: f64) -> Term {
        self.leaf(Op::Float(number.to_bits()))
    }

    pub fn apply(&mut self, name: Name, parts: &[Term]) -> Term {
        self.make(Op::Apply(name), parts)
    }

    pub fn verdict(&mut self, name: Name) -> Term {
        self.leaf(Op::Enumerated(name, None))
    }

    pub fn as_integer(&self, term: Term) -> Option<i64> {
        if let Op::Integer(number) = self.op(term) { Some(number) } else { None }
    }

    /// The name of the predefined function or construct at the head, or nothing.
    pub fn form(&self, term: Term) -> Name {
        if let Op::Apply(name) = self.op(term) { name } else { word!("") }
    }

    pub fn shape(&mut self, sorted_names: &[Name]) -> Shape {
        *self.shape_ids.entry_ref(sorted_names).or_insert_with(|| {
            self.shapes.push(sorted_names.into());
            Shape(self.shapes.len() as u32 - 1)
        })
    }

    pub fn names(&self, shape: Shape) -> &[Name] {
        &self.shapes[shape.0 as usize]
    }

    pub fn spelling(&self, name: Name) -> &str {
        self.vocabulary.text(name)
    }

    fn own_flags(&self, op: Op) -> u8 {
        match op {
            Op::Any | Op::AnyOrOmit => holds::MATCHING,
            Op::Apply(name) if self.is_matching_form(name) => holds::MATCHING,
            Op::List | Op::Apply(word!("indexed")) => holds::LIST,
            Op::External(_) => holds::EXTERNAL,
            Op::Naming => holds::NAMING,
            Op::Received(_) => holds::RECEIVED,
            Op::Took(_) => holds::RECEIVED | holds::CHOICE,
            Op::Random(..) | Op::Carried(_) => holds::FRESH,
            Op::Lost(..) => holds::LOST,
            _ => 0,
        }
    }
}

/// A map from terms to terms that is quick to empty.
#[derive(Default)]
pub(crate) struct TermMap {
    /// By term: the round in which it was given a value, counted from 1, and that value.
    values: Vec<(u32, Term)>,
    past_rounds: u32,
}

impl TermMap {
    pub fn clear(&mut self) {
        self.past_rounds += 1;
    }

    pub fn get(&self, term: Term) -> Option<Term> {
        self.values.get(term.index()).filter(|known| known.0 > self.past_rounds).map(|known| known.1)
    }

    pub fn insert(&mut self, term: Term, value: Term) {
        self.values.resize(self.values.len().max(term.index() + 1), (0, Term::UNBOUND));
        self.values[term.index()] = (self.past_rounds + 1, value);
    }
}
