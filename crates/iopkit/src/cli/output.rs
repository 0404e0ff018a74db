//! The report flags, and printing reports and errors.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anstyle::AnsiColor;
use anyhow::{Context, Result};
use clap::{Args, ColorChoice, ValueEnum};
use iopkit_report::{Report, html, json, junit, markdown, printable_lines, sarif, terminal};

use crate::files::output::{FileKind, OutputError, OutputFile, write_to_stream};

pub const BAD_INPUT_STATUS: u8 = 2;

#[derive(Args)]
#[command(next_help_heading = "Reports", next_display_order = 900)]
pub struct OutputArgs {
    /// How to print the result
    #[arg(long, global = true, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    /// Also write a self-contained HTML report
    #[arg(long, global = true, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write JUnit XML
    #[arg(long, global = true, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write SARIF 2.1.0
    #[arg(long, global = true, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Also write a Markdown summary
    #[arg(long, global = true, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value_t = ColorChoice::Auto)]
    color: ColorChoice,
    /// Print every result, event and field
    #[arg(long, short, global = true)]
    verbose: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

type Renderer = fn(&Report, &mut dyn Write) -> io::Result<()>;

impl OutputArgs {
    pub fn apply_color_choice(&self) {
        match self.color {
            ColorChoice::Auto => {}
            ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
            ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
        }
    }

    pub fn validate_files(&self) -> Result<Vec<(OutputFile, Renderer)>, OutputError> {
        let flags: [(&Option<PathBuf>, FileKind, Renderer); _] = [
            (&self.html, FileKind::Html, html::write),
            (&self.junit, FileKind::Junit, junit::write),
            (&self.sarif, FileKind::Sarif, sarif::write),
            (&self.markdown, FileKind::Markdown, markdown::write),
        ];
        flags
            .into_iter()
            .filter_map(|(path, kind, render)| {
                Some(OutputFile::new(path.as_ref()?, kind).map(|file| (file, render)))
            })
            .collect()
    }

    pub fn print_report(&self, report: &Report) -> Result<()> {
        let colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        write_to_stdout(|out| match (self.format, &report.document) {
            (Format::Json, _) => json::write(report, out),
            (Format::Text, Some(document)) => {
                report
                    .notes
                    .iter()
                    .for_each(|note| print_diagnostic(&format!("note: {}", printable_lines(note))));
                let text =
                    if io::stdout().is_terminal() { printable_lines(document) } else { document.into() };
                out.write_all(text.as_bytes())
            }
            (Format::Text, None) => {
                let options = terminal::Options { colour, verbose: self.verbose };
                out.write_all(terminal::render(report, options).as_bytes())
            }
        })
    }
}

pub fn write_to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    write_to_stream(io::stdout().lock(), write).context("cannot write to standard output")
}

/// Unlike `eprintln!`, this does not panic when standard error is closed.
pub fn print_diagnostic(text: &str) {
    writeln!(anstream::stderr(), "{text}").ok();
}

/// As [`print_error`], and prints a JSON object with the error if `format` requires one.
pub fn report_bad_input(error: &anyhow::Error, format: Format) -> ExitCode {
    if format == Format::Json {
        write_to_stdout(|out| json::write(&serde_json::json!({ "error": format!("{error:#}") }), out)).ok();
    }
    print_error(error)
}

/// Prints `error` with its causes, and returns the exit status for bad input.
pub fn print_error(error: &anyhow::Error) -> ExitCode {
    let text = format!("{error:#}");
    let text = printable_lines(text.trim_end());
    // Compiler diagnostics have their own headings.
    let has_heading = ["error: ", "error[", "warning: "].iter().any(|heading| text.starts_with(heading));
    let text = if has_heading { text.into_owned() } else { format!("error: {text}") };
    let red = AnsiColor::Red.on_default().bold();
    for line in text.lines() {
        print_diagnostic(
            &line
                .strip_prefix("error")
                .map_or_else(|| line.to_owned(), |rest| format!("{red}error{red:#}{rest}")),
        );
    }
    ExitCode::from(BAD_INPUT_STATUS)
}
