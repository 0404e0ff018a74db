//! How the heads of two `alt` branches relate. A head's parts are its port, type, template, sender and guard.

use super::{Op, Term, Terms};
use crate::vocabulary::{Name, word};

impl Terms {
    fn operation(&self, head: Term) -> Name {
        if let Op::Head(name) = self.op(head) { name } else { word!("") }
    }

    /// Both look at the first item in one port's queue, and at no other.
    pub fn share_a_queue(&self, heads: [Term; 2]) -> bool {
        let [one, other] = heads.map(|head| self.parts(head).first().copied());
        let is_single = |port: Term| {
            !self.is(port, Op::External(word!("any port"))) && self.form(port) != word!("any from")
        };
        self.op(heads[0]) == self.op(heads[1])
            && matches!(self.operation(heads[0]), word!("receive" | "getcall" | "getreply"))
            && one == other
            && one.is_some_and(is_single)
    }

    pub fn differ_in_type(&self, heads: [Term; 2]) -> bool {
        matches!(heads.map(|head| self.op(self.parts(head)[1])), [Op::Type(one, true), Op::Type(other, true)] if one != other)
    }

    /// Whether `wide` takes whatever `narrow` takes.
    pub fn head_covers(&self, wide: Term, narrow: Term) -> bool {
        self.share_a_queue([wide, narrow]) && {
            let (wide, narrow) = (self.exactly::<5>(wide), self.exactly::<5>(narrow));
            let allows = |at: usize, anything| wide[at] == anything || wide[at] == narrow[at];
            allows(1, Term::NULL)
                && allows(3, Term::NULL)
                && allows(4, Term::TRUE)
                && (wide[2] == Term::ANY || self.covers(wide[2], narrow[2]) == Ok(true))
        }
    }

    /// Whether no one event fits both, so that their order makes no difference.
    pub fn are_independent(&self, heads: [Term; 2]) -> bool {
        let [one, other] = heads.map(|head| self.parts(head));
        match heads.map(|head| self.operation(head)) {
            [word!("timeout"), word!("receive")] | [word!("receive"), word!("timeout")] => true,
            _ if self.share_a_queue(heads) => {
                self.differ_in_type(heads) || matches!(self.clash(one[2], other[2]), Ok(Some(_)))
            }
            [word!("receive"), word!("receive")] => {
                matches!([self.op(one[0]), self.op(other[0])], [Op::Port(_), Op::Port(_)])
            }
            _ => false,
        }
    }

    /// A fixed order, with timeouts last.
    pub fn goes_before(&self, one: Term, other: Term) -> bool {
        let rank = |head| (self.operation(head) == word!("timeout"), self.parts(head));
        rank(one) < rank(other)
    }
}
