//! The binary operators, computed where their operands are known.

use super::{Op, Term, Terms};
use crate::syntax::ast::{Alphabet, Operator};
use crate::vocabulary::word;

/// A longer string is not computed, and stays a term.
pub(super) const MAX_TEXT: usize = 4096;

impl Terms {
    pub fn binary(&mut self, operator: Operator, left: Term, right: Term) -> Term {
        match operator {
            Operator::And => self.and(left, right),
            Operator::Or => self.or(left, right),
            Operator::Equal => self.equal(left, right),
            Operator::NotEqual | Operator::Xor => {
                let equal = self.equal(left, right);
                self.not(equal)
            }
            Operator::Greater => self.binary(Operator::Less, right, left),
            Operator::LessOrEqual | Operator::GreaterOrEqual => {
                let [low, high] =
                    if operator == Operator::LessOrEqual { [left, right] } else { [right, left] };
                let beyond = self.binary(Operator::Less, high, low);
                self.not(beyond)
            }
            _ => self
                .computed(operator, left, right)
                .unwrap_or_else(|| self.make(Op::Binary(operator), &[left, right])),
        }
    }

    fn computed(&mut self, operator: Operator, left: Term, right: Term) -> Option<Term> {
        use Operator::*;
        match (operator, self.op(left), self.op(right)) {
            (Less, Op::Integer(left), Op::Integer(right)) => Some((left < right).into()),
            (Less, Op::Enumerated(_, left), Op::Enumerated(_, right)) => Some((left? < right?).into()),
            (_, Op::Integer(left), Op::Integer(right)) => Some(self.integer(match operator {
                Add => left.checked_add(right)?,
                Subtract => left.checked_sub(right)?,
                Multiply => left.checked_mul(right)?,
                Divide => left.checked_div(right)?,
                Modulo => left.checked_rem_euclid(right)?,
                Remainder => left.checked_rem(right)?,
                _ => return None,
            })),
            (_, Op::Float(left), Op::Float(right)) => {
                let [left, right] = [left, right].map(f64::from_bits);
                Some(self.float(match operator {
                    Less => return Some((left < right).into()),
                    Add => left + right,
                    Subtract => left - right,
                    Multiply => left * right,
                    Divide => left / right,
                    _ => return None,
                }))
            }
            (Add | Subtract, _, Op::Integer(0)) | (Multiply | Divide, _, Op::Integer(1)) => Some(left),
            (Add, Op::Integer(0), _) => Some(right),
            (Concatenate, ..) => self.concatenated(left, right),
            (BitAnd | BitOr | BitXor, Op::Text(alphabet, left), Op::Text(_, right))
                if let [left, right] = [left, right].map(|digits| self.spelling(digits))
                    && left.len() == right.len() =>
            {
                let radix = alphabet.radix()?;
                let digits = left.chars().zip(right.chars()).map(|(left, right)| {
                    let (left, right) = (left.to_digit(radix)?, right.to_digit(radix)?);
                    let digit = match operator {
                        BitAnd => left & right,
                        BitOr => left | right,
                        _ => left ^ right,
                    };
                    Some(char::from_digit(digit, radix)?.to_ascii_uppercase())
                });
                self.text(alphabet, &digits.collect::<Option<String>>()?)
            }
            (ShiftLeft | ShiftRight, Op::Text(alphabet, digits), Op::Integer(count)) => {
                alphabet.radix()?;
                let digits = self.spelling(digits);
                let count = usize::try_from(count).ok()?.saturating_mul(width(alphabet)).min(digits.len());
                let zeros = "0".repeat(count);
                let parts = if operator == ShiftLeft {
                    [&digits[count..], &zeros]
                } else {
                    [&zeros, &digits[..digits.len() - count]]
                };
                self.text(alphabet, &parts.concat())
            }
            (Less, Op::IfThenElse, Op::Integer(_)) if self.is_small_conditional(left) => {
                self.distribute(left, &mut |terms, left| terms.computed(operator, left, right))
            }
            (Less, Op::Integer(_), Op::IfThenElse) if self.is_small_conditional(right) => {
                self.distribute(right, &mut |terms, right| terms.computed(operator, left, right))
            }
            _ => None,
        }
    }

    fn concatenated(&mut self, left: Term, right: Term) -> Option<Term> {
        match (self.op(left), self.op(right)) {
            (Op::Text(_, word!("")), _) if !self.is(right, Op::Any) => Some(right),
            (_, Op::Text(_, word!(""))) => Some(left),
            (Op::Text(alphabet, left), Op::Text(_, right)) => {
                self.text(alphabet, &[left, right].map(|part| self.spelling(part)).concat())
            }
            (Op::List, Op::List) => {
                let parts = [self.parts(left), self.parts(right)].concat();

                Some(self.make(Op::List, &parts))
            }
            (Op::Binary(Operator::Concatenate), Op::Text(..)) => {
                let [start, last] = self.exactly(left);
                let end = matches!(self.op(last), Op::Text(..)).then(|| self.concatenated(last, right))??;
                Some(self.make(Op::Binary(Operator::Concatenate), &[start, end]))
            }
            _ => None,
        }
    }

    pub fn text(&mut self, alphabet: Alphabet, text: &str) -> Option<Term> {
        self.spend(text.len());
        (text.len() <= MAX_TEXT).then(|| self.literal_text(alphabet, text))
    }

    /// A string that is written out, and may so have any length.
    pub fn literal_text(&mut self, alphabet: Alphabet, text: &str) -> Term {
        let text = self.vocabulary.intern(text);
        self.leaf(Op::Text(alphabet, text))
    }

    pub fn substring(&mut self, string: Term, start: i64, count: i64) -> Option<Term> {
        let Op::Text(alphabet, text) = self.op(string) else { return None };
        let [start, count] =
            [start, count].map(|number| usize::try_from(number).ok()?.checked_mul(width(alphabet)));
        let text = self.spelling(text);
        let part = text.get(start?..)?.get(..count?).filter(|_| text.is_ascii())?.to_owned();
        self.text(alphabet, &part)
    }
}

/// The digits in one element.
pub(super) fn width(alphabet: Alphabet) -> usize {
    if alphabet == Alphabet::Octets { 2 } else { 1 }
}
