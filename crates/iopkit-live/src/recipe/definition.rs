//! Recipes: how to start and control one implementation. The doc comments appear in the JSON schema.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use iopkit_ir::Message;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::template::Variables;
use crate::error::{Error, Result, format_output};
use crate::process::child::ExitStatus;
use crate::process::command::OneShotCommand;
use crate::process::interrupt::Interrupt;

/// The reserved implementation name of a simulated party.
pub const SIMULATED_NAME: &str = "played";

const PROBE_TIMEOUT: Duration = Duration::from_secs(60);

/// One implementation of one or more parties. Text may hold `${host}`, `${port}`, `${peer_host}`,
/// `${peer_port}`, `${project}`, `${scratch}` and `${party}`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    /// The `NAME` in `--impl PARTY=NAME`.
    pub name: String,
    /// The parties of the specification that it implements.
    pub parties: Vec<String>,
    /// The program and its arguments, not parsed by a shell. Omit it if every stimulus has `run`.
    #[serde(default)]
    pub command: Vec<String>,
    /// The protocol for its stimuli and responses.
    #[serde(default)]
    pub adapter: AdapterKind,
    /// A command that succeeds if it is installed. By default its program must be on the PATH.
    #[serde(default)]
    pub probe: Vec<String>,
    /// The installation command to display if it is not installed.
    pub install: Option<String>,
    /// A command that builds it, run once before the tests.
    #[serde(default)]
    pub build: Vec<String>,
    /// Variables to add to its environment.
    #[serde(default)]
    pub environment: BTreeMap<String, String>,
    /// Files to write in `${scratch}`, its temporary working directory.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    /// A regular expression for the output line that signals readiness.
    #[schemars(with = "Option<String>")]
    pub ready: Option<Pattern>,
    /// Run it in a loopback-only network namespace, because it always binds other interfaces.
    #[serde(default)]
    pub isolate: bool,
    /// The address on which it listens, if it runs on another host.
    #[serde(default = "default_host")]
    pub host: IpAddr,
    /// The address at which it reaches this host, if it runs on another host.
    #[serde(default = "default_host")]
    pub relay_host: IpAddr,
    /// The port on which it listens, if it cannot take a free one. Tests then run one at a time.
    pub port: Option<u16>,
    /// For the `patterns` adapter: the action for each stimulus. The first matching rule is used.
    #[serde(default, rename = "stimulus")]
    pub stimuli: Vec<StimulusRule>,
    /// For the `patterns` adapter: which lines of its output are responses.
    #[serde(default, rename = "response")]
    pub responses: Vec<ResponseRule>,
    /// The directory of the file that defines the recipe.
    #[serde(skip)]
    pub project: PathBuf,
    /// The directory of the user's project, which differs from `project` for a recipe of a built-in pack. Commands
    /// get it as `IOPKIT_PROJECT`, to find the packages that are installed there.
    #[serde(skip)]
    pub package_directory: Option<PathBuf>,
    /// The file and line of the recipe.
    #[serde(skip)]
    pub location: String,
}

