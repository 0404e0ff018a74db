//! The predefined functions that have no effect, computed where their arguments are known.

use std::fmt::Write;

use super::operators::{MAX_TEXT, width};
use super::{Op, Term, Terms, holds};
use crate::syntax::ast::{Alphabet, Operator};
use crate::vocabulary::{Name, word};

/// The length of a concatenation is added up over at most this many parts.
const MAX_SUMMANDS: usize = 2048;

/// What the conversions, such as `int2oct`, convert between.
const CONVERTED: [&str; 13] =
    ["int", "float", "bit", "hex", "oct", "str", "char", "unichar", "enum", "any", "log", "ttcn", "string"];

fn alphabet_named(name: &str) -> Option<Alphabet> {
    match name {
        "bit" => Some(Alphabet::Bits),
        "hex" => Some(Alphabet::Hex),
        "oct" => Some(Alphabet::Octets),
        _ => None,
    }
}

impl Terms {
    /// Whether the language, or Titan, defines a function of this name.
    pub fn is_predefined(&self, name: Name) -> bool {
        matches!(
            name,
            word!("valueof" | "match" | "lengthof" | "sizeof" | "substr" | "replace" | "char")
                | word!("regexp" | "regexp @nocase" | "derefers" | "hostid")
                | word!("isbound" | "isvalue" | "ispresent" | "ischosen" | "istemplatekind")
                | word!(
                    "omit" | "present" | "complement" | "permutation" | "subset" | "superset" | "conjunct"
                )
                | word!("get_stringencoding" | "remove_bom" | "encode_base64" | "decode_base64")
        ) || self.conversion(name).is_some()
            || self.spelling(name).starts_with("encvalue")
    }

    /// From what and to what a function converts.
    fn conversion(&self, name: Name) -> Option<(&'static str, &'static str)> {
        let known = |ty| CONVERTED.into_iter().find(|&known| known == ty);
        let (from, to) = self.spelling(name).split_once('2')?;
        known(from).zip(known(to))
    }

    /// The alphabet of `int2bit`, `int2hex` or `int2oct`.
    fn alphabet_from_integer(&self, name: Name) -> Option<Alphabet> {
        alphabet_named(self.spelling(name).strip_prefix("int2")?)
    }

    /// A predefined function's result, or a construct such as a range.
    pub fn predefined(&mut self, name: Name, arguments: &[Term]) -> Term {
        match (name, arguments) {
            (word!("valueof" | "omit" | "present" | "derefers"), &[value]) => value,
            (word!("match"), &[value, template]) => self.matches(value, template),
            (_, &[first, ref rest @ ..]) if !self.is_matching_form(name) => {
                let is_query = self.spelling(name).starts_with("is");
                let mut is_computed = false;
                let mut compute = |terms: &mut Self, first| {
                    let result = terms.compute(name, first, rest);
                    is_computed |= result.is_some();
                    let unknown = || terms.make(Op::Apply(name), &[&[first], rest].concat());
                    result.or_else(|| is_query.then(unknown))
                };
                let result = self.distribute(first, &mut compute).filter(|_| is_computed);
                result.unwrap_or_else(|| self.make(Op::Apply(name), arguments))
            }
            _ => self.make(Op::Apply(name), arguments),
        }
    }

    fn compute(&mut self, name: Name, first: Term, rest: &[Term]) -> Option<Term> {
        let number = |at: usize| self.as_integer(*rest.get(at)?);
        match (name, self.op(first)) {
            (word!("isbound"), _) => self.presence(first).map(|_| (first != Term::UNBOUND).into()),
            (word!("ispresent"), _) => self.presence(first).map(Term::from),
            (word!("isvalue"), Op::Select) if self.is_received(first) => {
                Some(self.apply(word!("ispresent"), &[first]))
            }
            (word!("isvalue"), _) => {
                self.presence(first).map(|present| (present && !self.holds(first, holds::MATCHING)).into())
            }
            (word!("ischosen"), _) => self.is_chosen(first, *rest.first()?).map(Term::from),
            (word!("istemplatekind"), _) => self.is_of_kind(first, *rest.first()?).map(Term::from),
            (word!("lengthof" | "sizeof"), _) => self.length(first).map(|length| self.integer(length)),
            (word!("substr"), Op::List) => {
                let part = self
                    .parts(first)
                    .get(number(0)?.try_into().ok()?..)?
                    .get(..number(1)?.try_into().ok()?)?
                    .to_vec();
                Some(self.make(Op::List, &part))
            }
            (word!("substr"), _) => self.substring(first, number(0)?, number(1)?),
            (word!("enum2int"), Op::Enumerated(_, number)) => Some(self.integer(number?.into())),
            (word!("int2float"), Op::Integer(number)) => Some(self.float(number as f64)),
            (word!("float2int"), Op::Float(bits)) if f64::from_bits(bits).abs() < 1e18 => {
                Some(self.integer(f64::from_bits(bits) as i64))
            }
            (word!("int2str"), Op::Integer(number)) => self.text(Alphabet::Characters, &number.to_string()),
            (word!("int2char"), Op::Integer(code @ 0..128)) => {
                self.text(Alphabet::Characters, &char::from(code as u8).to_string())
            }
            (word!("-"), Op::Integer(number)) => Some(self.integer(number.checked_neg()?)),
            (_, Op::Integer(value)) => {
                let alphabet = self.alphabet_from_integer(name)?;
                let count =
                    usize::try_from(number(0)?).ok().filter(|&count| count <= MAX_TEXT)? * width(alphabet);
                let value = u64::try_from(value).ok()?;
                let digits = if alphabet == Alphabet::Bits {
                    format!("{value:0count$b}")
                } else {
                    format!("{value:0count$X}")
                };
                self.text(alphabet, &digits).filter(|_| digits.len() == count)
            }
            (_, Op::Text(alphabet, text)) if rest.is_empty() => {
                let (names, text) = (self.conversion(name)?, self.spelling(text).to_owned());
                self.converted(names, alphabet, &text)
            }
            _ => None,
        }
    }

