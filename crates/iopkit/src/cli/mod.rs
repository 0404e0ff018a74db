#![doc = include_str!("guide.md")]

mod arguments;
mod commands;
mod lsp;
mod output;
mod progress;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::{CommandFactory, Parser};
use iopkit_live::Interrupt;
use iopkit_report::Report;

use self::commands::{Command, Context};
use self::output::{Format, OutputArgs, print_error, report_bad_input, write_to_stdout};
use crate::operations::LiveError;
use crate::runtime::Observer;

const AFTER_HELP: &str = "\
Example:
  iopkit init mqtt demo && iopkit test demo --html report.html

Exit status: 0 holds, passes or is clean; 1 fails or has findings; 2 bad input or usage;
3 inconclusive, or a limit was reached.";

#[derive(Parser)]
#[command(name = "iopkit", version, about, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: OutputArgs,
}

/// Runs one command, given its arguments without the program's name. It prints no result, and the report flags
/// are left to the caller. Bad input is an error.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Report> {
    let arguments = std::iter::once("iopkit".into()).chain(arguments.into_iter().map(Into::into));
    let context = Context { observer: Observer::default(), owns_process: false, describe_cli: Cli::command };
    Cli::try_parse_from::<_, OsString>(arguments)?.command.run(context)
}

/// The `iopkit` program.
pub fn main() -> ExitCode {
    Interrupt::handle_signals();
    let Cli { command, output } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return handle_parse_error(&error),
    };
    output.apply_color_choice();
    let context =
        Context { observer: progress::create_observer(), owns_process: true, describe_cli: Cli::command };
    let files = match output.validate_files() {
        Ok(files) => files,
        Err(error) => return report_bad_input(&error.into(), output.format),
    };
    let report = match command.run(context) {
        Ok(report) => report,
        Err(error) => {
            let status = report_bad_input(&error, output.format);
            if let Ok(LiveError::Aborted { partial_result, .. }) = error.downcast() {
                let report = Report::from(*partial_result);
                for (file, render) in &files {
                    file.write(|out| render(&report, out)).map_err(|error| print_error(&error.into())).ok();
                }
            }
            return status;
        }
    };
    // Every output is attempted, even if an earlier one fails.
    let mut status = ExitCode::from(report.verdict.exit_status());
    let results = files.iter().map(|(file, render)| Ok(file.write(|out| render(&report, out))?));
    for error in results.chain(std::iter::once_with(|| output.print_report(&report))).filter_map(Result::err)
    {
        status = print_error(&error);
    }
    // Freeing a long report takes as long as writing it.
    std::mem::forget(report);
    status
}

/// Prints the requested help or version, or else the usage error.
fn handle_parse_error(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() {
        return write_to_stdout(|_| error.print())
            .map_or_else(|error| print_error(&error), |()| ExitCode::SUCCESS);
    }
    if error.kind() == clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        error.print().ok();
        return output::BAD_INPUT_STATUS.into();
    }
    let arguments: Vec<_> = std::env::args_os().collect();
    let is_json = arguments.windows(2).any(|pair| pair == ["--format", "json"] || pair[1] == "--format=json");
    report_bad_input(
        &anyhow!("{}", error.to_string().trim_end()),
        if is_json { Format::Json } else { Format::Text },
    )
}
