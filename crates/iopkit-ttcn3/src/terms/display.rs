//! Terms as text, in TTCN-3's own notation where it has one.

use std::fmt::{self, Write};

use super::{Op, Term, Terms};
use crate::syntax::ast::Alphabet;
use crate::vocabulary::word;

/// What lies deeper is left out.
const MAX_LEVELS: usize = 24;

/// Refuses to grow past its room, which ends the walk of a term however large it is.
struct Page<'a> {
    terms: &'a Terms,
    text: String,
    room: usize,
    level: usize,
}

impl Write for Page<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fits = text.floor_char_boundary(self.room - self.text.len());
        self.text.push_str(&text[..fits]);
        if fits == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

impl Terms {
    /// At most about `room` bytes.
    pub fn show(&self, term: Term, room: usize) -> String {
        let mut page = Page { terms: self, text: String::new(), room, level: 0 };
        if page.term(term).is_err() {
            page.text.push('…');
        }
        page.text
    }
}

impl Page<'_> {
    fn term(&mut self, term: Term) -> fmt::Result {
        if self.level >= MAX_LEVELS {
            return self.write_str("…");
        }
        self.level += 1;
        self.node(term)?;
        self.level -= 1;
        Ok(())
    }

    fn list(&mut self, [open, between, close]: [&str; 3], parts: &[Term]) -> fmt::Result {
        self.write_str(open)?;
        for (at, &part) in parts.iter().enumerate() {
            self.write_str(if at == 0 { "" } else { between })?;
            self.term(part)?;
        }
        self.write_str(close)
    }

    fn call(&mut self, name: &str, parts: &[Term]) -> fmt::Result {
        self.write_str(name)?;
        if parts.is_empty() { Ok(()) } else { self.list(["(", ", ", ")"], parts) }
    }

    /// Writes `term` after `word`, unless it is absent.
    fn clause(&mut self, [before, after]: [&str; 2], term: Term) -> fmt::Result {
        if matches!(term, Term::NULL | Term::TRUE) { Ok(()) } else { self.list([before, "", after], &[term]) }
    }

    fn step(&mut self, step: Term) -> fmt::Result {
        match self.terms.op(step) {
            Op::Field(name) => write!(self, ".{}", self.terms.spelling(name)),
            _ => self.list(["[", "", "]"], &[step]),
        }
    }

    fn node(&mut self, term: Term) -> fmt::Result {
        let terms = self.terms;
        let (parts, spelled) = (terms.parts(term), |name| terms.spelling(name));
        match terms.op(term) {
            Op::Unbound => self.write_str("<unbound>"),
            Op::Omit => self.write_str("omit"),
            Op::Any => self.write_str("?"),
            Op::AnyOrOmit => self.write_str("*"),
            Op::Dash => self.write_str("-"),
            Op::Null => self.write_str("null"),
            Op::Missing => self.write_str("<missing>"),
            Op::Naming => self.write_str("<name>"),
            Op::Lost(..) => self.write_str("<lost>"),
            Op::Boolean(value) => write!(self, "{value}"),
            Op::Integer(number) => write!(self, "{number}"),
            Op::Float(bits) => write!(self, "{:?}", f64::from_bits(bits)),
            Op::Text(Alphabet::Characters, text) => write!(self, "{:?}", spelled(text)),
            Op::Text(Alphabet::Bits, digits) => write!(self, "'{}'B", spelled(digits)),
            Op::Text(Alphabet::Hex, digits) => write!(self, "'{}'H", spelled(digits)),
            Op::Text(Alphabet::Octets, digits) => write!(self, "'{}'O", spelled(digits)),
            Op::Enumerated(name, _)
            | Op::Field(name)
            | Op::Parameter(name, _)
            | Op::Type(name, _)
            | Op::Port(name) => self.write_str(spelled(name)),
            Op::Timer => self.term(parts[0]).and_then(|()| self.write_str(" s")),
            Op::Argument(position) => write!(self, "argument#{}", position + 1),
            Op::Component(0) => self.write_str("mtc"),
            Op::Component(number) => self.term(parts[0]).and_then(|()| write!(self, "#{number}")),
            Op::Reference(slot) => write!(self, "variable#{slot}"),
            Op::Received(number) => write!(self, "received#{number}"),
            Op::Random(number, _) => write!(self, "random#{number}"),
            Op::Carried(number) => write!(self, "loop#{number}"),
            Op::Took(number) => self.call(&format!("alt#{number} took "), terms.parts(parts[0])),
            Op::Record(_) => {
                for (at, (name, value)) in terms.fields(term).enumerate() {
                    write!(self, "{}{} := ", if at == 0 { "{" } else { ", " }, spelled(name))?;
                    self.term(value)?;
                }
                self.write_str("}")
            }
            Op::List | Op::Defaults | Op::Sequence => self.list(["{", ", ", "}"], parts),
            Op::Select => self.term(parts[0]).and_then(|()| self.step(parts[1])),
            Op::With => {
                self.list(["", "", " with {"], &parts[..1])?;
                self.step(parts[1])?;
                self.list([" := ", "", "}"], &parts[2..])
            }
            Op::Binary(operator) => self.list(["(", &format!(" {} ", operator.text()), ")"], parts),
            Op::Not => self.list(["not ", "", ""], parts),
            Op::Match => self.call("match", parts),
            Op::IfThenElse => {
                self.list(["(if ", " then ", " else "], &parts[..2])?;
                self.list(["", "", ")"], &parts[2..])
            }
            Op::Apply(word!("one of")) => self.list(["(", ", ", ")"], parts),
            Op::Apply(name @ word!(".." | ":")) => self.list(["", spelled(name), ""], parts),
            Op::Apply(word!("pattern")) => self.list(["pattern ", " & ", ""], parts),
            Op::Apply(name) | Op::External(name) => self.call(spelled(name), parts),
            Op::Behaviour(_) | Op::Stimulus | Op::SetUp | Op::IfUnused => self.term(parts[0]),
            Op::Default => self.term(parts[0]).and_then(|()| self.list(["(", ", ", ")"], &parts[1..])),
            Op::Send => {
                self.list(["", "", "!"], &parts[..1])?;
                self.clause(["", ":"], parts[1])?;
                self.term(parts[2])?;
                self.clause([" to ", ""], parts[3])
            }
            Op::Bind(number) => {
                self.term(parts[0])?;
                let has_port = terms.parts(parts[0])[0] != Term::NULL;
                if has_port { write!(self, " -> received#{number}") } else { Ok(()) }
            }
            Op::Head(operation) => {
                self.clause(["[", "] "], parts[4])?;
                if operation == word!("receive") {
                    self.list(["", "", "?"], &parts[..1])?;
                    self.clause(["", ":"], parts[1])?;
                    self.term(parts[2])?;
                } else {
                    self.clause(["", "."], parts[0])?;
                    self.write_str(spelled(operation))?;
                    self.clause([" ", ""], parts[1])?;
                    self.clause(["(", ")"], parts[2])?;
                }
                self.clause([" from ", ""], parts[3])
            }
        }
    }
}
