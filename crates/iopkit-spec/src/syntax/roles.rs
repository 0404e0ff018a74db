//! The grammar of roles, their machines and their transitions.

use iopkit_ir::role::Modality;
use iopkit_ir::{Direction, Guarantees};

use super::ast::{Events, Machine, MachineItem, Name, Role, RoleItem, Transition, Trigger};
use super::parser::{Parsed, Parser};
use crate::diagnostic::Diagnostic;
use crate::source::Span;

const ROLE_ITEMS: &[&str] =
    &["include", "lower", "upper", "var", "let", "fn", "signal", "on", "ignore", "caseless", "machine"];
const QUALIFIERS: &[&str] =
    &["when", "must", "should", "may", "allowed", "within", "at", "try", "do", "needs", "if", "per"];

impl Parser<'_> {
    pub fn role(&mut self) -> Parsed<Role> {
        Ok(Role { name: self.name()?, items: self.block(Self::role_item)? })
    }

    fn role_item(&mut self) -> Parsed<RoleItem> {
        if self.spelling(1) == "!" {
            let (doc, start) = (self.doc(), self.token().span);
            return Ok(RoleItem::Rule(Box::new(Transition { doc, ..self.transition_body(start)? })));
        }
        Ok(match self.keyword(ROLE_ITEMS)?.text.as_str() {
            "include" => RoleItem::Include(self.name()?),
            side @ ("lower" | "upper") => {
                RoleItem::Ports { lower: side == "lower", names: self.separated(",", Self::name)? }
            }
            "var" => RoleItem::Var(self.field()?, self.parse_needs()?),
            "caseless" => RoleItem::Caseless(self.separated(",", Self::name)?),
            "let" => RoleItem::Let(self.defined_name()?, self.expression()?),
            "fn" => RoleItem::Function(self.function()?),
            "signal" => RoleItem::Signal(self.message()?),
            "on" => RoleItem::Handler {
                events: self.events()?,
                guard: self.after("when", Self::expression)?,
                needs: self.parse_needs()?,
                body: self.block(Self::statement)?,
            },
            "ignore" => {
                RoleItem::Ignore { events: self.events()?, guard: self.after("when", Self::expression)? }
            }
            _ => RoleItem::Machine(Machine {
                name: self.name()?,
                keys: self.after("per", |parser| parser.one_or_several(",", Self::name))?.unwrap_or_default(),
                condition: self.after("when", Self::expression)?,
                needs: self.parse_needs()?,
                implied_by: self
                    .after("implied", |parser| parser.expect("by").and_then(|_| parser.name()))?,
                clause: self.eat_string().map(|clause| clause.text),
                items: self.block(Self::machine_item)?,
            }),
        })
    }

    /// Parses an optional `needs history`, `needs (upper, defaults)` or the like.
    fn parse_needs(&mut self) -> Parsed<Guarantees> {
        if self.spelling(1) == "!" || !self.eat("needs") {
            return Ok(Guarantees::NONE);
        }
        let names =
            self.one_or_several(",", |parser| parser.keyword(&Guarantees::NAMED.map(|(name, _)| name)))?;
        let listed =
            Guarantees::NAMED.into_iter().filter(|(known, _)| names.iter().any(|name| name.text == *known));
        Ok(listed.fold(Guarantees::NONE, |needs, (_, guarantee)| needs | guarantee))
    }

    /// One item, or several in parentheses.
    fn one_or_several<T>(
        &mut self,
        separator: &str,
        item: impl Fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        if !self.eat("(") {
            return Ok(vec![item(self)?]);
        }
        let items = self.separated(separator, item)?;
        self.expect(")")?;
        Ok(items)
    }

    fn events(&mut self) -> Parsed<Vec<Events>> {
        self.separated(",", |parser| {
            let start = parser.token().span;
            let port = (!parser.at("?")).then(|| parser.name()).transpose()?;
            let direction = match parser.spelling(0) {
                "?" => Direction::Input,
                "!" => Direction::Output,
                _ => return parser.expected("`?` or `!` after the port", &[]),
            };
            parser.advance();
            let messages = parser.one_or_several("|", Self::name)?;
            Ok(Events { port, direction, messages, span: parser.since(start) })
        })
    }

    fn machine_item(&mut self) -> Parsed<MachineItem> {
        if [",", "->", ":"].contains(&self.spelling(1)) {
            return self.transition().map(|transition| MachineItem::Transition(Box::new(transition)));
        }
        if self.eat("var") {
            return Ok(MachineItem::Var(self.field()?));
        }
        if self.eat("final") {
            return Ok(MachineItem::Final(self.separated(",", Self::name)?));
        }
        if self.eat("lifetime") {
            return Ok(MachineItem::Lifetime(self.expression()?));
        }
        if !self.eat("sees") {
            let keywords = [&["var", "final", "lifetime", "sees"], QUALIFIERS].concat();
            return self.expected(
                "`var`, `final`, `sees` or a transition such as `A -> B: port?MESSAGE`",
                &keywords,
            );
        }
        Ok(MachineItem::Sees {
            events: self.events()?,
            filter: self.after("when", Self::expression)?,
            keys: self.after("as", |parser| parser.one_or_several(",", Self::expression))?,
        })
    }

    fn transition(&mut self) -> Parsed<Transition> {
        let (doc, start) = (self.doc(), self.token().span);
        let sources: Vec<Name> = if self.eat("any") { Vec::new() } else { self.separated(",", Self::name)? };
        let target = self.after("->", Self::name)?;
        self.expect(":")?;
        Ok(Transition { sources, target, doc, ..self.transition_body(start)? })
    }

    fn transition_body(&mut self, start: Span) -> Parsed<Transition> {
        let keyword = self.token().span;
        let modality = [("ignore", Modality::Ignore), ("defer", Modality::Defer)]
            .into_iter()
            .find_map(|(word, modality)| self.eat(word).then_some((modality, keyword)));
        let trigger = if self.eat("tau") {
            Trigger::Internal
        } else if self.eat("after") {
            Trigger::After(self.expression()?, self.after("..", Self::expression)?)
        } else {
            Trigger::Events(self.events()?)
        };
        let pattern = self.at("{").then(|| self.field_values()).transpose()?.unwrap_or_default();
        let guard = self.after("when", Self::expression)?;
        let mut transition = Transition {
            sources: Vec::new(),
            target: None,
            trigger,
            pattern,
            guard,
            modality,
            within: None,
            is_immediate: false,
            needs: Guarantees::NONE,
            confirming_state: None,
            is_per_hop: false,
            clause: None,
            trials: Vec::new(),
            actions: Vec::new(),
            doc: None,
            event_span: self.since(keyword),
            span: self.since(start),
        };
        while self.qualifier(&mut transition)? {}
        Ok(transition)
    }

    /// Reads one of the parts that may follow a transition's event, in any order.
    fn qualifier(&mut self, transition: &mut Transition) -> Parsed<bool> {
        let start = self.token().span;
        let repeated = if let Some(clause) = self.eat_string() {
            transition.clause.replace(clause.text).is_some()
        } else if !QUALIFIERS.contains(&self.spelling(0)) || [",", "->", ":", "!"].contains(&self.spelling(1))
        {
            // The word is the state or the port with which the next transition starts.
            return Ok(false);
        } else if self.at("needs") {
            !std::mem::replace(&mut transition.needs, self.parse_needs()?).is_empty()
        } else {
            match self.name()?.text.as_str() {
                "when" => transition.guard.replace(self.expression()?).is_some(),
                "within" => transition.within.replace(self.expression()?).is_some(),
                "if" => transition.confirming_state.replace(self.name()?).is_some(),
                "per" => {
                    self.expect("hop")?;
                    std::mem::replace(&mut transition.is_per_hop, true)
                }
                "at" => {
                    self.expect("once")?;
                    std::mem::replace(&mut transition.is_immediate, true)
                }
                "try" => {
                    transition.trials.extend(self.separated(",", Self::field_values)?);
                    false
                }
                "do" => {
                    let actions =
                        if self.at("{") { self.block(Self::statement)? } else { vec![self.statement()?] };
                    !std::mem::replace(&mut transition.actions, actions).is_empty()
                }
                word => {
                    let modality = match word {
                        "must" if self.eat("not") => Modality::MustNot,
                        "must" => Modality::Must,
                        "should" if self.eat("not") => Modality::ShouldNot,
                        "should" => Modality::Should,
                        "may" => Modality::May,
                        _ => Modality::Allowed,
                    };
                    transition.modality.replace((modality, self.since(start))).is_some()
                }
            }
        };
        if repeated {
            return self.fail(Diagnostic::error(
                self.since(start),
                "the transition already has a part of this kind",
            ));
        }
        Ok(true)
    }
}