    fn converted(&mut self, names: (&str, &str), alphabet: Alphabet, text: &str) -> Option<Term> {
        match names {
            ("str", "int") => Some(self.integer(text.parse().ok()?)),
            ("bit" | "hex" | "oct", "int") => {
                Some(self.integer(i64::from_str_radix(text, alphabet.radix()?).ok()?))
            }
            ("bit" | "hex" | "oct" | "log", "str")
                if (alphabet == Alphabet::Characters) == (names.0 == "log") =>
            {
                self.text(Alphabet::Characters, text)
            }
            ("char" | "unichar", "oct") => {
                let mut digits = String::new();
                text.bytes().try_for_each(|byte| write!(digits, "{byte:02X}")).ok()?;
                self.text(Alphabet::Octets, &digits)
            }
            ("str", to) => {
                let to = alphabet_named(to)?;
                let is_valid =
                    text.chars().all(|digit| to.radix().is_some_and(|radix| digit.is_digit(radix)));
                self.text(to, &text.to_ascii_uppercase())
                    .filter(|_| is_valid && text.len().is_multiple_of(width(to)))
            }
            ("bit" | "hex" | "oct", to) => {
                let digit_bits = alphabet.radix()?.ilog2();
                let digits: Vec<u32> = text.chars().map(|digit| digit.to_digit(16)).collect::<Option<_>>()?;
                let bits: Vec<u32> = digits
                    .iter()
                    .flat_map(|digit| (0..digit_bits).rev().map(move |at| digit >> at & 1))
                    .collect();
                let group = match to {
                    "bit" => 1,
                    "hex" => 4,
                    _ => 8,
                };
                let values = bits
                    .rchunks(group)
                    .rev()
                    .map(|bits| bits.iter().fold(0, |value, bit| value << 1 | *bit as u8));
                if to == "char" {
                    return self.text(
                        Alphabet::Characters,
                        &values
                            .map(|code| code.is_ascii().then_some(char::from(code)))
                            .collect::<Option<String>>()?,
                    );
                }
                let to = alphabet_named(to)?;
                self.text(
                    to,
                    &values.map(|value| format!("{value:0count$X}", count = width(to))).collect::<String>(),
                )
            }
            _ => None,
        }
    }

    fn is_received(&self, mut term: Term) -> bool {
        while self.is(term, Op::Select) {
            term = self.parts(term)[0];
        }
        matches!(self.op(term), Op::Received(_))
    }

    /// Whether the value or template is there and cannot be omitted, if that is known.
    pub(super) fn presence(&self, term: Term) -> Option<bool> {
        self.nodes[term.index()].presence
    }

    pub(super) fn presence_of(&self, op: Op, parts: &[Term]) -> Option<bool> {
        match op {
            Op::Unbound | Op::Omit | Op::AnyOrOmit => Some(false),
            Op::Apply(name) => match name {
                word!("ifpresent") => Some(false),
                word!("length") => self.presence(*parts.first()?),
                word!("one of") => parts.iter().try_fold(true, |all, &part| Some(all & self.presence(part)?)),
                word!("complement" | "argument after") => None,
                _ => Some(true),
            },
            Op::Select
            | Op::IfThenElse
            | Op::External(_)
            | Op::Parameter(..)
            | Op::Argument(_)
            | Op::Carried(_)
            | Op::Lost(..)
            | Op::Dash => None,
            _ => Some(true),
        }
    }

    fn is_chosen(&self, base: Term, alternative: Term) -> Option<bool> {
        let Op::Field(name) = self.op(alternative) else { return None };
        match self.op(base) {
            Op::Unbound | Op::Omit | Op::Any | Op::AnyOrOmit => Some(false),
            Op::With if self.parts(base)[1] == alternative => Some(true),
            Op::Record(_) if self.known_field(base, name).is_none() => Some(false),
            Op::Record(_) => (self.fields(base).len() == 1).then_some(true),
            _ => None,
        }
    }

    fn is_of_kind(&self, template: Term, kind: Term) -> Option<bool> {
        let Op::Text(_, kind) = self.op(kind) else { return None };
        match kind {
            word!("omit") => self.presence(template).map(|_| template == Term::OMIT),
            word!("?" | "AnyValue") => self.presence(template).map(|_| template == Term::ANY),
            word!("*" | "AnyValueOrNone") => self.presence(template).map(|_| template == Term::ANY_OR_OMIT),
            word!("value") => {
                self.presence(template).map(|present| present && !self.holds(template, holds::MATCHING))
            }
            _ => self.is_constant(template).then_some(false),
        }
    }

    pub(super) fn length(&self, term: Term) -> Option<i64> {
        let (mut total, mut work) = (0i64, smallvec::SmallVec::<Term, 8>::from(&[term]));
        for _ in 0..MAX_SUMMANDS {
            let Some(term) = work.pop() else { return Some(total) };
            let parts = self.parts(term);
            total = total.checked_add(match self.op(term) {
                Op::Text(alphabet, text) => (self.spelling(text).chars().count() / width(alphabet)) as i64,
                Op::List if self.has_fixed_length(term) => parts.len() as i64,
                Op::Apply(name) if self.alphabet_from_integer(name).is_some() => {
                    self.as_integer(*parts.get(1)?)?
                }
                Op::Binary(Operator::Concatenate) => {
                    work.extend(parts);
                    0
                }
                _ => return None,
            })?;
        }
        None
    }
}
