//! Records and lists: reading and changing them.

use smallvec::SmallVec;

use super::{MAX_PARTS, Op, Parts, Term, Terms};
use crate::vocabulary::Name;

impl Terms {
    pub fn record(&mut self, mut fields: SmallVec<(Name, Term), 12>) -> Term {
        fields.sort_by_key(|field| self.spelling(field.0));
        fields.dedup_by_key(|field| field.0);
        let (names, values): (SmallVec<Name, 12>, Parts) = fields.into_iter().unzip();
        let shape = self.shape(&names);
        self.make(Op::Record(shape), &values)
    }

    /// A record's fields. Anything else has none.
    pub fn fields(&self, record: Term) -> impl ExactSizeIterator<Item = (Name, Term)> + Clone {
        let names = if let Op::Record(shape) = self.op(record) { self.names(shape) } else { &[] };
        names.iter().copied().zip(self.parts(record).iter().copied())
    }

    pub fn field(&mut self, base: Term, name: Name) -> Term {
        if let Op::Record(_) = self.op(base) {
            return self.known_field(base, name).unwrap_or(Term::UNBOUND);
        }
        let step = self.leaf(Op::Field(name));
        self.select(base, step)
    }

    /// The field, if the term spells it out.
    pub fn known_field(&self, mut base: Term, name: Name) -> Option<Term> {
        while self.is(base, Op::With) {
            let [inner, step, value] = self.exactly(base);
            if self.is(step, Op::Field(name)) {
                return Some(value);
            }
            base = inner;
        }
        self.fields(base).find(|field| field.0 == name).map(|field| field.1)
    }

    pub fn select(&mut self, mut base: Term, step: Term) -> Term {
        let is_known = |terms: &Self, step| matches!(terms.op(step), Op::Field(_) | Op::Integer(_));
        while self.is(base, Op::With) {
            let [inner, changed, value] = self.exactly(base);
            if changed == step {
                return value;
            }
            if !is_known(self, step) || !is_known(self, changed) {
                break;
            }
            base = inner;
        }
        match (self.op(base), self.op(step)) {
            (Op::Record(_), Op::Field(name)) => self.field(base, name),
            (Op::Missing, Op::Field(name)) => self.leaf(Op::External(name)),
            (Op::List, Op::Integer(index)) => *self.parts(base).get(index as usize).unwrap_or(&Term::UNBOUND),
            (Op::Text(..), Op::Integer(index)) if let Some(element) = self.substring(base, index, 1) => {
                element
            }
            (Op::Unbound | Op::Omit, _) => Term::UNBOUND,
            (Op::Any | Op::AnyOrOmit, _) => Term::ANY,
            (Op::IfThenElse, _) if self.is_small_conditional(base) => {
                if let Some(&known) = self.selections.get(&[base, step]) {
                    return known;
                }
                let part =
                    self.distribute(base, &mut |terms, base| Some(terms.select(base, step))).unwrap_or(base);
                self.selections.insert([base, step], part);
                part
            }
            _ => self.make(Op::Select, &[base, step]),
        }
    }

    /// Replaces what lies at the end of `steps`. Bit `n` of `unions` says that step `n` picks an alternative.
    pub fn update(&mut self, base: Term, steps: &[Term], value: Term, unions: u64) -> Term {
        let [step, rest @ ..] = steps else { return value };
        let former = self.select(base, *step);
        let value = self.update(former, rest, value, unions >> 1);
        let is_empty = matches!(base, Term::UNBOUND | Term::OMIT);
        match (self.op(base), self.op(*step)) {
            (_, Op::Field(name)) if is_empty || unions & 1 == 1 => self.record([(name, value)].into()),
            (Op::Record(shape), Op::Field(name)) => {
                match self.names(shape).iter().position(|known| *known == name) {
                    Some(at) => self.replaced(base, Op::Record(shape), at, value),
                    None => self.record(self.fields(base).chain([(name, value)]).collect()),
                }
            }
            (op, Op::Integer(index)) if (is_empty || op == Op::List) && (index as usize) < MAX_PARTS => {
                self.replaced(base, Op::List, index as usize, value)
            }
            _ => {
                let base = self.remove_update(base, *step).unwrap_or(base);
                self.make(Op::With, &[base, *step, value])
            }
        }
    }

    /// `base` without its update at `step`, which a later one overwrites. Only updates of fields are searched through.
    fn remove_update(&mut self, base: Term, step: Term) -> Option<Term> {
        let [inner, changed, value] = self.is(base, Op::With).then(|| self.exactly(base))?;
        if changed == step {
            return Some(inner);
        }
        let inner = matches!(self.op(changed), Op::Field(_)).then(|| self.remove_update(inner, step))??;
        Some(self.make(Op::With, &[inner, changed, value]))
    }

    fn replaced(&mut self, base: Term, op: Op, at: usize, value: Term) -> Term {
        let mut parts = self.owned_parts(base);
        parts.resize(parts.len().max(at + 1), Term::UNBOUND);
        parts[at] = value;

        self.make(op, &parts)
    }

    /// Two whole values of one type that each have a single field are alternatives of a union.
    pub fn are_alternatives(&self, one: Term, other: Term) -> bool {
        self.fields(one).len() == 1 && self.fields(other).len() == 1
    }
}
