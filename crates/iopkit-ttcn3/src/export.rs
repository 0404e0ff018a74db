//! Writes linear tests as one TTCN-3 module.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};

use iopkit_ir::{Message, Value};
use iopkit_lts::Text;

/// One event of a test, from the tester's side. Ports are indices into [`Export::ports`].
#[derive(Clone, Debug)]
pub enum ExportedStep {
    Send {
        port: usize,
        message: Message,
    },
    /// Waits for `planned` on its port, or with none for silence on all the ports of `others`.
    Expect {
        planned: Option<(usize, Message)>,
        others: Vec<Others>,
        may_be_silent: bool,
    },
}

/// What else may legally come on one port. It makes the test inconclusive, and anything further fails it.
#[derive(Clone, Debug)]
pub struct Others {
    pub port: usize,
    /// The messages' names, or nothing if any message may be legal.
    pub legal: Option<BTreeSet<Text>>,
}

#[derive(Clone, Debug)]
pub struct ExportedTest {
    pub name: String,
    pub purpose: String,
    pub steps: Vec<ExportedStep>,
}

/// Displays as a module. A field whose value is [`Value::Unknown`] matches anything.
#[derive(Clone, Debug)]
pub struct Export {
    pub module: String,
    /// The first line's comment.
    pub heading: String,
    pub ports: Vec<String>,
    /// Each kind of message is a record type. Otherwise a message is its name, as a string.
    pub has_records: bool,
    pub tests: Vec<ExportedTest>,
}

/// The TTCN-3 type of each field, by message.
type Records<'a> = BTreeMap<&'a str, BTreeMap<&'a str, Option<&'static str>>>;
const TEXT: &str = "universal charstring";

/// Different names give different identifiers, and the prefix keeps them from being keywords.
fn identifier(prefix: &str, name: &str) -> String {
    let mut identifier = prefix.to_owned();
    for (at, character) in name.char_indices() {
        let looks_escaped = character == '_' && name[at + 1..].starts_with("0x");
        if character.is_ascii_alphanumeric() || (character == '_' && !looks_escaped) {
            identifier.push(character);
        } else {
            identifier += &format!("_0x{:06x}", u32::from(character));
        }
    }
    identifier
}

fn string(text: &str) -> String {
    let is_plain = |character: char| matches!(character, ' '..='~') && !matches!(character, '"' | '\\');
    let parts = text.split_inclusive(|character| !is_plain(character)).flat_map(|part| {
        let (plain, special) =
            part.split_at(part.find(|character| !is_plain(character)).unwrap_or(part.len()));
        let special = special.chars().map(|character| {
            let [group, plane, row, cell] = u32::from(character).to_be_bytes();
            format!("char({group}, {plane}, {row}, {cell})")
        });
        (!plain.is_empty()).then(|| format!("\"{plain}\"")).into_iter().chain(special)
    });
    parts.reduce(|text, part| format!("{text} & {part}")).unwrap_or_else(|| "\"\"".to_owned())
}

fn comment(text: &str) -> String {
    text.chars().map(|character| if matches!(character, ' '..='~') { character } else { '?' }).collect()
}

impl Export {
    /// Whether `name` can name a module.
    pub fn is_module_name(name: &str) -> bool {
        name.starts_with(|first: char| first.is_ascii_uppercase()) && identifier("", name) == name
    }