fn default_host() -> IpAddr {
    Ipv4Addr::LOCALHOST.into()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AdapterKind {
    /// The `stimulus` and `response` rules, of which a plain server needs none.
    #[default]
    Patterns,
    /// One JSON object a line on standard input and output.
    Json,
    /// JTorX's adapter protocol.
    Jtorx,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StimulusRule {
    /// The stimulus, with any fields that it must have: `request` or `request{confirmable: true}`.
    #[schemars(with = "String")]
    pub on: MessagePattern,
    /// A line to write to the program's standard input. It may contain the stimulus's fields as `${field}`.
    #[serde(rename = "type")]
    pub line: Option<String>,
    /// A one-shot command to run. It may hold the stimulus's fields as `${field}`.
    #[serde(default)]
    pub run: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResponseRule {
    /// A regular expression to search for in each line of standard output and standard error.
    #[serde(rename = "match")]
    #[schemars(with = "String")]
    pub pattern: Pattern,
    /// The response's name.
    pub event: String,
    /// Its fields. Text may hold `${group}` and the fields of earlier stimuli.
    /// `{}` stands for a value that the output does not show.
    #[serde(default)]
    pub fields: serde_json::Map<String, serde_json::Value>,
    /// The fields whose text is parsed as an integer.
    #[serde(default)]
    pub numbers: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(pub Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Regex::new(&text).map(Self)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct MessagePattern(Message);

impl TryFrom<String> for MessagePattern {
    type Error = iopkit_ir::MessageSyntaxError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

impl MessagePattern {
    pub(crate) fn matches(&self, message: &Message) -> bool {
        self.0.kind == message.kind && self.0.fields.iter().all(|(field, value)| message.get(field) == value)
    }
}

impl Recipe {
    /// Checks the constraints that deserialisation does not enforce.
    pub fn validate(&self) -> Result<()> {
        let is_relative_inside =
            |name: &String| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        let has_rules = !self.stimuli.is_empty() || !self.responses.is_empty();
        let is_name_char = |c: char| c.is_alphanumeric() || "-_.".contains(c);
        let checks = [
            (
                self.name.chars().all(is_name_char) && self.name.starts_with(char::is_alphanumeric),
                "a name is made of letters, digits, `-`, `_` and `.`, and starts with a letter or digit",
            ),
            (self.name != SIMULATED_NAME, "the name `played` stands for iopkit itself"),
            (self.find_program().is_some(), "it needs a `command`, or stimuli with `run`"),
            (!has_rules || self.adapter == AdapterKind::Patterns, "only the `patterns` adapter has rules"),
            (
                self.stimuli.iter().all(|rule| rule.line.is_some() == rule.run.is_empty()),
                "each stimulus needs either `type` or `run`",
            ),
            (
                !self.command.is_empty() || self.stimuli.iter().all(|rule| rule.line.is_none()),
                "`type` needs a `command` to write to",
            ),
            (
                self.files.keys().all(is_relative_inside),
                "each of `files` must lie inside the scratch directory",
            ),
            (
                !self.isolate || (self.host.is_loopback() && self.relay_host.is_loopback()),
                "an isolated implementation can reach no other host",
            ),
        ];
        checks
            .iter()
            .find(|(holds, _)| !holds)
            .map_or(Ok(()), |(_, problem)| Err(self.create_error(*problem)))
    }

    /// Returns whether each recipe's implementation is installed.
    pub fn are_installed(recipes: &[&Self]) -> Result<Vec<bool>> {
        Ok(Self::run_probes(recipes)?.iter().map(Result::is_ok).collect())
    }

    /// Returns, for each recipe, why its implementation counts as not installed. Each distinct probe runs once,
    /// concurrently.
    pub fn run_probes<'a>(recipes: &[&'a Self]) -> Result<Vec<Result<(), String>>> {
        let interrupt = Interrupt::defer();
        let mut probes = BTreeMap::new();
        for recipe in recipes.iter().filter(|recipe| !recipe.probe.is_empty()) {
            let mut command = recipe.create_command(&recipe.probe, &recipe.fixed_variables())?;
            probes
                .entry((&recipe.project, &recipe.probe))
                .or_insert_with(|| OneShotCommand::start(&mut command));
        }
        let run_probe = |recipe: &&'a Self| match probes.get_mut(&(&recipe.project, &recipe.probe)) {
            Some(Ok(probe)) => match probe.wait(PROBE_TIMEOUT, &interrupt, &|_| {})? {
                Some(ExitStatus::Code(0)) => Ok(Ok(())),
                Some(exit_status) => {
                    Ok(Err(format!("its `probe` {exit_status}{}", format_output(&probe.log.last_lines()))))
                }
                None => Err(recipe.create_error(format!("its `probe` timed out after {PROBE_TIMEOUT:?}"))),
            },
            Some(Err(error)) => Ok(Err(format!("its `probe` could not be started: {error}"))),
            None => {
                let program = recipe.build.first().or(recipe.find_program()).map_or("", String::as_str);
                let program = recipe
                    .fixed_variables()
                    .expand(program)
                    .map_err(|problem| recipe.create_error(problem))?;
                Ok(recipe
                    .locate_program(&program)
                    .map(drop)
                    .ok_or_else(|| format!("`{program}` was not found")))
            }
        };
        recipes.iter().map(run_probe).collect()
    }

    /// Runs the `build` command, if any, and passes each output line to `on_line`.
    pub fn build(&self, on_line: &dyn Fn(&str)) -> Result<()> {
        if self.build.is_empty() {
            return Ok(());
        }
        let interrupt = Interrupt::defer();
        let mut build =
            OneShotCommand::start(&mut self.create_command(&self.build, &self.fixed_variables())?)
                .map_err(|error| self.create_error(format!("cannot run `{}`: {error}", self.build[0])))?;
        let exit_status = build.wait(Duration::MAX, &interrupt, on_line)?;
        let Some(exit_status) = exit_status.filter(|&exit_status| exit_status != ExitStatus::Code(0)) else {
            return Ok(());
        };
        let (location, name) = (self.location.clone(), self.name.clone());
        let problem = format!("`{}` {exit_status}", self.build.join(" "));
        Err(Error::Build { location, name, problem, output: build.log.last_lines() })
    }

    /// Whether the recipe gives the implementation a port to listen on.
    pub(crate) fn is_listening(&self) -> bool {
        let mut texts = self.command.iter().chain(self.files.values()).chain(self.environment.values());
        self.port.is_some() || texts.any(|text| text.contains("${port}"))
    }

    pub(crate) fn fixed_variables(&self) -> Variables {
        let mut variables = Variables::default();
        variables.set("project", &*self.project.to_string_lossy());
        variables
    }

    /// Expands `arguments` into a command whose working directory is the project directory.
    pub(crate) fn create_command(&self, arguments: &[String], variables: &Variables) -> Result<Command> {
        let arguments = variables.expand_all(arguments).map_err(|problem| self.create_error(problem))?;
        let (program, arguments) =
            arguments.split_first().ok_or_else(|| self.create_error("a command is empty"))?;
        let mut command = Command::new(self.locate_program(program).unwrap_or_else(|| program.into()));
        command.args(arguments).current_dir(&self.project);
        command.env("IOPKIT_PROJECT", self.package_directory.as_deref().unwrap_or(Path::new("")));
        Ok(command)
    }

    pub(crate) fn create_error(&self, problem: impl ToString) -> Error {
        Error::Recipe {
            location: self.location.clone(),
            name: self.name.clone(),
            problem: problem.to_string(),
        }
    }

    fn find_program(&self) -> Option<&String> {
        self.command.first().or_else(|| self.stimuli.iter().find_map(|rule| rule.run.first()))
    }

    /// Also searches the `sbin` directories: Debian installs servers there, outside a non-root user's PATH.
    /// Relative entries of PATH are ignored, since they would find programs in the current directory.
    fn locate_program(&self, program: &str) -> Option<PathBuf> {
        if program.contains('/') {
            return Some(self.project.join(program)).filter(|path| path.is_file());
        }
        let mut search_path = std::env::var_os("PATH").unwrap_or_default();
        search_path.push(":/usr/local/sbin:/usr/sbin");
        let directories = std::env::split_paths(&search_path).filter(|directory| directory.is_absolute());
        which::which_in(program, std::env::join_paths(directories).ok(), &self.project).ok()
    }
}
