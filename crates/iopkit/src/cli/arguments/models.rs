//! The flags for reading and writing models.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use iopkit_lts::formats::Marks;

use super::limits::{self, MemoryArgs};
use crate::files::output::ModelFormat;
use crate::inputs::ModelOptions;
use crate::operations::{ModelOutputOptions, OperandOptions};

const HEADING: &str = "Reading model files";

#[derive(Args)]
pub struct ModelArgs {
    /// Labels that are inputs, as a regular expression. Without --outputs, all unmarked others are outputs
    #[arg(long, value_name = "REGEX", help_heading = HEADING)]
    pub inputs: Vec<String>,
    /// Labels that are outputs, likewise
    #[arg(long, value_name = "REGEX", help_heading = HEADING)]
    pub outputs: Vec<String>,
    /// A TGV .io file that lists the inputs or the outputs
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    pub io: Option<PathBuf>,
    /// Which signs give a label's direction: `p?m`, `?m`, `m?` and `m_i`; also `p ?m`; or none
    #[arg(long, value_enum, default_value_t, help_heading = HEADING)]
    pub marks: MarksArg,
    /// A file of lines `OLD -> NEW` that renames labels
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    pub label_map: Option<PathBuf>,
    /// Labels that become internal steps, as a regular expression
    #[arg(long, value_name = "REGEX", help_heading = HEADING)]
    pub hide: Vec<String>,
    /// The initial state of a DOT file that marks none
    #[arg(long, value_name = "STATE", help_heading = HEADING)]
    pub initial: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum MarksArg {
    #[default]
    Unambiguous,
    All,
    None,
}

impl From<ModelArgs> for ModelOptions {
    fn from(ModelArgs { inputs, outputs, io, marks, label_map, hide, initial }: ModelArgs) -> Self {
        let marks = match marks {
            MarksArg::Unambiguous => Marks::Unambiguous,
            MarksArg::All => Marks::All,
            MarksArg::None => Marks::None,
        };
        Self { inputs, outputs, io_file: io, marks, label_map, hidden: hide, initial_state: initial }
    }
}

#[derive(clap::Args)]
pub struct OperandArgs {
    /// One of the systems of an .iop file [default: the first]
    #[arg(long, value_name = "NAME")]
    pub system: Option<String>,
    /// Give up, with exit status 3, beyond this many states [default: 10000000, or 100000 of a party]
    #[arg(long, value_name = "N", help_heading = limits::HEADING)]
    pub max_states: Option<usize>,
    #[command(flatten)]
    pub memory: MemoryArgs,
    #[command(flatten)]
    pub models: ModelArgs,
}

impl From<OperandArgs> for OperandOptions {
    fn from(OperandArgs { system, max_states, memory, models }: OperandArgs) -> Self {
        Self { system_name: system, models: models.into(), limits: memory.into_limits(max_states) }
    }
}

#[derive(clap::Args)]
pub struct ModelOutputArgs {
    /// The file to write: .aut, .dot or .mmd [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The format to write [default: by the file's extension]
    #[arg(long, value_enum, value_name = "FORMAT")]
    pub to: Option<ModelFormat>,
}

impl From<ModelOutputArgs> for ModelOutputOptions {
    fn from(args: ModelOutputArgs) -> Self {
        Self { path: args.output, format: args.to }
    }
}