    fn records(&self) -> Records<'_> {
        let mut records = Records::new();
        for step in self.tests.iter().flat_map(|test| &test.steps) {
            let (message, others) = match step {
                ExportedStep::Send { message, .. } => (Some(message), &[][..]),
                ExportedStep::Expect { planned, others, .. } => {
                    (planned.as_ref().map(|planned| &planned.1), &others[..])
                }
            };
            for name in others.iter().flat_map(|others| others.legal.iter().flatten()) {
                records.entry(name).or_default();
            }
            let Some(message) = message else { continue };
            let fields = records.entry(message.name()).or_default();
            for (name, value) in &message.fields {
                let known = fields.entry(name).or_default();
                let ty = match value {
                    Value::None | Value::Unknown => continue,
                    Value::Int(_) => "integer",
                    Value::Bool(_) => "boolean",
                    _ => TEXT,
                };
                *known = Some(if known.is_none_or(|known| known == ty) { ty } else { TEXT });
            }
        }
        records
    }

    fn template(&self, message: &Message, records: &Records, is_sent: bool) -> String {
        if !self.has_records {
            return format!("Message:{}", string(message.name()));
        }
        let fields = records[message.name()].iter().map(|(name, ty)| {
            let value = match message.get(name) {
                Value::Unknown if !is_sent => "*".to_owned(),
                Value::None | Value::Unknown => "omit".to_owned(),
                Value::Text(text) => string(text),
                value if *ty == Some(TEXT) => string(&value.to_string()),
                value => value.to_string(),
            };
            format!("{} := {value}", identifier("f_", name))
        });
        format!("{}:{{{}}}", identifier("M_", message.name()), fields.collect::<Vec<_>>().join(", "))
    }

    fn port(&self, port: usize) -> String {
        identifier("p_", &self.ports[port])
    }

    fn write_types(&self, f: &mut impl Write, records: &Records) -> fmt::Result {
        let mut types = Vec::new();
        for (name, fields) in records.iter().filter(|_| self.has_records) {
            let fields = fields
                .iter()
                .map(|(name, ty)| format!("\n  {} {} optional", ty.unwrap_or(TEXT), identifier("f_", name)));
            let name = identifier("M_", name);
            writeln!(f, "type record {name} {{{}\n}}\n", fields.collect::<Vec<_>>().join(","))?;
            types.push(name);
        }
        if types.is_empty() {
            writeln!(f, "type {TEXT} Message;\n")?;
            types.push("Message".to_owned());
        }
        writeln!(
            f,
            "type port Interface message {{\n  inout {}\n}}\n\ntype component Tester {{",
            types.join(", ")
        )?;
        (0..self.ports.len()).try_for_each(|port| writeln!(f, "  port Interface {};", self.port(port)))?;
        writeln!(f, "  timer t_wait;\n}}\n\nfunction set_up() runs on Tester {{")?;
        (0..self.ports.len())
            .try_for_each(|port| writeln!(f, "  map(self:{0}, system:{0});", self.port(port)))?;
        writeln!(f, "}}\n")
    }

    fn write_step(&self, f: &mut impl Write, step: &ExportedStep, records: &Records) -> fmt::Result {
        let (planned, others, may_be_silent) = match step {
            ExportedStep::Send { port, message } => {
                return writeln!(
                    f,
                    "  {}.send({});",
                    self.port(*port),
                    self.template(message, records, true)
                );
            }
            ExportedStep::Expect { planned, others, may_be_silent } => (planned, others, *may_be_silent),
        };
        let ending =
            |is_legal| if is_legal { "{ setverdict(inconc); stop }" } else { "{ setverdict(fail); stop }" };
        writeln!(
            f,
            "  t_wait.start({});\n  alt {{",
            if planned.is_some() { "PX_RESPONSE_TIME" } else { "PX_SILENCE_TIME" }
        )?;
        if let Some((port, message)) = planned {
            writeln!(
                f,
                "    [] {}.receive({}) {{ t_wait.stop }}",
                self.port(*port),
                self.template(message, records, false)
            )?;
        }
        for Others { port, legal } in others {
            for name in legal.iter().flatten() {
                let template = if self.has_records {
                    format!("{}:?", identifier("M_", name))
                } else {
                    format!("Message:{}", string(name))
                };
                writeln!(f, "    [] {}.receive({template}) {}", self.port(*port), ending(true))?;
            }
            writeln!(f, "    [] {}.receive {}", self.port(*port), ending(legal.is_none()))?;
        }
        writeln!(
            f,
            "    [] t_wait.timeout {}\n  }}",
            if planned.is_some() { ending(may_be_silent) } else { "{}" }
        )
    }
}

impl fmt::Display for Export {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let records = self.records();
        writeln!(f, "// {}\nmodule {} {{\n", comment(&self.heading), self.module)?;
        writeln!(f, "// The seconds within which a response must come, and for which silence is observed.")?;
        writeln!(f, "modulepar float PX_RESPONSE_TIME := 5.0;\nmodulepar float PX_SILENCE_TIME := 1.0;\n")?;
        self.write_types(f, &records)?;
        for test in &self.tests {
            writeln!(f, "// Purpose: {}.", comment(&test.purpose))?;
            writeln!(
                f,
                "testcase {}() runs on Tester system Tester {{\n  set_up();",
                identifier("TC_", &test.name)
            )?;
            test.steps.iter().try_for_each(|step| self.write_step(f, step, &records))?;
            writeln!(f, "  setverdict(pass);\n}}\n")?;
        }
        writeln!(f, "control {{")?;
        self.tests
            .iter()
            .try_for_each(|test| writeln!(f, "  execute({}());", identifier("TC_", &test.name)))?;
        writeln!(f, "}}\n\n}}")
    }
}
